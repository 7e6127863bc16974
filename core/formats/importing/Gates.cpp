#include "core/formats/importing/Gates.h"

namespace backstep::importing {

Gates::Activation Gates::plain(std::string_view op)
{
    return [op](const Builder& build, const std::string& role, Value* x) { return build.addNamed(role, op, {x}); };
}

Values lstmUpdate(const Builder& build, const Gates& gates, Value* sums, std::int64_t axis, Value* c)
{
    const bool isOnnx = gates.order == GateOrder::Onnx;
    std::vector<std::string> names{"input_sum", "forget_sum", "candidate_sum"};
    if (gates.order == GateOrder::TensorFlow)
        names[1].swap(names[2]);
    names.insert(isOnnx ? names.begin() + 1 : names.end(), "output_sum");
    const Values parts = build.split(sums, axis, names);
    const auto sumOf = [&](const std::string& role) {
        return parts[std::ranges::find(names, role + "_sum") - names.begin()];
    };
    const auto gate = [&](const std::string& role, Value* peephole, Value* state) {
        Value* x = sumOf(role);
        if (peephole)
            x = build.addNamed(role + "_with_peephole", "add",
                               {x, build.addNamed(role + "_peep", "mul", {peephole, state})});
        return gates.ofGates(build, role + "_gate", x);
    };

    Value* input = gate("input", gates.peepholes[0], c);
    const auto forgetGate = [&] {
        return gates.couplesInputAndForget ? build.addNamed("forget_gate", "sub", {build.real("one", 1, input), input})
                                           : gate("forget", gates.peepholes[2], c);
    };
    Value* forget = isOnnx ? forgetGate() : nullptr;
    Value* candidate = gates.ofCandidate(build, "candidate", sumOf("candidate"));
    Value* kept = isOnnx ? build.addNamed("kept", "mul", {forget, c}) : nullptr;
    Value* written = build.addNamed("written", "mul", {input, candidate});
    if (!isOnnx)
        kept = build.addNamed("kept", "mul", {forgetGate(), c});
    Value* nextC = build.addNamed("c_next", "add", {kept, written});
    if (gates.limitCellState)
        nextC = gates.limitCellState(build, nextC);
    Value* output = gate("output", gates.peepholes[1], nextC);
    // PyTorch may still project h, so the caller names it.
    return {build.add("h_next", "mul", {output, gates.ofCellState(build, "c_squashed", nextC)}), nextC};
}

Values splitGruProduct(const Builder& build, GateOrder order, Value* product, std::int64_t axis,
                       const std::string& suffix)
{
    if (order == GateOrder::Onnx)
        return build.split(product, axis, {"update" + suffix, "reset" + suffix, "candidate" + suffix});
    const Values parts = build.split(product, axis, {"reset" + suffix, "update" + suffix, "candidate" + suffix});
    return {parts[1], parts[0], parts[2]};
}

Value* gruUpdate(const Builder& build, const Gates& gates, const Values& fromInput, const Values& fromHidden, Value* h,
                 const std::function<Value*(Value*)>& weigh)
{
    const auto sumOf = [&](const std::string& role, int part, Value* hidden) {
        return build.addNamed(role + "_sum", "add", {fromInput[part], hidden});
    };
    const auto gate = [&](const std::string& role, int part) {
        return gates.ofGates(build, role + "_gate", sumOf(role, part, fromHidden[part]));
    };
    Value* update = gates.order == GateOrder::Onnx ? gate("update", 0) : nullptr;
    Value* reset = gate("reset", 1);
    if (!update)
        update = gate("update", 0);
    Value* recalled = fromHidden.size() == 3 ? build.addNamed("recalled", "mul", {reset, fromHidden[2]})
                                             : weigh(build.addNamed("h_reset", "mul", {reset, h}));
    Value* candidate = gates.ofCandidate(build, "candidate", sumOf("candidate", 2, recalled));
    Value* kept = build.addNamed("kept", "mul", {update, build.addNamed("difference", "sub", {h, candidate})});
    return build.addNamed("h_next", "add", {candidate, kept});
}

} // namespace backstep::importing
