#include "core/diagnosis/reference/Results.h"

#include <cmath>

namespace backstep {
namespace {

constexpr double infiniteError = std::numeric_limits<double>::infinity();

void addResult(Results& results, const Machine& machine, Slot slot, Pass pass)
{
    const Datum& datum = pass == Pass::Forward ? machine.value(slot) : machine.gradient(slot);
    const auto add = [&](std::string name, const Tensor& tensor) {
        if (isFloat(tensor.dtype()) && tensor.hasData())
            results.push_back({std::move(name), pass, machine.engine().device().download(tensor)});
    };
    const Value* value = machine.engine().program().slot(slot).value;
    if (const auto* tensor = std::get_if<Tensor>(&datum)) {
        add(value->name(), *tensor);
    } else if (const auto* list = std::get_if<TensorList>(&datum)) {
        list->forEachDefined([&](std::int64_t index, const Tensor& element) {
            add(fmt::format("{}.{}", value->name(), index), element);
        });
    }
}

/// The sums are in float64, which holds the square of any float32.
template <typename Own, typename Wide>
Deviation deviationOfElements(const Own* own, const Wide* wide, std::int64_t count)
{
    double difference = 0;
    double ownSquares = 0;
    double wideSquares = 0;
    for (std::int64_t index = 0; index < count; ++index) {
        const double a = own[index];
        const double b = wide[index];
        // The lowest number of a type is a mask, which stands for -Inf.
        if (!std::isfinite(b) || (a == b && std::abs(b) >= traitsOf(DType::BFloat16).largest))
            continue;
        difference += (a - b) * (a - b);
        ownSquares += a * a;
        wideSquares += b * b;
    }
    const double error = difference == 0 ? 0 : std::sqrt(difference / wideSquares);
    return {0, std::isnan(error) ? infiniteError : error, std::sqrt(ownSquares), std::sqrt(wideSquares)};
}

Deviation deviationOfTensor(Tensor own, Tensor wide)
{
    if (own.sizes() != wide.sizes())
        return {0, infiniteError, infiniteError, 0};
    // Weights' gradients are often transposed in both, and then need no copy.
    if (own.rank() == 2 && own.strides()[0] == 1 && wide.strides()[0] == 1) {
        own = own.permuted(Dims{1, 0});
        wide = wide.permuted(Dims{1, 0});
    }
    own = own.contiguous();
    wide = wide.contiguous();
    const auto against = [&](const auto* elements) {
        return wide.dtype() == DType::Float64 ? deviationOfElements(elements, wide.data<double>(), wide.count())
                                              : deviationOfElements(elements, wide.data<float>(), wide.count());
    };
    return own.dtype() == DType::Float64 ? against(own.data<double>()) : against(own.data<float>());
}

/// Terms that cancel leave their rounding behind: far more in a narrow run than in a wide one, and in both little
/// beside `scale`, the size of the other results.
bool isTrulyZero(const Deviation& deviation, double scale)
{
    constexpr double narrowNoise = 0.05;
    constexpr double gainOfDigits = 1e-3;
    constexpr double wideNoise = 1e-12;
    return deviation.norm <= narrowNoise * scale &&
           deviation.referenceNorm <= std::max(gainOfDigits * deviation.norm, wideNoise * scale);
}

} // namespace

Results resultsOf(const Machine& machine)
{
    const Program& program = machine.engine().program();
    Results results;
    for (const Slot slot : program.block(0).outputs) {
        if (slot != program.missingSlot())
            addResult(results, machine, slot, Pass::Forward);
    }
    for (const Slot slot : program.withRespectTo())
        addResult(results, machine, slot, Pass::Backward);
    return results;
}

std::vector<Deviation> deviationsOf(const Results& results, const Results& reference)
{
    std::map<std::string, const Result*> byLabel;
    for (const Result& result : reference)
        byLabel.emplace(result.label(), &result);
    std::vector<Deviation> deviations;
    std::array<double, 2> largest{};
    for (int index = 0; index < countOf(results); ++index) {
        const Result& result = results[index];
        const auto named = byLabel.find(result.label());
        const Result* partner = named == byLabel.end() ? nullptr : named->second;
        if (!partner && result.pass == Pass::Forward && index < countOf(reference) &&
            reference[index].pass == result.pass)
            partner = &reference[index];
        if (!partner)
            continue;
        Deviation& deviation = deviations.emplace_back(deviationOfTensor(result.tensor, partner->tensor));
        deviation.index = index;
        double& scale = largest.at(static_cast<std::size_t>(result.pass));
        scale = std::max(scale, deviation.referenceNorm);
    }
    for (Deviation& deviation : deviations) {
        if (isTrulyZero(deviation, largest.at(static_cast<std::size_t>(results[deviation.index].pass))))
            deviation.error = 0;
    }
    return deviations;
}

double distanceOf(const Results& results, const Results& reference)
{
    double largest = 0;
    for (const Deviation& deviation : deviationsOf(results, reference))
        largest = std::max(largest, deviation.error);
    return largest;
}

} // namespace backstep
