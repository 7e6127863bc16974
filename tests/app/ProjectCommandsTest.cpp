#include "core/base/Files.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

namespace backstep::test {

/// `convert`, and the other commands given a project.
class ProjectCommandsTest : public QObject {
    Q_OBJECT

private slots:
    // The project multiplies y0 = 1 by w = 2 until it reaches limit = 5, and its loss is the result plus 25.
    void aProjectRunsAsItIsAndOptionsOverrule()
    {
        const QJsonDocument saved = runBackstep({"grad", m_project, "--json"}).json();
        QCOMPARE(saved["loss"]["sum"].toDouble(), 33.0);
        QCOMPARE(saved["gradients"].toArray().size(), 1);
        QCOMPARE(saved["gradients"][0]["values"][0].toDouble(), 12.0);

        const QJsonDocument overruled =
            runBackstep({"grad", m_project, "--input", "y0=3", "--loss", "result", "--wrt", "y0", "--json"}).json();
        QCOMPARE(overruled["loss"]["sum"].toDouble(), 6.0);
        QCOMPARE(overruled["gradients"][0]["values"][0].toDouble(), 2.0);

        QVERIFY(runBackstep({"run", m_project, "--input", "limit=1e30"}).err.contains("50 trips"));
        QCOMPARE(runBackstep({"run", m_project, "--input", "limit=1e30", "--max-trips", "10000000"}).status, 0);
        for (const char* command : {"diagnose", "compare", "print"})
            QCOMPARE(runBackstep({command, m_project}).status, 0);
    }

    void debugStartsWithTheProjectsBreakpointsAndWatches()
    {
        const QString script = write("script", "continue\ninfo watches\n");
        const Outcome outcome = runBackstep({"debug", m_project, "-x", script});
        QCOMPARE(outcome.status, 0);
        QVERIFY2(outcome.out.contains("trip 1") && outcome.out.contains("next = 4"), qPrintable(outcome.out));
    }

    void convertKeepsWhatWasGivenAndMakesUpNothing()
    {
        const QString model = write("sum.bir", "graph(%a: f32[], %b: f32[], param %w = 1.0) { return %a, %b, %w }");
        const QString project = m_folder.filePath("sum.BACKSTEP");
        const QStringList given{"--input", "a=3", "--input", "w=5", "--seed", "9"};
        const Outcome converted = runBackstep(QStringList{"convert", model, "--out", project, "--json"} + given);
        QCOMPARE(converted.json()["out"].toString(), project);
        QCOMPARE(converted.json()["notices"].toArray().size(), 1);
        QVERIFY(converted.err.contains("holds the data given for 'a' as"));
        const Outcome direct = runBackstep(QStringList{"run", model} + given);
        QCOMPARE(runBackstep({"run", project}).out, direct.out);
        QVERIFY(runBackstep({"run", project, "--seed", "0"}).out != direct.out);

        for (const char* name : {"again.bir", "again.onnx"}) {
            QCOMPARE(runBackstep({"convert", project, "--out", m_folder.filePath(name)}).status, 0);
            QCOMPARE(runBackstep({"run", m_folder.filePath(name), "--input", "a=3", "--seed", "9"}).out, direct.out);
        }
    }

    void convertWarnsAndRefuses()
    {
        const QString model = write("cut.bir", "graph(%x: f32[2]) { return detach(%x) }");
        const Outcome warned = runBackstep({"convert", model, "--out", m_folder.filePath("cut.onnx"), "--json"});
        QCOMPARE(warned.status, 0);
        QVERIFY(warned.err.contains("detach") && warned.json()["warnings"][0].toString().contains("detach"));
        QVERIFY(runBackstep({"convert", model, "--out", m_folder.filePath("cut.pt")})
                    .err.contains(".backstep, .bir or .onnx"));
        const QString project = m_folder.filePath("cut.backstep");
        QCOMPARE(runBackstep({"convert", model, "--out", project, "--loss", "nothing"}).status, 2);
        QVERIFY(!QFile::exists(project));
    }

    void aMissingDeviceGivesWayUnlessItIsAskedFor()
    {
        const QString project = m_folder.filePath("elsewhere.backstep");
        QCOMPARE(runBackstep({"convert", m_project, "--out", project, "--device", "vulkan:99"}).status, 0);
        const Outcome outcome = runBackstep({"run", project});
        QCOMPARE(outcome.status, 0);
        QVERIFY(outcome.err.contains("using auto"));
        QCOMPARE(runBackstep({"run", project, "--device", "vulkan:99"}).status, 2);
    }

private:
    QString write(const QString& name, std::string_view text) const
    {
        writeFileAtomically(m_folder.filePath(name).toStdString(), text);
        return m_folder.filePath(name);
    }

    QString m_project = BACKSTEP_TEST_DATA "/projects/version-1.backstep";
    QTemporaryDir m_folder;
};

const Registration<ProjectCommandsTest> projectCommandsTest;

} // namespace backstep::test

#include "ProjectCommandsTest.moc"
