#include "ui/canvas/GraphView.h"
#include "tests/canvas/Fixtures.h"
#include "tests/support/Suite.h"
#include "ui/theme/Theme.h"

#include <QApplication>
#include <QMenu>
#include <QSignalSpy>
#include <QTextDocumentFragment>
#include <QToolTip>
#include <QtTest/qtest_widgets.h>

namespace backstep::test {

class GraphViewTest : public QObject {
    Q_OBJECT

    NodeId id(const char* name) const { return m_graph->findNode(name)->id(); }
    QRect rectOf(const char* name) const { return m_view->nodeRect(id(name)); }
    void click(const QPoint& point) const { QTest::mouseClick(m_view->viewport(), Qt::LeftButton, {}, point); }
    void doubleClick(const QPoint& point) const { QTest::mouseDClick(m_view->viewport(), Qt::LeftButton, {}, point); }
    bool isInView(const char* name) const { return m_view->viewport()->rect().contains(rectOf(name)); }

    void drag(Qt::MouseButton button, const QPoint& from, const QPoint& to) const
    {
        QTest::mousePress(m_view->viewport(), button, {}, from);
        QTest::mouseMove(m_view->viewport(), to);
        QTest::mouseRelease(m_view->viewport(), button, {}, to);
    }

    void pauseAfter(const char* name, Pass pass) const
    {
        Snapshot snapshot{.position = positionAfter(*m_graph->findNode(name), Dims{1}, pass),
                          .stop = {StopReason::Arrived}};
        snapshot.values[m_graph->findValue("xs")->id()] = {};
        m_view->overlay().setSnapshot(std::make_shared<Snapshot>(snapshot));
    }

    bool shows(const QColor& color, const QRect& area) const
    {
        const QImage image = m_view->viewport()->grab(area.adjusted(-6, -6, 6, 6)).toImage();
        for (int pixel = 0; pixel < image.width() * image.height(); ++pixel) {
            if (image.pixel(pixel % image.width(), pixel / image.width()) == color.rgb())
                return true;
        }
        return false;
    }

    std::shared_ptr<const Graph> m_graph;
    std::unique_ptr<GraphView> m_view;

private slots:
    void init()
    {
        m_graph = trackerGraph();
        m_view = std::make_unique<GraphView>();
        m_view->resize(1000, 620);
        m_view->setGraph(m_graph);
        m_view->show();
        QVERIFY(QTest::qWaitForWindowExposed(m_view.get()));
    }

    void cleanup() { m_view.reset(); }

    void opensRealModelsWholeAndLegible()
    {
        for (const char* name : {"elman_rnn", "adaptive_computation", "rk4_neural_ode", "transformer_block"}) {
            const auto graph = programCase(name);
            m_view->setGraph(graph);
            QVERIFY2(m_view->camera().zoom() >= 0.65, name);
            forEachNode(*graph->root(), [&](const Node& node) {
                QVERIFY(m_view->expander().hiddenNodes().contains(node.id()) ||
                        m_view->rect().contains(m_view->nodeRect(node.id())));
            });
        }
    }

    void theMinimapCoversNoRevealedNode()
    {
        m_view->resize(630, 340);
        m_view->camera().setZoom(1);
        const auto* minimap = m_view->findChild<QWidget*>("minimap");
        for (const char* name : {"frame", "sum", "sqrt", "sub", "frame", "sqrt"}) {
            m_view->selector().reveal({id(name)});
            QVERIFY2(minimap->isVisible() && isInView(name) && !minimap->geometry().intersects(rectOf(name)), name);
        }
    }

    void opensALargeGraphAtItsBeginningWithAMinimap()
    {
        auto* minimap = m_view->findChild<QWidget*>("minimap");
        QVERIFY(!minimap->isVisible());
        std::mt19937 random(4);
        m_view->setGraph(randomGraph(random, 1000));
        m_view->expander().expandAll();
        QTRY_VERIFY_WITH_TIMEOUT(!m_view->stage().isLayingOut(), 60'000);
        QVERIFY(m_view->camera().zoom() >= 0.8);
        QVERIFY(minimap->isVisible());
        const QPointF before = m_view->camera().toScene({});
        QTest::mouseClick(minimap, Qt::LeftButton);
        QVERIFY(m_view->camera().toScene({}).x() > before.x() + 1000);
        QTest::keyClick(m_view.get(), Qt::Key_F);
        QVERIFY(m_view->camera().zoom() < 0.25);
        QVERIFY(shows(Theme::colors().faintText, m_view->rect()));
    }

    void clicksSelectNodesWiresAndNothing()
    {
        QSignalSpy nodes(m_view.get(), &GraphView::nodeSelected);
        QSignalSpy values(m_view.get(), &GraphView::valueSelected);
        QSignalSpy cleared(m_view.get(), &GraphView::selectionCleared);
        click(rectOf("sqrt").center());
        QCOMPARE(nodes.takeFirst()[0].toInt(), id("sqrt"));
        QCOMPARE(m_view->selector().selectedValue(), m_graph->findValue("distance")->id());

        click({rectOf("frame").left() - 9, rectOf("frame").center().y()});
        QCOMPARE(values.takeFirst()[0].toInt(), m_graph->findValue("xs")->id());
        QVERIFY(!m_view->selector().selectedNode());

        click({990, 40});
        QCOMPARE(cleared.size(), 1);
        m_view->selector().selectNodes({id("sum")});
        QVERIFY(nodes.isEmpty());
    }

    void aClickOnTheCornerTogglesABreakpoint()
    {
        QSignalSpy toggled(m_view.get(), &GraphView::breakpointToggled);
        click(rectOf("sqrt").topRight() + QPoint(-2, 2));
        QCOMPARE(toggled.takeFirst()[0].toInt(), id("sqrt"));
        QVERIFY(!shows(Theme::colors().nonFinite, rectOf("sqrt")));
        m_view->overlay().setBreakpoints({id("sqrt")});
        QVERIFY(shows(Theme::colors().nonFinite, rectOf("sqrt")));
    }

    void theMenuAsksToRunAndToWatch()
    {
        QSignalSpy runs(m_view.get(), &GraphView::runToRequested);
        QSignalSpy watches(m_view.get(), &GraphView::watchRequested);
        QContextMenuEvent event(QContextMenuEvent::Mouse, rectOf("sub").center(), {});
        QApplication::sendEvent(m_view->viewport(), &event);
        for (QAction* action : m_view->findChild<QMenu*>()->actions()) {
            if (action->text() == "Run to Here" || action->text() == "Watch Value")
                action->trigger();
        }
        QCOMPARE(runs.takeFirst()[0].toInt(), id("sub"));
        QCOMPARE(watches.takeFirst()[0].toInt(), m_graph->findValue("move")->id());
    }

    void theWheelZoomsAtThePointer()
    {
        const QPoint pointer = rectOf("sqrt").center();
        const double before = m_view->camera().zoom();
        QWheelEvent event(pointer, {}, {}, {0, 360}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(m_view->viewport(), &event);
        QVERIFY(m_view->camera().zoom() > 1.4 * before);
        QVERIFY((rectOf("sqrt").center() - pointer).manhattanLength() <= 4);
    }

    void theMiddleButtonAndSpacePan()
    {
        const QPoint start = rectOf("sqrt").center();
        drag(Qt::MiddleButton, start, start + QPoint(-50, 30));
        QCOMPARE(rectOf("sqrt").center(), start + QPoint(-50, 30));
        QTest::keyPress(m_view.get(), Qt::Key_Space);
        drag(Qt::LeftButton, start + QPoint(-50, 30), start);
        QTest::keyRelease(m_view.get(), Qt::Key_Space);
        QCOMPARE(rectOf("sqrt").center(), start);
        QVERIFY(!m_view->selector().selectedNode());
    }

    void arrowsMoveTheSelection()
    {
        m_view->selector().selectNodes({id("square")});
        const bool isStacked = rectOf("sum").left() == rectOf("square").left();
        QTest::keyClick(m_view.get(), isStacked ? Qt::Key_Down : Qt::Key_Right);
        QCOMPARE(m_view->selector().selectedNode(), id("sum"));
        QTest::keyClick(m_view.get(), isStacked ? Qt::Key_Up : Qt::Key_Left);
        QCOMPARE(m_view->selector().selectedNode(), id("square"));
        QTest::keyClick(m_view.get(), Qt::Key_Escape);
        QVERIFY(!m_view->selector().selectedNode());
    }

    void framesCollapseInPlaceAndOpenForASelection()
    {
        m_view->camera().setZoom(0.9);
        const QPoint corner = rectOf("steps").topLeft();
        click(corner + QPoint(13, 14));
        QCOMPARE(rectOf("sqrt"), rectOf("steps"));
        QVERIFY((rectOf("steps").topLeft() - corner).manhattanLength() <= 2);
        doubleClick(rectOf("steps").center());
        QVERIFY(rectOf("sqrt") != rectOf("steps"));

        m_view->selector().selectNodes({id("steps")});
        QTest::keyClick(m_view.get(), Qt::Key_Return);
        QCOMPARE(rectOf("gate"), rectOf("steps"));
        m_view->selector().selectNodes({id("gate")});
        QVERIFY(rectOf("gate") != rectOf("push"));
        QVERIFY(isInView("gate"));
    }

    void aFrameIsEnteredAndLeft()
    {
        doubleClick(rectOf("steps").center());
        QCOMPARE(m_view->expander().enteredFrame(), id("steps"));
        QTest::mouseClick(m_view->findChild<QWidget*>("breadcrumb"), Qt::LeftButton, {}, {15, 10});
        QVERIFY(!m_view->expander().enteredFrame());
        m_view->expander().enter(id("steps"));
        QTest::keyClick(m_view.get(), Qt::Key_Backspace);
        QVERIFY(!m_view->expander().enteredFrame());
    }

    void theCurrentNodeIsLitAndKeptInView()
    {
        m_view->camera().setZoom(3);
        QVERIFY(!isInView("add"));
        pauseAfter("add", Pass::Backward);
        QVERIFY(isInView("add"));
        QVERIFY(shows(Theme::colors().backward, rectOf("add")));
        pauseAfter("frame", Pass::Forward);
        QVERIFY(isInView("frame"));
        QVERIFY(shows(Theme::colors().forward, rectOf("frame")));
    }

    void steppingSkipsWhatIsFolded()
    {
        QSignalSpy changes(m_view.get(), &GraphView::hiddenNodesChanged);
        for (const char* name : {"shape", "length", "test", "count"})
            QVERIFY2(m_view->expander().hiddenNodes().contains(id(name)), name);
        QVERIFY(!m_view->expander().hiddenNodes().contains(id("gate")));
        m_view->expander().setShapeArithmeticShown(true);
        QCOMPARE(changes.size(), 1);
        QVERIFY(!m_view->expander().hiddenNodes().contains(id("count")));
    }

    void toolTipsShowNamesLiterally()
    {
        const std::shared_ptr<Graph> graph = m_graph->clone();
        const QRect rect = rectOf("sqrt");
        graph->findNode("sqrt")->setProvenance({.file = "<b>a & b</b>.py", .line = 7});
        m_view->setGraph(graph);
        QHelpEvent event(QEvent::ToolTip, rect.center(), {});
        QApplication::sendEvent(m_view->viewport(), &event);
        QVERIFY(QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText().contains("<b>a & b</b>.py:7"));
    }

    void followsTheTheme()
    {
        Theme::instance().setMode(Theme::Mode::Dark);
        QVERIFY(shows(Colors::dark().raised, rectOf("sqrt")));
        Theme::instance().setMode(Theme::Mode::Light);
        QVERIFY(shows(Colors::light().raised, rectOf("sqrt")));
    }

    void isQuietWithNoGraph()
    {
        m_view->setGraph(nullptr);
        m_view->selector().selectNodes({3});
        m_view->expander().expandAll();
        m_view->camera().fit();
        click({500, 300});
        QTest::keyClick(m_view.get(), Qt::Key_Right);
        QVERIFY(!m_view->selector().selectedNode());
        QVERIFY(shows(Theme::colors().canvas, {500, 300, 1, 1}));
    }
};

const Registration<GraphViewTest> graphViewTest;

} // namespace backstep::test

#include "GraphViewTest.moc"
