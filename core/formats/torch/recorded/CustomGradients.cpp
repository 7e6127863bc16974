#include "core/formats/torch/recorded/CustomGradients.h"

#include "core/base/Limits.h"
#include "core/formats/recording/Replay.h"
#include "core/formats/torch/aten/Emitter.h"
#include "core/formats/torch/recorded/Scopes.h"

#include <ranges>
#include <set>

namespace backstep::recorded {

CustomGradients::CustomGradients(Context& context) : m_context(context)
{
    const std::vector<Event>& events = context.recording.events;
    std::set<std::int64_t> changing;
    for (const Event& event : events) {
        if (const auto* gradient = std::get_if<Gradient>(&event.what); gradient && !gradient->isUnchanged)
            changing.insert(gradient->hook);
    }
    for (int index = 0; index < countOf(events); ++index) {
        if (const auto* hook = std::get_if<Hook>(&events[index].what); hook && changing.contains(hook->number))
            m_hookEvents[hook->value].push_back(index);
    }
}

Node* CustomGradients::appendNode(const std::string& name, const std::vector<Value*>& inputs) const
{
    Node* node = m_context.builder(name).append(op::CustomGradient, inputs, {}, 0);
    node->setName(name);
    for (int position = 0; position < countOf(inputs); ++position)
        node->blocks()[1]->replaceOutput(position, m_context.graph->none());
    return node;
}

void CustomGradients::applyHooks(int value)
{
    const auto found = m_hookEvents.find(value);
    if (found == m_hookEvents.end() || !m_context.isAtTop() || !m_context.values.isDefined(value))
        return;
    const Site site = m_context.site;
    // The gradient meets the hook that is nearest to the uses first.
    for (const int index : std::views::reverse(found->second)) {
        const Event& event = m_context.recording.events[index];
        const Hook& hook = std::get<Hook>(event.what);
        m_context.site = event.site;
        const aten::Builder builder = m_context.builder();
        const std::string name = hook.name.empty() || hook.name.starts_with('<') ? "hook" : hook.name;
        Node* node = appendNode(name, {m_context.values.read(builder, value).value});
        node->blocks()[0]->registerOutput(node->blocks()[0]->inputs().front());
        m_context.values.defineAsStandIn(builder, value, value, node->output());
        m_hooks[hook.number] = {node, name, {{0, value}}, {0}};
    }
    m_context.site = site;
    m_hookEvents.erase(found);
}

void CustomGradients::noteLeaf(int value)
{
    m_leaves[value] = m_context.values.current(value);
}

void CustomGradients::begin(const Function& function)
{
    if (countOf(m_open) > limits::blockNesting)
        fail("Functions are nested more than {} deep", limits::blockNesting);
    if (!m_open.empty()) {
        m_open.push_back({.isSkipped = isSkipping()});
        return;
    }
    if (m_functions.contains(function.number))
        fail("the Function {} is applied twice", function.number);
    Application& application = m_functions[function.number] = {.name = function.name};
    std::vector<Value*> inputs;
    for (int position = 0; position < countOf(function.arguments); ++position) {
        if (const Argument& argument = function.arguments[position]; argument.kind == Argument::Kind::Tensor) {
            Value* held = m_context.values.read(m_context.builder(), argument.value()).value;
            if (argument.requiresGradient) {
                application.arguments.emplace_back(position, argument.value());
                inputs.push_back(held);
            }
        }
    }
    application.node = appendNode(function.name, inputs);
    m_context.block = application.node->blocks()[0];
    m_open.push_back({&application});
}

void CustomGradients::endFunction(Application* application, const End& end)
{
    if (end.as.size() != end.out.size())
        fail("a Function returns {} values, and they are given {} names", end.out.size(), end.as.size());
    Values& values = m_context.values;
    std::vector<Value*> results;
    for (std::size_t index = 0; index < end.out.size(); ++index) {
        const bool isTensor = end.out[index] >= 0 && end.as[index].kind == Argument::Kind::Tensor;
        results.push_back(isTensor ? values.read(m_context.builder(), end.out[index]).value : nullptr);
        if (!application)
            continue;
        application->outputs.push_back(isTensor ? m_context.block->registerOutput(results.back()) : -1);
        if (isTensor)
            results.back() = application->node->outputs().back();
    }
    if (application)
        m_context.block = application->node->block();
    const aten::Builder builder = m_context.builder();
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (!results[index])
            continue;
        const Argument& as = end.as[index];
        const bool isCut =
            application && !as.requiresGradient && isFloat(m_context.recording.layoutOf(as.value()).dtype);
        values.defineAsStandIn(builder, end.out[index], as.value(),
                               isCut ? builder.add("detach", {results[index]}) : results[index]);
        applyHooks(as.value());
    }
}

void CustomGradients::begin(const Gradient& gradient)
{
    if (!m_open.empty())
        fail("a gradient begins within another block");
    auto& applications = gradient.hook >= 0 ? m_hooks : m_functions;
    const auto found = applications.find(gradient.hook >= 0 ? gradient.hook : gradient.function);
    // One block serves all backward passes, as their gradients are added before they get here.
    if (found == applications.end() || found->second.parts != (gradient.isAfter ? 1 : 0)) {
        m_open.push_back({.isSkipped = true});
        return;
    }
    Application& application = found->second;
    m_context.block = application.node->blocks()[1];
    m_open.push_back({&application, true});
    std::vector<Value*> incoming;
    if (gradient.isAfter) {
        for (const int value : application.returned)
            incoming.push_back(value < 0 ? nullptr : m_context.values.read(m_context.builder(), value).value);
    } else {
        for (const int output : application.outputs)
            incoming.push_back(output < 0 ? nullptr : m_context.block->inputs()[output]);
    }
    for (std::size_t index = 0; index < std::min(incoming.size(), gradient.in.size()); ++index) {
        if (gradient.in[index] >= 0 && incoming[index])
            m_context.values.define(gradient.in[index], incoming[index]);
    }
}

/// PyTorch's engine sums a gradient down to its operand's shape, and gives it the operand's dtype.
Value* CustomGradients::gradientFor(int operand, int gradient) const
{
    const aten::Emitter emit(m_context.builder());
    const Layout& wanted = m_context.recording.layoutOf(operand);
    const Dims& sizes = m_context.recording.layoutOf(gradient).sizes;
    aten::Symbol fitted = m_context.values.read(emit.builder(), gradient);
    const int extra = countOf(sizes) - wanted.rank();
    Dims axes;
    for (int axis = 0; axis < countOf(sizes) && extra >= 0; ++axis) {
        if (axis < extra || wanted.sizes[axis - extra] != sizes[axis])
            axes.push_back(axis);
    }
    if (!axes.empty())
        fitted = emit("reshape", {emit("sum", {fitted, axes, true}), wanted.sizes});
    return emit.cast(fitted, wanted.dtype).value;
}

void CustomGradients::endGradient(Application& application, const End& end)
{
    for (int input = 0; input < countOf(application.arguments); ++input) {
        const auto [position, operand] = application.arguments[input];
        const int gradient = position < countOf(end.out) ? end.out[position] : -1;
        m_context.block->replaceOutput(input, gradient < 0 ? m_context.graph->none() : gradientFor(operand, gradient));
    }
    application.returned = end.out;
    ++application.parts;
    m_context.block = application.node->block();
}

void CustomGradients::accumulate(const Accumulate& accumulation)
{
    if (m_open.empty() || !m_open.front().isBackward)
        fail("a gradient is accumulated outside a backward block");
    const auto leaf = m_leaves.find(accumulation.value);
    if (leaf == m_leaves.end())
        return;
    Node* node = m_open.front().application->node;
    node->addInput(leaf->second);
    m_context.block->replaceOutput(countOf(node->inputs()) - 1, gradientFor(accumulation.value, accumulation.gradient));
}

void CustomGradients::beforeWrite(int value)
{
    if (m_open.empty() || !m_open.front().isBackward)
        return;
    const VariablePtr root = m_context.values.variable(m_context.builder(), m_context.values.rootOf(value));
    if (m_leaves.contains(m_context.values.rootOf(value)))
        m_open.front().overwritten.emplace_back(root, root->lastHeld());
}

void CustomGradients::end(const End& end)
{
    if (m_open.empty())
        fail("a block ends that has not begun");
    const OpenBlock open = std::move(m_open.back());
    m_open.pop_back();
    if (open.isBackward)
        endGradient(*open.application, end);
    else if (!open.isSkipped)
        endFunction(open.application, end);
    for (const auto& [variable, before] : std::views::reverse(open.overwritten))
        variable->write(m_context.builder(), before);
}

bool CustomGradients::finish()
{
    bool lacksGradients = false;
    for (const auto& [number, application] : m_functions) {
        if (application.parts == 0 && application.node->blocks()[1]->nodes().empty()) {
            refuseGradient(*application.node, application.name);
            lacksGradients = true;
        }
    }
    if (!m_functions.empty() || !m_hooks.empty())
        bringValuesIntoScope(m_context);
    return lacksGradients;
}

} // namespace backstep::recorded
