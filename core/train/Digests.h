#pragma once

#include "core/project/Project.h"
#include "core/project/Training.h"

/// How a checkpoint recognises the model and the data that it came from.
namespace backstep {

std::vector<ArrayDigest> digestOfData(const NamedTensors& data);
/// For each of `inputs` that is still a part of the batch which a stored step was made with: its rows in the data.
std::map<std::string, Dims> dataRowsOf(const Project& step, const NamedTensors& inputs);
/// Of a model as it was opened. Names of nodes, source lines and example inputs do not count.
ModelDigest digestOfModel(const Graph& graph);

/// Fails with what differs, unless `data` is that of `state`. Values that were mended after a fault give a notice.
void requireSameData(const TrainingState& state, const std::vector<ArrayDigest>& data,
                     std::vector<std::string>& notices);

/// How `model` differs from the one that the checkpoint began with, or nothing. Of a checkpoint that holds no digest,
/// only the names and shapes of the parameters are known.
std::string differenceOfModels(const Project& checkpoint, const Project& model);

} // namespace backstep
