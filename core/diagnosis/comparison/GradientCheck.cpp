#include "core/diagnosis/comparison/GradientCheck.h"

#include "core/base/Error.h"
#include "core/ops/Retype.h"
#include "core/runtime/Executable.h"
#include "core/runtime/Interrupted.h"

#include <array>
#include <numeric>
#include <random>
#include <set>

namespace backstep {
namespace {

constexpr int mostElementsProbed = 12;
constexpr int directionsProbed = 4;
constexpr double checkTolerance = 1e-4;
/// The step lengths to try, relative to the input's size. A flat loss needs a longer step, and a steep one a shorter.
constexpr std::array probeSteps{1e-6, 1e-4, 1e-8, 1e-10, 1e-12};

double euclideanNorm(const std::vector<double>& elements)
{
    return std::accumulate(elements.begin(), elements.end(), 0.0, [](double a, double b) { return std::hypot(a, b); });
}

/// The relative error of `given`, over the elements that are finite in `exact`.
double relativeDistance(const std::vector<double>& given, const std::vector<double>& exact)
{
    std::vector<double> gaps;
    std::vector<double> finite;
    for (std::size_t index = 0; index < exact.size(); ++index) {
        if (std::isfinite(exact[index])) {
            gaps.push_back(given[index] - exact[index]);
            finite.push_back(exact[index]);
        }
    }
    const double gap = euclideanNorm(gaps);
    return gap == 0 ? 0 : gap / std::max(euclideanNorm(finite), gap);
}

struct LossSum {
    double value = 0;
    /// The sum of the magnitudes, which decides how much rounding there is in `value`.
    double magnitude = 0;
};

struct Quotient {
    double central = 0;
    /// How far apart the forward and the backward difference are.
    double spread = 0;
    /// How much of `central` may be rounding error.
    double noise = 0;
};

/// A line through one input. Its direction has the length of the elements that it moves.
struct Probe {
    std::vector<std::pair<std::size_t, double>> direction;
    std::optional<Dims> index;
    double length = 1;
};

std::vector<Probe> chooseProbes(const Tensor& input, const std::vector<double>& gradient, std::mt19937_64& random)
{
    std::vector<double> magnitudes = input.toDoubles();
    for (double& element : magnitudes)
        element = std::isfinite(element) ? std::abs(element) : 0;
    const std::size_t count = magnitudes.size();
    const double norm = euclideanNorm(magnitudes);
    const double typical = norm > 0 ? norm / std::sqrt(static_cast<double>(count)) : 1;

    std::set<std::size_t> elements;
    if (count > mostElementsProbed) {
        const auto weight = [](double slope) { return std::isnan(slope) ? HUGE_VAL : std::abs(slope); };
        elements.insert(std::ranges::max_element(gradient, {}, weight) - gradient.begin());
    }
    while (elements.size() < (count > mostElementsProbed ? mostElementsProbed - directionsProbed : count))
        elements.insert(random() % count);

    std::vector<Probe> probes;
    for (const std::size_t element : elements) {
        const double length = std::max(magnitudes[element], typical);
        probes.push_back({{{element, 1.0}}, unravel(static_cast<std::int64_t>(element), input.sizes()), length});
    }
    // A direction moves every element, so it covers those that were not picked.
    std::normal_distribution<double> normal;
    for (int direction = 0; count > mostElementsProbed && direction < directionsProbed; ++direction) {
        Probe& probe = probes.emplace_back(Probe{.length = typical});
        for (std::size_t element = 0; element < count; ++element)
            probe.direction.emplace_back(element, normal(random));
    }
    return probes;
}

/// A finite difference that shows `slope` to be wrong, or null. That takes two step lengths whose differences, on both
/// sides, agree with each other far better than with `slope`.
const Quotient* findContradiction(const std::vector<Quotient>& differences, double slope)
{
    for (const Quotient& first : differences) {
        const double margin = 0.05 * std::abs(first.central - slope);
        const auto isSure = [&](const Quotient& other) {
            return other.spread + other.noise < margin && std::abs(other.central - first.central) < margin;
        };
        if (isSure(first) && std::ranges::count_if(differences, isSure) >= 2)
            return &first;
    }
    return nullptr;
}

class GradientChecker {
public:
    GradientChecker(const Graph& graph, const NamedTensors& inputs, const std::shared_ptr<Device>& host,
                    const RunOptions& options)
        : m_inputs(widenedToFloat64(inputs)),
          m_executable(withOnlyTheLoss(graph, options.loss), host, options, Precision::Exact),
          m_gradients(m_executable.differentiate(m_inputs).gradients),
          m_loss(evaluate()),
          m_random(options.seed)
    {
    }

    /// The parts of a complex input are probed as real elements, along a further axis.
    InputCheck check(const NamedTensor& given)
    {
        InputCheck result{given.name};
        const std::vector<double> gradient = findTensor(m_gradients, given.name)->asPairs().toDoubles();
        result.rounding = relativeDistance(given.tensor.asPairs().toDoubles(), gradient);
        Tensor& input = std::ranges::find(m_inputs, given.name, &NamedTensor::name)->tensor;
        for (const Probe& probe : chooseProbes(input.asPairs(), gradient, m_random)) {
            double slope = 0;
            for (const auto& [element, weight] : probe.direction)
                slope += gradient[element] * weight;
            ++result.probes;
            judge(input, probe, slope, result);
        }
        return result;
    }

private:
    static std::shared_ptr<const Graph> withOnlyTheLoss(const Graph& graph, const std::string& loss)
    {
        auto wide = widenedToFloat64(graph);
        Value* value = loss.empty() ? wide->root()->outputs().at(0) : wide->findValue(loss);
        wide->root()->removeAllOutputs();
        wide->root()->registerOutput(value);
        return wide;
    }

    LossSum evaluate()
    {
        LossSum loss;
        for (const NamedTensor& output : m_executable.run(m_inputs)) {
            for (const double element : output.tensor.toDoubles()) {
                loss.value += element;
                loss.magnitude += std::abs(element);
            }
        }
        return loss;
    }

    /// The loss with the input moved along the probe, or NaN if that run fails.
    double lossAlong(Tensor& input, const Probe& probe, double distance)
    {
        std::vector<double> elements = input.asPairs().toDoubles();
        for (const auto& [element, weight] : probe.direction)
            elements[element] += distance * weight;
        const Tensor moved = Tensor::fromDoubles(DType::Float64, input.asPairs().sizes().vec(), elements);
        const Tensor original = std::exchange(input, isComplex(input.dtype()) ? moved.asComplex() : moved);
        double loss = 0;
        try {
            loss = evaluate().value;
        } catch (const Interrupted&) {
            throw;
        } catch (const Error&) {
            loss = std::numeric_limits<double>::quiet_NaN();
        }
        input = original;
        return loss;
    }

    Quotient differenceAlong(Tensor& input, const Probe& probe, double step)
    {
        const double ahead = (lossAlong(input, probe, step) - m_loss.value) / step;
        const double behind = (m_loss.value - lossAlong(input, probe, -step)) / step;
        const double noise = 16 * std::numeric_limits<double>::epsilon() * m_loss.magnitude / step;
        return {(ahead + behind) / 2, std::abs(ahead - behind), noise};
    }

    void judge(Tensor& input, const Probe& probe, double slope, InputCheck& result)
    {
        std::vector<Quotient> differences;
        for (const double step : probeSteps) {
            const Quotient& difference = differences.emplace_back(differenceAlong(input, probe, step * probe.length));
            if (!std::isfinite(slope)) {
                result.mismatch =
                    result.mismatch.value_or(InputCheck::Mismatch{probe.index, slope, difference.central});
                return;
            }
            const double gap = std::abs(difference.central - slope);
            // At a short step a loss may not move at all, which is no evidence for a zero.
            if (gap <= checkTolerance * std::abs(slope) && (slope != 0 || differences.size() == 1)) {
                ++result.agreed;
                result.error = std::max(result.error, gap == 0 ? 0 : gap / std::abs(slope));
                return;
            }
            if (differences.size() == 2 && gap <= difference.noise) {
                ++result.tooSmall;
                return;
            }
        }
        if (const Quotient* settled = findContradiction(differences, slope))
            result.mismatch = result.mismatch.value_or(InputCheck::Mismatch{probe.index, slope, settled->central});
        else if (std::abs(differences.front().central - slope) <= differences.front().noise)
            ++result.tooSmall;
        else
            ++result.notSmooth;
    }

    NamedTensors m_inputs;
    Executable m_executable;
    NamedTensors m_gradients;
    LossSum m_loss;
    std::mt19937_64 m_random;
};

} // namespace

InputCheck::Verdict InputCheck::verdict() const
{
    if (mismatch)
        return Verdict::Differs;
    return agreed > 0 || probes == 0 ? Verdict::Agrees : Verdict::Undecided;
}

std::vector<InputCheck> checkGradients(const Graph& graph, const NamedTensors& inputs, const NamedTensors& gradients,
                                       const std::shared_ptr<Device>& host, const RunOptions& options)
{
    GradientChecker checker(graph, inputs, host, options);
    std::vector<InputCheck> checks;
    for (const NamedTensor& gradient : gradients)
        checks.push_back(checker.check(gradient));
    return checks;
}

bool anyDiffers(const std::vector<InputCheck>& checks)
{
    return std::ranges::any_of(checks, [](const InputCheck& check) { return check.mismatch.has_value(); });
}

} // namespace backstep
