#include "ui/panels/Watches.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

namespace backstep::ui {

Watches::Watches(Workspace& workspace)
    : CommandList(workspace, {{}, tr("norm"), tr("gradient")},
                  tr("A watched value is plotted on every trip. A what-if changes a value here, and all that follows."),
                  tr("Watch NAME, or try NAME = VALUE"))
{
    table().setNumberColumn(1, 76);
    table().setNumberColumn(2, 76);
    connect(&table(), &QTreeWidget::itemClicked, this, [this](QTreeWidgetItem* item, int column) {
        if (column < table().columnCount() - 1)
            goToRow(table().indexOfTopLevelItem(item));
    });
}

QString Watches::commandFor(const QString& text) const
{
    if (text.startsWith("watch ") || text.startsWith("set "))
        return text;
    return (text.contains('=') ? "set " : "watch ") + text;
}

void Watches::goToRow(int row)
{
    const RunState& state = workspace().state();
    const ValueId value = table().topLevelItem(row)->data(0, Qt::UserRole).toInt();
    if (row >= countOf(state.watches))
        workspace().debugger().seek(state.whatIfs.at(row - countOf(state.watches)).position);
    workspace().select({.value = value});
}

void Watches::removeRow(int row)
{
    const int whatIf = row - countOf(workspace().state().watches);
    const ValueId value = table().topLevelItem(row)->data(0, Qt::UserRole).toInt();
    workspace().debugger().edit([whatIf, value](Session& session) {
        if (whatIf < 0)
            session.unwatch(value);
        else
            session.removeWhatIf(whatIf);
    });
}

void Watches::refresh()
{
    const RunState& state = workspace().state();
    setRowCount(countOf(state.watches) + countOf(state.whatIfs));
    int row = 0;
    const auto addRow = [&](ValueId id, const QIcon& icon, const QString& detail, const NormText& norm,
                            const NormText& gradient) {
        const Value& value = *workspace().graph()->value(id);
        table().topLevelItem(row)->setData(0, Qt::UserRole, id);
        table().topLevelItem(row)->setIcon(0, icon);
        table().setCell(row, 0, QString::fromStdString(value.name()) + detail);
        table().setCell(row, 1, norm.text, norm.color);
        table().setCell(row, 2, gradient.text, gradient.color);
        ++row;
    };
    for (const ValueId id : state.watches) {
        addRow(id, themedIcon("watch", &Colors::mutedText), {}, NormText::ofValue(state.snapshot.get(), id),
               NormText::ofGradient(state.snapshot.get(), id));
    }
    for (const WhatIf& whatIf : state.whatIfs) {
        const Tensor& tensor = whatIf.tensor;
        const QString value = tensor.count() == 1 ? formatSingle(tensor)
                                                  : QString::fromStdString(formatType(tensor.dtype(), tensor.sizes()));
        const QString place = describePosition(*workspace().graph(), workspace().names(), whatIf.position);
        addRow(whatIf.value, themedIcon("branch", &Colors::warning), tr(" = %1  at  %2").arg(value, place), {}, {});
    }
}

} // namespace backstep::ui
