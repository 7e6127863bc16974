#include "gpu/codegen/ProgramBuilder.h"

#include "gpu/codegen/FormulaSource.h"

#include <fmt/core.h>

#include <bit>

namespace backstep::gpu {
namespace {

constexpr std::int64_t scanChunkLength = 256;
constexpr std::int64_t scatterStepsPerPass = 2048;
constexpr std::int64_t summaryStepsPerThread = 64;
/// Threads of a scatter that share a line all read all its indices, so more than this gain nothing.
constexpr std::int64_t mostScatterParts = 16;
/// With fewer lines, the threads of a subgroup would belong to different parts, and take turns.
constexpr std::int64_t fewestLinesToPart = 32;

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

/// An operand that threads walk along `axis` themselves.
Stage::Operand lineOperand(int slot, const Dims& strides, int axis, bool isWritten = false)
{
    return {.slot = slot, .outerStrides = withoutAxis(strides, axis), .steps = {strides[axis]}, .isWritten = isWritten};
}

std::string mapFunction(std::string_view moreParameters, std::string_view statements)
{
    return fmt::format("void OWN(mapElement)(int position{})\n{{\n    Index outer = OUTER_INDEX(position);\n{}}}\n",
                       moreParameters, statements);
}

} // namespace

std::pair<Dims, Dims> splitAxes(DimsRef values, DimsRef reducedAxes)
{
    std::pair<Dims, Dims> parts;
    for (int axis = 0; axis < countOf(values); ++axis)
        (std::ranges::binary_search(reducedAxes, axis) ? parts.second : parts.first).push_back(values[axis]);
    return parts;
}

void ProgramBuilder::add(const Kernel& kernel)
{
    std::visit(Overloaded{[&](const MapKernel& map) { addMap(map); },
                          [&](const ReduceKernel& reduction) { addHead(reduction, nullptr); },
                          [&](const MatMulKernel& product) { addHead(product, nullptr); },
                          [&](const FusedKernel& fused) {
                              std::visit([&](const auto& head) { addHead(head, &fused); }, fused.head);
                          },
                          [&](const ScanKernel& scan) {
                              const int source = bind(scan.sizes, scan.input.strides);
                              addScan(scan, source, bindRowMajor(scan.sizes));
                          },
                          [&](const LibraryKernel& call) { addRoutine(call); },
                          [&](const GatherKernel& gather) { addGather(gather); },
                          [&](const ScatterKernel& scatter) { addScatter(scatter); }},
               kernel);
}

std::optional<Program> ProgramBuilder::finish()
{
    if (!m_isPossible)
        return std::nullopt;
    for (Pass& pass : m_passes) {
        m_program.usesFloat64 = m_program.usesFloat64 || std::ranges::any_of(pass.stages, &Stage::usesFloat64);
        m_program.passes.push_back(encode(std::move(pass), m_tuning));
        if (m_program.passes.back().parameters.size() > maxParameterBytes)
            return std::nullopt;
    }
    return std::move(m_program);
}

std::int64_t ProgramBuilder::groupsFor(std::int64_t threads, std::int64_t groupSize)
{
    require(threads <= largestCount);
    return divideUp(threads, groupSize);
}

int ProgramBuilder::bind(DimsRef sizes, DimsRef strides)
{
    m_program.memory.push_back({Reach::of(sizes, strides)});
    require(m_program.memory.back().reach.count <= largestCount);
    return countOf(m_program.memory) - 1;
}

int ProgramBuilder::bindIndexed(const Indexing& indexing)
{
    return bind(withValueAt(indexing.sizes, indexing.axis, indexing.axisSize), indexing.indexed.strides);
}

ProgramBuilder::Slots ProgramBuilder::bindInputs(const Formula& formula, int fed)
{
    Slots slots;
    for (int input = 0; input < countOf(formula.inputs); ++input)
        slots.push_back(input == fed ? Stage::Operand::noMemory : bind(formula.sizes, formula.inputs[input].strides));
    return slots;
}

ProgramBuilder::Destination ProgramBuilder::bindDestination(DimsRef sizes, const FusedKernel* fused)
{
    if (!fused)
        return {bindRowMajor(sizes)};
    const Formula& formula = fused->tail.formula;
    const Slots inputs = bindInputs(formula, fused->fedInput);
    const int result = bindRowMajor(sizes);
    Stage epilogue;
    std::string statements = addFormula(epilogue, formula, inputs, {}, {{fused->fedInput, "fed"}});
    statements += addOutputs(epilogue, fused->tail);
    epilogue.functions =
        mapFunction(fmt::format(", {} fed", glslType(formula.inputs[fused->fedInput].dtype)), statements);
    return {result, std::move(epilogue)};
}

int ProgramBuilder::addScratch(DType dtype, std::int64_t count)
{
    m_program.memory.push_back({{0, count}, dtype});
    require(count <= largestCount);
    return countOf(m_program.memory) - 1;
}

void ProgramBuilder::append(Stage stage, std::int64_t groupSize, std::optional<Stage> epilogue,
                            std::int64_t resultsPerThread)
{
    Pass pass{.groupSize = groupSize, .groups = stage.groups};
    if (epilogue) {
        stage.work += resultsPerThread * epilogue->work;
        stage.loopIterations += resultsPerThread * epilogue->loopIterations;
        pass.stages.push_back(std::move(*epilogue));
    }
    require(stage.loopIterations <= loopBudget &&
            std::ranges::all_of(stage.arguments, [](std::int64_t value) { return value <= largestCount; }));
    pass.work = stage.work;
    pass.trip = fmt::format("    run{}(groupNumber());\n", pass.stages.size());
    pass.stages.push_back(std::move(stage));
    m_passes.push_back(std::move(pass));
}

std::string ProgramBuilder::addFormula(Stage& stage, const Formula& formula, const Slots& inputs, DimsRef reducedAxes,
                                       const std::map<int, std::string>& variables)
{
    FormulaSource source = FormulaSource::of(formula, !reducedAxes.empty(), variables);
    require(source.isSupported);
    m_program.canFault = m_program.canFault || source.canFault;
    stage.usesFloat64 = stage.usesFloat64 || source.usesFloat64;
    stage.constants = std::move(source.constants);
    stage.work = source.work;
    stage.loopIterations = source.loopIterations;
    std::tie(stage.outerSizes, stage.innerSizes) = splitAxes(formula.sizes, reducedAxes);

    const auto addOperand = [&](int slot, DimsRef strides) {
        auto [outer, inner] = splitAxes(strides, reducedAxes);
        stage.operands.push_back({slot, std::move(outer), std::move(inner)});
    };
    for (int input = 0; input < countOf(inputs); ++input)
        addOperand(inputs[input], formula.inputs[input].strides);
    if (source.usesIota) {
        require(elementCount(formula.sizes) <= largestCount);
        addOperand(Stage::Operand::noMemory, rowMajorStrides(formula.sizes));
    }
    return std::move(source.statements);
}

std::string ProgramBuilder::addOutputs(Stage& stage, const MapKernel& kernel, const Registers& registers)
{
    std::string statements;
    for (int index = 0; index < countOf(kernel.outputs); ++index) {
        const auto& [step, access] = kernel.outputs[index];
        // A plain copy keeps every bit.
        const bool isCopy = kernel.formula.steps[step].primitive == Primitive::Input;
        const std::string value = fmt::format("{}(v{})", isCopy ? "" : "canonical", step);
        statements += fmt::format("    STORE({0}, OUTER_OFFSET({0}, outer), {1});\n", stage.operands.size(), value);
        for (auto [variable, end] = registers.outputs.equal_range(index); variable != end; ++variable)
            statements += fmt::format("    {} = {};\n", variable->second, value);
        stage.operands.push_back(
            {.slot = bind(kernel.formula.sizes, access.strides), .outerStrides = access.strides, .isWritten = true});
        stage.work += workOfMemoryAccess;
    }
    return statements;
}

void ProgramBuilder::addMap(const MapKernel& kernel, const Registers& registers)
{
    const std::int64_t count = elementCount(kernel.formula.sizes);
    Stage stage{.shader = "map.glsl", .arguments = {count}, .groups = groupsFor(count, plainGroup())};
    std::string statements;
    for (const auto& [input, variable] : registers.inputs)
        statements += fmt::format("    if (trip == 0) LOAD({0}, OUTER_OFFSET({0}, outer), {1});\n", input, variable);
    statements += addFormula(stage, kernel.formula, bindInputs(kernel.formula), {}, registers.inputs);
    statements += addOutputs(stage, kernel, registers);
    stage.functions = mapFunction("", statements);
    append(std::move(stage), plainGroup());
}

Stage ProgramBuilder::indexingStage(std::string_view shader, const Indexing& indexing)
{
    m_program.canFault = true;
    Stage stage{.shader = shader, .work = 3 * workOfMemoryAccess};
    stage.define("ELEMENT", indexing.indexed.dtype);
    stage.define("INDEX", indexing.index.dtype);
    return stage;
}

void ProgramBuilder::addGather(const GatherKernel& kernel)
{
    const Indexing& indexing = kernel.indexing;
    const Dims& strides = indexing.indexed.strides;
    const std::int64_t count = elementCount(indexing.sizes);
    Stage stage = indexingStage("gather.glsl", indexing);
    stage.outerSizes = indexing.sizes;
    stage.operands = {{bindIndexed(indexing), withValueAt(strides, indexing.axis, 0), {}, {strides[indexing.axis]}},
                      {bind(indexing.sizes, indexing.index.strides), indexing.index.strides},
                      {.slot = bindRowMajor(indexing.sizes), .isWritten = true}};
    stage.arguments = {count, indexing.axis, indexing.axisSize};
    stage.groups = groupsFor(count, plainGroup());
    append(std::move(stage), plainGroup());
}

void ProgramBuilder::addScatter(const ScatterKernel& kernel)
{
    const Indexing& indexing = kernel.indexing;
    const int axis = indexing.axis;
    Stage stage = indexingStage("scatter.glsl", indexing);
    stage.outerSizes = withoutAxis(indexing.sizes, axis);
    stage.operands = {lineOperand(bind(indexing.sizes, indexing.index.strides), indexing.index.strides, axis),
                      lineOperand(bind(indexing.sizes, kernel.values.strides), kernel.values.strides, axis),
                      lineOperand(bindIndexed(indexing), indexing.indexed.strides, axis, true)};
    const std::int64_t lines = elementCount(stage.outerSizes);
    const std::int64_t length = indexing.sizes[axis];
    const bool movesRows =
        Reach::of(stage.outerSizes, stage.operands[0].outerStrides).count * fewestLinesToPart <= lines;
    const std::int64_t useful =
        std::min({threadsAtOnce() / std::max<std::int64_t>(lines, 1), length, indexing.axisSize});
    const auto parts = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(useful, 1, movesRows ? mostScatterParts : 1)));
    stage.groups = groupsFor(parts * lines, plainGroup());
    stage.work *= std::clamp<std::int64_t>(length, 1, scatterStepsPerPass);
    stage.loopIterations = std::min(length, scatterStepsPerPass) + 1;
    for (std::int64_t first = 0; first < length && m_isPossible; first += scatterStepsPerPass) {
        const std::int64_t end = std::min(first + scatterStepsPerPass, length);
        stage.arguments = {
            lines, parts, axis, indexing.axisSize, first, end, static_cast<std::int64_t>(kernel.combine)};
        append(stage, plainGroup());
    }
}

void ProgramBuilder::addScan(const ScanKernel& kernel, int source, int result)
{
    const DType dtype = kernel.input.dtype;
    const std::int64_t length = kernel.sizes[kernel.axis];
    const std::int64_t lines = elementCount(kernel.sizes) / length;
    const std::int64_t chunks = divideUp(length, scanChunkLength);
    Stage stage{.shader = "scan.glsl",
                .outerSizes = withoutAxis(kernel.sizes, kernel.axis),
                .operands = {lineOperand(source, kernel.input.strides, kernel.axis),
                             {},
                             lineOperand(result, rowMajorStrides(kernel.sizes), kernel.axis, true)},
                // Adding to -0 changes nothing, not even a -0.
                .constants = {constantBits({.dtype = dtype, .real = -0.0})},
                .groups = groupsFor(chunks * lines, plainGroup()),
                .work = std::min(length, scanChunkLength) * 2 * workOfMemoryAccess,
                .loopIterations = std::min(length, scanChunkLength) + 1};
    stage.define("ELEMENT", dtype);
    Stage::Operand& totals = stage.operands[1];
    if (chunks > 1) {
        totals = {.slot = addScratch(dtype, chunks * lines), .isWritten = true};
        stage.arguments = {lines, length, chunks, scanChunkLength, 1};
        append(stage, plainGroup());
        const int runningTotals = addScratch(dtype, chunks * lines);
        addScan({{chunks, lines}, 0, {dtype, {lines, 1}}}, totals.slot, runningTotals);
        totals = {runningTotals};
    }
    stage.arguments = {lines, length, chunks, scanChunkLength, 0};
    append(std::move(stage), plainGroup());
}

void ProgramBuilder::addSummary(const Layout& layout)
{
    const std::int64_t count = elementCount(layout.sizes);
    const std::int64_t steps = std::max(summaryStepsPerThread, divideUp(count, smallGroup * maxSummaryRecords));
    const std::int64_t groups = divideUp(count, steps * smallGroup);
    Stage stage{.shader = "summary.glsl",
                .outerSizes = layout.sizes,
                .operands = {{bind(layout.sizes, layout.strides), layout.strides},
                             {.slot = bindRowMajor({groups, wordsPerRecord}), .isWritten = true}},
                .arguments = {count, steps * smallGroup},
                .groups = groups,
                .work = std::min(steps, divideUp(count, smallGroup)) * 4 * workOfMemoryAccess};
    stage.define("ELEMENT", heldAs(layout.dtype));
    append(std::move(stage), smallGroup);
}

std::optional<Program> lower(const Kernel& kernel, Precision precision, const Tuning& tuning)
{
    ProgramBuilder builder(tuning, precision);
    builder.add(kernel);
    return builder.finish();
}

std::optional<Program> lowerSummary(const Layout& layout)
{
    ProgramBuilder builder({}, Precision::Exact);
    builder.addSummary(layout);
    return builder.finish();
}

} // namespace backstep::gpu
