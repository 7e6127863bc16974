#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/jax/Table.h"
#include "tests/app/ChangedRecordings.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QJsonArray>
#include <QJsonObject>

#include <cmath>

namespace backstep::test {

/// The commands on the functions that tests/data/jax/make.py recorded with JAX.
class JaxTest : public QObject {
    Q_OBJECT

private slots:
    void valuesAndGradientsAreJaxs_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("device");
        for (const char* name : {"complex_numbers", "control", "draws", "halves", "indexing", "integers", "kinks",
                                 "matrices", "products", "shapes", "smooth"})
            QTest::newRow(name) << name << "cpu";
        for (const char* name : {"indexing", "kinks"})
            QTest::addRow("%s on vulkan", name) << name << "vulkan";
    }

    void valuesAndGradientsAreJaxs()
    {
        QFETCH(QString, name);
        QFETCH(QString, device);
        NamedTensors got = written({"run", recording(name), "--device", device});
        std::ranges::copy(written({"grad", recording(name), "--device", device}), std::back_inserter(got));
        QCOMPARE(differences(got, name, name == "halves" ? 2e-2 : 2e-4), "");
    }

    void aSavedRecordingComputesTheSame()
    {
        const QString saved = m_folder.filePath("saved.backstep");
        QCOMPARE(runBackstep({"convert", recording("control"), "--out", saved}).status, 0);
        NamedTensors got = written({"run", saved, "--device", "cpu"});
        std::ranges::copy(written({"grad", saved, "--device", "cpu"}), std::back_inserter(got));
        QCOMPARE(differences(got, "control", 2e-4), "");
    }

    void theRecorderListsOnlyPrimitivesThatTheTableHas()
    {
        const std::string listed = readFile(BACKSTEP_TEST_DATA "/../../app/python/backstep/jax/known_primitives.txt");
        for (const QString& line : QString::fromStdString(listed).split('\n', Qt::SkipEmptyParts))
            QVERIFY2(jax::primitiveTable().find(line.section(' ', 0, 0).toStdString()), qPrintable(line));
    }

    void aNanIsNamedWithItsLineAndTrip()
    {
        const QJsonValue finding = onCpu({"diagnose", recording("root_of_zero")}).json()["findings"][0];
        QCOMPARE(finding["op"].toString(), "sqrt");
        QCOMPARE(finding["phase"].toString(), "backward");
        QCOMPARE(finding["iterations"].toArray(), QJsonArray{4});
        QCOMPARE(finding["source_text"].toString(), "distance = jnp.linalg.norm(new * x)");
    }

    void anIndexOutOfRangeIsNamedAsTheCause()
    {
        const Outcome outcome = onCpu({"diagnose", recording("index_out_of_range")});
        QCOMPARE(outcome.json()["findings"][0]["op"].toString(), "gather_slices");
        QCOMPARE(outcome.json()["findings"][0]["mechanism"].toString(), "index_out_of_range");
        QVERIFY2(outcome.json()["findings"][0]["message"].toString().contains("out of range"), qPrintable(outcome.out));
    }

    void theGraphHasTheProgramsNamesAndFunctions()
    {
        const QString text = runBackstep({"print", recording("root_of_zero")}).out;
        for (const char* part : {"param %cell.weights", "example %xs", "%new = softmax(", "@scan", "@norm/sqrt",
                                 " in cell at ", "%aux.state"})
            QVERIFY2(text.contains(part), qPrintable(part + (" is not in " + text)));
        QVERIFY(!text.contains("exp("));
    }

    void aWhileLoopIsDifferentiated()
    {
        const Outcome outcome = onCpu({"grad", recording("while_loop")});
        QVERIFY2(outcome.err.contains("JAX gave no gradient"), qPrintable(outcome.err));
        QCOMPARE(written({"grad", recording("while_loop"), "--device", "cpu"}).at(0).tensor.item(),
                 15 * std::pow(0.5, 4));
    }

    void aCallbackIsReplayedUntilItsOperandsChange()
    {
        QCOMPARE(differences(written({"grad", recording("callback"), "--device", "cpu"}), "callback", 1e-4), "");
        QCOMPARE(onCpu({"run", recording("callback")}).json()["replayed"].toArray(), QJsonArray{"pure_callback"});
        const Outcome outcome = onCpu({"run", recording("callback"), "--input", "xs=ones(6,3)"});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains("pure_callback cannot be computed"), qPrintable(outcome.err));
    }

    void aReplayThatDiffersSaysWhereItFirstParts()
    {
        const QString file = changed("recording.jsonl", R"("primitive":"sqrt")", R"("primitive":"exp")");
        const QJsonValue finding = onCpu({"diagnose", file}).json()["findings"][0];
        QCOMPARE(finding["kind"].toString(), "not_reproduced");
        QVERIFY2(finding["message"].toString().contains("first part at steps.py:"),
                 qPrintable(finding["message"].toString()));
    }

    void anUnknownPrimitiveOpensAndIsRefusedByName()
    {
        const QString file = changed("recording.jsonl", R"("primitive":"sqrt")", R"("primitive":"mystery")");
        QCOMPARE(runBackstep({"print", file}).status, 0);
        const Outcome outcome = onCpu({"run", file});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains("JAX's mystery cannot be computed"), qPrintable(outcome.err));
    }

    void aBrokenRecordingIsRefusedWithItsPlace_data()
    {
        QTest::addColumn<QString>("pattern");
        QTest::addColumn<QString>("replacement");
        QTest::addColumn<QString>("message");
        QTest::newRow("index") << R"("place":\d+)"
                               << R"("place":999)"
                               << "line 1 of the recording's events: there is no place 999";
        QTest::newRow("kind") << R"("is":"equation")"
                              << R"("is":"call")"
                              << "the kind 'call' is not known";
        QTest::newRow("setting") << R"("length":6,)"
                                 << ""
                                 << "scan at steps.py:";
        QTest::newRow("type") << R"("dimension_numbers":)"
                              << R"("dimension_numbers":7,"x":)"
                              << "a setting has the wrong type";
        QTest::newRow("count") << R"("carried":1)"
                               << R"("carried":9)"
                               << "do not fit one another";
        QTest::newRow("scope") << R"("primitive":"sqrt","in":\[\d+\],"out":\[(\d+)\])"
                               << R"("primitive":"sqrt","in":[\1],"out":[\1])"
                               << "is not defined here";
        const QString opening = R"({"is":"equation","primitive":"function","in":[],"out":[],"equations":[)";
        QTest::newRow("depth") << "^" << opening.repeated(60) + QString("]}").repeated(60) + '\n'
                               << "nest more than 48 deep";
    }

    void aBrokenRecordingIsRefusedWithItsPlace()
    {
        QFETCH(QString, pattern);
        QFETCH(QString, replacement);
        QFETCH(QString, message);
        const Outcome outcome =
            onCpu({"run", changed("recording.jsonl", qPrintable(pattern), qPrintable(replacement))});
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains(message), qPrintable(outcome.err));
    }

    void changedNumbersEndInAnErrorOrASoundGraph()
    {
        for (const char* name : {"root_of_zero", "callback", "control", "products"})
            QCOMPARE(problemAfterChangedDigits(recording(name), 15), "");
    }

private:
    static QString recording(const QString& name) { return BACKSTEP_TEST_DATA "/jax/" + name + ".backstep"; }

    static Outcome onCpu(const QStringList& arguments)
    {
        return runBackstep(arguments + QStringList{"--device", "cpu", "--json"});
    }

    QString changed(const char* member, const char* pattern, const char* replacement) const
    {
        return changedCopy(recording("root_of_zero"), m_folder, member, pattern, replacement);
    }

    NamedTensors written(const QStringList& command) const
    {
        const QString out = m_folder.filePath("out.safetensors");
        const Outcome outcome = runBackstep(command + QStringList{"--out", out});
        const bool hasRun = QTest::qVerify(outcome.status == 0 || outcome.status == 1, "it ran",
                                           qPrintable(outcome.err), __FILE__, __LINE__);
        return hasRun ? readArrays(out.toStdString()) : NamedTensors();
    }

    /// The names of the tensors that are not JAX's. Integers must be equal, and so must each NaN and Inf.
    static QString differences(const NamedTensors& got, const QString& name, double tolerance)
    {
        QStringList names;
        for (const auto& [key, wanted] :
             readArrays((BACKSTEP_TEST_DATA "/jax/" + name + ".expected.safetensors").toStdString())) {
            const double allowed = isFloat(wanted.dtype()) ? tolerance : 0;
            const auto agree = [allowed](double a, double b) {
                return a == b || (std::isnan(a) && std::isnan(b)) ||
                       (std::isfinite(b) && std::abs(a - b) <= allowed * (0.1 + std::abs(b)));
            };
            const Tensor* found = findTensor(got, key);
            if (!found || found->dtype() != wanted.dtype() || found->sizes() != wanted.sizes() ||
                !std::ranges::equal(found->toDoubles(), wanted.toDoubles(), agree))
                names.append(QString::fromStdString(key));
        }
        return names.join(' ');
    }

    QTemporaryDir m_folder;
};

const Registration<JaxTest> jaxTest;

} // namespace backstep::test

#include "JaxTest.moc"
