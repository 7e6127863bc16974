#pragma once

#include "ui/engine/Workspace.h"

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

    /// Nothing hides the bar.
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
    explicit InputPrompt(Workspace& workspace);

    /// Whether it has anything to ask.
    bool refresh();

signals:
    void loadRequested();

private:
    void submit();

    Workspace& m_workspace;
    QFormLayout* m_form;
    QList<QLineEdit*> m_fields;
};

/// All that the window has to tell the user above the model: errors, a run that failed, notices and questions.
class Notices : public QWidget {
    Q_OBJECT

public:
    explicit Notices(Workspace& workspace);

signals:
    void loadRequested();

private:
    void showPreparation();
    void showStop();

    Workspace& m_workspace;
    NoticeBar* m_error;
    NoticeBar* m_stop;
    NoticeBar* m_notes;
    InputPrompt* m_prompt;
};

} // namespace backstep::ui
