#include "core/diagnosis/comparison/Fingerprint.h"

#include <cmath>

namespace backstep {

Fingerprint Fingerprint::of(const Tensor& tensor)
{
    // Exporters write a mask as -Inf, as the type's lowest number, or as a round number far below the scores.
    constexpr double mask = -1e8;
    std::vector<double> elements = tensor.asPairs().toDoubles();
    Fingerprint print{.count = std::ssize(elements)};
    print.nonFiniteCount =
        static_cast<std::int64_t>(std::erase_if(elements, [](double x) { return !std::isfinite(x) || x < mask; }));
    if (elements.empty())
        return print;
    const auto [least, greatest] = std::ranges::minmax(elements);
    print.least = least;
    print.greatest = greatest;
    const double scale = std::max(-least, greatest);
    if (scale == 0)
        return print;
    const auto count = static_cast<double>(elements.size());
    double squares = 0;
    for (const double x : elements)
        squares += (x / scale) * (x / scale);
    print.size = scale * std::sqrt(squares / count);
    for (const double x : elements) {
        const double relative = x / print.size;
        print.means[0] += x;
        print.means[1] += std::abs(x);
        print.means[2] += x / (1 + relative * relative);
    }
    for (double& mean : print.means)
        mean /= count;
    return print;
}

double Fingerprint::distanceTo(const Fingerprint& other) const
{
    if (count != other.count || nonFiniteCount != other.nonFiniteCount)
        return std::numeric_limits<double>::infinity();
    const double scale = std::max({-least, greatest, -other.least, other.greatest});
    if (scale == 0)
        return 0;
    return std::max(
        {distanceOfMeansTo(other), std::abs(least - other.least) / scale, std::abs(greatest - other.greatest) / scale});
}

double Fingerprint::distanceOfMeansTo(const Fingerprint& other) const
{
    double apart = std::abs(size - other.size);
    for (std::size_t which = 0; which < means.size(); ++which)
        apart = std::max(apart, std::abs(means.at(which) - other.means.at(which)));
    return apart == 0 ? 0 : apart / std::max(size, other.size);
}

bool Likeness::holds(const Fingerprint& first, const Fingerprint& second) const
{
    const double averaged = 3 * ofElements / std::sqrt(static_cast<double>(first.count));
    return first.distanceTo(second) <= ofElements && first.distanceOfMeansTo(second) <= std::max(averaged, ofMeans);
}

} // namespace backstep
