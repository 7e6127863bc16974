#pragma once

#include "ui/panels/CommandList.h"

namespace backstep::ui {

/// The watched values as they are at the position, and below them the what-ifs.
class Watches : public CommandList {
    Q_OBJECT

public:
    explicit Watches(Workspace& workspace);

private:
    QString commandFor(const QString& text) const override;
    void removeRow(int row) override;
    void refresh() override;
    void goToRow(int row);
};

} // namespace backstep::ui
