#include "core/formats/Model.h"
#include "core/formats/arrays/Inputs.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

/// `torch.autograd.grad` in TorchScript. CasesTest compares whole models that call it with PyTorch.
class InnerGradientsTest : public QObject {
    Q_OBJECT

    static Tensor resultOf(const std::string& name, const std::string& assignment)
    {
        const std::shared_ptr<const Graph> graph = loadModel(BACKSTEP_TEST_DATA "/torch/" + name + ".pt");
        const NamedTensors inputs = resolveInputs(*graph, {.assignments = {assignment}}).tensors;
        return Executable(graph, device("cpu")).run(inputs).front().tensor;
    }

private slots:
    void aGradientThatWouldPassThroughEarlierTripsIsRefused()
    {
        VERIFY_ERROR(resultOf("gradient_through_earlier_trips", "x=[1.0,2.0]"), "which an earlier trip");
    }

    void aGradientThroughDropoutHasTheSameMask()
    {
        // Dropout is linear, so x times its slope is its result.
        QCOMPARE(resultOf("gradient_through_dropout", "x=normal(64)").toDoubles(), std::vector<double>(64));
    }
};

const Registration<InnerGradientsTest> innerGradientsTest;

} // namespace backstep::test

#include "InnerGradientsTest.moc"
