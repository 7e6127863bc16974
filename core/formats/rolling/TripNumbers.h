#pragma once

#include "core/formats/rolling/Rewrite.h"

namespace backstep::rolling {

/// Writes what differs between the trips of a loop as a function of its counter. `trips` are always rising.
class TripNumbers {
public:
    TripNumbers(Rewrite& rewrite, Value* counter, std::int64_t tripCount);

    /// True on these trips, and on no other.
    Value* isOneOf(const Appender& at, DimsRef trips) const;
    /// `numbers[i]` on `trips[i]`.
    Value* integers(const Appender& at, DimsRef trips, DimsRef numbers) const;
    /// The same for tensors of one type and shape.
    Value* tensors(const Appender& at, DimsRef trips, const std::vector<Tensor>& elements) const;

private:
    /// Null unless `numbers`, which has a tensor of this shape for each trip, is affine in the counter.
    Value* affine(const Appender& at, DimsRef trips, DimsRef numbers, const Dims& shape) const;
    /// Null unless the trips are evenly spaced.
    Value* isInProgression(const Appender& at, DimsRef trips) const;

    Rewrite& m_rewrite;
    Value* m_counter;
    std::int64_t m_tripCount;
};

/// Removes the products with 1 and the sums with 0 from the arithmetic on counters.
void simplifyCounterArithmetic(Rewrite& rewrite);

} // namespace backstep::rolling
