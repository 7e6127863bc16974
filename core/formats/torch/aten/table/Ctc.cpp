#include "core/formats/torch/aten/Table.h"
#include "core/formats/torch/aten/Trips.h"

namespace backstep::aten {
namespace {

/// Each sample's loss, by a loop over the frames. core/ops/families/Ctc.cpp explains its parts.
Symbol ctcLosses(const Arguments& a, const Symbol& logProbabilities)
{
    const auto lengths = [&](const char* name) { return a.cast(a[name], DType::Int64); };
    const Symbol frameCounts = lengths("input_lengths");
    const Symbol labelCounts = lengths("target_lengths");
    const Node* lattice = a.append("ctc_lattice", {logProbabilities, a["targets"], frameCounts, labelCounts},
                                   {{"blank", a.integer("blank")}}, 5);
    const std::optional<DType> floats = logProbabilities.dtype;
    const auto output = [](const Node* node, int position, const char* name, std::optional<DType> dtype, int rank) {
        return named(Symbol::ofTensor(node->output(position), dtype, rank), name);
    };
    const Symbol states = output(lattice, 0, "states", DType::Int64, 2);
    const Symbol scores = output(lattice, 1, "state_scores", floats, 3);
    const Symbol isRunning = output(lattice, 2, "is_running", DType::Bool, 2);
    const Symbols start{output(lattice, 3, "log_alpha.start", floats, 2),
                        output(lattice, 4, "is_reached.start", DType::Bool, 2)};
    const auto trip = [&](const Emitter& body, const Symbol& frame, const Symbols& paths) {
        const Symbol frameScores = body("select", {scores, 0, frame});
        const Node* step = body.append("ctc_step",
                                       {named(paths[0], "log_alpha"), named(paths[1], "is_reached"), frameScores,
                                        body("select", {isRunning, 0, frame}), states},
                                       {}, 2);
        return Trip{{output(step, 0, "log_alpha.next", floats, 2), output(step, 1, "is_reached.next", DType::Bool, 2)}};
    };
    const Symbols paths = repeatTrips(a, "ctc", a("size", {logProbabilities, 0}), start, trip).state;
    return a.make("ctc_loss", {logProbabilities, paths[0], paths[1], states, frameCounts, labelCounts}, {floats, 1},
                  a.flag("zero_infinity") ? Attributes{{"zero_infinity", 1}} : Attributes());
}

Symbol reducedCtcLoss(const Arguments& a)
{
    // One sample may come without a batch axis.
    const Symbol& given = a["log_probs"];
    const bool isBatched = given.rank == 3;
    Symbol losses = ctcLosses(
        a, isBatched ? given : a("reshape", {given, listOf({a("size", {given, 0}), -1, a("size", {given, -1})})}));
    if (a.flag("zero_infinity"))
        losses = a("masked_fill", {losses, a("isposinf", {losses}), 0});
    switch (a.integer("reduction")) {
    case 0: return isBatched ? losses : a("reshape", {losses, a("slice", {a("size", {given}), 1, -1})});
    case 1: return a("mean", {a("div", {losses, a("clamp_min", {a.cast(a["target_lengths"], DType::Int64), 1})})});
    case 2: return a("sum", {losses});
    default: a.refuseValueOf("reduction");
    }
}

} // namespace

void addCtc(Table& table)
{
    const std::string operands = "log_probs:t targets:t input_lengths:tl target_lengths:tl ";
    table.add("ctc_loss", operands + "blank=0 reduction=1 zero_infinity=False", reducedCtcLoss);
    // The second result of a kernel is for its own gradient.
    const auto kernel = [](const Arguments& a) { return tupleOf({ctcLosses(a, a["log_probs"]), none}); };
    table.add("_ctc_loss", operands + "blank=0 zero_infinity=False", kernel);
    table.add("_cudnn_ctc_loss", operands + "blank (deterministic) zero_infinity", kernel);
}

} // namespace backstep::aten
