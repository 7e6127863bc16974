#pragma once

#include "core/formats/torch/script/Context.h"
#include "core/formats/torch/script/Form.h"

namespace backstep::script {

/// A state of the evaluation that it can go back to, when a path fails or is abandoned.
class Bookmark {
public:
    explicit Bookmark(Context& context);

    /// Also destroys the nodes that the block has got since.
    void rollBack() const;

private:
    Context& m_context;
    aten::Builder m_builder;
    std::size_t m_nodeCount;
    int m_heapDepth;
    Variables m_variables;
    bool m_isGradEnabled;
};

/// How a branch, or one trip of a loop, ended.
struct Path {
    Block* block = nullptr;
    Variables variables;
    Layer layer;
    bool hasRaised = false;
};

/// Runs `action` in `block`, and leaves the state as it was.
Path explore(Context& context, Block* block, const std::function<void()>& action);
/// Runs `action` in the state at the end of `path`.
void revisit(Context& context, Path& path, const std::function<void()>& action);

/// A variable, or else a cell, that a branch or a loop changes, so that its node has to carry it.
struct Slot {
    std::string variable;
    int cell = -1;
    Form form;
    std::string doubt;

    Symbol read(const Context& context) const;
    /// Takes the form that it has on the current path, and the cell's doubt unless it already has one.
    void observe(Context& context);
};
using Slots = std::vector<Slot>;

/// Adds to `slots` what `path` has changed.
void findSlots(const Context& context, const Path& path, Slots& slots);
/// The Values that stand for the slots on the current path.
std::vector<Value*> flattenSlots(Context& context, const Slots& slots);
/// The reverse: the slots hold `values` from now on, which are named after them.
void bindSlots(Context& context, const Slots& slots, ArrayRef<Value*> values, Names::Strength strength,
               const std::string& suffix = {});

} // namespace backstep::script
