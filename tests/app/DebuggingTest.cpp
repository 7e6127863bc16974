#include "core/base/Files.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

namespace backstep::test {

/// `debug`, `diagnose` and `compare`, as a script sees them.
class DebuggingTest : public QObject {
    Q_OBJECT

private slots:
    void aScriptGivesOneDocument()
    {
        const QString script = write("a.txt", "\xEF\xBB\xBF# As Windows saves it\r\nb next if trip == 1\r\n\r\nc\r\n"
                                              "print next\r\nprint grad y@0\r\nquit\r\nnonsense\r\n");
        const Outcome outcome = runBackstep({"debug", growth("w"), "--device", "cpu", "-x", script, "--json"});
        QCOMPARE(outcome.status, 0);
        const QJsonValue results = outcome.json()["results"];
        QCOMPARE(results.toArray().size(), 5);
        QCOMPARE(results[1]["position"]["iterations"].toArray(), QJsonArray{1});
        QCOMPARE(results[2]["value"]["values"].toArray(), QJsonArray{4});
        QCOMPARE(results[3]["value"]["values"].toArray(), QJsonArray{8});
    }

    void aScriptStopsAtItsFirstMistake()
    {
        const QString script = write("b.txt", "print w\nprint z\nprint w\n");
        const Outcome outcome = runBackstep({"debug", growth("w"), "--device", "cpu", "-x", script});
        QCOMPARE(outcome.status, 2);
        QCOMPARE(outcome.out, "(backstep) print w\nw = 2\n(backstep) print z\n");
        QVERIFY2(outcome.err.contains("b.txt:2: no value or node is named 'z'"), qPrintable(outcome.err));
    }

    void diagnoseExitsWithOneForAFinding()
    {
        const Outcome healthy = runBackstep({"diagnose", growth("w"), "--device", "cpu", "--json"});
        QCOMPARE(healthy.status, 0);
        QCOMPARE(healthy.json()["findings"], QJsonValue(QJsonArray()));

        const Outcome outcome = runBackstep({"diagnose", "example:nan_in_backward", "--device", "cpu", "--json"});
        QCOMPARE(outcome.status, 1);
        const QJsonValue finding = outcome.json()["findings"][0];
        QCOMPARE(finding["kind"].toString(), "nonfinite");
        QCOMPARE(finding["phase"].toString(), "backward");
        QCOMPARE(finding["iterations"].toArray(), QJsonArray{13});
        QCOMPARE(finding["op"].toString(), "sqrt");
    }

    void compareExitsWithOneForADifference()
    {
        const Outcome widened = runBackstep({"compare", growth("w"), "--device", "cpu", "--json"});
        QCOMPARE(widened.status, 0);
        QCOMPARE(widened.json()["second"]["device"].toString(), "cpu:float64");

        QStringList arguments{"compare", growth("w"), growth("y"), "--device", "cpu", "--input", "y0=2", "--json"};
        const Outcome outcome = runBackstep(arguments);
        QCOMPARE(outcome.status, 1);
        // 2 2 2 against 2^2^2.
        const QJsonValue difference = outcome.json()["difference"];
        QCOMPARE(difference["iterations"].toArray(), QJsonArray{1});
        QCOMPARE(difference["first"].toDouble(), 8.0);
        QCOMPARE(difference["second"].toDouble(), 16.0);
        QCOMPARE(runBackstep(arguments << "--rtol" << "loose").status, 2);
    }

private:
    QString write(const QString& name, std::string_view text) const
    {
        writeFileAtomically(m_folder.filePath(name).toStdString(), text);
        return m_folder.filePath(name);
    }

    /// Multiplies y by `factor` until it reaches 5.
    QString growth(const QString& factor) const
    {
        const QString text = R"(graph growth(%y0 = 1.0, param %w = 2.0) {
            return while(%y0) { cond(%y) { return less(%y, 5.0) } body(%y) { %next = mul(%y, %FACTOR) return %next } } })";
        return write(factor + ".bir", QString(text).replace("FACTOR", factor).toStdString());
    }

    QTemporaryDir m_folder;
};

const Registration<DebuggingTest> debuggingTest;

} // namespace backstep::test

#include "DebuggingTest.moc"
