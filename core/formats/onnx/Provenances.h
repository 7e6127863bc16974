#pragma once

#include "core/formats/onnx/Definitions.h"

#include <set>

/// What exporters leave behind about where a node came from.
namespace backstep::onnx {

/// "/mlp/0/Gemm" and "/mlp/mlp.0/Gemm" both give "mlp.0".
std::string modulePathOfNodeName(std::string_view name);
/// From the dynamo exporter's name scopes: "['', 'mlp', 'mlp.0', 'linear']" gives "mlp.0".
std::string modulePathOfScopes(std::string_view scopes);
/// Optimisers and scripted functions make nodes with no scope, which would cut their module in two. Each of those, by
/// index, gets the module that all its neighbours are in.
void inferModules(std::vector<NodeDef>& nodes, const std::set<int>& unplaced);
/// Sets the file and line to those of the innermost frame of the user's own code, if `trace` has any.
void locateInStackTrace(std::string_view trace, Provenance& provenance);

} // namespace backstep::onnx
