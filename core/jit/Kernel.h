#pragma once

#include "core/primitives/Primitive.h"
#include "core/tensor/Layout.h"

#include <array>
#include <variant>

/// What a device is asked to do. A kernel fixes types, sizes and strides; buffers and offsets come
/// with each launch. No kernel has an empty result, though it may reduce or contract over nothing.
namespace backstep {

/// How a kernel reaches one operand: a stride for each of the kernel's axes.
struct Access {
    DType dtype = DType::Float32;
    Dims strides;
};

/// One step in the work on a single element.
struct ScalarOp {
    /// Elementwise, or Input, or Constant.
    Primitive primitive = Primitive::Input;
    /// Of the result.
    DType dtype = DType::Float32;
    /// Earlier steps, then -1. For Input, the first is a position among the formula's inputs.
    std::array<int, 3> operands{-1, -1, -1};
    /// A Constant's value: `real` for a float dtype, else `integer`.
    double real = 0;
    std::int64_t integer = 0;
};

/// Fused elementwise work over the index space `sizes`, of any rank from 0. Each step rounds to its dtype.
struct Formula {
    Dims sizes;
    std::vector<Access> inputs;
    std::vector<ScalarOp> steps;
};

/// Bindings: the formula's inputs, then the outputs. An output may be exactly the memory of an input.
/// Copies, fills, joins and slice writes are maps too, with strided outputs.
struct MapKernel {
    struct Output {
        int step = 0;
        Access access;
    };

    Formula formula;
    std::vector<Output> outputs;
};

/// Reduces the formula's last step over `axes`, which ascend. Bindings: the formula's inputs, then a
/// row-major result.
struct ReduceKernel {
    Primitive primitive = Primitive::ReduceSum;
    Formula formula;
    Dims axes;
};

/// Inclusive running sum. Bindings: the input, a row-major result.
struct ScanKernel {
    Dims sizes;
    int axis = 0;
    Access input;
};

/// [batch..., m, k] times [batch..., k, n], of floats or integers. Bindings: left, right, a row-major result.
struct MatMulKernel {
    Dims batch;
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
    Access left;
    Access right;
};

/// What gathers and scatters share. `sizes` are the index's; the indexed tensor has the same but for
/// `axisSize` along `axis`. Indices are int32 or int64, and a negative one counts from the end. One
/// out of range touches nothing and is a fault: see `Device::checkFaults`.
struct Indexing {
    Dims sizes;
    int axis = 0;
    std::int64_t axisSize = 0;
    Access indexed;
    Access index;
};

/// Bindings: the indexed tensor, the index, a row-major result.
struct GatherKernel {
    Indexing indexing;
};

/// Writes in ascending order along the axis. Bindings: the index, the values, the indexed tensor.
struct ScatterKernel {
    Indexing indexing;
    Access values;
    Combine combine = Combine::Replace;
};

using Kernel = std::variant<MapKernel, ReduceKernel, ScanKernel, MatMulKernel, GatherKernel, ScatterKernel>;

/// How many of a kernel's bindings, counted from the end, it writes.
inline int writtenCount(const Kernel& kernel)
{
    const auto* map = std::get_if<MapKernel>(&kernel);
    return map ? countOf(map->outputs) : 1;
}

} // namespace backstep
