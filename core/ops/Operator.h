#pragma once

#include "core/ir/Graph.h"
#include "core/primitives/Expr.h"

namespace backstep {

class Call;

struct Port {
    enum class Arity : std::uint8_t { Required, Optional, Variadic };
    enum class Role : std::uint8_t {
        /// Its elements enter the result.
        Data,
        /// It steers the operator, as a condition or a list of axes does, so it is never promoted or autocast.
        Control,
        /// Only its dtype and its shape are read.
        Type,
    };

    std::string name;
    Arity arity = Arity::Required;
    Role role = Role::Data;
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

/// The dtype that PyTorch casts an operator's data to. A node follows it if it has the attribute `promote`.
enum class Promotion : std::uint8_t {
    /// The operator has no such attribute.
    None,
    /// The narrowest that holds all operands.
    Common,
    /// As Common, but bools are computed as int32, and the result is cast back.
    Arithmetic,
    /// Integers and bools become float32.
    Float,
    /// Integers and bools become int64.
    Accumulation,
};

/// The operands for which a result and its slope are finite. A diagnosis takes its advice and its remedies from this.
enum class Domain : std::uint8_t {
    Any,
    /// The result is finite at 0, but the slope is not, as for a square root.
    NonNegative,
    Positive,
    AboveMinusOne,
    AboveOne,
    /// Between -1 and 1.
    InsideUnit,
    /// The last operand must not be 0.
    Divisor,
    /// The first operand must be positive unless the second is whole.
    PowerBase,
    /// The operand must be small enough for its exponential to fit.
    Exponent,
    /// At least one element of every row must be above -Inf.
    Scores,
};

/// What an operator does, broadly. The canvas folds and colours nodes by it.
enum class OperatorKind : std::uint8_t {
    Other,
    Measure,    ///< Reads only the shape of its operand.
    View,       ///< Rearranges or converts elements.
    Selection,  ///< Picks elements by index.
    Generator,  ///< Makes a tensor from a description.
    Arithmetic, ///< Of the kind that indices need.
    Test,       ///< Gives booleans.
    Reduction,
    Product, ///< Where the weights usually are.
};

/// A node has made a NaN or an Inf from finite operands, or has no solution for them.
struct Incident {
    /// Whether it happened in the backward pass.
    bool isInGradient = false;
    /// What the model calls each operand.
    std::vector<std::string> operandNames;
};

/// Gives the cause as a sentence, such as "Singular values 1 and 2 of 'points' are equal.", or nothing if it sees none.
/// It may `read` the call's operands, and whatever it computes from them.
using Explainer = std::string (*)(const Call&, const Incident&);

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
    /// The operands broadcast, and each element of a result depends only on theirs at the same place.
    bool isElementwise = false;
    /// Whether `compute` is right for complex operands. They are refused otherwise, but by views and selections.
    bool takesComplex = false;
    AutocastPolicy autocast = AutocastPolicy::Widest;
    Promotion promotion = Promotion::None;
    Domain domain = Domain::Any;
    OperatorKind kind = OperatorKind::Other;
    /// Null where the offending primitive says enough.
    Explainer explain = nullptr;

    /// The last port stands for all positions after it.
    Port::Role roleOf(int position) const;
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
/// For reading a trait: an operator that we do not have gets the defaults.
const Operator& definitionOf(const Node& node);

/// Null unless the node states the attribute, with this type.
template <typename T>
const T* givenAttribute(const Node& node, std::string_view name)
{
    const auto found = node.attributes().find(name);
    return found == node.attributes().end() ? nullptr : std::get_if<T>(&found->second);
}
/// The dtype that a string attribute of the node names.
std::optional<DType> givenDType(const Node& node, std::string_view name);

} // namespace backstep
