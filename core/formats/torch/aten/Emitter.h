#pragma once

#include "core/formats/torch/aten/Aten.h"

namespace backstep::aten {

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... arguments)
{
    throw Unsupported(fmt::format(message, std::forward<Args>(arguments)...));
}

/// A Symbol, or a C++ literal that stands for one. It borrows, so it is only for passing.
class Operand {
public:
    Operand() = default;
    Operand(const Symbol& symbol) : m_symbol(&symbol) {}
    Operand(const Dims& integers) : m_integers(&integers) {}
    Operand(const char* text) : m_text(text) {}
    /// A template, so that no pointer converts to it.
    Operand(std::same_as<bool> auto truth) : m_kind(Symbol::Kind::Bool), m_integer(truth ? 1 : 0) {}
    Operand(int number) : m_kind(Symbol::Kind::Int), m_integer(number) {}
    Operand(std::int64_t number) : m_kind(Symbol::Kind::Int), m_integer(number) {}
    Operand(double number) : m_kind(Symbol::Kind::Float), m_real(number) {}

    Symbol symbol() const;

private:
    const Symbol* m_symbol = nullptr;
    const Dims* m_integers = nullptr;
    const char* m_text = nullptr;
    Symbol::Kind m_kind = Symbol::Kind::None;
    std::int64_t m_integer = 0;
    double m_real = 0;
};

using Operands = ArrayRef<Operand>;
inline constexpr Operand none;

/// What is known of a tensor before the run.
struct Facts {
    std::optional<DType> dtype;
    std::optional<int> rank;
};

Facts factsOf(const Symbol& tensor);
/// For a result of its shape that is real, even if the tensor is complex.
Facts realFactsOf(const Symbol& tensor);
/// What holds for every one.
Facts sharedFacts(const Symbols& tensors);
/// Of operands that PyTorch requires to agree: that of any.
std::optional<DType> anyDType(Operands operands);
std::optional<int> rankPlus(const Symbol& tensor, std::optional<std::int64_t> more);
DType dtypeOfNumber(Symbol::Kind kind);
Symbol::Kind numberKindOf(DType dtype);
std::optional<std::int64_t> lengthOf(const Symbol& sequence);
/// Of an int that is constant.
std::optional<std::int64_t> knownInteger(const Symbol& number);
Symbol listOf(Operands elements);
Symbol tupleOf(Operands elements);
/// Gives its Value a name, for the insides of a layer.
Symbol named(Symbol symbol, std::string_view name);

/// What lowerings are written with.
class Emitter {
public:
    explicit Emitter(Builder builder) : m_builder(std::move(builder)) {}

    const Builder& builder() const { return m_builder; }

    /// Another entry of the table, with positional arguments.
    Symbol operator()(std::string_view name, Operands arguments) const;

    // One node of an operator of core/ops. Numbers and lists of them become tensors, and None is left out.
    Node* append(std::string_view op, Operands inputs, Attributes attributes, int outputCount) const;
    Symbol make(std::string_view op, Operands inputs, Facts facts = {}, Attributes attributes = {}) const;
    /// The result has the dtype and rank of the first input.
    Symbol same(std::string_view op, Operands inputs, Attributes attributes = {}) const;
    /// For an operator that has the attribute `promote`, which is set unless the dtypes are known to be right.
    /// The result has the rank of a broadcast.
    Symbol promoting(std::string_view op, Operands inputs, Attributes attributes = {}) const;

    // These take a tensor, a number or a list of numbers, and give a tensor.
    Symbol cast(const Operand& operand, DType dtype) const;
    Symbol castLike(const Operand& operand, const Symbol& like) const;
    /// `code` is a ScalarType, perhaps that of another tensor at run time, or None for no cast.
    Symbol castToCode(const Operand& operand, const Symbol& code) const;

    /// An `if`, or one side alone where the Bool `condition` is constant. Each side gives a tensor.
    using Side = std::function<Symbol(const Emitter&)>;
    Symbol branch(const Symbol& condition, const Side& whenTrue, const Side& whenFalse) const;

private:
    Builder m_builder;
};

} // namespace backstep::aten
