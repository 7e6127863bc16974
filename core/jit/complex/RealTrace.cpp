#include "core/jit/complex/RealTrace.h"

#include "core/jit/complex/Parts.h"
#include "core/primitives/Formulas.h"

namespace backstep {
namespace {

using prim::Expr;

/// The operand of `id`, if that is a `primitive` under a Reshape; else -1.
int reshapedOperandOf(const prim::Trace& trace, int id, Primitive primitive)
{
    if (trace[id].primitive != Primitive::Reshape || trace[trace[id].operands.front()].primitive != primitive)
        return -1;
    return trace[trace[id].operands.front()].operands.front();
}

bool isPairsOf(const prim::Instruction& pairs, const prim::Instruction& complex)
{
    return pairs.sizes == Layout::rowMajor(complex.dtype, complex.sizes).asPairs().sizes;
}

/// The z of `asPairs(z)`, or -1 if `instruction` is something else.
int complexBehind(const prim::Trace& trace, const prim::Instruction& instruction)
{
    if (instruction.primitive != Primitive::Concat || instruction.operands.size() != 2 ||
        instruction.axis() + 1 != countOf(instruction.sizes))
        return -1;
    const int z = reshapedOperandOf(trace, instruction.operands[0], Primitive::RealPart);
    const bool isOfOne = z >= 0 && z == reshapedOperandOf(trace, instruction.operands[1], Primitive::ImaginaryPart);
    return isOfOne && isPairsOf(instruction, trace[z]) ? z : -1;
}

/// The pairs of `fromPairs(pairs)`, if they are newly computed and so lie as complex numbers do; else -1.
int freshPairsBehind(const prim::Trace& trace, const prim::Instruction& instruction)
{
    if (instruction.primitive != Primitive::MakeComplex)
        return -1;
    const int pairs = reshapedOperandOf(trace, instruction.operands[0], Primitive::Slice);
    if (pairs < 0 || !isPairsOf(trace[pairs], instruction))
        return -1;
    for (int part = 0; part < 2; ++part) {
        if (reshapedOperandOf(trace, instruction.operands[part], Primitive::Slice) != pairs)
            return -1;
        const prim::Instruction& slice = trace[trace[instruction.operands[part]].operands.front()];
        const Tensor* start = uniformLiteral(trace, slice.operands[1]);
        if (slice.axis() != countOf(instruction.sizes) || !start || start->item() != part)
            return -1;
    }
    int owner = pairs;
    while (trace[owner].primitive == Primitive::Reshape || trace[owner].primitive == Primitive::Custom)
        owner = trace[owner].operands.front();
    const Primitive maker = trace[owner].primitive;
    return isView(maker) || maker == Primitive::Input || maker == Primitive::Constant ? -1 : pairs;
}

/// Arithmetic works on the two parts of a complex value, so that it fuses. What only moves elements works on the
/// pairs if they are there already, so that a view stays a view and a write stays in place. Either form is made from
/// the other when it is first needed. Parts keep the last axis, with size 1, so that they can be computed straight
/// into their pairs.
class RealTranslator {
public:
    RealTranslator(const prim::Trace& source, prim::Trace& trace)
        : m_source(source), m_trace(trace), m_whole(source.size()), m_parts(source.size())
    {
        for (int id = 0; id < source.size(); ++id) {
            if (source[id].primitive != Primitive::Input)
                continue;
            const auto& [sample, isStable] = source.arguments()[source[id].argument];
            m_whole[id] = trace.addArgument(sample.asPairs(), isStable);
        }
    }

    void translate(int id)
    {
        const prim::Instruction& instruction = m_source[id];
        const int first = m_trace.size();
        m_trace.setOrigin(instruction.origin);
        if (instruction.primitive == Primitive::Input)
            return;
        if (const int pairs = freshPairsBehind(m_source, instruction); pairs >= 0)
            m_whole[id] = m_whole[pairs];
        else if (const int z = complexBehind(m_source, instruction); z >= 0)
            m_whole[id] = whole(z);
        else if (isComplex(instruction.dtype))
            translateComplex(id);
        else if (!instruction.operands.empty() && holdsComplex(instruction.operands.front()))
            m_whole[id] = squeeze(realResult(instruction), -1);
        else
            m_whole[id] = copied(instruction);
        placeLike(instruction, first);
    }

    /// A real value, or the pairs of a complex one.
    Expr whole(int id)
    {
        if (!m_whole[id].defined()) {
            const int first = m_trace.size();
            m_trace.setOrigin(m_source[id].origin);
            m_whole[id] = prim::concat({m_parts[id].real, m_parts[id].imaginary}, -1);
            placeLike(m_source[id], first);
        }
        return m_whole[id];
    }

private:
    bool holdsComplex(int id) const { return isComplex(m_source[id].dtype); }

    ComplexParts parts(int id)
    {
        if (!m_parts[id].real.defined())
            m_parts[id] = {slice(m_whole[id], -1, 0, 1), slice(m_whole[id], -1, 1, 1)};
        return m_parts[id];
    }

    template <typename Function>
    ComplexParts eachPart(int id, Function function)
    {
        const ComplexParts given = parts(id);
        return {function(given.real), function(given.imaginary)};
    }

    /// The host and a device may round differently, so the new instructions run where the one that they replace does.
    void placeLike(const prim::Instruction& original, int first)
    {
        for (int id = first; id < m_trace.size(); ++id) {
            prim::Instruction& added = m_trace.rewrite(id);
            if (isView(added.primitive))
                added.onHost = m_trace[added.operands.front()].onHost;
            else
                added.onHost = original.onHost || (added.primitive == Primitive::Constant && added.onHost);
        }
    }

    Expr copied(prim::Instruction instruction)
    {
        instruction.operands = instruction.dataOperands().vec();
        for (int& operand : instruction.operands)
            operand = m_whole[operand].id();
        return m_trace.add(std::move(instruction));
    }

    Expr realResult(const prim::Instruction& instruction)
    {
        const auto [real, imaginary] = parts(instruction.operands.front());
        if (instruction.primitive == Primitive::Abs)
            return hypotValue(real, imaginary);
        if (instruction.primitive == Primitive::Equal) {
            const ComplexParts other = parts(instruction.operands.back());
            return equal(real, other.real) & equal(imaginary, other.imaginary);
        }
        const Expr part = instruction.primitive == Primitive::RealPart ? real : imaginary;
        if (isOnHost(part) == instruction.onHost)
            return part;
        return m_trace.add(
            {.primitive = Primitive::Cast, .dtype = part.dtype(), .sizes = part.sizes(), .operands = {part.id()}});
    }

    void translateComplex(int id)
    {
        const prim::Instruction& instruction = m_source[id];
        const Primitive primitive = instruction.primitive;
        if (primitive == Primitive::Constant) {
            const Tensor pairs = instruction.value.asPairs();
            const auto literal = [&](int part) { return prim::constant(m_trace, pairs.sliced(-1, part, 1)); };
            if (instruction.value.count() == 1)
                m_parts[id] = {literal(0), literal(1)};
            else
                m_whole[id] = prim::constant(m_trace, pairs);
        } else if (isElementwise(primitive) || isReduction(primitive) || primitive == Primitive::MatMul ||
                   primitive == Primitive::CumulativeSum) {
            m_parts[id] = computed(instruction);
        } else if (m_whole[instruction.operands.front()].defined()) {
            m_whole[id] = moved(instruction, 2, [&](int operand) { return whole(operand); });
        } else {
            m_parts[id] = {moved(instruction, 1, [&](int operand) { return parts(operand).real; }),
                           moved(instruction, 1, [&](int operand) { return parts(operand).imaginary; })};
        }
    }

    ComplexParts computed(const prim::Instruction& instruction)
    {
        const int first = instruction.operands.front();
        const int last = instruction.operands.back();
        const auto withoutLastAxis = [](Expr x) { return squeeze(x, -1); };
        switch (instruction.primitive) {
        case Primitive::MakeComplex: return {unsqueeze(m_whole[first], -1), unsqueeze(m_whole[last], -1)};
        case Primitive::Cast: return eachPart(first, [&](Expr x) { return cast(x, realTypeOf(instruction.dtype)); });
        case Primitive::ReduceSum: return eachPart(first, [&](Expr x) { return sum(x, instruction.axes); });
        case Primitive::CumulativeSum:
            return eachPart(first, [&](Expr x) { return cumulativeSum(x, instruction.axis()); });
        case Primitive::Select: {
            const Expr condition = unsqueeze(m_whole[first], -1);
            const ComplexParts a = parts(instruction.operands[1]);
            const ComplexParts b = parts(last);
            return {select(condition, a.real, b.real), select(condition, a.imaginary, b.imaginary)};
        }
        case Primitive::ReduceProduct: {
            ComplexParts product = parts(first);
            for (const std::int64_t axis : instruction.axes)
                product = complexProductAlong(product, static_cast<int>(axis));
            return product;
        }
        case Primitive::MatMul: {
            const ComplexParts left = eachPart(first, withoutLastAxis);
            const ComplexParts product = complexMatmul(left, eachPart(last, withoutLastAxis));
            return {unsqueeze(product.real, -1), unsqueeze(product.imaginary, -1)};
        }
        default: {
            const ComplexParts a = parts(first);
            return complexElementwise(instruction.primitive, a, parts(last));
        }
        }
    }

    /// `instruction` on tensors that have a further axis of size `width`, which `formOf` gives for complex operands.
    Expr moved(prim::Instruction instruction, std::int64_t width, const std::function<Expr(int)>& formOf)
    {
        const bool takesIndices =
            instruction.primitive == Primitive::Gather || instruction.primitive == Primitive::Scatter;
        instruction.operands = instruction.dataOperands().vec();
        for (int& operand : instruction.operands) {
            Expr translated = holdsComplex(operand) ? formOf(operand) : m_whole[operand];
            if (takesIndices && !holdsComplex(operand)) {
                Dims sizes = translated.sizes();
                sizes.push_back(width);
                translated = broadcast(unsqueeze(translated, -1), sizes);
            }
            operand = translated.id();
        }
        if (instruction.primitive == Primitive::Permute)
            instruction.axes.push_back(countOf(instruction.sizes));
        instruction.sizes.push_back(width);
        instruction.dtype = realTypeOf(instruction.dtype);
        return m_trace.add(std::move(instruction));
    }

    const prim::Trace& m_source;
    prim::Trace& m_trace;
    /// By instruction of the source.
    std::vector<Expr> m_whole;
    std::vector<ComplexParts> m_parts;
};

} // namespace

RealTrace::RealTrace(const prim::Trace& source, ArrayRef<int> sourceResults,
                     ArrayRef<prim::Trace::Expectation> sourceExpectations)
{
    std::vector<int> roots = sourceResults.vec();
    std::ranges::transform(sourceExpectations, std::back_inserter(roots), &prim::Trace::Expectation::instruction);
    const std::vector<bool> isLive = sourcesOf(source, roots);
    RealTranslator translator(source, trace);
    for (int id = 0; id < source.size(); ++id) {
        if (isLive[id])
            translator.translate(id);
        const std::size_t next = expectations.size();
        if (next < sourceExpectations.size() && sourceExpectations[next].instruction == id)
            expectations.push_back({detach(translator.whole(id)).id(), sourceExpectations[next].value.asPairs()});
    }
    for (const int result : sourceResults)
        results.push_back(translator.whole(result).id());
}

bool RealTrace::isNeededFor(const prim::Trace& source)
{
    for (int id = 0; id < source.size(); ++id) {
        if (isComplex(source[id].dtype))
            return true;
    }
    return false;
}

} // namespace backstep
