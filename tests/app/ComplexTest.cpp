#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <complex>

namespace backstep::test {

/// Complex numbers, from a file to each command. make_complex.py wrote the files, with PyTorch's results.
class ComplexTest : public QObject {
    Q_OBJECT

private slots:
    void gradientsArePyTorchs_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("device");
        for (const char* model : {"model.pt", "model.pt2", "step.backstep"})
            QTest::newRow(model) << model << "cpu";
        QTest::newRow("in float64") << "model.pt" << "cpu:float64";
        QTest::newRow("on Vulkan") << "model.pt" << "vulkan";
    }
    void gradientsArePyTorchs()
    {
        QFETCH(const QString, model);
        QFETCH(const QString, device);
        const QString out = m_folder.filePath("gradients.npz");
        const Outcome outcome =
            runBackstep({"grad", converted(model, "model.backstep"), "--device", device, "--out", out});
        QVERIFY2(outcome.status == 0 && !outcome.err.contains("differs"), qPrintable(outcome.err));
        verifyGradients(out);
    }

    void graphTextKeepsThem()
    {
        const QString out = m_folder.filePath("of_text.npz");
        runBackstep({"grad", converted("model.pt2", "model.bir"), "--inputs", fixture("inputs.npz"), "--out", out});
        verifyGradients(out);
        const QString model = write("graph(%z = c64[5]{1.5-2j, 2j, -3, inf+nanj, 1e-07-1e+20j}) { return %z }");
        QVERIFY(runBackstep({"print", model}).out.contains("1.5-2.0j, 0.0+2.0j, -3.0+0.0j, inf+nanj, 1e-07-1e+20j"));
    }

    void bothPartsOfABigEndianNumberStayInPlace()
    {
        const Tensor wide = readArrays(fixture("big_endian.npy").toStdString()).at(0).tensor;
        QCOMPARE(wide.dtype(), DType::Complex128);
        QVERIFY(
            sameBits(wide.converted(DType::Complex64), readArrays(fixture("inputs.npz").toStdString()).at(0).tensor));
    }

    void adamIsPyTorchs()
    {
        const QString checkpoint = m_folder.filePath("trained.backstep");
        const Outcome outcome = runBackstep({"train", converted("model.pt", "start.backstep"), "--steps", "3", "--lr",
                                             "0.1", "--device", "cpu", "--out", checkpoint});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        const auto lossOf = [](const QStringList& arguments) {
            return runBackstep(QStringList{"run", "--json"} + arguments).json()["outputs"][0]["values"][0].toDouble();
        };
        const double expected = lossOf({checkpoint, "--parameters", fixture("after_adam.pt")});
        QVERIFY(std::abs(lossOf({checkpoint}) / expected - 1) < 1e-4);
    }

    void finiteDifferencesAgree()
    {
        const Outcome outcome =
            runBackstep({"grad", converted("model.pt", "checked.backstep"), "--check", "--device", "cpu"});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.out + outcome.err));
    }

    /// The loss is the real part of z^40, whose gradient is the conjugate of 40 z^39.
    void aLoopFollowsTheConvention_data()
    {
        QTest::addColumn<QString>("device");
        QTest::newRow("cpu") << "cpu";
        QTest::newRow("vulkan") << "vulkan";
    }
    void aLoopFollowsTheConvention()
    {
        QFETCH(const QString, device);
        const QString model = write(R"(graph(%z: c64[]) {
            %trips, %power = while(0, c64[]{1}) {
                cond(%i, %y) { return less(%i, 40) }
                body(%i, %y) { return add(%i, 1), mul(%y, %z) }
            }
            return real(%power) })");
        const Outcome outcome = runBackstep({"grad", model, "--input", "z=(0.6-0.75j)", "--device", device, "--json"});
        const QJsonValue parts = outcome.json()["gradients"][0]["values"][0];
        const std::complex expected = std::conj(40.0 * std::pow(std::complex(0.6, -0.75), 39));
        QVERIFY2(std::abs(std::complex(parts[0].toDouble(), parts[1].toDouble()) / expected - 1.0) < 1e-4,
                 qPrintable(outcome.out + outcome.err));
    }

    void thePromptComputesWithThem()
    {
        const QString model = write("graph(%z = c64[2]{3+4j, -1j}) { return reduce_l2(%z) }");
        const auto print = [&](const std::string& expression) {
            return runBackstep({"debug", model, "--script", write("print " + expression, "script.txt")});
        };
        const auto printed = [&](const std::string& expression) {
            return print(expression).out.trimmed().section(" = ", -1);
        };
        QCOMPARE(printed("z[0]"), "3+4j");
        QCOMPARE(printed("conj(z[0]) * 2j"), "8+6j");
        QCOMPARE(printed("sum(z)"), "3+3j");
        QCOMPARE(printed("max(abs(z)) + real(z[0]) * imag(z[1])"), "2");
        QVERIFY(printed("angle(z[1])").startsWith("-1.5707"));
        QVERIFY((print("z < 1").out + print("z < 1").err).contains("does not take complex numbers"));
    }

    void runsAreCompared()
    {
        const Outcome outcome = runBackstep(
            {"compare", converted("model.pt", "compared.backstep"), "--device", "cpu", "--against", "cpu:float64"});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.out + outcome.err));
    }

    void aNanIsFoundWithItsElement()
    {
        const QString model = write("graph(%a = c64[3]{1j, 2, 3}, %b = c64[3]{1+1j, 0, 2j}) { %q = div(%a, %b) "
                                    "@quotient\n return reduce_l1(exp(%q)) }");
        const Outcome outcome = runBackstep({"diagnose", model, "--device", "cpu", "--json"});
        const QJsonValue finding = outcome.json()["findings"][0];
        QVERIFY2(finding["node"] == "quotient" && finding["phase"] == "forward", qPrintable(outcome.out + outcome.err));
        QVERIFY2(finding["message"].toString().contains("at element [1] are 2+0j and 0+0j"), qPrintable(outcome.out));
        for (const char* healthy : {"model.pt", "step.backstep"})
            QCOMPARE(runBackstep({"diagnose", converted(healthy, "healthy.backstep"), "--device", "cpu"}).status, 0);
    }

    void whatHasNoMeaningIsRefused()
    {
        const auto refusal = [&](const char* command, const std::string& result, const QStringList& options = {}) {
            const QString model = write("graph(%z = c64[2]{1j}, %x = [1.0]) { return " + result + " }");
            return runBackstep(QStringList{command, model} + options).err;
        };
        QVERIFY(refusal("run", "relu(%z)").contains("relu does not take complex numbers, but 'x' is c64[2]"));
        QVERIFY(refusal("grad", "exp(%z)").contains("must be real"));
        QVERIFY(refusal("run", "%x", {"--input", "x=[1j]"}).contains("float32 cannot hold complex numbers"));
        QVERIFY(refusal("convert", "abs(%z)", {"--out", m_folder.filePath("no.onnx")})
                    .contains("'z' holds complex numbers"));
    }

private:
    static QString fixture(const QString& name) { return BACKSTEP_TEST_DATA "/complex/" + name; }

    QString write(const std::string& text, const QString& name = "written.bir")
    {
        const QString path = m_folder.filePath(name);
        writeFileAtomically(path.toStdString(), text);
        return path;
    }

    /// With its inputs.
    QString converted(const QString& model, const QString& name)
    {
        const QString path = m_folder.filePath(name);
        QFile::remove(path);
        runBackstep({"convert", fixture(model), "--inputs", fixture("inputs.npz"), "--out", path});
        return path;
    }

    static void verifyGradients(const QString& file)
    {
        const NamedTensors actual = readArrays(file.toStdString());
        for (const auto& [name, expected] : readArrays(fixture("gradients.safetensors").toStdString())) {
            QVERIFY2(findTensor(actual, name), name.c_str());
            const auto isClose = [](double a, double b) { return std::abs(a - b) < 1e-4 * (1 + std::abs(b)); };
            QVERIFY2(std::ranges::equal(findTensor(actual, name)->asPairs().toDoubles(), expected.asPairs().toDoubles(),
                                        isClose),
                     name.c_str());
        }
    }

    QTemporaryDir m_folder;
};

const Registration<ComplexTest> complexTest;

} // namespace backstep::test

#include "ComplexTest.moc"
