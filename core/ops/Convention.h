#pragma once

#include "core/ops/Family.h"

/// Frameworks agree wherever a function is smooth, and differ at kinks, at singular points and at NaN. An operator
/// that they differ on has an optional attribute that names the framework to follow, which an importer sets.
/// It is part of the node, so it is saved with the graph, and a node that is pasted elsewhere keeps it.
namespace backstep {

/// `Own` is that of a node without the attribute. It is PyTorch's, except where the operator's help says otherwise.
enum class Convention : std::uint8_t { Own, PyTorch, TensorFlow, Jax };

inline constexpr const char* conventionAttribute = "convention";
inline constexpr const char* pyTorchConvention = "pytorch";
inline constexpr const char* tensorFlowConvention = "tensorflow";
inline constexpr const char* jaxConvention = "jax";

Convention conventionOf(const Call& call);
bool followsTensorFlow(const Call& call);
bool followsJax(const Call& call);
bool hasConventions(const Operator& definition);
/// Gives the attribute to the operator that was added last.
ops::Family& withConventions(ops::Family& family);

} // namespace backstep
