#include "core/diagnosis/comparison/Compare.h"
#include "core/ir/Text.h"
#include "core/ops/Retype.h"
#include "tests/language/Debugger.h"

namespace backstep::test {

class CompareTest : public QObject {
    Q_OBJECT

    static std::string edited(std::string_view program, std::string_view from, std::string_view to)
    {
        return std::string(program).replace(program.find(from), from.size(), to);
    }

    static QString report(Session& first, Session& second, Tolerance tolerance = {})
    {
        return QString::fromStdString(toText(first.graph(), compareRuns(first, second, tolerance)).plain());
    }

    static QString report(std::string_view first, std::string_view second, Tolerance tolerance = {})
    {
        return report(*sessionOf(first), *sessionOf(second), tolerance);
    }

    static void verifyMentions(const QString& text, const QStringList& parts)
    {
        for (const QString& part : parts)
            QVERIFY2(text.contains(part), qPrintable(text));
    }

private slots:
    void aRunAgreesWithItself()
    {
        const Comparison comparison = compareRuns(*sessionOf(doublingProgram), *sessionOf(doublingProgram), {0, 0});
        QVERIFY(!comparison.difference);
        // Two inputs and the result; seven trips; eight tests, which have no gradient.
        QCOMPARE(comparison.valueCount, 3 + 7 + 8);
        QCOMPARE(comparison.gradientCount, 3 + 7);
    }

    void findsTheTripOnWhichDriftPassesTheTolerance()
    {
        // 1.001^(t+1) first passes 1 / (1 - 0.0035) on trip 3.
        const std::string drifting = edited(doublingProgram, "mul(%y, %w)", "mul(mul(%y, 1.001), %w)");
        verifyMentions(report(doublingProgram, drifting, {0.0035, 0}),
                       {"forward, grow trip 3", "next is 16 in the first run and 16.06"});
        verifyMentions(report(doublingProgram, drifting, {0.01, 0}), {"The runs agree"});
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
        verifyMentions(report(doublingProgram, shorter), {"grow trip 5", "another number of trips"});
        // With no name in common in their predicates.
        const std::string renamed = edited(doublingProgram, "100.0) @below", "20.0) @other");
        verifyMentions(report(doublingProgram, renamed), {"grow trip 5", "grow ends before this trip"});
        verifyMentions(report(renamed, doublingProgram), {"ends after 5 trips in the first run"});
    }

    void findsOtherBranches()
    {
        const std::string program = R"(graph g(%x = 1.0) {
            %y = if(less(%x, 2.0)) @choice { then { %a = neg(%x) return %a } else { %b = sub(0.0, %x) return %b } }
            return %y })";
        verifyMentions(report(program, program), {"The runs agree"});
        verifyMentions(report(program, edited(program, "2.0", "0.5")), {"choice takes another branch"});
        verifyMentions(report(program, edited(program, "less", "greater")),
                       {"does not take the branch that computes a"});
    }

    void matchesNamesInAnyOrder()
    {
        verifyMentions(report("graph g(%x = 2.0) { %a = exp(%x) %b = sin(%x) %c = mul(%a, %b) return %c }",
                              "graph g(%x = 2.0) { %b = sin(%x) %a = exp(%x) %c = mul(%b, %a) return %c }"),
                       {"4 values and 4 gradients were compared"});
        VERIFY_ERROR(report("graph g(%x = 2.0) { return exp(%x) }", "graph g(%x = 2.0) { return sin(%x) }"),
                     "nothing to compare");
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
