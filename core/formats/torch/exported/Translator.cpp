#include "core/formats/torch/exported/Translator.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/MixedPrecision.h"

#include <set>

namespace backstep::exported {
namespace {

using aten::Symbol;

constexpr std::string_view OperatorPrefix = "torch.ops.";
constexpr std::string_view HigherOrderPrefix = "torch.ops.higher_order.";

void collectLeaves(ArrayRef<FxArgument> arguments, std::vector<const FxArgument*>& leaves)
{
    for (const FxArgument& argument : arguments) {
        if (argument.kind == FxArgument::Kind::List)
            collectLeaves(argument.items, leaves);
        else
            leaves.push_back(&argument);
    }
}

std::vector<const FxArgument*> leavesOf(ArrayRef<FxArgument> arguments)
{
    std::vector<const FxArgument*> leaves;
    collectLeaves(arguments, leaves);
    return leaves;
}

std::vector<FxArgument> argumentsOf(const FxNode& node)
{
    std::vector<FxArgument> arguments;
    for (const auto& [keyword, argument] : node.inputs)
        arguments.push_back(argument);
    return arguments;
}

/// "aten::add.Tensor" for "torch.ops.aten.add.Tensor", and ATen's name for what Python does with sizes.
std::string atenNameOf(const std::string& target)
{
    if (target.starts_with(OperatorPrefix)) {
        std::string name = target.substr(OperatorPrefix.size());
        if (const std::size_t dot = name.find('.'); dot != std::string::npos)
            name.replace(dot, 1, "::");
        return aten::withoutHeaderWrite(name);
    }
    static const std::map<std::string_view, std::string_view> renamed{
        {"truediv", "div"},       {"mod", "remainder"},     {"and_", "__and__"},       {"or_", "__or__"},
        {"trunc", "Int"},         {"sym_int", "Int"},       {"sym_float", "Float"},    {"sym_not", "__not__"},
        {"sym_max", "max"},       {"sym_min", "min"},       {"sym_sqrt", "sqrt"},      {"_sym_sqrt", "sqrt"},
        {"lshift", "__lshift__"}, {"rshift", "__rshift__"}, {"getitem", "__getitem__"}};
    const std::string name = target.substr(target.rfind('.') + 1);
    return "aten::" + (renamed.contains(name) ? std::string(renamed.at(name)) : name);
}

/// The leaves of `result`, which has the form of `outputs`.
aten::Symbols resultsFor(const aten::Builder& builder, const Symbol& result, ArrayRef<FxArgument> outputs)
{
    const aten::Symbols parts =
        outputs.size() > 1 ? aten::unpack(builder, result, countOf(outputs)) : aten::Symbols{result};
    aten::Symbols leaves;
    for (int index = 0; index < countOf(outputs); ++index) {
        if (outputs[index].kind == FxArgument::Kind::List)
            std::ranges::copy(aten::unpack(builder, parts[index], countOf(outputs[index].items)),
                              std::back_inserter(leaves));
        else
            leaves.push_back(parts[index]);
    }
    return leaves;
}

} // namespace

Translator::Translator(const FxGraph& graph, const aten::Builder& outer, Provenances& provenances,
                       bool recordsGradients)
    : m_graph(graph), m_outer(outer), m_builder(outer), m_provenances(provenances), m_recordsGradients(recordsGradients)
{
}

Variables Translator::run(const Variables& inputs, const std::vector<FxArgument>& outputs)
{
    const std::vector<const FxArgument*> names = leavesOf(m_graph.inputs);
    if (names.size() != inputs.size())
        fail("a graph has {} inputs and is given {}", names.size(), inputs.size());
    for (std::size_t index = 0; index < names.size(); ++index)
        m_variables[names[index]->name] = inputs[index];
    for (const FxNode& node : m_graph.nodes) {
        m_builder = aten::Builder(m_outer.block(), m_provenances.of(node, m_outer.provenance()));
        try {
            translate(node);
        } catch (const Error& error) {
            const std::vector<const FxArgument*> results = leavesOf(node.outputs);
            fail("{} ({}): {}", results.empty() ? "a node" : "node " + results.front()->name, node.target,
                 error.what());
        }
    }
    return variablesOf(outputs);
}

std::shared_ptr<Variable> Translator::variableOf(const FxArgument& argument) const
{
    if (argument.kind != FxArgument::Kind::Reference)
        return std::make_shared<Variable>(valueOf(argument));
    const auto found = m_variables.find(argument.name);
    if (found == m_variables.end())
        fail("{} is not defined", argument.name);
    return found->second;
}

Variables Translator::variablesOf(ArrayRef<FxArgument> arguments) const
{
    Variables variables;
    for (const FxArgument* leaf : leavesOf(arguments))
        variables.push_back(variableOf(*leaf));
    return variables;
}

Symbol Translator::described(Symbol symbol, const std::string& name) const
{
    if (const auto found = m_graph.tensors.find(name); symbol.isTensor() && found != m_graph.tensors.end()) {
        const Type& type = found->second.type;
        symbol.dtype = symbol.dtype ? symbol.dtype : type.dtype;
        symbol.rank = countOf(*type.shape);
    }
    return symbol;
}

Symbol Translator::valueOf(const FxArgument& argument) const
{
    switch (argument.kind) {
    case FxArgument::Kind::Constant: return argument.symbol;
    case FxArgument::Kind::Complex: return aten::call(m_builder, {"Complex", argument.symbol.items}).result;
    case FxArgument::Kind::Reference: return described(variableOf(argument)->read(m_builder), argument.name);
    case FxArgument::Kind::List: break;
    default: aten::refuse("an argument {} is not supported", argument.graph ? "as_graph" : argument.name);
    }
    aten::Symbols items;
    for (const FxArgument& item : argument.items)
        items.push_back(valueOf(item));
    return Symbol::ofList(items);
}

/// Whether `reshape` or `contiguous` had to copy its operand, by the strides that the program records.
bool Translator::mustCopy(const FxNode& node) const
{
    const auto layoutOf = [&](const FxArgument& argument) {
        const auto found = m_graph.tensors.find(argument.name);
        return found == m_graph.tensors.end() ? std::nullopt : found->second.layout;
    };
    const std::optional<Layout> from = layoutOf(node.inputs.front().second);
    const std::optional<Layout> to = node.outputs.empty() ? std::nullopt : layoutOf(node.outputs.front());
    if (!from || !to || elementCount(from->sizes) != elementCount(to->sizes))
        return valueOf(node.inputs.front().second).isStrided;
    return node.target.find(".contiguous.") == std::string::npos ? !from->reshaped(to->sizes)
                                                                 : from->strides != to->strides;
}

/// The program leaves autocast's casts out, but records the dtype of each result, from which they follow.
void Translator::applyAutocast(const FxNode& node, aten::Invocation& invocation) const
{
    static const std::set<std::string_view> runInHalf{"addbmm",
                                                      "addmm",
                                                      "addmv",
                                                      "addr",
                                                      "baddbmm",
                                                      "bmm",
                                                      "conv1d",
                                                      "conv2d",
                                                      "conv3d",
                                                      "conv_transpose1d",
                                                      "conv_transpose2d",
                                                      "conv_transpose3d",
                                                      "convolution",
                                                      "einsum",
                                                      "gru_cell",
                                                      "linalg_vecdot",
                                                      "linear",
                                                      "lstm_cell",
                                                      "matmul",
                                                      "mm",
                                                      "mv",
                                                      "prelu",
                                                      "rnn_relu_cell",
                                                      "rnn_tanh_cell",
                                                      "scaled_dot_product_attention"};
    const std::string bare =
        invocation.name.substr(0, invocation.name.find('.')).substr(invocation.name.rfind(':') + 1);
    const std::vector<const FxArgument*> results = leavesOf(node.outputs);
    const auto found = results.empty() ? m_graph.tensors.end() : m_graph.tensors.find(results.front()->name);
    const DType dtype = found == m_graph.tensors.end() ? DType::Bool : found->second.type.dtype.value_or(DType::Bool);
    const bool widens = dtype == DType::Float32 && !aten::mayGiveView(invocation.name);
    if (!widens && (!isHalf(dtype) || !runInHalf.contains(bare)))
        return;
    const auto convert = [&](Symbol& x) {
        if (x.isTensor() && x.dtype && *x.dtype != dtype && heldAs(*x.dtype) == DType::Float32)
            x = aten::Emitter(m_builder).cast(x, dtype);
    };
    for (auto& [keyword, argument] : invocation.keywords) {
        convert(argument);
        std::ranges::for_each(argument.items, convert);
    }
}

aten::Invocation Translator::invocationOf(const FxNode& node) const
{
    aten::Invocation invocation{atenNameOf(node.target)};
    for (const auto& [keyword, argument] : node.inputs) {
        if (keyword.empty() || !node.target.starts_with(OperatorPrefix))
            invocation.positional.push_back(valueOf(argument));
        else
            invocation.keywords.emplace_back(keyword, valueOf(argument));
    }
    if (Symbol* first = aten::firstArgumentOf(invocation);
        first && first->isTensor() && aten::mayGiveView(invocation.name))
        first->isStrided = mustCopy(node);
    if (m_mayAutocast)
        applyAutocast(node, invocation);
    return invocation;
}

Variables Translator::callOperator(const FxNode& node, const aten::Invocation& invocation)
{
    const auto variableAt = [&](int position) { return variableOf(node.inputs.at(position).second); };
    const aten::TrackedOutcome outcome = aten::callAndWrite(m_builder, invocation, variableAt, m_recordsGradients);
    if (outcome.target)
        return {outcome.target};
    const aten::Symbols results = resultsFor(m_builder, outcome.result, node.outputs);
    const std::vector<const FxArgument*> outputs = leavesOf(node.outputs);
    Variables variables;
    for (Symbol result : results) {
        const int index = countOf(variables);
        // Python's ** on ints gives an int, where TorchScript's gives a float.
        if (result.kind == Symbol::Kind::Float && outputs[index]->symbol.kind == Symbol::Kind::Int)
            result = aten::call(m_builder, {"Int", {result}}).result;
        const auto element = outcome.result.isSequence() ? std::optional(index) : std::nullopt;
        variables.push_back(outcome.isView ? std::make_shared<Variable>(result, variableAt(0), invocation, element)
                                           : std::make_shared<Variable>(result));
    }
    return variables;
}

Variables Translator::opaqueResults(const FxNode& node, const aten::Unsupported& reason) const
{
    aten::Invocation invocation{atenNameOf(node.target)};
    const std::vector<FxArgument> arguments = argumentsOf(node);
    for (const FxArgument* argument : leavesOf(arguments)) {
        if (argument->kind == FxArgument::Kind::Reference)
            invocation.positional.push_back(valueOf(*argument));
    }
    const std::vector<const FxArgument*> outputs = leavesOf(node.outputs);
    Variables variables;
    for (const Symbol& result : aten::opaque(m_builder, invocation, reason, countOf(outputs))) {
        const Symbol& like = outputs[variables.size()]->symbol;
        variables.push_back(
            std::make_shared<Variable>(like.isNumber() ? Symbol::ofNumber(like.kind, result.value) : result));
    }
    return variables;
}

void Translator::translate(const FxNode& node)
{
    const ValueId firstNew = m_builder.block()->graph()->valueIdLimit();
    Variables results;
    try {
        if (node.target.starts_with(HigherOrderPrefix)) {
            Provenance provenance = m_builder.provenance();
            provenance.sourceOp = node.target.substr(HigherOrderPrefix.size());
            m_builder = aten::Builder(m_builder.block(), provenance);
            results = translateHigherOrder(*this, provenance.sourceOp, argumentsOf(node));
        } else {
            results = callOperator(node, invocationOf(node));
        }
    } catch (const aten::Unsupported& reason) {
        results = opaqueResults(node, reason);
    }
    const std::vector<const FxArgument*> outputs = leavesOf(node.outputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        if (outputs[index]->kind != FxArgument::Kind::Reference)
            continue;
        if (index >= results.size())
            fail("it has {} results, and {} are asked for", results.size(), outputs.size());
        const std::string& name = outputs[index]->name;
        m_variables[name] = results[index];
        if (Value* value = results[index]->read(m_builder).value; value && value->id() >= firstNew) {
            value->setImportedName(name);
            if (outputs.size() == 1 && value->node()->blocks().empty())
                value->node()->setName(name);
        }
    }
}

Variables Translator::inlineGraph(const FxArgument& graph, const Variables& inputs, bool recordsGradients) const
{
    if (!graph.graph)
        fail("an argument that must be a graph is none");
    Translator inner(*graph.graph, m_builder, m_provenances, recordsGradients);
    inner.m_mayAutocast = m_mayAutocast;
    return inner.run(inputs, graph.graph->outputs);
}

Variables Translator::inlineAutocast(const FxArgument& graph, const Variables& inputs) const
{
    Translator region(m_graph, m_builder, m_provenances, m_recordsGradients);
    region.m_mayAutocast = true;
    Graph& target = *m_builder.block()->graph();
    const NodeId first = target.nodeIdLimit();
    Variables results = region.inlineGraph(graph, inputs, m_recordsGradients);
    // The region has its casts now, and an autocast around the whole model does not reach into it.
    applyAutocastSince(target, first, std::nullopt);
    return results;
}

aten::Symbols Translator::evaluateGraph(const FxArgument& graph, const aten::Builder& inner,
                                        const aten::Symbols& inputs) const
{
    if (!graph.graph)
        fail("an argument that must be a graph is none");
    Variables variables;
    for (const Symbol& input : inputs)
        variables.push_back(std::make_shared<Variable>(input));
    aten::Symbols results;
    Translator body(*graph.graph, inner, m_provenances, m_recordsGradients);
    body.m_mayAutocast = m_mayAutocast;
    for (const auto& result : body.run(variables, graph.graph->outputs))
        results.push_back(inner.atRunTime(result->read(inner)));
    if (std::ranges::any_of(variables, [](const auto& variable) { return variable->version() > 0; }))
        fail("a branch or a loop's body that changes its operand in place is not supported");
    return results;
}

} // namespace backstep::exported
