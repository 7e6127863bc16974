#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Region.h"
#include "core/project/editing/Surgery.h"

#include <deque>

namespace backstep::edits {
namespace {

/// Puts a region into a new frame, which takes its place.
class Wrapping {
public:
    Wrapping(Draft& draft, const Nodes& nodes, std::string_view op)
        : m_region(draft.graph(), nodes, Region::Gaps::Filled),
          m_results(m_region.results(draft.loss())),
          m_types(op == op::Call ? std::vector<Type>() : inferredTypes(draft.project)),
          m_frame(*draft.graph().create(op, {}, {}, 0))
    {
        m_frame.insertAfter(m_region.nodes().back());
    }

    Created inWhile()
    {
        m_frame.blocks()[0]->replaceOutput(0, &addTripLimit(m_frame, 1));
        Block& body = *m_frame.blocks()[1];
        std::vector<std::pair<Value*, Value*>> states;
        for (Value* result : m_results) {
            Value* origin = claimOrigin(*result);
            Value& initial = origin ? *origin : *insertPlaceholder(m_frame, m_types[result->id()]);
            Value& carried = addCarried(m_frame, initial, (origin ? origin : result)->name());
            handOut(*result, body, carried.position());
            states.emplace_back(&initial, &carried);
        }
        for (const auto& [initial, carried] : states)
            readInside(*initial, *carried);
        return finish(body);
    }

    Created inIf()
    {
        m_frame.replaceInput(0, insertConstant(m_frame, Tensor::scalar(true)));
        for (Value* result : m_results) {
            const int position = m_frame.addOutput()->position();
            if (Value* origin = claimOrigin(*result))
                m_frame.blocks()[1]->replaceOutput(position, origin);
            handOut(*result, *m_frame.blocks()[0], position);
        }
        return finish(*m_frame.blocks()[0]);
    }

    Created inCall(const std::string& name)
    {
        m_frame.setName(name.empty() ? "block" : name);
        // These are shown in the nodes that read them, so they need no port.
        return withArguments([](const Value& read) { return !read.literal() && !read.isParameter(); });
    }

    Created inCustomGradient()
    {
        // Only an input can be given a gradient.
        Created created = withArguments([&](const Value& read) {
            const Type& type = m_types[read.id()];
            return !read.literal() && type.kind != Type::Kind::List && isFloat(type.dtype.value_or(DType::Float32));
        });
        for (Value* gradient : m_frame.blocks()[1]->inputs())
            gradient->setName("d" + m_frame.output(gradient->position())->name());
        return created;
    }

private:
    Created withArguments(const std::function<bool(const Value&)>& isArgument)
    {
        Block& body = *m_frame.blocks()[0];
        for (Value* read : m_region.reads()) {
            if (!isArgument(*read))
                continue;
            Value& argument = *body.addInput(read->name());
            readInside(*read, argument);
            m_frame.replaceInput(argument.position(), read);
        }
        for (Value* result : m_results)
            handOut(*result, body, m_frame.addOutput()->position());
        return finish(body);
    }

    bool isAlike(const Value& left, const Value& right) const
    {
        const Type& one = m_types[left.id()];
        const Type& other = m_types[right.id()];
        return one.kind == other.kind && one.dtype == other.dtype && one.shape == other.shape;
    }

    /// The nearest operand from outside that `result` could be the next state of. Null if there is none left.
    Value* claimOrigin(Value& result)
    {
        std::deque<Value*> pending{&result};
        std::unordered_set<const Value*> seen;
        for (; !pending.empty(); pending.pop_front()) {
            Value* value = pending.front();
            if (!seen.insert(value).second)
                continue;
            if (m_region.contains(*value->node()))
                std::ranges::copy(readsOf(*value->node()), std::back_inserter(pending));
            else if (!value->literal() && !value->isParameter() && isAlike(*value, result) &&
                     m_origins.insert(value).second)
                return value;
        }
        return nullptr;
    }

    void readInside(Value& outer, Value& inner) const
    {
        redirect(outer, inner, [&](const Node& user) { return m_region.contains(user); });
    }

    void handOut(Value& result, Block& block, int position) const
    {
        Value& outer = *m_frame.output(position);
        redirect(result, outer, [&](const Node& user) { return !m_region.contains(user); });
        handOverName(result, outer);
        block.replaceOutput(position, &result);
    }

    Created finish(Block& inner)
    {
        m_region.moveTo(inner);
        restoreOrder(inner);
        return createdNode(m_frame);
    }

    Region m_region;
    std::vector<Value*> m_results;
    /// By value id, from before the frame.
    std::vector<Type> m_types;
    Node& m_frame;
    std::unordered_set<const Value*> m_origins;
};

/// The 0 + 1 that is left of a loop's counter.
bool isSpentCounter(const Node& node)
{
    return node.op() == "add" && node.outputs().size() == 1 && node.output()->uses().empty() &&
           std::ranges::all_of(node.inputs(), [](const Value* input) { return input->literal() != nullptr; });
}

Created inlineInPlace(Draft& draft, BlockId id)
{
    Block& block = draft.block(id);
    if (!block.owner() || isPredicate(block) || roleOf(block) == BlockRole::Backward)
        fail("only a body or a branch can be inlined");
    Node& frame = *block.owner();
    const std::vector<Type> types = inferredTypes(draft.project);
    for (Value* input : block.inputs())
        input->replaceAllUsesWith(frame.input(input->position()));
    const std::vector<Node*> nodes = block.nodes();
    for (Node* node : nodes) {
        node->detach();
        node->insertBefore(&frame);
    }

    const std::unordered_set<const Node*> moved(nodes.begin(), nodes.end());
    std::unordered_set<const Value*> renamed;
    const Node* modelEnd = draft.graph().root()->returnNode();
    for (Value* outer : frame.outputs()) {
        Value* inner = block.outputs()[outer->position()];
        const bool isKnownByName = outer == draft.loss() || std::ranges::count(outer->uses(), modelEnd, &Use::user) > 0;
        if (moved.contains(inner->node()) && renamed.insert(inner).second) {
            handOverName(*outer, *inner);
        } else if (isKnownByName && inner->node() && types[outer->id()].kind != Type::Kind::List) {
            inner = insertNode(frame, "identity", {inner});
            handOverName(*outer, *inner);
        }
        outer->replaceAllUsesWith(inner);
    }
    const bool isLoop = frame.op() == op::While;
    frame.destroy();

    Created created;
    for (Node* node : nodes) {
        if (isLoop && isSpentCounter(*node))
            node->destroy();
        else if (!isConstant(*node))
            created.nodes.push_back(node->id());
    }
    return created;
}

} // namespace

Edit addWhile(BlockId block, std::optional<std::int64_t> trips)
{
    return {"Add a loop", [=](Draft& draft) {
                Node& loop = *draft.block(block).append(op::While, {});
                if (trips)
                    loop.blocks()[0]->replaceOutput(0, &addTripLimit(loop, *trips));
                else
                    addCarried(loop, *draft.graph().missing(), {});
                return createdNode(loop);
            }};
}

Edit addIf(BlockId block)
{
    return {"Add a branch", [=](Draft& draft) { return createdNode(*draft.block(block).append(op::If, {})); }};
}

Edit addCall(BlockId block, std::string name)
{
    return {"Add a block", [block, name = std::move(name)](Draft& draft) {
                Node& call = *draft.block(block).append(op::Call, {draft.graph().missing()}, {}, 0);
                call.setName(name.empty() ? "block" : name);
                Block& body = *call.blocks()[0];
                body.registerOutput(body.inputs()[0]);
                return createdNode(call);
            }};
}

Edit addCustomGradient(BlockId block)
{
    return {"Add a custom gradient", [=](Draft& draft) {
                Node& frame = *draft.block(block).append(op::CustomGradient, {draft.graph().missing()});
                for (Block* inner : frame.blocks())
                    inner->replaceOutput(0, inner->inputs()[0]);
                return createdNode(frame);
            }};
}

Edit wrapInWhile(Nodes nodes)
{
    return {"Wrap in a loop",
            [nodes = std::move(nodes)](Draft& draft) { return Wrapping(draft, nodes, op::While).inWhile(); }};
}

Edit wrapInIf(Nodes nodes)
{
    return {"Wrap in a branch",
            [nodes = std::move(nodes)](Draft& draft) { return Wrapping(draft, nodes, op::If).inIf(); }};
}

Edit wrapInCall(Nodes nodes, std::string name)
{
    return {"Wrap in a block", [nodes = std::move(nodes), name = std::move(name)](Draft& draft) {
                return Wrapping(draft, nodes, op::Call).inCall(name);
            }};
}

Edit wrapInCustomGradient(Nodes nodes)
{
    return {"Wrap in a custom gradient", [nodes = std::move(nodes)](Draft& draft) {
                return Wrapping(draft, nodes, op::CustomGradient).inCustomGradient();
            }};
}

Edit inlineBlock(BlockId block)
{
    return {"Inline", [=](Draft& draft) { return inlineInPlace(draft, block); }};
}

} // namespace backstep::edits
