#pragma once

#include <cstdint>
#include <limits>

namespace backstep {

/// A tensor in a few numbers. The norm and the range cover its finite elements. Complex ones count by their magnitudes.
struct Summary {
    /// Euclidean, and computed with scaling: right for elements of 1e30 and of 1e-30.
    double norm = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    std::int64_t nanCount = 0;
    std::int64_t infCount = 0;

    bool isFinite() const { return nanCount == 0 && infCount == 0; }
    /// The norm over all elements: NaN or Inf where there is one.
    double fullNorm() const
    {
        if (nanCount > 0)
            return std::numeric_limits<double>::quiet_NaN();
        return infCount > 0 ? std::numeric_limits<double>::infinity() : norm;
    }

    bool operator==(const Summary&) const = default;
};

} // namespace backstep
