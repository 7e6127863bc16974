#pragma once

#include "core/formats/torch/aten/Aten.h"

namespace backstep::exported {

/// What a name of the program stands for. Operators change tensors in place, so it stands for one Value after
/// another. A view is taken again when its base has changed, and a write to it changes the base.
class Variable {
public:
    explicit Variable(aten::Symbol symbol) : m_symbol(std::move(symbol)) {}
    /// The result of `view` on `base`, or the one at `element` of its results.
    Variable(aten::Symbol symbol, std::shared_ptr<Variable> base, aten::Invocation view, std::optional<int> element);

    const aten::Symbol& read(const aten::Builder& builder);
    void write(const aten::Builder& builder, const aten::Symbol& symbol);
    /// Grows with each write.
    int version() const { return m_version; }

private:
    aten::Invocation viewOfBase(const aten::Builder& builder) const;
    void hold(const aten::Symbol& symbol);

    aten::Symbol m_symbol;
    int m_version = 0;

    std::shared_ptr<Variable> m_base;
    int m_baseVersion = 0;
    int m_depth = 0;
    aten::Invocation m_view;
    std::optional<int> m_element;
};

using Variables = std::vector<std::shared_ptr<Variable>>;

/// Null if the call has no arguments.
aten::Symbol* firstArgumentOf(aten::Invocation& invocation);

} // namespace backstep::exported
