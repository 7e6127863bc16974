#include "core/formats/torch/script/AtenCalls.h"

#include "core/formats/torch/aten/NoGrad.h"
#include "core/formats/torch/aten/RunningStatistics.h"
#include "core/formats/torch/script/Aliasing.h"
#include "core/formats/torch/script/Autocast.h"
#include "core/ops/Operator.h"

namespace backstep::script {
namespace {

void removeTags(Symbol& value)
{
    if (value.kind != Symbol::Kind::Other)
        value.tag = -1;
    for (Symbol& item : value.items)
        removeTags(item);
}

Node* opaqueNodeOf(const Symbol& value)
{
    Node* node = value.isTensor() && !value.value->isBlockInput() ? value.value->node() : nullptr;
    return node && !findOperator(node->op()) ? node : nullptr;
}

/// The compiler forgets the name of a list that starts as `[]`, but the line that appends to it has it.
std::string nameBeforeAppend(const Place& place)
{
    const std::size_t end = place.text.find(".append(");
    if (!place.isUsers() || end == std::string_view::npos)
        return {};
    const std::string_view list = place.text.substr(0, end);
    return std::string(list.substr(list.find_last_of(" \t") + 1));
}

/// The view behind a list such as `x.unbind()`, or null.
const View* viewBehindList(const Heap& heap, const Symbol& resolved)
{
    if (resolved.kind != Symbol::Kind::TensorList || resolved.tag < 0)
        return nullptr;
    const std::optional<View>& view = heap.at(heap.at(resolved.tag).content.tag).view;
    return view ? &*view : nullptr;
}

class AtenCaller {
public:
    explicit AtenCaller(Context& context) : m_context(context), m_heap(context.heap) {}

    Symbol apply(const aten::Invocation& call);
    Symbols unpack(const Symbol& sequence, int count);

private:
    Symbol applyOpaque(const aten::Invocation& call, const aten::Invocation& resolved, const std::string& reason);
    Symbol adoptResult(const aten::Invocation& resolved, aten::Outcome outcome);
    Symbol adoptView(const View& view, Symbol result);
    void writeTensor(int cell, Symbol value, const std::string& operation);
    /// For `x.data.mul_(2)`, which writes to x as under `no_grad`.
    void writeThroughDetach(int cell, const Symbol& value, const std::string& operation);
    Symbol detached(Symbol value);

    Context& m_context;
    Heap& m_heap;
};

Symbol AtenCaller::apply(const aten::Invocation& call)
{
    const std::string name(bareName(call.name));
    const Heap::Need need = readsOnlyShape(name) ? Heap::Need::Shape : Heap::Need::Elements;
    aten::Invocation resolved = call;
    for (Symbol& argument : resolved.positional)
        argument = m_heap.resolve(argument, need);
    for (auto& [keyword, argument] : resolved.keywords)
        argument = m_heap.resolve(argument, need);
    if (!call.name.starts_with("aten::") && !call.name.starts_with("prim::"))
        return applyOpaque(call, resolved, call.name + " is not one of PyTorch's own operators");

    aten::Outcome outcome;
    try {
        outcome = aten::call(m_context.builder, resolved);
    } catch (const aten::Unsupported& reason) {
        return applyOpaque(call, resolved, reason.what());
    } catch (const Error& reason) {
        // What an unsupported operator gives is taken for a tensor, and may be anything.
        if (std::ranges::none_of(resolved.positional, opaqueNodeOf))
            throw;
        return applyOpaque(call, resolved, reason.what());
    }
    requireModestSize(outcome.result);
    forgetFloatTypes(m_context, outcome.result);
    m_context.ranks.noteCall(resolved, outcome.result);
    for (auto& [position, content] : aten::nextRunningStatistics(m_context.builder, resolved)) {
        const int cell = call.positional.at(position).tag;
        m_context.wishName(content.value, m_heap.at(cell).name + ".next", Names::Strength::Derived);
        m_heap.write(cell, std::move(content), m_context.describeWrite(name));
    }
    if (!outcome.changed)
        return adoptResult(resolved, std::move(outcome));

    const Symbol& target = call.positional.at(0);
    if (target.isTensor()) {
        if (m_heap.at(m_heap.baseOf(target.tag)).detachedState >= 0 && !changesHeader(name))
            writeThroughDetach(target.tag, *outcome.changed, name);
        else
            writeTensor(target.tag, *outcome.changed, name);
        return target;
    }
    if (!m_heap.container(target, Cell::Role::List))
        fail("`{}` cannot change {}", name, describe(target));
    const Origins shared = m_heap.originsIn(Symbol::ofTuple(resolved.positional));
    const Symbol result = name == "pop" ? m_heap.adopt(outcome.result, shared) : target;
    std::string listName = m_heap.at(target.tag).name;
    if (listName.empty()) {
        listName = nameBeforeAppend(m_context.place);
        if (const Value* list = resolved.positional[0].value; list && list->isBlockInput())
            m_context.wishName(list, listName, Names::Strength::Carried);
    }
    m_context.wishName(outcome.changed->value, listName, Names::Strength::Variable);
    m_heap.write(target.tag, m_heap.adoptContent(*outcome.changed, shared), m_context.describeWrite(name));
    return result;
}

Symbol AtenCaller::applyOpaque(const aten::Invocation& call, const aten::Invocation& resolved,
                               const std::string& reason)
{
    const bool concernsTensors = resolved.positional.empty() || !call.name.starts_with("aten::") ||
                                 !resolved.positional[0].isSequence() || !rearrangesList(bareName(call.name));
    if (!concernsTensors)
        fail("{}", reason);
    Symbol result = aten::opaque(m_context.builder, resolved, aten::Unsupported(reason)).at(0);
    const bool isInPlace = call.name.ends_with('_') && !call.name.ends_with("__");
    if (!isInPlace || call.positional.empty() || !call.positional[0].isTensor())
        return m_heap.adopt(std::move(result));
    m_heap.write(call.positional[0].tag, std::move(result), m_context.describeWrite(call.name));
    return call.positional[0];
}

Symbol AtenCaller::adoptResult(const aten::Invocation& resolved, aten::Outcome outcome)
{
    const std::string_view name = bareName(resolved.name);
    const Symbol first = resolved.positional.empty() ? Symbol() : resolved.positional[0];
    const auto sharedOrigins = [&] { return m_heap.originsIn(Symbol::ofTuple(resolved.positional)); };
    Symbol& result = outcome.result;
    const bool isRepeatedList = name == "mul" && resolved.positional.size() == 2 && resolved.positional[1].isSequence();
    if ((first.isSequence() && rearrangesList(name)) || isRepeatedList) {
        if (const View* whole = viewBehindList(m_heap, first); whole && name == "__getitem__") {
            View part = *whole;
            part.element = resolved.positional.at(1);
            return m_heap.addView(std::move(part), result);
        }
        if (name != "__getitem__" && name != "TupleIndex")
            result.tag = -1;
        return m_heap.adopt(std::move(result), sharedOrigins());
    }

    removeTags(result);
    if (outcome.isView && first.isTensor()) {
        const bool isCertain = viewsDenseTensor(name) && m_heap.at(first.tag).isDense && !first.isStrided;
        if (isCertain || !mayShareMemory(name))
            return adoptView({.parent = first.tag, .call = resolved, .isDetached = !m_context.isGradEnabled},
                             std::move(result));
    }
    const bool mayShare = outcome.isView || mayShareMemory(name);
    Symbol reference = m_heap.adopt(m_context.isGradEnabled ? std::move(result) : detached(std::move(result)),
                                    mayShare ? sharedOrigins() : Origins());
    if (reference.isTensor() && makesDenseTensor(name))
        m_heap.edit(reference.tag).isDense = true;
    if ((name == "detach" || name == "data") && first.isTensor() && m_heap.at(first.tag).isState)
        m_heap.edit(reference.tag).detachedState = first.tag;
    return reference;
}

Symbol AtenCaller::adoptView(const View& view, Symbol result)
{
    if (result.isTensor())
        return m_heap.addView(view, std::move(result));
    if (result.kind == Symbol::Kind::TensorList)
        return m_heap.addList(m_heap.addView(view, std::move(result)));
    for (int index = 0; index < countOf(result.items); ++index) {
        View part = view;
        part.element = Symbol::ofInt(index);
        part.count = countOf(result.items);
        result.items[index] = m_heap.addView(std::move(part), result.items[index]);
    }
    return result.kind == Symbol::Kind::List ? m_heap.addList(std::move(result)) : result;
}

Symbol AtenCaller::detached(Symbol value)
{
    if (value.isTensor()) {
        value = aten::call(m_context.builder, {"detach", {value}}).result;
        aten::markAsFromNoGrad(value.value);
    }
    for (Symbol& item : value.items)
        item = detached(item);
    return value;
}

void AtenCaller::writeTensor(int cell, Symbol value, const std::string& operation)
{
    const std::string writer = m_context.describeWrite(operation);
    if (changesHeader(operation)) {
        if (m_heap.at(cell).view)
            fail("`{}` of a view is not supported; use the operator without the underscore", operation);
        if (m_heap.at(cell).isDense && m_heap.depth() > 1)
            fail("`{}` in a branch or a loop is not supported here; use the operator without the underscore",
                 operation);
        m_heap.edit(cell).isDense = false;
        m_heap.doubtViewsOf(cell, writer);
    }
    const int base = m_heap.baseOf(cell);
    const Symbol reference{.kind = Symbol::Kind::Tensor, .tag = base};
    const Symbol before = m_heap.resolve(reference);
    m_heap.write(cell, std::move(value), writer);
    if (!m_context.isGradEnabled && !changesHeader(operation)) {
        // Under no_grad the elements change and the history stays.
        const bool hasHistory = !m_heap.at(base).isBuffer && (!before.dtype || isFloat(*before.dtype));
        const Symbol after = m_heap.resolve(reference);
        m_heap.write(base,
                     hasHistory ? aten::writeThrough(m_context.builder, {"detach", {before}}, after) : detached(after),
                     writer);
    }
    m_context.wishName(m_heap.at(base).content.value, m_heap.at(base).name, Names::Strength::Variable);
}

void AtenCaller::writeThroughDetach(int cell, const Symbol& value, const std::string& operation)
{
    // Each write casts doubt on the other of the two, although both then hold the same.
    const int alias = m_heap.baseOf(cell);
    const int state = m_heap.at(alias).detachedState;
    const std::string earlierDoubt = m_heap.at(state).doubt;
    writeTensor(cell, value, operation);
    if (!earlierDoubt.empty())
        return;
    m_heap.edit(state).doubt.clear();
    const Temporarily noGrad(m_context.isGradEnabled, false);
    writeTensor(state, m_heap.at(alias).content, operation);
    m_heap.edit(alias).doubt.clear();
}

Symbols AtenCaller::unpack(const Symbol& sequence, int count)
{
    const Symbol settled = m_heap.settle(sequence);
    const Symbol held = m_heap.container(settled, Cell::Role::List) ? m_heap.contentOf(settled.tag) : settled;
    if (is(held, Special::Undefined))
        return Symbols(count, held);
    if (held.hasItems()) {
        if (countOf(held.items) != count)
            fail("{} values are unpacked into {}", held.items.size(), count);
        return held.items;
    }

    const Symbol resolved = m_heap.resolve(settled);
    Symbols parts;
    if (Node* opaque = opaqueNodeOf(resolved)) {
        for (int index = 0; index < count; ++index)
            parts.push_back(
                Symbol::ofTensor(index < countOf(opaque->outputs()) ? opaque->output(index) : opaque->addOutput()));
    } else {
        parts = aten::unpack(m_context.builder, resolved, count);
    }
    if (resolved.value)
        m_context.ranks.noteUnpacking(m_heap.top(), resolved.value->id(), count);
    Symbol tuple = Symbol::ofTuple(std::move(parts));
    removeTags(tuple);
    if (const View* view = viewBehindList(m_heap, resolved))
        return adoptView(View(*view), std::move(tuple)).items;
    return m_heap.adopt(std::move(tuple), m_heap.originsIn(resolved)).items;
}

} // namespace

Symbol callAten(Context& context, const aten::Invocation& call)
{
    Symbol result = AtenCaller(context).apply(call);
    requireModestSize(result);
    if (bareName(call.name) == "RaiseException")
        throw Raised();
    return result;
}

Symbols unpackSequence(Context& context, const Symbol& sequence, int count)
{
    return AtenCaller(context).unpack(sequence, count);
}

} // namespace backstep::script
