#include "core/base/Files.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

/// A float type after the device, and --loss-scale, in each command.
class FloatModeTest : public QObject {
    Q_OBJECT

private slots:
    void aProjectKeepsItsFloatType()
    {
        const QString model = write("square.bir", "graph(%x = [300.0]) { return mul(%x, %x) }");
        const QString project = m_folder.filePath("square.backstep");
        QCOMPARE(runBackstep({"convert", model, "--device", "cpu:float16", "--out", project}).status, 0);
        QCOMPARE(runBackstep({"diagnose", project}).status, 1);
        QCOMPARE(runBackstep({"diagnose", project, "--device", "cpu"}).status, 1);
        QCOMPARE(runBackstep({"diagnose", project, "--device", "cpu:own"}).status, 0);
        QCOMPARE(runBackstep({"diagnose", project, "--device", "cpu:bfloat16"}).status, 0);

        const QJsonDocument alike = runBackstep({"compare", project, "--against", "cpu", "--json"}).json();
        QCOMPARE(alike["second"]["device"].toString(), "cpu:float16");
        QVERIFY(alike["difference"].isNull());
        QCOMPARE(runBackstep({"compare", project}).status, 1);
    }

    /// The gradient of w is 3 * 2^-30, which is 0 in float16.
    void aLossScaleSavesASmallGradient()
    {
        const auto gradient = [](const QStringList& arguments) {
            return runBackstep(QStringList{"grad", "--wrt", "w", "--json"} + arguments)
                .json()["gradients"][0]["values"][0]
                .toDouble(-1);
        };
        QCOMPARE(gradient({faint(), "--device", "cpu:autocast-float16"}), 0.0);
        const QString project = m_folder.filePath("scaled.backstep");
        runBackstep(
            {"convert", faint(), "--device", "cpu:autocast-float16", "--loss-scale", "65536", "--out", project});
        QVERIFY(std::abs(gradient({project}) / 0x3p-30 - 1) < 1e-6);
        QCOMPARE(gradient({project, "--loss-scale", "1"}), 0.0);
        for (const char* wrong : {"0", "-1", "inf", "much"})
            QVERIFY(runBackstep({"grad", faint(), "--loss-scale", wrong}).err.contains("not a loss scale"));
    }

    /// One step of SGD at a rate of 2^20 takes w from 1 to 1 - 3 * 2^-10, unless the gradient is lost.
    void trainingFollowsTheFloatTypeAndTheScale()
    {
        const QString checkpoint = m_folder.filePath("trained.backstep");
        const auto weightAfter = [&](const QStringList& arguments) {
            QFile::remove(checkpoint);
            runBackstep(QStringList{"train", faint(), "--steps", "1", "--optimizer", "sgd", "--lr", "1048576", "--out",
                                    checkpoint} +
                        arguments);
            return runBackstep({"run", checkpoint, "--device", "cpu:own", "--json"})
                .json()["outputs"][1]["values"][0]
                .toDouble(-1);
        };
        const auto isStepped = [](double weight) { return std::abs(weight - (1 - 0x3p-10)) < 1e-6; };
        QCOMPARE(weightAfter({"--device", "cpu:autocast-float16"}), 1.0);
        QCOMPARE(weightAfter({"--devices", "cpu:autocast-float16"}), 1.0);
        QCOMPARE(weightAfter({"--device", "cpu:float16"}), 1.0);
        QVERIFY(isStepped(weightAfter({"--device", "cpu:autocast-float16", "--loss-scale", "65536"})));
        QVERIFY(isStepped(weightAfter({"--device", "cpu:float16", "--loss-scale", "32768"})));
        QVERIFY(isStepped(weightAfter({"--device", "cpu:autocast-bfloat16"})));
        QVERIFY(isStepped(weightAfter({"--device", "cpu:float64"})));
    }

    void aBadStepIsDiagnosedInItsFloatType()
    {
        const Outcome outcome = runBackstep({"train", faint(), "--steps", "1", "--device", "cpu:autocast-float16",
                                             "--loss-scale", "1e15", "--out", m_folder.filePath("bad.npz"), "--json"});
        QCOMPARE(outcome.status, 1);
        QVERIFY2(outcome.json()["bad_step"]["reproduced"].toBool(), qPrintable(outcome.out));
    }

private:
    QString write(const QString& name, const std::string& text) const
    {
        const QString path = m_folder.filePath(name);
        writeFileAtomically(path.toStdString(), text);
        return path;
    }

    QString faint() const
    {
        return write("faint.bir", R"(graph(frozen param %x = [3.0], param %w = [1.0]) {
            return mul(reduce_sum(matmul(%x, %w), keepdims=0), 9.313225746154785e-10), %w })");
    }

    QTemporaryDir m_folder;
};

const Registration<FloatModeTest> floatModeTest;

} // namespace backstep::test

#include "FloatModeTest.moc"
