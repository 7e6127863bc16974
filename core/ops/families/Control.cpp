#include "core/ops/BeyondOnnx.h"
#include "core/ops/Operands.h"

#include <fmt/format.h>

namespace backstep::ops {
namespace {

std::string spelled(Expr x)
{
    constexpr std::int64_t longestShown = 16;
    if (x.rank() > 1 || x.count() > longestShown)
        return typeOf(x);
    const std::vector<double> elements = read(x).toDoubles();
    return x.rank() == 0 ? fmt::format("{}", elements.front()) : fmt::format("[{}]", fmt::join(elements, ", "));
}

Exprs stopRun(const Call& call)
{
    if (call.hasInput(0)) {
        requireBool(call.input(0), "condition");
        if (read(asScalar(call.input(0), "condition")).item() == 0)
            return Exprs(call.outputCount(), call.input(0));
    }
    std::string message = call.text("message");
    for (int position = 1; call.hasInput(position); ++position) {
        if (const std::size_t gap = message.find("{}"); gap != std::string::npos)
            message.replace(gap, 2, spelled(call.input(position)));
    }
    throw Error(message);
}

} // namespace

void addControl(Family family)
{
    family.declare(op::While, {"carried..."}, "Runs its body on the carried values for as long as its predicate holds.")
        .outputs({"final..."});
    family.declare(op::If, {"condition"}, "Runs one of two blocks.").outputs({"results..."});
    family.declare(op::Call, {"arguments..."}, "Runs a named block.").outputs({"results..."});
    family
        .add(op::Raise, {"condition?", "values..."},
             "Stops the run, unless given a false condition. The values fill the {} of the message.", stopRun)
        .outputs({"raised?"})
        .required("message", "failed")
        .noGradient();
    family.add("identity", "Its input, unchanged.", [](Expr x) { return x; });
    family.add("detach", "Its input, through which no gradient flows.", prim::detach).noGradient();
}

void addLists(Family family)
{
    family.declare(op::List, {"elements..."}, "A list of the given tensors.").outputs({"list"});
    family.declare(op::ListInsert, {"list", "element", "position?"}, "Inserts a tensor, by default at the end.")
        .outputs({"list"});
    family.declare(op::ListErase, {"list", "position?"}, "Removes a tensor, by default the last.").outputs({"list"});
    family.declare(op::ListAt, {"list", "position"}, "One tensor of a list.").outputs({"element"});
    family.declare(op::ListLength, {"list"}, "The number of tensors in a list.").outputs({"length"}).noGradient();
    family
        .declare(op::ListConcat, {"list", "empty?"},
                 "Joins a list's tensors along an axis, or stacks them on a new one.")
        .attribute("axis", 0)
        .attribute("new_axis", 0);
    family.declare(op::ListSplit, {"x", "split?"}, "Cuts a tensor into a list along an axis.")
        .outputs({"list"})
        .attribute("axis", 0)
        .attribute("keepdims", 1);
}

} // namespace backstep::ops
