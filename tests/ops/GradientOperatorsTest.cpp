#include "core/ops/GradientOperators.h"
#include "tests/ops/Harness.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

class GradientOperatorsTest : public QObject {
    Q_OBJECT

    /// The use of the operator's gradient, with the gradients that PyTorch recorded as its outputs.
    static std::optional<OperatorCase> gradientCaseOf(const OperatorCase& use)
    {
        const auto isOfFloats = [](const Tensor& tensor) { return tensor.defined() && isFloat(tensor.dtype()); };
        if (!use.isSmooth || use.gradients.empty() || !isOfFloats(use.outputs.front()) ||
            std::ranges::count_if(use.outputs, isOfFloats) > 1)
            return std::nullopt;
        OperatorCase derived{.inputs = use.inputs, .isSmooth = true};
        derived.inputs.insert(derived.inputs.begin(), arrivingGradient(use.outputs.front(), 1));
        Dims operands;
        for (int position = 0; position < countOf(use.gradients); ++position) {
            if (isOfFloats(use.gradients[position])) {
                operands.push_back(position);
                derived.outputs.push_back(use.gradients[position]);
            }
        }
        GradientNode node = gradientNodeFor(use.op, use.attributes, countOf(use.outputs), 0, operands);
        derived.op = std::move(node.op);
        derived.attributes = std::move(node.attributes);
        return operands.empty() || !findOperator(derived.op) ? std::nullopt : std::optional(derived);
    }

private slots:
    void givesTheGradientAndCanBeDifferentiated_data() { addOperatorRows(); }
    void givesTheGradientAndCanBeDifferentiated()
    {
        bool hasChecked = false;
        checkEachCase([&](const OperatorCase& use) {
            const std::optional<OperatorCase> derived = hasChecked ? std::nullopt : gradientCaseOf(use);
            if (!derived)
                return;
            hasChecked = true;
            checkAgainstFiniteDifferences(*derived, device("cpu"));
        });
    }

    void onlyWhatHasAGradientHasSuchAnOperator()
    {
        QVERIFY(findOperator("tanh_gradient_gradient"));
        for (const char* name : {"shape_gradient", "dropout_gradient", "while_gradient", "_gradient"})
            QVERIFY2(!findOperator(name), name);
    }
};

const Registration<GradientOperatorsTest> gradientOperatorsTest;

} // namespace backstep::test

#include "GradientOperatorsTest.moc"
