#include "core/formats/arrays/Arrays.h"
#include "core/project/editing/Edits.h"
#include "core/project/file/ProjectFile.h"
#include "core/train/Trainer.h"
#include "gpu/VulkanDevice.h"
#include "tests/engine/Programs.h"
#include "tests/support/devices/VulkanFault.h"

#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {
namespace {

const std::string buffersFolder = BACKSTEP_TEST_DATA "/training/buffers/";

/// As record.py trains. A checkpoint is resumed.
Trainer::Setup recordedSetup(const Project& project)
{
    const TrainingOptions options{
        .optimizer = TrainingOptions::Optimizer::Sgd, .rate = 0.05, .batchSize = 4, .shuffles = false};
    return {.project = project,
            .state = project.training ? *project.training : TrainingState{options},
            .data = readArrays(buffersFolder + "data.npz"),
            .devices = {device("cpu")}};
}

Trainer::Setup recordedSetup(const std::string& model)
{
    return recordedSetup(openProject(buffersFolder + model));
}

Project trainedUntil(std::int64_t end, Trainer::Setup setup)
{
    Trainer trainer(std::move(setup));
    while (trainer.stepsMade() < end && !trainer.step({}).badReplica) {
    }
    return trainer.checkpoint();
}

/// Empty if there is no such parameter.
std::vector<double> storedIn(const Project& project, const std::string& name)
{
    const Value* value = project.graph->findValue(name);
    return value && value->isParameter() ? value->stored()->tensor.toDoubles() : std::vector<double>();
}

/// The keys whose tensors are not those that the framework has after training `model` for six steps.
QString keysThatDiffer(const Project& trained, const std::string& model, const char* record = "expected.npz")
{
    const auto isNear = [](double found, double wanted) {
        return std::abs(found - wanted) <= 2e-4 * (1 + std::abs(wanted));
    };
    std::string differing;
    int compared = 0;
    for (const auto& [name, expected] : readArrays(buffersFolder + record)) {
        if (!name.starts_with(model + ':'))
            continue;
        ++compared;
        if (!std::ranges::equal(storedIn(trained, name.substr(model.size() + 1)), expected.toDoubles(), isNear))
            differing += name + ' ';
    }
    return compared > 0 ? QString::fromStdString(differing) : "nothing is recorded";
}

} // namespace

class BuffersTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    Project throughFile(const Project& project, const char* name) const
    {
        const std::string path = m_folder.filePath(name).toStdString();
        exportProject(project, path);
        return openProject(path);
    }

private slots:
    void everyRouteLeavesWhatPyTorchDoes_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QStringList>("devices");
        for (const char* model :
             {"norms.pt", "norms-traced.pt", "norms.pt2", "norms-decomposed.pt2", "averages.pt", "averages-traced.pt",
              "averages.pt2", "averages-decomposed.pt2", "branching.pt", "spectral-traced.pt", "spectral.pt2",
              "spectral-decomposed.pt2", "scalars.onnx", "scalars-dynamo.onnx", "equal.onnx"})
            QTest::addRow("%s", model) << model << QStringList{"cpu"};
        QTest::addRow("vulkan") << "norms.pt" << QStringList{"vulkan"};
        for (const char* model : {"norms.pt", "averages.pt2", "branching.pt"})
            QTest::addRow("%s on replicas", model) << model << QStringList{"cpu", "cpu", "cpu"};
    }

    void everyRouteLeavesWhatPyTorchDoes()
    {
        QFETCH(const QString, model);
        QFETCH(const QStringList, devices);
        Trainer::Setup setup = recordedSetup(model.toStdString());
        setup.devices.clear();
        std::ranges::transform(devices, std::back_inserter(setup.devices), device);
        QCOMPARE(keysThatDiffer(trainedUntil(6, setup), model.toStdString()), "");
    }

    void kerasMovesItsStatistics()
    {
        QCOMPARE(keysThatDiffer(trainedUntil(6, recordedSetup("keras.pb")), "keras.pb", "keras.npz"), "");
    }

    void updatesSurviveTextProjectsAndResuming()
    {
        const Project text = throughFile(openProject(buffersFolder + "branching.pt"), "m.bir");
        const Project half = throughFile(trainedUntil(2, recordedSetup(text)), "half.backstep");
        QCOMPARE(keysThatDiffer(trainedUntil(6, recordedSetup(half)), "branching.pt"), "");
    }

    void updatesSurviveEdits()
    {
        Project project = openProject(buffersFolder + "norms.pt2");
        const auto apply = [&](const Edit& edit) { project = applyEdit(project, edit).project; };
        const ValueId mean = project.graph->findValue("twice.running_mean")->id();
        apply(edits::wrapInWhile({project.graph->findNode("twice.running_var.update")->id()}));
        apply(edits::wrapInCall({project.graph->findNode("twice.running_mean.update")->id()}));
        apply(edits::renameValue(mean, "centre"));
        project = trainedUntil(6, recordedSetup(project));
        apply(edits::renameValue(mean, "twice.running_mean"));
        QCOMPARE(keysThatDiffer(project, "norms.pt2"), "");
    }

    void updatesAreNoOutputsAndTakeNoNames()
    {
        const std::shared_ptr<const Graph> graph = openProject(buffersFolder + "norms.pt").graph;
        QCOMPARE(graph->root()->outputs().size(), 1U);
        // The first release, which did not count the batches, gave the sum of the skip connection this name.
        QVERIFY(graph->findNode("add.8")->input(0) == graph->findValue("h"));
        const std::shared_ptr<const Graph> traced = openProject(buffersFolder + "norms-traced.pt").graph;
        QVERIFY(traced->findNode("first")->block() == traced->root());
    }

    void anExportLeavesUpdatesOutAndSaysSo()
    {
        const std::string path = m_folder.filePath("m.onnx").toStdString();
        const std::vector<std::string> warnings = exportProject(openProject(buffersFolder + "norms.pt2"), path);
        QVERIFY(!warnings.empty() && warnings.back().find("changes a buffer") != std::string::npos);
        QCOMPARE(Trainer(recordedSetup(openProject(path))).step({}).loss,
                 Trainer(recordedSetup("norms.pt2")).step({}).loss);
    }

    /// The batch has the mean 2 and the variance 1, and each of the four calls goes half the way there.
    void batchNormalizationKeepsStatisticsAsOnnxDefinesThem()
    {
        const Project model{parseGraph(R"(
            graph g(%x = [[1.0], [3.0]], param %w = [1.0], frozen param %mean = [0.0], frozen param %variance = [17.0]) {
                %a = batch_normalization(%x, %w, [0.0], %mean, %variance, training_mode=1, momentum=0.5)
                %n, %b = while(0, %a) {
                    cond(%i, %h) { return less(%i, 4) }
                    body(%i, %h) {
                        %y = if(greater(%i, 0)) {
                            then { return batch_normalization(%x, %w, [0.0], %mean, %variance, training_mode=1, momentum=0.5) }
                            else { return %h }
                        }
                        return add(%i, 1), %y
                    }
                }
                return reduce_sum(mul(%a, %b))
            })")};
        for (const Project& source : {model, throughFile(model, "bn.onnx")}) {
            const Project trained = trainedUntil(1, {.project = source, .devices = {device("cpu")}});
            QCOMPARE(storedIn(trained, "mean"), std::vector{1.875});
            QCOMPARE(storedIn(trained, "variance"), std::vector{2.0});
        }
    }

    void aBadStepHoldsTheBuffersFromBeforeIt()
    {
        Trainer::Setup setup = recordedSetup("norms.pt");
        std::ranges::find(setup.data, "x", &NamedTensor::name)->tensor.writable<float>()[8 * 10] = std::nanf("");
        Trainer trainer(setup);
        QVERIFY(!trainer.step({}).badReplica && !trainer.step({}).badReplica && trainer.step({}).badReplica);
        const Project good = trainedUntil(2, recordedSetup("norms.pt"));
        for (const Project& project : {trainer.checkpoint(), trainer.nextStep()}) {
            QCOMPARE(storedIn(project, "twice.num_batches_tracked"), std::vector{4.0});
            QCOMPARE(storedIn(project, "twice.running_var"), storedIn(good, "twice.running_var"));
        }
    }

    void aFrozenModuleKeepsCountingUnlessItsBuffersAreNamed()
    {
        Trainer::Setup setup = recordedSetup("norms.pt2");
        setup.state.options.frozen = {"twice", "*.running_var"};
        const Project trained = trainedUntil(3, setup);
        QCOMPARE(storedIn(trained, "twice.weight"), std::vector(3, 1.0));
        QCOMPARE(storedIn(trained, "twice.running_var"), std::vector(3, 1.0));
        QCOMPARE(storedIn(trained, "twice.num_batches_tracked"), std::vector{6.0});
    }

    void whatCannotBeFollowedIsRefusedByName()
    {
        Trainer::Setup setup = recordedSetup("counting.pt");
        VERIFY_ERROR(trainedUntil(1, setup), "changes calls");
        setup.state.options.frozen = {"calls"};
        QCOMPARE(Trainer(setup).weights().size(), 1U);

        const Project grows{parseGraph("graph g(param %w = [1.0], frozen param %seen = [0.0]) {"
                                       "  update(%seen, concat(%seen, %w, axis=0)) return mul(%w, %w) }")};
        VERIFY_ERROR(trainedUntil(1, {.project = grows, .devices = {device("cpu")}}), "seen from f32[1] into f32[2]");
    }

    void aFailedDeviceLeavesAStateToResumeFrom()
    {
        using enum VulkanFault::Kind;
        for (const auto kind : {Loss, NoMemoryToSubmit}) {
            Trainer::Setup setup = recordedSetup("averages.pt");
            setup.devices = {createVulkanDevice(device("cpu"))};
            Trainer trainer(setup);
            trainer.step({});
            trainer.step({});
            {
                const VulkanFault fault(kind);
                QVERIFY_THROWS_EXCEPTION(Error, trainer.step({}));
            }
            trainer.salvage();
            QCOMPARE(keysThatDiffer(trainedUntil(6, recordedSetup(trainer.checkpoint())), "averages.pt"), "");
        }
    }
};

const Registration<BuffersTest> buffersTest;

} // namespace backstep::test

#include "BuffersTest.moc"
