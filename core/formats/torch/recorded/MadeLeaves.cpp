#include "core/formats/torch/recorded/MadeLeaves.h"

namespace backstep::recorded {
namespace {

struct ValueUses {
    int count = 0;
    bool requiresGradient = false;
    /// The latest call that read it.
    Call* call = nullptr;
};

std::vector<ValueUses> usesByValue(Recording& recording)
{
    std::vector<ValueUses> uses(recording.values.size());
    for (Event& event : recording.events) {
        Call* call = std::get_if<Call>(&event.what);
        std::vector<const Argument*> operands;
        if (call) {
            operands = call->tensorOperands();
        } else if (const auto* function = std::get_if<Function>(&event.what)) {
            for (const Argument& argument : function->arguments)
                collectTensors(argument, operands);
        } else if (const auto* alias = std::get_if<Alias>(&event.what)) {
            ++uses[alias->of].count;
        }
        for (const Argument* operand : operands) {
            ValueUses& use = uses[operand->value()];
            use = {use.count + 1, use.requiresGradient || operand->requiresGradient, call};
        }
    }
    return uses;
}

} // namespace

void differentiateInputsMadeLeaves(Recording& recording)
{
    const std::vector<ValueUses> uses = usesByValue(recording);
    for (OutsideTensor& tensor : recording.outside) {
        Call* call = uses[tensor.value].call;
        if (tensor.kind != OutsideTensor::Kind::Input || uses[tensor.value].count != 1 || !call ||
            recording.operators[call->op] != "aten::detach" || call->arguments.size() != 1 ||
            call->out.kind != Argument::Kind::Tensor || !uses[call->out.value()].requiresGradient)
            continue;
        call->op = countOf(recording.operators);
        recording.operators.emplace_back("aten::alias");
        call->recordsGradients = call->arguments.front().requiresGradient = tensor.requiresGradient = true;
    }
}

} // namespace backstep::recorded
