#pragma once

#include "core/jit/Kernel.h"

namespace backstep {

/// A kernel of any kind but a fused one, as nested loops in which each binding moves by a stride. This is all that
/// dividing it among replicas needs to know.
struct IndexSpace {
    enum class Axis : std::uint8_t {
        Parallel,    ///< Its positions write different elements, and do not depend on each other.
        Summed,      ///< Its positions add to the same elements.
        Indivisible, ///< A running sum, another reduction, or the axis that indices point into.
    };

    explicit IndexSpace(const Kernel& kernel);

    /// Whether the kernel replaces each of this many elements of a binding that it writes.
    bool overwritesAll(int binding, std::int64_t count) const;

    Dims sizes;
    std::vector<Axis> axes;
    /// By binding.
    std::vector<Access> accesses;
    int firstWritten = 0;
    /// Its elements, or its products.
    double work = 1;
    /// It only copies and adds, so it can be applied to each term of a sum.
    bool isLinear = false;
    bool keepsOldElements = false;
};

/// One replica's positions along an axis: `length` of every `period`, from `first`.
struct AxisPart {
    int axis = 0;
    std::int64_t period = 1;
    std::int64_t first = 0;
    std::int64_t length = 1;
};

/// The kernel that does that part of the work of `kernel`. `local` is its index space, with the size and the strides
/// that the replica has. Elements keep their positions in the whole, and so their random numbers.
Kernel partOfKernel(const Kernel& kernel, const IndexSpace& local, const AxisPart& part);

} // namespace backstep
