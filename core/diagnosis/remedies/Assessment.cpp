#include "core/diagnosis/remedies/Assessment.h"

#include <cmath>

namespace backstep {
namespace {

/// The relative error within which a result agrees with float64.
double toleranceFor(DType narrowest, Pass pass)
{
    constexpr double factorForGradients = 5;
    const double ofOutputs = narrowest == DType::BFloat16 ? 5e-2 : narrowest == DType::Float16 ? 2e-2 : 2e-3;
    return pass == Pass::Forward ? ofOutputs : factorForGradients * ofOutputs;
}

std::int64_t nonFiniteIn(const Summary& summary)
{
    return summary.nanCount + summary.infCount;
}

/// By position among the results.
std::vector<double> errorsOf(const Results& results, const Results& reference)
{
    std::vector<double> errors(results.size());
    for (const Deviation& deviation : deviationsOf(results, reference))
        errors[deviation.index] = deviation.error;
    return errors;
}

/// Takes the reference's elements for those that are not finite, so that the others can be measured.
Tensor withGapsFilled(const Tensor& tensor, const Tensor& reference)
{
    if (tensor.sizes() != reference.sizes() || isComplex(tensor.dtype()))
        return tensor;
    std::vector<double> elements = tensor.toDoubles();
    std::ranges::transform(elements, reference.toDoubles(), elements.begin(),
                           [](double own, double wide) { return std::isfinite(own) ? own : wide; });
    return Tensor::fromDoubles(DType::Float64, tensor.sizes().vec(), elements);
}

} // namespace

std::int64_t Summarized::countNonFinite() const
{
    std::int64_t count = 0;
    for (const Summary& summary : summaries)
        count += nonFiniteIn(summary);
    return count;
}

Summarized Summarized::outputs() const
{
    const auto count = std::ranges::count(results, Pass::Forward, &Result::pass);
    return {{results.begin(), results.begin() + count}, {summaries.begin(), summaries.begin() + count}};
}

Assessment assess(const Summarized& edited, const Summarized& own, const Results& reference, DType narrowest)
{
    const std::size_t count = own.results.size();
    if (edited.results.size() != count || reference.size() != count)
        return {.isHarmful = true};
    Assessment assessment;
    Results filled = edited.results;
    for (std::size_t index = 0; index < count; ++index) {
        const Summary& before = own.summaries[index];
        const Summary& after = edited.summaries[index];
        assessment.isHarmful |= nonFiniteIn(after) > nonFiniteIn(before);
        assessment.hasNewZeros |=
            filled[index].pass == Pass::Backward && after.fullNorm() == 0 && before.fullNorm() != 0;
        if (!after.isFinite()) {
            assessment.isRight = false;
            // One that is wholly spoiled has nothing to measure.
            filled[index].tensor = nonFiniteIn(after) == filled[index].tensor.count()
                                       ? reference[index].tensor
                                       : withGapsFilled(filled[index].tensor, reference[index].tensor);
        }
    }
    const std::vector<double> errorsBefore = errorsOf(own.results, reference);
    const std::vector<double> errorsAfter = errorsOf(filled, reference);
    for (std::size_t index = 0; index < count; ++index) {
        constexpr double roundingMoves = 2;
        const double tolerance = toleranceFor(narrowest, filled[index].pass);
        const double before = errorsBefore[index];
        const double after = errorsAfter[index];
        // What was right must stay much nearer than a result that was wrong has to come.
        const bool wasRight = before <= tolerance && own.summaries[index].isFinite();
        const double allowed =
            std::max(wasRight ? tolerance / 10 : tolerance, std::isfinite(before) ? roundingMoves * before : 0);
        assessment.isHarmful |= after > allowed;
        assessment.isRight &= after <= (wasRight ? allowed : tolerance);
        assessment.error = std::max(assessment.error, after);
    }
    return assessment;
}

} // namespace backstep
