#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

#include <numeric>

// Integrals and derivatives of sampled functions. Each works with its axis swapped to the end.
namespace backstep::aten {
namespace {

Symbol lastAxisRange(const Emitter& emit, const Symbol& x, const Operand& start, const Operand& end)
{
    return emit("slice", {x, -1, start, end});
}

/// Twice the area of each trapezoid.
Symbol doubledTrapezoids(const Arguments& a)
{
    const Symbol y = a("transpose", {a["y"], a["dim"], -1});
    const Symbol heights = a("add", {lastAxisRange(a, y, 0, -1), lastAxisRange(a, y, 1, none)});
    if (!a.has("x"))
        return a("mul", {heights, a["dx"]});
    const Symbol places = a.branch(
        a("eq", {a("dim", {a["x"]}), 1}), [&](const Emitter&) { return a["x"]; },
        [&](const Emitter& emit) {
            const Symbol ones = emit("mul", {Dims{1}, emit("sub", {emit("dim", {y}), emit("dim", {a["x"]})})});
            const Symbol aligned = emit("reshape", {a["x"], emit("add", {ones, emit("size", {a["x"]})})});
            return emit("transpose", {aligned, a["dim"], -1});
        });
    return a("mul", {heights, a("diff", {places})});
}

/// `spacing` is a number, or a tensor of coordinates.
Symbol derivativeAlong(const Arguments& a, std::int64_t axis, const Symbol& spacing)
{
    const std::int64_t order = a.integer("edge_order");
    if (order != 1 && order != 2)
        a.refuseValueOf("edge_order");
    const Symbol y = a("transpose", {a("mul", {a.self(), 1.0}), axis, -1});
    const Symbol size = requiredWithin(a, a("size", {y, -1}), order + 1, none, "the size of the axis");
    const Symbol steps =
        spacing.isTensor() ? a("diff", {spacing}) : a("new_full", {y, listOf({a("sub", {size, 1})}), spacing});
    const Symbol before = lastAxisRange(a, steps, 0, -1);
    const Symbol spans = a("add", {before, lastAxisRange(a, steps, 1, none)});
    // Newton's divided differences give the slope of the parabola through three points.
    const Symbol slopes = a("div", {a("diff", {y}), steps});
    const Symbol bends = a("div", {a("diff", {slopes}), spans});
    const Symbol inner = spacing.isTensor()
                             ? a("addcmul", {lastAxisRange(a, slopes, 0, -1), before, bends})
                             : a("div", {a("sub", {lastAxisRange(a, y, 2, none), lastAxisRange(a, y, 0, -2)}), spans});
    const auto atEdge = [&](int start, const Operand& end, int outwards) {
        const auto edge = [&](const Symbol& x) { return lastAxisRange(a, x, start, end); };
        return order == 1 ? edge(slopes) : a("addcmul", {edge(slopes), edge(steps), edge(bends), outwards});
    };
    return a("transpose", {a("cat", {listOf({atEdge(0, 1, -1), inner, atEdge(-1, none, 1)}), -1}), axis, -1});
}

Symbol derivativesOf(const Arguments& a)
{
    if (!a.has("dim") && !a.self().rank)
        refuse("without dim, a rank that the run decides is not supported");
    Dims axes = a.has("dim") ? a.integers("dim") : Dims(*a.self().rank);
    if (!a.has("dim"))
        std::iota(axes.begin(), axes.end(), 0);
    const Symbols spacings = a["spacing"].isSequence()
                                 ? unpack(a.builder(), a["spacing"], countOf(axes))
                                 : Symbols(axes.size(), a.has("spacing") ? a["spacing"] : Symbol::ofInt(1));
    Symbols derivatives;
    for (std::size_t index = 0; index < axes.size(); ++index)
        derivatives.push_back(derivativeAlong(a, axes[index], spacings[index]));
    return Symbol::ofList(derivatives);
}

} // namespace

void addCalculus(Table& table)
{
    for (const char* signature : {"y:t x:t dim:i=-1", "y:t dx:n=1 dim:i=-1"}) {
        table.add("trapezoid trapz", signature, [](const Arguments& a) {
            return a("div", {a("sum", {a("transpose", {doubledTrapezoids(a), a["dim"], -1}), a.intList("dim")}), 2});
        });
        table.add("cumulative_trapezoid", signature, [](const Arguments& a) {
            return a("transpose", {a("div", {a("cumsum", {doubledTrapezoids(a), -1}), 2}), a["dim"], -1});
        });
    }
    table.add("gradient", "self spacing:nl=None dim:li=None edge_order:i=1", derivativesOf);
}

} // namespace backstep::aten
