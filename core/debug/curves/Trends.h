#pragma once

#include "core/debug/curves/Series.h"

namespace backstep {

/// A gradient explodes or vanishes if it changes by this many decades.
inline constexpr double leastTrendDecades = 6;

/// A sustained change in the norm of a carried gradient, within one execution of its loop.
struct Trend {
    /// In the order of the backward pass.
    Series::Sample from;
    Series::Sample to;

    /// Positive if the gradient grows.
    double decades() const;
    double ratePerTrip() const;
};

/// Finds the steepest climb and the steepest fall of one carried gradient, in any window of trips. Its memory grows
/// with the logarithm of their number.
class TrendTracker {
public:
    /// In the order of the backward pass.
    void add(const Series::Sample& sample);
    /// Looks for trends in the samples of the loop's current execution.
    void endExecution();

    const std::optional<Trend>& growth() const { return m_growth; }
    const std::optional<Trend>& decay() const { return m_decay; }

private:
    void search(const std::vector<Series::Sample>& samples);

    /// The recent samples of the execution at several scales: every one, every 4th, every 16th and so on.
    std::vector<std::vector<Series::Sample>> m_scales;
    Series::Sample m_first;
    Series::Sample m_latest;
    std::int64_t m_seen = 0;
    std::optional<Trend> m_growth;
    std::optional<Trend> m_decay;
};

} // namespace backstep
