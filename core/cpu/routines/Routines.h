#pragma once

#include "core/cpu/Workers.h"
#include "core/primitives/Routine.h"

#include <span>

namespace backstep::cpu {

/// One entry of a batch, as a routine sees it.
struct Entry {
    /// Each is row-major, and may be empty.
    std::span<const std::byte* const> operands;
    std::byte* results = nullptr;
    /// Null while the threads are busy with other entries. No result may depend on them.
    Workers* workers = nullptr;

    template <typename T>
    const T* operand(int position) const
    {
        return reinterpret_cast<const T*>(operands[position]);
    }
    /// The start of the first. The others follow it.
    template <typename T>
    T* result() const
    {
        return reinterpret_cast<T*>(results);
    }
};

/// Computes an entry. Several threads may call it at once.
using EntryFunction = std::function<void(const Entry&)>;

// These prepare a routine for operands of `dtype`, once for each kernel. The routine outlives what they give.
EntryFunction prepareFourier(const Routine& routine, DType dtype);
EntryFunction prepareDecomposition(const Routine& routine, DType dtype);
EntryFunction prepareElimination(const Routine& routine, DType dtype);
EntryFunction prepareSort(const Routine& routine, DType dtype);

} // namespace backstep::cpu
