#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/project/file/ProjectFile.h"
#include "tests/app/ChangedRecordings.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

/// The commands on the steps that tests/data/recordings/make.py recorded with PyTorch.
class RecordingTest : public QObject {
    Q_OBJECT

private slots:
    void gradientsArePyTorchs_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"accumulation", "checkpoints", "custom_gradient", "fixed_point", "hooks",
                                 "inner_gradient", "recurrent", "unknown_operators", "views"})
            QTest::newRow(name) << name;
    }

    void gradientsArePyTorchs()
    {
        QFETCH(QString, name);
        const QString saved = m_folder.filePath(name + ".saved.backstep");
        QCOMPARE(runBackstep({"convert", recording(name), "--out", saved}).status, 0);
        for (const QString& file : {recording(name), saved}) {
            const QString out = m_folder.filePath(name + ".safetensors");
            const Outcome outcome = onCpu({"grad", file, "--out", out});
            QVERIFY2(outcome.status == 0 && !outcome.err.contains("differs") && !outcome.err.contains("another way"),
                     qPrintable(outcome.err));
            NamedTensors got = readArrays(out.toStdString());
            got.push_back({"loss", Tensor::scalar(outcome.json()["loss"]["sum"].toDouble())});
            for (const auto& [key, tensor] : expected(name)) {
                QVERIFY2(findTensor(got, key), key.c_str());
                QVERIFY2(distance(*findTensor(got, key), tensor) < (name == "accumulation" ? 2e-2 : 1e-4), key.c_str());
            }
        }
    }

    void aNanIsNamedWithItsLine()
    {
        const QJsonValue finding = onCpu({"diagnose", recording("root_of_zero")}).json()["findings"][0];
        QCOMPARE(finding["kind"].toString(), "nonfinite");
        QCOMPARE(finding["op"].toString(), "sqrt");
        QVERIFY(finding["source_text"].toString().startsWith("distance = "));
    }

    /// A GRUCell splits its gates and writes to each part. docs/tutorial/train.py left this file.
    void aWriteToOnePartOfASplitLeavesTheOthers()
    {
        const QString file = BACKSTEP_TEST_DATA "/training/bad-step.backstep";
        const Outcome printed = runBackstep({"print", file});
        QVERIFY2(printed.out.contains("sigmoid(") && !printed.out.contains("index_put("), qPrintable(printed.out));
        const Outcome outcome = onCpu({"run", file});
        QVERIFY2(outcome.status == 0 && !outcome.err.contains("differs"), qPrintable(outcome.err));
    }

    void aStepThatRaisedStopsThere()
    {
        const Outcome outcome = onCpu({"diagnose", recording("raises")});
        QCOMPARE(outcome.status, 1);
        QVERIFY2(outcome.json()["findings"][0]["source_text"].toString().contains("cholesky"), qPrintable(outcome.out));
        QVERIFY(outcome.json()["findings"][0]["kind"] != "not_reproduced");
        QVERIFY(outcome.err.contains("not positive-definite"));
    }

    void withoutBackwardTheOutputsAreWhatNothingReads()
    {
        const QString file = changed("recurrent", "recording.jsonl", R"(\{"is":"call"[^\n]*\n\{"is":"backward".*)", "");
        const QJsonArray outputs = onCpu({"run", file}).json()["outputs"].toArray();
        QCOMPARE(outputs.size(), 1);
        QVERIFY(std::abs(outputs[0]["values"][0].toDouble() - findTensor(expected("recurrent"), "loss")->item()) <
                1e-5);
    }

    void unknownOperatorsAreListedAndRefuseOtherOperands()
    {
        const QString file = recording("unknown_operators");
        for (const char* command : {"run", "grad", "diagnose"})
            QVERIFY2(onCpu({command, file}).json()["replayed"].toArray().contains("example::twice"), command);
        QCOMPARE(onCpu({"run", recording("views")}).json()["replayed"], QJsonValue(QJsonArray()));
        for (const char* command : {"run", "diagnose"}) {
            const Outcome outcome = onCpu({command, file, "--input", "x=ones(5,2,3)"});
            QCOMPARE(outcome.status, 2);
            QVERIFY2(outcome.err.contains("example::twice cannot be computed"), qPrintable(outcome.err));
        }
    }

    void aReplayedGradientRefusesAnotherIncomingOne()
    {
        const Outcome outcome = onCpu({"grad", recording("replayed_gradient"), "--loss-scale", "3"});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains("cannot be computed"), qPrintable(outcome.err));
    }

    void aDecisionThatMovesIsToldAndStopsTraining()
    {
        const QString file = recording("fixed_point");
        const Outcome moved = onCpu({"run", file, "--input", "x=ones(5,2,3)"});
        QCOMPARE(moved.status, 0);
        QVERIFY2(moved.err.contains("might have gone another way"), qPrintable(moved.err));
        const Outcome trained = train(file, "x=ones(5,2,3)", {});
        QCOMPARE(trained.status, 2);
        QVERIFY2(trained.err.contains("might have gone another way"), qPrintable(trained.err));
    }

    void aWhatIfThatMovesADecisionIsToldAtThePosition()
    {
        const QString script = m_folder.filePath("script");
        const auto answerTo = [&](const char* commands) {
            writeFileAtomically(script.toStdString(), commands);
            return runBackstep({"debug", recording("fixed_point"), "--device", "cpu", "-x", script}).out;
        };
        QVERIFY(!answerTo("continue\n").contains("another way"));
        QVERIFY(answerTo("set x = x * 2\ncontinue\n").contains("might have gone another way"));
    }

    void onnxGetsTheRecordedDrawsAndNoReplay()
    {
        const QString onnx = m_folder.filePath("step.onnx");
        const Outcome exported = runBackstep({"convert", recording("recurrent"), "--out", onnx});
        QVERIFY2(exported.status == 0 && exported.err.contains("recorded random numbers"), qPrintable(exported.err));
        const double loss = onCpu({"run", onnx}).json()["outputs"][0]["values"][0].toDouble();
        QVERIFY(std::abs(loss - findTensor(expected("recurrent"), "loss")->item()) < 1e-5);
        QVERIFY(runBackstep({"convert", recording("unknown_operators"), "--out", onnx}).err.contains("only replayed"));
    }

    void trainingDrawsAfreshAndWritesBuffers()
    {
        // With a rate too small to move a weight, only the dropout masks can change the loss.
        const QString log = m_folder.filePath("log.csv");
        QCOMPARE(train(recording("recurrent"), "x=ones(5,2,3)", {"--steps", "2", "--lr", "1e-30", "--log", log}).status,
                 0);
        const QStringList rows = QString::fromStdString(readFile(log.toStdString())).split('\n');
        const qsizetype column = rows[0].split(',').indexOf("loss");
        QVERIFY(rows[1].split(',')[column] != rows[2].split(',')[column]);

        QCOMPARE(train(recording("views"), "x=normal(5,2,3)", {"--steps", "3"}).status, 0);
        const Project trained = openProject(m_trained.toStdString());
        QCOMPARE(trained.graph->findValue("norm.num_batches_tracked")->stored()->tensor.item(), 3.0);
    }

    void trainingDividesOutAScalersFactor()
    {
        const Project before = openProject(recording("accumulation").toStdString());
        const QString x = m_folder.filePath("x.npy");
        writeArrays(x.toStdString(), {{"x", before.graph->findValue("x")->stored()->tensor}});
        QCOMPARE(train(recording("accumulation"), "x=" + x, {"--steps", "1", "--optimizer", "sgd", "--lr", "8"}).status,
                 0);
        const Project after = openProject(m_trained.toStdString());
        std::vector<double> change = before.graph->findValue("rec.bias")->stored()->tensor.toDoubles();
        std::ranges::transform(change, after.graph->findValue("rec.bias")->stored()->tensor.toDoubles(), change.begin(),
                               std::minus());
        // PyTorch's gradient includes the factor 8, as a step with that rate does.
        QVERIFY(distance(Tensor::fromDoubles(DType::Float64, {4}, change),
                         *findTensor(expected("accumulation"), "rec.bias")) < 2e-2);
    }

    void aNanThatTheReplayLacksIsAFinding()
    {
        const QString file = changed("recurrent", "recording.json", R"("nonfinite":0)", R"("nonfinite":1)");
        const QString saved = m_folder.filePath("saved.backstep");
        QCOMPARE(runBackstep({"convert", file, "--out", saved}).status, 0);
        for (const QString& each : {file, saved})
            QCOMPARE(onCpu({"diagnose", each}).json()["findings"][0]["kind"].toString(), "not_reproduced");
        QCOMPARE(onCpu({"diagnose", file, "--input", "x=ones(5,2,3)"}).status, 0);
    }

    void aReplayThatDiffersSaysWhereItFirstParts()
    {
        const QString file = changed("recurrent", "recording.jsonl", R"(\{"f":3\.5\})", R"({"f":4.5})");
        const QJsonValue note = onCpu({"diagnose", file}).json()["notes"][0];
        QCOMPARE(note["kind"].toString(), "not_reproduced");
        QVERIFY2(note["message"].toString().contains("trip 3"), qPrintable(note["message"].toString()));
        QVERIFY(note["source_text"].toString().startsWith("state = state * "));
        for (const char* command : {"run", "grad"})
            QVERIFY2(onCpu({command, file}).err.contains("first part at programs.py:"), command);
    }

    void aBrokenRecordingIsRefusedWithItsPlace()
    {
        const auto errorOf = [&](const char* member, const char* pattern, const char* replacement) {
            return onCpu({"run", changed("views", member, pattern, replacement)}).err;
        };
        QVERIFY(errorOf("recording.json", R"("version":1)", R"("version":2)").contains("version 2 recording"));
        QVERIFY(errorOf("recording.jsonl", R"("op":0,)", R"("op":999,)").contains("line 2 of the recording's events"));
        QVERIFY(errorOf("recording.jsonl", R"("is":"check")", R"("is":"jump")").contains("'jump'"));
        QVERIFY(errorOf("recording.jsonl", R"(\{"g":0\})", R"({"g":40})").contains("before it is defined"));
    }

    void changedNumbersEndInAnErrorOrASoundGraph()
    {
        for (const char* name : {"views", "hooks", "checkpoints", "unknown_operators"})
            QCOMPARE(problemAfterChangedDigits(recording(name), 25), "");
    }

private:
    static QString recording(const QString& name) { return BACKSTEP_TEST_DATA "/recordings/" + name + ".backstep"; }

    static NamedTensors expected(const QString& name)
    {
        return readArrays((BACKSTEP_TEST_DATA "/recordings/" + name + ".expected.safetensors").toStdString());
    }

    static Outcome onCpu(const QStringList& arguments)
    {
        return runBackstep(arguments + QStringList{"--device", "cpu", "--json"});
    }

    Outcome train(const QString& file, const QString& input, const QStringList& options) const
    {
        QFile::remove(m_trained);
        return onCpu(QStringList{"train", file, "--input", input, "--out", m_trained} + options);
    }

    /// Relative to the norm of `reference`, unless that is only rounding.
    static double distance(const Tensor& tensor, const Tensor& reference)
    {
        const std::vector<double> got = tensor.toDoubles();
        const std::vector<double> wanted = reference.toDoubles();
        double error = 0;
        double norm = 0;
        for (std::size_t index = 0; index < wanted.size(); ++index) {
            error = std::hypot(error, got.at(index) - wanted[index]);
            norm = std::hypot(norm, wanted[index]);
        }
        return error / std::max(norm, 0.1);
    }

    QString changed(const QString& name, const char* member, const char* pattern, const char* replacement) const
    {
        return changedCopy(recording(name), m_folder, member, pattern, replacement);
    }

    QTemporaryDir m_folder;
    QString m_trained = m_folder.filePath("trained.backstep");
};

const Registration<RecordingTest> recordingTest;

} // namespace backstep::test

#include "RecordingTest.moc"
