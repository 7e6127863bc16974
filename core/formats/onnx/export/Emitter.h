#pragma once

#include "core/formats/onnx/Definitions.h"
#include "core/formats/onnx/export/Forms.h"
#include "core/formats/onnx/export/Signatures.h"

#include <set>

namespace backstep::onnx {

/// A value of the file. An empty name is an input that is left out.
struct Wire {
    std::string name;
    Form form;
    /// Defined for a constant.
    Tensor literal;

    bool isGiven() const { return !name.empty(); }
    DType dtype() const { return form.dtype.value_or(DType::Float32); }
};
using Wires = std::vector<Wire>;

/// Gives out each name once, and keeps those of the graph for their owners.
class UniqueNames {
public:
    void reserve(const std::string& name) { m_reserved.insert(name); }
    /// The name itself the first time. A predicate is written twice.
    std::string own(const std::string& name);
    std::string invent(const std::string& stem);

private:
    std::set<std::string> m_reserved;
    std::set<std::string> m_given;
    std::map<std::string, int> m_lastSuffix;
};

/// What all the graphs of one file share while it is written.
struct Draft {
    ModelDef model;
    UniqueNames valueNames;
    UniqueNames nodeNames;
    /// The values that something reads.
    std::set<std::string> read;
    /// The nodes that each warning concerns.
    std::map<std::string, std::vector<std::string>> warnings;
};

/// Appends the nodes that one node of ours turns into. They have its provenance, and are named after it.
class Emitter {
public:
    Emitter(Draft& draft, GraphDef& graph, const Node& owner);

    Emitter in(GraphDef& graph) const { return {m_draft, graph, m_owner}; }
    const Node& owner() const { return m_owner; }
    void warn(const std::string& message) const;
    std::map<std::string, FunctionDef, std::less<>>& functions() const { return m_draft.model.functions; }
    /// Raises the file's opset, for something that the usual one lacks.
    void requireOpset(std::int64_t opset) const { m_draft.model.opset = std::max(m_draft.model.opset, opset); }
    /// The narrowest dtype that holds `dtype` and that ONNX Runtime computes the operator in. Where there is none, it
    /// warns and gives the widest.
    DType kernelDType(const Signature& signature, DType dtype) const;

    Wires add(std::string_view op, const Wires& inputs, AttributeDefs attributes,
              const std::vector<Form>& results) const;
    /// With one result, of the dtype of the last input.
    Wire add(std::string_view op, const Wires& inputs, AttributeDefs attributes = {}) const;
    /// With one result, of the dtype of the first input.
    Wire move(std::string_view op, const Wires& inputs, AttributeDefs attributes = {}) const;
    /// With one result, of bools.
    Wire test(std::string_view op, const Wires& inputs) const;

    /// Adds an input to the graph, which is the body of a Loop.
    Wire declareInput(const Form& form) const;
    Wire constant(const Tensor& tensor) const;
    Wire number(double value, DType dtype) const { return constant(Tensor::full(dtype, {}, value)); }
    Wire integers(const Dims& values) const;
    Wire index(std::int64_t value) const { return constant(Tensor::scalar(value)); }
    Wire shapeOf(const Wire& wire) const { return add("Shape", {wire}, {}, {{DType::Int64, 1}}).front(); }
    Wire sizeOf(const Wire& wire, std::int64_t axis) const { return add("Gather", {shapeOf(wire), index(axis)}); }
    Wire iota(const Wire& count) const { return add("Range", {index(0), count, index(1)}); }
    // These add nothing where the wire is so already.
    Wire cast(const Wire& wire, DType dtype) const;
    Wire scalar(const Wire& wire) const { return flattened(wire, 0); }
    Wire vector(const Wire& wire) const { return flattened(wire, 1); }

    /// Gives the owner's name to the node that was added last.
    void takeOwnersName();
    /// Gives `result` the name `name`. Its node takes the owner's name, if that is still free.
    Wire publish(Wire result, const std::string& name);
    /// Declares `results` as the graph's outputs, each made by a node of its own, as ONNX asks of a subgraph.
    /// It also asks for at least one, which a block that only raises has not.
    void finishGraph(const Wires& results) const;

private:
    Wire flattened(const Wire& wire, int rank) const;

    Draft& m_draft;
    GraphDef& m_graph;
    const Node& m_owner;
    /// Of the graph's nodes, the first that is ours.
    std::size_t m_first;
    bool m_hasOwnersName = false;
};

/// As a subgraph declares it: without a shape, which may change from trip to trip.
ValueDef declarationOf(const Wire& wire);
void removeUnreadConstants(GraphDef& graph, const Draft& draft);

} // namespace backstep::onnx
