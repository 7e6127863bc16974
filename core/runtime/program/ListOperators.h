#pragma once

#include "core/runtime/machine/Machine.h"

namespace backstep {

/// A node on lists, run by the machine itself: plans know only tensors. But for joining and
/// splitting, each costs one element, in both passes.
class ListOperators {
public:
    ListOperators(Machine& machine, const Program::NodeInfo& node);

    void forward();
    /// For a node whose result has a gradient.
    void backward();

private:
    bool hasInput(int position) const;
    Slot slot(int position) const;
    const Tensor& tensor(int position) const;
    const TensorList& list() const;
    /// The list, no longer held by the machine if nothing else needs it.
    TensorList takeList();
    void keepOperands();

    Datum compute();
    Tensor join();
    void joinBackward(const Tensor& gradient);
    void splitBackward(const TensorList& gradients);

    Machine& m_machine;
    const Program::NodeInfo& m_node;
    std::string_view m_op;
};

/// The place in the list at which `list_insert`, `list_erase` or `list_at` works: the one it is given, else the last.
std::int64_t listPosition(const Machine& machine, const Program::NodeInfo& node);
/// An integer attribute of a list operator, or its default.
std::int64_t listAttribute(const Program::NodeInfo& node, std::string_view name);
/// The views that `list_split` gives. `split` is on the host, or undefined; `whole` needs no data.
TensorList splitIntoList(const Program::NodeInfo& node, const Tensor& whole, const Tensor& split);

} // namespace backstep
