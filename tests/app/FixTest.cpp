#include "core/base/Files.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {

/// `diagnose --fix`
class FixTest : public QObject {
    Q_OBJECT

private slots:
    void writesAProjectThatRunsAsItIs()
    {
        const QString model = modelFile("graph(%x) { %y = log(reduce_sum(exp(%x), [0], keepdims=0)) return %y }");
        const QString out = m_folder.filePath("fixed.backstep");
        const Outcome fixed =
            runBackstep({"diagnose", model, "--input", "x=[-196.0,-196.0]", "--fix", "--out", out, "--json"});
        QCOMPARE(fixed.status, 0);
        QCOMPARE(fixed.json()["findings"].toArray().size(), 0);
        QCOMPARE(fixed.json()["fixed"][0]["tried"]["edit"].toString(), "Use logsumexp");
        QVERIFY(std::abs(runBackstep({"grad", out, "--json"}).json()["loss"]["sum"].toDouble() - (std::log(2) - 196)) <
                1e-4);
    }

    void exitsWithOneIfAFindingIsLeft()
    {
        const QString out = m_folder.filePath("left.backstep");
        const Outcome left =
            runBackstep({"diagnose", modelFile("graph(%x = -1.0) { return log(%x) }"), "--fix", "--out", out});
        QCOMPARE(left.status, 1);
        QVERIFY2(left.out.contains("with no edit") && left.out.contains("NaN born in log"), qPrintable(left.out));
        QCOMPARE(runBackstep({"diagnose", out}).status, 1);
    }

    void neverWritesOverTheModel()
    {
        const QString project = m_folder.filePath("model.backstep");
        QCOMPARE(runBackstep({"convert", "example:nan_in_backward", "--out", project}).status, 0);
        const std::string before = readFile(project.toStdString());
        const Outcome same =
            runBackstep({"diagnose", project, "--fix", "--out", m_folder.filePath("./model.backstep")});
        QCOMPARE(same.status, 2);
        QVERIFY(same.err.contains("which is read as the project"));
        const Outcome nowhere = runBackstep({"diagnose", project, "--fix"});
        QCOMPARE(nowhere.status, 2);
        QVERIFY(nowhere.err.contains("--out"));
        QCOMPARE(runBackstep({"diagnose", project, "--out", m_folder.filePath("other.backstep")}).status, 2);
        QVERIFY(readFile(project.toStdString()) == before);
    }

private:
    QString modelFile(const char* text) const
    {
        const QString path = m_folder.filePath("model.bir");
        writeFileAtomically(path.toStdString(), text);
        return path;
    }

    QTemporaryDir m_folder;
};

const Registration<FixTest> fixTest;

} // namespace backstep::test

#include "FixTest.moc"
