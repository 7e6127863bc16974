#include "core/formats/tensorflow/Lowering.h"

#include "core/base/Error.h"
#include "core/formats/importing/Parameters.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/ControlFlow.h"
#include "core/formats/tensorflow/CustomGradients.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Lists.h"
#include "core/formats/tensorflow/MovingAverages.h"
#include "core/formats/tensorflow/Outputs.h"
#include "core/formats/tensorflow/Provenances.h"
#include "core/formats/tensorflow/Structure.h"
#include "core/formats/tensorflow/Tensors.h"
#include "core/formats/tensorflow/Tidying.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Updates.h"

#include <set>

namespace backstep::tensorflow {
namespace {

using importing::Claim;

/// Functions that call each other can describe a graph of any size in a few bytes.
constexpr int loweredValueLimit = 2'000'000;

/// An Error that already names its node.
class NodeError : public Error {
public:
    using Error::Error;
};

/// The nodes that a body can see.
struct Scope {
    Block* block = nullptr;
    /// Null in the file's graph and in a function, which captures nothing.
    const Scope* outer = nullptr;
    /// Of the call around it, since the names in a function leave that out.
    std::string module;
    int depth = 0;
    std::map<int, Values> results;

    Value* find(Ref ref) const
    {
        for (const Scope* scope = this; scope; scope = scope->outer) {
            const auto found = scope->results.find(ref.node);
            if (found != scope->results.end() && ref.output < countOf(found->second))
                return found->second[ref.output];
        }
        fail("it reads an output that is not there");
    }
};

bool isVariable(const Source& source)
{
    return declaresVariable(source.node) ||
           (source.op() == "Placeholder" && source.attribute("dtype").types == Dims{resourceType});
}

void requireOwnTypes(const Source& source)
{
    for (const auto& [name, attribute] : source.node.attributes) {
        for (const std::int64_t type : attribute.types) {
            if (!exactDType(type) && type != variantType && !name.starts_with('_'))
                throw Unsupported("with " + typeName(type));
        }
    }
}

Type typeOfPlaceholder(const Source& source)
{
    Type type{Type::Kind::Tensor, source.dtype("dtype")};
    const auto& shape = source.attribute("shape").shape;
    if (const auto sizes = shape ? decodeShape(*shape) : std::nullopt) {
        type.shape.emplace();
        for (const std::int64_t size : *sizes)
            type.shape->push_back(size < 0 ? Dim() : Dim{size});
    }
    return type;
}

std::string nameOfOutput(const NodeDef& node, int output)
{
    if (output < countOf(node.resultNames) && !node.resultNames[output].empty())
        return node.resultNames[output];
    return output == 0 ? node.name : fmt::format("{}:{}", node.name, output);
}

/// A frozen graph does not say how it is called. All its placeholders are inputs, whether they are read or not.
Signature impliedSignatureOf(const Body& main)
{
    Signature signature;
    for (const NodeDef& node : main.nodes) {
        if (node.op == "Placeholder" && !node.name.starts_with("unused_control_flow_input"))
            signature.inputs.push_back({node.id});
    }
    for (const Ref output : outputsOf(main))
        signature.outputs.push_back({nameOfOutput(main.nodes[output.node], output.output), output});
    signature.assignments = movingAveragesOf(main);
    return signature;
}

class GraphLowering {
public:
    explicit GraphLowering(const GraphDef& definition)
        : m_definition(definition),
          m_signature(definition.signature ? *definition.signature : impliedSignatureOf(definition.main)),
          m_checks(definition),
          m_graph(std::make_unique<Graph>())
    {
    }

    std::unique_ptr<Graph> run()
    {
        Body flat = m_definition.main;
        for (const NodeDef& node : flat.nodes) {
            if (node.name.ends_with("/read"))
                m_variablesOfVersion1.emplace(scopeOf(node.name));
        }
        // The inputs come first, in the file's order.
        flat.results = m_signature.inputs;
        for (const Signature::Output& output : m_signature.outputs)
            flat.results.push_back(output.value);
        for (const auto& [variable, next] : m_signature.assignments)
            flat.results.insert(flat.results.end(), {variable, next});
        Scope scope{m_graph->root()};
        lowerBody(structured(flat, m_checks.checksOf(flat, false)), scope, {});
        for (const auto& [name, output] : m_signature.outputs)
            registerOutput(flat.nodes[output.node], name, scope.find(output));
        for (const auto& [variable, next] : m_signature.assignments)
            appendUpdate(flat.nodes[variable.node], scope.find(variable), scope.find(next));

        m_lists.finishWrites(m_folder);
        mergeCounters(*m_graph, m_names);
        removeDeadCode(*m_graph);
        hoistGuardedAsserts(*m_graph);
        m_names.apply(*m_graph);
        importing::freezeRunningStatistics(*m_graph);
        return std::move(m_graph);
    }

private:
    void registerOutput(const NodeDef& node, const std::string& name, Value* value)
    {
        // An Identity has left no node so far, but the value may have a name already.
        if ((node.op == "Identity" || m_definition.signature) && !importing::isList(value))
            value = Builder(m_graph->root(), m_names, name, {"Identity"}).principal("identity", {value})->output();
        m_names.claim(value, name, Claim::Interface);
        m_graph->root()->registerOutput(value);
    }

    void appendUpdate(const NodeDef& node, Value* variable, Value* next)
    {
        if (variable->isParameter())
            Builder(m_graph->root(), m_names, node.name + "/update", {}).principal(op::Update, {variable, next}, {}, 0);
    }

    const Body& function(std::string_view name)
    {
        const auto flat = m_definition.functions.find(name);
        if (flat == m_definition.functions.end())
            fail("the function '{}' is not there: the file may be cut short", name);
        const auto known = m_functions.find(name);
        if (known != m_functions.end())
            return known->second;
        return m_functions[flat->first] = structured(flat->second, m_checks.checksOf(flat->second, true));
    }

    Values lowerBody(const Body& body, Scope& scope, const Values& arguments)
    {
        if (scope.depth > nestingLimit)
            fail("loops, branches and calls are nested more than {} deep", nestingLimit);
        if (arguments.size() != body.arguments.size())
            fail("its function takes {} arguments and is given {}", body.arguments.size(), arguments.size());
        for (int position = 0; position < countOf(arguments); ++position)
            scope.results[body.arguments[position]] = {arguments[position]};
        for (const NodeDef& node : body.nodes) {
            try {
                scope.results[node.id] = lowerNode(node, scope);
            } catch (const NodeError&) {
                throw;
            } catch (const Error& error) {
                throw NodeError(fmt::format("node '{}' ({}): {}", node.name, node.op, error.what()));
            }
        }
        Values results;
        for (const Ref result : body.results)
            results.push_back(scope.find(result));
        return results;
    }

    Values lowerNode(const NodeDef& node, const Scope& scope)
    {
        if (m_graph->valueIdLimit() + ++m_loweredCount > loweredValueLimit)
            fail("the graph has more than {} values", loweredValueLimit);
        const std::string own = modulePathOf(node.name);
        const Provenance provenance{std::string(node.op),
                                    scope.module + (scope.module.empty() || own.empty() ? "" : ".") + own};
        Source source{node, {}, {scope.block, m_names, node.name, provenance}, m_folder, m_lists};
        for (const Ref input : node.inputs)
            source.inputs.push_back(scope.find(input));
        if (readsRunningStatistic(node.name) && !source.inputs.empty())
            freeze(source.inputs.front());

        if (wrapsSignature(source)) {
            Scope inner{scope.block, nullptr, scope.module, scope.depth + 1};
            return lowerBody(function(source.attribute("f").texts.front()), inner, source.inputs);
        }

        const ValueId firstNew = m_graph->valueIdLimit();
        Values results;
        try {
            results = dispatch(source, scope, provenance.modulePath);
            if (countOf(results) < node.readCount)
                throw Unsupported(fmt::format("with output {}", node.readCount - 1));
        } catch (const Unsupported& variant) {
            Attributes attributes;
            if (*variant.what() != '\0')
                attributes.emplace(unsupportedAttribute,
                                   fmt::format("{} {} is not supported", node.op, variant.what()));
            results =
                source.several(fmt::format("tf.{}", node.op), source.inputs, attributes, std::max(node.readCount, 1));
            if (const auto& encoded = source.attribute("value").tensor)
                m_texts[results.front()] = decodeTexts(*encoded);
        }
        nameResults(node, results, firstNew, scope.depth == 0 ? Claim::MainGraph : Claim::Subgraph);
        return results;
    }

    /// A SavedModel has its model within calls that belong to no module. They are left out.
    bool wrapsSignature(const Source& source) const
    {
        return m_definition.signature && source.builder.block() == m_graph->root() &&
               source.op().ends_with("PartitionedCall") && source.node.name.starts_with(source.op()) &&
               !source.attribute("f").texts.empty();
    }

    /// Names the values that the node has made. An input that it only passes on keeps its name.
    void nameResults(const NodeDef& node, const Values& results, ValueId firstNew, Claim strength)
    {
        bool isFirst = true;
        for (int output = 0; output < countOf(results); ++output) {
            const Value* result = results[output];
            if (result->id() < firstNew)
                continue;
            m_names.claim(result, nameOfOutput(node, output), result->isBlockInput() ? Claim::Interface : strength);
            if (std::exchange(isFirst, false) && !result->isBlockInput())
                m_names.claim(result->node(), node.name, strength);
        }
    }

    Values dispatch(const Source& source, const Scope& scope, const std::string& module)
    {
        if (isVariable(source))
            return {lowerVariable(source, scope)};
        if (source.op() == "Const")
            return {lowerConstant(source)};
        if (source.op() == "Assert") {
            lowerAssert(source, m_texts);
            return {};
        }
        if (source.op() == "Placeholder" || source.op() == "PlaceholderWithDefault")
            return {lowerPlaceholder(source)};

        const bool isCall = source.op().ends_with("PartitionedCall") || m_definition.functions.contains(source.op());
        const Bodies bodies{.find = [&](std::string_view name) -> const Body& { return function(name); },
                            .lower =
                                [&](const Body& body, Block* block, const Values& arguments) {
                                    Scope inner{block, source.node.bodies.empty() ? nullptr : &scope,
                                                isCall ? module : scope.module, scope.depth + 1};
                                    return lowerBody(body, inner, arguments);
                                }};
        if (const ControlLowering control = controlLoweringOf(source.op()))
            return control(source, bodies);
        if (source.op() == customGradientOp)
            return lowerCustomGradient(source, bodies);
        if (isCall)
            return lowerCallOf(function(source.op()), source, bodies);
        const Lowering* lowering = Table::find(source.op());
        if (!lowering)
            throw Unsupported("");
        if (source.op() != "IdentityN" && source.op() != "Identity")
            requireOwnTypes(source);
        Values results = (*lowering)(source);
        // Arithmetic on constant sizes and axes is no part of the model that anyone wants to step through.
        for (Value*& result : results) {
            const Tensor known = result->literal() ? Tensor() : m_folder.valueOf(result);
            if (known.defined() && isInteger(known.dtype()))
                result = source.builder.constant("value", known.contiguous());
        }
        return results;
    }

    Value* addInput(const Type& type, std::optional<Stored> stored)
    {
        Value* value = m_graph->root()->addInput();
        value->setType(type);
        value->setStored(std::move(stored));
        return value;
    }

    Value* lowerVariable(const Source& source, const Scope& scope)
    {
        const auto found = m_signature.variables.find(source.node.id);
        if (scope.depth > 0 || found == m_signature.variables.end())
            fail("this is a graph with variables, whose values are not in the file. Open the SavedModel that "
                 "tf.saved_model.save writes");
        const Tensor& tensor = found->second.tensor;
        return addInput(Type::tensor(tensor.dtype(), tensor.sizes()), found->second);
    }

    Value* lowerConstant(const Source& source)
    {
        const auto& encoded = source.attribute("value").tensor;
        if (!encoded)
            fail("it has no value");
        // A function that is called twice has its weights once.
        if (const auto known = m_parameters.find(encoded->data()); known != m_parameters.end())
            return known->second;
        const Tensor tensor = decodeTensor(*encoded);
        const bool wasVariable = isNamedAsVariable(source.node.name) ||
                                 (tensor.rank() > 0 && isNamedAsKerasWeight(source.node.name)) ||
                                 m_variablesOfVersion1.contains(source.node.name);
        auto stored = wasVariable ? importing::storedInitializer(tensor) : importing::storedConstant(tensor);
        // Beside real variables, a constant is no weight.
        if (stored && !m_signature.variables.empty())
            stored->isFrozen = true;
        if (stored && stored->isParameter)
            return m_parameters[encoded->data()] = addInput(Type::tensor(tensor.dtype(), tensor.sizes()), stored);
        Value* literal = source.builder.constant("value", tensor);
        // Its scope is mostly the node that reads it, as in "add/y", which is no module.
        literal->node()->setProvenance({"Const"});
        return literal;
    }

    Value* lowerPlaceholder(const Source& source)
    {
        if (source.op() == "Placeholder")
            return addInput(typeOfPlaceholder(source), std::nullopt);
        Value* given = source.input(0);
        const Tensor byDefault = given->stored() ? given->stored()->tensor : m_folder.valueOf(given);
        return byDefault.defined() ? addInput(typeOfPlaceholder(source), Stored{byDefault}) : given;
    }

    static void freeze(Value* value)
    {
        if (auto stored = value->stored(); stored && stored->isParameter) {
            stored->isFrozen = true;
            value->setStored(stored);
        }
    }

    const GraphDef& m_definition;
    Signature m_signature;
    CheckFinder m_checks;
    std::unique_ptr<Graph> m_graph;
    importing::Names m_names;
    Folder m_folder;
    Lists m_lists;
    /// Structured, when first called.
    std::map<std::string_view, Body> m_functions;
    /// By the place of their tensor in the file.
    std::map<const char*, Value*> m_parameters;
    /// Of the string constants, for the messages of assertions.
    std::map<const Value*, std::string> m_texts;
    std::set<std::string> m_variablesOfVersion1;
    int m_loweredCount = 0;
};

} // namespace

std::unique_ptr<Graph> lowerGraphDef(const GraphDef& definition)
{
    return GraphLowering(definition).run();
}

} // namespace backstep::tensorflow
