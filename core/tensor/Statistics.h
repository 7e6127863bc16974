#pragma once

#include "core/tensor/Summary.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// An expanded tensor may have more elements than could ever be visited. This has each that is stored once.
struct Repetition {
    Tensor once;
    std::int64_t times = 1;

    static Repetition of(const Tensor& tensor);
    Summary whole(Summary ofOnce) const;
};

/// Of a host tensor of any dtype, worked out in float64.
Summary summarizeOnHost(const Tensor& tensor);

/// How the elements of a host tensor are distributed. All but the counts of `summary` cover the finite ones.
struct Statistics {
    Summary summary;
    std::int64_t finiteCount = 0;
    std::int64_t zeroCount = 0;
    double mean = 0;
    /// Of the population.
    double deviation = 0;
    /// Bins of equal width from the least element to the greatest; one bin where those are the same.
    std::vector<std::int64_t> histogram;

    static Statistics of(const Tensor& tensor, int binCount = 32);

    /// The lower edge of a bin, or of the one after the last.
    double binEdge(int bin) const;
};

/// A host matrix in at most `rows` by `columns` cells. Each shows the most striking element that it
/// covers: a NaN, else the largest in magnitude.
Tensor shrinkMatrix(const Tensor& matrix, std::int64_t rows, std::int64_t columns);

} // namespace backstep
