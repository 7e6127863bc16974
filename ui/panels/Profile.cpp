#include "ui/panels/Profile.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QHeaderView>

namespace backstep::ui {
namespace {

constexpr int amountRole = Qt::UserRole + 2;

/// Sorts by amounts, whose units differ from row to row.
class ProfileRow : public QTreeWidgetItem {
public:
    void setAmount(int column, double amount, const QString& text)
    {
        setText(column, text);
        setData(column, amountRole, amount);
        setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }

    bool operator<(const QTreeWidgetItem& other) const override
    {
        const int column = treeWidget()->sortColumn();
        if (column == 0)
            return text(0) < other.text(0);
        return data(column, amountRole).toDouble() < other.data(column, amountRole).toDouble();
    }
};

} // namespace

Profile::Profile(Workspace& workspace)
    : m_workspace(workspace),
      m_table(new Table({tr("node"), tr("runs"), tr("forward"), tr("backward"), tr("share"), tr("memory")},
                        tr("Measure runs both passes node by node, unfused, and times each.")))
{
    for (int column = 1; column < m_table->columnCount(); ++column)
        m_table->setNumberColumn(column, column == 4 ? 58 : 72);
    m_table->setMinimumHeight(40);
    m_table->sortByColumn(4, Qt::DescendingOrder);
    m_table->setSortingEnabled(true);
    makeColumn(this, {8, 0, 8, 0})->addWidget(m_table);
    connect(m_table, &QTreeWidget::itemClicked, this,
            [this](QTreeWidgetItem* item) { m_workspace.select({.node = item->data(0, Qt::UserRole).toInt()}); });
    connect(&workspace, &Workspace::documentChanged, this, &Profile::refresh);
    connect(&workspace.analyses(), &Analyses::profileChanged, this, &Profile::refresh);
}

void Profile::refresh()
{
    // A frame's time is that of the nodes in it.
    std::vector<NodeProfile> profiles = m_workspace.analyses().nodeProfiles();
    std::erase_if(profiles, [this](const NodeProfile& profile) {
        return !m_workspace.graph()->node(profile.node)->blocks().empty();
    });
    double total = 0;
    for (const NodeProfile& profile : profiles)
        total += profile.forwardSeconds + profile.backwardSeconds;

    QList<QTreeWidgetItem*> rows;
    for (const NodeProfile& profile : profiles) {
        const Node& node = *m_workspace.graph()->node(profile.node);
        const double share = total > 0 ? 100 * (profile.forwardSeconds + profile.backwardSeconds) / total : 0;
        auto* row = new ProfileRow;
        row->setText(0, m_workspace.names().node(node));
        row->setToolTip(0, plainToolTip(QString::fromStdString(node.name())));
        row->setData(0, Qt::UserRole, node.id());
        row->setAmount(1, static_cast<double>(profile.runs), formatCount(profile.runs));
        row->setAmount(2, profile.forwardSeconds, formatSeconds(profile.forwardSeconds));
        row->setAmount(3, profile.backwardSeconds,
                       profile.backwardSeconds > 0 ? formatSeconds(profile.backwardSeconds) : "");
        row->setAmount(4, share, QString::number(share, 'f', 1) + '%');
        row->setAmount(5, static_cast<double>(profile.bytes), formatBytes(profile.bytes));
        rows.append(row);
    }
    m_table->clear();
    m_table->addTopLevelItems(rows);
}

} // namespace backstep::ui
