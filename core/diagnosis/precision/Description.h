#pragma once

#include "core/diagnosis/precision/Experiments.h"

namespace backstep {

/// The finding for a suspect that experiments have confirmed. `spoiled` are deviations of `own`.
Finding describeLoss(const Suspect& suspect, const Proof& proof, const Results& own,
                     const std::vector<Deviation>& spoiled);
/// The note for results that are far from float64 with no one node to blame.
Finding describeDrift(const Results& own, const std::vector<Deviation>& spoiled);

} // namespace backstep
