#pragma once

#include "ui/engine/Workspace.h"

#include <QTreeWidget>

namespace backstep::ui {

/// The tree of blocks, with trip counts, breakpoints and the current node.
class Outline : public QTreeWidget {
    Q_OBJECT

public:
    explicit Outline(Workspace& workspace);

    /// Null for a node that is folded away.
    QTreeWidgetItem* itemOf(NodeId node) const;

private:
    void rebuild();
    QList<QTreeWidgetItem*> makeItems(const Block& block);
    QTreeWidgetItem* makeItem(const Node& node);
    QTreeWidgetItem* makeValueList(const QString& title, const std::vector<Value*>& values) const;
    void showState();
    void mark(const std::set<NodeId>& breakpoints, const std::set<NodeId>& faults, const Node* current);
    void followSelection();
    void showMenu(const QPoint& point);

    Workspace& m_workspace;
    std::map<NodeId, QTreeWidgetItem*> m_items;
    std::vector<NodeId> m_loops;
    std::set<NodeId> m_marked;
};

} // namespace backstep::ui
