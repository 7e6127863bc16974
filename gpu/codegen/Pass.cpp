#include "gpu/codegen/Pass.h"

#include <fmt/core.h>

#include <bit>
#include <cassert>

namespace backstep::gpu {
namespace {

constexpr std::size_t axesPerQuad = 4;
constexpr std::size_t argumentCount = 7;

/// Drops axes of size 1, joins neighbours that every operand steps through evenly, and puts the fastest
/// first. Row-major positions stay as they were, and with them the order of a reduction.
void mergeAxes(Dims& sizes, std::vector<Stage::Operand>& operands, Dims Stage::Operand::* strides)
{
    for (Stage::Operand& operand : operands)
        (operand.*strides).resize(sizes.size());
    Dims mergedSizes;
    std::vector<std::size_t> keptAxes;
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        if (sizes[axis] <= 1)
            continue;
        const auto continuesLast = [&](const Stage::Operand& operand) {
            return (operand.*strides)[axis] == (operand.*strides)[keptAxes.back()] * mergedSizes.back();
        };
        if (!keptAxes.empty() && std::ranges::all_of(operands, continuesLast)) {
            mergedSizes.back() *= sizes[axis];
        } else {
            keptAxes.push_back(axis);
            mergedSizes.push_back(sizes[axis]);
        }
    }
    sizes = std::move(mergedSizes);
    for (Stage::Operand& operand : operands) {
        Dims kept;
        for (const std::size_t axis : keptAxes)
            kept.push_back((operand.*strides)[axis]);
        operand.*strides = std::move(kept);
    }
}

class ParameterWriter {
public:
    /// Pads with zeros to `count` words.
    void append(DimsRef values, std::size_t count)
    {
        assert(values.size() <= count);
        for (std::size_t index = 0; index < count; ++index)
            m_words.push_back(index < values.size() ? static_cast<std::uint32_t>(values[index]) : 0);
    }

    /// With the multiplier and shift that divide by each size (Granlund and Montgomery, 1994).
    void appendSpace(Dims sizes, std::size_t rank)
    {
        sizes.resize(rank, 1);
        Dims multipliers;
        Dims shifts;
        for (const std::int64_t size : sizes) {
            const auto divisor = static_cast<std::uint64_t>(size);
            multipliers.push_back(static_cast<std::int64_t>(((std::bit_ceil(divisor) - divisor) << 32U) / divisor + 1));
            shifts.push_back(std::countr_zero(std::bit_ceil(divisor)));
        }
        append(sizes, rank);
        append(multipliers, rank);
        append(shifts, rank);
    }

    void appendConstant(std::uint64_t bits)
    {
        m_words.insert(m_words.end(),
                       {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32U), 0, 0});
    }

    std::span<const std::byte> bytes() const { return std::as_bytes(std::span(m_words)); }

private:
    std::vector<std::uint32_t> m_words;
};

std::size_t mergeAxesAndCountQuads(Pass& pass)
{
    std::size_t longest = 1;
    for (Stage& stage : pass.stages) {
        mergeAxes(stage.outerSizes, stage.operands, &Stage::Operand::outerStrides);
        mergeAxes(stage.innerSizes, stage.operands, &Stage::Operand::innerStrides);
        longest = std::max({longest, stage.outerSizes.size(), stage.innerSizes.size()});
    }
    return (longest + axesPerQuad - 1) / axesPerQuad;
}

/// The stage's text, between the definitions of its macros and their removal.
std::string stageSource(const Stage& stage)
{
    std::string source;
    for (const auto& [macro, value] : stage.macros)
        source += fmt::format("#define {} {}\n", macro, value);
    source += stage.functions;
    if (!stage.shader.empty())
        source += fmt::format("#include \"{}\"\n", stage.shader);
    for (const auto& [macro, value] : stage.macros)
        source += fmt::format("#undef {}\n", macro.substr(0, macro.find('(')));
    return source;
}

std::string passSource(Pass& pass, std::size_t quads, const Tuning& tuning)
{
    std::string stages;
    std::string coherent = "false";
    std::size_t operands = 0;
    std::size_t constants = 0;
    bool usesFloat64 = false;
    for (int number = 0; number < countOf(pass.stages); ++number) {
        Stage& stage = pass.stages[number];
        const bool hasEpilogue = number > 0 && pass.stages[number - 1].shader.empty();
        // A position is taken apart with a division for each axis. Only where that happens in a loop is it
        // worth a shader for each rank.
        const std::size_t anyRank = quads * axesPerQuad;
        stage.define("OUTER_RANK", std::to_string(pass.loops ? stage.outerSizes.size() : anyRank));
        stage.define("INNER_RANK", std::to_string(stage.innerSizes.size() <= 1 ? 1 : anyRank));
        stage.define("STAGE", std::to_string(number));
        stage.define("OWN(name)", fmt::format("name##{}", number));
        stage.define("FIRST_OPERAND", std::to_string(operands));
        stage.define("FIRST_CONSTANT", std::to_string(constants));
        stage.define("EPILOGUE(position, value)",
                     hasEpilogue ? fmt::format("mapElement{}(position, value)", number - 1) : "");
        stages += stageSource(stage);
        for (const Stage::Operand& operand : stage.operands) {
            if (operand.isCoherent)
                coherent += fmt::format(" || operand == {}", operands);
            ++operands;
        }
        constants += stage.constants.size();
        usesFloat64 = usesFloat64 || stage.usesFloat64;
    }
    std::string eachQuad;
    for (std::size_t quad = 0; quad < quads; ++quad)
        eachQuad += fmt::format(" statement({});", quad);
    return fmt::format("#define GROUP_SIZE {}\n#define SHUFFLE {:d}\n#define FLOAT64 {:d}\n#define LOOPS {:d}\n"
                       "#define GUARDED {:d}\n#define STAGES {}\n#define OPERANDS {}\n#define CONSTANTS {}\n"
                       "#define QUADS {}\n#define FOR_EACH_QUAD(statement){}\n#define IS_COHERENT(operand) ({})\n"
                       "#include \"prelude.glsl\"\n{}{}void runTrip()\n{{\n{}}}\n#include \"main.glsl\"\n",
                       pass.groupSize, tuning.hasShuffle, usesFloat64, pass.loops, pass.isGuarded, pass.stages.size(),
                       operands, constants + 1, quads, eachQuad, coherent, pass.variables, stages, pass.trip);
}

} // namespace

void Stage::define(std::string_view macro, DType dtype)
{
    usesFloat64 = usesFloat64 || dtype == DType::Float64;
    define(macro, std::string(glslType(dtype)));
}

EncodedPass encode(Pass pass, const Tuning& tuning)
{
    const std::size_t quads = mergeAxesAndCountQuads(pass);
    const std::size_t rank = quads * axesPerQuad;
    EncodedPass encoded{.source = passSource(pass, quads, tuning),
                        .groupSize = pass.groupSize,
                        .groups = pass.groups,
                        .work = pass.work};

    ParameterWriter writer;
    for (const Stage& stage : pass.stages) {
        for (const Stage::Operand& operand : stage.operands) {
            encoded.operands.push_back({operand.slot, operand.isWritten});
            writer.append({}, sizeof(OperandPlace) / sizeof(std::uint32_t));
            writer.append({operand.steps[0], operand.steps[1]}, 2);
            writer.append(operand.outerStrides, rank);
            writer.append(operand.innerStrides, rank);
        }
    }
    encoded.operandBytes = writer.bytes().size() / encoded.operands.size();
    for (const Stage& stage : pass.stages) {
        writer.appendSpace(stage.outerSizes, rank);
        writer.appendSpace(stage.innerSizes, rank);
    }
    for (const Stage& stage : pass.stages) {
        writer.append(stage.arguments, argumentCount);
        writer.append({stage.groups}, 1);
    }
    for (const Stage& stage : pass.stages) {
        for (const std::uint64_t bits : stage.constants)
            writer.appendConstant(bits);
    }
    // One to spare, as GLSL has no empty arrays.
    writer.appendConstant(0);
    encoded.parameters.assign(writer.bytes().begin(), writer.bytes().end());
    return encoded;
}

std::string_view glslType(DType dtype)
{
    switch (dtype) {
    case DType::Bool: return "bool";
    case DType::Int32: return "int";
    case DType::Int64: return "int64_t";
    case DType::Float32: return "float";
    default: return "double";
    }
}

} // namespace backstep::gpu
