#include "core/base/Files.h"
#include "core/ir/Text.h"
#include "core/project/file/ProjectFile.h"
#include "tests/window/User.h"
#include "ui/canvas/GraphView.h"
#include "ui/source/CodeView.h"

#include <QTextBlock>
#include <QToolButton>

namespace backstep::test {
namespace {

ui::CodeView& sourceView(User& user)
{
    return user.find<ui::CodeView>({}, "source");
}

QString litLine(User& user)
{
    const ui::CodeView& view = sourceView(user);
    return view.document()->findBlockByNumber(view.marks().current - 1).text().trimmed();
}

void clickLine(User& user, int line, bool inGutter = false)
{
    ui::CodeView& view = sourceView(user);
    view.revealLine(line);
    const QRect row = view.lineRect(line);
    user.click(view, inGutter ? QPoint(8, row.center().y()) : row.center());
}

/// Two files, of which the second holds the loop's body.
void openWithSources(User& user)
{
    const std::shared_ptr<Graph> graph = parseGraph(readFile(windowModel("growth").toStdString()));
    graph->setSource("my model.py",
                     "def forward(h, n):\n    for t in range(n):\n        h = cell(h)\n    return h.sum()\n");
    graph->setSource("lib/cell.py", "def cell(h):\n    grown = h * rate\n    return --grown\n");
    const std::initializer_list<std::tuple<const char*, const char*, int>> places = {
        {"steps", "my model.py", 2}, {"loss", "my model.py", 4}, {"grow", "lib/cell.py", 2},
        {"flip", "lib/cell.py", 3},  {"flop", "lib/cell.py", 3},
    };
    for (const auto& [node, file, line] : places)
        graph->findNode(node)->setProvenance({.file = file, .line = line});
    saveProject({.graph = graph, .device = "cpu"}, user.path("sourced.backstep").toStdString());
    user.drop({user.path("sourced.backstep")});
}

} // namespace

class SourceTest : public QObject {
    Q_OBJECT

private slots:
    void pythonFollowsBothPassesAndTheSelection()
    {
        User user;
        openWithSources(user);
        QVERIFY(sourceView(user).toPlainText().startsWith("def forward"));
        clickLine(user, 4);
        QCOMPARE(user.canvas().selector().selectedNode(), user.nodeId("loss"));
        clickLine(user, 4, true);
        QCOMPARE(sourceView(user).marks().breakpoints, std::set{4});
        user.press({"F5"});
        QCOMPARE(litLine(user), "return h.sum()");
        QCOMPARE(sourceView(user).marks().pass, Pass::Forward);
        clickLine(user, 4, true);
        QVERIFY(user.workspace().state().breakpoints.empty());

        user.clickOnCanvas("grow");
        QCOMPARE(user.find<QToolButton>("fileChooser").text(), "cell.py");
        QCOMPARE(sourceView(user).marks().selected, 2);
        clickLine(user, 2, true);
        clickLine(user, 3);
        QVERIFY(std::ranges::is_permutation(user.canvas().selector().selectedNodes(),
                                            std::vector{user.nodeId("flip"), user.nodeId("flop")}));
        user.press({"F5"});
        QCOMPARE(user.place(), "backward 9 grow");
        QCOMPARE(litLine(user), "grown = h * rate");
        QCOMPARE(sourceView(user).marks().pass, Pass::Backward);

        user.choose("fileChooser", "Graph text", "source");
        QVERIFY2(litLine(user).startsWith("%grown = mul("), qPrintable(litLine(user)));
    }

    void theStackOfARecordingCanBeWalked()
    {
        User user(BACKSTEP_TEST_DATA "/variables/growth.backstep");
        const int callLine =
            static_cast<int>(sourceView(user).toPlainText().section("h = cell(", 0, 0).count('\n')) + 1;
        clickLine(user, callLine, true);
        QCOMPARE(sourceView(user).marks().breakpoints, std::set{callLine});
        user.press({"F5"});
        QCOMPARE(litLine(user), "return grown + 1");
        user.clickButton("caller");
        QCOMPARE(litLine(user), "h = cell(h, rate)");
        user.clickButton("caller");
        QCOMPARE(litLine(user), "loss = run(start, rate)");
        QVERIFY(!user.find<QToolButton>("caller").isEnabled());
        user.clickButton("callee");
        QCOMPARE(litLine(user), "h = cell(h, rate)");
    }

    void graphTextStandsInAndFollowsEdits()
    {
        User user(windowModel("growth"));
        const auto lineOf = [&](const QString& text) {
            return static_cast<int>(sourceView(user).toPlainText().section(text, 0, 0).count('\n')) + 1;
        };
        clickLine(user, lineOf("@flop"), true);
        user.press({"F5"});
        QCOMPARE(user.place(), "forward 0 flop");
        QCOMPARE(litLine(user), "%new = neg(%flipped) @flop");

        clickLine(user, lineOf("@flip"));
        user.search("Delete and Heal");
        QVERIFY(sourceView(user).toPlainText().contains("%new = neg(%grown) @flop"));
        QCOMPARE(sourceView(user).marks().breakpoints, std::set{lineOf("@flop")});
    }
};

const Registration<SourceTest> sourceTest;

} // namespace backstep::test

#include "SourceTest.moc"
