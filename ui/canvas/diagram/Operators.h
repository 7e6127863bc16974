#pragma once

#include "core/ir/Graph.h"

#include <QString>

namespace backstep::canvas {

/// What an operator does, as far as drawing it is concerned.
enum class Trait : std::uint8_t {
    Measure,    ///< Reads only the shape of its operand.
    View,       ///< Rearranges or converts elements.
    Selection,  ///< Picks elements by index.
    Generator,  ///< Makes a tensor from a description.
    Arithmetic, ///< Of the kind that indices need.
    Test,       ///< Gives booleans.
    Reduction,
    Product, ///< Where the weights usually are.
    Other,
};

Trait traitOf(std::string_view op);
Trait traitOf(const Node& node);
std::int64_t integerAttribute(const Node& node, std::string_view name, std::int64_t fallback);
/// The tensor of a constant, or of a frozen parameter that an exporter made of one. Else null.
const Tensor* fixedTensor(const Value& value);
/// Null if it is left out.
const Value* optionalInput(const Node& node, int position);

/// Also if it is the frame itself.
bool liesIn(const Node& node, const Node& frame);
/// As the operator's definition calls it: "bias", "parts 2".
QString operandName(const Node& node, int position);

} // namespace backstep::canvas
