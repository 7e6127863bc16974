#include "ui/panels/Breakpoints.h"

#include "core/debug/language/Condition.h"
#include "core/debug/report/SourceLines.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QHeaderView>

namespace backstep::ui {
namespace {

constexpr int conditionColumn = 1;

int numberOfBreakpoint(const QTreeWidgetItem& item)
{
    return item.data(0, Qt::UserRole).toInt();
}

} // namespace

Breakpoints::Breakpoints(Workspace& workspace)
    : CommandList(workspace, {tr("stop after"), tr("condition (double-click to edit)"), tr("pass")},
                  tr("Select a node and press F9."), tr("Add: NAME if trip == 3,  op sqrt,  nonfinite"))
{
    table().header()->setSectionResizeMode(conditionColumn, QHeaderView::Stretch);
    table().setEditTriggers(QAbstractItemView::NoEditTriggers);
    connect(&table(), &QTreeWidget::itemChanged, this, &Breakpoints::applyEdit);
    connect(&table(), &QTreeWidget::itemDoubleClicked, this, [this](QTreeWidgetItem* item, int column) {
        if (column == conditionColumn)
            table().editItem(item, column);
    });
    connect(&table(), &QTreeWidget::itemClicked, this, [&workspace](QTreeWidgetItem* item) {
        const std::map<int, Breakpoint>& all = workspace.state().breakpoints;
        if (const auto found = all.find(numberOfBreakpoint(*item)); found != all.end() && found->second.node)
            workspace.select({.node = found->second.node});
    });
}

QString Breakpoints::commandFor(const QString& text) const
{
    return text.startsWith("break ") ? text : "break " + text;
}

void Breakpoints::removeRow(int row)
{
    workspace().debugger().edit([number = numberOfBreakpoint(*table().topLevelItem(row))](Session& session) {
        if (session.breakpoints().contains(number))
            session.removeBreakpoint(number);
    });
}

void Breakpoints::applyEdit(QTreeWidgetItem* item, int column)
{
    const int number = numberOfBreakpoint(*item);
    if (column != conditionColumn) {
        workspace().debugger().edit([number, enabled = item->checkState(0) == Qt::Checked](Session& session) {
            session.enableBreakpoint(number, enabled);
        });
        return;
    }
    workspace().debugger().edit([number, text = item->text(column).toStdString()](Session& session) {
        Breakpoint changed = session.breakpoints().at(number);
        setCondition(changed, session.graph(), text);
        session.removeBreakpoint(number);
        session.addBreakpoint(std::move(changed));
    });
}

QString Breakpoints::describe(const Breakpoint& breakpoint) const
{
    if (breakpoint.node && breakpoint.isForLine)
        return literalText(lineOf(*workspace().graph(), breakpoint).location()).section('/', -1);
    if (breakpoint.node)
        return workspace().names().node(*workspace().graph()->node(*breakpoint.node));
    if (breakpoint.nonFinite)
        return tr("the birth of a NaN or Inf");
    return breakpoint.op.empty() ? tr("any node") : tr("any %1").arg(QString::fromStdString(breakpoint.op));
}

void Breakpoints::refresh()
{
    const RunState& state = workspace().state();
    const bool isAtOne = state.snapshot && !state.isUnderWay && state.snapshot->stop.reason == StopReason::Breakpoint;
    const QSignalBlocker blocker(table());
    setRowCount(countOf(state.breakpoints));
    int row = 0;
    for (const auto& [number, breakpoint] : state.breakpoints) {
        QTreeWidgetItem* item = table().topLevelItem(row);
        item->setFlags(item->flags() | Qt::ItemIsEditable | Qt::ItemIsUserCheckable);
        item->setData(0, Qt::UserRole, number);
        item->setCheckState(0, breakpoint.enabled ? Qt::Checked : Qt::Unchecked);
        const bool isHit = isAtOne && state.snapshot->stop.breakpoint == number;
        table().setCell(row, 0, QString::number(number) + "  " + describe(breakpoint),
                        isHit ? Theme::colors().accent : QColor());
        table().setCell(row, conditionColumn, QString::fromStdString(breakpoint.conditionText));
        table().setCell(row, 2, breakpoint.pass ? passLabel(*breakpoint.pass) : tr("both"), Theme::colors().mutedText);
        ++row;
    }
}

} // namespace backstep::ui
