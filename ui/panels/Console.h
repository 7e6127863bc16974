#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

class QLineEdit;
class QPlainTextEdit;

namespace backstep::ui {

/// The debugger's language, with history (Up and Down) and completion (Tab). It also keeps errors and notices.
class Console : public QWidget {
    Q_OBJECT

public:
    explicit Console(Workspace& workspace);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void submit();
    void recall(int step);
    void complete();
    void print(const QString& line, TextStyle style);
    void append(const StyledText& text);
    void recolor();

    Workspace& m_workspace;
    QPlainTextEdit* m_transcript;
    QLineEdit* m_prompt;
    QStringList m_history;
    /// An index into the history. It equals the history's size for the line that is being typed.
    qsizetype m_recalled = 0;
    QString m_draft;
    QStringList m_remarks;
};

} // namespace backstep::ui
