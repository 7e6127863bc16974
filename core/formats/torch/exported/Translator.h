#pragma once

#include "core/formats/torch/aten/Variable.h"
#include "core/formats/torch/exported/Provenances.h"

namespace backstep::exported {

using aten::Variable;
using aten::Variables;

/// Turns one graph of the program into nodes of a block.
class Translator {
public:
    /// `outer` has the block, and the origin of the node that owns the graph.
    Translator(const FxGraph& graph, const aten::Builder& outer, Provenances& provenances,
               bool recordsGradients = true);

    /// Gives what `outputs`, which are the graph's or some of them, stand for.
    Variables run(const Variables& inputs, const std::vector<FxArgument>& outputs);

    // For the higher-order operators. They concern the node that is being translated.
    const aten::Builder& builder() const { return m_builder; }
    aten::Symbol valueOf(const FxArgument& argument) const;
    /// The leaves of lists, in order.
    Variables variablesOf(ArrayRef<FxArgument> arguments) const;
    /// Translates a graph into the same block. It may change its inputs.
    Variables inlineGraph(const FxArgument& graph, const Variables& inputs, bool recordsGradients) const;
    /// The same for a region that turns `autocast` on or off.
    Variables inlineAutocast(const FxArgument& graph, const Variables& inputs) const;
    /// Translates a branch or a loop's body, which may not.
    aten::Symbols evaluateGraph(const FxArgument& graph, const aten::Builder& inner, const aten::Symbols& inputs) const;
    bool recordsGradients() const { return m_recordsGradients; }

private:
    void translate(const FxNode& node);
    Variables callOperator(const FxNode& node, const aten::Invocation& invocation);
    Variables opaqueResults(const FxNode& node, const aten::Unsupported& reason) const;
    aten::Invocation invocationOf(const FxNode& node) const;
    std::shared_ptr<Variable> variableOf(const FxArgument& argument) const;
    /// With what the program records of the tensor `name`.
    aten::Symbol described(aten::Symbol symbol, const std::string& name) const;
    void applyAutocast(const FxNode& node, aten::Invocation& invocation) const;
    bool mustCopy(const FxNode& node) const;

    const FxGraph& m_graph;
    aten::Builder m_outer;
    aten::Builder m_builder;
    Provenances& m_provenances;
    bool m_recordsGradients;
    bool m_mayAutocast = false;
    std::map<std::string, std::shared_ptr<Variable>> m_variables;
};

/// `cond`, `while_loop`, `scan` and the rest. `name` has no prefix. Gives the results in a flat list.
Variables translateHigherOrder(const Translator& translator, const std::string& name,
                               const std::vector<FxArgument>& arguments);

} // namespace backstep::exported
