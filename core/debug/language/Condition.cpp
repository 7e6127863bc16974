#include "core/debug/language/Condition.h"

#include "core/debug/language/Expression.h"

namespace backstep {
namespace {

bool conditionHolds(const Expression& condition, Session& session)
{
    const Datum datum = condition.evaluate(session);
    if (std::holds_alternative<std::monostate>(datum))
        return false;
    const Tensor& truth = tensorOf(datum);
    if (truth.count() != 1)
        fail("it gives {} elements, not one; use any(..), all(..) or norm(..)", truth.count());
    return truth.magnitudesIfComplex().item() != 0;
}

} // namespace

void setCondition(Breakpoint& breakpoint, const Graph& graph, std::string_view text)
{
    text = Scanner(text).rest();
    if (text.empty()) {
        breakpoint.condition = nullptr;
        breakpoint.conditionText.clear();
        breakpoint.pass.reset();
        return;
    }
    const Expression condition = parseExpression(text, graph);
    for (const ValueReference& reference : condition.references) {
        refuseTrips(reference, "a condition sees only the current one");
        if (reference.isFormerName && reference.pass == Pass::Backward && !reference.trips->empty())
            fail("{} is of one trip, and a condition sees only the current one; write grad(%{})", reference.toString(),
                 quoteName(reference.requireValue().name()));
    }
    breakpoint.conditionText = text;
    breakpoint.pass = condition.readsGradient() ? Pass::Backward : Pass::Forward;
    breakpoint.condition = [condition](Session& session) { return conditionHolds(condition, session); };
}

} // namespace backstep
