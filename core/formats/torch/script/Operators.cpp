#include "core/formats/torch/aten/RunningStatistics.h"
#include "core/formats/torch/script/Aliasing.h"
#include "core/formats/torch/script/Evaluator.h"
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

} // namespace

Symbol Evaluator::apply(aten::Invocation call)
{
    const std::string name(bareName(call.name));
    for (Symbol& argument : call.positional)
        argument = m_heap.settle(argument);
    if (std::optional<Symbol> result = applyOwn(name, call.positional))
        return std::move(*result);
    if (std::optional<Symbol> result = applyToMaybe(call))
        return std::move(*result);
    if (!call.keywords.empty() && call.keywords.back().first == "out") {
        const Symbol out = call.keywords.back().second;
        call.keywords.pop_back();
        Symbol result = apply(std::move(call));
        // A trace leaves `no_grad` out, but only there can `out` be a buffer, as in spectral normalisation.
        if (out.isTensor() && m_heap.at(out.tag).isBuffer)
            result = apply({"aten::detach", {result}});
        return apply({"aten::copy_", {out, result}});
    }
    Symbol result = applyAten(call);
    requireModestSize(result);
    if (name == "RaiseException")
        throw Raised();
    return result;
}

std::optional<Symbol> Evaluator::applyOwn(const std::string& name, const Symbols& arguments)
{
    if (name == "warn" || name == "Print")
        return Symbol();
    if (name == "is_grad_enabled")
        return Symbol::ofBool(m_isGradEnabled);
    if (std::optional<Symbol> answer = applyAutocastQuery(name, arguments))
        return answer;
    if (arguments.empty())
        return name == "dict" ? std::optional(evaluateAlone({.kind = Expression::Kind::Dict})) : std::nullopt;
    const Symbol& first = arguments[0];
    if (name == "set_grad_enabled") {
        if (first.value)
            fail("set_grad_enabled of a value that is known only at run time is not supported");
        m_isGradEnabled = first.integer != 0;
        return Symbol();
    }
    if (name == "Enter" || name == "Exit" || name == "CreateObject")
        fail("printed IR does not hold the code of a `with`; save the model with torch.jit.save");
    if (name == "requires_grad_")
        return first;
    if (name == "unchecked_unwrap_optional" || name == "_unwrap_optional")
        return is(first, Special::Maybe) ? first.items[1] : first;
    if ((name == "__is__" || name == "__isnot__") && arguments.size() == 2) {
        if (std::optional<Symbol> verdict = testIdentity(first, arguments[1], name == "__is__"))
            return verdict;
    }
    if (m_heap.container(first, Cell::Role::Dict))
        return applyToDict(name, arguments);
    return name == "__getitem__" && arguments.size() == 2 ? knownItem(first, arguments[1]) : std::nullopt;
}

std::optional<Symbol> Evaluator::testIdentity(const Symbol& left, const Symbol& right, bool wantsSame)
{
    const Symbol& tested = left.isNone() ? right : left;
    const bool testsForNone = left.isNone() || right.isNone();
    if (is(tested, Special::Maybe) && testsForNone)
        return wantsSame ? apply({"aten::__not__", {tested.items[0]}}) : tested.items[0];
    if ((testsForNone || identical(left, right)) && !is(tested, Special::Lost))
        return Symbol::ofBool(identical(left, right) == wantsSame);
    return std::nullopt;
}

/// Read without resolving the other items, which may be in doubt.
std::optional<Symbol> Evaluator::knownItem(const Symbol& sequence, const Symbol& position)
{
    if (position.kind != Symbol::Kind::Int || position.value)
        return std::nullopt;
    const Symbol& list = m_heap.container(sequence, Cell::Role::List) ? m_heap.contentOf(sequence.tag) : sequence;
    const std::int64_t index = position.integer;
    if (!list.hasItems() || index < -countOf(list.items) || index >= countOf(list.items))
        return std::nullopt;
    return list.items[index < 0 ? index + countOf(list.items) : index];
}

std::optional<Symbol> Evaluator::applyToMaybe(const aten::Invocation& call)
{
    aten::Invocation decided = call;
    Symbol* open = nullptr;
    for (Symbol& argument : decided.positional)
        open = is(argument, Special::Maybe) ? &argument : open;
    for (auto& [keyword, argument] : decided.keywords)
        open = is(argument, Special::Maybe) ? &argument : open;
    if (!open)
        return std::nullopt;
    const Symbols choices = open->items;
    const auto applyWith = [&](const Symbol& argument) {
        *open = argument;
        Symbol result = apply(decided);
        m_frame->variables["_"] = std::move(result);
    };
    branch(choices[0], [&] { applyWith(choices[1]); }, [&] { applyWith({}); });
    return m_frame->variables["_"];
}

Symbol Evaluator::applyAten(const aten::Invocation& call)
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
        outcome = aten::call(m_builder, resolved);
    } catch (const aten::Unsupported& reason) {
        return applyOpaque(call, resolved, reason.what());
    } catch (const Error& reason) {
        // What an unsupported operator gives is taken for a tensor, and may be anything.
        if (std::ranges::none_of(resolved.positional, opaqueNodeOf))
            throw;
        return applyOpaque(call, resolved, reason.what());
    }
    requireModestSize(outcome.result);
    forgetFloatTypes(outcome.result);
    noteRankFacts(resolved, outcome.result);
    for (auto& [position, content] : aten::nextRunningStatistics(m_builder, resolved)) {
        const int cell = call.positional.at(position).tag;
        m_names.wish(content.value, m_heap.at(cell).name + ".next", Names::Strength::Derived, m_frame->moduleDepth);
        m_heap.write(cell, std::move(content), describeWrite(name));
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
        listName = nameBeforeAppend(m_place);
        if (const Value* list = resolved.positional[0].value; list && list->isBlockInput())
            m_names.wish(list, listName, Names::Strength::Carried, m_frame->moduleDepth);
    }
    m_names.wish(outcome.changed->value, listName, Names::Strength::Variable, m_frame->moduleDepth);
    m_heap.write(target.tag, m_heap.adoptContent(*outcome.changed, shared), describeWrite(name));
    return result;
}

Symbol Evaluator::applyOpaque(const aten::Invocation& call, const aten::Invocation& resolved, const std::string& reason)
{
    const bool concernsTensors = resolved.positional.empty() || !call.name.starts_with("aten::") ||
                                 !resolved.positional[0].isSequence() || !rearrangesList(bareName(call.name));
    if (!concernsTensors)
        fail("{}", reason);
    Symbol result = aten::opaque(m_builder, resolved, aten::Unsupported(reason)).at(0);
    const bool isInPlace = call.name.ends_with('_') && !call.name.ends_with("__");
    if (!isInPlace || call.positional.empty() || !call.positional[0].isTensor())
        return m_heap.adopt(std::move(result));
    m_heap.write(call.positional[0].tag, std::move(result), describeWrite(call.name));
    return call.positional[0];
}

Symbol Evaluator::adoptResult(const aten::Invocation& resolved, aten::Outcome outcome)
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
            return adoptView({.parent = first.tag, .call = resolved, .isDetached = !m_isGradEnabled},
                             std::move(result));
    }
    const bool mayShare = outcome.isView || mayShareMemory(name);
    Symbol reference = m_heap.adopt(m_isGradEnabled ? std::move(result) : detached(std::move(result)),
                                    mayShare ? sharedOrigins() : Origins());
    if (reference.isTensor() && makesDenseTensor(name))
        m_heap.edit(reference.tag).isDense = true;
    if ((name == "detach" || name == "data") && first.isTensor() && m_heap.at(first.tag).isState)
        m_heap.edit(reference.tag).detachedState = first.tag;
    return reference;
}

Symbol Evaluator::adoptView(const View& view, Symbol result)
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

Symbol Evaluator::detached(Symbol value)
{
    if (value.isTensor())
        return aten::call(m_builder, {"detach", {value}}).result;
    for (Symbol& item : value.items)
        item = detached(item);
    return value;
}

void Evaluator::writeTensor(int cell, Symbol value, const std::string& operation)
{
    const std::string writer = describeWrite(operation);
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
    if (!m_isGradEnabled && !changesHeader(operation)) {
        // Under no_grad the elements change and the history stays.
        const bool hasHistory = !m_heap.at(base).isBuffer && (!before.dtype || isFloat(*before.dtype));
        const Symbol after = m_heap.resolve(reference);
        m_heap.write(base, hasHistory ? aten::writeThrough(m_builder, {"detach", {before}}, after) : detached(after),
                     writer);
    }
    m_names.wish(m_heap.at(base).content.value, m_heap.at(base).name, Names::Strength::Variable, m_frame->moduleDepth);
}

void Evaluator::writeThroughDetach(int cell, const Symbol& value, const std::string& operation)
{
    // Each write casts doubt on the other of the two, although both then hold the same.
    const int alias = m_heap.baseOf(cell);
    const int state = m_heap.at(alias).detachedState;
    const std::string earlierDoubt = m_heap.at(state).doubt;
    writeTensor(cell, value, operation);
    if (!earlierDoubt.empty())
        return;
    m_heap.edit(state).doubt.clear();
    const bool wasGradEnabled = std::exchange(m_isGradEnabled, false);
    writeTensor(state, m_heap.at(alias).content, operation);
    m_isGradEnabled = wasGradEnabled;
    m_heap.edit(alias).doubt.clear();
}

Symbols Evaluator::unpack(const Symbol& sequence, int count)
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
        parts = aten::unpack(m_builder, resolved, count);
    }
    if (resolved.value && m_shapes.contains(resolved.value->id()))
        m_heap.top().ranks[m_shapes.at(resolved.value->id())] = count;
    Symbol tuple = Symbol::ofTuple(std::move(parts));
    removeTags(tuple);
    if (const View* view = viewBehindList(m_heap, resolved))
        return adoptView(View(*view), std::move(tuple)).items;
    return m_heap.adopt(std::move(tuple), m_heap.originsIn(resolved)).items;
}

void Evaluator::noteRankFacts(const aten::Invocation& resolved, const Symbol& result)
{
    if (!result.value || resolved.positional.empty())
        return;
    const std::string_view name = bareName(resolved.name);
    const Symbols& arguments = resolved.positional;
    const ValueId id = result.value->id();
    const ValueId first = arguments[0].value ? arguments[0].value->id() : -1;
    if (name == "size" && result.kind == Symbol::Kind::NumberList) {
        m_shapes[id] = first;
    } else if (name == "dim" && arguments[0].isTensor()) {
        m_ranks[id] = first;
    } else if (name == "len" && m_shapes.contains(first)) {
        m_ranks[id] = m_shapes.at(first);
    } else if (name == "__not__" && arguments[0].kind == Symbol::Kind::Bool) {
        m_negations[id] = first;
    } else if ((name == "eq" || name == "ne") && arguments.size() == 2 && m_ranks.contains(first)) {
        constexpr int largestRank = 64;
        const Symbol& rank = arguments[1];
        if (rank.kind == Symbol::Kind::Int && !rank.value && rank.integer >= 0 && rank.integer <= largestRank)
            m_rankTests[id] = {m_ranks.at(first), static_cast<int>(rank.integer), name == "eq"};
    }
}

} // namespace backstep::script
