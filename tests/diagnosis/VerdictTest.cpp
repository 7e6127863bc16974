#include "core/diagnosis/report/Verdict.h"
#include "core/runtime/Interrupted.h"
#include "tests/engine/Programs.h"

#include <nlohmann/json.hpp>

namespace backstep::test {

class VerdictTest : public QObject {
    Q_OBJECT

private slots:
    void aCleanVerdictSaysWhatWasChecked()
    {
        Session session(parseGraph("graph(param %w = [0.5, 1.5]) { return reduce_sum(tanh(%w)) }"), {}, device("cpu"));
        const Diagnosis diagnosis = diagnose(session);
        const QString text = QString::fromStdString(toText(session.graph(), diagnosis).plain());
        QVERIFY2(text.startsWith("No faults found.\n  checked  NaN or Inf,") && text.contains("skipped  leaks"),
                 qPrintable(text));
        const Json json = toJson(session.graph(), diagnosis);
        QVERIFY(std::ranges::count(json["checked"], "precision") == 1);
        QVERIFY(json["not_checked"].at(0)["kind"] == "leak");
    }

    void twoOperatorsThatMeetOneZeroAreOneFinding()
    {
        Session session(parseGraph("graph(%x = [1.0, 0.0]) { %a = log(%x) @first  %b = reciprocal(%x) @second"
                                   " return %a, %b }"),
                        {}, device("cpu"));
        const Json findings = toJson(session.graph(), diagnose(session))["findings"];
        QCOMPARE(findings.size(), 1U);
        QVERIFY(findings[0]["node"] == "first");
        QVERIFY(
            std::ranges::any_of(findings[0]["merged"], [](const Json& other) { return other["node"] == "second"; }));
        QVERIFY(std::ranges::count(findings[0]["reaches"], "b") == 1);
    }

    void aLongReachIsCounted()
    {
        QCOMPARE(describeReach({"loss", "grad a", "grad b", "grad c", "grad d", "grad e"}),
                 "loss, and the gradients of a, b, c and 2 more");
    }

    void anInterruptionKeepsWhatWasFoundAndGivesNoAllClear_data()
    {
        QTest::addColumn<QString>("operand");
        QTest::addColumn<int>("findingCount");
        QTest::newRow("faulty") << "-1.0" << 1;
        QTest::newRow("healthy") << "2.0" << 0;
    }

    void anInterruptionKeepsWhatWasFoundAndGivesNoAllClear()
    {
        QFETCH(const QString, operand);
        QFETCH(const int, findingCount);
        Session session(parseGraph("graph(%x = " + operand.toStdString() + ") { return log(%x) }"), {}, device("cpu"));
        const auto stopLate = [](std::string_view stage) {
            if (stage.ends_with("float64"))
                throw Interrupted();
        };
        const Diagnosis diagnosis = diagnose(session, {.outlivesInterruption = true, .stageHandler = stopLate});
        QCOMPARE(countOf(diagnosis.findings), findingCount);
        QVERIFY(describeOutcome(diagnosis).starts_with("Interrupted"));
        QVERIFY(describeChecksMade(diagnosis).find("precision") == std::string::npos);
        QVERIFY(session.position() == Position());
    }
};

const Registration<VerdictTest> verdictTest;

} // namespace backstep::test

#include "VerdictTest.moc"
