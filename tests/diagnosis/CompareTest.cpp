#include "core/diagnosis/comparison/Models.h"
#include "core/diagnosis/comparison/Runs.h"
#include "core/ir/Text.h"
#include "core/ops/Retype.h"
#include "tests/language/Debugger.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

class CompareTest : public QObject {
    Q_OBJECT

    static std::string edited(std::string_view program, std::string_view from, std::string_view to)
    {
        return std::string(program).replace(program.find(from), from.size(), to);
    }

    static QString report(Session& first, Session& second, Tolerance tolerance = {})
    {
        return QString::fromStdString(
            toText(first.graph(), second.graph(), compareRuns(first, second, {tolerance})).plain());
    }

    static ComparedModel modelOf(std::string_view program)
    {
        Project project{.graph = parseGraph(program)};
        project.inputs = resolveInputs(project, {}).tensors;
        return {project, device("cpu")};
    }

    static QString report(std::string_view firstProgram, std::string_view secondProgram,
                          const ComparisonOptions& options = {})
    {
        const ComparedModel first = modelOf(firstProgram);
        const ComparedModel second = modelOf(secondProgram);
        const NamePairs inputs = pairInputs(*first.project.graph, first.project.inputs, *second.project.graph);
        const Comparison comparison = compareModels(first, second, inputs, options);
        return QString::fromStdString(toText(*first.project.graph, *second.project.graph, comparison).plain());
    }

    /// One network as two exporters write it, with no name in common.
    static constexpr std::string_view fused = R"(graph g(%x = [[1.0, -2.0], [0.5, 3.0]],
            param %w = [[0.3, -0.7], [1.1, 0.2]], param %b = [0.1, -0.4]) {
        %h = tanh(gemm(%x, %w, %b, transB=1) @linear) @activation
        return mul(softmax(%h), %x) })";
    static constexpr std::string_view spelledOut = R"(graph g(%data = [[1.0, -2.0], [0.5, 3.0]],
            param %folded = [[0.3, 1.1], [-0.7, 0.2]], param %bias = [0.1, -0.4]) {
        %1 = matmul(%data, %folded) @product
        %2 = tanh(add(%1, %bias) @shift) @squash
        %3 = transpose(exp(%2))
        %4 = mul(transpose(div(%3, reduce_sum(%3, [0]))), %data)
        return %4 })";

    static void verifyMentions(const QString& text, const QStringList& parts)
    {
        for (const QString& part : parts)
            QVERIFY2(text.contains(part), qPrintable(text));
    }

private slots:
    void aRunAgreesWithItself()
    {
        const Comparison comparison = compareRuns(*sessionOf(doublingProgram), *sessionOf(doublingProgram), {{0, 0}});
        QVERIFY(!comparison.difference);
        // Two inputs and the result; seven trips; eight tests, which have no gradient.
        QCOMPARE(comparison.valueCount, 3 + 7 + 8);
        QCOMPARE(comparison.gradientCount, 3 + 7);
    }

    void findsTheTripOnWhichDriftPassesTheTolerance()
    {
        // 1.001^(t+1) first passes 1 / (1 - 0.0035) on trip 3.
        const std::string exact = edited(doublingProgram, "mul(%y, %w)", "mul(mul(%y, 1.0), %w)");
        const std::string drifting = edited(exact, "%y, 1.0", "%y, 1.001");
        verifyMentions(report(*sessionOf(exact), *sessionOf(drifting), {0.0035, 0}),
                       {"forward, grow trip 3", "is 8 in the first run and 8.03"});
        verifyMentions(report(*sessionOf(exact), *sessionOf(drifting), {0.01, 0}), {"The runs agree"});
    }

    void runsOfOneModelPartWhereTheirLoopsDo()
    {
        verifyMentions(report(*sessionOf(doublingProgram), *sessionOf(edited(doublingProgram, "100.0", "20.0"))),
                       {"grow trip 5", "another number of trips"});
    }

    void listsTheErrorAlongTheModel()
    {
        const std::string program = "graph g(%x = 1.0) { %a = mul(%x, 2.0) %b = mul(%a, %a) return %b }";
        const auto first = sessionOf(program);
        const Comparison comparison =
            compareRuns(*first, *sessionOf(edited(program, "2.0", "2.2")), {.listsAll = true});
        QCOMPARE(comparison.difference->site.value, first->graph().findValue("a")->id());
        const std::vector<ErrorList::Entry>& errors = comparison.errors->entries();
        QVERIFY(std::abs(errors.at(1).error - 0.1) < 1e-6 && std::abs(errors.at(2).error - 0.21) < 1e-6);
        verifyMentions(report(fused, spelledOut, {.listsAll = true}), {"The runs agree", "h against 2"});
    }

    void modelsAgreeWhateverIsFusedOrFolded()
    {
        verifyMentions(report(fused, spelledOut), {"The runs agree: 1 values and 1 gradients"});
        verifyMentions(report(spelledOut, fused), {"The runs agree"});
        // One has folded a factor into a weight, and kept its name.
        verifyMentions(report("graph g(%x = 3.0, param %w = [1.5]) { return mul(mul(%x, %w), 2.0) }",
                              "graph g(%x = 3.0, param %w = [3.0]) { return mul(%x, %w) }"),
                       {"The runs agree"});
        // One has merged two equal parameters, and so adds up their gradients.
        verifyMentions(report("graph g(%x = 3.0, param %a = [1.0], param %b = [1.0]) { return mul(add(%x, %a), %b) }",
                              "graph g(%x = 3.0, param %a = [1.0]) { return mul(add(%x, %a), %a) }"),
                       {"The runs agree"});
    }

    void blamesTheFirstValueWithoutAPartner()
    {
        const std::string otherActivation = edited(spelledOut, "tanh", "sigmoid");
        verifyMentions(report(fused, otherActivation),
                       {"part at forward: tanh activation", "at forward: sigmoid squash"});
        verifyMentions(report(otherActivation, fused), {"part at forward: sigmoid squash"});
        const std::string transposed = edited(fused, "transB=1", "transB=0");
        verifyMentions(report(spelledOut, transposed), {"part at forward: matmul product", "at forward: gemm linear"});
        verifyMentions(report(spelledOut, edited(fused, ", %b, ", ", ")), {"part at forward: add shift"});
        verifyMentions(report(fused, edited(fused, "-0.4", "0.4")), {"gemm linear", "the parameter b differs"});
    }

    void alwaysComparesTheOutputs()
    {
        const std::string traced = "graph g(%x = [6.0, 8.0]) { %y = mul(%x, 2.0) @twice return %y }";
        const std::string scripted = R"(graph g(%x = [6.0, 8.0]) {
            %y = mul(%x, 2.0)
            %z = if(greater(reduce_mean(%x), 5.0)) @choice { then { return sub(%y, 5.0) } else { return %y } }
            return %z })";
        verifyMentions(report(scripted, traced), {"part at forward: if choice", "only the first model has the branch"});
        verifyMentions(report(traced, scripted), {"mul twice", "only the second model", "12 in the first run and 7"});
        verifyMentions(report(traced, edited(traced, "return %y", "return %y, [1]")),
                       {"agree", "only the second model"});
    }

    void pairsALoopWithItsUnrolledTrips()
    {
        const std::string looped = R"(graph g(%x = [0.5, -1.5]) {
            %count, %y = while(0, %x) @steps {
                cond(%i, %seen) { return less(%i, 3) }
                body(%j, %h) { return add(%j, 1), sin(add(%h, %x)) @wave }
            }
            return %y })";
        const std::string unrolled =
            "graph g(%x = [0.5, -1.5]) { return sin(add(sin(add(sin(add(%x, %x)), %x)) @second, %x)) }";
        verifyMentions(report(looped, unrolled), {"The runs agree"});
        verifyMentions(report(looped, edited(unrolled, "add(sin(", "add(cos(")),
                       {"steps trip 1: sin wave", "cos second"});
    }

    void findsWhatFloat32Loses()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(R"(graph g(%x = [1.0, 1e-9], %one = 1.0) {
            %sum = add(%one, %x)
            %back = sub(%sum, %one)
            return div(%back, %x) })");
        verifyMentions(report(*sessionOf(graph), *sessionOf(widenedToFloat64(*graph)), {1e-3, 0}),
                       {"back[1] is 0 in the first run", "1 of 2 elements"});
    }

    void findsAGradientThatDiffersAlone()
    {
        const std::string detached = edited(doublingProgram, "mul(%y, %w)", "mul(%y, detach(%w))");
        verifyMentions(report(doublingProgram, detached),
                       {"backward", "grad w is 448 in the first run and 0 in the second"});
    }

    void findsOtherTripCounts()
    {
        const std::string shorter = edited(doublingProgram, "100.0", "20.0");
        verifyMentions(report(doublingProgram, shorter), {"grow makes 7 trips in the first run, and 5 in the second"});
        verifyMentions(report(shorter, doublingProgram), {"grow makes 5 trips in the first run, and 7 in the second"});
    }

    void findsOtherBranches()
    {
        const std::string program = R"(graph g(%x = 1.0) {
            %y = if(less(%x, 2.0)) @choice { then { %a = neg(%x) return %a } else { %b = exp(%x) return %b } }
            return %y })";
        verifyMentions(report(program, program), {"The runs agree"});
        verifyMentions(report(program, edited(program, "2.0", "0.5")), {"choice takes another branch"});
        verifyMentions(report(program, edited(program, "less", "greater")), {"choice takes another branch"});
    }

    void treatsNaNShapesAndFailuresAsResults()
    {
        const std::string program = "graph g(%x = [-1.0, 4.0]) { %y = gather(sqrt(%x), [0]) return %y }";
        verifyMentions(report(program, program), {"The runs agree"});
        verifyMentions(report(program, edited(program, "[0]", "[1]")), {"y[0] is nan in the first run and 2 in"});
        verifyMentions(report(program, edited(program, "[0]", "[0, 1]")), {"f32[1] in the first run and f32[2]"});
        const std::string failing = edited(program, "[0]", "[7]");
        verifyMentions(report(program, failing), {"only the second run stops", "out of range"});
        verifyMentions(report(failing, program), {"only the first run stops"});
        VERIFY_ERROR(report(failing, failing), "both stop");
    }
};

const Registration<CompareTest> compareTest;

} // namespace backstep::test

#include "CompareTest.moc"
