#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/project/Training.h"
#include "core/project/file/ProjectFile.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

#include <cmath>
#include <csignal>

namespace backstep::test {
namespace {

/// Its mean divides by a constant, as an export with a static batch size does.
constexpr std::string_view modelOfFourRows = "graph g(%x: f32[4], %y: f32[4], param %w = [0.0]) {"
                                             "  return div(reduce_sum(pow(sub(mul(%x, %w), %y), 2.0)), 4.0) }";
constexpr std::string_view modelOfClasses =
    "graph g(%x: f32[n], param %w = f32[1,4]{0}) { return mul(unsqueeze(%x, [1]), %w) }";

Outcome trainWith(const QString& arguments)
{
    return runBackstep(("train --device cpu --json --no-shuffle " + arguments).split(' '));
}

bool isRefusedWith(const Outcome& outcome, const QString& words)
{
    if (outcome.status == 2 && outcome.json()["error"].toString().contains(words))
        return true;
    qWarning() << outcome.status << outcome.err;
    return false;
}

Tensor rowsOfFloats(const std::vector<double>& elements)
{
    return Tensor::fromDoubles(DType::Float32, {std::ssize(elements)}, elements);
}

void writeLabels(const Dims& labels)
{
    writeArrays("labels.npz", {{"x", Tensor::full(DType::Float32, {std::ssize(labels)}, 1)},
                               {"y", Tensor::fromInts(DType::Int64, {std::ssize(labels)}, labels)}});
}

void writeTargets(const char* file, const std::vector<double>& targets)
{
    writeArrays(file, {{"x", Tensor::full(DType::Float32, {std::ssize(targets)}, 1)}, {"y", rowsOfFloats(targets)}});
}

std::int64_t stepsIn(const char* checkpoint)
{
    return openProject(checkpoint).training->steps;
}

} // namespace

/// What `train` takes for data, and what it keeps. Each test works in a folder of its own.
class CheckpointTest : public QObject {
    Q_OBJECT

    std::optional<QTemporaryDir> m_folder;
    QString m_before = QDir::currentPath();

private slots:
    void init()
    {
        QDir::setCurrent(m_folder.emplace().path());
        writeFileAtomically("m.bir", modelOfFourRows);
        writeFileAtomically("classes.bir", modelOfClasses);
        writeTargets("d.npz", {1, 1, 1, 1, 2, 2, 2, 2, 3});
    }

    void cleanup() { QDir::setCurrent(m_before); }

    void aStaticBatchSizeIsTheDefaultAndTheOnlyOne()
    {
        QCOMPARE(trainWith("m.bir --data d.npz --lr 0").json()["losses"].toArray(), (QJsonArray{1, 4}));
        QVERIFY(isRefusedWith(trainWith("m.bir --data d.npz --batch-size 8"), "exactly 4 rows"));
        writeTargets("few.npz", {1, 2, 3});
        QVERIFY(isRefusedWith(trainWith("m.bir --data few.npz"), "the data has 3"));
    }

    void nothingStandsInForData()
    {
        QVERIFY(QFile::copy(BACKSTEP_TEST_DATA "/training/buffers/averages.pt2", "m.pt2"));
        writeArrays("x.npz", {{"x", Tensor::full(DType::Float32, {8, 2, 5}, 1)}});
        QVERIFY(isRefusedWith(trainWith("m.pt2 --data x.npz"), "y"));
        QCOMPARE(trainWith("m.pt2 --data x.npz --input y=[1,2,3,4]").status, 0);
        QVERIFY(isRefusedWith(trainWith("m.pt2"), "only the example"));
        QCOMPARE(trainWith("m.pt2 --example-inputs --steps 1").status, 0);

        writeArrays("x.npz", {{"x", Tensor::full(DType::Float32, {8}, 1)}});
        QVERIFY(isRefusedWith(trainWith("m.bir --data x.npz"), "y"));
        writeTargets("batch.npz", {1, 2, 3, 4});
        QCOMPARE(runBackstep({"convert", "m.bir", "--inputs", "batch.npz", "--out", "p.backstep"}).status, 0);
        QVERIFY(isRefusedWith(trainWith("p.backstep --data x.npz"), "no array y"));
        QCOMPARE(trainWith("p.backstep --data x.npz --input y=[1,2,3,4]").status, 0);
    }

    void resumingChecksTheData()
    {
        QCOMPARE(trainWith("m.bir --data d.npz --out c.backstep").status, 0);
        const QString again = "m.bir --out c.backstep --resume --steps 4";
        QVERIFY(isRefusedWith(trainWith(again), "--data"));
        writeTargets("longer.npz", std::vector(12, 1.0));
        QVERIFY(isRefusedWith(trainWith(again + " --data longer.npz"), "x is f32[12], and was f32[9]"));
        writeTargets("other.npz", std::vector(9, 1.0));
        QVERIFY(isRefusedWith(trainWith(again + " --data other.npz"), "y has other values"));
        QCOMPARE(stepsIn("c.backstep"), 2);
        QCOMPARE(trainWith(again + " --data other.npz --new-data").status, 0);
        QCOMPARE(trainWith(again + " --data other.npz").status, 0);
    }

    void resumingChecksTheModel_data()
    {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::addColumn<QString>("message");
        QTest::addRow("operator") << "sub" << "add" << "'add' is add, where the checkpoint has sub";
        QTest::addRow("constant") << "4.0" << "5.0" << "constants";
        QTest::addRow("weights") << "[0.0]" << "[1.0]" << "weights";
        QTest::addRow("shape") << "[0.0]" << "f32[4]{0}" << "w is f32[4]";
        QTest::addRow("name") << "%w" << "%v" << "parameter v";
    }

    void resumingChecksTheModel()
    {
        QFETCH(const QString, from);
        QFETCH(const QString, to);
        QFETCH(const QString, message);
        QCOMPARE(trainWith("m.bir --data d.npz --out c.backstep").status, 0);
        writeFileAtomically("other.bir", QString(modelOfFourRows.data()).replace(from, to).toStdString());
        QVERIFY(isRefusedWith(trainWith("other.bir --data d.npz --out c.backstep --resume"), message));
        QVERIFY(isRefusedWith(trainWith("absent.onnx --data d.npz --out c.backstep --resume"), "absent.onnx"));
    }

    /// The file has one step of SGD at the rate 0.25 on batches of 32, which left w at 1.5.
    void aCheckpointOfFormat1Resumes()
    {
        QVERIFY(QFile::copy(BACKSTEP_TEST_DATA "/training/format1.backstep", "c.backstep"));
        writeTargets("ones.npz", std::vector(4, 1.0));
        const Outcome outcome = trainWith("m.bir --data ones.npz --resume c.backstep --steps 2");
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        QCOMPARE(outcome.json()["losses"].toArray(), QJsonArray{0.25});
    }

    void aCheckpointIsNotReplacedByMistake()
    {
        const QString command = "m.bir --data d.npz --out c.backstep --log log.csv --steps ";
        QCOMPARE(trainWith(command + "5").status, 0);
        const std::string log = readFile("log.csv");
        QVERIFY(isRefusedWith(trainWith(command + "1"), "--resume"));
        QVERIFY(stepsIn("c.backstep") == 5 && readFile("log.csv") == log);
        QCOMPARE(trainWith(command + "1 --overwrite").status, 0);
        QCOMPARE(stepsIn("c.backstep"), 1);

        // This run writes a checkpoint only because it fails, so it may begin.
        QVERIFY(QFile::rename("c.backstep", "w.checkpoint.backstep"));
        QVERIFY(isRefusedWith(trainWith("m.bir --data d.npz --out w.npz --checkpoint-every 9"), "--resume"));
        writeTargets("nan.npz", std::vector(4, std::nan("")));
        QCOMPARE(trainWith("m.bir --data nan.npz --out w.npz").status, 1);
        QCOMPARE(stepsIn("w.checkpoint.1.backstep"), 1);
    }

    void theSameCommandResumesAfterABadStep_data()
    {
        QTest::addColumn<QString>("start");
        QTest::addRow("project") << "m.bir --out c.backstep";
        QTest::addRow("arrays") << "m.bir --out w.npz";
        QTest::addRow("nothing") << "m.bir";
        QTest::addRow("from a checkpoint") << "first.backstep --out c.backstep";
    }

    void theSameCommandResumesAfterABadStep()
    {
        QFETCH(const QString, start);
        QCOMPARE(trainWith("m.bir --data d.npz --out first.backstep").status, 0);
        writeTargets("d.npz", {1, 1, 1, 1, 2, 2, 2, std::nan("")});
        const QString command = start + " --data d.npz --steps 3";
        QCOMPARE(trainWith(command).status, 1);
        QCOMPARE(trainWith(command + " --resume").json()["bad_step"]["step"].toInt(), 1);
        writeTargets("d.npz", {1, 1, 1, 1, 2, 2, 2, 2});
        const Outcome mended = trainWith(command + " --resume");
        QVERIFY2(mended.status == 0 && mended.err.contains("y has other values"), qPrintable(mended.err));
        QCOMPARE(mended.json()["first_step"].toInt(), 1);
    }

    void aBadLabelLeavesACheckpoint()
    {
        const QString command =
            "classes.bir --data labels.npz --criterion cross-entropy --target y --batch-size 1 --out w.npz";
        writeLabels({0, 1, 2, 4});
        QVERIFY(isRefusedWith(trainWith(command), "w.checkpoint.backstep"));
        QCOMPARE(stepsIn("w.checkpoint.backstep"), 3);
        writeLabels({0, 1, 2, 3});
        QCOMPARE(trainWith(command + " --resume").json()["losses"].toArray().size(), 1);
    }

    void labelsOfMinus100AreIgnored()
    {
        writeLabels({1, -100, -100, 1});
        const Outcome outcome = trainWith(
            "classes.bir --data labels.npz --criterion cross-entropy --target y --optimizer sgd --lr 1 --out w.npz");
        QVERIFY2(std::abs(outcome.json()["losses"][0].toDouble() - std::log(4)) < 1e-6, qPrintable(outcome.err));
        QVERIFY(std::abs(readArrays("w.npz").front().tensor.toDoubles()[1] - 0.75) < 1e-6);
    }

    void aSignalLeavesACheckpoint_data()
    {
        QTest::addColumn<int>("number");
        QTest::addRow("SIGHUP") << SIGHUP;
        QTest::addRow("SIGPIPE") << SIGPIPE;
        QTest::addRow("SIGUSR1") << SIGUSR1;
    }

    void aSignalLeavesACheckpoint()
    {
        QFETCH(const int, number);
        QProcess process;
        process.setChildProcessModifier([] { std::signal(SIGHUP, SIG_DFL); });
        process.start(BACKSTEP_PROGRAM,
                      QString("train m.bir --data d.npz --device cpu --steps 1000000000 --log log.csv").split(' '));
        QTRY_VERIFY_WITH_TIMEOUT(QFileInfo("log.csv").size() > 1000, 60'000);
        // It is said before the first step.
        QVERIFY(process.readAllStandardError().contains("will not be saved"));
        kill(static_cast<pid_t>(process.processId()), number);
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.exitCode(), 130);
        QCOMPARE_GT(stepsIn("m.checkpoint.backstep"), 0);
    }

    void aFullLogLeavesACheckpoint()
    {
        const Outcome outcome = runBackstep(
            {"-c",
             "ulimit -f 20; exec \"$0\" train m.bir --data d.npz --device cpu --json --steps 1000000 --log log.csv",
             BACKSTEP_PROGRAM},
            {}, "sh");
        QVERIFY(isRefusedWith(outcome, "cannot write log.csv"));
        QCOMPARE_GT(stepsIn("m.checkpoint.backstep"), 0);
    }

    void aCheckpointThatCannotBeWrittenGoesElsewhere()
    {
        QVERIFY(QDir().mkpath("out/w.checkpoint.backstep"));
        writeLabels({0, 4});
        QVERIFY(isRefusedWith(
            trainWith(
                "classes.bir --data labels.npz --criterion cross-entropy --target y --batch-size 1 --out out/w.npz"),
            "is w.checkpoint.1.backstep instead"));
        QCOMPARE(stepsIn("w.checkpoint.1.backstep"), 1);
    }
};

const Registration<CheckpointTest> checkpointTest;

} // namespace backstep::test

#include "CheckpointTest.moc"
