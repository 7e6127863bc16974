#pragma once

#include "core/jit/Kernel.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// A trace turned into kernels over numbered storage, for no device in particular.
struct Schedule {
    /// When and where a step runs. Every check that can reject a plan's arguments runs before the device starts.
    enum class Phase : std::uint8_t { Once, Host, Device };

    struct Storage {
        DType dtype = DType::Float32;
        std::int64_t count = 0;
        Phase phase = Phase::Device;
        /// The plan's argument that provides it, or -1.
        int argument = -1;
        /// Or the literal that does.
        Tensor constant;
    };

    /// Elements in a storage. `shift`, unless -1, names an offset that is worked out on each run.
    struct View {
        Layout layout;
        int storage = -1;
        std::int64_t offset = 0;
        int shift = -1;
    };

    struct Launch {
        Kernel kernel;
        std::vector<View> bindings;
        /// For a plain copy whose source is not read again: take its buffer instead, if nobody shares it.
        bool mayTakeOver = false;
        /// The `Instruction::origin`s whose work it does.
        std::vector<int> origins;
    };

    /// Checks where a slice starts, and sets the shift `result` to `base` plus its offset.
    struct Shift {
        int result = 0;
        int base = -1;
        View start;
        Layout sliced;
        int axis = 0;
        /// From the first element to the last.
        std::int64_t span = 0;
    };

    struct Expect {
        View actual;
        Tensor expected;
    };

    struct Fetch {
        int argument = 0;
        int storage = 0;
    };

    using Step = std::variant<Launch, Shift, Expect, Fetch>;

    std::vector<Storage> storages;
    int shiftCount = 0;
    /// By phase.
    std::array<std::vector<Step>, 3> steps;
    /// Only these may be complex. Their offsets count real numbers all the same.
    std::vector<View> results;

    std::vector<Step>& stepsOf(Phase phase) { return steps.at(static_cast<std::size_t>(phase)); }
    const std::vector<Step>& stepsOf(Phase phase) const { return steps.at(static_cast<std::size_t>(phase)); }
};

/// The offset of a slice that starts at `start`, negative from the end. Fails if it leaves the tensor.
std::int64_t sliceOffset(const Layout& sliced, int axis, std::int64_t start, std::int64_t span);

} // namespace backstep
