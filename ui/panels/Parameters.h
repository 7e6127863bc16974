#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

class QLineEdit;

namespace backstep::ui {

class Table;

/// The model's inputs and parameters, with their norms and those of their gradients. One can be replaced.
class Parameters : public QWidget {
    Q_OBJECT

public:
    explicit Parameters(Workspace& workspace);

private:
    void refresh();
    void followSelection();
    /// The selected value, if it is an input or a parameter.
    const Value* chosen() const;
    void replaceChosen(const QString& value);

    Workspace& m_workspace;
    Table* m_table;
    QWidget* m_replacer;
    QLineEdit* m_replacement;
};

} // namespace backstep::ui
