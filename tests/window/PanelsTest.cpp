#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/support/devices/TestDevices.h"
#include "tests/window/User.h"
#include "ui/canvas/GraphView.h"
#include "ui/inspector/Facts.h"
#include "ui/inspector/SliceChooser.h"
#include "ui/panels/Outline.h"
#include "ui/plots/NormPlot.h"
#include "ui/widgets/Dock.h"
#include "ui/widgets/Wording.h"
#include "ui/window/Workbench.h"

#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSpinBox>
#include <QToolButton>

namespace backstep::test {

class PanelsTest : public QObject {
    Q_OBJECT

private slots:
    void theFirstScreenOpensExamplesAndRecentFiles()
    {
        User user;
        auto& examples = user.find<QTreeWidget>("examples");
        user.clickRow(examples, 0);
        QCOMPARE(user.window().editor().source(), "example:" + examples.topLevelItem(0)->text(0));
        user.drop({windowModel("growth")});
        QCOMPARE(user.workspace().graph()->name(), "growth");
        user.window().workbench().dock("findings").hide();

        user.relaunch();
        user.clickRow(user.find<QTreeWidget>("recent"), 0);
        QCOMPARE(user.workspace().graph()->name(), "growth");
        QVERIFY(!user.window().workbench().dock("findings").isVisible());
        QVERIFY(user.window().workbench().dock("inspector").isVisible());
    }

    void aFileThatDoesNotOpenLosesNothing()
    {
        User user(windowModel("growth"));
        user.command("goto grown@3");
        writeFileAtomically(user.path("broken.bir").toStdString(), "graph {");
        user.press({"Ctrl+O"});
        user.answerFileDialog("broken.bir");
        QVERIFY2(user.notice("error").contains("broken.bir"), qPrintable(user.notice("error")));
        QVERIFY(user.find<QPlainTextEdit>({}, "console").toPlainText().contains("broken.bir"));
        user.press({"F11"});
        QCOMPARE(user.place(), "forward 3 flip");
    }

    void anOpenShapeIsAskedForAndAnySliceShown()
    {
        User user(windowModel("open_shape"));
        QVERIFY(!user.window().workbench().canvas().nodeRect(user.nodeId("double")).isEmpty());
        QVERIFY(!user.find<QToolButton>("step").isEnabled());
        user.enter(user.find<QLineEdit>("xs"), "zeros(7)");
        QVERIFY2(user.notice("error").contains("xs"), qPrintable(user.notice("error")));
        user.enter(user.find<QLineEdit>("xs"), "[[[1,2],[3,4]],[[5,6],[7,8]]]");
        QCOMPARE(user.notice("error"), "");

        user.press({"F11"});
        QCOMPARE(user.inspected(), (std::vector<double>{2, 4, 6, 8}));
        const auto& facts = user.find<ui::Facts>("statistics");
        QCOMPARE(facts.valueOf("range"), "2 … 16");
        QCOMPARE(facts.valueOf("mean ± sd"), "9 ± 4.58");
        QCOMPARE(facts.valueOf("stride properties"), "(2,T,1) (1,T,2) (0,T,4)");
        QTest::keyClick(user.find<ui::SliceChooser>().findChild<QSpinBox*>(), Qt::Key_Up);
        QCOMPARE(user.inspected(), (std::vector<double>{10, 12, 14, 16}));

        user.clickButton("export", "inspector");
        const NamedTensors saved = readArrays(user.answerFileDialog("doubled.npy").toStdString());
        QCOMPARE(saved.at(0).tensor.toDoubles(), (std::vector<double>{2, 4, 6, 8, 10, 12, 14, 16}));
    }

    void parametersShowGradientsAndCanBeReplaced()
    {
        User user(windowModel("growth"), "cpu", {"n=3"});
        auto& list = user.find<QTreeWidget>({}, "parameters");
        const auto gradientOfRate = [&] {
            user.press({"F5"});
            return list.topLevelItem(2)->text(2);
        };
        // Of 4 * rate^3.
        QCOMPARE(gradientOfRate(), "48");
        user.clickRow(list, 2);
        user.enter(user.find<QLineEdit>({}, "parameters"), "3");
        QCOMPARE(gradientOfRate(), "108");
        user.choose("lossChooser", "half");
        QCOMPARE(gradientOfRate(), "54");

        writeArrays(user.path("weights.npz").toStdString(), {{"rate", Tensor::scalar(1.0)}});
        user.drop({user.path("weights.npz")});
        QCOMPARE(gradientOfRate(), "6");

        writeArrays(user.path("state.safetensors").toStdString(),
                    {{"module.rate", Tensor::scalar(2.0)}, {"module.spare", Tensor::scalar(1.0)}});
        user.clickButton("stateDict", "parameters");
        user.answerFileDialog("state.safetensors");
        QVERIFY2(user.notice("notes").contains("spare"), qPrintable(user.notice("notes")));
        QCOMPARE(gradientOfRate(), "24");
    }

    void diagnoseLeadsToTheFault_data() { addDeviceRows(); }
    void diagnoseLeadsToTheFault()
    {
        QFETCH(QString, device);
        User user("example:nan_in_backward", device);
        user.clickButton("diagnose");
        const auto& card = user.find<QFrame>("finding");
        QVERIFY(card.findChild<QLabel*>()->text().contains("sqrt"));
        user.click(*card.findChild<QToolButton*>());
        QCOMPARE(user.place(), "backward 13 sqrt");
        QCOMPARE(user.window().workbench().canvas().selector().selectedNode(), user.nodeId("sqrt"));
        QCOMPARE(user.inspected(), std::vector{std::numeric_limits<double>::infinity()});

        const ui::PlotData& plotted = user.find<ui::NormPlot>({}, "gradients").plotData();
        const auto line = std::ranges::find(plotted.lines, user.valueId("h"), &ui::PlotData::Line::value);
        QCOMPARE(line->nonFinite.size(), 1);
        QCOMPARE(line->nonFinite[0].first, 0);
        QCOMPARE(line->nonFinite[0].last, 13);
    }

    void theTutorialNeedsNoMouse()
    {
        User user;
        const auto& examples = user.find<QTreeWidget>("examples");
        user.press({"Down"}, examples.indexOfTopLevelItem(examples.findItems("nan_in_backward", {}).at(0)));
        user.press({"Return"});
        QVERIFY(user.find<QFrame>("introduction").findChild<QLabel*>()->text().contains("NaN"));
        for (const char* keys : {"F5", "Ctrl+D", "Ctrl+3", "Return"})
            user.press({keys});
        QCOMPARE(user.place(), "backward 13 sqrt");
        for (const char* keys : {"Ctrl+L", "Esc"})
            user.press({keys});
        QVERIFY(user.canvas().hasFocus());
        for (const char* keys : {"Ctrl+3", "Tab", "Return"})
            user.press({keys});
        QVERIFY(user.workspace().analyses().diagnosis()->findings.empty());
        QVERIFY(user.canvas().hasFocus());
    }

    void oneSelectionIsSharedByAll()
    {
        User user(windowModel("growth"));
        auto& outline = user.find<ui::Outline>();
        GraphView& canvas = user.window().workbench().canvas();
        user.click(*outline.viewport(), outline.visualItemRect(outline.itemOf(user.nodeId("flip"))).center());
        QCOMPARE(canvas.selector().selectedNode(), user.nodeId("flip"));
        QCOMPARE(user.find<QLabel>("title").text(), "flip");
        user.clickOnCanvas("grow");
        QVERIFY(outline.itemOf(user.nodeId("grow"))->isSelected());

        user.search("flop");
        QCOMPARE(canvas.selector().selectedNode(), user.nodeId("flop"));
        user.search("run to");
        QCOMPARE(user.place(), "forward 0 flop");
    }

    void theConsoleCompletesAndRemembers()
    {
        User user(windowModel("growth"));
        auto& prompt = user.find<QLineEdit>({}, "console");
        user.command("goto grown@4");
        QTest::keyClicks(&prompt, "print flipp");
        user.press(Qt::Key_Tab);
        QCOMPARE(prompt.text(), "print flipped ");
        user.command("print norm(grown)");
        QVERIFY(user.find<QPlainTextEdit>({}, "console").toPlainText().endsWith("64"));
        user.press(Qt::Key_Up, 2);
        QCOMPARE(prompt.text(), "goto grown@4");
    }

    void aWhatIfCanBeTakenBack()
    {
        User user(windowModel("growth"));
        user.command("goto grown@1");
        auto& entry = user.find<QLineEdit>({}, "watches");
        auto& list = user.find<QTreeWidget>({}, "watches");
        user.enter(entry, "flipped");
        user.enter(entry, "grown = 50");
        user.press({"F11"});
        QCOMPARE(list.topLevelItem(0)->text(1), "100");
        user.clickRow(list, 1, list.columnCount() - 1);
        user.command("goto flipped@1");
        QCOMPARE(list.topLevelItemCount(), 1);
        QCOMPARE(list.topLevelItem(0)->text(1), "8");
    }

    void theProfileCountsRuns()
    {
        User user(windowModel("growth"));
        user.clickButton("measure", "profile");
        const auto rows = user.find<QTreeWidget>({}, "profile").findItems("grow", Qt::MatchExactly);
        QCOMPARE(rows.size(), 1);
        QCOMPARE(rows[0]->text(1), "10");
    }

    void aMessageKeepsTheCaseOfAName()
    {
        User user(windowModel("growth"));
        user.clickOnCanvas("grow");
        user.clickRow(user.find<QTreeWidget>({}, "inspector"), 0);
        QCOMPARE(user.find<QLabel>("absence").text(), "h exists only inside steps");
        QCOMPARE(ui::asSentence("a is not computed yet"), "a is not computed yet");
        QCOMPARE(ui::asSentence("sqrt does not take i64"), "sqrt does not take i64");
        QCOMPARE(ui::asSentence("the file is empty"), "The file is empty");
    }

    void namesStayText()
    {
        User user;
        QString text = QString::fromStdString(readFile(windowModel("growth").toStdString()));
        text.replace(QRegularExpression("%h\\b"), "%\"=<b>h\"").replace("@grow", "@\"<i>grow</i>\"");
        writeFileAtomically(user.path("odd.bir").toStdString(), text.toStdString());
        user.drop({user.path("odd.bir")});
        user.clickOnCanvas("<i>grow</i>");
        user.press({"F4"});
        for (const QLabel* label : user.window().findChildren<QLabel*>())
            QVERIFY2(label->textFormat() == Qt::PlainText || !label->text().contains('<'), qPrintable(label->text()));
        const QString toolTip = user.find<ui::Outline>().itemOf(user.nodeId("<i>grow</i>"))->toolTip(0);
        QVERIFY2(toolTip.contains("&lt;i&gt;grow"), qPrintable(toolTip));

        user.press({"F5"});
        user.clickButton("export", "gradients");
        const QString csv = QString::fromStdString(readFile(user.answerFileDialog("plot.csv").toStdString()));
        QVERIFY2(csv.section('\n', 1, 1).startsWith("\"while steps\",0,\"'=<b>h"), qPrintable(csv));
        QVERIFY(csv.section('\n', 1, 1).endsWith(",2048"));
    }
};

const Registration<PanelsTest> panelsTest;

} // namespace backstep::test

#include "PanelsTest.moc"
