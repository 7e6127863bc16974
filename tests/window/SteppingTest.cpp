#include "tests/support/devices/TestDevices.h"
#include "tests/support/devices/VulkanFault.h"
#include "tests/window/User.h"
#include "ui/plots/NormPlot.h"
#include "ui/timeline/Timeline.h"

#include <QLabel>
#include <QLineEdit>
#include <QToolButton>
#include <QTreeWidget>

#include <cmath>

namespace backstep::test {

/// Moving through a run. In growth.bir every element of h is 2^t on trip t, and of its gradient 2^(10 - t).
class SteppingTest : public QObject {
    Q_OBJECT

    static std::vector<double> fourOf(double element) { return {element, element, element, element}; }
    /// It would take minutes, and is left long before.
    static std::vector<std::string> longRun() { return {"n=9000000", "rate=1.000001"}; }

private slots:
    void stepsOnAndBack_data() { addDeviceRows(); }
    void stepsOnAndBack()
    {
        QFETCH(QString, device);
        User user(windowModel("growth"), device);
        QVERIFY(user.status().startsWith("At the start"));
        user.clickOnCanvas("grow");
        user.press({"F4"});
        QCOMPARE(user.place(), "forward 0 grow");
        QCOMPARE(user.inspected(), fourOf(2));
        user.press({"F11"});
        QCOMPARE(user.place(), "forward 0 flip");
        QCOMPARE(user.inspected(), fourOf(-2));
        user.press({"F8"}, 3);
        QCOMPARE(user.place(), "forward 3 flip");
        QCOMPARE(user.inspected(), fourOf(-16));
        user.clickButton("reverse-step");
        user.press({"Ctrl+F8"});
        QCOMPARE(user.place(), "forward 2 grow");
        QCOMPARE(user.inspected(), fourOf(8));

        user.press({"Shift+F11"});
        QCOMPARE(user.place(), "forward steps");
        user.press({"F10"});
        QCOMPARE(user.inspected(), std::vector<double>{4096});
        user.press({"F10"}, 2);
        QVERIFY2(user.place().startsWith("backward"), qPrintable(user.place()));
        user.clickButton("continue");
        QVERIFY(user.status().startsWith("Finished"));
        QVERIFY(!user.find<QToolButton>("step").isEnabled());
        user.press({"Ctrl+F5"});
        QVERIFY(user.status().startsWith("At the start"));
    }

    void stopsAtABreakpointInBothPasses_data() { addDeviceRows(); }
    void stopsAtABreakpointInBothPasses()
    {
        QFETCH(QString, device);
        User user(windowModel("growth"), device, {"n=2"});
        user.clickOnCanvas("grow");
        user.press({"F9"});
        for (const char* expected : {"forward 0 grow", "forward 1 grow", "backward 1 grow", "backward 0 grow"}) {
            user.press({"F5"});
            QCOMPARE(user.place(), expected);
            QVERIFY(user.status().startsWith("Breakpoint 1"));
        }
        QCOMPARE(user.inspected(), fourOf(4));
        user.press({"Ctrl+F5"});
        QCOMPARE(user.place(), "backward 1 grow");
        QCOMPARE(user.inspected(), fourOf(2));
        user.press({"F9"});
        user.press({"F5"});
        QVERIFY(user.status().startsWith("Finished"));
    }

    void breakpointsAreEditedInTheirPanel()
    {
        User user(windowModel("growth"));
        auto& entry = user.find<QLineEdit>({}, "breakpoints");
        auto& list = user.find<QTreeWidget>({}, "breakpoints");
        user.enter(entry, "nowhere");
        QVERIFY(user.find<QLabel>({}, "breakpoints").text().contains("nowhere"));
        user.enter(entry, "flip if trip == 7");
        QCOMPARE(list.topLevelItem(0)->text(1), "trip == 7");
        user.press({"F5"});
        QCOMPARE(user.place(), "forward 7 flip");

        const QRect row = list.visualItemRect(list.topLevelItem(0));
        user.click(*list.viewport(), {row.left() + 10, row.center().y()});
        user.press({"F5"});
        QVERIFY(user.status().startsWith("Finished"));
        user.clickRow(list, 0, list.columnCount() - 1);
        QCOMPARE(list.topLevelItemCount(), 0);
    }

    void thePlotGrowsUntilPaused_data() { addDeviceRows(); }
    void thePlotGrowsUntilPaused()
    {
        QFETCH(QString, device);
        User user(windowModel("growth"), device, longRun());
        const auto& plot = user.find<ui::NormPlot>({}, "values");
        const auto lastTrip = [&] {
            return plot.drawnPoints(user.valueId("h")).value(plot.drawnPoints(user.valueId("h")).size() - 1).x();
        };
        user.pressAndGoOn({"F5"});
        QTRY_VERIFY_WITH_TIMEOUT(lastTrip() > 0, 60'000);
        const double earlier = lastTrip();
        QTRY_VERIFY_WITH_TIMEOUT(lastTrip() > earlier, 60'000);
        QVERIFY(!user.workspace().engine().isIdle());
        user.press({"F6"});
        QVERIFY2(user.status().startsWith("Paused"), qPrintable(user.status()));
        for (const QPointF& point : plot.drawnPoints(user.valueId("h")))
            QVERIFY(std::abs(point.y() / (2 * std::pow(1.000001, point.x())) - 1) < 1e-6);
    }

    void aBreakpointSetDuringARunStopsIt()
    {
        User user(windowModel("growth"), "cpu", longRun());
        user.pressAndGoOn({"F5"});
        QTRY_VERIFY_WITH_TIMEOUT(user.workspace().state().isUnderWay, 60'000);
        user.workspace().select({.node = user.nodeId("flop")});
        user.press({"F9"});
        QVERIFY2(user.status().startsWith("Breakpoint 1"), qPrintable(user.status()));
        QVERIFY(user.place().endsWith("flop"));
    }

    void wholeRunsCanBeStoppedToo()
    {
        // Neither would end within the time that `press` allows.
        User user(windowModel("nested_for_long"));
        for (const char* command : {"Check the Gradient", "Show Fusion"}) {
            const QList<QAction*> actions = user.window().findChildren<QAction*>();
            (*std::ranges::find(actions, QString(command), &QAction::text))->trigger();
            QTRY_VERIFY_WITH_TIMEOUT(!user.workspace().engine().activity().isEmpty(), 60'000);
            user.press({"F6"});
            QCOMPARE(user.notice("error"), "");
        }
        QVERIFY(!user.workspace().analyses().gradientReport());
    }

    void theWindowClosesDuringARun()
    {
        User user(windowModel("growth"), "cpu", longRun());
        user.pressAndGoOn({"F5"});
        QTRY_VERIFY_WITH_TIMEOUT(user.workspace().state().isUnderWay, 60'000);
        QVERIFY(user.window().close());
        user.settle();
        QCOMPARE(user.workspace().snapshot()->stop.reason, StopReason::Interrupted);
    }

    void theGradientPlotIsRightAndLeadsToItsTrips_data() { addDeviceRows(); }
    void theGradientPlotIsRightAndLeadsToItsTrips()
    {
        QFETCH(QString, device);
        User user(windowModel("growth"), device);
        auto& plot = user.find<ui::NormPlot>({}, "gradients");
        user.command("break flop if trip == 6 and norm(grad(new)) > 0");
        user.press({"F5"});
        QCOMPARE(user.place(), "backward 6 flop");
        QCOMPARE(plot.drawnPoints(user.valueId("h")).size(), 3);
        user.press({"F5"});
        const QList<QPointF> points = plot.drawnPoints(user.valueId("h"));
        QCOMPARE(points.size(), 10);
        for (int trip = 0; trip < 10; ++trip) {
            QCOMPARE(points[trip].x(), trip);
            QCOMPARE(points[trip].y(), 2 * std::pow(2.0, 10 - trip));
        }
        user.click(plot, plot.pointOfTrip(4));
        QCOMPARE(user.place(), "backward 4 grow");
        QCOMPARE(plot.plotData().currentOrdinal, 4);
        QCOMPARE(user.inspected(), fourOf(64));
    }

    void draggingTheTimelineScrubs_data() { addDeviceRows(); }
    void draggingTheTimelineScrubs()
    {
        QFETCH(QString, device);
        User user(windowModel("growth"), device);
        user.press({"F5"});
        user.workspace().select({.value = user.valueId("h")});
        auto& timeline = user.find<ui::Timeline>();
        const auto pointOf = [&](int trip, Pass pass) {
            return timeline.mapTo(&user.window(), timeline.pointOfTrip(user.nodeId("steps"), trip, pass).value());
        };
        QWindow* window = user.window().windowHandle();
        QTest::mousePress(window, Qt::LeftButton, {}, pointOf(8, Pass::Forward));
        for (const int trip : {7, 5, 1, 3})
            QTest::mouseMove(window, pointOf(trip, Pass::Forward));
        user.settle();
        QCOMPARE(user.inspected(), fourOf(8));
        QTest::mouseMove(window, pointOf(9, Pass::Backward));
        QTest::mouseRelease(window, Qt::LeftButton, {}, pointOf(9, Pass::Backward));
        user.settle();
        QCOMPARE(user.place(), "backward 9 grow");
        QCOMPARE(user.inspected(), fourOf(2));
    }

    void nestedLoopsOpenInTheTimelineAndThePlot()
    {
        User user(windowModel("nested"));
        user.press({"F5"});
        auto& timeline = user.find<ui::Timeline>();
        user.click(timeline, timeline.pointOfTrip(user.nodeId("outer"), 2, Pass::Forward).value());
        QVERIFY(!timeline.pointOfTrip(user.nodeId("inner"), 3, Pass::Forward));
        user.click(timeline, timeline.pointOfTrip(user.nodeId("inner"), 1, Pass::Forward).value());
        QVERIFY2(user.place().startsWith("forward 2,1"), qPrintable(user.place()));

        // Outer trips 0 and 1 made three inner trips between them.
        auto& plot = user.find<ui::NormPlot>({}, "gradients");
        QCOMPARE(plot.plotData().currentOrdinal, 4);
        user.click(plot, plot.pointOfTrip(8));
        QCOMPARE(user.place(), "backward 3,2 triple");
        QCOMPARE(user.inspected(), std::vector<double>{9});
        user.choose("loopChooser", "while outer", "gradients");
        QCOMPARE(plot.drawnPoints(user.valueId("x")).size(), 4);
    }

    void aFailedRunPausesWithItsOperandsOnShow_data() { addDeviceRows(); }
    void aFailedRunPausesWithItsOperandsOnShow()
    {
        QFETCH(QString, device);
        User user(windowModel("overrun"), device);
        user.press({"F5"});
        QVERIFY2(user.status().startsWith("Failed · forward · while steps, trip 3"), qPrintable(user.status()));
        QVERIFY2(user.notice("stop").contains("read"), qPrintable(user.notice("stop")));
        QCOMPARE(user.inspected(), (std::vector<double>{5, 6, 7}));
        user.clickRow(user.find<QTreeWidget>("ports"), 1);
        QCOMPARE(user.inspected(), std::vector<double>{3});
        user.press({"Ctrl+F8"});
        QCOMPARE(user.notice("stop"), "");
    }

    void anotherDeviceKeepsBreakpointsWatchesWhatIfsAndThePosition()
    {
        User user(windowModel("growth"));
        for (const char* line : {"break grow", "delete 1", "break flop", "watch flipped", "goto grown@2",
                                 "set grown = 3", "goto flipped@4"})
            user.command(line);
        user.choose("deviceChooser", "vulkan");
        QVERIFY(user.find<QToolButton>("deviceChooser").text().contains("vulkan"));
        QCOMPARE(user.place(), "forward 4 flip");
        QCOMPARE(user.inspected(), fourOf(-12));
        QCOMPARE(user.workspace().state().watches, std::set{user.valueId("flipped")});
        user.press({"F5"});
        QVERIFY2(user.status().startsWith("Breakpoint 2"), qPrintable(user.status()));
    }

    void aLostDeviceCostsThePositionAndNothingElse_data()
    {
        QTest::addColumn<bool>("comesBack");
        QTest::newRow("run again") << true;
        QTest::newRow("choose another") << false;
    }
    void aLostDeviceCostsThePositionAndNothingElse()
    {
        QFETCH(bool, comesBack);
        User user(windowModel("growth"), "vulkan:0");
        for (const char* line : {"break grow", "delete 1", "watch flipped", "goto grown@2", "set grown = 3",
                                 "goto flipped@3", "break flop if t == 4"})
            user.command(line);
        {
            const VulkanFault loss(VulkanFault::Kind::Loss);
            user.press({"F5"});
            QVERIFY2(user.notice("error").contains("the device was lost"), qPrintable(user.notice("error")));
            if (!comesBack)
                user.choose("deviceChooser", "cpu");
        }
        user.press({"F5"});
        QVERIFY2(user.status().startsWith("Breakpoint 2"), qPrintable(user.status()));
        QCOMPARE(user.place(), "forward 4 flop");
        QCOMPARE(user.inspected(), fourOf(12));
        QCOMPARE(user.workspace().state().watches, std::set{user.valueId("flipped")});
        QCOMPARE(user.notice("error"), "");
    }

    void aFullDeviceStopsTheRunBeforeItsNode()
    {
        User user(windowModel("outer"), "vulkan:0");
        {
            const VulkanFault full(VulkanFault::Kind::NoMemory);
            user.press({"F5"});
            QVERIFY2(user.notice("stop").contains("out of memory on"), qPrintable(user.notice("stop")));
            QCOMPARE(user.workspace().currentNode()->name(), "product");
        }
        user.clickButton("restart");
        QCOMPARE(user.gradientOf("x"), std::vector{2.0 * 300 * 300});

        // No machine has the 256 TB that this asks for.
        User other(windowModel("outer"), "cpu", {"size=[8000000,8000000]"});
        other.press({"F5"});
        QVERIFY2(other.notice("stop").contains("out of memory"), qPrintable(other.notice("stop")));
        other.press({"Ctrl+F5"});
        QVERIFY(other.status().startsWith("At the start"));
    }
};

const Registration<SteppingTest> steppingTest;

} // namespace backstep::test

#include "SteppingTest.moc"
