#include "core/diagnosis/reference/Results.h"

#include "core/diagnosis/reference/Discrepancy.h"

#include <cmath>

namespace backstep {
namespace {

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

/// One token that is lost among a thousand hardly shows in the norm. Gives the error of the row along the last axis
/// that holds the worst element, if most of that row is wrong. A row that is smaller than most is judged as one of
/// those.
double errorOfLostRow(const Tensor& own, const Tensor& wide, const Discrepancy& whole)
{
    constexpr std::int64_t shortestRow = 4;
    constexpr double mostOfRow = 0.5;
    if (whole.spoiled.count == 0 || own.rank() < 2 || own.sizes().back() < shortestRow || isComplex(own.dtype()))
        return 0;
    const std::int64_t length = own.sizes().back();
    const auto rowOf = [&](const Tensor& tensor) {
        return tensor.reshaped(Dims{tensor.count() / length, length}).selected(0, whole.spoiled.worst / length);
    };
    const Discrepancy row = discrepancyOf(rowOf(own), rowOf(wide));
    const double usualNorm = whole.wideNorm * std::sqrt(static_cast<double>(length) / static_cast<double>(own.count()));
    const double error = row.error * std::min(1.0, row.wideNorm / usualNorm);
    return error > mostOfRow ? error : 0;
}

Deviation deviationOf(const Result& result, Tensor wide)
{
    Tensor own = result.tensor;
    // A weight's gradient is often transposed in both runs, and then needs no copy.
    if (result.pass == Pass::Backward && own.rank() == 2 && wide.rank() == 2 && own.strides()[0] == 1) {
        own = own.permuted(Dims{1, 0});
        wide = wide.permuted(Dims{1, 0});
    }
    const Discrepancy found = discrepancyOf(own, wide);
    if (found.overflows.count > 0)
        return {0, 0, std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity(), found.wideNorm};
    const double ofRow = result.pass == Pass::Forward ? errorOfLostRow(own, wide, found) : 0;
    return {0, 0, std::max(found.error, ofRow), found.norm, found.wideNorm};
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
        Deviation& deviation = deviations.emplace_back(deviationOf(result, partner->tensor));
        deviation.index = index;
        deviation.referenceIndex = static_cast<int>(partner - reference.data());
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
