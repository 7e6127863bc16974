#include "core/formats/onnx/Importer.h"

#include "core/base/Ascii.h"
#include "core/base/Notices.h"
#include "core/formats/importing/Parameters.h"
#include "core/formats/onnx/Conventions.h"
#include "core/formats/onnx/Reader.h"
#include "core/formats/onnx/Source.h"
#include "core/formats/onnx/Standard.h"
#include "core/formats/onnx/WholeSlices.h"
#include "core/formats/onnx/runtime/RuntimeOperators.h"
#include "core/ops/BeyondOnnx.h"

#include <fmt/format.h>

#include <set>

namespace backstep::onnx {
namespace {

/// Functions that call each other can describe a graph of any size in a few bytes.
constexpr int loweredNodeLimit = 1'000'000;

/// An Error that already names its node.
class NodeError : public Error {
public:
    using Error::Error;
};

/// Null for an operator that we do not have.
Lowering loweringOf(std::string_view op, std::int64_t opset)
{
    if (const Lowering old = oldLayerLowering(op, opset))
        return old;
    if (const Lowering contributed = runtimeLowering(op))
        return contributed;
    static const std::map<std::string_view, Lowering> special{
        {"GRU", lowerRecurrent},
        {"If", lowerIf},
        {"LSTM", lowerRecurrent},
        {"Loop", lowerLoop},
        {"RNN", lowerRecurrent},
        {"Scan", lowerScan},
        {"Optional", lowerOptional},
        {"OptionalGetElement", lowerOptional},
        {"OptionalHasElement", lowerOptional},
        {"SequenceMap", lowerSequenceMap},
        {"LinearAttention", lowerLinearAttention},
    };
    if (const auto found = special.find(op); found != special.end())
        return found->second;
    return isPlainOperator(op) ? lowerPlain : nullptr;
}

/// Empty if we have the operator.
std::string whyNotImported(std::string_view op, std::int64_t opset)
{
    if (op.starts_with("com.microsoft.nchwc."))
        return fmt::format("{} is laid out for one processor; save the model at the level ORT_ENABLE_EXTENDED", op);
    if (!isImported(op))
        return fmt::format("the operator {} is not supported", op);
    if (opset < oldestOpsetOf(op) && op.find('.') == std::string_view::npos)
        return fmt::format("{} is not supported before opset {}", op, oldestOpsetOf(op));
    return {};
}

struct Scope;

/// Inside a function: what its attribute references stand for.
struct CallerAttributes {
    AttributeDefs values;
    /// A subgraph among them sees the names of the place where it is written, not those of the function.
    std::map<const GraphDef*, const Scope*> homes;
};

/// The names that a graph of the file can see.
struct Scope {
    Block* block = nullptr;
    std::int64_t opset = 0;
    /// Null in the main graph and in a function, which captures nothing.
    const Scope* outer = nullptr;
    const CallerAttributes* callerAttributes = nullptr;
    int depth = 0;
    std::map<std::string, Value*, std::less<>> values;

    Value* find(std::string_view name) const
    {
        for (const Scope* scope = this; scope; scope = scope->outer) {
            if (const auto found = scope->values.find(name); found != scope->values.end())
                return found->second;
        }
        fail("nothing defines '{}'", name);
    }

    const Scope& homeOf(const GraphDef& subgraph) const
    {
        return callerAttributes && callerAttributes->homes.contains(&subgraph) ? *callerAttributes->homes.at(&subgraph)
                                                                               : *this;
    }
};

Tensor takeConstantTensor(Source& source)
{
    if (auto tensor = source.take<Tensor>("value"))
        return *tensor;
    if (const auto real = source.take<double>("value_float"))
        return Tensor::scalar(static_cast<float>(*real));
    if (const auto integer = source.take<std::int64_t>("value_int"))
        return Tensor::scalar(*integer);
    if (const auto reals = source.take<std::vector<double>>("value_floats"))
        return Tensor::fromDoubles(DType::Float32, {countOf(*reals)}, *reals);
    if (const auto integers = source.take<Dims>("value_ints"))
        return Tensor::fromInts(DType::Int64, {countOf(*integers)}, *integers);
    if (source.attributes.empty())
        fail("the attribute 'value' is missing");
    fail("the attribute '{}' is not supported", source.attributes.begin()->first);
}

AttributeDefs resolveAttributes(const NodeDef& node, const Scope& scope)
{
    AttributeDefs resolved;
    for (const auto& [name, attribute] : node.attributes) {
        const auto* reference = std::get_if<AttributeReference>(&attribute);
        if (!reference)
            resolved[name] = attribute;
        else if (scope.callerAttributes && scope.callerAttributes->values.contains(reference->name))
            resolved[name] = scope.callerAttributes->values.at(reference->name);
    }
    return resolved;
}

std::string nameOrOperator(const NodeDef& node)
{
    return node.name.empty() ? lowerCased(node.provenance.sourceOp) : node.name;
}

class ModelLowering {
public:
    explicit ModelLowering(const ModelDef& model) : m_model(model), m_graph(std::make_unique<Graph>(model.graph.name))
    {
    }

    std::unique_ptr<Graph> run()
    {
        const GraphDef& main = m_model.graph;
        Scope scope{m_graph->root(), m_model.opset};
        for (const ValueDef& input : main.inputs)
            declareInput(input, scope);
        const Values outputs = lowerGraph(main, scope);
        if (outputs.empty())
            fail("the graph has no outputs");
        for (int position = 0; position < countOf(outputs); ++position) {
            m_graph->root()->registerOutput(outputs[position]);
            m_names.claim(outputs[position], main.outputs[position].name, Claim::Interface);
        }
        removeUnusedPlumbing(*m_graph->root());
        m_names.apply(*m_graph);
        removeWholeSlices(*m_graph);
        importing::freezeRunningStatistics(*m_graph);
        restoreRoles();
        if (!m_unsupported.empty())
            sendNotice(fmt::format("a run stops at these unsupported operators: {}", fmt::join(m_unsupported, ", ")));
        return std::move(m_graph);
    }

private:
    void restoreRoles()
    {
        for (Value* input : m_graph->root()->inputs()) {
            const auto role = m_model.roles.find(input->name());
            if (role != m_model.roles.end() && input->stored()) {
                input->setStored(Stored{.tensor = input->stored()->tensor,
                                        .isParameter = role->second >= Role::Parameter,
                                        .isFrozen = role->second == Role::FrozenParameter});
            }
        }
    }

    void bind(Scope& scope, const std::string& name, Value* value)
    {
        scope.values[name] = value;
        if (!name.empty() && !value->isNone())
            m_names.claim(value, name, scope.depth == 0 ? Claim::MainGraph : Claim::Subgraph);
    }

    void declareInput(const ValueDef& input, Scope& scope)
    {
        if (!input.unsupportedType.empty())
            fail("the input '{}' is {}, which is not supported", input.name, input.unsupportedType);
        Value* value = m_graph->root()->addInput();
        value->setType(input.type);
        scope.values[input.name] = value;
        m_names.claim(value, input.name, Claim::Interface);
    }

    Value* addParameter(const Stored& stored)
    {
        Value* value = m_graph->root()->addInput();
        value->setType(Type::tensor(stored.tensor.dtype(), stored.tensor.sizes()));
        value->setStored(stored);
        return value;
    }

    void lowerInitializer(const NamedTensor& initializer, Scope& scope)
    {
        const auto& [name, tensor] = initializer;
        const Stored stored = importing::storedInitializer(tensor);
        if (const auto input = scope.values.find(name); input != scope.values.end()) {
            // The default of an input. A subgraph's inputs are always given.
            if (scope.depth > 0)
                return;
            if (input->second->type().dtype.value_or(tensor.dtype()) != tensor.dtype())
                fail("the input '{}' and its initializer differ in type", name);
            input->second->setStored(stored);
            return;
        }
        const Builder build(scope.block, m_names, name, {});
        const bool isParameter = stored.isParameter || m_model.roles.contains(name);
        Value* value =
            isParameter ? addParameter(stored) : build.principal(op::Constant, {}, {{"value", tensor}})->output();
        bind(scope, name, value);
        if (scope.depth == 0)
            m_names.claim(value, name, Claim::Interface);
    }

    /// `scope` has the graph's inputs already.
    Values lowerGraph(const GraphDef& graph, Scope& scope)
    {
        if (scope.depth >= nestingLimit)
            fail("subgraphs and functions are nested more than {} deep", nestingLimit);
        std::set<std::string_view> initialized;
        for (const NamedTensor& initializer : graph.initializers) {
            if (!initialized.insert(initializer.name).second)
                fail("two initializers are named '{}'", initializer.name);
            lowerInitializer(initializer, scope);
        }
        for (const NodeDef& node : graph.nodes) {
            try {
                lowerNode(node, scope);
            } catch (const NodeError&) {
                throw;
            } catch (const Error& error) {
                throw NodeError(describe(node) + ": " + error.what());
            }
        }
        Values outputs;
        for (const ValueDef& output : graph.outputs) {
            outputs.push_back(scope.find(output.name));
            if (outputs.back()->isNone())
                fail("the output '{}' is an input that is left out", output.name);
        }
        return outputs;
    }

    void lowerNode(const NodeDef& node, Scope& scope)
    {
        if (++m_nodeCount > loweredNodeLimit)
            fail("the graph has more than {} nodes", loweredNodeLimit);
        Source source{.op = node.op,
                      .opset = scope.opset,
                      .outputs = node.outputs,
                      .attributes = resolveAttributes(node, scope),
                      .builder = {scope.block, m_names, nameOrOperator(node), node.provenance}};
        for (const std::string& name : node.inputs)
            source.inputs.push_back(name.empty() ? m_graph->none() : scope.find(name));
        source.lowerSubgraph = [&](const GraphDef& graph, Block* block, const Values& arguments) {
            const Scope& home = scope.homeOf(graph);
            Scope inner{block, home.opset, &home, home.callerAttributes, scope.depth + 1};
            for (int position = 0; position < countOf(arguments); ++position)
                bind(inner, graph.inputs.at(position).name, arguments[position]);
            return lowerGraph(graph, inner);
        };

        const Values results = dispatch(source, scope);
        if (!source.attributes.empty())
            fail("the attribute '{}' is not supported", source.attributes.begin()->first);
        for (int position = 0; position < countOf(node.outputs); ++position) {
            if (!source.wantsOutput(position))
                continue;
            if (position >= countOf(results))
                fail("it names {} outputs and gives {}", node.outputs.size(), results.size());
            bind(scope, node.outputs[position], results[position]);
        }
    }

    Values dispatch(Source& source, const Scope& scope)
    {
        if (source.op.starts_with(fmt::format("{}.{}", exportDomain, raiseFunctionStem))) {
            if (const auto message = source.take<std::string>("message"))
                return source.builder.principal(op::Raise, source.inputs, {{"message", *message}})->outputs();
        }
        if (const auto function = m_model.functions.find(source.op); function != m_model.functions.end())
            return lowerCall(source, function->second, scope);
        if (const std::string reason = whyNotImported(source.op, source.opset); !reason.empty())
            return markUnsupported(source, reason);
        if (source.op != "Constant")
            return loweringOf(source.op, source.opset)(source);
        const Tensor tensor = takeConstantTensor(source);
        if (const auto stored = importing::storedConstant(tensor);
            stored && source.wantsOutput(0) && !m_model.roles.contains(source.outputs.front()))
            return {addParameter(*stored)};
        return source.builder.principal(op::Constant, {}, {{"value", tensor}})->outputs();
    }

    /// The model still opens, and a run stops at this node.
    Values markUnsupported(Source& source, const std::string& reason)
    {
        m_unsupported.insert(source.op);
        source.attributes.clear();
        const Node* node =
            source.builder.principal("onnx." + source.op, source.inputs, {{std::string(unsupportedAttribute), reason}},
                                     std::max(countOf(source.outputs), 1));
        for (Value* output : node->outputs())
            source.builder.named(output, "unused");
        return node->outputs();
    }

    Values lowerCall(Source& source, const FunctionDef& function, const Scope& caller)
    {
        const GraphDef& body = function.body;
        if (source.inputs.size() > body.inputs.size())
            fail("it has {} inputs, and the function takes {}", source.inputs.size(), body.inputs.size());
        Values given = source.inputs;
        std::erase(given, m_graph->none());
        const Node* call = source.builder.principal(op::Call, given, {}, countOf(body.outputs));

        CallerAttributes attributes{std::exchange(source.attributes, {})};
        for (const auto& [name, attribute] : attributes.values) {
            if (const auto* subgraph = std::get_if<std::shared_ptr<const GraphDef>>(&attribute))
                attributes.homes[subgraph->get()] = &caller.homeOf(**subgraph);
        }
        attributes.values.insert(function.defaults.begin(), function.defaults.end());
        Scope inner{call->blocks()[0], function.opset, nullptr, &attributes, caller.depth + 1};
        auto parameter = inner.block->inputs().begin();
        for (int position = 0; position < countOf(body.inputs); ++position) {
            Value* argument = source.optionalInput(position);
            if (isList(argument))
                markAsList(*parameter);
            bind(inner, body.inputs[position].name, argument->isNone() ? argument : *parameter++);
        }
        const Values results = lowerGraph(body, inner);
        for (int position = 0; position < countOf(results); ++position) {
            inner.block->replaceOutput(position, results[position]);
            source.builder.named(call->output(position), "unused");
            if (isList(results[position]))
                markAsList(call->output(position));
        }
        return call->outputs();
    }

    /// The file's own nodes stay, read or not, but for its literals.
    void removeUnusedPlumbing(const Block& block)
    {
        const std::vector<Node*> lastFirst(block.nodes().rbegin(), block.nodes().rend());
        for (Node* node : lastFirst) {
            for (const Block* inner : node->blocks())
                removeUnusedPlumbing(*inner);
            const bool unused = std::ranges::all_of(node->outputs(), [](const Value* v) { return v->uses().empty(); });
            if (unused && (node->op() == op::Constant || m_names.isInvented(node)))
                node->destroy();
        }
    }

    const ModelDef& m_model;
    std::unique_ptr<Graph> m_graph;
    Names m_names;
    int m_nodeCount = 0;
    std::set<std::string> m_unsupported;
};

} // namespace

bool isImported(std::string_view op)
{
    return loweringOf(op, newestOpset) != nullptr;
}

} // namespace backstep::onnx

namespace backstep {

std::unique_ptr<Graph> importOnnx(const Bytes& bytes, const std::filesystem::path& path, std::set<ValueId>* examples)
{
    const onnx::ModelDef model = onnx::readModel(bytes, path);
    std::unique_ptr<Graph> graph = onnx::ModelLowering(model).run();
    onnx::followProducer(*graph, model.producer);
    for (const auto& [name, role] : model.roles) {
        if (const Value* input = graph->findValue(name); input && examples && role == onnx::Role::Example)
            examples->insert(input->id());
    }
    return graph;
}

} // namespace backstep
