#include "core/debug/curves/Trends.h"

#include <cmath>

namespace backstep {
namespace {

/// A change that comes mostly from one step is a jump, not a trend.
constexpr double largestShareOfOneStep = 0.53;
/// The gradient of a running sum grows with a power of the trips, and so gains little in the later half of a window.
constexpr double leastDecadesInLaterHalf = 1;
/// A scale that is full is searched and drops its older half, so every window of half as many samples is seen whole.
constexpr std::size_t mostSamples = 256;
constexpr std::int64_t scaleFactor = 4;

std::int64_t executionOf(const Series::Sample& sample)
{
    return sample.ordinal - sample.trips.back();
}

void findTrend(const std::vector<Series::Sample>& samples, double sign, std::optional<Trend>& best)
{
    std::vector<double> heights;
    heights.reserve(samples.size());
    for (const Series::Sample& sample : samples)
        heights.push_back(sign * std::log10(sample.norm));
    double least = best ? std::nextafter(sign * best->decades(), HUGE_VAL) : leastTrendDecades;
    const double highest = std::ranges::max(heights);
    for (std::size_t first = 0; first + 1 < heights.size(); ++first) {
        // A window begins where the climb does, so that its rate is not diluted.
        if (heights[first + 1] <= heights[first])
            continue;
        double largestStep = 0;
        for (std::size_t last = first + 1; last < heights.size() && highest - heights[first] >= least; ++last) {
            largestStep = std::max(largestStep, heights[last] - heights[last - 1]);
            const double climb = heights[last] - heights[first];
            if (climb >= least && largestStep <= largestShareOfOneStep * climb &&
                heights[last] - heights[(first + last) / 2] >= leastDecadesInLaterHalf) {
                best = {samples[first], samples[last]};
                least = std::nextafter(climb, HUGE_VAL);
            }
        }
    }
}

} // namespace

double Trend::decades() const
{
    return std::log10(to.norm) - std::log10(from.norm);
}

double Trend::ratePerTrip() const
{
    return std::pow(10, decades() / static_cast<double>(from.ordinal - to.ordinal));
}

void TrendTracker::add(const Series::Sample& sample)
{
    if (!std::isfinite(sample.norm) || sample.norm == 0)
        return;
    if (m_seen > 0 && executionOf(sample) != executionOf(m_latest))
        endExecution();
    if (m_seen == 0) {
        m_first = sample;
        m_scales.resize(1);
    }
    m_latest = sample;
    std::int64_t stride = 1;
    for (std::size_t scale = 0; m_seen % stride == 0 && stride <= std::max<std::int64_t>(m_seen, 1);
         ++scale, stride *= scaleFactor) {
        if (scale == m_scales.size())
            m_scales.push_back({m_first});
        std::vector<Series::Sample>& samples = m_scales[scale];
        samples.push_back(sample);
        if (samples.size() == mostSamples) {
            search(samples);
            samples.erase(samples.begin(), samples.begin() + mostSamples / 2);
        }
    }
    ++m_seen;
}

void TrendTracker::endExecution()
{
    // A coarser scale adds nothing to one that has held the whole execution.
    for (std::vector<Series::Sample>& samples : m_scales) {
        if (samples.back().ordinal != m_latest.ordinal)
            samples.push_back(m_latest);
        search(samples);
        if (samples.front().ordinal == m_first.ordinal)
            break;
    }
    m_scales.clear();
    m_seen = 0;
}

void TrendTracker::search(const std::vector<Series::Sample>& samples)
{
    const auto [lowest, highest] = std::ranges::minmax_element(samples, {}, &Series::Sample::norm);
    if (std::log10(highest->norm) - std::log10(lowest->norm) < leastTrendDecades)
        return;
    findTrend(samples, 1, m_growth);
    findTrend(samples, -1, m_decay);
}

} // namespace backstep
