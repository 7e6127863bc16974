#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

/// The commands on tests/data/unrolled/sines.pt2, and on a project saved from it.
class UnrolledFilesTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data()
    {
        const QString file = BACKSTEP_TEST_DATA "/unrolled/sines.pt2";
        const QString saved = m_folder.filePath("sines.backstep");
        QCOMPARE(runBackstep({"convert", file, "--out", saved}).status, 0);
        QTest::addColumn<QString>("model");
        QTest::newRow("file") << file;
        QTest::newRow("project") << saved;
    }

    void aFindingHasTheTripAndTheFilesOwnNode()
    {
        const QJsonValue finding = resultOf("diagnose", {})["findings"][0];
        QCOMPARE(finding["node"].toString(), "sqrt_22");
        QCOMPARE(finding["iterations"].toArray(), QJsonArray{22});
    }

    void aNameMeansItsTrip()
    {
        const QString script = m_folder.filePath("script");
        QFile file(script);
        QVERIFY(file.open(QIODevice::WriteOnly));
        file.write("break sin_21\ncontinue\nprint sin_21\nprint sin\ngoto sin_3\nwatch sin_3\n");
        file.close();
        const QJsonValue results = resultOf("debug", {"-x", script})["results"];
        QCOMPARE(results[1]["position"]["node"].toString(), "sin_21");
        QVERIFY(std::abs(results[2]["value"]["values"][0].toDouble() - sineOnTrip(21)) < 1e-6);
        QVERIFY(std::abs(results[3]["value"]["values"][0].toDouble() - sineOnTrip(0)) < 1e-6);
        QCOMPARE(results[4]["position"]["iterations"].toArray(), QJsonArray{3});
        QVERIFY(!results[5]["samples"].toArray().isEmpty());
    }

    void aValueOfOneTripCanBeTheLoss()
    {
        QVERIFY(std::abs(resultOf("grad", {"--loss", "sin_21"})["loss"]["sum"].toDouble() - sineOnTrip(21)) < 1e-6);
    }

private:
    static double sineOnTrip(int trip) { return std::sin(trip == 0 ? 1 : sineOnTrip(trip - 1)); }

    static QJsonDocument resultOf(const QString& command, const QStringList& options)
    {
        QFETCH_GLOBAL(const QString, model);
        return runBackstep(QStringList{command, model, "--device", "cpu", "--json"} + options).json();
    }

    QTemporaryDir m_folder;
};

const Registration<UnrolledFilesTest> unrolledFilesTest;

} // namespace backstep::test

#include "UnrolledFilesTest.moc"
