#pragma once

#include "core/tensor/Tensor.h"

#include <array>

namespace backstep {

/// The elements of a tensor in a few numbers that do not depend on their order, and so not on the layout.
struct Fingerprint {
    std::int64_t count = 0;
    std::int64_t nonFiniteCount = 0;
    /// These cover the finite elements, apart from masks.
    double least = 0;
    double greatest = 0;
    /// The root of the mean square.
    double size = 0;
    /// Of the elements, of their magnitudes, and of a bounded function of them.
    std::array<double, 3> means{};

    /// Of a host tensor of any dtype.
    static Fingerprint of(const Tensor& tensor);

    /// Whether so many tensors have it that a match says nothing.
    bool isUniform() const { return least == greatest && (count != 1 || least == 0); }
    /// An estimate of the relative error of the elements. Infinite for another number of them.
    double distanceTo(const Fingerprint& other) const;
    /// The part of that which lies in the means.
    double distanceOfMeansTo(const Fingerprint& other) const;
};

/// How far apart the fingerprints of the same elements may be, for rounding.
struct Likeness {
    double ofElements = 0;
    /// Rounding averages out over many elements, but only down to this. So a few wrong ones still show.
    double ofMeans = 0;

    bool holds(const Fingerprint& first, const Fingerprint& second) const;
};

} // namespace backstep
