#include "core/formats/importing/Gates.h"
#include "core/formats/torch/aten/Table.h"
#include "core/formats/torch/aten/Trips.h"

namespace backstep::aten {
namespace {

/// One direction of one layer. The biases and the projection may be None.
struct CellWeights {
    Symbol input;
    Symbol hidden;
    Symbol inputBias;
    Symbol hiddenBias;
    Symbol projection;
};

/// From the input and the state (h, and an LSTM's c) to the next state.
using CellStep = Symbols (*)(const Emitter& emit, const CellWeights& weights, const Symbol& x, const Symbols& state);

importing::Builder gateBuilder(const Emitter& emit)
{
    return {emit.builder().block(), {}, emit.builder().provenance()};
}

Symbol fromInput(const Emitter& emit, const CellWeights& weights, const Symbol& x)
{
    return named(emit("linear", {x, weights.input, weights.inputBias}), "from_input");
}

Symbol fromHidden(const Emitter& emit, const CellWeights& weights, const Symbol& h)
{
    return named(emit("linear", {h, weights.hidden, weights.hiddenBias}), "from_hidden");
}

// All operands of a cell have one dtype, so its nodes need no promotion.
template <bool UsesRelu>
Symbols plainStep(const Emitter& emit, const CellWeights& weights, const Symbol& x, const Symbols& state)
{
    const Symbol sum = emit.same("add", {fromInput(emit, weights, x), fromHidden(emit, weights, state[0])});
    return {named(emit.same(UsesRelu ? "relu" : "tanh", {named(sum, "preactivation")}), "h_next")};
}

Symbols gruStep(const Emitter& emit, const CellWeights& weights, const Symbol& x, const Symbols& state)
{
    const importing::Builder build = gateBuilder(emit);
    const auto partsOf = [&](const Symbol& product, const char* suffix) {
        return importing::splitGruProduct(build, importing::GateOrder::PyTorch, product.value, -1, suffix);
    };
    const Symbol product = fromInput(emit, weights, x);
    const importing::Values given = partsOf(product, "_from_input");
    const importing::Values held = partsOf(fromHidden(emit, weights, state[0]), "_from_hidden");
    return {
        Symbol::ofTensor(importing::gruUpdate(build, {}, given, held, state[0].value), product.dtype, product.rank)};
}

Symbols lstmStep(const Emitter& emit, const CellWeights& weights, const Symbol& x, const Symbols& state)
{
    const Symbol sums =
        named(emit.same("add", {fromInput(emit, weights, x), fromHidden(emit, weights, state[0])}), "gates");
    const importing::Values next =
        importing::lstmUpdate(gateBuilder(emit), {}, sums.value, -1, emit.builder().atRunTime(state.at(1)).value);
    const Symbol h = Symbol::ofTensor(next[0], sums.dtype, sums.rank);
    return {named(weights.projection.isNone() ? h : emit("linear", {h, weights.projection}), "h_next"),
            Symbol::ofTensor(next[1], sums.dtype, sums.rank)};
}

Symbols initialStates(const Arguments& a)
{
    return a["hx"].isTensor() ? Symbols{a["hx"]} : unpack(a.builder(), a["hx"], 2);
}

/// By layer, then direction.
std::vector<CellWeights> weightsOfLayers(const Arguments& a, std::int64_t cellCount)
{
    const Symbols all = a.elements("params");
    const std::int64_t plain = a.flag("has_biases") ? 4 : 2;
    const std::int64_t each = cellCount > 0 ? std::ssize(all) / cellCount : 0;
    if ((each != plain && each != plain + 1) || each * cellCount != std::ssize(all))
        refuse("{} weights do not fit {} layers and directions", all.size(), cellCount);
    std::vector<CellWeights> cells;
    for (auto first = all.begin(); first != all.end(); first += each) {
        cells.push_back({first[0], first[1], plain == 4 ? first[2] : Symbol(), plain == 4 ? first[3] : Symbol(),
                         each > plain ? first[plain] : Symbol()});
    }
    return cells;
}

struct Sequences {
    Symbol values;
    int timeAxis = 0;
    /// [time, batch], false in the padding. None where there is no padding.
    Symbol isPresent;
};

/// One direction of one layer, as a loop. Its only collected value is the sequence of h, stacked.
Trip sweepSequences(const Emitter& emit, const std::string& name, CellStep step, const CellWeights& weights,
                    const Sequences& given, const Symbols& initial, bool isReversed)
{
    const auto trip = [&](const Emitter& body, const Symbol& counter, const Symbols& state) {
        for (int index = 0; index < countOf(state); ++index)
            named(state[index], index == 0 ? "h" : "c");
        const Symbol time = isReversed ? named(body("sub", {-1, counter}), "t_from_end") : counter;
        Symbols next = step(body, weights, named(body("select", {given.values, given.timeAxis, time}), "x_t"), state);
        if (!given.isPresent.isNone()) {
            const Symbol goesOn = named(body("unsqueeze", {body("select", {given.isPresent, 0, time}), 1}), "goes_on");
            for (std::size_t index = 0; index < next.size(); ++index)
                next[index] = body("where", {goesOn, next[index], state[index]});
        }
        return Trip{next, {next[0]}};
    };
    Trip swept = repeatTrips(emit, name, emit("size", {given.values, given.timeAxis}), initial, trip, isReversed);
    swept.collected[0] = emit("stack", {swept.collected[0], given.timeAxis});
    return swept;
}

Symbol recurrentLayers(const Arguments& a, const char* kind, CellStep step, Sequences given)
{
    constexpr std::int64_t mostLayers = 1 << 10;
    const int directions = a.flag("bidirectional") ? 2 : 1;
    const std::int64_t layers = std::min(a.integer("num_layers"), mostLayers);
    const std::vector<CellWeights> cells = weightsOfLayers(a, layers * directions);
    const Symbols initial = initialStates(a);
    const std::optional<DType> dtype = anyDType({a.self(), cells[0].input});
    std::vector<Symbols> finals(initial.size());
    Symbol& sequence = given.values;
    sequence = Symbol::ofTensor(sequence.value, dtype, 3);
    for (std::int64_t layer = 0; layer < layers; ++layer) {
        Symbols outputs;
        for (int direction = 0; direction < directions; ++direction) {
            const std::int64_t cell = layer * directions + direction;
            Symbols state;
            for (const Symbol& all : initial)
                state.push_back(Symbol::ofTensor(a("select", {all, 0, cell}).value, dtype, 2));
            const std::string name = fmt::format("{}_l{}{}", kind, layer, direction == 1 ? "_reverse" : "");
            const Trip swept = sweepSequences(a, name, step, cells[cell], given, state, direction == 1);
            outputs.push_back(swept.collected[0]);
            for (std::size_t index = 0; index < finals.size(); ++index)
                finals[index].push_back(swept.state[index]);
        }
        sequence = directions == 1 ? outputs[0] : a("cat", {Symbol::ofList(outputs), -1});
        if (layer + 1 < layers)
            sequence = a("dropout", {sequence, a["dropout"], a["train"]});
    }
    Symbols results{sequence};
    for (const Symbols& states : finals)
        results.push_back(a("stack", {Symbol::ofList(states)}));
    return Symbol::ofTuple(results);
}

/// [time, batch], of a PackedSequence's `batch_sizes`.
Symbol presentInBatches(const Emitter& emit, const Symbol& batchSizes)
{
    const Symbol rows = emit("arange", {emit("Int", {emit("select", {batchSizes, 0, 0})})});
    return emit("lt", {rows, emit("unsqueeze", {batchSizes, 1})});
}

Symbol packedSequences(const Arguments& a)
{
    const Symbol longest = a("Int", {a("max", {a["lengths"]})});
    const Symbol isPresent = a("lt", {a("unsqueeze", {a("arange", {longest}), 1}), a["lengths"]});
    const Symbol padded =
        a("slice", {a.flag("batch_first") ? a("transpose", {a.self(), 0, 1}) : a.self(), 0, 0, longest});
    return tupleOf({a("index", {padded, listOf({isPresent})}), a("sum", {isPresent, Dims{1}})});
}

Symbol paddedSequences(const Arguments& a)
{
    const Symbol extra = a("max", {a("sub", {a["total_length"], a("numel", {a["batch_sizes"]})}), 0});
    const Symbol isPresent = presentInBatches(a, a("constant_pad_nd", {a["batch_sizes"], listOf({0, extra})}));
    const Symbol sizes = a("add", {a("size", {isPresent}), a("slice", {a("size", {a.self()}), 1})});
    const Symbol padded =
        a("index_put", {a("new_full", {a.self(), sizes, a["padding_value"]}), listOf({isPresent}), a.self()});
    return tupleOf({a.flag("batch_first") ? a("transpose", {padded, 0, 1}) : padded, a("sum", {isPresent, Dims{0}})});
}

/// Runs on the padded sequences, and keeps the state of one that has ended.
Symbol packedLayers(const Arguments& a, const char* kind, CellStep step)
{
    const Symbol isPresent = presentInBatches(a, a["batch_sizes"]);
    const Symbol padded = a("_pad_packed_sequence", {a.self(), a["batch_sizes"], false, 0, -1}).items[0];
    Symbol results = recurrentLayers(a, kind, step, {padded, 0, isPresent});
    results.items[0] = a("index", {results.items[0], listOf({isPresent})});
    return results;
}

} // namespace

void addRecurrent(Table& table)
{
    const auto addKind = [&](const char* kind, CellStep step) {
        table.add(kind, "input hx params:l has_biases:b num_layers (dropout) (train) bidirectional batch_first",
                  [=](const Arguments& a) {
                      return recurrentLayers(a, kind, step, {a.self(), a.flag("batch_first") ? 1 : 0});
                  });
        table.add(kind, "data:t batch_sizes:t hx params:l has_biases num_layers (dropout) (train) bidirectional",
                  [=](const Arguments& a) { return packedLayers(a, kind, step); });
        table.add(
            fmt::format("{}_cell", kind), "input hx w_ih:t w_hh:t b_ih:t=None b_hh:t=None", [step](const Arguments& a) {
                const Symbols next = step(a, {a["w_ih"], a["w_hh"], a["b_ih"], a["b_hh"]}, a.self(), initialStates(a));
                return next.size() == 1 ? next[0] : Symbol::ofTuple(next);
            });
    };
    table.add("_pack_padded_sequence", "input lengths:t batch_first", packedSequences);
    table.add("_pad_packed_sequence", "data:t batch_sizes:t batch_first padding_value:n total_length:i",
              paddedSequences);
    addKind("lstm", lstmStep);
    addKind("gru", gruStep);
    addKind("rnn_tanh", plainStep<false>);
    addKind("rnn_relu", plainStep<true>);
}

} // namespace backstep::aten
