#include "core/formats/torch/script/Evaluator.h"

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

} // namespace

std::optional<Symbol> Evaluator::findEntry(int cell, const Symbol& key)
{
    const Symbol& entries = m_heap.contentOf(cell);
    const std::size_t position = positionOfKey(entries, key);
    if (position < entries.items.size())
        return entries.items[position].items[1];
    return std::nullopt;
}

void Evaluator::setEntry(int cell, const Symbol& key, const std::optional<Symbol>& value)
{
    Symbol entries = m_heap.contentOf(cell);
    m_heap.spend(entries.items.size());
    const std::size_t position = positionOfKey(entries, key);
    entries.items.resize(std::max(entries.items.size(), position + 1));
    if (value)
        entries.items[position] = Symbol::ofTuple({key, *value});
    else
        entries.items.erase(entries.items.begin() + static_cast<std::ptrdiff_t>(position));
    m_heap.write(cell, std::move(entries), describeWrite(key.text + " ="));
}

Symbol Evaluator::applyToDict(const std::string& name, const Symbols& arguments)
{
    const int cell = arguments[0].tag;
    const bool isOpen = openDicts.contains(cell);
    if (isOpen && name != "__getitem__" && name != "_set_item")
        fail("`{}` of a dict that is an input is not supported; read its items by their keys", name);
    Symbol entries = m_heap.contentOf(cell);
    if (name == "len")
        return Symbol::ofInt(countOf(entries.items));
    if (name == "copy" || name == "dict")
        return m_heap.add({.role = Cell::Role::Dict, .content = entries});
    if (name == "keys" || name == "values" || name == "items") {
        for (Symbol& entry : entries.items)
            entry = name == "items" ? entry : Symbol(entry.items[name == "keys" ? 0 : 1]);
        return m_heap.addList(entries);
    }
    if (arguments.size() < 2)
        fail("`{}` of a dict is not supported", name);
    const Symbol& key = arguments[1];
    if (name == "update" && m_heap.container(key, Cell::Role::Dict) && !openDicts.contains(key.tag)) {
        for (const Symbol& entry : Symbols(m_heap.contentOf(key.tag).items))
            setEntry(cell, entry.items[0], entry.items[1]);
        return {};
    }
    return applyToEntry(name, arguments);
}

Symbol Evaluator::applyToEntry(const std::string& name, const Symbols& arguments)
{
    const int cell = arguments[0].tag;
    const Symbol& key = arguments[1];
    const std::optional<Symbol> found = findEntry(cell, key);
    const std::optional<Symbol> given = arguments.size() > 2 ? std::optional(arguments[2]) : std::nullopt;
    if (name == "__contains__")
        return Symbol::ofBool(found.has_value());
    if (name == "get")
        return found.value_or(given.value_or(Symbol()));
    if (name == "_set_item" || (name == "setdefault" && !found))
        setEntry(cell, key, given);
    else if (name == "pop" || name == "Delete")
        setEntry(cell, key, std::nullopt);
    else if (name != "__getitem__" && name != "setdefault")
        fail("`{}` of a dict is not supported", name);
    if (found || given)
        return found ? *found : *given;
    const std::string spelled = key.kind == Symbol::Kind::String ? key.text : key.toString();
    if (!openDicts.contains(cell))
        fail("the dict has no key '{}'", spelled);
    return openInput(m_heap.at(cell).name + '.' + spelled, openDicts.at(cell));
}

} // namespace backstep::script
