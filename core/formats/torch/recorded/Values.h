#pragma once

#include "core/formats/torch/aten/Variable.h"
#include "core/formats/torch/recorded/Recording.h"

namespace backstep::recorded {

using VariablePtr = std::shared_ptr<aten::Variable>;

/// What each value of a recording stands for in the graph. A value is tied to the one that it is a view of only if
/// their storage is still to be written to, so long chains of views cost nothing.
class Values {
public:
    explicit Values(const Recording& recording);

    /// Says which event is being translated.
    void setEvent(int event) { m_event = event; }
    bool isWrittenLater(int value) const { return m_lastWrites[m_recording.values[value].storage] > m_event; }
    bool shareStorage(int first, int second) const;
    /// Whether they are the same elements, laid out alike.
    bool areSameWindow(int first, int second) const;

    bool isDefined(int value) const { return m_variables[value] != nullptr; }
    /// Makes a literal at its first use, and fails for any other value that is not defined.
    VariablePtr variable(const aten::Builder& builder, int value);
    aten::Symbol read(const aten::Builder& builder, int value);
    /// What it held when it was last read or written, or null. It adds no node.
    Value* current(int value) const;
    /// Whether `current` is also what a read would give.
    bool isUpToDate(int value) const { return m_variables[value] && m_variables[value]->isUpToDate(); }
    /// The value that owns the storage, from which this one's chain of views starts.
    int rootOf(int value) const { return m_roots[value]; }

    /// With the value's dtype and rank.
    aten::Symbol symbolFor(int value, Value* held) const;
    /// On a storage of its own.
    void define(int value, Value* held);
    /// As something that the table does not compute. Only a use of it leaves a node that cannot run.
    void defineAsRefused(int value, std::string what) { m_refused[value] = std::move(what); }
    bool isRefused(int value) const { return m_refused.contains(value); }
    /// As what `variable` stands for, which lies in the storage of `base`.
    void defineOn(int base, int value, VariablePtr variable);
    /// As `held`, which has the same elements as `base` and another way for the gradient.
    void defineAsStandIn(const aten::Builder& builder, int base, int value, Value* held);
    /// As the window on the storage of `base` that its strides and offset say. Throws `aten::Unsupported` if the
    /// elements of that storage are not all known.
    void defineByStrides(const aten::Builder& builder, int base, int value, bool passesGradient);

    /// Throws `aten::Unsupported` if another tensor from outside overlaps it, since a write would not show there.
    void requireWritable(int value) const;

    /// The result of the view `name` on `base`, to which the other `arguments` are given.
    static VariablePtr viewOf(const aten::Builder& builder, const VariablePtr& base, const char* name,
                              const aten::Symbols& arguments = {});

private:
    /// The offsets of its first element, and past its last.
    std::pair<double, double> spanOf(int value) const;
    bool covers(int base, int value) const;

    const Recording& m_recording;
    int m_event = -1;
    std::vector<VariablePtr> m_variables;
    std::vector<int> m_roots;
    /// By value: the stored tensor of a literal, or -1.
    std::vector<int> m_literals;
    std::map<int, std::string> m_refused;
    /// By storage: the last event that writes to it, or -1.
    std::vector<int> m_lastWrites;
    std::vector<bool> m_hasOverlappingRoots;
};

} // namespace backstep::recorded
