#include "core/diagnosis/leaks/Promises.h"

#include "core/diagnosis/Dependence.h"
#include "core/formats/arrays/GivenValue.h"

#include <charconv>

namespace backstep {
namespace {

std::string_view optionOf(AxisPromise::Kind kind)
{
    return kind == AxisPromise::Kind::Causal ? "--causal" : "--independent";
}

bool hasAxisOfCut(const Debuggee& debuggee, Slot slot, const AxisPromise& promise, const AxisCut& cut)
{
    const auto* tensor = std::get_if<Tensor>(&debuggee.machine().value(slot));
    if (!tensor || tensor->rank() <= cut.axis)
        return false;
    // A model that predicts the next element is often given all but the last.
    const std::int64_t length = tensor->sizes()[cut.axis];
    return length == cut.length ||
           (promise.kind == AxisPromise::Kind::Causal && length == cut.length - 1 && length > 1);
}

/// What follows the last layer may read the targets, and those may be the input itself, shifted.
std::optional<Slot> predictionOf(const Debuggee& debuggee, const AxisPromise& promise, const AxisCut& cut)
{
    const Program& program = debuggee.program();
    const Program::BlockInfo& root = program.block(0);
    const Dependence dependence(program);
    std::vector<Slot> weights;
    std::vector<Slot> trained;
    for (const Slot slot : root.inputs) {
        if (const Value& value = *program.slot(slot).value; value.isParameter())
            (value.isFrozen() ? weights : trained).push_back(slot);
    }
    const std::vector<bool> readsWeights =
        dependence.downstreamOfAny(trained.empty() ? weights : trained, &Dependence::Edge::readsElements);
    const std::vector<bool> readsInput = dependence.downstreamOf(cut.input, &Dependence::Edge::readsElements);
    const std::vector<bool> reachesLoss = dependence.upstreamOf(program.loss(), &Dependence::Edge::readsElements);
    const auto isActivation = [&](Slot slot) {
        const auto* tensor = std::get_if<Tensor>(&debuggee.machine().value(slot));
        return readsInput[slot] && readsWeights[slot] && reachesLoss[slot] && (!tensor || tensor->count() > 1);
    };
    const auto isWeight = [&](Slot slot) { return slot != noSlot && readsWeights[slot] && !readsInput[slot]; };
    std::optional<Slot> prediction;
    for (const Program::NodeInfo& node : root.nodes) {
        const bool isLayer = std::ranges::any_of(node.inputs, isWeight) || std::ranges::any_of(node.captures, isWeight);
        if (isLayer && std::ranges::any_of(node.outputs, isActivation))
            prediction.reset();
        for (const Slot result : node.outputs) {
            if (!prediction && isActivation(result) && hasAxisOfCut(debuggee, result, promise, cut))
                prediction = result;
        }
    }
    return prediction;
}

} // namespace

AxisPromise parsePromise(AxisPromise::Kind kind, std::string_view text)
{
    const std::size_t colon = text.rfind(':');
    AxisPromise promise{kind, std::string(text.substr(0, colon))};
    const std::string_view axis = colon == std::string_view::npos ? "" : text.substr(colon + 1);
    const auto [end, error] = std::from_chars(axis.data(), axis.data() + axis.size(), promise.axis);
    if (promise.input.empty() || error != std::errc() || end != axis.data() + axis.size())
        fail("{} takes INPUT:AXIS, such as tokens:1, but got '{}'", optionOf(kind), text);
    return promise;
}

std::string spellPromise(const AxisPromise& promise)
{
    return fmt::format("{} {}:{}", optionOf(promise.kind), promise.input, promise.axis);
}

AxisCut cutFor(const Debuggee& debuggee, const AxisPromise& promise)
{
    std::vector<std::string> names;
    for (const Slot slot : debuggee.program().block(0).inputs) {
        const Value& input = *debuggee.program().slot(slot).value;
        if (!input.isParameter())
            names.push_back(input.name());
        if (input.name() != promise.input)
            continue;
        const auto& tensor = std::get<Tensor>(debuggee.machine().value(slot));
        if (promise.axis >= tensor.rank() || promise.axis < -tensor.rank())
            fail("{}: {} is {}, and has no axis {}", spellPromise(promise), promise.input,
                 formatType(tensor.dtype(), tensor.sizes()), promise.axis);
        const int axis = normalizeAxis(promise.axis, tensor.rank());
        return {slot, axis, tensor.sizes()[axis]};
    }
    fail("{}: there is no input named {}; the model has {}", spellPromise(promise), promise.input,
         names.empty() ? "none" : listNames(names));
}

std::vector<Slot> promisedResults(const Debuggee& debuggee, const AxisPromise& promise)
{
    const Program& program = debuggee.program();
    const AxisCut cut = cutFor(debuggee, promise);
    std::vector<Slot> results;
    std::ranges::copy_if(program.block(0).outputs, std::back_inserter(results),
                         [&](Slot slot) { return hasAxisOfCut(debuggee, slot, promise, cut); });
    if (!results.empty())
        return results;
    const auto* loss =
        program.loss() == noSlot ? nullptr : std::get_if<Tensor>(&debuggee.machine().value(program.loss()));
    const std::optional<Slot> prediction =
        loss && loss->count() == 1 ? predictionOf(debuggee, promise, cut) : std::nullopt;
    if (!prediction)
        fail("{}: {} has {} positions along axis {}, and no output or prediction has as many along that axis",
             spellPromise(promise), promise.input, cut.length, cut.axis);
    return {*prediction};
}

} // namespace backstep
