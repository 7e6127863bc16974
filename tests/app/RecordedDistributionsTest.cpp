#include "core/formats/arrays/Arrays.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

class RecordedDistributionsTest : public QObject {
    Q_OBJECT

    static QString fileOf(const QString& name) { return BACKSTEP_TEST_DATA "/recordings/" + name; }

private slots:
    void samplesPassPyTorchsGradientsAndAnInputMadeALeafGetsOne()
    {
        const QTemporaryDir folder;
        const QString out = folder.filePath("gradients.safetensors");
        const Outcome outcome =
            runBackstep({"grad", fileOf("sampled.backstep"), "--device", "cpu", "--json", "--out", out});
        QVERIFY2(outcome.status == 0 && outcome.json()["replayed"].toArray().isEmpty(), qPrintable(outcome.err));
        const NamedTensors gradients = readArrays(out.toStdString());
        QCOMPARE(findTensor(gradients, "x")->toDoubles(), std::vector<double>(30, 3));

        // PyTorch approximates the slopes of the samples to three digits.
        const NamedTensors expected = readArrays(fileOf("sampled.expected.safetensors").toStdString());
        for (const char* name : {"inp.bias", "rec.bias"}) {
            QVERIFY2(std::ranges::equal(findTensor(gradients, name)->toDoubles(),
                                        findTensor(expected, name)->toDoubles(),
                                        [](double ours, double theirs) { return std::abs(ours / theirs - 1) < 5e-3; }),
                     name);
        }
    }

    void anOperatorThatWasReplayedIsComputedOnceItIsKnown()
    {
        // The file holds the results of special_i1e too.
        const Outcome outcome =
            runBackstep({"grad", fileOf("unknown_operators.backstep"), "--device", "cpu", "--json"});
        QCOMPARE(outcome.json()["replayed"].toArray(), QJsonArray{"example::twice"});
    }
};

const Registration<RecordedDistributionsTest> recordedDistributionsTest;

} // namespace backstep::test

#include "RecordedDistributionsTest.moc"
