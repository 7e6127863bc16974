#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/search/Origins.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// Whether a frozen parameter is really never trained. Importers freeze every scalar, and a model that was saved for
/// inference is frozen whole, so neither shows it. An exponent is hardly ever trained, and has a NaN gradient at every
/// negative base.
bool isMeantToStayFixed(const Value& input, bool isAllFrozen)
{
    const auto isExponent = [](const Use& use) {
        return definitionOf(*use.user).domain == Domain::PowerBase && use.position == 1;
    };
    return input.isFrozen() &&
           ((input.stored()->tensor.rank() > 0 && !isAllFrozen) || std::ranges::any_of(input.uses(), isExponent));
}

Finding noteOnUnusedGradient(const Debuggee& debuggee, const Value& parameter)
{
    return {.mechanism = "unused_gradient",
            .position = debuggee.position(),
            .value = parameter.id(),
            .title = fmt::format("The gradient of the frozen parameter {} is not finite", parameter.name()),
            .cause = "Training does not use it."};
}

} // namespace

void findNonFinite(Examination& examination)
{
    Debuggee& debuggee = examination.debuggee();
    const Program& program = debuggee.program();
    Diagnosis& diagnosis = examination.diagnosis();
    Origins origins(debuggee);
    std::vector<Slot> results = program.block(0).outputs;
    if (program.loss() != noSlot && std::ranges::count(results, program.loss()) == 0)
        results.push_back(program.loss());
    for (const Slot slot : results)
        origins.ask(slot, Pass::Forward, program.slot(slot).value->name());
    const bool isAllFrozen =
        std::ranges::all_of(program.withRespectTo(), [&](Slot slot) { return program.slot(slot).value->isFrozen(); });
    for (const Slot slot : program.withRespectTo()) {
        const Value& input = *program.slot(slot).value;
        if (!isMeantToStayFixed(input, isAllFrozen))
            origins.ask(slot, Pass::Backward, "grad " + input.name());
        else if (!debuggee.summarize({debuggee.gradient(slot)}).front().value_or(Summary()).isFinite())
            diagnosis.notes.push_back(noteOnUnusedGradient(debuggee, input));
    }
    diagnosis.findings = origins.search(examination.options().explains);
    // A true fault spoils these gradients too, and a note on each would bury it.
    if (!diagnosis.findings.empty())
        diagnosis.notes.clear();
}

} // namespace backstep
