#include "ui/panels/Outline.h"

#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"

#include <QHeaderView>
#include <QMenu>

namespace backstep::ui {
namespace {

constexpr int nodeIdRole = Qt::UserRole;
constexpr int valueIdRole = Qt::UserRole + 1;
constexpr int moduleRole = Qt::UserRole + 2;

QIcon iconOfNode(const Node& node)
{
    if (node.blocks().empty())
        return themedIcon("node", &Colors::faintText);
    return themedIcon(node.op() == op::While ? "loop" : node.op() == op::If ? "branch" : "block", &Colors::control);
}

QTreeWidgetItem* makeHeadingItem(const QString& text)
{
    auto* item = new QTreeWidgetItem({text});
    item->setForeground(0, Theme::colors().mutedText);
    item->setFlags(Qt::ItemIsEnabled);
    return item;
}

/// The modules that a node is in, below the one that its block is in.
QStringList modulesOf(const Node& node)
{
    const auto pathOf = [](const Node* of) {
        return of ? QString::fromStdString(of->provenance().modulePath).split('.', Qt::SkipEmptyParts) : QStringList();
    };
    const QStringList own = pathOf(&node);
    return {std::ranges::mismatch(own, pathOf(node.block()->owner())).in1, own.end()};
}

} // namespace

Outline::Outline(Workspace& workspace) : m_workspace(workspace)
{
    setRole(*this, "outline");
    setColumnCount(2);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(14);
    setContextMenuPolicy(Qt::CustomContextMenu);
    header()->setStretchLastSection(false);
    header()->setResizeContentsPrecision(0);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);

    connect(this, &QTreeWidget::itemSelectionChanged, this, [this] {
        const QTreeWidgetItem* item = selectedItems().value(0);
        if (item && item->data(0, nodeIdRole).isValid())
            m_workspace.select({.node = item->data(0, nodeIdRole).toInt()});
        else if (item)
            m_workspace.select({.value = item->data(0, valueIdRole).toInt()});
    });
    connect(this, &QWidget::customContextMenuRequested, this, &Outline::showMenu);
    connect(&workspace, &Workspace::documentChanged, this, &Outline::rebuild);
    connect(&workspace, &Workspace::skippedNodesChanged, this, &Outline::rebuild);
    connect(&Theme::instance(), &Theme::changed, this, &Outline::rebuild);
    connect(&workspace, &Workspace::stateChanged, this, &Outline::showState);
    connect(&workspace.analyses(), &Analyses::diagnosisChanged, this, &Outline::showState);
    connect(&workspace, &Workspace::selectionChanged, this, &Outline::followSelection);
}

QTreeWidgetItem* Outline::itemOf(NodeId node) const
{
    const auto found = m_items.find(node);
    return found == m_items.end() ? nullptr : found->second;
}

void Outline::rebuild()
{
    if (!m_workspace.graph())
        return;
    const QSignalBlocker blocker(this);
    clear();
    m_items.clear();
    m_loops.clear();
    m_marked.clear();
    const Block& root = *m_workspace.graph()->root();
    addTopLevelItem(makeValueList(tr("inputs"), root.inputs()));
    addTopLevelItems(makeItems(root));
    addTopLevelItem(makeValueList(tr("outputs"), root.outputs()));
    for (const NodeId loop : m_loops) {
        for (QTreeWidgetItem* item = m_items.at(loop); item; item = item->parent())
            item->setExpanded(true);
    }
    showState();
    followSelection();
}

QTreeWidgetItem* Outline::makeValueList(const QString& title, const std::vector<Value*>& values) const
{
    QTreeWidgetItem* list = makeHeadingItem({});
    QStringList names;
    for (const Value* value : values) {
        if (value->isParameter() || !value->node())
            continue;
        names.append(m_workspace.names().value(*value));
        auto* item = new QTreeWidgetItem(list, {names.back()});
        item->setIcon(0, themedIcon("node", &Colors::data));
        item->setData(0, valueIdRole, value->id());
    }
    list->setText(0, title + "  " + names.mid(0, 8).join(", "));
    return list;
}

QList<QTreeWidgetItem*> Outline::makeItems(const Block& block)
{
    QTreeWidgetItem top;
    for (const Node* node : block.nodes()) {
        if (node->op() == op::Constant || m_workspace.skippedNodes().contains(node->id()))
            continue;
        // Neighbours of one module share a heading, so that the order stays that of the run.
        QTreeWidgetItem* parent = &top;
        for (const QString& module : modulesOf(*node)) {
            const QTreeWidgetItem* last = parent->child(parent->childCount() - 1);
            if (!last || last->data(0, moduleRole) != module) {
                QTreeWidgetItem* heading = makeHeadingItem(module);
                heading->setData(0, moduleRole, module);
                heading->setIcon(0, themedIcon("block", &Colors::mutedText));
                parent->addChild(heading);
            }
            parent = parent->child(parent->childCount() - 1);
        }
        parent->addChild(makeItem(*node));
    }
    return top.takeChildren();
}

QTreeWidgetItem* Outline::makeItem(const Node& node)
{
    auto* item = new QTreeWidgetItem({m_workspace.names().node(node)});
    item->setIcon(0, iconOfNode(node));
    item->setData(0, nodeIdRole, node.id());
    item->setToolTip(0, plainToolTip(QString::fromStdString(node.name())));
    m_items[node.id()] = item;
    const auto addBlock = [&](const QString& title, int index) {
        if (const QList<QTreeWidgetItem*> children = makeItems(*node.blocks()[index]); !children.isEmpty()) {
            item->addChild(makeHeadingItem(title));
            item->child(item->childCount() - 1)->addChildren(children);
        }
    };
    if (node.op() == op::If) {
        addBlock(tr("then"), 0);
        addBlock(tr("else"), 1);
        return item;
    }
    if (node.op() == op::CustomGradient) {
        addBlock(tr("forward"), 0);
        addBlock(tr("backward"), 1);
        return item;
    }
    if (node.op() == op::While) {
        m_loops.push_back(node.id());
        item->setForeground(1, Theme::colors().mutedText);
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
        addBlock(tr("predicate"), 0);
    }
    if (!node.blocks().empty())
        item->addChildren(makeItems(*node.blocks().back()));
    return item;
}

void Outline::showState()
{
    const Snapshot* snapshot = m_workspace.snapshot();
    const Inference* inference = m_workspace.preparation().inference.get();
    for (const NodeId loop : m_loops) {
        std::optional<std::int64_t> count;
        if (snapshot && snapshot->loops.contains(loop))
            count = snapshot->loops.at(loop).tripCount;
        if (!count && inference && inference->tripCounts.contains(loop))
            count = inference->tripCounts.at(loop);
        m_items.at(loop)->setText(1, count ? u'×' + formatCount(*count) : QString());
    }

    std::set<NodeId> faults;
    for (const auto& [node, title] : m_workspace.faults())
        faults.insert(node);
    mark(m_workspace.state().breakpointNodes(), faults,
         m_workspace.state().isUnderWay ? nullptr : m_workspace.currentNode());
}

void Outline::mark(const std::set<NodeId>& breakpoints, const std::set<NodeId>& faults, const Node* current)
{
    std::set<NodeId> marked = breakpoints;
    marked.insert(faults.begin(), faults.end());
    if (current)
        marked.insert(current->id());
    std::set<NodeId> changed = std::exchange(m_marked, marked);
    changed.merge(marked);

    const Colors& colors = Theme::colors();
    for (const NodeId id : changed) {
        QTreeWidgetItem* item = itemOf(id);
        if (!item)
            continue;
        const bool isCurrent = current && current->id() == id;
        const bool isFault = faults.contains(id);
        const QColor color = isCurrent ? passColor(m_workspace.snapshot()->position.pass) : colors.text;
        item->setForeground(0, isFault ? colors.nonFinite : color);
        item->setFont(0, Theme::font(13, isCurrent ? QFont::DemiBold : QFont::Normal));
        item->setIcon(0, breakpoints.contains(id) ? themedIcon("dot", &Colors::nonFinite)
                         : isFault                ? themedIcon("error", &Colors::nonFinite)
                                                  : iconOfNode(*m_workspace.graph()->node(id)));
        if (isCurrent && !m_workspace.selection().node)
            scrollToItem(item);
    }
}

void Outline::followSelection()
{
    const Selection& selection = m_workspace.selection();
    const QTreeWidgetItem* chosen = selectedItems().value(0);
    if (chosen && selection.value && chosen->data(0, valueIdRole) == QVariant(*selection.value))
        return;
    const QSignalBlocker blocker(this);
    QTreeWidgetItem* item = selection.node ? itemOf(*selection.node) : nullptr;
    if (!item) {
        clearSelection();
        return;
    }
    setCurrentItem(item, 0, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollToItem(item);
}

void Outline::showMenu(const QPoint& point)
{
    const QTreeWidgetItem* item = itemAt(point);
    if (!item || !item->data(0, nodeIdRole).isValid() || !m_workspace.snapshot())
        return;
    const NodeId node = item->data(0, nodeIdRole).toInt();
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("Toggle Breakpoint"), this, [this, node] { m_workspace.debugger().toggleBreakpoint(node); });
    menu->addAction(tr("Run to Here"), this, [this, node] { m_workspace.debugger().runTo(node); });
    menu->popup(viewport()->mapToGlobal(point));
}

} // namespace backstep::ui
