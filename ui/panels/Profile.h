#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

namespace backstep::ui {

class Table;

/// Time and memory per node, the slowest first.
class Profile : public QWidget {
    Q_OBJECT

public:
    explicit Profile(Workspace& workspace);

private:
    void refresh();

    Workspace& m_workspace;
    Table* m_table;
};

} // namespace backstep::ui
