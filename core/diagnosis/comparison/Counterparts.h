#pragma once

#include "core/project/Project.h"

/// Which inputs, outputs and parameters of two models stand for each other. Exporters keep some names and make up
/// others.
namespace backstep {

/// A name in the first model, and one in the second.
using NamePairs = std::vector<std::pair<std::string, std::string>>;

/// For the inputs of `second` that are no parameters, those of `given`, which has a tensor for each input of `first`.
/// They pair by name, and the rest in order, as far as their shapes fit.
NamePairs pairInputs(const Graph& first, const NamedTensors& given, const Graph& second);
/// By name, and the rest in order. Where one model has more, those of another shape are passed over.
NamePairs pairOutputs(const NamedTensors& first, const NamedTensors& second);
/// The trainable parameters of the same name and elements, but for those whose gradient an exporter may have changed by
/// folding or merging constants.
NamePairs pairParameters(const Project& first, const Project& second);

} // namespace backstep
