#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

#include <csignal>

namespace backstep::test {
namespace {

const QString trainingFolder = BACKSTEP_TEST_DATA "/training/";
const QString digitScores = "/classify/Gemm_output_0";

QStringList trainDigits(const QString& options, const QString& data = trainingFolder + "data.npz")
{
    return QStringList{"train", trainingFolder + "model.onnx", "--data", data, "--device", "cpu", "--json"} +
           options.split(' ', Qt::SkipEmptyParts);
}

Outcome runOnRanks(int ranks, const QStringList& arguments)
{
    const QString mpirun = "--allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 "
                           "--mca oob_tcp_if_include lo -n " +
                           QString::number(ranks);
    return runBackstep(mpirun.split(' ') + QStringList{BACKSTEP_PROGRAM} + arguments, {}, "mpirun");
}

std::vector<double> lossesOf(const Outcome& outcome)
{
    std::vector<double> losses;
    for (const auto& loss : outcome.json()["losses"].toArray())
        losses.push_back(loss.toDouble());
    return losses;
}

bool isWithin(double tolerance, const std::vector<double>& found, const std::vector<double>& expected)
{
    return std::ranges::equal(found, expected, [&](double a, double b) { return std::abs(a - b) <= tolerance; });
}

NamedTensors trainingArrays(const QString& name)
{
    return readArrays((trainingFolder + name).toStdString());
}

} // namespace

class TrainTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    QString file(const QString& name) const { return m_folder.filePath(name); }
    std::string contents(const QString& name) const { return readFile(file(name).toStdString()); }

    /// The digits, changed.
    QString digitsWith(const QString& name, const std::function<void(NamedTensors&)>& change) const
    {
        NamedTensors arrays = trainingArrays("data.npz");
        change(arrays);
        writeArrays(file(name).toStdString(), arrays);
        return file(name);
    }

private slots:
    /// Adam's first step is the rate itself, though the gradient's square, 1e-8, is 0 in float16.
    void halfPrecisionWeightsAreTrainedInTheirOwnType()
    {
        writeFileAtomically(file("half.bir").toStdString(),
                            "graph g(param %w = f16[1]{1}) { return mul(%w, f16{1e-4}) }");
        const Outcome outcome = runBackstep({"train", file("half.bir"), "--optimizer", "adam", "--lr", "0.25",
                                             "--steps", "1", "--out", file("half.npz")});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        const Tensor weight = readArrays(file("half.npz").toStdString()).at(0).tensor;
        QCOMPARE(weight.dtype(), DType::Float16);
        QCOMPARE(weight.item(), 0.75);
    }

    /// The rows lie on y = 2 * age - 0.5 * height, and the loss is that of least squares.
    void learnsFromASpreadsheet()
    {
        writeFileAtomically(file("line.bir").toStdString(),
                            "graph g(%x: f32[n,2], %y: f32[n], param %w = [0.0, 0.0]) {"
                            "  return reduce_mean(pow(sub(matmul(%x, %w), %y), 2.0), keepdims=0) }");
        writeFileAtomically(file("Größen.csv").toStdString(),
                            "\uFEFFSurvey\r\n\r\nY;age;height\r\n2;1;0\r\n-0,5;0;1\r\n;;\r\n1,5;1;1\r\n");
        const Outcome outcome = runBackstep({"train", file("line.bir"), "--data", file("Größen.csv"), "--optimizer",
                                             "sgd", "--lr", "0.5", "--steps", "100", "--out", file("line.npz")});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        QVERIFY(isWithin(1e-4, readArrays(file("line.npz").toStdString()).at(0).tensor.toDoubles(), {2, -0.5}));
    }

    void adamMatchesPyTorch_data()
    {
        QTest::addColumn<QString>("options");
        QTest::addColumn<int>("ranks");
        for (const char* options : {"", "--replicas 2", "--replicas 3", "--device vulkan",
                                    "--device vulkan --replicas 2", "--devices vulkan,cpu --replicas 3"})
            QTest::addRow("alone %s", options) << options << 0;
        QTest::addRow("mpirun") << "" << 2;
    }

    void adamMatchesPyTorch()
    {
        QFETCH(const QString, options);
        QFETCH(const int, ranks);
        const QStringList arguments = trainDigits("--steps 50 --batch-size 32 --lr 0.01 --no-shuffle " + options) +
                                      QStringList{"--out", file("w.npz")};
        QFile::remove(file("w.npz"));
        const Outcome outcome = ranks > 0 ? runOnRanks(ranks, arguments) : runBackstep(arguments);
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        const NamedTensors weights = readArrays(file("w.npz").toStdString());
        for (const auto& [name, expected] : trainingArrays("expected.npz")) {
            const std::vector<double> found =
                name == "losses" ? lossesOf(outcome) : findTensor(weights, name)->toDoubles();
            QVERIFY2(isWithin(1e-3, found, expected.toDoubles()), name.c_str());
        }
    }

    void otherRunsMatchPyTorch_data()
    {
        QTest::addColumn<QString>("options");
        QTest::addRow("sgd") << "--optimizer sgd --lr 0.5 --criterion cross-entropy --target labels --loss " +
                                    digitScores;
        QTest::addRow("momentum") << "--optimizer SGD --lr 0.2 --momentum 0.9 --weight-decay 0.05 --clip-norm 0.3";
        // The fifteenth batch has 5 rows, so two replicas get none.
        QTest::addRow("adam") << "--lr 0.01 --weight-decay 0.05 --batch-size 128 --replicas 7";
        QTest::addRow("adamw") << "--optimizer adamw --lr 0.05 --freeze recur";
        QTest::addRow("mse") << "--lr 0.01 --criterion mse --target wanted --loss " + digitScores;
    }

    void otherRunsMatchPyTorch()
    {
        QFETCH(const QString, options);
        const QString data = digitsWith("one-hot.npz", [](NamedTensors& arrays) {
            const Dims labels = findTensor(arrays, "labels")->toInts();
            Tensor wanted = Tensor::full(DType::Float64, {std::ssize(labels), 10}, 0);
            for (std::size_t row = 0; row < labels.size(); ++row)
                wanted.writable<double>()[row * 10 + labels[row]] = 1;
            arrays.push_back({"wanted", wanted});
        });
        const Outcome outcome = runBackstep(trainDigits("--steps 20 --no-shuffle " + options, data));
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        QVERIFY(isWithin(1e-4, lossesOf(outcome),
                         findTensor(trainingArrays("optimizers.npz"), QTest::currentDataTag())->toDoubles()));
    }

    void replicasAddUpALossThatIsASum()
    {
        const QString options = "--steps 5 --optimizer sgd --loss /GatherElements_output_0 --replicas ";
        const std::vector<double> alone = lossesOf(runBackstep(trainDigits(options + "1")));
        QCOMPARE(alone.size(), 5U);
        QVERIFY(isWithin(1e-3, lossesOf(runBackstep(trainDigits(options + "3"))), alone));
    }

    void shufflingFollowsTheSeed()
    {
        const auto losses = [](const char* options) {
            return lossesOf(runBackstep(trainDigits(QString("--lr 0 --batch-size 599 --epochs 2 ") + options)));
        };
        const std::vector<double> first = losses("--seed 1");
        QCOMPARE(first, losses("--seed 1"));
        QVERIFY(first != losses("--seed 2") && first.at(0) != first.at(3));
        // Each epoch has every row once.
        const std::vector<double> ordered = losses("--no-shuffle");
        QVERIFY(std::abs(first[3] + first[4] + first[5] - ordered[0] - ordered[1] - ordered[2]) < 1e-5);
    }

    void anInterruptedRunResumesToTheSameBits()
    {
        const auto run = [&](const QString& name, const QString& options) {
            return trainDigits("--lr 0.003 --seed 5 " + options) +
                   QStringList{"--out", file(name + ".backstep"), "--log", file(name + ".csv")};
        };
        QProcess process;
        process.start(BACKSTEP_PROGRAM, run("broken", "--steps 100000000"));
        QTRY_VERIFY_WITH_TIMEOUT(QFileInfo(file("broken.csv")).size() > 10'000, 60'000);
        kill(static_cast<pid_t>(process.processId()), SIGINT);
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.exitCode(), 130);
        const QString steps =
            "--steps " +
            QString::number(QJsonDocument::fromJson(process.readAllStandardOutput())["steps"].toInt() + 70);

        QCOMPARE(lossesOf(runBackstep(run("broken", steps + " --resume"))).size(), 70U);
        QCOMPARE(runBackstep(run("whole", steps)).status, 0);
        QVERIFY(contents("broken.backstep") == contents("whole.backstep"));
        QVERIFY(contents("broken.csv") == contents("whole.csv"));
    }

    void aBadStepIsCaughtAndReproduced_data()
    {
        QTest::addColumn<int>("ranks");
        QTest::addRow("alone") << 0;
        QTest::addRow("mpirun") << 2;
    }

    void aBadStepIsCaughtAndReproduced()
    {
        QFETCH(const int, ranks);
        const QString data = digitsWith("nan.npz", [](NamedTensors& arrays) {
            std::ranges::find(arrays, "images", &NamedTensor::name)->tensor.writable<float>()[(3 * 32 + 20) * 64] =
                std::nanf("");
        });
        const QStringList arguments = trainDigits("--no-shuffle", data) + QStringList{"--out", file("caught.npz")};
        const Outcome outcome = ranks > 0 ? runOnRanks(ranks, arguments) : runBackstep(arguments);
        QCOMPARE(outcome.status, 1);
        QCOMPARE(outcome.json()["bad_step"]["step"].toInt(), 3);
        QCOMPARE(outcome.err.contains("in rank 1"), ranks > 0);
        QVERIFY(!QFile::exists(file("caught.npz")));
        const Outcome again = runBackstep({"diagnose", file("caught.bad-step.backstep"), "--json"});
        QCOMPARE(again.json()["findings"][0]["kind"].toString(), "nonfinite");
        QCOMPARE(again.json()["findings"], outcome.json()["findings"]);
        const QJsonValue rows = again.json()["findings"][0]["rows"][0];
        QCOMPARE(rows["rows"].toArray(), QJsonArray{20});
        QCOMPARE(rows["data_rows"].toArray(), QJsonArray{3 * 32 + 20});
    }

    void aRankThatFailsEndsTheJob()
    {
        const QString data = digitsWith("label.npz", [](NamedTensors& arrays) {
            std::ranges::find(arrays, "labels", &NamedTensor::name)->tensor.writable<std::int64_t>()[2 * 32 + 30] = 12;
        });
        const Outcome outcome =
            runOnRanks(2, trainDigits("--no-shuffle", data) + QStringList{"--out", file("failed.npz")});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains("step 2") && outcome.err.contains("rank 1"), qPrintable(outcome.err));
        const Outcome early = runOnRanks(2, trainDigits("--devices cpu,abacus"));
        QCOMPARE(early.status, 2);
        QVERIFY2(early.err.contains("rank 1"), qPrintable(early.err));
    }

    void otherLaunchersAreRefusedBeforeAnythingIsWritten()
    {
        const QStringList arguments =
            trainDigits("--steps 1") + QStringList{"--out", file("alone.npz"), "--log", file("alone.csv")};
        for (const auto& [variable, name] :
             {std::pair("PMI_SIZE=2", "MPICH"), {"MPI_LOCALNRANKS=4", "Hydra"}, {"SLURM_STEP_NUM_TASKS=2", "srun"}}) {
            const Outcome outcome = runBackstep(arguments, {variable});
            QCOMPARE(outcome.status, 2);
            QVERIFY2(outcome.err.contains(name) && outcome.err.contains(variable), qPrintable(outcome.err));
            QVERIFY(!QFile::exists(file("alone.npz")) && !QFile::exists(file("alone.csv")));
        }
        // One task is no job of several, and neither is a batch script that has not called srun.
        QCOMPARE(runBackstep(arguments, {"PMI_SIZE=1", "SLURM_STEP_NUM_TASKS=1", "SLURM_NTASKS=8"}).status, 0);
    }

    /// The loss is the root of the mean of (w x)^2 plus the largest w x, so its gradient is rms(x) + max(x) = 3 + 5.
    void ranksGiveTheUpdateOfALossThatIsNoMeanOrSum()
    {
        writeFileAtomically(file("root.bir").toStdString(),
                            "graph g(%x: f32[5], param %w = [1.0]) { %y = mul(reshape(%x, [5, 1]), %w)"
                            "  %top = reduce_max(%y) @largest return add(sqrt(reduce_mean(mul(%y, %y))), %top) }");
        writeArrays(file("root.npz").toStdString(), {{"x", Tensor::fromDoubles(DType::Float32, {5}, {0, 0, 2, 4, 5})}});
        const Outcome outcome =
            runOnRanks(2, {"train", file("root.bir"), "--data", file("root.npz"), "--batch-size", "5", "--optimizer",
                           "sgd", "--lr", "0.1", "--device", "cpu", "--out", file("root-w.npz")});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        QVERIFY2(outcome.err.contains("the node largest (reduce_max) is not split"), qPrintable(outcome.err));
        QVERIFY(isWithin(1e-6, readArrays(file("root-w.npz").toStdString()).at(0).tensor.toDoubles(), {0.2}));
    }

    void oneExampleLearnsAndTheOtherDiverges()
    {
        const std::vector<double> losses = lossesOf(runBackstep(
            {"train", "example:trainable_rnn", "--lr", "0.003", "--steps", "5000", "--device", "cpu", "--json"}));
        QCOMPARE(losses.size(), 5000U);
        QCOMPARE_GT(losses.front(), 0.4);
        QCOMPARE_LT(std::accumulate(losses.end() - 100, losses.end(), 0.0) / 100, 0.01);

        const Outcome caught =
            runBackstep({"train", "example:diverging_filter", "--out", file("f.npz"), "--device", "cpu", "--json"});
        QCOMPARE(caught.status, 1);
        QCOMPARE_GT(caught.json()["bad_step"]["step"].toInt(), 100);
        QCOMPARE(caught.json()["findings"][0]["node"].toString(), "spread");
    }

    void mistakesAreNamed_data()
    {
        QTest::addColumn<QString>("options");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* options, const char* message) {
            QTest::addRow("%s", options) << options << message;
        };
        row("--freeze recurr", "'recurr' matches no parameter");
        row("--freeze *", "nothing to train");
        row("--lr 0,01", "'0,01' is no number");
        row("--lr -1", "cannot be -1");
        row("--optimizer lion", "none of sgd, adam, adamw");
        row("--momentum 0.9", "option of sgd");
        row("--criterion mse", "go together");
        row("--criterion mse --target y", "no array y");
        row("--resume nowhere.backstep", "no checkpoint nowhere.backstep");
        row("--out w.txt", "w.txt");
    }

    void mistakesAreNamed()
    {
        QFETCH(const QString, options);
        QFETCH(const QString, message);
        const Outcome outcome = runBackstep(trainDigits(options));
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains(message), qPrintable(outcome.err));
    }
};

const Registration<TrainTest> trainTest;

} // namespace backstep::test

#include "TrainTest.moc"
