#pragma once

#include "core/diagnosis/Examination.h"
#include "core/diagnosis/Merging.h"

/// What several detectors of silent faults share.
namespace backstep {

/// A value has settled when a step changes it by less than this share of what an early step did. The gradient of such
/// a solver vanishes by design.
inline constexpr double settlingShare = 1e-3;
inline constexpr const char* settlingRemark =
    " The value itself settles, as in a solver, which is meant to forget its start.";

/// False for a model that was quantised for inference, whose gradient nobody trains with. It then notes that `kinds`
/// were not looked for.
bool hasTrainingGradients(Examination& examination, std::initializer_list<Finding::Kind> kinds);
/// As `hasTrainingGradients`, and false too once a NaN or an Inf has been found, beside which sizes mean nothing.
bool hasSoundGradients(Examination& examination, Finding::Kind kind);
/// Whether two nodes are one operator of the same line of source, in modules whose names differ only in their numbers,
/// as in each layer of a stack.
bool areLayerCopies(const Graph& graph, std::optional<NodeId> first, std::optional<NodeId> second);

} // namespace backstep
