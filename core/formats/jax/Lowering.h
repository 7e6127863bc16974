#pragma once

#include "core/formats/importing/Builder.h"
#include "core/formats/jax/Program.h"
#include "core/formats/recording/Places.h"

#include <unordered_map>

namespace backstep::jax {

using importing::Values;

/// Walks the equations of a program, and keeps what each of its values stands for in the graph.
class Lowering {
public:
    /// A tensor before it was broadcast in the way that elementwise operators do by themselves.
    struct Unbroadcast {
        Value* value = nullptr;
        Dims sizes;
    };

    /// While it lives, nodes go into `block`. The values that are defined meanwhile are forgotten with it.
    class Scope {
    public:
        Scope(Lowering& lowering, Block* block);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        Lowering& m_lowering;
        Block* m_outer;
        std::size_t m_definedBefore;
    };

    /// Adds the graph's inputs, and the nodes of all equations.
    Lowering(const Program& program, Graph& graph);

    const Program& program() const { return m_program; }
    Block* block() const { return m_block; }
    importing::Names& names() { return m_names; }
    Provenance provenanceOf(const Equation& equation) const;

    void lower(const std::vector<Equation>& equations);
    /// Lowers the jaxpr within `block`, and returns its outputs.
    Values lower(const Jaxpr& jaxpr, Block* block, const Values& inputs);

    bool isDefined(int value) const { return m_values[value] != nullptr; }
    /// Fails unless the value is in scope. A literal becomes a constant here.
    Value* read(int value);
    Values read(const std::vector<int>& values);
    void define(const std::vector<int>& values, const Values& held);
    /// Null unless the value is an argument of the function.
    const Value* inputFor(int value) const { return m_inputs.contains(value) ? m_inputs.at(value) : nullptr; }
    /// Null unless the value is a literal.
    const Tensor* literalOf(int value) const;

    /// Within one of JAX's functions, the node is named after that too: "norm/sqrt".
    Node* append(Block* block, const Provenance& provenance, std::string_view op, const Values& inputs,
                 Attributes attributes, int outputCount);
    void noteBroadcast(const Value* result, Unbroadcast source) { m_unbroadcast[result] = std::move(source); }
    Unbroadcast unbroadcast(int value);

    /// Removes what the graph's outputs do not need, and gives out the names.
    void finish();

private:
    void lower(const Equation& equation);
    Values resultsOf(const Equation& equation);
    Values lowerFunction(const Equation& equation);
    Values lowerAsBlock(const Equation& function, const std::string& name);
    Values replay(const Equation& equation);
    Values refuse(const Equation& equation, std::string_view reason);

    const Program& m_program;
    Graph& m_graph;
    recorded::Places m_places;
    importing::Names m_names;
    Block* m_block;
    std::vector<Value*> m_values;
    /// Each definition, with what the value stood for before it.
    std::vector<std::pair<int, Value*>> m_definitions;
    std::unordered_map<int, const Value*> m_inputs;
    std::unordered_map<int, Tensor> m_literals;
    std::unordered_map<const Value*, Unbroadcast> m_unbroadcast;
    /// The outermost of JAX's functions that is being lowered, or nothing.
    std::string m_function;
};

} // namespace backstep::jax
