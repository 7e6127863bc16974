#include "core/diagnosis/search/Backtrace.h"

#include "core/primitives/Reads.h"

#include <cmath>

namespace backstep {
namespace {

using prim::Expr;
using EventKind = Backtrace::Event::Kind;

bool addsUp(const prim::Instruction& instruction)
{
    using enum Primitive;
    const Primitive primitive = instruction.primitive;
    return primitive == Add || primitive == Sub || primitive == ReduceSum || primitive == CumulativeSum ||
           primitive == MatMul || instruction.combine == Combine::Add;
}

/// Whether an Inf in this operand makes the result non-finite, whatever else it reads.
bool keepsInfinity(const prim::Instruction& instruction, int position)
{
    using enum Primitive;
    const Primitive primitive = instruction.primitive;
    return addsUp(instruction) || primitive == Mul || primitive == Neg || primitive == Abs || primitive == Cast ||
           primitive == RoundFloat16 || primitive == RoundBFloat16 || (primitive == Div && position == 0);
}

bool picksAnExtreme(Primitive primitive)
{
    using enum Primitive;
    return primitive == Max || primitive == Min || primitive == ReduceMax || primitive == ReduceMin;
}

Expr without(Expr mask, Expr others)
{
    return others.defined() ? others < mask : mask;
}

class Backtracer {
public:
    Backtracer(Backtrace& backtrace, const NodeTrace& traced, prim::Trace& trace, Following following)
        : m_backtrace(backtrace), m_traced(traced), m_trace(trace), m_following(following)
    {
    }

    void follow(Pass pass, Expr from, const Backtrace::Marks& marks)
    {
        mark(from.id(), marks);
        while (!m_marked.empty()) {
            auto latest = m_marked.extract(std::prev(m_marked.end()));
            const int id = latest.key();
            if (id < m_traced.first ||
                (pass == Pass::Backward && std::ranges::count(m_traced.outputs, id, &Expr::id) > 0))
                m_backtrace.arrivals.insert(std::move(latest));
            else
                cross({m_trace, id}, latest.mapped());
        }
    }

private:
    bool mayBeMarked(int id) const
    {
        if (elementCount(m_trace[id].sizes) == 0)
            return false;
        if (m_following == Following::Reads)
            return true;
        const Tensor* literal = uniformLiteral(m_trace, id);
        return isFloat(m_trace[id].dtype) && !(literal && std::isfinite(literal->magnitudesIfComplex().item()));
    }

    void mark(int id, const Backtrace::Marks& marks)
    {
        if (!mayBeMarked(id))
            return;
        const auto [entry, isFirst] = m_marked.try_emplace(id, marks);
        if (Backtrace::Marks& all = entry->second; !isFirst)
            all = {either(all.mask, marks.mask), all.isExact && marks.isExact,
                   all.infinityMatters && marks.infinityMatters};
    }

    void note(EventKind kind, Expr result, Expr mask) { m_backtrace.events.push_back({kind, result.id(), mask}); }

    void cross(Expr result, Backtrace::Marks marks)
    {
        const prim::Instruction& instruction = instructionOf(result);
        // The gradient of `xs[t]` is added into zeros of the size of `xs`, and looking at all of those would cost that.
        const bool placesGradient = result.id() >= m_traced.end && instruction.combine == Combine::Add;
        if (m_following == Following::Reads || movesElements(instruction) || placesGradient) {
            marks.isExact = marks.isExact && !placesGradient;
            const ArrayRef<int> operands = instruction.dataOperands();
            // Last first, so that a write's values are read from the mask before it is written over for the base.
            for (int position = countOf(operands) - 1; position >= 0; --position) {
                if (mayBeMarked(operands[position]))
                    mark(operands[position],
                         {elementsRead(result, position, marks.mask), marks.isExact, marks.infinityMatters});
            }
            return;
        }
        if (!marks.isExact || m_following == Following::NonFinite)
            marks.mask = marks.mask & isNonFinite(result);
        if (m_following == Following::Nans) {
            crossWithNans(result, marks);
        } else if (instruction.primitive == Primitive::Constant) {
            note(EventKind::Birth, result, marks.mask & isNan(result));
            note(EventKind::Supply, result, marks.mask & isInf(result));
        } else {
            crossWithNonFinite(result, marks);
        }
    }

    /// A mask for each operand that is not known to be finite.
    template <typename Test>
    std::vector<Expr> testOperands(Expr result, Test test) const
    {
        std::vector<Expr> masks;
        for (const int operand : instructionOf(result).operands)
            masks.push_back(mayBeMarked(operand) ? test(Expr(m_trace, operand)) : Expr());
        return masks;
    }

    void markOperand(Expr result, int position, Expr mask, const Backtrace::Marks& ofResult)
    {
        const prim::Instruction& instruction = instructionOf(result);
        mark(instruction.operands[position],
             {mask, true, ofResult.infinityMatters && keepsInfinity(instruction, position)});
    }

    void crossWithNans(Expr result, const Backtrace::Marks& marks)
    {
        const prim::Instruction& instruction = instructionOf(result);
        const std::vector<Expr> nans = testOperands(result, prim::isNan);
        note(EventKind::Doubt, result, without(marks.mask, readersOf(result, nans)));
        for (int position = 0; position < countOf(nans); ++position) {
            if (!nans[position].defined())
                continue;
            const Expr operand(m_trace, instruction.operands[position]);
            const Expr read = elementsRead(result, position, marks.mask);
            markOperand(result, position, read & nans[position], marks);
            if (marks.infinityMatters && addsUp(instruction))
                note(EventKind::Doubt, operand, read & isInf(operand));
        }
    }

    void crossWithNonFinite(Expr result, const Backtrace::Marks& marks)
    {
        const prim::Instruction& instruction = instructionOf(result);
        const std::vector<Expr> nans = testOperands(result, prim::isNan);
        const std::vector<Expr> infinities = testOperands(result, [&](Expr operand) {
            return picksAnExtreme(instruction.primitive) ? isInf(operand) & equal(operand, result) : isInf(operand);
        });
        const Expr readsNoNan = without(marks.mask, readersOf(result, nans));
        const Expr readsInfinity = readersOf(result, infinities);
        note(EventKind::Birth, result, without(readsNoNan, readsInfinity));
        if (readsInfinity.defined())
            note(EventKind::Conversion, result, readsNoNan & readsInfinity & isNan(result));
        const Expr blamesInfinity = marks.infinityMatters && addsUp(instruction) ? marks.mask : readsNoNan;
        for (int position = 0; position < countOf(nans); ++position) {
            if (nans[position].defined())
                markOperand(result, position,
                            (elementsRead(result, position, marks.mask) & nans[position]) |
                                (elementsRead(result, position, blamesInfinity) & infinities[position]),
                            marks);
        }
    }

    Backtrace& m_backtrace;
    const NodeTrace& m_traced;
    prim::Trace& m_trace;
    Following m_following;
    /// By instruction, for those that are yet to be crossed.
    std::map<int, Backtrace::Marks> m_marked;
};

} // namespace

Backtrace::Backtrace(const NodeTrace& traced, Pass pass, Expr from, const Backtrace::Marks& marks, Following following)
{
    if (from.defined())
        Backtracer(*this, traced, from.trace(), following).follow(pass, from, marks);
}

Expr isNonFinite(Expr x)
{
    if (isComplex(x.dtype()))
        return isNan(x) | isInf(x);
    return !(abs(x) < std::numeric_limits<double>::infinity());
}

} // namespace backstep
