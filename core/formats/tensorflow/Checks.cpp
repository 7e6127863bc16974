#include "core/formats/tensorflow/Checks.h"

#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Tensors.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"

#include <limits>
#include <set>

namespace backstep::tensorflow {
namespace {

bool isOrCallsCheck(const NodeDef& node, const std::set<std::string_view>& checkingFunctions)
{
    const auto checks = [&](std::string_view name) { return checkingFunctions.contains(name); };
    return node.op == "Assert" || node.op.starts_with("CheckNumerics") || checks(node.op) ||
           std::ranges::any_of(node.attributes,
                               [&](const auto& entry) { return std::ranges::any_of(entry.second.texts, checks); });
}

std::set<std::string_view> functionsWithChecks(const GraphDef& definition)
{
    std::set<std::string_view> found;
    const auto checks = [&](const NodeDef& node) { return isOrCallsCheck(node, found); };
    // Each round finds the callers of the last one's, and calls nest no deeper than this.
    for (int depth = 0; depth <= nestingLimit; ++depth) {
        const std::size_t before = found.size();
        for (const auto& [name, body] : definition.functions) {
            if (!found.contains(name) && std::ranges::any_of(body.nodes, checks))
                found.insert(name);
        }
        if (found.size() == before)
            break;
    }
    return found;
}

Value* checkNumerics(const Source& tf)
{
    Value* x = tf.input(0);
    const std::string given = tf.text("message");
    tf.builder.principal(op::Raise, {tf("or", {tf("is_nan", {x}), tf("is_inf", {x})}), x},
                         {{"message", given + (given.empty() ? "" : ": ") + "the tensor holds {}"}}, 0);
    return x;
}

Value* ensureShape(const Source& tf)
{
    const auto& encoded = tf.attribute("shape").shape;
    const std::optional<Dims> wanted = encoded ? decodeShape(*encoded) : std::nullopt;
    if (!wanted)
        return tf.input(0);
    Value* sizes = tf.shapeOf(tf.input(0));
    Value* rank = tf.index(countOf(*wanted));
    requireWithin(tf, tf.shapeOf(sizes), rank, rank, "the number of axes");
    Dims most = *wanted;
    std::ranges::replace(most, -1, std::numeric_limits<std::int64_t>::max());
    requireWithin(tf, sizes, tf.indices(*wanted), tf.indices(most), "the size");
    return tf.input(0);
}

/// Whether all that `branch` does is to raise where its own condition is false.
bool onlyGuardsAssert(const Node& branch)
{
    const auto negatesCondition = [&](const Node* node) {
        return node && node->op() == "not" && node->input(0) == branch.input(0);
    };
    const auto isPartOfAssert = [&](const Node* node) {
        return node->op() == op::Constant || negatesCondition(node) ||
               (node->op() == op::Raise && negatesCondition(node->input(0)->node()));
    };
    return branch.op() == op::If && branch.outputs().empty() && branch.blocks()[0]->nodes().empty() &&
           std::ranges::all_of(branch.blocks()[1]->nodes(), isPartOfAssert);
}

} // namespace

std::vector<bool> awaitedByResults(const Body& flat)
{
    std::vector<bool> isAwaited(flat.nodes.size());
    std::vector<int> waiting;
    std::ranges::transform(flat.results, std::back_inserter(waiting), &Ref::node);
    while (!waiting.empty()) {
        const NodeDef& node = flat.nodes[waiting.back()];
        waiting.pop_back();
        if (isAwaited[node.id])
            continue;
        isAwaited[node.id] = true;
        std::ranges::transform(node.inputs, std::back_inserter(waiting), &Ref::node);
        waiting.insert(waiting.end(), node.controls.begin(), node.controls.end());
    }
    return isAwaited;
}

CheckFinder::CheckFinder(const GraphDef& definition) : m_checkingFunctions(functionsWithChecks(definition)) {}

std::vector<int> CheckFinder::checksOf(const Body& flat, bool isFunction) const
{
    const std::vector<bool> isRun = isFunction ? std::vector(flat.nodes.size(), true) : awaitedByResults(flat);
    std::vector<int> checks;
    for (const NodeDef& node : flat.nodes) {
        if (isRun[node.id] && isOrCallsCheck(node, m_checkingFunctions))
            checks.push_back(node.id);
    }
    return checks;
}

void lowerAssert(const Source& tf, const std::map<const Value*, std::string>& texts)
{
    if (tf.folder.is(tf.input(0), 1))
        return;
    std::string message = "assertion failed:";
    Values operands{tf("not", {tf.input(0)})};
    for (Value* part : tf.inputsBetween(1, countOf(tf.inputs))) {
        const bool isComputed = part->isBlockInput() || findOperator(part->node()->op());
        if (const auto text = texts.find(part); text != texts.end()) {
            message += text->second.empty() ? "" : ' ' + text->second;
        } else if (isComputed) {
            message += " {}";
            operands.push_back(part);
        }
    }
    tf.builder.principal(op::Raise, operands, {{"message", message}}, 0);
}

void hoistGuardedAsserts(Graph& graph)
{
    std::vector<Node*> guards;
    forEachNode(*graph.root(), [&](Node& node) {
        if (onlyGuardsAssert(node))
            guards.push_back(&node);
    });
    for (Node* guard : guards) {
        for (Node* node : std::vector(guard->blocks()[1]->nodes())) {
            node->detach();
            node->insertBefore(guard);
        }
        guard->destroy();
    }
}

void requireWithin(const Source& tf, Value* x, Value* low, Value* high, const std::string& what)
{
    const auto isKnownInOrder = [&](const Value* lower, const Value* upper) {
        if (lower->isNone() || upper->isNone())
            return true;
        const Tensor first = tf.folder.valueOf(lower);
        const Tensor second = tf.folder.valueOf(upper);
        return first.defined() && second.defined() && first.count() > 0 && second.count() > 0 &&
               std::ranges::max(first.toDoubles()) <= std::ranges::min(second.toDoubles());
    };
    if (!isKnownInOrder(low, x) || !isKnownInOrder(x, high))
        tf.several(op::RequireRange, {x, low, high}, {{"what", what}}, 0);
}

Value* checked(Value* result)
{
    result->node()->setAttribute(checkedAttribute, whole(1));
    return result;
}

void addChecks(Table& table)
{
    table.add({"CheckNumerics", "CheckNumericsV2"}, checkNumerics);
    table.add({"EnsureShape"}, ensureShape);
}

} // namespace backstep::tensorflow
