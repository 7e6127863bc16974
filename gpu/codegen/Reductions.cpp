#include "gpu/codegen/FormulaSource.h"
#include "gpu/codegen/ProgramBuilder.h"

#include <fmt/core.h>

#include <bit>

namespace backstep::gpu {
namespace {

/// A lane is worth its share of the final joining only if it has this many elements to itself.
constexpr std::int64_t elementsWorthALane = 8;
constexpr std::int64_t mostElementsPerLane = 128;
/// Memory is read fastest when this many neighbouring threads read neighbouring elements.
constexpr std::int64_t coalescedThreads = 16;

std::uint64_t identityBits(Primitive reduction, DType dtype)
{
    ScalarOp identity{.dtype = dtype};
    if (reduction == Primitive::ReduceProduct) {
        identity.real = 1;
        identity.integer = 1;
    } else if (reduction != Primitive::ReduceSum) {
        const bool isMax = reduction == Primitive::ReduceMax;
        identity.real = (isMax ? -1 : 1) * std::numeric_limits<double>::infinity();
        visitDType(dtype, [&]<typename T>(T) {
            if constexpr (std::is_integral_v<T>)
                identity.integer = isMax ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
        });
    }
    return constantBits(identity);
}

std::string_view combiningFunction(Primitive reduction)
{
    switch (reduction) {
    case Primitive::ReduceSum: return "add";
    case Primitive::ReduceProduct: return "multiply";
    case Primitive::ReduceMax: return "maximum";
    default: return "minimum";
    }
}

std::int64_t powerOfTwoFrom(std::int64_t count)
{
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// The last axis that is longer than 1 among the reduced or the kept ones, or -1.
int fastestAxis(const ReduceKernel& kernel, bool isReduced)
{
    int axis = countOf(kernel.formula.sizes) - 1;
    while (axis >= 0 && (kernel.formula.sizes[axis] <= 1 || std::ranges::binary_search(kernel.axes, axis) != isReduced))
        --axis;
    return axis;
}

/// Whether neighbouring threads had better take neighbouring outputs than neighbouring elements of one output.
/// Without a look at the strides, it supposes row-major inputs.
bool runsDownColumns(const ReduceKernel& kernel, bool looksAtStrides)
{
    const int kept = fastestAxis(kernel, false);
    const int reduced = fastestAxis(kernel, true);
    if (!looksAtStrides || kept < 0 || reduced < 0)
        return kept > reduced;
    const auto scatteredInputs = [&](int axis) {
        return std::ranges::count_if(kernel.formula.inputs,
                                     [&](const Access& input) { return std::abs(input.strides[axis]) > 1; });
    };
    return std::pair(scatteredInputs(kept), reduced) < std::pair(scatteredInputs(reduced), kept);
}

/// Threads that share one chunk of one output: enough to keep `threadsAtOnce` busy, to read memory well, and to
/// need only one chunk.
std::int64_t lanesFor(std::int64_t outputs, std::int64_t length, bool downColumns, std::int64_t groupSize,
                      std::int64_t threadsAtOnce)
{
    const std::int64_t wanted = std::max(
        {divideUp(threadsAtOnce, outputs), divideUp(length, mostElementsPerLane), downColumns ? 1 : coalescedThreads});
    const std::int64_t most = downColumns ? groupSize / std::min(powerOfTwoFrom(outputs), coalescedThreads) : groupSize;
    return powerOfTwoFrom(std::min({wanted, divideUp(length, elementsWorthALane), most}));
}

} // namespace

void ProgramBuilder::addHead(const ReduceKernel& kernel, const FusedKernel* fused)
{
    const Slots inputs = bindInputs(kernel.formula);
    addReduction(kernel, inputs, bindDestination(splitAxes(kernel.formula.sizes, kernel.axes).first, fused));
}

/// The lanes and chunks fix the order of a sum, so an exact kernel chooses them without its strides. Which thread
/// is which lane changes no bit.
void ProgramBuilder::addReduction(const ReduceKernel& kernel, const Slots& inputs, Destination destination)
{
    const Formula& formula = kernel.formula;
    const DType dtype = formula.steps.back().dtype;
    const auto [keptSizes, reducedSizes] = splitAxes(formula.sizes, kernel.axes);
    const std::int64_t outputs = elementCount(keptSizes);
    const std::int64_t length = elementCount(reducedSizes);
    const std::int64_t largeGroup = m_soleGroup.value_or(m_tuning.largeGroup);
    const std::int64_t lanes =
        lanesFor(outputs, length, runsDownColumns(kernel, m_precision == Precision::Fast), largeGroup, threadsAtOnce());
    const std::int64_t chunkLength = lanes * mostElementsPerLane;
    const std::int64_t chunks = std::max<std::int64_t>(divideUp(length, chunkLength), 1);
    const std::int64_t threads = chunks * outputs * lanes;
    const std::int64_t groupSize = threads <= smallGroup ? plainGroup() : largeGroup;
    const std::int64_t laneStride = runsDownColumns(kernel, true) ? groupSize / lanes : 1;
    const int target = chunks == 1 ? destination.slot : addScratch(dtype, chunks * outputs);

    Stage stage{.shader = "reduce.glsl",
                .arguments = {outputs, length, chunks, chunkLength, lanes, laneStride},
                .groups = groupsFor(threads, groupSize),
                .sharedBytes = groupSize * std::max<std::int64_t>(static_cast<std::int64_t>(elementSize(dtype)), 4)};
    const std::string body = addFormula(stage, formula, inputs, kernel.axes);
    stage.functions = fmt::format("ELEMENT OWN(formula)(Index outer, Index inner)\n{{\n{}    return v{};\n}}\n", body,
                                  formula.steps.size() - 1);
    stage.define("ELEMENT", dtype);
    stage.define("COMBINE", std::string(combiningFunction(kernel.primitive)));
    stage.define("RESULT", std::to_string(stage.operands.size()));
    stage.define("IDENTITY", std::to_string(stage.constants.size()));
    stage.operands.push_back({.slot = target, .isWritten = true});
    stage.constants.push_back(identityBits(kernel.primitive, dtype));

    const std::int64_t steps = std::min(divideUp(length, lanes), mostElementsPerLane);
    const std::int64_t joins = std::countr_zero(static_cast<std::uint64_t>(lanes));
    stage.work = stage.work * steps + (joins + 1) * workOfMemoryAccess;
    stage.loopIterations = (stage.loopIterations + 1) * (steps + 1) + joins + 2;
    if (chunks == 1) {
        append(std::move(stage), groupSize, std::move(destination.epilogue));
    } else {
        append(std::move(stage), groupSize);
        addJoin(kernel.primitive, dtype, {chunks, outputs}, target, std::move(destination));
    }
}

void ProgramBuilder::addJoin(Primitive reduction, DType dtype, const Dims& sizes, int partials, Destination destination)
{
    const Formula formula{sizes, {{dtype, rowMajorStrides(sizes)}}, {inputStep(dtype, 0)}};
    addReduction({reduction, formula, {0}}, {partials}, std::move(destination));
}

} // namespace backstep::gpu
