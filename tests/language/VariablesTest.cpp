#include "core/ir/DebugInfo.h"
#include "core/ir/Text.h"
#include "core/project/editing/Edits.h"
#include "core/project/editing/UndoHistory.h"
#include "core/project/file/DebugInfoJson.h"
#include "core/project/file/ProjectFile.h"
#include "tests/language/Debugger.h"

namespace backstep::test {
namespace {

Project growthProject()
{
    return openProject(BACKSTEP_TEST_DATA "/variables/growth.backstep");
}

/// "make.py:14" for the line of the recorded program that has `text`.
std::string lineWith(const Graph& graph, std::string_view text)
{
    const std::string_view source = graph.sources().at("make.py");
    return fmt::format("make.py:{}", std::ranges::count(source.substr(0, source.find(text)), '\n') + 1);
}

/// In the program, `h` starts at 1. Each trip makes it 2 h + 1, and the odd ones then halve it.
void verifyGrowth(const Project& project)
{
    Debugger debugger(project.graph, project.options);
    const std::array afterTrip{3.0, 3.5, 8.0, 8.5, 18.0, 18.5};
    for (int trip = 0; trip < countOf(afterTrip); ++trip) {
        debugger.say(fmt::format("goto grown@{}", trip));
        QCOMPARE(debugger.number("h"), trip == 0 ? 1 : afterTrip.at(trip - 1));
        QCOMPARE(debugger.number("t"), trip);
        debugger.say(fmt::format("goto width@{}", trip));
        QCOMPARE(debugger.number("h"), afterTrip.at(trip));
        QCOMPARE(debugger.number("t"), trip);
        QCOMPARE(debugger.number("bounds[1]"), afterTrip.at(trip) + 1);
        QCOMPARE(debugger.number("h@1"), 3.5);
        if (trip >= 2)
            QCOMPARE(debugger.number("best"), 8);
    }
    QCOMPARE(debugger.elements("table"), "[0.0,0.0]");
    debugger.say("break " + lineWith(*project.graph, "return h + table"));
    debugger.say("continue");
    QCOMPARE(debugger.elements("table"), "[0.0,8.0]");
    QCOMPARE(debugger.number("h"), 18.5);
    QCOMPARE(debugger.ask("where", "/stack/1/source_text"), "\"loss = run(start, rate)\"");
}

} // namespace

class VariablesTest : public QObject {
    Q_OBJECT

private slots:
    void aNameMeansTheVariableAtThePosition() { verifyGrowth(growthProject()); }

    void whatIsNotAssignedIsRefused()
    {
        Debugger debugger(growthProject().graph);
        debugger.say("goto width@1");
        VERIFY_ERROR(debugger.say("print best"), "best is not assigned yet");
        VERIFY_ERROR(debugger.say("goto best@1"), "best is not assigned on trip 1");
        VERIFY_ERROR(debugger.say("goto h@6"), "h is not assigned on trip 6");
        VERIFY_ERROR(debugger.say("set t = 4"), "t is a Python number");
        QCOMPARE(debugger.go("goto best"), debugger.go("goto best@2"));
    }

    void conditionsAndWhatIfsUseVariables()
    {
        Debugger debugger(growthProject().graph);
        debugger.say("break width if h > 8 and t > 0");
        QCOMPARE(debugger.ask("continue", "/position/iterations"), "[3]");
        debugger.say("delete");
        debugger.say("goto width@4");
        debugger.say("set h = 10");
        QCOMPARE(debugger.number("h"), 10);
        QCOMPARE(debugger.number("h@5"), 10.5);
        QCOMPARE(debugger.number("best"), 8);
    }

    /// The loss is h + 2 best, so the gradient of `h` after trip 5 is 1, and trips 4 and 5 together double it.
    void gradientsAndStepsBackwards()
    {
        Debugger debugger(growthProject().graph);
        QCOMPARE(debugger.number("grad(h@3)"), 2);
        debugger.say("goto grad grown@4");
        QCOMPARE(debugger.number("grown"), 17);
        QCOMPARE(debugger.number("h"), 8.5);
        QCOMPARE(debugger.number("grad(grown)"), 1);
        QCOMPARE(debugger.number("grad(h)"), 2);
        debugger.say("continue");
        QCOMPARE(debugger.number("loss"), 34.5);
    }

    void watchesAndCompletionKnowVariables()
    {
        Debugger debugger(growthProject().graph);
        debugger.say("goto width@5");
        QCOMPARE(debugger.ask("watch grown", "/samples/4/norm"), "17.0");
        QCOMPARE(debugger.ask("info watches", "/watches/0/name"), "\"grown\"");
        QVERIFY(debugger.say("info locals").contains("best = 8"));
        QCOMPARE(completeCommand(debugger.session().graph(), "print bes").candidates, std::vector<std::string>{"best"});
    }

    void linesOfCallersTakeBreakpoints()
    {
        const Project project = growthProject();
        Debugger debugger(project.graph);
        const std::string call = lineWith(*project.graph, "h = cell(h, rate)");
        QCOMPARE(debugger.ask("break " + call, "/breakpoint/target").toStdString(), '"' + call + '"');
        for (const double h : {3, 7, 8}) {
            debugger.say("continue");
            QCOMPARE(debugger.number("h"), h);
        }
        QCOMPARE(debugger.ask("where", "/stack/0/function"), "\"cell\"");
        QCOMPARE(debugger.ask("where", "/stack/1/source").toStdString(), '"' + call + '"');

        debugger.say("delete");
        debugger.say("break " + lineWith(*project.graph, "loss = run("));
        debugger.say("run");
        QCOMPARE(debugger.number("loss"), 34.5);
    }

    void theVariablesOfABackwardFunctionAreInTheBackwardPass()
    {
        const Project project = openProject(BACKSTEP_TEST_DATA "/recordings/custom_gradient.backstep");
        Debugger debugger(project.graph, project.options);
        QCOMPARE(debugger.ask("goto gradient@2,0", "/position/phase"), "\"backward\"");
        debugger.say("goto fired@2");
        QCOMPARE(debugger.ask("goto gradient", "/position/phase"), "\"backward\"");
    }

    void aFindingHasItsLineAndItsStack()
    {
        const Project project = openProject(BACKSTEP_TEST_DATA "/recordings/root_of_zero.backstep");
        Debugger debugger(project.graph, project.options);
        QCOMPARE(debugger.ask("diagnose", "/findings/0/node"), "\"distance\"");
        QVERIFY(debugger.ask("diagnose", "/findings/0/source_text").startsWith("\"distance = "));
        QCOMPARE(debugger.ask("diagnose", "/findings/0/stack/1/source_text"), "\"loss = self(x)\"");
    }

    void allOfItSurvivesSavingAndEdits()
    {
        UndoHistory history(growthProject());
        const Breakpoint atCall = [&] {
            Debugger debugger(history.project().graph);
            debugger.say("break " + lineWith(*history.project().graph, "h = cell(h, rate)"));
            return debugger.session().breakpoints().at(1);
        }();
        history.setMarks({.breakpoints = {atCall}});
        const Project saved = decodeProject(encodeProject(history.project()));
        verifyGrowth(saved);
        QCOMPARE(saved.marks.breakpoints.at(0).stackFrame, atCall.stackFrame);

        history.apply(edits::replaceText({}, printGraph(*history.project().graph)));
        verifyGrowth(history.project());
        history.apply(edits::removeAndHeal({history.project().graph->findNode("grown")->id()}));
        Debugger edited(decodeProject(encodeProject(history.project())).graph);
        QCOMPARE(edited.number("h@2"), 2.5);
        VERIFY_ERROR(edited.say("print grown@2"), "no node that assigns grown");
        history.undo();
        verifyGrowth(history.project());
    }

    void badDebugInformationIsRefused()
    {
        const auto graph = parseGraph(doublingProgram);
        VERIFY_ERROR(decodeDebugInfo(R"({"frames": [[0, "a.py", 1, "f"]]})", *graph), "there is no frame 0");
        VERIFY_ERROR(decodeDebugInfo(R"({"frames": [], "former_nodes": {"n": ["times", [-1]]}})", *graph), "negative");
    }

    void aNameFromBeforeRollingMeansItsTrip()
    {
        const std::shared_ptr<Graph> graph = parseGraph(doublingProgram);
        graph->debugInfo().formerNames =
            std::make_shared<FormerNames>(FormerNames{.values = {{"mul_3", {graph->findValue("next")->id(), {3}}}}});
        Debugger debugger(decodeProject(encodeProject({.graph = graph})).graph);
        VERIFY_ERROR(debugger.say("print mul_3"), "not computed yet");
        debugger.say("break mul_3");
        QCOMPARE(debugger.go("continue"), "forward [3] times");
        debugger.say("set mul_3 = mul_3 + 4");
        QCOMPARE(debugger.number("next@4"), 40);
        debugger.say("delete");
        debugger.say("continue");
        QCOMPARE(debugger.number("mul_3"), 20);
        QCOMPARE(debugger.number("grad(mul_3)"), 8);
    }
};

const Registration<VariablesTest> variablesTest;

} // namespace backstep::test

#include "VariablesTest.moc"
