#include "core/formats/tensorflow/ControlFlow.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Lists.h"
#include "core/ir/Ports.h"

namespace backstep::tensorflow {
namespace {

using importing::isList;

std::vector<const Body*> bodiesOf(const Source& source, const Bodies& bodies, ArrayRef<std::string_view> attributes)
{
    std::vector<const Body*> found;
    for (const auto& body : source.node.bodies)
        found.push_back(body.get());
    for (const std::string_view name : attributes) {
        for (const std::string_view function : source.attribute(name).texts)
            found.push_back(&bodies.find(function));
    }
    if (found.size() < attributes.size())
        fail("it lacks one of its functions");
    return found;
}

/// Whether the body gives an argument back as it is, as it does with weights and all else that it captured.
std::vector<bool> invariantsOf(const Body& body)
{
    std::map<int, Ref> aliases;
    const auto behind = [&](Ref ref) { return aliases.contains(ref.node) ? aliases.at(ref.node) : ref; };
    for (const NodeDef& node : body.nodes) {
        if (node.op == "Identity")
            aliases[node.id] = behind(node.inputs.front());
    }
    std::vector<bool> invariants;
    for (int position = 0; position < countOf(body.results); ++position)
        invariants.push_back(behind(body.results[position]) == Ref{body.arguments[position]});
    return invariants;
}

/// `inputs`, with the carried ones replaced by `carried` in order.
Values withCarried(const Source& source, const std::vector<int>& positions, const Values& carried)
{
    Values values = source.inputs;
    for (int index = 0; index < countOf(positions); ++index) {
        Value*& value = values[positions[index]];
        if (isList(value))
            source.lists.note(carried[index], {source.lists.of(value).reserved, source.lists.of(value).elementShape});
        value = carried[index];
    }
    return values;
}

Values lowerWhile(const Source& source, const Bodies& bodies)
{
    const auto parts = bodiesOf(source, bodies, {"cond", "body"});
    const Body& body = *parts[1];
    if (parts[0]->results.size() != 1 || body.arguments.size() != source.inputs.size() ||
        body.results.size() != source.inputs.size())
        fail("its functions do not fit its {} inputs", source.inputs.size());
    const std::vector<bool> invariants = invariantsOf(body);
    std::vector<int> positions;
    Values initial;
    for (int position = 0; position < countOf(source.inputs); ++position) {
        if (!invariants[position]) {
            positions.push_back(position);
            initial.push_back(source.input(position));
        }
    }

    const Node* loop = source.builder.principal(op::While, initial);
    Block* predicate = loop->blocks()[0];
    Block* block = loop->blocks()[1];
    predicate->replaceOutput(
        0, bodies.lower(*parts[0], predicate, withCarried(source, positions, predicate->inputs())).front());
    const Values next = bodies.lower(body, block, withCarried(source, positions, block->inputs()));
    for (int index = 0; index < countOf(positions); ++index) {
        Value* successor = next[positions[index]];
        source.builder.named(block->inputs()[index], fmt::format("{}/variable_{}", source.node.name, positions[index]));
        block->replaceOutput(index, successor);
        if (isList(successor) && source.lists.of(successor).reserved != source.lists.of(initial[index]).reserved)
            throw Unsupported("with a list that is replaced by one of another size");
    }
    return withCarried(source, positions, loop->outputs());
}

bool isDefinedWithin(const Value* value, const Node& owner)
{
    return value && value->node() && ancestorIn(*owner.block(), *value->node()) == &owner;
}

/// What is known of a list that comes out of an `if` or a `call`. Its size may have to come out with it.
ListFacts factsAfter(const Source& source, const Node& node, int position)
{
    ListFacts facts = source.lists.of(node.blocks().front()->outputs()[position]);
    const ListFacts other = source.lists.of(node.blocks().back()->outputs()[position]);
    facts.stacked = nullptr;
    if (facts.elementShape != other.elementShape || isDefinedWithin(facts.elementShape, node))
        facts.elementShape = nullptr;
    if (facts.reserved == other.reserved && !isDefinedWithin(facts.reserved, node))
        return facts;
    const int extra = node.blocks().front()->registerOutput(node.graph()->missing());
    for (Block* block : node.blocks()) {
        Value* reserved = source.lists.of(block->outputs()[position]).reserved;
        block->replaceOutput(extra, reserved ? reserved : source.builder.in(block).integer("none_reserved", 0));
    }
    facts.reserved = source.builder.named(node.output(extra), "reserved");
    return facts;
}

/// Wires up what each block of `node` gave.
Values resultsOf(const Source& source, const Node& node, const std::vector<Values>& given)
{
    // A copy, since `factsAfter` may give the node more outputs.
    Values results = node.outputs();
    for (int index = 0; index < countOf(given); ++index) {
        if (given[index].size() != results.size())
            fail("its branches give {} and {} results", results.size(), given[index].size());
        for (int position = 0; position < countOf(results); ++position)
            node.blocks()[index]->replaceOutput(position, given[index][position]);
    }
    for (int position = 0; position < countOf(results); ++position) {
        source.builder.named(results[position], "result");
        if (isList(given.front()[position]) || isList(given.back()[position]))
            source.lists.note(results[position], factsAfter(source, node, position));
    }
    return results;
}

Values lowerIf(const Source& source, const Bodies& bodies)
{
    const auto branches = bodiesOf(source, bodies, {"then_branch", "else_branch"});
    Value* condition = source.input(0);
    if (source.dtype("Tcond", DType::Bool) != DType::Bool)
        condition = source.cast(condition, DType::Bool);
    const Node* node = source.builder.principal(op::If, {condition}, {}, countOf(branches[0]->results));
    const Values arguments = source.inputsBetween(1, countOf(source.inputs));
    return resultsOf(source, *node,
                     {bodies.lower(*branches[0], node->blocks()[0], arguments),
                      bodies.lower(*branches[1], node->blocks()[1], arguments)});
}

/// Halves the branches from `first` to `end`, so that many of them nest only a little.
Values chooseBranch(const Source& source, const Bodies& bodies, ArrayRef<const Body*> branches, int first, Value* index,
                    Block* block)
{
    if (branches.size() == 1)
        return bodies.lower(*branches.front(), block, source.inputsBetween(1, countOf(source.inputs)));
    const Builder build = source.builder.in(block);
    const int half = countOf(branches) / 2;
    Value* middle = build.constant("branch", Tensor::scalar(std::int32_t{first + half}));
    const Node* node = build.principal(op::If, {build.add("is_earlier", "less", {index, middle})}, {},
                                       countOf(branches.front()->results));
    return resultsOf(source, *node,
                     {chooseBranch(source, bodies, branches.slice(0, half), first, index, node->blocks()[0]),
                      chooseBranch(source, bodies, branches.slice(half), first + half, index, node->blocks()[1])});
}

Values lowerCase(const Source& source, const Bodies& bodies)
{
    const auto branches = bodiesOf(source, bodies, {"branches"});
    // An index out of range takes the last branch, at either end.
    Value* isNegative = source("less", {source.input(0), source.number(0, DType::Int32)});
    Value* index = source("where", {isNegative, source.number(countOf(branches), DType::Int32), source.input(0)});
    return chooseBranch(source, bodies, branches, 0, index, source.builder.block());
}

Values lowerPartitionedCall(const Source& source, const Bodies& bodies)
{
    return lowerCallOf(*bodiesOf(source, bodies, {"f"}).front(), source, bodies);
}

} // namespace

Values lowerCallOf(const Body& function, const Source& source, const Bodies& bodies)
{
    // Literals and lists are captured, so that what is known of them holds inside.
    const auto isCaptured = [](const Value* value) { return value->literal() || isList(value); };
    Values passed = source.inputs;
    std::erase_if(passed, isCaptured);
    const Node* call = source.builder.principal(op::Call, passed, {}, countOf(function.results));
    Block* block = call->blocks().front();
    Values arguments = source.inputs;
    auto parameter = block->inputs().begin();
    for (Value*& argument : arguments) {
        if (!isCaptured(argument))
            argument = source.builder.named(*parameter++, source.node.name + "/argument");
    }
    return resultsOf(source, *call, {bodies.lower(function, block, arguments)});
}

ControlLowering controlLoweringOf(std::string_view op)
{
    static const std::map<std::string_view, ControlLowering> lowerings{
        {"Case", lowerCase},
        {"If", lowerIf},
        {"PartitionedCall", lowerPartitionedCall},
        {"StatefulPartitionedCall", lowerPartitionedCall},
        {"StatelessCase", lowerCase},
        {"StatelessIf", lowerIf},
        {"StatelessWhile", lowerWhile},
        {"While", lowerWhile},
    };
    const auto found = lowerings.find(op);
    return found == lowerings.end() ? nullptr : found->second;
}

} // namespace backstep::tensorflow
