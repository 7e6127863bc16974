// The routines that filters and beam searches call on every trip, for small operands. The rest is left to the CPU.

#include "core/primitives/Routine.h"
#include "gpu/codegen/ProgramBuilder.h"

#include <bit>

namespace backstep::gpu {
namespace {

/// Counting costs the square of a row's length, so beyond this the CPU is faster.
constexpr std::int64_t longestSortedRow = 4096;

/// A shader, with what it needs to know of an entry.
struct RoutineShader {
    std::string_view file;
    std::int64_t threadsPerEntry = 1;
    /// An upper bound for one thread.
    std::int64_t loopIterations = 0;
    /// They follow the number of entries.
    Dims arguments;
};

std::optional<RoutineShader> shaderForRoutine(const Routine& routine)
{
    const std::int64_t rows = routine.operands.front().front();
    const std::int64_t columns = routine.operands.back().back();
    const auto team = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::min(columns, smallGroup)));
    const std::int64_t turns = divideUp(columns, team) + 1;
    switch (routine.kind) {
    case Routine::Kind::Lu:
        return {{"lu.glsl", team, (std::min(rows, columns) + 2) * (rows + 3) * (turns + 1), {team, rows, columns}}};
    case Routine::Kind::Cholesky: return {{"cholesky.glsl", team, (rows + 1) * (rows + 3) * turns, {team, rows}}};
    case Routine::Kind::TriangularSolve:
        return {{"substitution.glsl",
                 columns,
                 (rows + 2) * (rows + 2) / 2,
                 {rows, columns, routine.options[0], routine.options[1]}}};
    case Routine::Kind::RowOrder:
        return {{"order.glsl", routine.resultLength(), rows + 1, {rows, routine.resultLength()}}};
    case Routine::Kind::Sort:
        if (rows > longestSortedRow)
            return std::nullopt;
        return {{"sort.glsl", rows, rows + 1, {rows, routine.resultLength(), routine.options[0]}}};
    default: return std::nullopt;
    }
}

} // namespace

void ProgramBuilder::addRoutine(const LibraryKernel& kernel)
{
    const Routine& routine = *kernel.routine;
    std::optional<RoutineShader> shader = shaderForRoutine(routine);
    require(shader.has_value());
    if (!shader)
        return;
    const std::int64_t entries = elementCount(kernel.batch);
    Stage stage{.shader = shader->file,
                .outerSizes = kernel.batch,
                .arguments = std::move(shader->arguments),
                .groups = groupsFor(entries * shader->threadsPerEntry, plainGroup()),
                .work = shader->loopIterations * workOfMemoryAccess,
                .loopIterations = shader->loopIterations};
    stage.arguments.insert(stage.arguments.begin(), entries);
    const DType dtype = kernel.operands.front().dtype;
    stage.define("ELEMENT", dtype);
    stage.define("IS_NAN(x)", isFloat(dtype) ? "isNan(x)" : "false");

    const auto rank = std::ssize(kernel.batch);
    for (std::size_t position = 0; position < kernel.operands.size(); ++position) {
        const Dims& strides = kernel.operands[position].strides;
        Dims sizes = kernel.batch;
        sizes.insert(sizes.end(), routine.operands[position].begin(), routine.operands[position].end());
        stage.operands.push_back(
            {bind(sizes, strides), {strides.begin(), strides.begin() + rank}, {}, {strides[rank], strides.back()}});
    }
    stage.operands.push_back(
        {.slot = bindRowMajor({entries, routine.resultLength()}), .isWritten = true, .isCoherent = true});
    append(std::move(stage), plainGroup());
}

} // namespace backstep::gpu
