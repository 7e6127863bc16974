#include "core/diagnosis/comparison/Models.h"

#include "core/diagnosis/comparison/Agreement.h"
#include "core/diagnosis/comparison/Fingerprint.h"
#include "core/diagnosis/comparison/Parting.h"
#include "core/ops/MixedPrecision.h"
#include "core/runtime/Executable.h"

#include <cmath>

namespace backstep {
namespace {

/// Lowers `half` to the half type with the fewest digits that the model computes in.
void noteHalves(const Project& project, std::optional<DType>& half)
{
    const auto note = [&](std::optional<DType> dtype) {
        if (dtype && isHalf(*dtype) && half != DType::BFloat16)
            half = dtype;
    };
    for (const NamedTensor& input : project.inputs)
        note(input.tensor.dtype());
    forEachNode(*project.graph->root(), [&](const Node& node) {
        note(autocastTypeOf(node));
        note(givenDType(node, "to"));
    });
}

double typicalSizeOf(const Tensor& tensor)
{
    const Fingerprint print = isFloat(tensor.dtype()) ? Fingerprint::of(tensor) : Fingerprint();
    return print.means[1];
}

/// A list's elements are called "name.0", "name.1"...
const Value& valueCalled(const Graph& graph, const std::string& name)
{
    const Value* value = graph.findValue(name);
    const bool isEnd = value && (value->isBlockInput() || std::ranges::count(graph.root()->outputs(), value) > 0);
    return isEnd ? *value : *graph.findValue(name.substr(0, name.rfind('.')));
}

class ModelComparer {
public:
    ModelComparer(const ComparedModel& first, const ComparedModel& second, const ComparisonOptions& options)
        : m_models{first, second}, m_options(options), m_tolerance(options.tolerance)
    {
        std::optional<DType> half;
        noteHalves(first.project, half);
        noteHalves(second.project, half);
        if (half && m_tolerance.isDefault)
            m_tolerance = Tolerance::ofHalves(*half);
    }

    Comparison run(const NamePairs& inputs)
    {
        std::array<NamedTensors, 2> outputs;
        if (!runBoth(outputs))
            return std::move(m_comparison);
        const NamePairs pairs = pairOutputs(outputs[0], outputs[1]);
        if (pairs.empty())
            fail("no output of one model has the name or the shape of an output of the other, so there is nothing to "
                 "compare");
        noteUnpaired(outputs, pairs);
        std::optional<Mismatch> mismatch = firstMismatch(outputs, pairs, Pass::Forward, m_comparison.valueCount);
        if (!mismatch && shareLoss(outputs, pairs))
            mismatch = compareGradients(inputs);
        if (mismatch || m_options.listsAll)
            findParting(m_models, mismatch, m_tolerance, m_options.listsAll, m_comparison);
        return std::move(m_comparison);
    }

private:
    Executable executable(int side) const
    {
        const ComparedModel& model = m_models.at(side);
        return {model.project.graph, model.device, model.project.options};
    }

    /// False if one of them stops.
    bool runBoth(std::array<NamedTensors, 2>& outputs)
    {
        std::array<std::string, 2> failures;
        for (const int side : {0, 1}) {
            try {
                outputs.at(side) = executable(side).run(m_models.at(side).project.inputs);
            } catch (const Interrupted&) {
                throw;
            } catch (const Error& error) {
                failures.at(side) = error.what();
            }
        }
        if (!failures[0].empty() && !failures[1].empty())
            fail("the runs both stop: {}", failures[0]);
        if (failures[0].empty() && failures[1].empty())
            return true;
        m_comparison.difference = describeStop(m_models, failures[0].empty() ? 1 : 0, failures[0] + failures[1]);
        return false;
    }

    void noteUnpaired(const std::array<NamedTensors, 2>& outputs, const NamePairs& pairs)
    {
        std::array<std::set<std::string_view>, 2> paired;
        for (const auto& [own, other] : pairs) {
            paired[0].insert(own);
            paired[1].insert(other);
        }
        for (const int side : {0, 1}) {
            for (const NamedTensor& output : outputs.at(side)) {
                if (!paired.at(side).contains(output.name))
                    m_comparison.leftOut.push_back(
                        fmt::format("{}, an output of only the {} model", output.name, side == 0 ? "first" : "second"));
            }
        }
    }

    /// Gives the second model the loss that stands for the first's. False if there is none, or it has no gradient.
    bool shareLoss(const std::array<NamedTensors, 2>& outputs, const NamePairs& pairs)
    {
        const std::string& chosen = m_models[0].project.options.loss;
        const Graph& second = *m_models[1].project.graph;
        const std::string loss = chosen.empty() ? outputs[0].front().name : chosen;
        const auto pair = std::ranges::find(pairs, loss, &NamePairs::value_type::first);
        if (pair != pairs.end() && !isFloat(findTensor(outputs[0], loss)->dtype()))
            return false;
        if (pair != pairs.end()) {
            // The loss of a list is the sum of all of it.
            const std::string& other = valueCalled(second, pair->second).name();
            m_models[1].project.options.loss = other;
            if ((other == pair->second) == (valueCalled(*m_models[0].project.graph, loss).name() == loss))
                return true;
        } else if (!chosen.empty() && second.findValue(chosen)) {
            return true;
        }
        m_comparison.leftOut.emplace_back("the gradients, as the models do not share their loss");
        return false;
    }

    std::optional<Mismatch> compareGradients(NamePairs pairs)
    {
        std::array<NamedTensors, 2> gradients;
        for (const int side : {0, 1}) {
            try {
                gradients.at(side) = executable(side).differentiate(m_models.at(side).project.inputs).gradients;
            } catch (const Interrupted&) {
                throw;
            } catch (const Error& error) {
                m_comparison.leftOut.push_back(fmt::format("the gradients, which the {} model does not give: {}",
                                                           side == 0 ? "first" : "second", error.what()));
                return std::nullopt;
            }
        }
        std::ranges::copy(pairParameters(m_models[0].project, m_models[1].project), std::back_inserter(pairs));
        return firstMismatch(gradients, pairs, Pass::Backward, m_comparison.gradientCount);
    }

    /// Sums in another order leave their rounding in every element, however small it is. A gradient may be nothing
    /// else.
    Tolerance toleranceFor(double typicalSize, double largestTypicalSize) const
    {
        constexpr double ofOwnSize = 0.1;
        constexpr double ofLargestSize = 0.01;
        Tolerance tolerance = m_tolerance;
        if (m_options.tolerance.isDefault)
            tolerance.absolute +=
                tolerance.relative * std::max(ofOwnSize * typicalSize, ofLargestSize * largestTypicalSize);
        return tolerance;
    }

    std::optional<Mismatch> firstMismatch(const std::array<NamedTensors, 2>& tensors, const NamePairs& pairs, Pass pass,
                                          std::int64_t& agreed) const
    {
        std::array<std::map<std::string_view, Tensor>, 2> byName;
        std::map<std::string_view, double> sizes;
        double largest = 0;
        for (const int side : {0, 1}) {
            for (const auto& [name, tensor] : tensors.at(side))
                byName.at(side).emplace(name, tensor);
        }
        for (const auto& [own, other] : pairs) {
            if (byName[0].contains(own) && byName[1].contains(other))
                largest = std::max(largest, sizes[own] = typicalSizeOf(byName[0][own]));
        }
        for (const auto& [own, other] : pairs) {
            if (!sizes.contains(own))
                continue;
            const Tensor& first = byName[0][own];
            const Tensor& second = byName[1][other];
            const bool isForward = pass == Pass::Forward;
            const Tolerance tolerance = toleranceFor(sizes[own], isForward ? 0 : largest);
            if (std::optional<Difference> found =
                    disagreement((isForward ? "" : "grad ") + own, first, second, tolerance)) {
                return Mismatch{.difference = std::move(*found),
                                .pass = pass,
                                .values = {&valueCalled(*m_models[0].project.graph, own),
                                           &valueCalled(*m_models[1].project.graph, other)},
                                .error = relativeErrorOf(first, second)};
            }
            ++agreed;
        }
        return std::nullopt;
    }

    std::array<ComparedModel, 2> m_models;
    const ComparisonOptions& m_options;
    Tolerance m_tolerance;
    Comparison m_comparison;
};

} // namespace

Comparison compareModels(const ComparedModel& first, const ComparedModel& second, const NamePairs& inputs,
                         const ComparisonOptions& options)
{
    return ModelComparer(first, second, options).run(inputs);
}

} // namespace backstep
