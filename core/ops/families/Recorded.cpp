#include "core/ops/Recorded.h"
#include "core/primitives/Complex.h"

#include "core/base/Notices.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"

#include <set>

namespace backstep {
namespace {

std::string replayedOperatorOf(const Node& node)
{
    const auto found = node.attributes().find("operator");
    const std::string* name = found == node.attributes().end() ? nullptr : std::get_if<std::string>(&found->second);
    return name ? *name : node.name();
}

} // namespace

std::vector<std::string> replayedOperators(const Graph& graph)
{
    std::set<std::string> names;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::Replayed)
            names.insert(replayedOperatorOf(node));
    });
    return {names.begin(), names.end()};
}

void requireNoUnguardedReplay(const Graph& graph, std::string_view change)
{
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::Replayed && node.attributes().contains(op::unguardedAttribute))
            fail("{} ({}) cannot be computed, and its recorded result does not hold {}", replayedOperatorOf(node),
                 node.name(), change);
    });
}

namespace ops {
namespace {

void refuseWhere(Expr failed, std::string message)
{
    stopWhere(failed, Fault::Kind::Operand, {}, [reason = std::move(message)](const auto&) { return reason; });
}

Expr anyOfAll(Expr flags)
{
    const Expr count = sum(reshape(cast(flags, DType::Int64), {flags.count()}), {0});
    return reshape(count, {}) > 0;
}

/// An element may be off by `tolerance` times its own size and the mean size, and by `slack` besides.
Expr hasMoved(Expr now, Expr recorded, double tolerance, double slack)
{
    if (now.count() != recorded.count() || (now.count() > 1 && now.sizes() != recorded.sizes()))
        return full(now.trace(), DType::Bool, {}, 1);
    if (now.count() == 0)
        return full(now.trace(), DType::Bool, {}, 0);
    if (isComplex(now.dtype()) || isComplex(recorded.dtype()))
        return hasMoved(asPairs(now), asPairs(recorded), tolerance, slack);
    const DType dtype = isFloat(now.dtype()) || isFloat(recorded.dtype()) ? DType::Float32 : DType::Int64;
    const Expr a = reshape(cast(detach(now), dtype), {now.count()});
    const Expr b = reshape(cast(detach(recorded), dtype), {now.count()});
    if (dtype == DType::Int64)
        return anyOfAll(!equal(a, b));
    const Expr size = select(isNan(b) | isInf(b), 0.0, abs(b));
    const Expr allowed = (size + sum(size / static_cast<double>(b.count()), {0})) * tolerance + slack;
    return anyOfAll(!(equal(a, b) | (isNan(a) & isNan(b)) | (abs(a - b) <= allowed)));
}

/// Of the inputs from `first` on.
Expr anyPairHasMoved(const Call& call, int first, double slack = 0)
{
    Expr moved = full(call.trace(), DType::Bool, {}, 0);
    for (int position = first; call.hasInput(position); position += 2) {
        if (!call.hasInput(position + 1))
            fail("each operand must be followed by what it held in the recording");
        moved = moved | hasMoved(call.input(position), call.input(position + 1), call.real("tolerance"), slack);
    }
    return moved;
}

Exprs replayResults(const Call& call)
{
    const std::int64_t count = call.integer("results");
    if (count < call.outputCount() || count > countOf(call.inputs()))
        fail("results must be between its number of outputs and of inputs, but is {}", count);
    refuseWhere(anyPairHasMoved(call, static_cast<int>(count)),
                call.text("operator") +
                    " cannot be computed, only replayed, and what it is given is no longer what was recorded");
    Exprs results;
    for (int position = 0; position < count; ++position)
        results.push_back(detach(call.input(position)));
    return results;
}

Expr chooseDraw(const Call& call)
{
    if (!call.hasInput(0) || !call.hasInput(1))
        fail("an input is not wired");
    const Expr fresh = detach(call.input(1));
    if (call.input(0).sizes() != fresh.sizes())
        return fresh;
    const Expr recorded = detach(cast(call.input(0), fresh.dtype()));
    return call.hasInput(2) ? select(anyPairHasMoved(call, 2), fresh, recorded) : recorded;
}

Exprs watchDecision(const Call& call)
{
    // What a solver tests is often a difference of nearly equal numbers, whose last digits are only rounding.
    constexpr double slack = 1e-6;
    const Expr moved = anyPairHasMoved(call, 0, slack);
    const std::string message =
        call.text("what") + " is not what it was in the recording, so the program might have gone another way";
    if (call.flag("strict")) {
        refuseWhere(moved, message + "; if Python only logged it, delete this node");
    } else if (read(moved).item() != 0) {
        // A plan is traced once for each outcome of a `read`, so a long loop says this once.
        sendNotice(message);
    }
    return Exprs(call.outputCount(), moved);
}

} // namespace

void addRecorded(Family family)
{
    constexpr double tolerance = 1e-3;
    family
        .add(op::Replayed, {"tensors..."},
             "The recorded results of an unknown operator, while each operand after them equals its recorded twin.",
             replayResults)
        .outputs({"results..."})
        .attribute("operator", "an unknown operator")
        .attribute("results", 1)
        .attribute("tolerance", tolerance)
        .optional(op::unguardedAttribute, 1)
        .noGradient()
        .takesComplex();
    family
        .add(op::RecordedDraw, {"recorded?", "fresh?", "pairs..."},
             "The random numbers that a recorded step drew. Training takes the fresh ones.", chooseDraw)
        .attribute("tolerance", tolerance)
        .noGradient()
        .takesComplex();
    family
        .add(op::Decision, {"value", "recorded"}, "Says when a value that Python decided on is no longer as recorded.",
             watchDecision)
        .outputs({"moved?"})
        .attribute("what", "a value that Python saw")
        .attribute("tolerance", tolerance)
        .attribute("strict", 0)
        .noGradient()
        .takesComplex();
    family
        .add(op::ScaledLoss, {"x"}, "Its input, a loss that includes a scaler's factor. Training divides that out.",
             [](const Call& call) { return call.input(0); })
        .attribute("factor", 1.0);
}

} // namespace ops

} // namespace backstep
