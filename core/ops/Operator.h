#pragma once

#include "core/ir/Graph.h"
#include "core/primitives/Expr.h"

namespace backstep {

class Call;

struct Port {
    enum class Arity : std::uint8_t { Required, Optional, Variadic };

    std::string name;
    Arity arity = Arity::Required;
};

struct AttributeSpec {
    std::string name;
    /// Gives the attribute's type, and its default unless `presence` says otherwise.
    Attribute value;
    enum class Presence : std::uint8_t { Defaulted, Required, Optional } presence = Presence::Defaulted;
};

/// The float type in which `torch.autocast` runs an operator on a GPU.
enum class AutocastPolicy : std::uint8_t {
    /// The widest among its operands.
    Widest,
    /// Half precision, as for products and convolutions.
    Half,
    /// Float32, as for sums, exponentials and losses.
    Float32,
};

/// Everything about an operator. Shapes, gradients and every device follow from `compute`.
struct Operator {
    std::string name;
    /// For the palette and the reference: "arithmetic", "activation", "shape", "control", "list"...
    std::string family;
    /// One line.
    std::string help;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<AttributeSpec> attributes;
    /// Gives at least as many results as the node has outputs. Empty for control flow and lists,
    /// which the machine runs itself.
    std::function<std::vector<prim::Expr>(const Call&)> compute;
    /// False for comparisons, shapes and `detach`.
    bool passesGradient = true;
    /// A rounding: it passes zeros, as in PyTorch, which teach nothing but may still meet an Inf.
    bool isStepwise = false;
    /// Whether `compute` may use `Call::randomKey`.
    bool isRandom = false;
    AutocastPolicy autocast = AutocastPolicy::Widest;
};

/// One use of an operator, as its `compute` sees it.
class Call {
public:
    /// An input that is left out is an undefined Expr. Checks inputs and attributes against `definition`.
    Call(const Operator& definition, const Attributes& attributes, prim::Trace& trace, std::vector<prim::Expr> inputs,
         int outputCount, prim::Expr randomKey = {});

    /// The same call on other inputs.
    Call withInputs(std::vector<prim::Expr> inputs) const;

    prim::Trace& trace() const { return m_trace; }
    const std::vector<prim::Expr>& inputs() const { return m_inputs; }
    bool hasInput(int position) const { return position < countOf(m_inputs) && m_inputs[position].defined(); }
    prim::Expr input(int position) const { return m_inputs.at(position); }
    int outputCount() const { return m_outputCount; }
    /// An int64 scalar that depends on the seed, the node and the trips, and on nothing else.
    prim::Expr randomKey() const { return m_randomKey; }

    bool hasAttribute(std::string_view name) const;
    std::int64_t integer(std::string_view name) const;
    bool flag(std::string_view name) const { return integer(name) != 0; }
    double real(std::string_view name) const;
    const std::string& text(std::string_view name) const;
    const Dims& integers(std::string_view name) const;
    const Tensor& tensor(std::string_view name) const;
    DType dtype(std::string_view name) const;

private:
    const Attribute& attribute(std::string_view name) const;

    const Operator& m_definition;
    const Attributes& m_attributes;
    prim::Trace& m_trace;
    std::vector<prim::Expr> m_inputs;
    int m_outputCount;
    prim::Expr m_randomKey;
};

/// The operators on lists, which take what ONNX's Sequence operators take.
namespace op {
inline constexpr std::string_view List = "list";              ///< (elements...)
inline constexpr std::string_view ListInsert = "list_insert"; ///< (list, element, position?)
inline constexpr std::string_view ListErase = "list_erase";   ///< (list, position?)
inline constexpr std::string_view ListAt = "list_at";         ///< (list, position)
inline constexpr std::string_view ListLength = "list_length"; ///< (list)
/// (list, empty?) {axis, new_axis}. `empty` is the result for a list with no elements.
inline constexpr std::string_view ListConcat = "list_concat";
inline constexpr std::string_view ListSplit = "list_split"; ///< (tensor, split?) {axis, keepdims}
} // namespace op

/// Sorted by family, then name.
const std::vector<Operator>& allOperators();
/// Null for an operator that we do not have.
const Operator* findOperator(std::string_view name);

} // namespace backstep
