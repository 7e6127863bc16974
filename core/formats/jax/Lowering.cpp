#include "core/formats/jax/Lowering.h"

#include "core/formats/importing/Liveness.h"
#include "core/formats/jax/Functions.h"
#include "core/formats/jax/Table.h"
#include "core/formats/recording/Imported.h"
#include "core/formats/recording/Replay.h"
#include "core/ir/Frames.h"

#include <fmt/format.h>

namespace backstep::jax {
namespace {

using importing::Claim;

/// An error that already says which equation it is about.
class PlacedError : public Error {
public:
    using Error::Error;
};

} // namespace

Lowering::Scope::Scope(Lowering& lowering, Block* block)
    : m_lowering(lowering),
      m_outer(std::exchange(lowering.m_block, block)),
      m_definedBefore(lowering.m_definitions.size())
{
}

Lowering::Scope::~Scope()
{
    for (auto& definitions = m_lowering.m_definitions; definitions.size() > m_definedBefore; definitions.pop_back())
        m_lowering.m_values[definitions.back().first] = definitions.back().second;
    m_lowering.m_block = m_outer;
}

Lowering::Lowering(const Program& program, Graph& graph)
    : m_program(program),
      m_graph(graph),
      m_places(program.header),
      m_block(graph.root()),
      m_values(program.header.values.size())
{
    using Kind = recorded::OutsideTensor::Kind;
    for (const bool ofStep : {true, false}) {
        for (const recorded::OutsideTensor& tensor : program.header.outside) {
            if (ofStep != (tensor.kind == Kind::Input))
                continue;
            if (tensor.kind == Kind::Literal) {
                m_literals[tensor.value] = program.header.tensorOf({tensor.value, tensor.data});
            } else {
                Value* input = recorded::addOutsideInput(graph, program.header, tensor, tensor.requiresGradient);
                m_inputs[tensor.value] = m_values[tensor.value] = input;
                m_names.claim(input, input->name(), Claim::Interface);
            }
        }
    }
    lower(program.equations);
}

Provenance Lowering::provenanceOf(const Equation& equation) const
{
    Provenance provenance = m_places.provenanceOf(equation.site);
    provenance.sourceOp = equation.name.empty() ? equation.primitive : equation.name;
    return provenance;
}

void Lowering::lower(const std::vector<Equation>& equations)
{
    for (const Equation& equation : equations)
        lower(equation);
}

Values Lowering::lower(const Jaxpr& jaxpr, Block* block, const Values& inputs)
{
    const Scope scope(*this, block);
    define(jaxpr.inputs, inputs);
    lower(jaxpr.equations);
    return read(jaxpr.outputs);
}

void Lowering::lower(const Equation& equation)
{
    const auto placed = [&](std::string_view cause) {
        return PlacedError(
            fmt::format("the recording's {} at {}: {}", equation.primitive, m_places.describe(equation.site), cause));
    };
    try {
        define(equation.results, resultsOf(equation));
    } catch (const PlacedError&) {
        throw;
    } catch (const Error& error) {
        throw placed(error.what());
    } catch (const std::out_of_range&) {
        throw placed("its operands, results and settings do not fit one another");
    } catch (const recorded::Json::exception&) {
        throw placed("a setting has the wrong type");
    }
}

Values Lowering::resultsOf(const Equation& equation)
{
    if (equation.replayed)
        return replay(equation);
    const Source source(*this, equation);
    if (Value* node = asOneNode(source))
        return {node};
    if (equation.primitive == "function")
        return lowerFunction(equation);
    for (const int result : equation.results) {
        if (const std::string& what = m_program.header.windowOf(result).unsupported; !what.empty())
            return refuse(equation, what + " is not supported");
    }
    const Table::Rule* rule = primitiveTable().find(equation.primitive);
    if (!rule)
        return refuse(equation, "Backstep does not have it, and the recording lacks its results");
    try {
        return (*rule)(source);
    } catch (const Unsupported& unsupported) {
        return refuse(equation, unsupported.what());
    }
}

Values Lowering::lowerFunction(const Equation& equation)
{
    if (!m_function.empty() || partsThatCompute(equation).size() < 2) {
        lower(equation.parts);
        return read(equation.results);
    }
    m_function = equation.name.substr(equation.name.find('.') + 1);
    Values results;
    if (equation.name.starts_with("random.")) {
        results = lowerAsBlock(equation, m_function);
    } else {
        lower(equation.parts);
        results = read(equation.results);
    }
    m_function.clear();
    return results;
}

/// A draw takes dozens of nodes on bits, which say nothing to a reader.
Values Lowering::lowerAsBlock(const Equation& function, const std::string& name)
{
    const Node* call = append(m_block, provenanceOf(function), op::Call, {}, {}, countOf(function.results));
    m_names.claim(call, name, Claim::Invented);
    const Scope scope(*this, call->blocks().front());
    lower(function.parts);
    for (int index = 0; index < countOf(function.results); ++index)
        m_block->replaceOutput(index, read(function.results[index]));
    return call->outputs();
}

Values Lowering::replay(const Equation& equation)
{
    const Provenance provenance = provenanceOf(equation);
    const auto stored = [&](int value, const std::vector<int>& data, std::size_t index) -> recorded::Replay::Constant {
        if (data.empty() || data.at(index) < 0)
            return {};
        return [&, tensor = m_program.header.tensorOf({value, data[index]})](Block* block) {
            return append(block, provenance, op::Constant, {}, {{"value", tensor}}, 1)->output();
        };
    };
    const Replayed& data = *equation.replayed;
    recorded::Replay call{
        .name = equation.primitive, .tolerance = m_program.tolerance, .hasGradients = !data.resultGradients.empty()};
    for (std::size_t index = 0; index < equation.operands.size(); ++index) {
        const int value = equation.operands[index];
        const auto gradient = stored(value, data.operandGradients, index);
        const bool isDifferentiated = isFloat(m_program.header.layoutOf(value).dtype) && !literalOf(value);
        call.operands.push_back({read(value), isDifferentiated, stored(value, data.operands, index), gradient});
    }
    for (std::size_t index = 0; index < equation.results.size(); ++index) {
        const int value = equation.results[index];
        call.results.push_back({m_program.header.layoutOf(value), stored(value, data.results, index),
                                stored(value, data.resultGradients, index)});
        if (!call.results.back().contents)
            fail("result {} is not stored", index);
    }
    return recorded::appendReplay(m_block, provenance, call);
}

/// The model still opens, and runs unless it gets there.
Values Lowering::refuse(const Equation& equation, std::string_view reason)
{
    recorded::appendRefusal(m_block, provenanceOf(equation),
                            fmt::format("JAX's {} cannot be computed: {}", equation.primitive, reason));
    return Source(*this, equation).zeroResults();
}

Value* Lowering::read(int value)
{
    if (value >= 0 && m_values[value])
        return m_values[value];
    const Tensor* literal = literalOf(value);
    if (!literal)
        fail("value {} is not defined here", value);
    if (literal->rank() == 0)
        return append(m_block, {}, op::Constant, {}, {{"value", *literal}}, 1)->output();
    // An array is stored once, where every block can read it.
    Node* constant = m_graph.root()->prependNode(m_graph.create(op::Constant, {}, {{"value", *literal}}));
    m_names.claim(constant, constant->op(), Claim::Invented);
    return m_values[value] = constant->output();
}

Values Lowering::read(const std::vector<int>& values)
{
    Values held;
    for (const int value : values)
        held.push_back(read(value));
    return held;
}

void Lowering::define(const std::vector<int>& values, const Values& held)
{
    if (values.size() != held.size())
        fail("{} values are expected, but there are {}", held.size(), values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        m_definitions.emplace_back(values[index], std::exchange(m_values[values[index]], held[index]));
        if (const auto name = m_program.variables.find(values[index]); name != m_program.variables.end())
            m_names.claim(held[index], name->second, Claim::MainGraph);
    }
}

const Tensor* Lowering::literalOf(int value) const
{
    const auto found = m_literals.find(value);
    return found == m_literals.end() ? nullptr : &found->second;
}

Node* Lowering::append(Block* block, const Provenance& provenance, std::string_view op, const Values& inputs,
                       Attributes attributes, int outputCount)
{
    Node* node = importing::appendNode(block, provenance, op, inputs, std::move(attributes), outputCount);
    m_names.claim(node, m_function.empty() || op == op::Constant ? node->op() : m_function + '/' + node->op(),
                  Claim::Invented);
    return node;
}

Lowering::Unbroadcast Lowering::unbroadcast(int value)
{
    Value* held = read(value);
    const auto found = m_unbroadcast.find(held);
    return found == m_unbroadcast.end() ? Unbroadcast{held, m_program.header.layoutOf(value).sizes} : found->second;
}

void Lowering::finish()
{
    importing::Liveness(m_graph).sweep(*m_graph.root());
    forEachNode(*m_graph.root(), [&](const Node& node) {
        if (!m_names.isInvented(&node))
            m_names.claim(&node, node.op(), Claim::Invented);
        for (const Value* result : node.outputs())
            m_names.claim(result, node.op(), Claim::Invented);
        for (const Block* inner : node.blocks()) {
            for (const Value* input : inner->inputs())
                m_names.claim(input, roleOf(*inner) == BlockRole::Backward ? "gradient" : "argument", Claim::Invented);
        }
    });
    m_names.apply(m_graph);
}

} // namespace backstep::jax
