#pragma once

#include "core/formats/onnx/export/Operators.h"

namespace backstep::onnx {

/// Appends the nodes of a formula in an operation's inputs.
class Formula {
public:
    explicit Formula(const Operation& operation) : m_operation(operation) {}

    const Operation& operation() const { return m_operation; }
    const Wire& x() const { return m_operation.inputs.front(); }
    const Wire& y() const { return m_operation.inputs.at(1); }
    Wire number(double value) const { return m_operation.number(value); }
    Wire setting(std::string_view name) const { return number(m_operation.setting<double>(name)); }
    Wire operator()(std::string_view op, const Wires& inputs) const { return m_operation.emit.add(op, inputs); }
    Wire test(std::string_view op, const Wire& left, double right) const
    {
        return m_operation.emit.test(op, {left, number(right)});
    }
    Wire where(const Wire& test, const Wire& then, const Wire& otherwise) const
    {
        return (*this)("Where", {test, then, otherwise});
    }

private:
    const Operation& m_operation;
};

using FormulaTable = std::map<std::string_view, Wire (*)(const Formula&)>;

/// Null if the table lacks the operator.
inline Rewrite rewriteBy(const FormulaTable& table, std::string_view op)
{
    const auto found = table.find(op);
    if (found == table.end())
        return nullptr;
    return [formula = found->second](Operation& operation) { return Wires{formula(Formula(operation))}; };
}

} // namespace backstep::onnx
