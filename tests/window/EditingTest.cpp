#include "core/ir/Text.h"
#include "tests/canvas/Locator.h"
#include "tests/window/User.h"
#include "ui/editing/TextDialog.h"
#include "ui/plots/NormPlot.h"
#include "ui/source/CodeView.h"

#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QToolButton>
#include <QTreeWidget>

#include <cmath>

namespace backstep::test {
namespace {

ui::MainWindow* otherWindow(User& user)
{
    for (QWidget* widget : QApplication::topLevelWidgets()) {
        if (auto* window = qobject_cast<ui::MainWindow*>(widget); window && window != &user.window())
            return window;
    }
    qFatal("There is no other window");
}

std::vector<double> numberOf(double number)
{
    return {number};
}

} // namespace

class EditingTest : public QObject {
    Q_OBJECT

private slots:
    void newtonsSquareRootIsBuiltRunCheckedSavedAndReopened()
    {
        User user;
        user.clickButton("new");
        GraphView& canvas = user.canvas();
        const auto typeAt = [&](const QPoint& point, const QString& text) {
            user.pointAt(point);
            user.type(text);
            const NodeId made = canvas.selector().selectedNode().value_or(0);
            user.press({"Ctrl+0"});
            return made;
        };
        const auto wire = [&](ValueId value, InputPort port) {
            user.drag(Locator(canvas).outputPoint(value), Locator(canvas).inputPoint(port));
            user.press({"Ctrl+0"});
        };
        const auto resultOf = [&](NodeId node, int position = 0) {
            return user.graph().node(node)->output(position)->id();
        };

        typeAt({100, 200}, "input a");
        user.setProperty("value", "[2, 9, 100]");
        const ValueId a = user.valueId("a");
        user.click(*canvas.viewport(), {30, 60});
        const NodeId loop = typeAt(Locator(canvas).outputPoint(a), "while 12");
        const auto body = [&] { return user.graph().node(loop)->blocks().back(); };
        const ValueId x = body()->inputs().at(1)->id();
        const NodeId quotient = typeAt(Locator(canvas).blockRect(idOf(*body())).center(), "div");
        wire(a, {quotient, 0});
        wire(x, {quotient, 1});
        const NodeId sum = typeAt(Locator(canvas).outputPoint(resultOf(quotient)), "add");
        wire(x, {sum, 1});
        const NodeId mean = typeAt(Locator(canvas).outputPoint(resultOf(sum)), "mul 0.5");
        wire(resultOf(mean), {body()->returnNode()->id(), 1});
        const QString root = QString::fromStdString(user.graph().value(resultOf(loop, 1))->name());
        typeAt(Locator(canvas).outputPoint(resultOf(loop, 1)), "output");

        const auto results = [&] {
            const std::vector<double> slopes = user.gradientOf("a");
            user.search(root);
            user.clickButton("showValue", "inspector");
            return std::pair(user.inspected(), slopes);
        };
        const auto [roots, slopes] = results();
        QVERIFY2(roots.size() == 3 && slopes.size() == 3, printGraph(user.graph()).c_str());
        for (const auto& [index, square] : {std::pair{0, 2.0}, {1, 9.0}, {2, 100.0}}) {
            QVERIFY(std::abs(roots[index] / std::sqrt(square) - 1) < 1e-6);
            QVERIFY(std::abs(slopes[index] * 2 * std::sqrt(square) - 1) < 1e-5);
        }
        user.press({"Ctrl+Shift+C"});
        QCOMPARE(user.find<QFrame>("check").findChild<QLabel*>()->text(),
                 "The gradient of a agrees with finite differences");

        user.press({"Ctrl+S"});
        user.answerFileDialog("newton");
        user.relaunch();
        user.press({"Ctrl+O"});
        user.answerFileDialog("newton.backstep");
        QCOMPARE(results(), std::pair(roots, slopes));
    }

    void aRemedyRepairsTheFault()
    {
        const QString folder = BACKSTEP_TEST_DATA "/cases/faults/where_log_at_zero/";
        User user;
        user.drop({folder + "model.onnx", folder + "inputs.npz"});
        user.command("goto total.7");
        user.search("total.7");
        const std::vector<double> total = user.inspected();
        QCOMPARE(total.size(), 4);
        user.clickButton("diagnose");
        QCOMPARE(user.workspace().analyses().diagnosis()->findings.size(), 1);

        user.click(user.find<QAbstractButton>("remedy"));
        QVERIFY(user.workspace().analyses().diagnosis()->findings.empty());
        user.press({"F7"});
        user.search("total.7");
        QCOMPARE(user.inspected(), total);
        QVERIFY(std::ranges::all_of(user.gradientOf("gain"), [](double slope) { return std::isfinite(slope); }));

        user.press({"Ctrl+Z"});
        user.clickButton("diagnose");
        QCOMPARE(user.workspace().analyses().diagnosis()->findings.size(), 1);
    }

    void anEditKeepsMarksAndOneKeyReruns()
    {
        User user(windowModel("growth"));
        for (const char* line : {"break flop if trip == 8", "watch flipped", "goto flipped@4"})
            user.command(line);
        user.search("rate");
        user.setProperty("value", "3");
        QCOMPARE(user.place(), "forward");
        user.clickOnCanvas("grow");
        user.press({"Ctrl+Shift+D"});
        user.press({"F7"});
        QCOMPARE(user.place(), "forward 4 flip");

        // The norm of four equal elements is twice each.
        const ui::PlotData& plotted = user.find<ui::NormPlot>({}, "values").plotData();
        const auto line = std::ranges::find(plotted.lines, user.valueId("flipped"), &ui::PlotData::Line::value);
        QCOMPARE(line->samples.at(3).norm, 2 * 81);
        QCOMPARE(line->formerSamples.at(3).norm, 2 * 16);
        user.press({"F5"});
        QCOMPARE(user.place(), "forward 8 flop");

        user.clickOnCanvas("flop");
        user.press({"Shift+Del"});
        QVERIFY(user.workspace().state().breakpoints.empty());
        user.press({"F7"});
        QCOMPARE(user.place(), "forward 8 flip");
        user.press({"Ctrl+Z"});
        QCOMPARE(user.workspace().state().breakpointNodes(), std::set{user.nodeId("flop")});
    }

    void commandsKeepTheResultAndAreUndone_data()
    {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("trace");
        QTest::newRow("while") << "Wrap in a While" << "while(";
        QTest::newRow("if") << "Wrap in an If" << "if(";
        QTest::newRow("block") << "Wrap in a Named Block" << "call(";
        QTest::newRow("duplicate") << "Duplicate" << "neg(";
        QTest::newRow("float type") << "Compute in float32" << "cast(";
    }
    void commandsKeepTheResultAndAreUndone()
    {
        QFETCH(QString, command);
        QFETCH(QString, trace);
        User user(windowModel("growth"), "cpu", {"n=3"});
        const auto text = [&] { return QString::fromStdString(printGraph(user.graph())); };
        const QString before = text();
        user.clickOnCanvas("flip");
        user.search(command);
        const QString after = text();
        QVERIFY2(after.count(trace) > before.count(trace), qPrintable(after));
        QVERIFY(user.window().isWindowModified());
        // Of 4 * rate^3.
        QCOMPARE(user.gradientOf("rate"), numberOf(48));

        user.press({"Ctrl+Z"});
        QCOMPARE(text(), before);
        QVERIFY(!user.window().isWindowModified());
        user.press({"Ctrl+Shift+Z"});
        QCOMPARE(text(), after);
    }

    void aHalfBuiltGraphShowsItsProblemsAtTheNodes()
    {
        User user(windowModel("growth"));
        user.clickOnCanvas("flip");
        user.press(Qt::Key_Delete);
        QVERIFY(!user.graph().findNode("flip"));
        QCOMPARE(user.notice("error") + user.notice("notes"), "");
        QVERIFY2(user.status().contains("1 problem"), qPrintable(user.status()));
        user.click(*user.find<QFrame>("problems").findChild<QAbstractButton*>());
        QCOMPARE(user.canvas().selector().selectedNode(), user.nodeId("flop"));

        user.setProperty("x", "[1, 2");
        QVERIFY(user.find<QLabel>("mistake", "inspector").isVisible());
        user.setProperty("x", "f64[4]{1}");
        QVERIFY2(!user.status().contains("problem"), qPrintable(user.status()));
        QVERIFY(!user.find<QLabel>("mistake", "inspector").isVisible());
    }

    void theInspectorEditsAndShapesFollow()
    {
        User user(windowModel("growth"), "cpu", {"n=3"});
        const auto typeOf = [&](const char* name) {
            return user.workspace().preparation().inference->types.at(user.valueId(name)).toString();
        };
        user.clickOnCanvas("loss");
        user.setProperty("keepdims", "1");
        QCOMPARE(typeOf("loss"), "f64[1]");
        user.setProperty("name", "half");
        QVERIFY(user.find<QLabel>("mistake", "inspector").isVisible());
        user.setProperty("name", "total");
        user.clickOnCanvas("half");
        user.setProperty("b", "0.25");
        user.search("Mark as Loss");
        user.search("h0");
        user.setProperty("value", "ones(2,3)");
        QCOMPARE(typeOf("last"), "f64[2,3]");
        // Of 0.25 * 6 * rate^3.
        QCOMPARE(user.gradientOf("rate"), numberOf(18));
        QCOMPARE(user.graph().findNode("total")->op(), "reduce_sum");
        user.clickButton("frozen", "parameters");
        QVERIFY(user.graph().findValue("rate")->stored()->isFrozen);
    }

    void aBlockIsEditedAsText()
    {
        User user(windowModel("growth"), "cpu", {"n=3"});
        user.clickOnCanvas("grow");
        user.press({"Ctrl+E"});
        auto& dialog = user.find<ui::TextDialog>();
        auto& text = *dialog.findChild<ui::CodeView*>();
        QVERIFY(QTest::qWaitForWindowActive(&dialog));
        const auto replace = [&](const QString& old, const QString& typed) {
            text.moveCursor(QTextCursor::Start);
            QVERIFY(text.find(old));
            QTest::keyClicks(&text, typed);
            QTest::keyClick(dialog.windowHandle(), Qt::Key_Return, Qt::ControlModifier);
        };
        replace("neg(%flipped)", "sub(%grown, %nothing)");
        const int line = text.toPlainText().section("%nothing", 0, 0).count('\n') + 1;
        QCOMPARE(text.marks().faults, std::set{line});
        QVERIFY(dialog.findChild<QLabel*>("mistake")->text().contains("nothing"));
        replace("%nothing", "%flipped");
        user.turnTo();
        user.settle();
        // Of 4 * (2 * rate)^3.
        QCOMPARE(user.gradientOf("rate"), numberOf(384));
    }

    void thePaletteFindsAndAdds()
    {
        User user;
        user.clickButton("new");
        user.enter(user.find<QLineEdit>({}, "operators"), "hyperbolic tangent");
        auto& list = user.find<QTreeWidget>({}, "operators");
        QCOMPARE(user.graph().root()->nodes().at(0)->op(), list.currentItem()->text(0).toStdString());
        QVERIFY(list.currentItem()->text(0).contains("tanh"));

        const std::unique_ptr<QMimeData> dragged(list.model()->mimeData({list.currentIndex()}));
        user.drop(*dragged, *user.canvas().viewport(), {60, 80});
        QCOMPARE(user.graph().root()->nodes().size(), 2);
    }

    void nodesArePastedAndExtractedIntoOtherWindows()
    {
        User user(windowModel("growth"), "cpu", {"n=3"});
        user.clickOnCanvas("steps");
        user.press({"Ctrl+C"});
        user.press({"Ctrl+Shift+N"});
        std::unique_ptr<ui::MainWindow> second(otherWindow(user));
        user.turnTo(second.get());
        user.press({"Ctrl+N"});
        user.press({"Ctrl+V"});
        user.press({"Ctrl+Shift+O"});
        // The parameter and the defaults came along: of 4 * rate^10.
        QCOMPARE(user.gradientOf("rate"), numberOf(40 * 512));
        user.turnTo();
        QCOMPARE(user.place(), "forward");
        second.reset();

        user.search("Extract as a Model");
        second.reset(otherWindow(user));
        user.turnTo(second.get());
        user.settle();
        QVERIFY(user.window().isWindowModified());
        QVERIFY(user.graph().findNode("grow") && !user.graph().findNode("half"));
    }
};

const Registration<EditingTest> editingTest;

} // namespace backstep::test

#include "EditingTest.moc"
