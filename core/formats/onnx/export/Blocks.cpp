#include "core/formats/onnx/export/Blocks.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/formats/onnx/export/Decisions.h"
#include "core/formats/onnx/export/Operators.h"
#include "core/ops/Checks.h"
#include "core/runtime/program/Counters.h"

namespace backstep::onnx {
namespace {

/// An Error that already names its node.
class WriteError : public Error {
public:
    using Error::Error;
};

Wire soleWire(const Emitter& emit, const Wire& wire, DType dtype)
{
    return emit.scalar(emit.cast(wire, dtype));
}

std::string identifierFrom(std::string name)
{
    std::ranges::replace_if(name, [](char letter) { return !isIdentifierCharacter(letter); }, '_');
    return name;
}

} // namespace

/// How a `while` divides into the trip count and the condition of a Loop.
struct BlockWriter::Plan {
    /// Where the predicate is `counter < bound`, alone or in an `and`.
    std::optional<CounterTest> counted;
    /// The rest of the predicate. Null if there is none.
    const Value* condition = nullptr;
    /// The position of a counter that is the Loop's own, and so need not be carried.
    std::optional<int> iteration;
    std::vector<const Node*> replaced;

    Plan(const Node& loop, const Forms& forms) : condition(loop.blocks()[0]->outputs().front())
    {
        const Block* predicate = loop.blocks()[0];
        const auto isOwnAndReadOnce = [&](const Value* value) {
            return value->node()->block() == predicate && value->uses().size() == 1;
        };
        const auto counts = [&](const Value* value) {
            counted = isOwnAndReadOnce(value) ? asCounterTest(loop, *value->node()) : std::nullopt;
            if (counted && (counted->step != 1 || isFloat(forms.of(counted->bound).dtype.value_or(DType::Float32))))
                counted.reset();
            return counted.has_value();
        };
        const Node* last = condition->node();
        if (counts(condition)) {
            condition = nullptr;
            replaced = {last};
        }
        for (int side = 0; side < 2 && !counted && last->op() == "and" && isOwnAndReadOnce(condition); ++side) {
            if (counts(last->input(side))) {
                condition = last->input(1 - side);
                replaced = {last, last->input(side)->node()};
            }
        }
        if (!counted || loop.inputs().size() == 1 || (condition && !loop.output(counted->position)->uses().empty()))
            return;
        const Tensor* first = loop.input(counted->position)->literal();
        const Form& next = forms.of(loop.blocks()[1]->outputs()[counted->position]);
        if (first && first->rank() == 0 && first->item() == 0 && next == Form{DType::Int64, 0})
            iteration = counted->position;
    }
};

BlockWriter::BlockWriter(Draft& draft, const Graph& graph, const Forms& forms)
    : m_draft(draft), m_forms(forms), m_wires(graph.valueIdLimit())
{
}

Wire BlockWriter::declare(const Value* value)
{
    return {m_draft.valueNames.own(value->name()), m_forms.of(value)};
}

Wires BlockWriter::wiresOf(const std::vector<Value*>& values) const
{
    Wires wires;
    for (const Value* value : values)
        wires.push_back(value->isNone() ? Wire() : m_wires[value->id()]);
    return wires;
}

std::vector<Form> BlockWriter::formsOf(const std::vector<Value*>& values) const
{
    std::vector<Form> forms;
    for (const Value* value : values)
        forms.push_back(m_forms.of(value));
    // See `finishGraph`.
    return forms.empty() ? std::vector{Form{DType::Bool}} : forms;
}

Wires BlockWriter::convertedTo(const Emitter& emit, Wires wires, const std::vector<Value*>& values) const
{
    wires.resize(values.size());
    for (int position = 0; position < countOf(values); ++position) {
        const Form& form = m_forms.of(values[position]);
        if (form.isList != wires[position].form.isList)
            fail("'{}' is a list at one time and a tensor at another", values[position]->name());
        wires[position] = emit.cast(wires[position], form.dtype.value_or(DType::Float32));
    }
    return wires;
}

Wires BlockWriter::write(const Block& block, const Wires& arguments, GraphDef& target)
{
    for (int position = 0; position < countOf(arguments); ++position)
        m_wires[block.inputs()[position]->id()] = arguments[position];
    for (const Node* node : block.nodes()) {
        try {
            if (!m_skipped.contains(node))
                writeNode(*node, target);
        } catch (const WriteError&) {
            throw;
        } catch (const Error& error) {
            throw WriteError(fmt::format("node '{}' ({}): {}", node->name(), node->op(), error.what()));
        }
    }
    return wiresOf(block.outputs());
}

void BlockWriter::writeNode(const Node& node, GraphDef& target)
{
    Emitter emit(m_draft, target, node);
    if (node.outputs().empty() && !isCheck(node) && node.op() != op::If && node.op() != op::Call)
        return;
    if (const Block* branch = settledBranch(node, m_forms)) {
        const Wires given = convertedTo(emit, write(*branch, {}, target), node.outputs());
        for (const Value* output : node.outputs()) {
            Wire copy = emit.add("Identity", {given[output->position()]}, {}, {m_forms.of(output)}).front();
            m_wires[output->id()] = emit.publish(std::move(copy), m_draft.valueNames.own(output->name()));
        }
        return;
    }
    Wires inputs = wiresOf(node.inputs());
    while (!inputs.empty() && !inputs.back().isGiven())
        inputs.pop_back();
    Wires results;
    if (node.op() == op::While)
        results = writeLoop(emit, target);
    else if (node.op() == op::If)
        results = writeBranches(emit);
    else if (node.op() == op::Call)
        results = writeCall(emit);
    else if (definitionOf(node).compute)
        results = writeTensorOperator(emit, inputs, m_forms);
    else
        results = {writeListOperator(emit, inputs, m_forms.of(node.output()))};

    if (node.outputs().empty())
        emit.takeOwnersName();
    results = convertedTo(emit, results, node.outputs());
    for (const Value* output : node.outputs()) {
        Wire& result = results[output->position()];
        result.form = m_forms.of(output);
        if (result.isGiven())
            m_wires[output->id()] = emit.publish(result, m_draft.valueNames.own(output->name()));
    }
}

Wire BlockWriter::writeCondition(const Emitter& emit, const Plan& plan, const Wires& carried, GraphDef& target)
{
    write(*emit.owner().blocks()[0], carried, target);
    return plan.condition ? soleWire(emit, m_wires[plan.condition->id()], DType::Bool) : Wire();
}

std::shared_ptr<const GraphDef> BlockWriter::writeLoopBody(const Emitter& emit, const Plan& plan)
{
    const Node& loop = emit.owner();
    const Block& block = *loop.blocks()[1];
    const auto body = std::make_shared<GraphDef>(GraphDef{loop.name()});
    const Emitter inside = emit.in(*body);
    Wires carried;
    for (const Value* input : block.inputs())
        carried.push_back(declare(input));
    const Wire goesOn{m_draft.valueNames.invent(loop.name() + "_goes_on"), {DType::Bool, 0}};
    const std::string iteration =
        plan.iteration ? carried[*plan.iteration].name : m_draft.valueNames.invent(loop.name() + "_trip");
    body->inputs = {{iteration, Type::tensor(DType::Int64, {})}, {goesOn.name, Type::tensor(DType::Bool, {})}};
    for (int position = 0; position < countOf(carried); ++position) {
        if (position != plan.iteration)
            body->inputs.push_back(declarationOf(carried[position]));
    }

    Wires next = convertedTo(inside, write(block, carried, *body), loop.outputs());
    const Wire condition = writeCondition(inside, plan, next, *body);
    if (plan.iteration) {
        if (const std::string& successor = next[*plan.iteration].name; !m_draft.read.contains(successor))
            std::erase_if(body->nodes, [&](const NodeDef& node) { return node.outputs.front() == successor; });
        next.erase(next.begin() + *plan.iteration);
    }
    next.insert(next.begin(), condition.isGiven() ? condition : goesOn);
    inside.finishGraph(next);
    return body;
}

/// A Loop has no predicate, so ours is written twice: before the Loop, and at the end of its body.
Wires BlockWriter::writeLoop(Emitter& emit, GraphDef& target)
{
    const Node& loop = emit.owner();
    const Plan plan(loop, m_forms);
    m_skipped.insert(plan.replaced.begin(), plan.replaced.end());
    Wires inputs = convertedTo(emit, wiresOf(loop.inputs()), loop.outputs());
    const auto body = writeLoopBody(emit, plan);
    const Wire condition = writeCondition(emit, plan, inputs, target);

    Wire count;
    if (plan.counted) {
        const Tensor* literal = plan.counted->bound->literal();
        count = soleWire(emit, literal ? emit.constant(*literal) : m_wires[plan.counted->bound->id()], DType::Int64);
        if (const Wire& first = inputs[plan.counted->position]; !first.literal.defined() || first.literal.item() != 0)
            count = emit.add("Sub", {count, soleWire(emit, first, DType::Int64)});
    }
    std::vector<Form> forms = formsOf(loop.outputs());
    if (plan.iteration) {
        inputs.erase(inputs.begin() + *plan.iteration);
        forms.erase(forms.begin() + *plan.iteration);
    }
    inputs.insert(inputs.begin(), {count, condition.isGiven() ? condition : emit.number(1, DType::Bool)});
    Wires results = emit.add("Loop", inputs, {{"body", body}}, forms);
    emit.takeOwnersName();
    if (plan.iteration) {
        const bool isRead = !loop.output(*plan.iteration)->uses().empty();
        results.insert(results.begin() + *plan.iteration,
                       isRead ? emit.add("Max", {count, emit.number(0, DType::Int64)}) : Wire());
    }
    return results;
}

Wires BlockWriter::writeBranches(const Emitter& emit)
{
    const Node& node = emit.owner();
    AttributeDefs branches;
    for (const Block* block : node.blocks()) {
        const std::string name = branches.empty() ? "then_branch" : "else_branch";
        const auto graph = std::make_shared<GraphDef>(GraphDef{node.name() + '_' + name});
        const Emitter inside = emit.in(*graph);
        inside.finishGraph(convertedTo(inside, write(*block, {}, *graph), node.outputs()));
        branches[name] = graph;
    }
    return emit.add("If", {emit.cast(m_wires[node.input(0)->id()], DType::Bool)}, branches, formsOf(node.outputs()));
}

/// A function captures nothing: it has literals of its own, and takes the other values as further arguments.
Wires BlockWriter::writeCall(const Emitter& emit)
{
    const Node& node = emit.owner();
    const Block& block = *node.blocks()[0];
    GraphDef body{identifierFrom(node.name())};
    const std::string prefix = std::string(exportDomain) + '.';
    if (m_draft.model.functions.contains(prefix + body.name))
        body.name += fmt::format("_{}", m_draft.model.functions.size());
    while (!m_draft.model.functions.try_emplace(prefix + body.name).second)
        body.name += '_';
    const Emitter inside = emit.in(body);
    Wires parameters;
    for (const Value* input : block.inputs()) {
        parameters.push_back(declare(input));
        body.inputs.push_back({parameters.back().name});
    }
    Wires arguments = wiresOf(node.inputs());
    const std::vector<Value*> captures = capturesOf(node);
    const Wires outside = wiresOf(captures);
    for (const Value* captured : captures) {
        Wire& wire = m_wires[captured->id()];
        if (wire.literal.defined()) {
            wire = inside.constant(wire.literal);
            continue;
        }
        arguments.push_back(wire);
        wire.name = m_draft.valueNames.invent(wire.name);
        body.inputs.push_back({wire.name});
    }
    inside.finishGraph(write(block, parameters, body));
    for (int position = 0; position < countOf(captures); ++position)
        m_wires[captures[position]->id()] = outside[position];

    const std::string op = prefix + body.name;
    m_draft.model.functions[op] = {.body = std::move(body), .opset = m_draft.model.opset};
    return emit.add(op, arguments, {}, formsOf(node.outputs()));
}

} // namespace backstep::onnx
