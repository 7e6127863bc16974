#pragma once

#include "core/ir/Graph.h"

/// The operators that hold what a recorded step did, where Backstep does not decide that itself. A *pair* is a value
/// followed by what it held in the recording. It is unchanged if they differ by no more than rounding.
///
///   replayed(results..., pairs...) {operator}   The results. It refuses to run if a pair has changed.
///   recorded_draw(recorded, fresh, pairs...)    The recorded draw, or the fresh one if a pair has changed.
///   decision(pair) {what, strict}               Sends a notice if the pair has changed, or if `strict` refuses.
///   scaled_loss(x) {factor}                     Its input, which includes the factor of a gradient scaler.
namespace backstep {

namespace op {
inline constexpr std::string_view Replayed = "replayed";
inline constexpr std::string_view RecordedDraw = "recorded_draw";
inline constexpr std::string_view Decision = "decision";
inline constexpr std::string_view ScaledLoss = "scaled_loss";
/// Marks a `replayed` whose operands are not known, so that it is right only in the step as it was recorded.
inline constexpr const char* unguardedAttribute = "unguarded";
} // namespace op

/// The operators that the graph replays and does not compute, sorted, each once.
std::vector<std::string> replayedOperators(const Graph& graph);
/// Fails, naming the operator, if the graph has an unguarded `replayed`. `change` ends the message: "in training".
void requireNoUnguardedReplay(const Graph& graph, std::string_view change);

namespace ops {
class Family;
void addRecorded(Family family);
} // namespace ops

} // namespace backstep
