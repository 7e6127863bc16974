#pragma once

#include "core/debug/curves/Series.h"

namespace backstep {

/// A sustained change in the norm of a carried gradient, within one execution of its loop.
struct Trend {
    /// In the order of the backward pass.
    Series::Sample from;
    Series::Sample to;

    /// Positive if the gradient grows.
    double decades() const;
    double ratePerTrip() const;
};

/// Finds the steepest climb and the steepest fall of one carried gradient, in bounded memory.
class TrendTracker {
public:
    /// In the order of the backward pass.
    void add(const Series::Sample& sample);
    /// Looks for trends in the samples of the loop's current execution.
    void endExecution();

    const std::optional<Trend>& growth() const { return m_growth; }
    const std::optional<Trend>& decay() const { return m_decay; }

private:
    void findTrend(double sign, std::optional<Trend>& best) const;

    /// Every `m_stride`th sample of the execution, then the latest.
    std::vector<Series::Sample> m_samples;
    std::int64_t m_stride = 1;
    std::int64_t m_seen = 0;
    std::optional<Trend> m_growth;
    std::optional<Trend> m_decay;
};

} // namespace backstep
