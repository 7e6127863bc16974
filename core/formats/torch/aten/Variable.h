#pragma once

#include "core/formats/torch/aten/Aten.h"

namespace backstep::aten {

/// What a name of the program stands for. Operators change tensors in place, so it stands for one Value after
/// another. A view is taken again when its base has changed, and a write to it changes the base.
class Variable {
public:
    explicit Variable(Symbol symbol) : m_symbol(std::move(symbol)) {}
    /// The result of `view` on `base`, or the one at `element` of its results.
    Variable(Symbol symbol, std::shared_ptr<Variable> base, Invocation view, std::optional<int> element);

    const Symbol& read(const Builder& builder);
    /// What it held when it was last read or written. That of a view may be out of date.
    const Symbol& lastHeld() const { return m_symbol; }
    bool isUpToDate() const { return !m_base || (hasSeenBase() && m_base->isUpToDate()); }
    void write(const Builder& builder, const Symbol& symbol);
    /// Grows with each write.
    int version() const { return m_version; }

private:
    /// A run of versions that only writes to the parts of one `split` node have made.
    struct PartWrites {
        const Node* split = nullptr;
        int firstVersion = 0;
        int lastVersion = 0;
    };

    /// Whether all writes to the base since `version` went through this part or its siblings.
    bool sawOnlySiblingsSince(int version) const;
    bool hasSeenBase() const { return m_base->m_version == m_baseVersion || sawOnlySiblingsSince(m_baseVersion); }
    Invocation viewOfBase(const Builder& builder) const;
    void hold(const Symbol& symbol);

    Symbol m_symbol;
    int m_version = 0;
    PartWrites m_partWrites;

    std::shared_ptr<Variable> m_base;
    int m_baseVersion = 0;
    int m_depth = 0;
    Invocation m_view;
    std::optional<int> m_element;
    /// The node of which it is one part. Parts do not overlap, so a write to one leaves the others as they are.
    const Node* m_split = nullptr;
};

using Variables = std::vector<std::shared_ptr<Variable>>;

/// Null if the call has no arguments.
Symbol* firstArgumentOf(Invocation& invocation);

/// "aten::t" for "aten::t_", and the like for the other operators that change a tensor's header and not its elements.
/// A program goes on with their result, so they are views. Any other name stays as it is.
std::string withoutHeaderWrite(const std::string& name);

struct TrackedOutcome : Outcome {
    /// The variable that an in-place call or one with `out=` has written to. It is the call's one result.
    std::shared_ptr<Variable> target;
};

/// Gives the variable that an argument was read from. Keyword arguments count on from the positional ones.
using VariableAt = std::function<std::shared_ptr<Variable>(int position)>;

/// `call`, for a flat list of calls from any source: it also writes to the variables that the operator writes to.
TrackedOutcome callAndWrite(const Builder& builder, Invocation invocation, const VariableAt& variableAt,
                            bool recordsGradients);

} // namespace backstep::aten
