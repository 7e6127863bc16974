#pragma once

#include "ui/editing/Editor.h"

#include <QWidget>

class QLineEdit;
class QToolButton;

namespace backstep::ui {

class Table;

/// The model's inputs and parameters, with their norms and those of their gradients. One can be replaced or frozen.
class Parameters : public QWidget {
    Q_OBJECT

public:
    explicit Parameters(Editor& editor);

private:
    void askForStateDict();
    void refresh();
    void followSelection();
    /// The selected value, if it is an input or a parameter.
    const Value* chosen() const;
    void replaceChosen(const QString& value);

    Editor& m_editor;
    Workspace& m_workspace;
    Table* m_table;
    QLineEdit* m_filter;
    QWidget* m_replacer;
    QLineEdit* m_replacement;
    QToolButton* m_frozen;
    QToolButton* m_stateDict;
};

} // namespace backstep::ui
