#include "core/ops/Operator.h"
#include "tests/ops/Harness.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

class CpuOperatorTest : public QObject {
    Q_OBJECT

private slots:
    void theRegistryIsInOrderAndDescribesEverything()
    {
        QVERIFY(std::ranges::is_sorted(allOperators(), {},
                                       [](const Operator& entry) { return std::tie(entry.family, entry.name); }));
        for (const Operator& entry : allOperators()) {
            QCOMPARE(findOperator(entry.name), &entry);
            QVERIFY2(!entry.help.empty() && !entry.outputs.empty(), entry.name.c_str());
            QCOMPARE(!entry.compute, entry.family == "list" || entry.name == op::While || entry.name == op::If ||
                                         entry.name == op::Call || entry.name == op::CustomGradient);
        }
        QVERIFY(!findOperator("Add"));
    }

    void theSeedDecidesRandomNumbers()
    {
        for (const OperatorCase& use : recordedCases()) {
            if (!use.moments)
                continue;
            const auto sample = [&](std::uint64_t seed) {
                return NodeProgram(use, device("cpu"), {.seed = seed}).run(use.inputs).front();
            };
            QVERIFY2(sameBits(sample(1), sample(1)) && !sameBits(sample(1), sample(2)), use.op.c_str());
        }
    }

    void matchesTheRecord_data() { addOperatorRows(); }
    void matchesTheRecord()
    {
        checkEachCase([](const OperatorCase& use) { checkAgainstRecord(use, device("cpu"), {}); });
    }

    void matchesTheRecordInFastPlansWithLiterals_data() { addOperatorRows(); }
    void matchesTheRecordInFastPlansWithLiterals()
    {
        checkEachCase([](const OperatorCase& use) {
            checkAgainstRecord(use, device("cpu"), {.precision = Precision::Fast, .hasLiterals = true});
        });
    }

    void isIndifferentToLayout_data() { addOperatorRows(); }
    void isIndifferentToLayout()
    {
        checkEachCase([](const OperatorCase& use) { checkLayouts(use, device("cpu")); });
    }

    void matchesFiniteDifferences_data() { addOperatorRows(); }
    void matchesFiniteDifferences()
    {
        checkEachCase([](const OperatorCase& use) { checkAgainstFiniteDifferences(use, device("cpu")); });
    }
};

const Registration<CpuOperatorTest> cpuOperatorTest;

} // namespace backstep::test

#include "CpuOperatorTest.moc"
