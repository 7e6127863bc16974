#include "core/formats/torch/aten/NoGrad.h"
#include "core/formats/torch/aten/Trips.h"
#include "core/formats/torch/exported/Translator.h"

namespace backstep::exported {
namespace {

using aten::Emitter;
using aten::Symbol;
using aten::Symbols;
using FxArguments = ArrayRef<FxArgument>;

Symbols operandsOf(const Translator& translator, const FxArgument& list)
{
    const Symbol operands = translator.valueOf(list);
    return operands.hasItems() ? operands.items : Symbols{operands};
}

Symbols followedBy(Symbols first, const Symbols& second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

void requireResultCount(const Symbols& results, std::size_t count)
{
    if (results.size() != count)
        fail("its graph gives {} results, not {}", results.size(), count);
}

Symbol heldLike(Value* value, const Symbol& like)
{
    return like.isNumber() ? Symbol::ofNumber(like.kind, value) : Symbol::ofTensor(value, like.dtype, like.rank);
}

/// (test, true graph, false graph, operands)
Symbols translateCond(const Translator& translator, FxArguments arguments)
{
    const Emitter emit(translator.builder());
    const Symbols operands = operandsOf(translator, arguments[3]);
    const Node* node = emit.append(op::If, {emit("Bool", {translator.valueOf(arguments[0])})}, {}, 0);
    const auto side = [&](int which) {
        return translator.evaluateGraph(arguments[1 + which], emit.builder().in(node->blocks()[which]), operands);
    };
    Symbols results = side(0);
    const Symbols others = side(1);
    requireResultCount(others, results.size());
    for (int index = 0; index < countOf(results); ++index) {
        node->blocks()[0]->registerOutput(results[index].value);
        node->blocks()[1]->replaceOutput(index, others[index].value);
        results[index] = heldLike(node->output(index), results[index]);
    }
    return results;
}

/// A subgraph calls its inputs "arg0_1" and so on, which says less than where they start from.
void nameCarried(const Symbols& carried, const Symbols& initial, std::string_view suffix)
{
    for (std::size_t index = 0; index < carried.size(); ++index) {
        const std::string stem = initial[index].value ? initial[index].value->name() : "counter";
        carried[index].value->setName(stem + std::string(suffix));
    }
}

/// (predicate graph, body graph, carried, others)
Symbols translateWhileLoop(const Translator& translator, FxArguments arguments)
{
    const Emitter emit(translator.builder());
    const Symbols initial = operandsOf(translator, arguments[2]);
    const Symbols others = operandsOf(translator, arguments[3]);
    if (!std::ranges::all_of(initial, [](const Symbol& x) { return x.isTensor() || x.isNumber(); }))
        aten::refuse("a loop that carries anything but tensors and numbers is not supported");
    Node* loop = emit.append(op::While, std::vector<aten::Operand>(initial.begin(), initial.end()), {}, 0);
    loop->setName("while_loop");
    const auto carriedIn = [&](const std::vector<Value*>& values) {
        Symbols carried;
        std::ranges::transform(values, initial, std::back_inserter(carried), heldLike);
        return carried;
    };
    for (const int which : {0, 1}) {
        Block* block = loop->blocks()[which];
        const Emitter inner(emit.builder().in(block));
        nameCarried(carriedIn(block->inputs()), initial, which == 0 ? "_now.test" : "_now");
        Symbols results =
            translator.evaluateGraph(arguments[which], inner.builder(), followedBy(carriedIn(block->inputs()), others));
        requireResultCount(results, block->outputs().size());
        for (int index = 0; index < countOf(results); ++index)
            block->replaceOutput(index, (which == 0 ? inner("Bool", {results[index]}) : results[index]).value);
    }
    return carriedIn(loop->outputs());
}

/// The graph maps the state, one row of each of `sequences` and `others` to the next state and the rows to stack.
Symbols sweepRows(const Translator& translator, const char* name, const FxArgument& graph, const Symbols& initial,
                  const Symbols& sequences, const Symbols& others, bool stacksState = false)
{
    const Emitter emit(translator.builder());
    if (sequences.empty())
        aten::refuse("a {} over no tensors is not supported", name);
    const auto trip = [&](const Emitter& body, const Symbol& counter, const Symbols& state) {
        nameCarried(state, initial, "_now");
        Symbols inputs = state;
        for (const Symbol& sequence : sequences) {
            inputs.push_back(body("select", {sequence, 0, counter}));
            aten::named(inputs.back(), sequence.value->name() + "_t");
        }
        const Symbols results = translator.evaluateGraph(graph, body.builder(), followedBy(inputs, others));
        if (results.size() < state.size())
            requireResultCount(results, state.size());
        const auto rows = results.begin() + std::ssize(state);
        return aten::Trip{{results.begin(), rows}, {stacksState ? results.begin() : rows, results.end()}};
    };
    aten::Trip swept = aten::repeatTrips(emit, name, emit("size", {sequences.front(), 0}), initial, trip);
    for (Symbol& rows : swept.collected)
        rows = emit("stack", {rows});
    return stacksState ? swept.collected : followedBy(swept.state, swept.collected);
}

/// (graph, initial state, sequences, others)
Symbols translateScan(const Translator& translator, FxArguments arguments)
{
    const Symbols initial = operandsOf(translator, arguments[1]);
    return sweepRows(translator, "scan", arguments[0], initial, operandsOf(translator, arguments[2]),
                     operandsOf(translator, arguments[3]));
}

/// (graph, sequences, others)
Symbols translateMap(const Translator& translator, FxArguments arguments)
{
    const Symbols sequences = operandsOf(translator, arguments[1]);
    return sweepRows(translator, "map", arguments[0], {}, sequences, operandsOf(translator, arguments[2]));
}

/// (graph, sequences, others). It runs in order, from the first row.
Symbols translateAssociativeScan(const Translator& translator, FxArguments arguments)
{
    const Emitter emit(translator.builder());
    Symbols firsts;
    Symbols rests;
    for (const Symbol& sequence : operandsOf(translator, arguments[1])) {
        firsts.push_back(emit("select", {sequence, 0, 0}));
        rests.push_back(emit("slice", {sequence, 0, 1}));
    }
    Symbols results = sweepRows(translator, "associative_scan", arguments[0], firsts, rests,
                                operandsOf(translator, arguments[2]), true);
    requireResultCount(results, firsts.size());
    for (std::size_t index = 0; index < results.size(); ++index)
        results[index] = emit("cat", {aten::listOf({emit("unsqueeze", {firsts[index], 0}), results[index]})});
    return results;
}

/// (enabled, graph, operands...)
Variables translateGradientMode(const Translator& translator, FxArguments arguments)
{
    const bool isEnabled = arguments[0].symbol.integer != 0;
    const Variables inputs = translator.variablesOf(arguments.slice(2));
    Variables results = translator.inlineGraph(arguments[1], inputs, isEnabled);
    for (std::shared_ptr<Variable>& result : results) {
        const aten::Invocation cut{"detach", {result->read(translator.builder())}};
        if (isEnabled || !cut.positional[0].isTensor() || std::ranges::count(inputs, result) > 0)
            continue;
        const Symbol detached = aten::call(translator.builder(), cut).result;
        aten::markAsFromNoGrad(detached.value);
        result = std::make_shared<Variable>(detached, result, cut, std::nullopt);
    }
    return results;
}

struct HigherOrderOperator {
    std::size_t argumentCount = 0;
    Symbols (*translate)(const Translator&, FxArguments) = nullptr;
};

} // namespace

Variables translateHigherOrder(const Translator& translator, const std::string& name,
                               const std::vector<FxArgument>& arguments)
{
    static const std::map<std::string_view, HigherOrderOperator> withBlocks{
        {"cond", {4, translateCond}},
        {"while_loop", {4, translateWhileLoop}},
        {"scan", {4, translateScan}},
        {"map_impl", {3, translateMap}},
        {"associative_scan", {3, translateAssociativeScan}}};
    if (const auto found = withBlocks.find(name);
        found != withBlocks.end() && arguments.size() == found->second.argumentCount) {
        Variables results;
        for (const Symbol& result : found->second.translate(translator, arguments))
            results.push_back(std::make_shared<Variable>(result));
        return results;
    }
    if (name == "wrap_with_set_grad_enabled" && arguments.size() >= 2)
        return translateGradientMode(translator, arguments);
    // (device, dtype, enabled, cache enabled, graph, operands...)
    if (name == "wrap_with_autocast" && arguments.size() >= 5)
        return translator.inlineAutocast(arguments[4], translator.variablesOf(FxArguments(arguments).slice(5)));
    // (graph, identifier, operands...)
    if (name == "invoke_subgraph" && arguments.size() >= 2)
        return translator.inlineGraph(arguments[0], translator.variablesOf(FxArguments(arguments).slice(2)),
                                      translator.recordsGradients());
    aten::refuse("the higher-order operator {} is not supported", name);
}

} // namespace backstep::exported
