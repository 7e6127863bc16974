#include "core/formats/torch/script/Branches.h"

#include "core/formats/torch/script/AtenCalls.h"
#include "core/formats/torch/script/Paths.h"

#include <array>

namespace backstep::script {
namespace {

void joinBranches(Context& context, Node& node, std::array<Path, 2>& paths)
{
    for (const auto& [name, value] : paths[0].variables) {
        if (paths[1].variables.contains(name))
            context.frame->variables.try_emplace(name, special(Special::Undefined));
    }
    Slots slots;
    for (const Path& path : paths)
        findSlots(context, path, slots);
    for (Path& path : paths) {
        revisit(context, path, [&] {
            for (Slot& slot : slots) {
                const Form earlier = std::move(slot.form);
                slot.observe(context);
                if (&path != paths.data())
                    slot.form = Form::unify(earlier, slot.form);
            }
        });
    }
    for (Path& path : paths) {
        revisit(context, path, [&] {
            const std::vector<Value*> values = flattenSlots(context, slots);
            while (node.outputs().size() < values.size())
                node.addOutput();
            for (int position = 0; position < countOf(values); ++position)
                path.block->replaceOutput(position, values[position]);
        });
    }
    bindSlots(context, slots, node.outputs(), Names::Strength::Variable);
}

} // namespace

Symbol truthOf(Context& context, const Symbol& value)
{
    Symbol truth = context.heap.resolve(value);
    if (truth.kind == Symbol::Kind::Bool)
        return truth;
    if (!truth.isTensor())
        fail("a condition is {}", describe(truth));
    return callAten(context, {"aten::Bool", {context.heap.settle(value)}});
}

void branch(Context& context, const Symbol& condition, const std::function<void()>& ifTrue,
            const std::function<void()>& ifFalse)
{
    const Symbol truth = truthOf(context, condition);
    if (!truth.value) {
        (truth.integer != 0 ? ifTrue : ifFalse)();
        return;
    }
    Node* node = context.builder.append(op::If, {truth.value}, {}, 0);
    std::array<Path, 2> paths;
    for (const int side : {0, 1}) {
        paths[side] = explore(context, node->blocks()[side], [&] {
            const Bookmark start(context);
            try {
                context.ranks.assume(context.heap.top(), truth.value->id(), side == 0);
                (side == 0 ? ifTrue : ifFalse)();
            } catch (const Error& error) {
                // The run may never come this way, so only one that does is stopped.
                start.rollBack();
                callAten(
                    context,
                    {"prim::RaiseException", {Symbol::ofString(error.what())}, {{"refusal", Symbol::ofBool(true)}}});
            }
        });
    }
    if (!paths[0].hasRaised && !paths[1].hasRaised) {
        joinBranches(context, *node, paths);
        return;
    }

    // Only one path gets past the node, so it goes on outside.
    Path& survivor = paths[paths[0].hasRaised ? 1 : 0];
    if (survivor.hasRaised)
        throw Raised();
    for (Node* inner : std::vector(survivor.block->nodes())) {
        inner->detach();
        context.builder.block()->appendNode(inner);
    }
    context.heap.absorb(std::move(survivor.layer));
    context.frame->variables = std::move(survivor.variables);
}

} // namespace backstep::script
