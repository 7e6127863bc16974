#pragma once

#include "core/primitives/Trace.h"

namespace backstep {

/// A trace written again in real numbers, since kernels know no others. Its arguments and results are those of the
/// source, with each complex one as pairs (`Tensor::asPairs`).
struct RealTrace {
    RealTrace(const prim::Trace& source, ArrayRef<int> sourceResults,
              ArrayRef<prim::Trace::Expectation> sourceExpectations);

    static bool isNeededFor(const prim::Trace& source);

    prim::Trace trace{{}};
    std::vector<int> results;
    std::vector<prim::Trace::Expectation> expectations;
};

} // namespace backstep
