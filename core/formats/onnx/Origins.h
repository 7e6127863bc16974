#pragma once

#include "core/ir/Graph.h"

/// What exporters leave behind about where a node came from.
namespace backstep::onnx {

/// "/mlp/0/Gemm" and "/mlp/mlp.0/Gemm" both give "mlp.0".
std::string modulePathOfNodeName(std::string_view name);
/// From the dynamo exporter's name scopes: "['', 'mlp', 'mlp.0', 'linear']" gives "mlp.0".
std::string modulePathOfScopes(std::string_view scopes);
/// Sets the file and line to those of the innermost frame of the user's own code, if `trace` has any.
void locateInStackTrace(std::string_view trace, Provenance& provenance);

} // namespace backstep::onnx
