#include "core/diagnosis/Wording.h"

#include "core/tensor/Digits.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::wording {

std::string number(double value)
{
    if (std::isfinite(value))
        return fmt::format("{:.6g}", value == 0 ? 0 : value);
    if (std::isnan(value))
        return "NaN";
    return value > 0 ? "Inf" : "-Inf";
}

std::string onlyElement(const Tensor& single)
{
    if (!isComplex(single.dtype()))
        return number(single.item());
    const std::vector<double> parts = single.asPairs().toDoubles();
    return joinComplex(number(parts[0]), number(parts[1]));
}

std::string moment(const Place& place)
{
    std::string text = place.pass == Pass::Forward ? "forward" : "backward";
    for (const Place::Loop& loop : place.loops)
        text += fmt::format(", trip {} of {}", loop.trip, loop.node->name());
    return text;
}

std::string atElement(std::int64_t element, DimsRef sizes)
{
    return elementCount(sizes) == 1 ? "" : " at element " + formatDims(unravel(element, sizes));
}

} // namespace backstep::wording
