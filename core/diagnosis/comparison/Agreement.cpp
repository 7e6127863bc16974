#include "core/diagnosis/comparison/Agreement.h"

#include "core/diagnosis/reference/Discrepancy.h"

#include <cmath>

namespace backstep {
namespace {

/// The difference between two elements, as a multiple of the tolerance.
double excessOf(double a, double b, Tolerance tolerance)
{
    if (a == b || (std::isnan(a) && std::isnan(b)))
        return 0;
    if (!std::isfinite(a) || !std::isfinite(b))
        return std::numeric_limits<double>::infinity();
    return std::abs(a - b) / (tolerance.absolute + tolerance.relative * std::max(std::abs(a), std::abs(b)));
}

template <typename First, typename Second>
bool areElementsClose(const First* first, const Second* second, std::int64_t count, Tolerance tolerance)
{
    for (std::int64_t at = 0; at < count; ++at) {
        const double a = first[at];
        const double b = second[at];
        if (!(std::abs(a - b) < tolerance.absolute + tolerance.relative * std::max(std::abs(a), std::abs(b))))
            return false;
    }
    return true;
}

/// Nearly every tensor of a run is finite and agrees, which this finds in one pass over it.
bool plainlyAgree(const Tensor& first, const Tensor& second, Tolerance tolerance)
{
    if (!isFloat(first.dtype()) || !isFloat(second.dtype()) || tolerance.isOfWholeTensor)
        return false;
    const Tensor a = first.contiguous();
    const Tensor b = second.contiguous();
    const auto against = [&](const auto* elements) {
        return b.dtype() == DType::Float64 ? areElementsClose(elements, b.data<double>(), b.count(), tolerance)
                                           : areElementsClose(elements, b.data<float>(), b.count(), tolerance);
    };
    return a.dtype() == DType::Float64 ? against(a.data<double>()) : against(a.data<float>());
}

double largestFiniteSize(const Tensor& tensor)
{
    double largest = 0;
    for (const double element : tensor.toDoubles())
        largest = std::isfinite(element) ? std::max(largest, std::abs(element)) : largest;
    return largest;
}

/// Whether `narrow` is all zeros because every element of `wide` is too small for its type.
bool underflows(const Tensor& wide, const Tensor& narrow)
{
    constexpr double leastFloat16 = 0x1p-24;
    if (narrow.dtype() != DType::Float16 || !isFloat(wide.dtype()) || isHalf(wide.dtype()))
        return false;
    const double size = largestFiniteSize(wide);
    return size > 0 && size < leastFloat16 && largestFiniteSize(narrow) == 0;
}

/// Why an element is out of the range of `narrow`, or nothing.
std::string rangeNote(const Tensor& wide, const Tensor& narrow, DimsRef index)
{
    if (!isHalf(narrow.dtype()) || !std::isfinite(wide.at(index)))
        return {};
    if (std::isinf(narrow.at(index)) && std::abs(wide.at(index)) > traitsOf(narrow.dtype()).largest * 0.9)
        return fmt::format(": {} overflows beyond {:.6g}", dtypeName(narrow.dtype()), traitsOf(narrow.dtype()).largest);
    return underflows(wide, narrow) ? ": all of it underflows in float16, below 6e-08" : "";
}

/// Zeroes the elements that are at the same end of the range of each type. They are a mask, or a sum with one, and
/// would also set the scale for the rest of the tensor. A mask of float16 stays one after an upcast.
void clearMasks(Tensor& first, Tensor& second)
{
    if (!isFloat(first.dtype()) || !isFloat(second.dtype()))
        return;
    const auto endOf = [](double element, double largest) {
        return std::abs(element) <= largest && std::abs(element) > 0.95 * largest ? std::copysign(1, element) : 0;
    };
    const double ofFloat16 = traitsOf(DType::Float16).largest;
    const double firstLargest = traitsOf(first.dtype()).largest;
    const double secondLargest = traitsOf(second.dtype()).largest;
    std::vector<double> a = first.toDoubles();
    std::vector<double> b = second.toDoubles();
    for (std::size_t at = 0; at < a.size(); ++at) {
        const double firstEnd = endOf(a[at], firstLargest);
        const double secondEnd = endOf(b[at], secondLargest);
        const bool isUpcastMask = (!isHalf(first.dtype()) && firstEnd * endOf(b[at], ofFloat16) > 0) ||
                                  (!isHalf(second.dtype()) && secondEnd * endOf(a[at], ofFloat16) > 0);
        if (isUpcastMask || (firstEnd * secondEnd > 0 && (first.dtype() != second.dtype() || !isHalf(first.dtype()))))
            a[at] = b[at] = 0;
    }
    first = Tensor::fromDoubles(first.dtype(), first.sizes().vec(), a);
    second = Tensor::fromDoubles(second.dtype(), second.sizes().vec(), b);
}

std::vector<double> excessesOf(const Tensor& first, const Tensor& second, Tolerance tolerance)
{
    std::vector<double> excesses(first.count());
    if (tolerance.isOfWholeTensor) {
        const double size = std::max(largestFiniteSize(first), largestFiniteSize(second));
        const bool isLost = underflows(first, second) || underflows(second, first);
        tolerance = {0, isLost ? size / 2 : tolerance.absolute + tolerance.relative * size};
    }
    if (isFloat(first.dtype()) || isFloat(second.dtype())) {
        std::ranges::transform(first.toDoubles(), second.toDoubles(), excesses.begin(),
                               [&](double a, double b) { return excessOf(a, b, tolerance); });
    } else {
        std::ranges::transform(first.toInts(), second.toInts(), excesses.begin(),
                               [](std::int64_t a, std::int64_t b) { return a == b ? 0.0 : 2.0; });
    }
    return excesses;
}

Difference shapeDifference(const std::string& label, const std::string& first, const std::string& second)
{
    return {.kind = Difference::Kind::Shape,
            .message = fmt::format("{} is {} in the first run and {} in the second", label, first, second)};
}

std::optional<Difference> compareTensors(const std::string& label, Tensor first, Tensor second, Tolerance tolerance)
{
    if (!first.defined() && !second.defined())
        return std::nullopt;
    if (!first.defined())
        first = Tensor::full(second.dtype(), second.sizes().vec(), 0);
    if (!second.defined())
        second = Tensor::full(first.dtype(), first.sizes().vec(), 0);
    if (first.sizes() != second.sizes() || isComplex(first.dtype()) != isComplex(second.dtype()))
        return shapeDifference(label, formatType(first.dtype(), first.sizes()),
                               formatType(second.dtype(), second.sizes()));
    if (isComplex(first.dtype()))
        return compareTensors(fmt::format("view_as_real({})", label), first.asPairs(), second.asPairs(), tolerance);

    if (isHalf(first.dtype()) || isHalf(second.dtype()) || tolerance.isOfWholeTensor)
        clearMasks(first, second);
    if (plainlyAgree(first, second, tolerance))
        return std::nullopt;
    const std::vector<double> excesses = excessesOf(first, second, tolerance);
    const auto count = std::ranges::count_if(excesses, [](double excess) { return excess > 1; });
    if (count == 0)
        return std::nullopt;
    const Dims index = unravel(std::ranges::max_element(excesses) - excesses.begin(), first.sizes());
    const Difference::Element element{index, first.at(index), second.at(index)};
    std::string message =
        fmt::format("{}{} is {} in the first run and {} in the second", label, index.empty() ? "" : formatDims(index),
                    formatNumber(element.first, first.dtype()), formatNumber(element.second, second.dtype()));
    if (excesses.size() > 1)
        message += fmt::format(" ({} of {} elements differ)", count, excesses.size());
    message += rangeNote(first, second, index) + rangeNote(second, first, index);
    return Difference{.element = element,
                      .message = message,
                      .isOverflow = std::isfinite(element.first) != std::isfinite(element.second)};
}

Tensor tensorOrNothing(const Datum& datum)
{
    return std::holds_alternative<Tensor>(datum) ? std::get<Tensor>(datum) : Tensor();
}

} // namespace

Tolerance Tolerance::ofHalves(DType dtype)
{
    return {.relative = dtype == DType::Float16 ? 0.05 : 0.25,
            .absolute = traitsOf(dtype).epsilon,
            .isOfWholeTensor = true};
}

double relativeErrorOf(const Tensor& first, const Tensor& second)
{
    const auto errorOf = [](const Discrepancy& found) {
        return found.overflows.count > 0 ? std::numeric_limits<double>::infinity() : found.error;
    };
    const double there = errorOf(discrepancyOf(first, second));
    const double back = errorOf(discrepancyOf(second, first));
    return std::max(there, back);
}

std::optional<Difference> disagreement(const std::string& label, const Datum& first, const Datum& second,
                                       Tolerance tolerance)
{
    const auto* firstList = std::get_if<TensorList>(&first);
    const auto* secondList = std::get_if<TensorList>(&second);
    if (!firstList && !secondList)
        return compareTensors(label, tensorOrNothing(first), tensorOrNothing(second), tolerance);

    const auto describe = [](const TensorList* list) {
        return list ? fmt::format("a list of {}", list->size()) : "a tensor";
    };
    const bool hasTensor = std::holds_alternative<Tensor>(first) || std::holds_alternative<Tensor>(second);
    if (hasTensor || (firstList && secondList && firstList->size() != secondList->size()))
        return shapeDifference(label, describe(firstList), describe(secondList));
    for (std::int64_t index = 0; index < (firstList ? firstList : secondList)->size(); ++index) {
        if (auto found = compareTensors(fmt::format("{}[{}]", label, index), firstList ? (*firstList)[index] : Tensor(),
                                        secondList ? (*secondList)[index] : Tensor(), tolerance))
            return found;
    }
    return std::nullopt;
}

} // namespace backstep
