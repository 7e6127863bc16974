#include "core/formats/onnx/export/Emitter.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"

namespace backstep::onnx {

std::string UniqueNames::own(const std::string& name)
{
    return m_given.insert(name).second ? name : invent(name);
}

std::string UniqueNames::invent(const std::string& stem)
{
    std::string name = stem;
    while (m_reserved.contains(name) || !m_given.insert(name).second)
        name = fmt::format("{}.{}", stem, ++m_lastSuffix[stem]);
    return name;
}

Emitter::Emitter(Draft& draft, GraphDef& graph, const Node& owner)
    : m_draft(draft), m_graph(graph), m_owner(owner), m_first(graph.nodes.size())
{
}

void Emitter::warn(const std::string& message) const
{
    std::vector<std::string>& nodes = m_draft.warnings[message];
    if (std::ranges::count(nodes, m_owner.name()) == 0)
        nodes.push_back(m_owner.name());
}

DType Emitter::kernelDType(const Signature& signature, DType dtype) const
{
    for (const DType candidate : signature.kernels) {
        if (candidate == dtype || (candidate > dtype && candidate != DType::Float32))
            return candidate;
    }
    const DType widest = signature.kernels.back();
    if (widest < dtype)
        warn(fmt::format("ONNX Runtime has no {} for {}, so the file computes it in {}", signature.theirs,
                         dtypeName(dtype), dtypeName(widest)));
    return widest;
}

Wires Emitter::add(std::string_view op, const Wires& inputs, AttributeDefs attributes,
                   const std::vector<Form>& results) const
{
    const std::string stem = fmt::format("{}_{}", m_owner.name(), op.substr(op.rfind('.') + 1));
    NodeDef node{.op = std::string(op),
                 .name = m_draft.nodeNames.invent(stem),
                 .attributes = std::move(attributes),
                 .provenance = m_owner.provenance()};
    for (const Wire& input : inputs) {
        node.inputs.push_back(input.name);
        m_draft.read.insert(input.name);
    }
    Wires outputs;
    for (const Form& form : results) {
        outputs.push_back({m_draft.valueNames.invent(stem), form});
        node.outputs.push_back(outputs.back().name);
    }
    m_graph.nodes.push_back(std::move(node));
    return outputs;
}

Wire Emitter::add(std::string_view op, const Wires& inputs, AttributeDefs attributes) const
{
    return add(op, inputs, std::move(attributes), {{inputs.back().dtype()}}).front();
}

Wire Emitter::move(std::string_view op, const Wires& inputs, AttributeDefs attributes) const
{
    return add(op, inputs, std::move(attributes), {{inputs.front().dtype()}}).front();
}

Wire Emitter::test(std::string_view op, const Wires& inputs) const
{
    return add(op, inputs, {}, {{DType::Bool}}).front();
}

Wire Emitter::declareInput(const Form& form) const
{
    Wire input{m_draft.valueNames.invent(m_owner.name() + "_carried"), form};
    m_graph.inputs.push_back(form.rank == 0 ? ValueDef{input.name, Type::tensor(input.dtype(), {})}
                                            : declarationOf(input));
    return input;
}

Wire Emitter::constant(const Tensor& tensor) const
{
    Wire wire = add("Constant", {}, {{"value", Attribute(tensor)}}, {{tensor.dtype(), tensor.rank()}}).front();
    wire.literal = tensor;
    return wire;
}

Wire Emitter::integers(const Dims& values) const
{
    return constant(Tensor::fromInts(DType::Int64, {countOf(values)}, values));
}

Wire Emitter::cast(const Wire& wire, DType dtype) const
{
    if (!wire.isGiven() || wire.dtype() == dtype)
        return wire;
    if (wire.form.isList)
        fail("the list '{}' holds both {} and {}", wire.name, dtypeName(wire.dtype()), dtypeName(dtype));
    if (wire.literal.defined())
        return constant(wire.literal.converted(dtype));
    return add("Cast", {wire}, {{"to", Attribute(codeOfDType(dtype))}}, {{dtype, wire.form.rank}}).front();
}

Wire Emitter::flattened(const Wire& wire, int rank) const
{
    if (!wire.isGiven() || wire.form.rank == rank)
        return wire;
    if (wire.literal.defined() && wire.literal.count() == 1)
        return constant(wire.literal.reshaped(Dims(rank, 1)));
    return add("Reshape", {wire, integers(Dims(rank, -1))}, {}, {{wire.dtype(), rank}}).front();
}

void Emitter::takeOwnersName()
{
    m_graph.nodes.back().name = m_draft.nodeNames.own(m_owner.name());
    m_hasOwnersName = true;
}

Wire Emitter::publish(Wire result, const std::string& name)
{
    const auto producerOf = [&](const Wire& wire) {
        return std::find_if(m_graph.nodes.begin() + static_cast<std::ptrdiff_t>(m_first), m_graph.nodes.end(),
                            [&](const NodeDef& node) { return std::ranges::count(node.outputs, wire.name) > 0; });
    };
    if (producerOf(result) == m_graph.nodes.end() || m_draft.read.contains(result.name))
        result.name = add("Identity", {result}).name;
    NodeDef& producer = *producerOf(result);
    if (!std::exchange(m_hasOwnersName, true))
        producer.name = m_draft.nodeNames.own(m_owner.name());
    std::ranges::replace(producer.outputs, result.name, name);
    result.name = name;
    return result;
}

void Emitter::finishGraph(const Wires& results) const
{
    std::set<std::string> available;
    for (const NodeDef& node : m_graph.nodes) {
        if (node.op != "Constant")
            available.insert(node.outputs.begin(), node.outputs.end());
    }
    for (Wire result : results.empty() ? Wires{number(0, DType::Bool)} : results) {
        if (available.erase(result.name) == 0)
            result.name = add("Identity", {result}).name;
        m_graph.outputs.push_back(declarationOf(result));
    }
    removeUnreadConstants(m_graph, m_draft);
}

ValueDef declarationOf(const Wire& wire)
{
    return {wire.name, {wire.form.isList ? Type::Kind::List : Type::Kind::Tensor, wire.dtype()}};
}

void removeUnreadConstants(GraphDef& graph, const Draft& draft)
{
    std::erase_if(graph.nodes, [&](const NodeDef& node) {
        return node.op == "Constant" && !draft.read.contains(node.outputs.front());
    });
}

} // namespace backstep::onnx
