#include "tests/canvas/Desk.h"

#include "core/cpu/CpuDevice.h"

#include <QApplication>
#include <QLabel>
#include <QMenu>
#include <QTest>
#include <QtTest/qtest_widgets.h>

namespace backstep::test {

Desk::Desk(std::shared_ptr<const Graph> graph) : history({.graph = std::move(graph)})
{
    view.resize(1300, 760);
    view.commands().setEditable(true);
    view.show();
    view.activateWindow();
    if (!QTest::qWaitForWindowActive(&view))
        fail("the canvas did not open");
    view.setFocus();
    view.setGraph(history.project().graph);
    show({});
    QObject::connect(&view, &GraphView::editRequested, &view, [this](const Edit& edit) { apply(edit); });
}

const Node& Desk::node(const char* name) const
{
    if (const Node* found = graph().findNode(name))
        return *found;
    fail("no node is called {}", name);
}

ValueId Desk::value(const char* name) const
{
    if (const Value* found = graph().findValue(name))
        return found->id();
    fail("no value is called {}", name);
}

const Node& Desk::newest() const
{
    return *graph().node(m_created.nodes.at(0));
}

QMap<NodeId, QPoint> Desk::corners()
{
    QMap<NodeId, QPoint> found;
    const std::set<NodeId> hidden = view.expander().hiddenNodes();
    forEachNode(*graph().root(), [&](const Node& each) {
        if (!hidden.contains(each.id()))
            found[each.id()] = view.nodeRect(each.id()).topLeft();
    });
    return found;
}

QString Desk::hint() const
{
    return view.findChild<QLabel*>("canvasHint")->text();
}

bool Desk::shows(const QColor& color, const QPoint& near) const
{
    const QImage image = view.viewport()->grab({near - QPoint(5, 5), QSize(11, 11)}).toImage();
    for (int pixel = 0; pixel < image.width() * image.height(); ++pixel) {
        const QColor seen = image.pixelColor(pixel % image.width(), pixel / image.width());
        if (qAbs(seen.red() - color.red()) + qAbs(seen.green() - color.green()) + qAbs(seen.blue() - color.blue()) < 30)
            return true;
    }
    return false;
}

void Desk::show(const Created& created)
{
    static const std::shared_ptr<Device> host = createCpuDevice();
    view.setEditedGraph(history.project().graph, history.project().arrangement, created);
    view.setInference(std::make_shared<Inference>(inferTypes(graph(), {}, *host)));
    if (!QTest::qWaitFor([this] { return !view.stage().isLayingOut(); }, 60'000))
        fail("the layout never came");
}

void Desk::apply(const Edit& edit)
{
    refusal.clear();
    try {
        m_created = history.apply(edit);
    } catch (const Error& error) {
        refusal = error.what();
        view.editor().refuse(refusal);
        return;
    }
    show(m_created);
    if (!m_created.nodes.empty())
        view.selector().selectNodes(m_created.nodes);
}

void Desk::undo()
{
    history.undo();
    show({});
}

void Desk::moveTo(const QPoint& point, Qt::KeyboardModifiers modifiers)
{
    m_pointer = point;
    m_modifiers = modifiers;
    QMouseEvent event(QEvent::MouseMove, point, view.mapToGlobal(point), Qt::NoButton, m_buttons, modifiers);
    QApplication::sendEvent(view.viewport(), &event);
}

void Desk::click(const QPoint& point, Qt::KeyboardModifiers modifiers)
{
    drag(point, point, modifiers);
}

void Desk::carry(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers)
{
    if (from.isNull() || to.isNull())
        fail("that is not on the canvas");
    moveTo(from, modifiers);
    QTest::mousePress(view.viewport(), Qt::LeftButton, modifiers, from);
    m_buttons = Qt::LeftButton;
    moveTo((from + to) / 2, modifiers);
    moveTo(to, modifiers);
}

void Desk::drop()
{
    m_buttons = {};
    QTest::mouseRelease(view.viewport(), Qt::LeftButton, m_modifiers, m_pointer);
}

void Desk::drag(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers)
{
    carry(from, to, modifiers);
    drop();
}

void Desk::type(const QString& text)
{
    for (const QChar character : text)
        QTest::keyClick(QApplication::focusWidget(), character.toLatin1());
    QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
}

void Desk::typeAt(const QPoint& point, const QString& text)
{
    moveTo(point);
    type(text);
}

bool Desk::choose(const QPoint& point, const QString& action)
{
    QContextMenuEvent event(QContextMenuEvent::Mouse, point, view.mapToGlobal(point));
    QApplication::sendEvent(view.viewport(), &event);
    const std::unique_ptr<QMenu> menu(view.findChild<QMenu*>());
    menu->hide();
    const QList<QAction*> actions = menu->actions();
    const auto found = std::ranges::find(actions, action, &QAction::text);
    if (found != actions.end())
        (*found)->trigger();
    return found != actions.end();
}

} // namespace backstep::test
