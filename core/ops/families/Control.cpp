#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Operands.h"
#include "core/ops/Updates.h"
#include "core/primitives/Checks.h"

namespace backstep::ops {
namespace {

Exprs stopRun(const Call& call)
{
    Exprs values;
    for (int position = 1; call.hasInput(position); ++position)
        values.push_back(call.input(position));
    const Expr condition = call.hasInput(0) ? call.input(0) : full(call.trace(), DType::Bool, {}, 1);
    requireBool(condition, "condition");
    if (call.flag("refusal")) {
        // Code that could not be imported is no fault of the model's, so it is an error and not a finding.
        if (read(asScalar(condition, "condition")).item() != 0)
            throw Error(call.text("message"));
        return Exprs(call.outputCount(), condition);
    }
    stopWhere(condition, Fault::Kind::Assertion, values,
              [message = call.text("message")](const auto& quoted) { return withGapsFilled(message, quoted); });
    return Exprs(call.outputCount(), condition);
}

Exprs stopOutsideRange(const Call& call)
{
    requireRange(call.input(0), call.input(1), call.input(2), call.text("what"));
    return Exprs(call.outputCount(), call.input(0));
}

Exprs passNextValue(const Call& call)
{
    if (call.outputCount() > 0 && !call.hasInput(1))
        fail("an input is not wired");
    return call.outputCount() > 0 ? Exprs{prim::detach(call.input(1))} : Exprs();
}

Expr unchanged(const Call& call)
{
    const Expr x = call.input(0);
    if (!call.flag(checkedAttribute) || !isFloat(x.dtype()))
        return x;
    return withGradient(x, {x}, [](Expr, Expr) -> std::vector<Expr> {
        fail("its gradient is a Python function, such as a tf.custom_gradient, which the file does not hold. Freeze "
             "the model with that written in operators, as in x + tf.stop_gradient(tf.round(x) - x)");
    });
}

} // namespace

void addControl(Family family)
{
    family.declare(op::While, {"carried..."}, "Runs its body on the carried values for as long as its predicate holds.")
        .outputs({"final..."});
    family.declare(op::If, {"condition"}, "Runs one of two blocks.").outputs({"results..."});
    family.declare(op::Call, {"arguments..."}, "Runs a named block.").outputs({"results..."});
    family.declare(op::CustomGradient, {"arguments..."}, "Runs a block, whose gradient a second block computes.")
        .outputs({"results..."});
    family
        .add(op::Raise, {"condition?", "values..."},
             "Stops the run, unless all of the condition is false. The values fill the {} of the message.", stopRun)
        .outputs({"raised?"})
        .required("message", "failed")
        .attribute("refusal", 0)
        .noGradient();
    family
        .add(op::RequireRange, {"x", "low?", "high?"}, "Stops the run if an element of x is NaN or outside the bounds.",
             stopOutsideRange)
        .outputs({"same?"})
        .attribute("what", "the value")
        .noGradient();
    family
        .add(op::Update, {"parameter?", "value?"}, "After a step of training, the parameter holds the value.",
             passNextValue)
        .outputs({"value?"})
        .optional("attribute", "")
        .optional("unsupported", "")
        .noGradient();
    family.add("identity", {"x"}, "Its input, unchanged. If checked, a gradient that reaches it is refused.", unchanged)
        .attribute(checkedAttribute, 0)
        .elementwise()
        .kind(OperatorKind::View);
    family.add("detach", "Its input, through which no gradient flows.", prim::detach).noGradient().takesComplex();
}

void addLists(Family family)
{
    family.declare(op::List, {"elements..."}, "A list of the given tensors.")
        .outputs({"list"})
        .kind(OperatorKind::Generator);
    family.declare(op::ListInsert, {"list", "element", "position?"}, "Inserts a tensor, by default at the end.")
        .outputs({"list"});
    family.declare(op::ListErase, {"list", "position?"}, "Removes a tensor, by default the last.").outputs({"list"});
    family.declare(op::ListAt, {"list", "position"}, "One tensor of a list.").outputs({"element"});
    family.declare(op::ListLength, {"list"}, "The number of tensors in a list.")
        .outputs({"length"})
        .noGradient()
        .kind(OperatorKind::Measure);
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
