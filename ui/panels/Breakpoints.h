#pragma once

#include "ui/panels/CommandList.h"

class QTreeWidgetItem;

namespace backstep::ui {

/// Each can be switched off, given a condition, or removed.
class Breakpoints : public CommandList {
    Q_OBJECT

public:
    explicit Breakpoints(Workspace& workspace);

private:
    QString commandFor(const QString& text) const override;
    void removeRow(int row) override;
    void refresh() override;
    void applyEdit(QTreeWidgetItem* item, int column);
    QString describe(const Breakpoint& breakpoint) const;
};

} // namespace backstep::ui
