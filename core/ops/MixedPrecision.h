#pragma once

#include "core/ops/Operator.h"

/// Two attributes that any node on tensors may have. They say where half precision rounds.
namespace backstep {

/// As "float16" or "bfloat16", the node first rounds its float operands to that type, and their gradients too.
/// As "float32" or "float64", it widens those that are narrower. As "off", it does neither, and `applyAutocast` leaves
/// it so.
inline constexpr std::string_view autocastAttribute = "autocast";
inline constexpr std::string_view autocastOff = "off";

/// The node's result stays inside what is one kernel in the model's framework. So neither it nor its gradient is
/// rounded to half precision, whatever its dtype says.
inline constexpr std::string_view fusedAttribute = "fused";

/// Null for any other name.
const AttributeSpec* findPrecisionAttribute(std::string_view name);

bool isFused(const Node& node);
/// Whether a fused node gives it.
bool isFused(const Value& value);
/// The type that the node's attribute `autocast` names, if it names one.
std::optional<DType> autocastTypeOf(const Node& node);

/// Whether the operand's elements enter the result, which is not so for the scales of `resize`.
bool isDataOperand(const Node& node, int position);

struct AutocastOperand {
    DType dtype = DType::Float32;
    bool hasAxes = true;
};
/// Which of the operands the node's attribute `autocast` converts. Those that are left out are empty.
std::vector<int> positionsToAutocast(const Node& node, ArrayRef<std::optional<AutocastOperand>> operands);
/// The operands of the node, as its attribute `autocast` leaves them.
std::vector<prim::Expr> autocastOperands(const Node& node, std::vector<prim::Expr> operands);

/// Sets `autocast` as the operator's policy says for a region in the type `half`, or for one that turns it off.
/// A node that has the attribute keeps it, so inner regions go first.
void applyAutocast(Node& node, std::optional<DType> half);
/// The same for every node that was made since `first`.
void applyAutocastSince(Graph& graph, NodeId first, std::optional<DType> half);

} // namespace backstep
