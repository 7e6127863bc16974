#pragma once

#include "core/base/Error.h"
#include "core/formats/jax/Lowering.h"

namespace backstep::jax {

/// A form of a primitive that we do not compute. It refuses the run that reaches it, and not the file.
class Unsupported : public Error {
public:
    using Error::Error;
};

/// One equation as a rule of the table sees it, with the means to append its nodes. What is not there, such as an
/// operand or an axis of a damaged file, throws.
class Source {
public:
    Source(Lowering& lowering, const Equation& equation);

    Lowering& lowering() const { return m_lowering; }
    const Equation& equation() const { return m_equation; }
    const Provenance& provenance() const { return m_provenance; }

    Value* input(int position = 0) const { return m_lowering.read(m_equation.operands.at(position)); }
    Values inputs() const { return m_lowering.read(m_equation.operands); }
    /// For an elementwise operator: the operands without the broadcasts that JAX spells out, where it needs none.
    Values broadcastingInputs() const;
    const Layout& type(int position = 0) const;
    const Layout& resultType(int position = 0) const;

    const recorded::Json& setting(const char* name) const { return recorded::fieldOf(m_equation.settings, name); }
    std::int64_t integer(const char* name) const;
    bool flag(const char* name) const { return setting(name) == true; }
    std::string text(const char* name) const { return setting(name).get<std::string>(); }
    /// A setting that is null is an empty list.
    Dims integers(const char* name) const { return integersOf(setting(name)); }
    /// One list of a setting that is several, such as `dimension_numbers`.
    Dims integers(const char* name, int part) const { return integersOf(setting(name).at(part)); }
    /// One entry of each item of a list, such as all the low ends of `padding`.
    Dims column(const char* name, int entry) const;

    Node* node(std::string_view op, const Values& operands, Attributes attributes, int outputCount) const;
    Value* operator()(std::string_view op, const Values& operands, Attributes attributes = {}) const;
    /// The same, with JAX's gradient at kinks and poles if the operator has conventions.
    Value* inItsConvention(std::string_view op, const Values& operands, Attributes attributes = {}) const;

    Value* constant(Tensor tensor) const;
    Value* number(double value, DType dtype) const { return constant(Tensor::full(dtype, {}, value)); }
    /// In the dtype of the first result.
    Value* number(double value) const { return number(value, resultType().dtype); }
    Value* whole(std::int64_t value) const { return constant(Tensor::scalar(value)); }
    Value* list(const Dims& values) const;
    Value* expand(Value* x, const Dims& sizes) const;
    Values zeroResults() const;

    // These add no node where nothing changes.
    Value* cast(Value* x, DType from, DType to) const;
    Value* transpose(Value* x, const Dims& order) const;
    Value* reshape(Value* x, const Dims& from, const Dims& to) const;
    Value* flip(Value* x, const Dims& axes) const;
    /// `lax.pad`: `low` and `high` may be negative, and `gaps` go between the elements. `sizes` follows the result.
    Value* pad(Value* x, Dims& sizes, Value* fill, const Dims& low, const Dims& high, const Dims& gaps) const;

private:
    static Dims integersOf(const recorded::Json& list);

    Lowering& m_lowering;
    const Equation& m_equation;
    Provenance m_provenance;
};

/// values[order[0]], values[order[1]]...
Dims picked(const Dims& values, const Dims& order);
/// The axes of a tensor of this rank that are not listed.
Dims otherAxes(int rank, const Dims& listed);
Dims inversePermutation(const Dims& order);

} // namespace backstep::jax
