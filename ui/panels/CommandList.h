#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

class QLabel;
class QLineEdit;

namespace backstep::ui {

class Table;

/// A list whose rows are added with a command of the debugger's language, and removed with a button or Delete.
class CommandList : public QWidget {
    Q_OBJECT

protected:
    /// A last column is added for the buttons.
    CommandList(Workspace& workspace, QStringList headings, const QString& hint, const QString& placeholder);

    /// The command that the typed text stands for.
    virtual QString commandFor(const QString& text) const = 0;
    virtual void removeRow(int row) = 0;
    virtual void refresh() = 0;

    Workspace& workspace() const { return m_workspace; }
    Table& table() const { return *m_table; }
    void setRowCount(int count);
    void keyPressEvent(QKeyEvent* event) override;

private:
    void showOutcome(const Reply& reply);

    Workspace& m_workspace;
    Table* m_table;
    QLineEdit* m_entry;
    QLabel* m_error;
    bool m_awaitsReply = false;
};

} // namespace backstep::ui
