#include "core/formats/torch/script/Dicts.h"

namespace backstep::script {
namespace {

/// The number of entries if there is none.
std::size_t positionOfKey(const Symbol& entries, const Symbol& key)
{
    const auto requireConstant = [](const Symbol& candidate) {
        if (candidate.kind != Symbol::Kind::String && (!candidate.isNumber() || candidate.value))
            fail("a dict whose keys are known only at run time is not supported");
    };
    requireConstant(key);
    const auto found = std::ranges::find_if(entries.items, [&](const Symbol& entry) {
        requireConstant(entry.items[0]);
        return identical(entry.items[0], key);
    });
    return found - entries.items.begin();
}

Symbol applyToEntry(Context& context, const std::string& name, const Symbols& arguments)
{
    const int cell = arguments[0].tag;
    const Symbol& key = arguments[1];
    const std::optional<Symbol> found = findEntry(context, cell, key);
    const std::optional<Symbol> given = arguments.size() > 2 ? std::optional(arguments[2]) : std::nullopt;
    if (name == "__contains__")
        return Symbol::ofBool(found.has_value());
    if (name == "get")
        return found.value_or(given.value_or(Symbol()));
    if (name == "_set_item" || (name == "setdefault" && !found))
        setEntry(context, cell, key, given);
    else if (name == "pop" || name == "Delete")
        setEntry(context, cell, key, std::nullopt);
    else if (name != "__getitem__" && name != "setdefault")
        fail("`{}` of a dict is not supported", name);
    if (found || given)
        return found ? *found : *given;
    const std::string spelled = key.kind == Symbol::Kind::String ? key.text : key.toString();
    if (!context.openDicts.contains(cell))
        fail("the dict has no key '{}'", spelled);
    return context.openInput(context.heap.at(cell).name + '.' + spelled, context.openDicts.at(cell));
}

} // namespace

std::optional<Symbol> findEntry(Context& context, int cell, const Symbol& key)
{
    const Symbol& entries = context.heap.contentOf(cell);
    const std::size_t position = positionOfKey(entries, key);
    if (position < entries.items.size())
        return entries.items[position].items[1];
    return std::nullopt;
}

void setEntry(Context& context, int cell, const Symbol& key, const std::optional<Symbol>& value)
{
    Symbol entries = context.heap.contentOf(cell);
    context.heap.spend(entries.items.size());
    const std::size_t position = positionOfKey(entries, key);
    entries.items.resize(std::max(entries.items.size(), position + 1));
    if (value)
        entries.items[position] = Symbol::ofTuple({key, *value});
    else
        entries.items.erase(entries.items.begin() + static_cast<std::ptrdiff_t>(position));
    context.heap.write(cell, std::move(entries), context.describeWrite(key.text + " ="));
}

Symbol addDict(Heap& heap, Symbol entries)
{
    return heap.add({.role = Cell::Role::Dict, .content = std::move(entries)});
}

Symbol applyToDict(Context& context, const std::string& name, const Symbols& arguments)
{
    const int cell = arguments[0].tag;
    const bool isOpen = context.openDicts.contains(cell);
    if (isOpen && name != "__getitem__" && name != "_set_item")
        fail("`{}` of a dict that is an input is not supported; read its items by their keys", name);
    Symbol entries = context.heap.contentOf(cell);
    if (name == "len")
        return Symbol::ofInt(countOf(entries.items));
    if (name == "copy" || name == "dict")
        return addDict(context.heap, entries);
    if (name == "keys" || name == "values" || name == "items") {
        for (Symbol& entry : entries.items)
            entry = name == "items" ? entry : Symbol(entry.items[name == "keys" ? 0 : 1]);
        return context.heap.addList(entries);
    }
    if (arguments.size() < 2)
        fail("`{}` of a dict is not supported", name);
    const Symbol& key = arguments[1];
    if (name == "update" && context.heap.container(key, Cell::Role::Dict) && !context.openDicts.contains(key.tag)) {
        for (const Symbol& entry : Symbols(context.heap.contentOf(key.tag).items))
            setEntry(context, cell, entry.items[0], entry.items[1]);
        return {};
    }
    return applyToEntry(context, name, arguments);
}

Symbol attributeOf(Context& context, const Symbol& object, const std::string& name)
{
    Symbol owner = context.heap.settle(object);
    if (is(owner, Special::Lost))
        fail("{}", owner.text);
    if (context.heap.container(owner, Cell::Role::Object)) {
        if (std::optional<Symbol> value = findEntry(context, owner.tag, Symbol::ofString(name))) {
            context.firstReads.try_emplace({owner.tag, name}, *value);
            return std::move(*value);
        }
    } else if (const Class* type =
                   owner.kind == Symbol::Kind::Tuple ? context.library.findClass(owner.text) : nullptr) {
        const auto field = std::ranges::find(type->fields, name, &Parameter::name);
        if (field != type->fields.end() && type->fields.size() == owner.items.size())
            return owner.items[field - type->fields.begin()];
    } else if (name == "value" && (owner.isNumber() || owner.kind == Symbol::Kind::String)) {
        return owner;
    }
    fail("{} has no attribute '{}'", describe(owner), name);
}

} // namespace backstep::script
