#include "core/debug/curves/Trends.h"

#include <cmath>

namespace backstep {
namespace {

constexpr double leastDecades = 6;
/// A change that comes mostly from one step is a jump, not a trend. So is the start of a steady sum,
/// whose norm grows with the number of trips.
constexpr double largestShareOfOneStep = 0.53;
constexpr std::size_t mostSamples = 256;

std::int64_t executionOf(const Series::Sample& sample)
{
    return sample.ordinal - sample.trips.back();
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
    if (!m_samples.empty() && executionOf(sample) != executionOf(m_samples.back()))
        endExecution();
    if (m_seen > 0 && (m_seen - 1) % m_stride != 0) {
        m_samples.back() = sample;
    } else {
        if (m_samples.size() > mostSamples) {
            for (std::size_t index = 2; index < m_samples.size(); index += 2)
                m_samples[index / 2] = std::move(m_samples[index]);
            m_samples.resize(mostSamples / 2 + 1);
            m_stride *= 2;
        }
        m_samples.push_back(sample);
    }
    ++m_seen;
}

void TrendTracker::endExecution()
{
    findTrend(1, m_growth);
    findTrend(-1, m_decay);
    m_samples.clear();
    m_stride = 1;
    m_seen = 0;
}

void TrendTracker::findTrend(double sign, std::optional<Trend>& best) const
{
    std::vector<double> heights;
    heights.reserve(m_samples.size());
    for (const Series::Sample& sample : m_samples)
        heights.push_back(sign * std::log10(sample.norm));
    if (heights.empty() || std::ranges::max(heights) - std::ranges::min(heights) < leastDecades)
        return;
    for (std::size_t first = 0; first < heights.size(); ++first) {
        double largestStep = 0;
        for (std::size_t last = first + 1; last < heights.size(); ++last) {
            largestStep = std::max(largestStep, heights[last] - heights[last - 1]);
            const double climb = heights[last] - heights[first];
            if (climb >= leastDecades && largestStep <= largestShareOfOneStep * climb &&
                (!best || climb > sign * best->decades()))
                best = {m_samples[first], m_samples[last]};
        }
    }
}

} // namespace backstep
