#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

/// The `backstep` program, as a script sees it.
class CommandsTest : public QObject {
    Q_OBJECT

private slots:
    void runPrintsATableAndSmallTensorsInFull()
    {
        const QString model = write("table.bir", R"(graph g(%x = [[3.0, -4.0], [0.0, 0.0]]) {
            %count = 7   %logs = log([-1.0, 0.0, 1.0])   return %x, %count, %logs })");
        const Outcome outcome = runBackstep({"run", model});
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.out, "output  type      value  norm  min  max  non-finite\n"
                              "x       f32[2,2]            5   -4    3\n"
                              "count   i64[]         7\n"
                              "logs    f32[3]            NaN    0    0  1 NaN, 1 Inf\n"
                              "\nx\n  [[ 3, -4],\n   [ 0,  0]]\n"
                              "\nlogs\n  [ NaN, -Inf,    0]\n"
                              "\n`backstep diagnose` finds where the non-finite elements were born.\n");
        const QJsonValue logs = runBackstep({"run", model, "--json"}).json()["outputs"][2];
        QCOMPARE(logs["values"].toArray(), (QJsonArray{"nan", "-inf", 0}));
        QCOMPARE(logs["nan_count"].toInt(), 1);
    }

    void anOutputListedTwiceIsWrittenOnce()
    {
        const QString model = write("twice.bir", "graph g(%x = 2.0) { return %x, %x }");
        QCOMPARE(runBackstep({"run", model, "--out", path("x.npy")}).status, 0);
        QCOMPARE(readArrays(path("x.npy").toStdString()).front().tensor.item(), 2.0);
    }

    void gradWritesGradientsByName()
    {
        const Outcome outcome = runBackstep({"grad", growth(), "--out", path("g.npz"), "--json"});
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.json()["loss"]["sum"].toDouble(), 8.0);
        const NamedTensors gradients = readArrays(path("g.npz").toStdString());
        QCOMPARE(findTensor(gradients, "y0")->item(), 8.0);
        QCOMPARE(findTensor(gradients, "w")->item(), 12.0);
    }

    void gradTakesInputsALossAndPatterns()
    {
        const QJsonDocument json =
            runBackstep({"grad", "--input", "w=3", growth(), "--loss", "square", "--wrt", "y*", "--json"}).json();
        QCOMPARE(json["loss"]["sum"].toDouble(), 81.0);
        QCOMPARE(json["gradients"].toArray().size(), 1);
        QCOMPARE(json["gradients"][0]["values"][0].toDouble(), 162.0);
    }

    void perIterationHasARowForEachTrip()
    {
        QCOMPARE(runBackstep({"grad", growth(), "--per-iteration", path("t.csv")}).status, 0);
        QCOMPARE(read("t.csv"), "loop,outer_trips,trip,value,norm,gradient_norm\n"
                                "grow,,0,y,1,8\ngrow,,1,y,2,4\ngrow,,2,y,4,2\n");
    }

    void perIterationNestsAndKeepsNamesAsText()
    {
        const QString model = BACKSTEP_TEST_DATA "/graphs/formula_names.bir";
        QCOMPARE(runBackstep({"grad", model, "--per-iteration", path("n.csv")}).status, 0);
        QCOMPARE(read("n.csv"), QString::fromStdString(readFile(BACKSTEP_TEST_DATA "/graphs/formula_names.csv")));
    }

    void checkGivesAVerdict_data()
    {
        QTest::addColumn<QString>("x");
        QTest::addColumn<QString>("result");
        QTest::addColumn<QString>("verdict");
        QTest::newRow("smooth") << "[0.5, -2.0]" << "sin(mul(%x, %x))" << "agrees";
        QTest::newRow("large") << "f32[40,40]{0.3}" << "tanh(matmul(%x, mul(%x, 0.1)))" << "agrees";
        QTest::newRow("flat") << "[-1.0]" << "relu(%x)" << "agrees";
        QTest::newRow("steep") << "0.5" << "sin(mul(%x, 1e6))" << "agrees";
        QTest::newRow("casts") << "0.5" << "exp(cast(add(%x, constant_of_shape([1])), to=float32))" << "agrees";
        QTest::newRow("detached") << "[0.5, -2.0]" << "mul(%x, detach(%x))" << "differs";
        QTest::newRow("one wrong among many")
            << "f32[500]{1}" << "where(equal(range(0, 500, 1), 321), detach(%x), %x)" << "differs";
        QTest::newRow("not finite") << "0.0" << "sqrt(mul(%x, %x))" << "differs";
        QTest::newRow("kink") << "0.0" << "relu(%x)" << "undecided";
        QTest::newRow("drowned") << "1.0" << "add(mul(%x, 1e-20), 1.0)" << "undecided";
        QTest::newRow("trip count changes")
            << "1.0" << "while(%x) { cond(%y) { return less(%y, 4.0) } body(%y) { return mul(%y, 2.0) } }"
            << "undecided";
    }
    void checkGivesAVerdict()
    {
        QFETCH(QString, x);
        QFETCH(QString, result);
        QFETCH(QString, verdict);
        const QString model = write("check.bir", "graph g(%x = " + x + ") { return " + result + " }");
        const Outcome outcome = runBackstep({"grad", model, "--check", "--json"});
        QVERIFY2(outcome.json()["check"]["inputs"][0]["verdict"] == verdict, qPrintable(outcome.out + outcome.err));
        QCOMPARE(outcome.status, verdict == "differs" ? 1 : 0);
        QVERIFY(runBackstep({"grad", model, "--check"}).out.contains(verdict));
    }

    void printedTextRunsLikeTheModel()
    {
        const QString folder = BACKSTEP_TEST_DATA "/cases/onnx-edges/odd_names/";
        const QString printed = write("printed.bir", runBackstep({"print", folder + "model.onnx"}).out);
        const Outcome original = runBackstep({"grad", folder + "model.onnx", "--inputs", folder + "inputs.npz"});
        QCOMPARE(original.status, 0);
        QCOMPARE(runBackstep({"grad", printed, "--inputs", folder + "inputs.npz"}).out, original.out);
    }

    void benchTimesEveryModeOnEveryDevice()
    {
        for (const QString device : {"cpu", "vulkan"}) {
            for (const QString mode : {"run", "grad", "record"}) {
                const Outcome outcome = runBackstep(
                    {"bench", "example:vanishing_rnn", "--mode", mode, "--device", device, "--repeat", "2", "--json"});
                const QJsonDocument json = outcome.json();
                QVERIFY2(json["median_ms"].toDouble() > 0 && json["first_ms"].toDouble() > 0, qPrintable(outcome.err));
                QVERIFY(device == "cpu" || (json["dispatches"].toInt() > 0 && json["submits"].toInt() > 0));
                QCOMPARE(json["cpu_fallbacks"].toInt(-1), 0);
            }
        }
    }

    void theOperatorTableIsCurrent()
    {
        const QString page = QString::fromStdString(readFile(BACKSTEP_TEST_DATA "/../../docs/operators.md"));
        QVERIFY2(runBackstep({"ops", "--markdown"}).out == page, "Run: backstep ops --markdown > docs/operators.md");
        QVERIFY(page.contains("| `reduce_sum` | yes | `ReduceSum` | yes | `sum` | `Sum` |\n"));
    }

    void theRecorderKnowsTheOperatorsOfTheTable()
    {
        const std::string path = "app/python/backstep/pytorch/known_operators.txt";
        QVERIFY2(runBackstep({"ops", "--aten"}).out.toStdString() == readFile(BACKSTEP_TEST_DATA "/../../" + path),
                 ("Run: backstep ops --aten > " + path).c_str());
    }

    void listsAreJsonToo()
    {
        QCOMPARE(runBackstep({"devices", "--json"}).json()["devices"][0]["name"].toString(), "cpu");
        QCOMPARE(runBackstep({"ops", "softmax", "--json"}).json()["ops"][0]["attributes"][0]["default"].toString(),
                 "-1");
        QVERIFY(runBackstep({"ops"}).out.contains("layer_normalization"));
        QVERIFY(runBackstep({"print", growth(), "--json"}).json()["inputs"][1]["parameter"].toBool());
        QVERIFY(runBackstep({"--version"}).out.startsWith("backstep 0."));
        QCOMPARE(runBackstep({"grad", "--help"}).status, 0);
    }

    void everyExampleRunsWithoutOptions()
    {
        const QJsonArray examples = runBackstep({"examples", "--json"}).json()["examples"].toArray();
        QVERIFY(examples.size() >= 5);
        for (const QJsonValue example : examples) {
            QVERIFY(!example["description"].toString().isEmpty());
            const Outcome outcome = runBackstep({"grad", example["model"].toString(), "--check"});
            QCOMPARE(outcome.err, "");
            QCOMPARE(outcome.status, example["name"] == "nan_in_backward" ? 1 : 0);
        }
    }

    void theExamplesShowWhatTheyPromise()
    {
        const auto gradient = [](const QString& example, const QString& input) {
            return runBackstep({"grad", "example:" + example, "--wrt", input, "--json"}).json()["gradients"][0];
        };
        QVERIFY(std::abs(gradient("newton", "a")["values"][1].toDouble() - 1.0 / 6) < 1e-5);
        QVERIFY(gradient("exploding_rnn", "h0")["norm"].toDouble() > 1e7);
        QVERIFY(gradient("vanishing_rnn", "h0")["norm"].toDouble(1) < 1e-9);
        QCOMPARE(gradient("nan_in_backward", "xs")["nan_count"].toInt(), 14 * 16);
    }

    void theGateCuresTheVanishingGradient()
    {
        const QJsonValue findings = runBackstep({"diagnose", "example:gated_rnn", "--json"}).json()["findings"];
        QCOMPARE(findings.toArray().size(), 1);
        QCOMPARE(findings[0]["value"].toString(), "plain");
        const Outcome cured =
            runBackstep({"grad", "example:gated_rnn", "--loss", "last_gated", "--wrt", "h0", "--json"});
        QVERIFY(cured.json()["gradients"][0]["norm"].toDouble() > 0.1);
    }

    void theShellIsToldWhatMayFollow()
    {
        const auto offered = [](const QString& line) {
            QStringList lines = runBackstep(("--complete " + line).split(' ')).out.trimmed().split('\n');
            for (QString& candidate : lines)
                candidate = candidate.section('\t', 0, 0);
            return lines.join(' ');
        };
        QCOMPARE(offered("de"), "words debug devices");
        QCOMPARE(offered("train --l"), "words --loss --loss-scale --lr --log");
        QCOMPARE(offered("run --json example:ne"), "files example:nested_ode example:newton");
        QCOMPARE(offered("run --inputs e"), "files");
        QCOMPARE(offered("run --seed "), "words");
        QCOMPARE(offered("frobnicate --"), "words");
    }

    void badUsageExitsWithTwo_data()
    {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<QString>("message");
        const auto row = [](const QString& line, const char* message) {
            QTest::newRow(qPrintable(line)) << line.split(' ') << message;
        };
        row("frobnicate", "no command 'frobnicate'");
        row("run", "MODEL is required");
        row("run absent.onnx", "absent.onnx");
        row("run example:newton --frobnicate", "--frobnicate");
        row("run example:newton --device tpu", "no device 'tpu'");
        row("run example:newton --device vulkan:99", "99");
        row("run example:newton --input b=1", "'b'");
        row("run example:newton --memory lots", "--memory: 'lots' is not a size");
        row("run example:newton --max-trips 0", "at least 1");
        row("run example:newton --max-trips 3", "refine");
        row("run example:newton --out result.txt", ".npz");
        row("run example:newton --out absent/result.npz", "no folder absent");
        row("grad example:newton --wrt b*", "there are: a, tolerance");
        row("grad example:newton --loss nothing --check", "nothing");
        row("grad example:newton --plot plot.gif", ".svg");
        row("bench example:newton --mode fly", "run, grad or record");
        row("render example:newton", "--out is required");
        row("ops frobnicate", "no operator");
    }
    void badUsageExitsWithTwo()
    {
        QFETCH(QStringList, arguments);
        QFETCH(QString, message);
        const Outcome plain = runBackstep(arguments);
        QCOMPARE(plain.status, 2);
        QCOMPARE(plain.out, "");
        QVERIFY2(plain.err.contains(message), qPrintable(plain.err));
        QVERIFY(runBackstep(arguments << "--json").json()["error"].toString().contains(message));
    }

    void numbersAreReadAsPeopleTypeThem()
    {
        for (const QString memory : {"64M", "64mb", "0.5 GiB", "1000000"})
            QCOMPARE(runBackstep({"grad", growth(), "--memory", memory}).status, 0);
        for (const QString trips : {"3", "1,000", "1_000", "1e3"})
            QCOMPARE(runBackstep({"run", growth(), "--max-trips", trips, "--device", "CPU"}).status, 0);
    }

    void aFailedRunLeavesTheOldFile()
    {
        const QString out = write("old.npz", "precious");
        QCOMPARE(runBackstep({"run", growth(), "--max-trips", "2", "--out", out}).status, 2);
        QCOMPARE(read("old.npz"), "precious");
    }

    void namesCannotDriveTheTerminal()
    {
        const QString model =
            write("escape.bir", QString("graph g(NAME: f32[2]) { return NAME }").replace("NAME", "%\"a\\x1b[2J\""));
        const Outcome outcome = runBackstep({"run", model});
        QVERIFY(outcome.out.contains("a\\x1b[2J"));
        QVERIFY(!(outcome.out + outcome.err).contains('\033'));
    }

    /// RADV's null device is listed as a GPU, and has no memory.
    void autoPassesOverAGpuThatCannotBeUsed()
    {
        const QStringList driver = QDir("/usr/share/vulkan/icd.d").entryList({"radeon_icd*.json"});
        QVERIFY(!driver.isEmpty());
        const QStringList nullGpu{"RADV_FORCE_FAMILY=navi21",
                                  "VK_DRIVER_FILES=/usr/share/vulkan/icd.d/" + driver.first()};
        const Outcome outcome = runBackstep({"run", growth(), "--json"}, nullGpu);
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.json()["device"], "cpu");
        QVERIFY2(outcome.json()["notices"][0].toString().startsWith("using the CPU, since vulkan:0 cannot be used"),
                 qPrintable(outcome.err));

        const QJsonValue listed = runBackstep({"devices", "--json"}, nullGpu).json()["devices"];
        QVERIFY(listed[0]["default"].toBool() && listed[1]["gpu"].toBool() && !listed[1]["default"].toBool());
        QCOMPARE(runBackstep({"run", growth(), "--device", "vulkan"}, nullGpu).status, 2);
    }

    void worksWithNoVulkanDriver()
    {
        const QStringList noDriver{"VK_ICD_FILENAMES=" + path("absent.json"), "VK_DRIVER_FILES=" + path("absent.json")};
        QCOMPARE(runBackstep({"run", growth(), "--json"}, noDriver).json()["device"].toString(), "cpu");
        QCOMPARE(runBackstep({"devices", "--json"}, noDriver).json()["devices"].toArray().size(), 1);
        const Outcome outcome = runBackstep({"run", growth(), "--device", "vulkan"}, noDriver);
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains("mesa-vulkan-drivers"), qPrintable(outcome.err));
    }

    void handsDrawingToTheWindowsProgram()
    {
        const QString alone = path("backstep");
        QVERIFY(QFile::copy(BACKSTEP_PROGRAM, alone));
        const QStringList render{"render", growth(), "--input", "w=3", "--out", path("g.svg")};
        const Outcome missing = runBackstep(render, {"PATH=" + m_folder.path()}, alone);
        QCOMPARE(missing.status, 2);
        QVERIFY(missing.err.contains("install the package backstep-gui"));

        const QString window = write("backstep-gui", "#!/bin/sh\necho $QT_QPA_PLATFORM \"$@\"\n");
        QVERIFY(QFile::setPermissions(window, QFile::ReadOwner | QFile::ExeOwner));
        const Outcome drawn = runBackstep(render, {}, alone);
        QCOMPARE(drawn.status, 0);
        QVERIFY2(drawn.err.startsWith("offscreen " + growth() + " --input=w=3"), qPrintable(drawn.err));
        QVERIFY(drawn.err.contains("--render=" + path("g.svg")));
        QVERIFY(runBackstep({"open", "example:newton"}, {"DISPLAY=:0"}, alone).out.contains("example:newton"));
        const Outcome blind = runBackstep({"open"}, {"DISPLAY=", "WAYLAND_DISPLAY=", "QT_QPA_PLATFORM="}, alone);
        QVERIFY(blind.err.contains("no display"));
    }

private:
    QString path(const QString& name) const { return m_folder.filePath(name); }
    QString read(const QString& name) const { return QString::fromStdString(readFile(path(name).toStdString())); }
    QString write(const QString& name, const QString& text) const
    {
        writeFileAtomically(path(name).toStdString(), text.toStdString());
        return path(name);
    }

    /// Three trips to 8. The carried gradient goes 1, 2, 4, 8, and w receives 12.
    QString growth() const
    {
        return write("growth.bir", R"(graph growth(%y0 = 1.0, param %w = 2.0) {
            %result = while(%y0) @grow { cond(%y) { return less(%y, 5.0) } body(%y) { return mul(%y, %w) } }
            %square = mul(%result, %result)
            return %result })");
    }

    QTemporaryDir m_folder;
};

const Registration<CommandsTest> commandsTest;

} // namespace backstep::test

#include "CommandsTest.moc"
