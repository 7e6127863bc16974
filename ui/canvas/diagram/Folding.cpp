#include "ui/canvas/diagram/Folding.h"

#include "ui/canvas/diagram/Operators.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace backstep::canvas {
namespace {

/// In nodes, for a predicate to be shown as an expression.
constexpr int LongestSimplePredicate = 8;
constexpr int LongestIntegerList = 8;

bool isDiscrete(std::optional<DType> dtype)
{
    return dtype && !isFloat(*dtype);
}

/// A Python number among a model's arguments, which is cast wherever it is used.
bool isScalarArgument(const Value& value)
{
    const auto& shape = value.type().shape;
    return value.isBlockInput() && !value.node()->block()->owner() && shape && shape->empty();
}

bool startsCarriedList(const Node& node)
{
    return node.op() == "list" && node.outputs().size() == 1 && node.output()->uses().size() == 1 &&
           node.output()->uses()[0].user->op() == op::While && std::ranges::none_of(node.inputs(), &Value::isMissing);
}

bool isOnlyMeasured(const Value& value)
{
    return !value.uses().empty() &&
           std::ranges::all_of(value.uses(), [](const Use& use) { return kindOf(*use.user) == OperatorKind::Measure; });
}

/// Where the result is the same in integers and in floats.
std::optional<std::int64_t> exactResult(std::string_view op, std::int64_t left, std::int64_t right)
{
    constexpr std::int64_t largestOperand = 4096;
    if (std::min(left, right) < -largestOperand || std::max(left, right) > largestOperand)
        return std::nullopt;
    if (op == "add" || op == "sub")
        return op == "add" ? left + right : left - right;
    if (op == "div" && right != 0 && left % right == 0)
        return left / right;
    return op == "mul" ? std::optional(left * right) : std::nullopt;
}

} // namespace

Folding::Folding(const Graph& graph, bool showArithmetic, const Unfolded& unfolded)
    : m_showArithmetic(showArithmetic), m_kept(graph.nodeIdLimit()), m_keptValues(unfolded.values)
{
    if (unfolded.isEditable)
        keepUnfolded(graph, unfolded);
    std::size_t refuted = 0;
    do {
        refuted = m_notCounters.size();
        m_facts.assign(graph.valueIdLimit(), {});
        m_hidden.assign(graph.nodeIdLimit(), false);
        facts(*graph.none()) = {.role = Role::Literal, .isCount = true};
        for (const Value* input : graph.root()->inputs()) {
            const Role storedRole = fixedTensor(*input) ? Role::Literal : Role::Weight;
            const bool isInline = input->isParameter() && !m_keptValues.contains(input->id());
            facts(*input) = {.role = isInline ? storedRole : Role::Shown, .dtype = input->type().dtype};
        }
        classify(*graph.root());
    } while (refuted != m_notCounters.size());

    if (!showArithmetic) {
        showWhatOutputsNeed(*graph.root());
        foldFormulas(*graph.root());
        forEachNode(*graph.root(), [this](const Node& node) { gatherSources(node); });
    }
}

const Value& Folding::original(const Value& value) const
{
    const Value* other = m_facts[value.id()].original;
    return other ? *other : value;
}

std::vector<const Value*> Folding::sources(const Value& value) const
{
    if (role(value) == Role::Shown && original(value).node())
        return {&original(value)};
    return known(value).sources;
}

bool Folding::isVerdict(const Node& loop, int position) const
{
    const Block& predicate = *loop.blocks()[0];
    return !m_showArithmetic && !isPredicateOpen(loop) && known(*loop.output(position)).dtype == DType::Bool &&
           loop.output(position)->uses().empty() && !predicate.inputs()[position]->uses().empty();
}

std::optional<Dims> Folding::integers(const Value& value) const
{
    return known(value).integers;
}

bool Folding::isPlumbing(const Value& value) const
{
    return role(value) == Role::Literal || role(value) == Role::Index;
}

void Folding::hide(const Node& node)
{
    m_hidden[node.id()] = true;
    for (const Block* block : node.blocks())
        forEachNode(*block, [this](const Node& inner) { m_hidden[inner.id()] = true; });
}

void Folding::classify(const Block& block)
{
    for (const Node* node : block.nodes()) {
        if (node->op() == op::While) {
            classifyLoop(*node);
        } else if (node->op() == op::If) {
            classifyBranches(*node);
        } else if (!node->blocks().empty()) {
            for (const Block* inner : node->blocks())
                classify(*inner);
        } else if (!node->outputs().empty()) {
            classifyOperator(*node);
        }
    }
}

void Folding::classifyOperator(const Node& node)
{
    if (!m_showArithmetic && !isKept(node) && changesNothing(node)) {
        facts(*node.output()) = {.role = Role::Alias, .original = &original(*node.input(0))};
        hide(node);
        return;
    }
    Facts result{.role = isKept(node) ? Role::Shown : resultRole(node),
                 .dtype = resultType(node),
                 .integers = resultIntegers(node)};
    const bool fromCounts = !node.inputs().empty() && kindOf(node) != OperatorKind::Generator &&
                            std::ranges::all_of(node.inputs(), [this](auto* input) { return known(*input).isCount; });
    result.isCount = isDiscrete(result.dtype) || fromCounts;
    for (const Value* output : node.outputs())
        facts(*output) = result;
    if (result.role != Role::Shown)
        hide(node);
}

void Folding::classifyLoop(const Node& loop)
{
    for (int position = 0; position < std::ssize(loop.inputs()); ++position) {
        const std::optional<DType> dtype = known(*loop.input(position)).dtype;
        const bool isWanted =
            isPredicateOpen(loop) || m_keptValues.contains(loop.blocks()[1]->inputs()[position]->id());
        const bool counts = !m_showArithmetic && !isWanted && isPlumbing(*loop.input(position)) && isDiscrete(dtype) &&
                            !m_notCounters.contains(loop.output(position)->id());
        const Facts carried{.role = counts ? Role::Index : Role::Shown, .dtype = dtype, .isCount = counts};
        facts(*loop.output(position)) = carried;
        for (const Block* block : loop.blocks())
            facts(*block->inputs()[position]) = carried;
    }
    for (const Block* block : loop.blocks())
        classify(*block);
    for (const Value* output : loop.outputs()) {
        if (role(*output) == Role::Index && !isPlumbing(*loop.blocks()[1]->outputs()[output->position()]))
            m_notCounters.insert(output->id());
    }
}

void Folding::classifyBranches(const Node& node)
{
    for (const Block* block : node.blocks())
        classify(*block);
    for (const Value* output : node.outputs())
        facts(*output).dtype = known(*node.blocks()[0]->outputs()[output->position()]).dtype;
    if (m_showArithmetic || isKept(node) || !isPlumbing(*node.input(0)))
        return;
    if (choosesBetweenPlumbing(node)) {
        facts(*node.output()).role = Role::Index;
        facts(*node.output()).isCount = true;
        hide(node);
    } else if (const Value* source = reshapedInBothBranches(node)) {
        facts(*node.output()) = {.role = Role::Alias, .original = source};
        hide(node);
    }
}

bool Folding::choosesBetweenPlumbing(const Node& node) const
{
    return node.op() == op::If && node.outputs().size() == 1 && isDiscrete(known(*node.output()).dtype) &&
           std::ranges::all_of(node.blocks(), [this](const Block* block) {
               return isPlumbing(*block->outputs()[0]) &&
                      std::ranges::all_of(block->nodes(), [this](const Node* inner) { return isHidden(*inner); });
           });
}

/// An exporter writes `squeeze(dim)` as a test of the size, with the same tensor in both branches.
const Value* Folding::reshapedInBothBranches(const Node& node) const
{
    if (node.outputs().size() != 1)
        return nullptr;
    std::vector<const Value*> operands;
    for (const Block* block : node.blocks()) {
        for (const Node* inner : block->nodes()) {
            if (!isHidden(*inner) &&
                ((inner->op() != "squeeze" && inner->op() != "unsqueeze") || inner->inputs().empty()))
                return nullptr;
        }
        const Value* operand = &original(*block->outputs()[0]);
        while (operand->node() && operand->node()->block() == block && !isHidden(*operand->node()))
            operand = &original(*operand->node()->input(0));
        operands.push_back(operand);
    }
    return operands[0] == operands[1] && !operands[0]->isMissing() ? operands[0] : nullptr;
}

std::optional<DType> Folding::resultType(const Node& node) const
{
    if (const Tensor* literal = node.output()->literal())
        return literal->dtype();
    if (node.attributes().contains("to"))
        return givenDType(node, "to");
    if (node.op() == "shape" || node.op() == "size" || node.op() == "list_length" || node.op().starts_with("arg"))
        return DType::Int64;
    if (node.op() == "constant_of_shape") {
        const auto* tensor = givenAttribute<Tensor>(node, "value");
        return tensor ? std::optional(tensor->dtype()) : std::nullopt;
    }
    if (kindOf(node) == OperatorKind::Test)
        return DType::Bool;
    const Value* model = optionalInput(node, node.op() == "where" || node.op() == "cast_like" ? 1 : 0);
    if (!model || node.op().starts_with("list"))
        return std::nullopt;
    const std::optional<DType> dtype = known(*model).dtype;
    // Other operators may turn integers into floats, but hardly the reverse.
    return kindOf(node) == OperatorKind::Other && isDiscrete(dtype) ? node.output()->type().dtype : dtype;
}

std::optional<Dims> Folding::resultIntegers(const Node& node) const
{
    if (const Tensor* literal = node.output()->literal()) {
        const bool fits = isInteger(literal->dtype()) && literal->count() <= LongestIntegerList;
        return fits ? std::optional(literal->toInts()) : std::nullopt;
    }
    static const std::set<std::string_view> keepElements{"unsqueeze", "squeeze", "reshape", "cast", "floor", "ceil"};
    std::optional<Dims> left = node.inputs().empty() ? std::nullopt : integers(*node.input(0));
    if (!left || resultType(node) == DType::Bool)
        return std::nullopt;
    if (keepElements.contains(node.op()))
        return left;
    const std::optional<Dims> right = node.inputs().size() == 2 ? integers(*node.input(1)) : std::nullopt;
    if (!right || left->size() != 1 || right->size() != 1)
        return std::nullopt;
    const std::optional<std::int64_t> result = exactResult(node.op(), (*left)[0], (*right)[0]);
    return result ? std::optional(Dims{*result}) : std::nullopt;
}

bool Folding::changesNothing(const Node& node) const
{
    if (node.inputs().empty() || node.outputs().size() != 1 || !node.input(0)->node())
        return false;
    if (node.op() == "cast")
        return (resultType(node) && resultType(node) == known(*node.input(0)).dtype) ||
               isScalarArgument(original(*node.input(0)));
    if (node.op() == "slice" && node.inputs().size() >= 3) {
        const Value* steps = optionalInput(node, 4);
        return integers(*node.input(1)) == Dims{0} && (!steps || integers(*steps) == Dims{1}) &&
               integers(*node.input(2)) == Dims{std::numeric_limits<std::int64_t>::max()};
    }
    return node.op() == "identity";
}

Role Folding::resultRole(const Node& node) const
{
    if (node.output()->literal())
        return Role::Literal;
    const auto reads = [&](Role wanted) {
        return std::ranges::any_of(node.inputs(), [&](const Value* input) { return role(*input) == wanted; });
    };
    if (m_showArithmetic || std::ranges::any_of(node.inputs(), &Value::isMissing))
        return Role::Shown;
    const OperatorKind kind = kindOf(node);
    if (kind == OperatorKind::Measure)
        return Role::Index;
    if (reads(Role::Shown) || kind == OperatorKind::Other || kind == OperatorKind::Product)
        return Role::Shown;

    const bool onCounts = std::ranges::all_of(node.inputs(), [this](auto* input) { return known(*input).isCount; });
    const bool picksByIndex = std::ranges::any_of(node.inputs() | std::views::drop(1),
                                                  [this](auto* input) { return role(*input) == Role::Index; });
    const bool rearranges = kind == OperatorKind::View || kind == OperatorKind::Generator ||
                            (kind == OperatorKind::Selection && !picksByIndex);
    if (reads(Role::Weight))
        return rearranges ? Role::Weight : Role::Shown;
    if (rearranges || onCounts || kind == OperatorKind::Test)
        return reads(Role::Index) ? Role::Index : Role::Literal;
    return Role::Shown;
}

/// A count that the model returns is no plumbing.
void Folding::showWhatOutputsNeed(const Block& root)
{
    std::vector<const Value*> needed(root.outputs().begin(), root.outputs().end());
    while (!needed.empty()) {
        const Value& value = original(*needed.back());
        needed.pop_back();
        if (role(value) == Role::Shown || !value.node() || value.literal() || value.isParameter())
            continue;
        const Node& node = value.isBlockInput() ? *value.node()->block()->owner() : *value.node();
        if (node.op() == op::While) {
            facts(*node.output(value.position())).role = Role::Shown;
            for (const Block* block : node.blocks())
                facts(*block->inputs()[value.position()]).role = Role::Shown;
            needed.insert(needed.end(), {node.input(value.position()), node.blocks()[1]->outputs()[value.position()]});
        } else {
            m_hidden[node.id()] = false;
            for (const Value* output : node.outputs())
                facts(*output).role = Role::Shown;
            if (kindOf(node) != OperatorKind::Selection && kindOf(node) != OperatorKind::View)
                needed.insert(needed.end(), node.inputs().begin(), node.inputs().end());
        }
    }
}

/// From the last node to the first, so that a value's users are settled before it.
void Folding::foldFormulas(const Block& block)
{
    const bool isPredicate = block.owner() && block.owner()->op() == op::While && block.owner()->blocks()[0] == &block;
    const bool isSimplePredicate =
        isPredicate && !isPredicateOpen(*block.owner()) &&
        std::ranges::all_of(block.nodes(), [](const Node* node) { return node->blocks().empty(); }) &&
        std::ranges::count_if(block.nodes(), [this](auto* node) { return !isHidden(*node); }) <= LongestSimplePredicate;
    for (auto at = block.nodes().rbegin(); at != block.nodes().rend(); ++at) {
        const Node& node = **at;
        if (isHidden(node) || (isKept(node) && node.blocks().empty()))
            continue;
        const bool isLogic = node.outputs().size() == 1 && isDiscrete(known(*node.output()).dtype) &&
                             (kindOf(node) != OperatorKind::Other || choosesBetweenPlumbing(node)) && !isPredicate &&
                             !isKept(node) && std::ranges::none_of(node.inputs(), &Value::isMissing);
        if (kindOf(node) == OperatorKind::Selection && node.outputs().size() == 1 && isOnlyMeasured(*node.output())) {
            facts(*node.output()).role = Role::Index;
            hide(node);
            continue;
        }
        if (isSimplePredicate || startsCarriedList(node) || (isLogic && onlyDecides(*node.output()))) {
            for (const Value* output : node.outputs())
                facts(*output).role = Role::Formula;
            hide(node);
            continue;
        }
        for (const Block* inner : node.blocks())
            foldFormulas(*inner);
    }
}

bool Folding::onlyDecides(const Value& value) const
{
    return !value.uses().empty() && std::ranges::all_of(value.uses(), [this](const Use& use) {
        const Node& user = *use.user;
        if (&user == user.block()->returnNode()) {
            const Node* owner = user.block()->owner();
            return owner && owner->op() == op::While &&
                   (owner->blocks()[0] == user.block() || isVerdict(*owner, use.position));
        }
        if (user.op() == op::While)
            return isVerdict(user, use.position);
        if (user.op() == op::If)
            return true;
        if (user.outputs().size() != 1)
            return false;
        const Role userRole = m_facts[user.output()->id()].role;
        return userRole == Role::Formula || (userRole == Role::Alias && onlyDecides(*user.output()));
    });
}

void Folding::gatherSources(const Node& node)
{
    if (node.outputs().empty() || facts(*node.output()).role != Role::Formula)
        return;
    std::vector<const Value*> found;
    for (const Value* input : node.inputs()) {
        for (const Value* source : sources(*input)) {
            if (std::ranges::find(found, source) == found.end())
                found.push_back(source);
        }
    }
    for (const Value* output : node.outputs())
        facts(*output).sources = found;
}

} // namespace backstep::canvas
