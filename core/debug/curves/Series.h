#pragma once

#include "core/debug/session/Trips.h"
#include "core/runtime/machine/Position.h"
#include "core/tensor/Summary.h"

namespace backstep {

/// The norms of one value, or of its gradient, trip by trip, in bounded memory. When there are too
/// many trips, neighbours share a bucket, which keeps their extremes: thinning hides no spike and no NaN.
class Series {
public:
    struct Sample {
        /// Counts the trips of the value's loop over all its executions: the trip itself, unless the loop is nested.
        std::int64_t ordinal = 0;
        Trips trips;
        /// NaN or Inf if an element is.
        double norm = 0;
    };

    struct Bucket {
        std::int64_t firstOrdinal = 0;
        std::int64_t lastOrdinal = 0;
        /// Among the finite samples.
        std::optional<Sample> lowest;
        std::optional<Sample> highest;
        /// The first in the order of its pass.
        std::optional<Sample> nonFinite;
    };

    explicit Series(std::size_t capacity = 2048) : m_capacity(capacity) {}

    /// Samples come in the order of their pass, so those of a gradient with falling ordinals.
    void add(Sample sample);
    /// In the order of their pass. Trips with no gradient have no sample.
    const std::vector<Bucket>& buckets() const { return m_buckets; }

private:
    void thin();

    std::size_t m_capacity;
    std::int64_t m_width = 1;
    std::vector<Bucket> m_buckets;
};

/// What was recorded of one float value inside a loop. A carried value is the body's input.
struct Curves {
    ValueId value = 0;
    /// The innermost loop around it.
    NodeId loop = 0;
    Series norms;
    Series gradientNorms;
};

} // namespace backstep
