#pragma once

#include "core/ir/Graph.h"

#include <set>

namespace backstep::onnx {

/// What an ONNX file fixes about a value. For a list, the dtype and rank are those of its elements.
struct Form {
    std::optional<DType> dtype;
    std::optional<int> rank;
    bool isList = false;

    static Form of(const Type& type);

    bool operator==(const Form&) const = default;
};

/// Gives every value one dtype for all trips and branches, also where `inferTypes` stops at a shape that
/// depends on data, and where a list is still empty.
class Forms {
public:
    /// `inferred` is by value id, and has the dtype of every input of the graph.
    Forms(const Graph& graph, std::vector<Type> inferred);

    const Form& of(const Value* value) const { return m_forms[value->id()]; }
    const Type& inferred(const Value* value) const { return m_inferred[value->id()]; }
    /// The dtype that the node computes in, if it has a `Signature`.
    std::optional<DType> workingDType(const Node& node) const;

private:
    void settle();
    void visit(const Block& block);
    void visitLoop(const Node& node);
    void visitBranches(const Node& node);
    void visitCall(const Node& node);
    void visitList(const Node& node);
    void visitTensors(const Node& node);
    void visitTraced(const Node& node);
    std::optional<DType> promotedDType(const Node& node) const;
    void assign(const Value* value, Form form);
    /// An empty list learns its dtype from what becomes of it.
    void handBack(const Value* list, const Form& later);

    const Graph& m_graph;
    std::vector<Type> m_inferred;
    std::vector<Form> m_forms;
    /// Carried values whose rank has been seen to change.
    std::set<const Value*> m_unsteady;
    bool m_hasChanged = false;
};

} // namespace backstep::onnx
