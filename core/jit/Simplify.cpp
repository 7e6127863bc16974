#include "core/jit/Simplify.h"

#include "core/base/Error.h"
#include "core/primitives/Routine.h"

#include <cstring>
#include <map>
#include <numeric>

namespace backstep {
namespace {

/// Equal for instructions that compute the same.
Dims fingerprintOf(const prim::Instruction& instruction)
{
    Dims key{static_cast<int>(instruction.primitive),
             static_cast<int>(instruction.dtype),
             static_cast<int>(instruction.combine),
             instruction.onHost,
             instruction.step,
             instruction.argument,
             countOf(instruction.sizes),
             countOf(instruction.axes)};
    key.insert(key.end(), instruction.sizes.begin(), instruction.sizes.end());
    key.insert(key.end(), instruction.axes.begin(), instruction.axes.end());
    key.insert(key.end(), instruction.operands.begin(), instruction.operands.end());
    if (instruction.routine)
        std::ranges::copy(instruction.routine->fingerprint(), std::back_inserter(key));
    if (instruction.primitive != Primitive::Constant)
        return key;
    const Tensor& value = instruction.value;
    if (value.count() == 1) {
        const std::span<const std::byte> bits = value.bytes();
        key.insert(key.end(), 2, 0);
        std::memcpy(&key[key.size() - 2], bits.data(), bits.size());
    } else {
        key.insert(key.end(), {reinterpret_cast<std::intptr_t>(value.buffer().get()), value.offset()});
        key.insert(key.end(), value.strides().begin(), value.strides().end());
    }
    return key;
}

/// Computes a constant scalar now, so that it becomes a literal of the kernels that read it.
void foldScalar(prim::Trace& trace, int id)
{
    const prim::Instruction& instruction = trace[id];
    if (!instruction.isConstant || !instruction.onHost || elementCount(instruction.sizes) != 1 ||
        uniformLiteral(trace, id))
        return;
    try {
        const Tensor value = trace.read({trace, id});
        trace.rewrite(id) = {.primitive = Primitive::Constant,
                             .dtype = value.dtype(),
                             .sizes = value.sizes().vec(),
                             .value = value,
                             .onHost = true,
                             .isConstant = true};
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the plan fails in the same way, and names the node.
    }
}

/// Turns slices that are added side by side to zeros into one Concat. The gradient of a tensor that was cut into
/// parts is a chain of such additions, each a pass of its own.
/// `lengthsWritten` adds up each chain as it grows, so that a long one is walked once, when it could be whole.
void joinAddedSlices(prim::Trace& trace, int id, Dims& lengthsWritten)
{
    const int axis = trace[id].axis();
    const std::int64_t before = lengthsWritten[trace[id].operands[0]];
    const std::int64_t length = trace[trace[id].operands[2]].sizes[axis];
    lengthsWritten[id] = std::min(before, trace[id].sizes[axis]) + length;
    if (lengthsWritten[id] != trace[id].sizes[axis])
        return;
    std::multimap<std::int64_t, int> parts;
    int base = id;
    for (; trace[base].primitive == Primitive::Update; base = trace[base].operands[0]) {
        const prim::Instruction& write = trace[base];
        const Tensor* start = uniformLiteral(trace, write.operands[1]);
        if (write.combine != Combine::Add || write.axis() != axis || write.step != 1 || !start)
            return;
        const std::int64_t first = start->toInts().front();
        parts.emplace(first < 0 ? first + write.sizes[axis] : first, write.operands[2]);
    }
    std::vector<int> operands;
    std::int64_t end = 0;
    for (const auto& [start, part] : parts) {
        if (start != end)
            return;
        end += trace[part].sizes[axis];
        operands.push_back(part);
    }
    if (end != trace[id].sizes[axis] || !isFilledWithZero(trace, base))
        return;
    prim::Instruction& joined = trace.rewrite(id);
    joined.primitive = Primitive::Concat;
    joined.operands = std::move(operands);
    joined.combine = Combine::Replace;
}

} // namespace

std::vector<int> simplify(prim::Trace& trace, ArrayRef<int> results)
{
    std::vector<int> roots = results.vec();
    for (const prim::Trace::Expectation& expectation : trace.expectations())
        roots.push_back(expectation.instruction);
    const std::vector<bool> isLive = sourcesOf(trace, roots);
    std::vector<int> replacement(trace.size());
    std::iota(replacement.begin(), replacement.end(), 0);
    std::map<Dims, int> known;
    Dims lengthsWritten(trace.size());
    for (int id = 0; id < countOf(replacement); ++id) {
        if (!isLive[id])
            continue;
        prim::Instruction& instruction = trace.rewrite(id);
        for (int& operand : instruction.operands)
            operand = replacement[operand];
        if (instruction.primitive == Primitive::Detach || instruction.primitive == Primitive::Custom) {
            replacement[id] = instruction.operands.front();
            continue;
        }
        foldScalar(trace, id);
        if (instruction.primitive == Primitive::Update)
            joinAddedSlices(trace, id, lengthsWritten);
        replacement[id] = known.try_emplace(fingerprintOf(instruction), id).first->second;
    }
    std::vector<int> simplified;
    for (const int result : results)
        simplified.push_back(replacement[result]);
    return simplified;
}

} // namespace backstep
