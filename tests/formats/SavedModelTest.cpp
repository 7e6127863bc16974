#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/tensorflow/Importer.h"
#include "core/ir/Lint.h"
#include "core/ops/Updates.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QTemporaryDir>

#include <algorithm>
#include <cmath>
#include <random>

namespace backstep::test {
namespace {

const std::string savedModels = BACKSTEP_TEST_DATA "/cases/saved-models/";
const std::string savedIndex = "variables/variables.index";
const std::string savedShard = "variables/variables.data-00000-of-00001";

/// The files of a case, by their paths in its folder.
std::map<std::string, std::string> savedFilesOf(const std::string& name)
{
    const std::filesystem::path folder = savedModels + name;
    std::map<std::string, std::string> files;
    for (const std::string& file : {std::string("saved_model.pb"), savedIndex, savedShard})
        files[file] = readFile(folder / file);
    return files;
}

std::unique_ptr<Graph> importSavedFiles(const std::map<std::string, std::string>& files)
{
    return importSavedModel(files.at("saved_model.pb"), [&](const std::string& name) { return Bytes(files.at(name)); });
}

QString savedParameterNames(const std::string& name, bool areFrozen)
{
    const auto graph = loadModel(savedModels + name);
    QStringList names;
    for (const Value* input : graph->root()->inputs()) {
        if (input->isParameter() && input->isFrozen() == areFrozen)
            names << QString::fromStdString(input->name());
    }
    names.sort();
    return names.join(' ');
}

} // namespace

/// What a SavedModel becomes. CasesTest has its results and gradients.
class SavedModelTest : public QObject {
    Q_OBJECT

private slots:
    void variablesAreParametersByKeyPath()
    {
        QCOMPARE(savedParameterNames("state", false), QString("cell/weight"));
        // The last of these is a constant.
        QCOMPARE(savedParameterNames("state", true), QString("cell/hidden peak steps table zeros"));
        QCOMPARE(savedParameterNames("version_1", false), QString("dense/bias dense/kernel"));
        QCOMPARE(savedParameterNames("version_1", true), QString("calls"));
        QVERIFY(savedParameterNames("keras", false).contains("sequential/gru/gru_cell/recurrent_kernel"));
        QVERIFY(savedParameterNames("keras", true).contains("sequential/batch_normalization/moving_mean"));
    }

    void assignmentsBecomeUpdates_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"state", "constrained", "version_1", "keras"})
            QTest::newRow(name) << name;
    }
    void assignmentsBecomeUpdates()
    {
        QFETCH(QString, name);
        const std::string folder = savedModels + name.toStdString();
        const std::shared_ptr<Graph> graph = loadModel(folder);
        std::map<std::string, int> outputOf;
        for (const Node* node : graph->root()->nodes()) {
            if (node->op() == op::Update)
                outputOf["next." + node->input(0)->name()] = graph->root()->registerOutput(node->input(1));
        }
        const NamedTensors outputs = Executable(graph, device("cpu")).run(readArrays(folder + "/inputs.npz"));
        for (const NamedTensor& expected : readArrays(folder + "/expected.npz")) {
            if (!expected.name.starts_with("next."))
                continue;
            QVERIFY2(outputOf.contains(expected.name), expected.name.c_str());
            const auto isClose = [](double left, double right) { return std::abs(left - right) < 1e-5; };
            QVERIFY2(std::ranges::equal(outputs.at(outputOf.at(expected.name)).tensor.toDoubles(),
                                        expected.tensor.toDoubles(), isClose),
                     expected.name.c_str());
            outputOf.erase(expected.name);
        }
        QVERIFY(outputOf.empty());
    }

    void aSignatureIsPickedByName()
    {
        const std::shared_ptr<const Graph> graph = readModel(savedModels + "state", "doubled").graph;
        const NamedTensors outputs =
            Executable(graph, device("cpu")).run({{"x", Tensor::full(DType::Float32, {5, 1, 3}, 4)}});
        QCOMPARE(outputs.at(0).name, std::string("twice"));
        QCOMPARE(outputs.at(0).tensor.toDoubles(), std::vector<double>(15, 8.0));
        VERIFY_ERROR(readModel(savedModels + "state", "tripled"), "--method takes: doubled, serving_default");
    }

    void aMethodIsRefusedWhereThereAreNone()
    {
        VERIFY_ERROR(readModel(BACKSTEP_TEST_DATA "/cases/tensorflow/slices/model.pb", "f"), "only a SavedModel");
        VERIFY_ERROR(readModel(BACKSTEP_TEST_DATA "/cases/exports/kalman_scan/model.pt2", "f"), "only a SavedModel");
        VERIFY_ERROR(readModel("example:nan_in_backward", "f"), "only a SavedModel");
    }

    void damagedVariablesAreNamed()
    {
        const auto importWith = [](const std::string& file, const std::string& bytes) {
            auto files = savedFilesOf("state");
            files[file] = bytes;
            importSavedFiles(files);
        };
        const auto whole = savedFilesOf("state");
        VERIFY_ERROR(importWith(savedIndex, whole.at(savedIndex).substr(0, 100)), "variables.index is damaged");
        VERIFY_ERROR(importWith(savedShard, whole.at(savedShard).substr(0, 10)), "00001 is cut short");
        VERIFY_ERROR(importWith(savedShard, std::string(whole.at(savedShard).size(), 'x')), "the checksum of");
        VERIFY_ERROR(importWith(savedIndex, savedFilesOf("keras").at(savedIndex)), "another model");

        const QTemporaryDir folder;
        writeFileAtomically(folder.filePath("saved_model.pb").toStdString(), whole.at("saved_model.pb"));
        VERIFY_ERROR(loadModel(folder.path().toStdString()), "variables.index is not beside it");
    }

    void damageGivesAnErrorOrASoundGraph()
    {
        std::mt19937 random(1);
        int refused = 0;
        for (const char* name : {"state", "custom_gradients", "version_1"}) {
            const auto whole = savedFilesOf(name);
            for (int round = 0; round < 60; ++round) {
                auto files = whole;
                std::string& damaged = files.at(round % 3 == 0 ? savedIndex : std::string("saved_model.pb"));
                damaged[random() % damaged.size()] = static_cast<char>(random() % 256);
                try {
                    QVERIFY(lint(*importSavedFiles(files)).empty());
                } catch (const Error&) {
                    ++refused;
                }
            }
        }
        QVERIFY(refused > 40);
    }
};

const Registration<SavedModelTest> savedModelTest;

} // namespace backstep::test

#include "SavedModelTest.moc"
