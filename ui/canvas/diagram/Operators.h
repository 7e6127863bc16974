#pragma once

#include "core/ops/Operator.h"

#include <QString>

namespace backstep::canvas {

OperatorKind kindOf(const Node& node);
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
