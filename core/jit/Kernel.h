#pragma once

#include "core/primitives/Primitive.h"
#include "core/tensor/Layout.h"

#include <array>
#include <memory>
#include <variant>

/// What a device is asked to do. A kernel fixes types, sizes and strides; buffers and offsets come
/// with each launch. No kernel has an empty result, though it may reduce or contract over nothing, and none has a
/// narrow dtype.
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

/// Calls a routine for each entry of a batch. Bindings: the operands, then a row-major result with a row for each
/// entry.
struct LibraryKernel {
    std::shared_ptr<const Routine> routine;
    Dims batch;
    /// Over the axes of the batch, and then those of an entry.
    std::vector<Access> operands;
    /// Of the result.
    DType dtype = DType::Float32;
};

/// A reduction or a product, and then a map over the elements of its result, in row-major order. The map's sizes may
/// be any with as many elements. Bindings: the head's inputs, the map's inputs but for `fedInput`, the head's
/// result, the map's outputs. An output may be exactly the memory of an input of the map, but of none of the head.
struct FusedKernel {
    std::variant<ReduceKernel, MatMulKernel> head;
    MapKernel tail;
    /// The input of the map that is the head's result.
    int fedInput = 0;
};

using Kernel = std::variant<MapKernel, ReduceKernel, ScanKernel, MatMulKernel, GatherKernel, ScatterKernel,
                            LibraryKernel, FusedKernel>;

/// How many of a kernel's bindings, counted from the end, it writes.
inline int writtenCount(const Kernel& kernel)
{
    if (const auto* fused = std::get_if<FusedKernel>(&kernel))
        return 1 + countOf(fused->tail.outputs);
    const auto* map = std::get_if<MapKernel>(&kernel);
    return map ? countOf(map->outputs) : 1;
}

/// Kernels that run in order, trip after trip, over the same buffers. It rounds as `Precision::Fast`.
/// Two bindings share no element unless both are only read.
struct LoopKernel {
    /// A binding of a step, which may move from trip to trip. One that stays is a weight, a temporary, or a carried
    /// value that is updated in place.
    struct Operand {
        /// Among those of the loop.
        int binding = 0;
        std::int64_t offset = 0;
        /// May be negative.
        std::int64_t stride = 0;
        /// 1 where a carried value is written for the next trip, else 0.
        int lead = 0;
        /// Whether it goes back and forth between two places.
        bool alternates = false;

        /// From the offset of the binding, in elements.
        std::int64_t offsetOn(std::int64_t trip) const
        {
            return offset + stride * (alternates ? (trip + lead) & 1 : trip + lead);
        }

        bool operator==(const Operand&) const = default;
    };

    struct Step {
        Kernel kernel;
        std::vector<Operand> operands;
    };

    std::vector<Step> steps;
    int bindingCount = 0;
    /// A bool that each trip writes to a place of its own. The first trip that writes false is the last that counts.
    /// No trip of such a loop overwrites an earlier one's results, so a device may run on before it looks.
    std::optional<Operand> condition;
};

} // namespace backstep
