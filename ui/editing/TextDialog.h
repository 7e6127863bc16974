#pragma once

#include "ui/editing/Editor.h"

#include <QDialog>

class QLabel;

namespace backstep::ui {

class CodeView;

/// Edits a frame, or the whole model, as graph text. It stays open until the text is accepted or given up.
class TextDialog : public QDialog {
    Q_OBJECT

public:
    /// Deletes itself when it closes.
    TextDialog(Editor& editor, std::optional<NodeId> frame, QWidget* parent);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void apply();
    /// `line` is 0 for a refusal of the text as a whole.
    void showMistake(const QString& message, int line, int column);

    Editor& m_editor;
    std::optional<NodeId> m_frame;
    CodeView* m_text;
    QLabel* m_mistake;
};

} // namespace backstep::ui
