#include "core/formats/importing/Gates.h"
#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/DispatchForms.h"

// A whole layer becomes the loop that `lstm` and its kin make, so that it can be stepped. The workspace that a kernel
// gives its gradient is None.
namespace backstep::aten {
namespace {

/// cuDNN and oneDNN number the cells alike.
const char* cellOfMode(const Arguments& a)
{
    switch (a.integer("mode")) {
    case 0: return "rnn_relu";
    case 1: return "rnn_tanh";
    case 2: return "lstm";
    case 3: return "gru";
    default: a.refuseValueOf("mode");
    }
}

Symbol cudnnLayers(const Arguments& a)
{
    const char* cell = cellOfMode(a);
    const bool isLstm = std::string_view(cell) == "lstm";
    const Symbol state = isLstm ? listOf({a["hx"], a["cx"]}) : a["hx"];
    const bool hasBiases = a.integer("weight_stride0") >= 4;
    Symbol results;
    if (lengthOf(a["batch_sizes"]) == 0) {
        results = a(cell, {a.self(), state, a["weight"], hasBiases, a["num_layers"], a["dropout"], a["train"],
                           a["bidirectional"], a["batch_first"]});
    } else {
        results = a(cell, {a.self(), a.cast(a["batch_sizes"], DType::Int64), state, a["weight"], hasBiases,
                           a["num_layers"], a["dropout"], a["train"], a["bidirectional"]});
    }
    constexpr int resultCount = 5;
    results.items.resize(resultCount);
    return results;
}

/// One direction of one layer of an LSTM. Time is its first axis, whatever `batch_first` says.
Symbol oneDnnLayer(const Arguments& a)
{
    if (std::string_view(cellOfMode(a)) != "lstm")
        a.refuseValueOf("mode");
    if (lengthOf(a["batch_sizes"]) != 0)
        a.refuseValueOf("batch_sizes");
    const auto inOrder = [&](const Symbol& sequence) {
        return a.flag("reverse") ? a("flip", {sequence, 0}) : sequence;
    };
    const auto asOneLayer = [&](const Symbol& state) {
        return a("reshape", {state, listOf({1, -1, a["hidden_size"]})});
    };
    const Symbol weights = a.flag("has_biases") ? listOf({a["weight0"], a["weight1"], a["weight2"], a["weight3"]})
                                                : listOf({a["weight0"], a["weight1"]});
    const Symbols results = a("lstm", {inOrder(a.self()), listOf({asOneLayer(a["hx_"]), asOneLayer(a["cx_"])}), weights,
                                       a["has_biases"], 1, 0.0, false, false, false})
                                .items;
    return tupleOf(
        {inOrder(results[0]), a("reshape_as", {results[1], a["hx_"]}), a("reshape_as", {results[2], a["cx_"]}), none});
}

/// `side` is "input" or "hidden".
Symbol gatesWithBias(const Arguments& a, const std::string& side)
{
    const Symbol& gates = a[side + "_gates"];
    return a.has(side + "_bias") ? a("add", {gates, a[side + "_bias"]}) : gates;
}

Symbol likeGates(const Arguments& a, Value* result)
{
    return Symbol::ofTensor(result, a.self().dtype, 2);
}

Symbol fusedLstmCell(const Arguments& a)
{
    const Symbol given = gatesWithBias(a, "input");
    const Symbol sums = named(a("add", {given, gatesWithBias(a, "hidden")}), "gates");
    const importing::Values next =
        importing::lstmUpdate({a.builder().block(), {}, a.builder().provenance()}, {}, sums.value, -1, a["cx"].value);
    return tupleOf({likeGates(a, next[0]), likeGates(a, next[1]), none});
}

Symbol fusedGruCell(const Arguments& a)
{
    const importing::Builder build{a.builder().block(), {}, a.builder().provenance()};
    const auto partsOf = [&](const std::string& side) {
        return importing::splitGruProduct(build, importing::GateOrder::PyTorch, gatesWithBias(a, side).value, -1,
                                          "_from_" + side);
    };
    const importing::Values given = partsOf("input");
    const importing::Values held = partsOf("hidden");
    return tupleOf({likeGates(a, importing::gruUpdate(build, {}, given, held, a["hx"].value)), none});
}

} // namespace

void addFusedRecurrent(Table& table)
{
    table.add("_cudnn_rnn",
              "input weight:l weight_stride0 (weight_buf) hx:t cx:t- mode (hidden_size) (proj_size) num_layers "
              "(batch_first) dropout train bidirectional batch_sizes:l (dropout_state)",
              cudnnLayers);
    table.add("mkldnn_rnn_layer",
              "input weight0:t weight1:t (weight2:t) (weight3:t) hx_:t cx_:t reverse batch_sizes:l mode hidden_size:i "
              "(num_layers) has_biases:b (bidirectional) (batch_first) (train)",
              oneDnnLayer);
    table.add("_thnn_fused_lstm_cell", "input_gates:t hidden_gates:t cx:t input_bias:t=None hidden_bias:t=None",
              asOneKernel(fusedLstmCell));
    table.add("_thnn_fused_gru_cell", "input_gates:t hidden_gates:t hx:t input_bias:t=None hidden_bias:t=None",
              asOneKernel(fusedGruCell));
}

} // namespace backstep::aten
