#include "core/ops/Checks.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"
#include "core/primitives/Complex.h"

namespace backstep::ops {
namespace {

Expr truth(Expr a)
{
    requireBool(a, "a");
    return a;
}

Expr isInfinite(const Call& call)
{
    const Expr x = call.input(0);
    const auto detects = [&](const char* flag) { return full(call.trace(), DType::Bool, {}, call.flag(flag) ? 1 : 0); };
    return isInf(x) & select(realPart(x) < 0, detects("detect_negative"), detects("detect_positive"));
}

Expr where(const Call& call)
{
    const Expr condition = withBytesAsMask(call.input(0));
    requireBool(condition, "condition");
    const Exprs values = promoted({call.input(1), call.input(2)});
    // A checked `a` is a finite number in the model's source, so only rounding can have made it infinite.
    if (call.flag(checkedAttribute) && values[0].dtype() == DType::Float16) {
        stopWhere(isInf(narrowed(values[0])), Fault::Kind::Operand, {}, [](const auto&) {
            return "the number to fill in overflows float16, whose largest is 65504; use torch.finfo(x.dtype).min";
        });
    }
    return select(condition, values[0], values[1]);
}

} // namespace

void addLogic(Family family)
{
    family.fromHereOn().elementwise().kind(OperatorKind::Test).noGradient().promotes(Promotion::Common);
    family.add("equal", "a == b", [](Expr a, Expr b) { return equal(a, b); }).takesComplex();
    family.add("less", "a < b", [](Expr a, Expr b) { return a < b; });
    family.add("less_or_equal", "a <= b", [](Expr a, Expr b) { return a <= b; });
    family.add("greater", "a > b", [](Expr a, Expr b) { return a > b; });
    family.add("greater_or_equal", "a >= b", [](Expr a, Expr b) { return a >= b; });

    family.fromHereOn().elementwise().kind(OperatorKind::Test).noGradient();
    family.add("not", "True where x is false.", [](Expr x) { return !x; });
    family.add("and", "True where both are.", [](Expr a, Expr b) { return truth(a) & b; });
    family.add("or", "True where either is.", [](Expr a, Expr b) { return truth(a) | b; });
    family.add("xor", "True where exactly one is.", [](Expr a, Expr b) { return !equal(truth(a), b); });
    family.add("is_nan", "True where x is NaN.", prim::isNan).takesComplex();
    family.add("is_inf", {"x"}, "True where x is infinite.", isInfinite)
        .attribute("detect_negative", 1)
        .attribute("detect_positive", 1)
        .takesComplex();

    family.fromHereOn();
    family.add("where", {"condition", "a", "b"}, "a where the condition holds, else b.", where)
        .attribute(checkedAttribute, 0)
        .controlledBy({"condition"})
        .elementwise()
        .kind(OperatorKind::Arithmetic)
        .promotes(Promotion::Common)
        .takesComplex();
}

} // namespace backstep::ops
