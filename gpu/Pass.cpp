#include "gpu/Pass.h"

#include <fmt/core.h>

#include <bit>
#include <cassert>

namespace backstep::gpu {
namespace {

constexpr std::size_t axesPerQuad = 4;
constexpr std::size_t argumentCount = 8;

/// Drops axes of size 1, joins neighbours that every operand steps through evenly, and puts the fastest
/// first. Row-major positions stay as they were, and with them the order of a reduction.
void mergeAxes(Dims& sizes, std::vector<Pass::Operand>& operands, Dims Pass::Operand::* strides)
{
    for (Pass::Operand& operand : operands)
        (operand.*strides).resize(sizes.size());
    Dims mergedSizes;
    std::vector<std::size_t> keptAxes;
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        if (sizes[axis] <= 1)
            continue;
        const auto continuesLast = [&](const Pass::Operand& operand) {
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
    for (Pass::Operand& operand : operands) {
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

} // namespace

Reach Reach::of(DimsRef sizes, DimsRef strides)
{
    Reach reach{0, 1};
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] == 0)
            return {};
        const std::int64_t extent = (sizes[axis] - 1) * strides[axis];
        reach.first += std::min<std::int64_t>(extent, 0);
        reach.count += std::abs(extent);
    }
    return reach;
}

void Pass::define(std::string_view macro, std::string_view value)
{
    macros += fmt::format("#define {} {}\n", macro, value);
}

void Pass::define(std::string_view macro, DType dtype)
{
    usesFloat64 = usesFloat64 || dtype == DType::Float64;
    define(macro, glslType(dtype));
}

EncodedPass encode(Pass pass)
{
    mergeAxes(pass.outerSizes, pass.operands, &Pass::Operand::outerStrides);
    mergeAxes(pass.innerSizes, pass.operands, &Pass::Operand::innerStrides);
    const std::size_t longest = std::max({pass.outerSizes.size(), pass.innerSizes.size(), std::size_t{1}});
    const std::size_t quads = (longest + axesPerQuad - 1) / axesPerQuad;
    const std::size_t rank = quads * axesPerQuad;
    // GLSL has no empty arrays.
    pass.constants.resize(std::max<std::size_t>(pass.constants.size(), 1));

    EncodedPass encoded{.groups = pass.groups, .workPerGroup = pass.workPerThread * groupSize};
    encoded.source = fmt::format("#define FLOAT64 {:d}\n#define QUADS {}\n#define OPERANDS {}\n#define CONSTANTS {}\n"
                                 "{}#include \"prelude.glsl\"\n#include \"{}\"\n{}",
                                 pass.usesFloat64, quads, pass.operands.size(), pass.constants.size(), pass.macros,
                                 pass.shader, pass.functions);

    ParameterWriter writer;
    for (const Pass::Operand& operand : pass.operands) {
        encoded.operandSlots.push_back(operand.slot);
        writer.append({0, 0, operand.steps[0], operand.steps[1]}, 4);
        writer.append(operand.outerStrides, rank);
        writer.append(operand.innerStrides, rank);
    }
    encoded.operandBytes = writer.bytes().size() / pass.operands.size();
    writer.appendSpace(pass.outerSizes, rank);
    writer.appendSpace(pass.innerSizes, rank);
    for (const std::uint64_t bits : pass.constants)
        writer.appendConstant(bits);
    writer.append(pass.arguments, argumentCount);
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
    case DType::Float64: break;
    }
    return "double";
}

} // namespace backstep::gpu
