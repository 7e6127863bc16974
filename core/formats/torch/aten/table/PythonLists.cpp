#include "core/formats/torch/aten/Table.h"
#include "core/formats/torch/aten/Trips.h"
#include "core/ops/Operator.h"

// Python's lists, in each of their three forms: items, a NumberList and a TensorList.
namespace backstep::aten {
namespace {

Symbol lengthOfList(const Arguments& a)
{
    const Symbol& list = a.self();
    if (const auto length = lengthOf(list))
        return Symbol::ofInt(*length);
    const bool holdsTensors = list.kind == Symbol::Kind::TensorList;
    return Symbol::ofNumber(Symbol::Kind::Int, a.make(holdsTensors ? op::ListLength : "size", {list}).value);
}

/// Where `index` points among the items, if the run is not needed to tell.
std::optional<std::int64_t> itemPosition(const Symbol& list, const Symbol& index)
{
    const std::optional<std::int64_t> given = knownInteger(index);
    if (!list.hasItems() || !given)
        return std::nullopt;
    const std::int64_t position = *given < 0 ? *given + std::ssize(list.items) : *given;
    if (position < 0 || position >= std::ssize(list.items))
        refuse("the index {} is out of range for a list of {}", *given, list.items.size());
    return position;
}

Symbol elementOfList(const Emitter& emit, const Symbol& given, const Symbol& index)
{
    if (const auto position = itemPosition(given, index))
        return given.items[*position];
    const Symbol list = emit.builder().atRunTime(given);
    if (list.kind == Symbol::Kind::TensorList)
        return emit.same(op::ListAt, {list, index});
    return Symbol::ofNumber(numberKindOf(*list.dtype), emit.make("gather", {list, index}).value);
}

/// Python's bound of a slice, within [low, high].
std::int64_t sliceBound(std::int64_t bound, std::int64_t size, std::int64_t low, std::int64_t high)
{
    return std::clamp(bound < 0 ? bound + size : bound, low, high);
}

/// The positions that a slice with constant bounds picks of `size` elements.
Dims slicedPositions(const Arguments& a, std::int64_t size)
{
    const std::int64_t step = std::clamp(a.anyInteger("step"), -size - 1, size + 1);
    if (step == 0)
        a.refuseValueOf("step");
    const std::int64_t low = step > 0 ? 0 : -1;
    const std::int64_t high = low + size;
    const auto bound = [&](const char* name, std::int64_t byDefault) {
        return a.has(name) ? sliceBound(a.integer(name), size, low, high) : byDefault;
    };
    const std::int64_t end = bound("end", step > 0 ? high : low);
    Dims positions;
    for (std::int64_t at = bound("start", step > 0 ? low : high); step > 0 ? at < end : at > end; at += step)
        positions.push_back(at);
    return positions;
}

Symbol sliceOfList(const Arguments& a)
{
    const bool hasConstantBounds = a["start"].isConstant() && a["end"].isConstant();
    if (a.self().hasItems() && hasConstantBounds) {
        Symbol part{.kind = a.self().kind};
        for (const std::int64_t position : slicedPositions(a, std::ssize(a.self().items)))
            part.items.push_back(a.self().items[position]);
        return part;
    }
    const Symbol list = a.builder().atRunTime(a.self());
    const auto sliced = [&](const Symbol& x) { return a("slice", {x, 0, a["start"], a["end"], a.anyInteger("step")}); };
    if (list.kind == Symbol::Kind::NumberList) {
        Symbol part = Symbol::ofNumberList(sliced(Symbol::ofTensor(list.value)).value, *list.dtype);
        if (list.length && hasConstantBounds)
            part.length = std::ssize(slicedPositions(a, *list.length));
        return part;
    }
    const Symbol positions = sliced(a("arange", {a("len", {list})}));
    const auto pick = [&](const Emitter& body, const Symbol& trip, const Symbols&) {
        return Trip{{}, {body.same(op::ListAt, {list, body("select", {positions, 0, trip})})}};
    };
    return repeatTrips(a, "slice", a("numel", {positions}), {}, pick).collected.front();
}

/// A TensorList with `element` in it, at the end if `position` is None.
Symbol withTensor(const Emitter& emit, const Symbol& list, const Symbol& element, const Operand& position)
{
    const Facts facts = list.length == 0 ? factsOf(element) : sharedFacts({list, element});
    return Symbol::ofTensorList(emit.make(op::ListInsert, {list, element, position}).value, facts.dtype, facts.rank);
}

Symbol joinedLists(const Emitter& emit, const Symbol& left, const Symbol& right)
{
    if (left.hasItems() && right.hasItems()) {
        Symbol both{.kind = left.kind, .items = left.items};
        both.items.insert(both.items.end(), right.items.begin(), right.items.end());
        return both;
    }
    if (lengthOf(left) == 0 && left.hasItems())
        return right;
    Symbol list = emit.builder().atRunTime(left);
    if (list.kind == Symbol::Kind::NumberList) {
        const Symbol more = emit.builder().atRunTime(right, Symbol::Kind::NumberList);
        const DType dtype = std::max(list.dtype, lengthOf(right) == 0 ? list.dtype : more.dtype).value_or(DType::Int64);
        const Symbol both = emit.make("concat", {emit.cast(list, dtype), emit.cast(more, dtype)}, {}, {{"axis", 0}});
        return Symbol::ofNumberList(
            both.value, dtype, list.length && more.length ? std::optional(*list.length + *more.length) : std::nullopt);
    }
    if (right.hasItems()) {
        for (const Symbol& item : right.items)
            list = withTensor(emit, list, item, none);
        return list;
    }
    const auto appendOne = [&](const Emitter& body, const Symbol& trip, const Symbols& state) {
        return Trip{{withTensor(body, state[0], elementOfList(body, right, trip), none)}};
    };
    const Facts facts = sharedFacts({list, right});
    return repeatTrips(emit, "extend", emit("len", {right}),
                       {Symbol::ofTensorList(list.value, facts.dtype, facts.rank)}, appendOne)
        .state.front();
}

bool holdsTensors(const Symbol& list)
{
    return list.kind == Symbol::Kind::TensorList || (!list.items.empty() && list.items.front().isTensor());
}

Symbol withInserted(const Emitter& emit, const Symbol& list, const Symbol& index, const Symbol& element)
{
    if (holdsTensors(list) && !(list.hasItems() && index.isConstant())) {
        const Symbol size = emit("len", {list});
        const Symbol within = emit("max", {emit("min", {index, size}), emit("neg", {size})});
        return withTensor(emit, emit.builder().atRunTime(list), element, within);
    }
    return joinedLists(emit, joinedLists(emit, emit("slice", {list, none, index}), listOf({element})),
                       emit("slice", {list, index}));
}

Symbol withoutElement(const Emitter& emit, const Symbol& given, const Symbol& index)
{
    if (const auto position = itemPosition(given, index)) {
        Symbol rest = Symbol::ofList(given.items);
        rest.items.erase(rest.items.begin() + *position);
        return rest;
    }
    const Symbol list = emit.builder().atRunTime(given);
    if (list.kind == Symbol::Kind::TensorList)
        return Symbol::ofTensorList(emit.make(op::ListErase, {list, index}).value, list.dtype, list.rank);
    return joinedLists(emit, emit("slice", {list, none, index}), emit("slice", {emit("slice", {list, index}), 1}));
}

Symbol withReplaced(const Emitter& emit, const Symbol& given, const Symbol& index, const Symbol& element)
{
    if (const auto position = itemPosition(given, index)) {
        Symbol changed = Symbol::ofList(given.items);
        changed.items[*position] = element;
        return changed;
    }
    const Symbol list = emit.builder().atRunTime(given);
    if (list.kind == Symbol::Kind::NumberList)
        return Symbol::ofNumberList(emit.make("set_slice", {list, element, index}).value, *list.dtype, list.length);
    const Symbol position = knownInteger(index) >= 0 ? index : emit("remainder", {index, emit("len", {list})});
    return withTensor(emit, withoutElement(emit, list, index), element, position);
}

Symbol listsAreEqual(const Arguments& a)
{
    const Symbol& left = a["a"];
    const Symbol& right = a["b"];
    if (lengthOf(left) && lengthOf(right) && lengthOf(left) != lengthOf(right))
        return Symbol::ofBool(false);
    if (left.hasItems() && right.hasItems()) {
        Symbol holds = Symbol::ofBool(true);
        for (std::size_t position = 0; position < left.items.size(); ++position)
            holds = a("__and__", {holds, a("Bool", {a("eq", {left.items[position], right.items[position]})})});
        return holds;
    }
    // Each with the other behind it, they are of one length whatever theirs are.
    const auto spelled = [&](const Symbol& first, const Symbol& second) {
        return a("tensor", {a("add", {a("add", {listOf({a("len", {first})}), first}), second})});
    };
    return a("Bool", {a("all", {a("eq", {spelled(left, right), spelled(right, left)})})});
}

/// Folds a list of numbers by the entry `step`, or reduces it as a tensor by `reduction`.
Symbol foldNumbers(const Emitter& emit, const Symbol& list, const char* step, const char* reduction, Symbol total)
{
    if (!list.hasItems())
        return emit("item", {emit(reduction, {Symbol::ofTensor(list.value, list.dtype, 1)})});
    for (const Symbol& item : list.items)
        total = emit(step, {total, total.kind == Symbol::Kind::Bool ? emit("Bool", {item}) : item});
    return total;
}

Symbol listContains(const Arguments& a)
{
    if (!a.self().hasItems())
        return a("Bool", {a("any", {a("eq", {a("tensor", {a.self()}), a["item"]})})});
    Symbol holds = Symbol::ofBool(false);
    for (const Symbol& item : a.self().items)
        holds = a("__or__", {holds, a(item.isNone() || a["item"].isNone() ? "__is__" : "eq", {item, a["item"]})});
    return holds;
}

Symbol repeatedList(const Arguments& a)
{
    constexpr std::int64_t mostRepeats = 1 << 16;
    const Symbol& list = a["l"];
    if (!list.hasItems() || !a["n"].isConstant()) {
        const Symbol numbers = a.builder().atRunTime(list);
        if (numbers.kind != Symbol::Kind::NumberList)
            a.refuseValueOf("n");
        return Symbol::ofNumberList(a.make("tile", {numbers, listOf({a("max", {a["n"], 0})})}).value, *numbers.dtype);
    }
    if (a.integer("n") > mostRepeats)
        a.refuseValueOf("n");
    Symbol repeated = Symbol::ofList({});
    for (std::int64_t left = a.integer("n"); left > 0; --left)
        repeated.items.insert(repeated.items.end(), list.items.begin(), list.items.end());
    return repeated;
}

void addListMutations(Table& table)
{
    const auto addChange = [&](const char* name, const char* signature, Symbol (*changed)(const Arguments&)) {
        table.add(name, signature, [changed](const Arguments& a) { return *(a.changed = changed(a)); });
    };
    addChange("append", "self:l el", [](const Arguments& a) { return joinedLists(a, a.self(), listOf({a["el"]})); });
    addChange("extend", "self:l other:l", [](const Arguments& a) { return joinedLists(a, a.self(), a["other"]); });
    addChange("insert", "self:l idx:i el",
              [](const Arguments& a) { return withInserted(a, a.self(), a["idx"], a["el"]); });
    addChange("_set_item", "l:l idx:i el",
              [](const Arguments& a) { return withReplaced(a, a.self(), a["idx"], a["el"]); });
    addChange("Delete", "self:l idx:i", [](const Arguments& a) { return withoutElement(a, a.self(), a["idx"]); });
    addChange("reverse", "self:l", [](const Arguments& a) { return a("slice", {a.self(), none, none, -1}); });
    addChange("clear", "self:l", [](const Arguments&) { return Symbol::ofList({}); });
    table.add("pop", "self:l idx:i=-1", [](const Arguments& a) {
        const Symbol element = elementOfList(a, a.self(), a["idx"]);
        a.changed = withoutElement(a, a.self(), a["idx"]);
        return element;
    });
}

} // namespace

void addPythonLists(Table& table)
{
    table.add("len", "a:l", lengthOfList);
    table.add("__getitem__ select TupleIndex", "list:l idx:i",
              [](const Arguments& a) { return elementOfList(a, a.self(), a["idx"]); });
    table.add("slice", "l:l start:i=None end:i=None step:i=1", sliceOfList);
    table.add("add", "a:l b:l", [](const Arguments& a) { return joinedLists(a, a["a"], a["b"]); });
    table.add("mul", "l:l n:i", repeatedList);
    table.add("mul", "n:i l:l", repeatedList);
    table.add("list copy", "l:l",
              [](const Arguments& a) { return a.self().hasItems() ? Symbol::ofList(a.self().items) : a.self(); });
    table.add("eq", "a:l b:l", listsAreEqual);
    table.add("__contains__", "l:l item", listContains);
    table.add("sum", "self:l",
              [](const Arguments& a) { return foldNumbers(a, a.self(), "add", "sum", Symbol::ofInt(0)); });
    table.add("any", "self:l",
              [](const Arguments& a) { return foldNumbers(a, a.self(), "__or__", "any", Symbol::ofBool(false)); });
    table.add("all", "self:l",
              [](const Arguments& a) { return foldNumbers(a, a.self(), "__and__", "all", Symbol::ofBool(true)); });
    for (const char* name : {"max", "min"}) {
        table.add(name, "self:l", [name](const Arguments& a) {
            return foldNumbers(a, a.self(), name, name, a("__getitem__", {a.self(), 0}));
        });
    }
    addListMutations(table);
}

} // namespace backstep::aten
