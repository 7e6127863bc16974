#pragma once

#include "core/ops/Operator.h"

/// The backward step of a node, as a node of the forward pass. It is for models that take a gradient themselves, and
/// like any operator it can be differentiated in turn. Every differentiable operator has one, which is derived from it:
///
///   tanh_gradient(gradient, x) {gradient_1=[outputs, result, operands...]}
///
/// It takes the gradient of one result and then the node's own inputs and attributes, and gives the gradients of some
/// operands. `gradient_1` says how many outputs the node has, which result that is, and the positions of those
/// operands. `tanh_gradient_gradient` has `gradient_2` besides.
namespace backstep {

/// Null unless `name` is that of such an operator.
const Operator* findGradientOperator(std::string_view name);

struct GradientNode {
    std::string op;
    Attributes attributes;
};

/// What gives the gradients of the inputs at `operands`, from that of the output at `result`.
GradientNode gradientNodeFor(std::string_view op, Attributes attributes, int outputCount, int result, DimsRef operands);

} // namespace backstep
