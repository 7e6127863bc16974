#include "core/diagnosis/remedies/formulas/Rewrite.h"

#include "core/diagnosis/remedies/formulas/PythonReader.h"
#include "core/ir/Ports.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/MixedPrecision.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

#include <numeric>
#include <set>

namespace backstep::formulas {
namespace {

using Along = Function::Along;

Formula formulaOfValue(const Value& value, int depth)
{
    Formula formula{.number = numberOf(value), .text = value.name(), .value = &value};
    const Node* node = value.isBlockInput() ? nullptr : value.node();
    const Function* function = node && depth > 0 ? functionOfOperator(node->op()) : nullptr;
    if (!function || formula.number)
        return formula;
    formula.function = function->name;
    for (const Value* input : node->inputs()) {
        if (!input->isNone() && (formula.operands.empty() || function->along == Along::Nothing))
            formula.operands.push_back(formulaOfValue(*input, depth - 1));
    }
    // A clip with only an upper bound has two operands too.
    if (node->op() == "clip" && (node->inputs().size() < 2 || node->input(1)->isNone()))
        formula.function.clear();
    return normalised(std::move(formula));
}

std::int64_t integerAttributeOf(const Node& node, std::string_view name)
{
    if (const auto* given = givenAttribute<std::int64_t>(node, name))
        return *given;
    return std::get<std::int64_t>(std::ranges::find(definitionOf(node).attributes, name, &AttributeSpec::name)->value);
}

/// Nothing unless they are constant.
std::optional<Axes> axesOfCall(const Node& node, Along along, ArrayRef<Type> types)
{
    if (along == Along::Axis)
        return Axes{{integerAttributeOf(node, "axis")}, true};
    Axes result{.areKept = integerAttributeOf(node, "keepdims") != 0};
    if (node.inputs().size() > 1 && !node.input(1)->isNone()) {
        const Tensor* literal = node.input(1)->literal();
        result.axes = literal ? literal->toInts() : Dims();
    } else if (const auto& shape = types[node.input(0)->id()].shape;
               shape && integerAttributeOf(node, "noop_with_empty_axes") == 0) {
        result.axes.resize(shape->size());
        std::iota(result.axes.begin(), result.axes.end(), 0);
    }
    return result.axes.empty() ? std::nullopt : std::optional(result);
}

/// False if the calls do not share their axes.
bool takeCalls(Rewrite& rewrite, const Match& match, ArrayRef<Type> types)
{
    for (const Formula* call : match.calls) {
        const Node& node = *call->value->node();
        const Function& function = *findFunction(call->function);
        if (function.op == node.op())
            rewrite.calls.try_emplace(call->function, node.id());
        if (function.along == Along::Nothing)
            continue;
        const std::optional<Axes> axes = axesOfCall(node, function.along, types);
        if (!axes || (rewrite.axes && rewrite.axes != axes))
            return false;
        rewrite.axes = axes;
    }
    return true;
}

/// A softmax has one axis, and stands for a quotient only if the sum lines up with its terms again.
bool suitsAxes(const Formula& replacement, const std::optional<Axes>& axes)
{
    const Function* function = findFunction(replacement.function);
    const bool hasOneAxis = axes && axes->axes.size() == 1 && (axes->areKept || axes->axes[0] == 0);
    if (function && function->along == Along::Axis && !hasOneAxis)
        return false;
    return std::ranges::all_of(replacement.operands, [&](const Formula& operand) { return suitsAxes(operand, axes); });
}

/// Makes the nodes of a replacement just before the root of its pattern.
class ReplacementBuilder {
public:
    ReplacementBuilder(Graph& graph, const Rewrite& rewrite)
        : m_rewrite(rewrite), m_root(requireNode(graph, rewrite.root))
    {
    }

    Value* build(const Formula& formula, const std::map<std::string, Value*>& variables)
    {
        if (formula.isVariable())
            return variables.at(formula.text);
        if (formula.number)
            return constant(Tensor::scalar(*formula.number));
        std::vector<Value*> operands;
        Dims numbers;
        for (const Formula& operand : formula.operands) {
            if (operand.number)
                numbers.push_back(countOf(operands));
            operands.push_back(build(operand, variables));
        }
        const Function& function = *findFunction(formula.function);
        if (!function.composition.empty())
            return build(readFormula(function.composition), {{"a", operands.front()}, {"b", operands.back()}});
        Value*& made = m_made[{formula.function, operands}];
        if (!made)
            made = apply(function, std::move(operands), std::move(numbers));
        return made;
    }

private:
    Value* placed(Value* value) const
    {
        value->node()->setProvenance(m_root.provenance());
        return value;
    }

    Value* constant(Tensor tensor) const { return placed(insertConstant(m_root, std::move(tensor))); }

    Value* apply(const Function& function, std::vector<Value*> operands, Dims numbers) const
    {
        Attributes attributes;
        if (const auto former = m_rewrite.calls.find(std::string(function.name)); former != m_rewrite.calls.end())
            attributes = m_root.graph()->node(former->second)->attributes();
        else if (autocastTypeOf(m_root) == DType::Float32)
            attributes.emplace(autocastAttribute, std::string(dtypeName(DType::Float32)));
        attributes.erase("in_place");
        // Numbers take the type of what they meet, as Python's do.
        const bool keepsPromotion = function.name == "pow";
        if (findOperator(function.op)->promotion != Promotion::None && !keepsPromotion &&
            (!numbers.empty() || attributes.contains(promoteAttribute)))
            attributes[std::string(promoteAttribute)] = std::move(numbers);
        if (function.name == "square")
            operands.push_back(operands.front());
        if (function.along == Along::Axis) {
            attributes["axis"] = m_rewrite.axes->axes.front();
        } else if (function.along != Along::Nothing) {
            const Axes& axes = *m_rewrite.axes;
            operands.push_back(constant(Tensor::fromInts(DType::Int64, {countOf(axes.axes)}, axes.axes)));
            attributes["keepdims"] = std::int64_t{axes.areKept || function.along == Along::KeptAxes};
        }
        return placed(insertNode(m_root, function.op, operands, std::move(attributes)));
    }

    const Rewrite& m_rewrite;
    Node& m_root;
    std::map<std::pair<std::string, std::vector<Value*>>, Value*> m_made;
};

Created applyRewrites(Draft& draft, const std::vector<Rewrite>& rewrites)
{
    // All are built before any root is replaced, since one pattern may read another.
    std::vector<Value*> successors;
    std::vector<NodeId> firstIds{draft.graph().nodeIdLimit()};
    for (const Rewrite& rewrite : rewrites) {
        std::map<std::string, Value*> variables;
        for (const auto& [name, id] : rewrite.variables)
            variables[name] = &draft.value(id);
        successors.push_back(
            ReplacementBuilder(draft.graph(), rewrite).build(readFormula(rewrite.replacement), variables));
        firstIds.push_back(draft.graph().nodeIdLimit());
    }
    Created created;
    std::set<Block*> blocks;
    for (std::size_t index = 0; index < rewrites.size(); ++index) {
        const auto isItsOwn = [&](const Node& node) {
            return node.id() >= firstIds[index] && node.id() < firstIds[index + 1];
        };
        const Node& root = draft.node(rewrites[index].root);
        Value& successor = *successors[index];
        redirect(*root.output(), successor, std::not_fn(isItsOwn));
        blocks.insert(root.block());
        if (isItsOwn(*successor.node())) {
            handOverName(*root.output(), successor);
            created.nodes.push_back(successor.node()->id());
        }
    }
    for (const Rewrite& rewrite : rewrites)
        removeIfUnread(draft.graph(), rewrite.root);
    for (Block* block : blocks)
        restoreOrder(*block);
    return created;
}

} // namespace

std::optional<double> numberOf(const Value& value)
{
    if (const Tensor* literal = value.node() ? value.literal() : nullptr)
        return literal->count() == 1 && !isComplex(literal->dtype()) ? std::optional(literal->item()) : std::nullopt;
    const bool isCast = value.node() && (value.node()->op() == "cast" || value.node()->op() == "cast_like");
    return isCast ? numberOf(*value.node()->input(0)) : std::nullopt;
}

std::vector<Rewrite> findRewrites(const Node& node, std::string_view pattern, std::string_view replacement,
                                  ArrayRef<Type> types)
{
    constexpr int deepestPattern = 6;
    if (node.outputs().size() != 1 || !functionOfOperator(node.op()))
        return {};
    const Formula computed = formulaOfValue(*node.output(), deepestPattern);
    std::vector<Rewrite> rewrites;
    for (const Match& match : matchesOf(readFormula(pattern), computed)) {
        Rewrite rewrite{std::string(pattern), std::string(replacement), node.id()};
        bool hasAllValues = true;
        for (const auto& [name, formula] : match.variables) {
            hasAllValues = hasAllValues && formula->value;
            rewrite.variables[name] = formula->value ? formula->value->id() : 0;
        }
        if (hasAllValues && takeCalls(rewrite, match, types) && suitsAxes(readFormula(replacement), rewrite.axes))
            rewrites.push_back(std::move(rewrite));
    }
    return rewrites;
}

Edit rewriting(std::string label, std::vector<Rewrite> rewrites)
{
    return {std::move(label),
            [rewrites = std::move(rewrites)](Draft& draft) { return applyRewrites(draft, rewrites); }};
}

void removeIfUnread(Graph& graph, NodeId id)
{
    std::vector<NodeId> waiting{id};
    while (!waiting.empty()) {
        Node* node = graph.node(waiting.back());
        waiting.pop_back();
        if (!node || isHidden(*node) || node->outputs().size() != 1 || !node->blocks().empty() ||
            !node->output()->uses().empty())
            continue;
        for (const Value* input : node->inputs()) {
            if (input->node() && !input->isBlockInput())
                waiting.push_back(input->node()->id());
        }
        node->destroy();
    }
}

} // namespace backstep::formulas
