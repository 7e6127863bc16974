#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QTemporaryDir>

namespace backstep::test {

class CustomGradientCommandsTest : public QObject {
    Q_OBJECT

    QString write(const QString& name, std::string_view contents) const
    {
        writeFileAtomically(m_folder.filePath(name).toStdString(), contents);
        return m_folder.filePath(name);
    }

    /// The loss is (round(w) - 3)², whose backward block halves the gradient twice in a loop.
    QString rounding() const
    {
        return write("rounding.bir", R"(graph(param %w = 0.25) {
            %q = custom_gradient(%w) @quantize {
                forward(%v) { return round(%v) }
                backward(%dq) {
                    %n, %dv = while(0, %dq) @damp {
                        cond(%i, %g) { return less(%i, 2) }
                        body(%i, %g) { %half = mul(%g, 0.5)  return add(%i, 1), %half } }
                    return %dv } }
            %loss = pow(sub(%q, 3.0), 2.0)
            return %loss })");
    }

    QTemporaryDir m_folder;

private slots:
    void trainingFollowsTheBackwardBlock()
    {
        const QString out = m_folder.filePath("w.npz");
        const Outcome outcome =
            runBackstep({"train", rounding(), "--optimizer", "sgd", "--lr", "1", "--steps", "2", "--out", out});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        // The gradients are 2 (0 - 3) / 4 and 2 (2 - 3) / 4.
        QCOMPARE(readArrays(out.toStdString()).at(0).tensor.item(), 0.25 + 1.5 + 0.5);
    }

    void theCheckNamesTheCustomGradientOnlyWhereItDiffers()
    {
        const Outcome standIn = runBackstep({"grad", rounding(), "--check"});
        QCOMPARE(standIn.status, 1);
        QVERIFY2(standIn.out.contains("custom gradient (quantize)"), qPrintable(standIn.out));
        const Outcome exact = runBackstep({"grad", write("exp.bir", R"(graph(%x = [0.5, 1.0]) {
            return custom_gradient(%x) { forward(%v) { %e = exp(%v)  return %e } backward(%g) { return mul(%g, %e) } } })"),
                                           "--check"});
        QCOMPARE(exact.status, 0);
        QVERIFY2(exact.out.contains("agrees") && !exact.out.contains("custom gradient"), qPrintable(exact.out));
    }

    void anExportKeepsTheForwardBlockAndWarns()
    {
        const QString onnx = m_folder.filePath("rounding.onnx");
        const Outcome outcome = runBackstep({"convert", rounding(), "--out", onnx});
        QCOMPARE(outcome.status, 0);
        QVERIFY2(outcome.err.contains("quantize") && outcome.err.contains("only the forward block"),
                 qPrintable(outcome.err));
        const QString out = m_folder.filePath("loss.npz");
        QCOMPARE(runBackstep({"run", onnx, "--out", out}).status, 0);
        QCOMPARE(readArrays(out.toStdString()).at(0).tensor.item(), 9.0);
    }

    void thePromptSeesIntoTheBackwardBlock()
    {
        const QString script =
            write("script", "break half if trip == 1\ncontinue\nwhere\nprint v\nprint half@0\nreverse-trip\n");
        const Outcome outcome = runBackstep({"debug", rounding(), "-x", script});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
        for (const char* expected :
             {"Breakpoint 1, backward, damp trip 1: mul", "half = -1.5", "in quantize: backward block", "v = 0.25",
              "half@0 = -3", "backward, damp trip 0: mul"})
            QVERIFY2(outcome.out.contains(expected), qPrintable(outcome.out));
    }
};

const Registration<CustomGradientCommandsTest> customGradientCommandsTest;

} // namespace backstep::test

#include "CustomGradientCommandsTest.moc"
