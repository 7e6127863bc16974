#pragma once

#include "core/formats/onnx/export/Emitter.h"

namespace backstep::onnx {

/// Writes blocks as graphs: a `while` as a Loop, an `if` as an If, and a `call` as a function of the model.
class BlockWriter {
public:
    BlockWriter(Draft& draft, const Graph& graph, const Forms& forms);

    /// Appends the nodes of `block`, whose inputs are `arguments`, and gives its outputs.
    Wires write(const Block& block, const Wires& arguments, GraphDef& target);
    /// A wire with the value's name and form, for a graph that takes it as an input.
    Wire declare(const Value* value);

private:
    struct Plan;

    void writeNode(const Node& node, GraphDef& target);
    Wires writeLoop(Emitter& emit, GraphDef& target);
    std::shared_ptr<const GraphDef> writeLoopBody(const Emitter& emit, const Plan& plan);
    Wire writeCondition(const Emitter& emit, const Plan& plan, const Wires& carried, GraphDef& target);
    Wires writeBranches(const Emitter& emit);
    Wires writeCall(const Emitter& emit);
    Wires wiresOf(const std::vector<Value*>& values) const;
    std::vector<Form> formsOf(const std::vector<Value*>& values) const;
    /// `wires` in the dtypes of `values`.
    Wires convertedTo(const Emitter& emit, Wires wires, const std::vector<Value*>& values) const;

    Draft& m_draft;
    const Forms& m_forms;
    /// By value id: its latest spelling.
    Wires m_wires;
    /// Comparisons that a Loop's trip count stands for.
    std::set<const Node*> m_skipped;
};

} // namespace backstep::onnx
