#pragma once

#include "ui/editing/Editor.h"

#include <QFrame>

class QFormLayout;
class QLabel;
class QLineEdit;

namespace backstep::ui {

/// A message across the window, until it is withdrawn or dismissed.
class NoticeBar : public QFrame {
    Q_OBJECT

public:
    NoticeBar(const QString& name, bool isFault);

    /// An empty message hides the bar.
    void setMessage(const QString& message);
    const QString& message() const { return m_message; }

private:
    QString m_message;
    QLabel* m_label;
    int m_mostLines;
};

/// Asks for the inputs whose shapes the model leaves open.
class InputPrompt : public QFrame {
    Q_OBJECT

public:
    explicit InputPrompt(Editor& editor);

    /// Whether it has anything to ask.
    bool refresh();

signals:
    void loadRequested();

private:
    void submit();

    Editor& m_editor;
    QFormLayout* m_form;
    QList<QLineEdit*> m_fields;
};

/// All that the window has to tell the user above the model: errors, a run that failed, notices and questions.
class Notices : public QWidget {
    Q_OBJECT

public:
    explicit Notices(Editor& editor);

    void showWritten(const QStringList& notices);

signals:
    void loadRequested();

private:
    void showPreparation();
    void showStop();

    Workspace& m_workspace;
    NoticeBar* m_error;
    NoticeBar* m_stop;
    NoticeBar* m_notes;
    NoticeBar* m_export;
    InputPrompt* m_prompt;
};

} // namespace backstep::ui
