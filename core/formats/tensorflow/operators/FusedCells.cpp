#include "core/formats/importing/CountedLoop.h"
#include "core/formats/importing/Gates.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Source.h"
#include "core/ops/Operator.h"

#include <array>

namespace backstep::tensorflow {
namespace {

using importing::Gates;

/// The inputs of LSTMBlockCell. BlockLSTM has the number of steps before them.
enum LstmBlockInput : std::uint8_t { BlockX, BlockC, BlockH, BlockW, BlockWci, BlockWcf, BlockWco, BlockBias };
/// What the values of a step are called here, in the order of both operators' outputs.
constexpr std::array lstmBlockOutputs{"input_gate", "c_next",     "forget_gate", "output_gate",
                                      "candidate",  "c_squashed", "h_next"};
constexpr int blockOutputC = 1;
constexpr int blockOutputH = 6;

/// Gates that note each activation in `made`, by its role, since these operators give them all out.
Gates::Activation noting(std::string_view op, std::map<std::string, Value*>& made)
{
    return [op, &made](const Builder& build, const std::string& role, Value* x) {
        return made[role] = build.addNamed(role, op, {x});
    };
}

Value* weighBoth(const Builder& build, Value* x, Value* h, Value* weights)
{
    return build.add("product", "matmul", {build.add("x_and_h", "concat", {x, h}, {{"axis", whole(1)}}), weights});
}

/// TensorFlow's gradient passes the clip as if it were not there.
Value* clipCellState(const Builder& build, Value* c, double bound)
{
    Value* fixed = build.add("c_fixed", "detach", {c});
    Value* clipped =
        build.add("c_bounded", "clip", {fixed, build.real("low", -bound, c), build.real("high", bound, c)});
    return build.addNamed("c_clipped", "add", {clipped, build.add("c_gradient_only", "sub", {c, fixed})});
}

/// One step, from inputs in the order of `LstmBlockInput` to `lstmBlockOutputs`.
Values stepLstmBlock(const Source& tf, const Builder& build, const Values& inputs)
{
    const bool isVersion2 = tf.op() == "BlockLSTMV2";
    const double forgetBias = tf.real("forget_bias", isVersion2 ? 0 : 1);
    const double bound = tf.real("cell_clip", isVersion2 ? 0 : 3);
    std::map<std::string, Value*> made;
    Gates gates;
    gates.order = isVersion2 ? importing::GateOrder::PyTorch : importing::GateOrder::TensorFlow;
    gates.ofGates = [&](const Builder& within, const std::string& role, Value* x) {
        if (role == "forget_gate" && forgetBias != 0)
            x = within.addNamed("forget_with_bias", "add", {x, within.real("forget_bias", forgetBias, x)});
        return noting("sigmoid", made)(within, role, x);
    };
    gates.ofCandidate = gates.ofCellState = noting("tanh", made);
    if (tf.flag("use_peephole"))
        gates.peepholes = {inputs[BlockWci], inputs[BlockWco], inputs[BlockWcf]};
    if (bound > 0)
        gates.limitCellState = [bound](const Builder& within, Value* c) { return clipCellState(within, c, bound); };

    Value* product = weighBoth(build, inputs[BlockX], inputs[BlockH], inputs[BlockW]);
    Value* sums = build.addNamed("gates", "add", {product, inputs[BlockBias]});
    const Values next = importing::lstmUpdate(build, gates, sums, 1, inputs[BlockC]);
    Values outputs;
    for (const char* role : lstmBlockOutputs) {
        // Only the two states have a gradient in TensorFlow.
        outputs.push_back(made.contains(role) ? build.add("given_out", "detach", {made.at(role)}) : nullptr);
    }
    outputs[blockOutputH] = build.named(next[0], "h_next");
    outputs[blockOutputC] = next[1];
    return outputs;
}

Values lowerBlockLstm(const Source& tf)
{
    Values inputs = tf.inputsBetween(1, BlockBias + 2);
    Value* sequence = inputs[BlockX];
    Value* stepCount = tf.input(0);
    Value* length = tf.builder.sizeOf("length", sequence, 0);
    requireWithin(tf, stepCount, tf.none(), length, "the number of steps");

    const importing::CountedLoop loop(tf.builder, {inputs[BlockH], inputs[BlockC]},
                                      std::vector<std::string>(lstmBlockOutputs.begin(), lstmBlockOutputs.end()));
    inputs[BlockX] = loop.body().select("x_t", sequence, 0, loop.counter());
    inputs[BlockH] = tf.builder.named(loop.state()[0], "h");
    inputs[BlockC] = tf.builder.named(loop.state()[1], "c");
    Values outputs = stepLstmBlock(tf, loop.body(), inputs);
    loop.finishTrip({outputs[blockOutputH], outputs[blockOutputC]}, outputs);
    loop.repeat(stepCount);
    tf.builder.named(loop.finalState()[0], "h_last");
    tf.builder.named(loop.finalState()[1], "c_last");

    // The steps that are not taken give zeros.
    Value* padding = tf.join({tf.indices({0}), tf.vector(tf("sub", {length, stepCount}))});
    for (int index = 0; index < countOf(outputs); ++index) {
        Value* taken = tf(op::ListConcat, {loop.collected(index)}, {{"axis", whole(0)}, {"new_axis", whole(1)}});
        outputs[index] = tf("pad", {taken, padding, tf.none(), tf.indices({0})});
    }
    return outputs;
}

Values lowerGruBlockCell(const Source& tf)
{
    enum GruInput : std::uint8_t { GruX, GruH, GateWeights, CandidateWeights, GateBias, CandidateBias };
    const Builder& build = tf.builder;
    Value* x = tf.input(GruX);
    Value* h = tf.input(GruH);
    const Values products =
        build.split(weighBoth(build, x, h, tf.input(GateWeights)), 1, {"reset_product", "update_product"});
    const Values biases = build.split(tf.input(GateBias), 0, {"reset_bias", "update_bias"});
    std::map<std::string, Value*> made;
    Gates gates;
    gates.ofGates = noting("sigmoid", made);
    gates.ofCandidate = noting("tanh", made);
    Value* next =
        importing::gruUpdate(build, gates, {biases[1], biases[0], tf.input(CandidateBias)}, {products[1], products[0]},
                             h, [&](Value* reset) { return weighBoth(build, x, reset, tf.input(CandidateWeights)); });
    const auto givenOut = [&](const char* role) { return tf("detach", {made.at(role)}); };
    return {givenOut("reset_gate"), givenOut("update_gate"), givenOut("candidate"), next};
}

} // namespace

void addFusedCells(Table& table)
{
    table.add({"BlockLSTM", "BlockLSTMV2"}, lowerBlockLstm);
    table.add({"LSTMBlockCell"},
              [](const Source& tf) { return stepLstmBlock(tf, tf.builder, tf.inputsBetween(0, BlockBias + 1)); });
    table.add({"GRUBlockCell"}, lowerGruBlockCell);
}

} // namespace backstep::tensorflow
