#include "core/runtime/machine/Explanation.h"
#include "tests/ops/Cases.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

/// What the operators on sequences say of a NaN or an Inf that they have made.
class SequenceCausesTest : public QObject {
    Q_OBJECT

    static QString causeOf(const char* op, const std::vector<std::string>& spelledOperands, Pass pass)
    {
        Graph graph;
        std::vector<Value*> inputs;
        Tensors operands;
        for (const std::string& spelled : spelledOperands) {
            inputs.push_back(graph.root()->addInput("scores"));
            operands.push_back(parseTensor(spelled));
        }
        return QString::fromStdString(
            explainNonFinite(*graph.root()->append(op, inputs), operands, pass, *device("cpu")));
    }

    /// For two samples, of which the second has the labels 1, 2 and 2.
    static QString causeInCtc(const std::string& logProbabilities, int frames, Pass pass)
    {
        return causeOf("ctc_loss",
                       {"f32[4,2,3] " + logProbabilities, "f32[2,7] 0", "bool[2,7] 0",
                        "i64[2,7] 0 1 0 0 0 0 0 0 1 0 2 0 2 0", fmt::format("i64[2] 4 {}", frames), "i64[2] 1 3"},
                       pass);
    }

private slots:
    void ctcNamesTheSampleThatIsTooShort()
    {
        QCOMPARE(causeInCtc("-1", 3, Pass::Forward),
                 "In sample 1, 3 frames cannot hold these 3 labels, [1,2,2]. They need "
                 "4, since a repeated label needs a blank between the two.");
        QCOMPARE(causeInCtc("-1", 4, Pass::Forward), "");
        QVERIFY(causeInCtc("-inf", 4, Pass::Backward).contains("'scores' holds -Inf"));
    }

    void logCumSumExpNamesALeadingMinusInfinity()
    {
        QVERIFY(causeOf("log_cumsum_exp", {"f32[2] -inf 1"}, Pass::Backward).contains("'scores' begins with -Inf"));
        QCOMPARE(causeOf("log_cumsum_exp", {"f32[2] 1 -inf"}, Pass::Backward), "");
    }
};

const Registration<SequenceCausesTest> sequenceCausesTest;

} // namespace backstep::test

#include "SequenceCausesTest.moc"
