#include "gpu/Program.h"

#include "gpu/CommandQueue.h"
#include "gpu/FormulaSource.h"

#include <fmt/core.h>

#include <bit>

namespace backstep::gpu {
namespace {

/// Lavapipe silently ends a thread's loops after 65,535 iterations in all. The lengths below keep every
/// thread well under that, which also keeps any one workgroup short.
constexpr std::int64_t loopBudget = 60000;
constexpr std::int64_t reduceStepsPerLane = 64;
constexpr std::int64_t scanChunkLength = 256;
constexpr std::int64_t scatterStepsPerPass = 2048;
constexpr std::int64_t matMulDepthPerPass = 2048;

/// A lane is worth its share of the final joining only if it has this many elements to itself.
constexpr std::int64_t elementsWorthALane = 16;
/// For reductions down columns, where neighbouring threads should read neighbouring columns.
constexpr std::int64_t columnLanes = 8;
constexpr std::int64_t matMulTile = 32;
/// A product with fewer rows or columns would leave most of a tile empty.
constexpr std::int64_t narrowestTiledProduct = 8;
constexpr std::int64_t workOfMemoryAccess = 16;

Dims withoutAxis(Dims values, int axis)
{
    values.erase(values.begin() + axis);
    return values;
}

Dims withValueAt(Dims values, int axis, std::int64_t value)
{
    values[axis] = value;
    return values;
}

Dims extended(Dims values, DimsRef more)
{
    values.insert(values.end(), more.begin(), more.end());
    return values;
}

/// Splits sizes or strides into those of the kept axes and those of the reduced ones.
std::pair<Dims, Dims> splitAxes(DimsRef values, DimsRef reducedAxes)
{
    std::pair<Dims, Dims> parts;
    for (int axis = 0; axis < countOf(values); ++axis)
        (std::ranges::binary_search(reducedAxes, axis) ? parts.second : parts.first).push_back(values[axis]);
    return parts;
}

/// An operand that threads walk along `axis` themselves.
Pass::Operand lineOperand(int slot, const Dims& strides, int axis)
{
    return {.slot = slot, .outerStrides = withoutAxis(strides, axis), .steps = {strides[axis]}};
}

ScalarOp inputStep(DType dtype, int input)
{
    return {.primitive = Primitive::Input, .dtype = dtype, .operands = {input, -1, -1}};
}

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

std::string_view glslVectorType(DType dtype)
{
    switch (dtype) {
    case DType::Int32: return "ivec4";
    case DType::Int64: return "i64vec4";
    case DType::Float32: return "vec4";
    default: return "dvec4";
    }
}

/// Threads that share one chunk of one output.
std::int64_t lanesFor(const ReduceKernel& kernel, std::int64_t outputs, std::int64_t length)
{
    const bool keepsLastAxis = kernel.axes.empty() || kernel.axes.back() + 1 < countOf(kernel.formula.sizes);
    const auto useful = std::bit_ceil(static_cast<std::uint64_t>(divideUp(length, elementsWorthALane)));
    return std::min(static_cast<std::int64_t>(useful), keepsLastAxis && outputs >= groupSize ? columnLanes : groupSize);
}

class ProgramBuilder {
public:
    std::optional<Program> finish() { return m_isPossible ? std::optional(std::move(m_program)) : std::nullopt; }

    void add(const MapKernel& kernel)
    {
        const Formula& formula = kernel.formula;
        const std::int64_t count = elementCount(formula.sizes);
        Pass pass{.shader = "map.glsl", .arguments = {count}, .groups = groupsFor(count)};
        std::string body = addFormula(pass, formula, bindInputs(formula), {}, 1);
        for (const MapKernel::Output& output : kernel.outputs) {
            // A plain copy keeps every bit.
            const bool isCopy = formula.steps[output.step].primitive == Primitive::Input;
            body += fmt::format("    store({0}, OUTER_OFFSET({0}, outer), {1}(v{2}));\n", pass.operands.size(),
                                isCopy ? "" : "canonical", output.step);
            pass.operands.push_back({bind(formula.sizes, output.access.strides), output.access.strides});
            pass.workPerThread += workOfMemoryAccess;
        }
        pass.functions = fmt::format("void mapElement(Index outer)\n{{\n{}}}\n", body);
        append(std::move(pass));
    }

    void add(const ReduceKernel& kernel)
    {
        const std::vector<int> inputs = bindInputs(kernel.formula);
        addReduction(kernel, inputs, bindRowMajor(splitAxes(kernel.formula.sizes, kernel.axes).first));
    }

    void add(const ScanKernel& kernel)
    {
        const int source = bind(kernel.sizes, kernel.input.strides);
        addScan(kernel, source, bindRowMajor(kernel.sizes));
    }

    void add(const MatMulKernel& kernel)
    {
        const int left = bind(extended(kernel.batch, {kernel.m, kernel.k}), kernel.left.strides);
        const int right = bind(extended(kernel.batch, {kernel.k, kernel.n}), kernel.right.strides);
        const int result = bindRowMajor(extended(kernel.batch, {kernel.m, kernel.n}));
        if (std::min(kernel.m, kernel.n) < narrowestTiledProduct || kernel.k == 0)
            addReduction(asReduction(kernel), {left, right}, result);
        else
            addTiledProduct(kernel, left, right, result);
    }

    void add(const GatherKernel& kernel)
    {
        const Indexing& indexing = kernel.indexing;
        const Dims& strides = indexing.indexed.strides;
        const std::int64_t count = elementCount(indexing.sizes);
        Pass pass = indexingPass("gather.glsl", indexing);
        pass.outerSizes = indexing.sizes;
        pass.operands = {{bindIndexed(indexing), withValueAt(strides, indexing.axis, 0), {}, {strides[indexing.axis]}},
                         {bind(indexing.sizes, indexing.index.strides), indexing.index.strides},
                         {bindRowMajor(indexing.sizes)}};
        pass.arguments = {count, indexing.axis, indexing.axisSize};
        pass.groups = groupsFor(count);
        append(std::move(pass));
    }

    void add(const ScatterKernel& kernel)
    {
        const Indexing& indexing = kernel.indexing;
        const int axis = indexing.axis;
        Pass pass = indexingPass("scatter.glsl", indexing);
        pass.outerSizes = withoutAxis(indexing.sizes, axis);
        pass.operands = {lineOperand(bind(indexing.sizes, indexing.index.strides), indexing.index.strides, axis),
                         lineOperand(bind(indexing.sizes, kernel.values.strides), kernel.values.strides, axis),
                         lineOperand(bindIndexed(indexing), indexing.indexed.strides, axis)};
        const std::int64_t lines = elementCount(pass.outerSizes);
        const std::int64_t length = indexing.sizes[axis];
        pass.groups = groupsFor(lines);
        pass.workPerThread *= std::min(length, scatterStepsPerPass);
        for (std::int64_t first = 0; first < length && m_isPossible; first += scatterStepsPerPass) {
            const std::int64_t end = std::min(first + scatterStepsPerPass, length);
            pass.arguments = {lines, axis, indexing.axisSize, first, end, kernel.combine == Combine::Add ? 1 : 0};
            append(pass);
        }
    }

    void addSummary(const Layout& layout)
    {
        const std::int64_t count = elementCount(layout.sizes);
        const std::int64_t steps = std::max(reduceStepsPerLane, divideUp(count, groupSize * maxSummaryRecords));
        const std::int64_t groups = divideUp(count, steps * groupSize);
        Pass pass{.shader = "summary.glsl",
                  .outerSizes = layout.sizes,
                  .operands = {{bind(layout.sizes, layout.strides), layout.strides}, {bindRowMajor({groups})}},
                  .arguments = {count, steps * groupSize},
                  .groups = groups,
                  .workPerThread = std::min(steps, divideUp(count, groupSize)) * 4 * workOfMemoryAccess};
        pass.define("ELEMENT", layout.dtype);
        append(std::move(pass));
    }

private:
    void require(bool condition) { m_isPossible = m_isPossible && condition; }

    std::int64_t groupsFor(std::int64_t threads)
    {
        require(threads <= largestCount);
        return divideUp(threads, groupSize);
    }

    /// Declares the next binding. All come before the first scratch buffer.
    int bind(DimsRef sizes, DimsRef strides)
    {
        assert(m_program.scratch.empty());
        m_program.reaches.push_back(Reach::of(sizes, strides));
        require(m_program.reaches.back().count <= largestCount);
        return countOf(m_program.reaches) - 1;
    }

    int bindRowMajor(DimsRef sizes) { return bind(sizes, rowMajorStrides(sizes)); }

    int bindIndexed(const Indexing& indexing)
    {
        return bind(withValueAt(indexing.sizes, indexing.axis, indexing.axisSize), indexing.indexed.strides);
    }

    std::vector<int> bindInputs(const Formula& formula)
    {
        std::vector<int> slots;
        slots.reserve(formula.inputs.size());
        for (const Access& input : formula.inputs)
            slots.push_back(bind(formula.sizes, input.strides));
        return slots;
    }

    int addScratch(DType dtype, std::int64_t count)
    {
        m_program.scratch.push_back({dtype, count});
        return countOf(m_program.reaches) + countOf(m_program.scratch) - 1;
    }

    void append(Pass pass)
    {
        require(std::ranges::all_of(pass.arguments, [](std::int64_t value) { return value <= largestCount; }));
        if (!m_isPossible)
            return;
        m_program.usesFloat64 = m_program.usesFloat64 || pass.usesFloat64;
        m_program.passes.push_back(encode(std::move(pass)));
        require(m_program.passes.back().parameters.size() <= CommandQueue::maxParameterBytes);
    }

    /// Gives the pass its spaces and first operands, and returns the statements.
    std::string addFormula(Pass& pass, const Formula& formula, const std::vector<int>& inputs, DimsRef reducedAxes,
                           std::int64_t elementsPerThread)
    {
        FormulaSource source = FormulaSource::of(formula, !reducedAxes.empty());
        require(source.isSupported && source.loopIterations * elementsPerThread <= loopBudget);
        m_program.canFault = m_program.canFault || source.canFault;
        pass.usesFloat64 = pass.usesFloat64 || source.usesFloat64;
        pass.constants = std::move(source.constants);
        pass.workPerThread += (source.work + countOf(inputs) * workOfMemoryAccess) * elementsPerThread;
        std::tie(pass.outerSizes, pass.innerSizes) = splitAxes(formula.sizes, reducedAxes);

        const auto addOperand = [&](int slot, DimsRef strides) {
            auto [outer, inner] = splitAxes(strides, reducedAxes);
            pass.operands.push_back({slot, std::move(outer), std::move(inner)});
        };
        for (int input = 0; input < countOf(inputs); ++input)
            addOperand(inputs[input], formula.inputs[input].strides);
        if (source.usesIota) {
            require(elementCount(formula.sizes) <= largestCount);
            addOperand(Pass::Operand::noMemory, rowMajorStrides(formula.sizes));
        }
        return std::move(source.statements);
    }

    /// A long reduction leaves a partial result for each chunk, and those are reduced in turn.
    void addReduction(const ReduceKernel& kernel, const std::vector<int>& inputs, int result)
    {
        const Formula& formula = kernel.formula;
        const DType dtype = formula.steps.back().dtype;
        const auto [keptSizes, reducedSizes] = splitAxes(formula.sizes, kernel.axes);
        const std::int64_t outputs = elementCount(keptSizes);
        const std::int64_t length = elementCount(reducedSizes);
        const std::int64_t lanes = lanesFor(kernel, outputs, length);
        const std::int64_t chunkLength = lanes * reduceStepsPerLane;
        const std::int64_t chunks = std::max<std::int64_t>(divideUp(length, chunkLength), 1);
        const int target = chunks == 1 ? result : addScratch(dtype, chunks * outputs);

        Pass pass{.shader = "reduce.glsl",
                  .arguments = {outputs, length, chunks, chunkLength, lanes},
                  .groups = groupsFor(chunks * outputs * lanes)};
        pass.define("ELEMENT", dtype);
        pass.define("COMBINE", combiningFunction(kernel.primitive));
        const std::int64_t steps = std::min(divideUp(length, lanes), reduceStepsPerLane);
        const std::string body = addFormula(pass, formula, inputs, kernel.axes, steps);
        pass.functions = fmt::format("ELEMENT formula(Index outer, Index inner)\n{{\n{}    return v{};\n}}\n", body,
                                     formula.steps.size() - 1);
        pass.operands.push_back({target});
        pass.constants.push_back(identityBits(kernel.primitive, dtype));
        append(std::move(pass));

        if (chunks > 1) {
            const Formula partials{{chunks, outputs}, {{dtype, {outputs, 1}}}, {inputStep(dtype, 0)}};
            addReduction({kernel.primitive, partials, {0}}, {target}, result);
        }
    }

    void addScan(const ScanKernel& kernel, int source, int result)
    {
        const DType dtype = kernel.input.dtype;
        const std::int64_t length = kernel.sizes[kernel.axis];
        const std::int64_t lines = elementCount(kernel.sizes) / length;
        const std::int64_t chunks = divideUp(length, scanChunkLength);
        Pass pass{.shader = "scan.glsl",
                  .outerSizes = withoutAxis(kernel.sizes, kernel.axis),
                  .operands = {lineOperand(source, kernel.input.strides, kernel.axis),
                               {},
                               lineOperand(result, rowMajorStrides(kernel.sizes), kernel.axis)},
                  // Adding to -0 changes nothing, not even a -0.
                  .constants = {constantBits({.dtype = dtype, .real = -0.0})},
                  .groups = groupsFor(chunks * lines),
                  .workPerThread = std::min(length, scanChunkLength) * 2 * workOfMemoryAccess};
        pass.define("ELEMENT", dtype);
        int& totals = pass.operands[1].slot;
        if (chunks > 1) {
            totals = addScratch(dtype, chunks * lines);
            pass.arguments = {lines, length, chunks, scanChunkLength, 1};
            append(pass);
            const int runningTotals = addScratch(dtype, chunks * lines);
            addScan({{chunks, lines}, 0, {dtype, {lines, 1}}}, totals, runningTotals);
            totals = runningTotals;
        }
        pass.arguments = {lines, length, chunks, scanChunkLength, 0};
        append(std::move(pass));
    }

    /// The sum over k of products in the space [batch..., m, k, n].
    static ReduceKernel asReduction(const MatMulKernel& kernel)
    {
        const DType dtype = kernel.left.dtype;
        const int batchRank = countOf(kernel.batch);
        Formula products{extended(kernel.batch, {kernel.m, kernel.k, kernel.n}),
                         {kernel.left, kernel.right},
                         {inputStep(dtype, 0), inputStep(dtype, 1), {Primitive::Mul, dtype, {0, 1, -1}}}};
        products.inputs[0].strides.push_back(0);
        products.inputs[1].strides.insert(products.inputs[1].strides.begin() + batchRank, 0);
        return {Primitive::ReduceSum, std::move(products), {batchRank + 1}};
    }

    void addTiledProduct(const MatMulKernel& kernel, int left, int right, int result)
    {
        const DType dtype = kernel.left.dtype;
        const std::size_t rank = kernel.batch.size();
        const DimsRef leftStrides = kernel.left.strides;
        const DimsRef rightStrides = kernel.right.strides;
        // An operand's steps are along m or n, then along k.
        Pass pass{
            .shader = "matmul.glsl",
            .outerSizes = kernel.batch,
            .operands = {{left, leftStrides.slice(0, rank).vec(), {}, {leftStrides[rank], leftStrides[rank + 1]}},
                         {right, rightStrides.slice(0, rank).vec(), {}, {rightStrides[rank + 1], rightStrides[rank]}},
                         {result}},
            .groups = elementCount(kernel.batch) * divideUp(kernel.m, matMulTile) * divideUp(kernel.n, matMulTile),
            .workPerThread = std::min(kernel.k, matMulDepthPerPass) * matMulTile * matMulTile / groupSize};
        pass.define("ELEMENT", dtype);
        pass.define("ELEMENT4", glslVectorType(dtype));
        pass.define("MULTIPLY_ADD(x, y, z)", isFloat(dtype) ? "fma(x, y, z)" : "(x * y + z)");
        for (std::int64_t first = 0; first < kernel.k && m_isPossible; first += matMulDepthPerPass) {
            pass.arguments = {kernel.m, kernel.n, first, std::min(first + matMulDepthPerPass, kernel.k)};
            append(pass);
        }
    }

    Pass indexingPass(std::string_view shader, const Indexing& indexing)
    {
        m_program.canFault = true;
        Pass pass{.shader = shader, .workPerThread = 3 * workOfMemoryAccess};
        pass.define("ELEMENT", indexing.indexed.dtype);
        pass.define("INDEX", indexing.index.dtype);
        return pass;
    }

    Program m_program;
    bool m_isPossible = true;
};

} // namespace

std::optional<Program> lower(const Kernel& kernel)
{
    ProgramBuilder builder;
    if (std::holds_alternative<FusedKernel>(kernel))
        return std::nullopt;
    std::visit(Overloaded{[](const FusedKernel&) {}, [&](const auto& kind) { builder.add(kind); }}, kernel);
    return builder.finish();
}

std::optional<Program> lowerSummary(const Layout& layout)
{
    ProgramBuilder builder;
    builder.addSummary(layout);
    return builder.finish();
}

} // namespace backstep::gpu
