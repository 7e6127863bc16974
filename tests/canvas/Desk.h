#pragma once

#include "core/project/editing/UndoHistory.h"
#include "tests/canvas/Locator.h"

namespace backstep::test {

/// An editable canvas with the least of an owner, and a hand that works it.
class Desk {
public:
    explicit Desk(std::shared_ptr<const Graph> graph = Project().graph);

    const Graph& graph() const { return *history.project().graph; }
    const Node& node(const char* name) const;
    ValueId value(const char* name) const;
    /// The node that the last edit made.
    const Node& newest() const;
    QRect rectOf(const char* name) const { return view.nodeRect(node(name).id()); }
    QPoint input(const char* name, int position) const { return places.inputPoint({node(name).id(), position}); }
    QPoint output(const char* name) const { return places.outputPoint(node(name).output()->id()); }
    /// Of the nodes that have a box of their own.
    QMap<NodeId, QPoint> corners();
    /// What the canvas says at the pointer.
    QString hint() const;
    bool shows(const QColor& color, const QPoint& near) const;

    void apply(const Edit& edit);
    void undo();
    void moveTo(const QPoint& point, Qt::KeyboardModifiers modifiers = {});
    void click(const QPoint& point, Qt::KeyboardModifiers modifiers = {});
    /// Presses and moves, but does not let go.
    void carry(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers = {});
    void drop();
    void drag(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers = {});
    /// To whatever has the focus, and then Enter.
    void type(const QString& text);
    void typeAt(const QPoint& point, const QString& text);
    /// From the context menu. False if it has no such action.
    bool choose(const QPoint& point, const QString& action);

    UndoHistory history;
    GraphView view;
    Locator places{view};
    /// Why the last edit was refused, if it was.
    QString refusal;

private:
    void show(const Created& created);

    Created m_created;
    QPoint m_pointer;
    Qt::MouseButtons m_buttons;
    Qt::KeyboardModifiers m_modifiers;
};

} // namespace backstep::test
