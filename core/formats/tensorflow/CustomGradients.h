#pragma once

#include "core/formats/tensorflow/ControlFlow.h"

/// A tf.custom_gradient is an IdentityN of the function's results and then its arguments. A SavedModel has a function
/// that gives the gradients of that node's inputs.
namespace backstep::tensorflow {

/// The operator of such a node once it has its function.
inline constexpr std::string_view customGradientOp = "CustomGradient";

/// Gives each of those nodes its function, and as further inputs the values that the function captured. A node stays
/// as it is if one of those lies outside its own function. `objectGraph` is the SavedObjectGraph.
void attachCustomGradients(GraphDef& graph, std::string_view objectGraph);
Values lowerCustomGradient(const Source& tf, const Bodies& bodies);

} // namespace backstep::tensorflow
