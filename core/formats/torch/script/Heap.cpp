#include "core/formats/torch/script/Heap.h"

#include "core/formats/torch/aten/NoGrad.h"
#include <ranges>

namespace backstep::script {
namespace {

template <typename Fact>
const Fact* lookUp(const std::deque<Layer>& layers, std::map<int, Fact> Layer::* table, int key)
{
    for (const Layer& layer : layers | std::views::reverse) {
        if (const auto found = (layer.*table).find(key); found != (layer.*table).end())
            return &found->second;
    }
    return nullptr;
}

void requireNoDoubt(const Cell& cell, const std::string& doubt)
{
    if (doubt.empty())
        return;
    const bool isTensor = cell.role == Cell::Role::Data && cell.content.isTensor();
    fail("{} is read after {}, and Backstep cannot tell whether that changed it too; {}",
         cell.name.empty() ? (isTensor ? "a tensor" : "a list") : "'" + cell.name + "'", doubt,
         cell.role == Cell::Role::Data ? "write to a clone(), or compute out of place" : "change a copy");
}

} // namespace

void Heap::spend(std::size_t steps)
{
    constexpr std::size_t mostSteps = 5'000'000;
    m_steps += steps;
    if (m_steps > mostSteps)
        throw Exhausted("its code is too large to import");
}

Symbol Heap::add(Cell cell, bool isLasting)
{
    const int id = newId();
    if (!cell.view)
        cell.origins.insert(id);
    spend(cell.origins.size());
    for (const int origin : cell.origins)
        m_holders[origin].push_back(id);
    Symbol reference = cell.role == Cell::Role::Data ? Symbol{.kind = cell.content.kind} : special(Special::Container);
    reference.tag = id;
    cell.content.tag = cell.role == Cell::Role::Data ? -1 : cell.content.tag;
    (isLasting ? m_layers.front() : top()).cells[id] = std::move(cell);
    return reference;
}

Symbol Heap::addView(View view, Symbol content)
{
    const int parent = view.parent;
    const ValueId viewedValue = current(parent).value->id();
    if (view.isDetached)
        content = takeView(view, current(parent));
    Symbol reference = add({.content = std::move(content), .view = std::move(view), .viewedValue = viewedValue});
    m_views[parent].push_back(reference.tag);
    return reference;
}

const Cell* Heap::find(int id) const
{
    return lookUp(m_layers, &Layer::cells, id);
}

Cell& Heap::edit(int id)
{
    return top().cells.try_emplace(id, at(id)).first->second;
}

const Cell* Heap::container(const Symbol& symbol, Cell::Role role) const
{
    return is(symbol, Special::Container) && at(symbol.tag).role == role ? &at(symbol.tag) : nullptr;
}

const Symbol& Heap::contentOf(int id) const
{
    const Cell& cell = at(id);
    requireNoDoubt(cell, cell.doubt);
    if (is(cell.content, Special::Lost))
        fail("{}", cell.content.text);
    return cell.content;
}

Symbol Heap::takeView(const View& view, Symbol parent) const
{
    aten::Invocation call = view.call;
    // Before the view, which may be a list.
    call.positional[0] = view.isDetached ? aten::call(m_builder, {"detach", {parent}}).result : std::move(parent);
    if (view.isDetached)
        aten::markAsFromNoGrad(call.positional[0].value);
    Symbol result = aten::call(m_builder, call).result;
    if (view.count > 0)
        result = Symbol(aten::unpack(m_builder, result, view.count).at(view.element.integer));
    else if (!view.element.isNone())
        result = aten::call(m_builder, {"__getitem__", {result, view.element}}).result;
    return result;
}

Symbol Heap::current(int id)
{
    std::vector<int> chain{id};
    while (at(chain.back()).view)
        chain.push_back(at(chain.back()).view->parent);
    spend(chain.size());
    Symbol value;
    for (const int link : chain | std::views::reverse) {
        if (at(link).view && at(link).viewedValue != value.value->id()) {
            Cell& stale = edit(link);
            stale.content = takeView(*stale.view, value);
            stale.viewedValue = value.value->id();
        }
        value = at(link).content;
        if (const int* rank = value.value ? lookUp(m_layers, &Layer::ranks, value.value->id()) : nullptr)
            value.rank = *rank;
    }
    return value;
}

Symbol Heap::resolve(const Symbol& symbol, Need need)
{
    return resolve(symbol, need, 0);
}

Symbol Heap::resolve(const Symbol& symbol, Need need, int depth)
{
    constexpr int deepest = 32;
    spend();
    if (depth > deepest)
        throw Exhausted("its lists are nested too deeply");
    if (is(symbol, Special::Lost))
        fail("{}", symbol.text);
    Symbol value = settle(symbol);
    const int id = value.tag;
    if (container(value, Cell::Role::List)) {
        value = resolve(contentOf(id), need, depth + 1);
    } else if (id >= 0 && at(id).role == Cell::Role::Data) {
        if (need == Need::Elements)
            requireNoDoubt(at(id), doubtOf(id));
        value = current(id);
    } else if (value.hasItems()) {
        for (Symbol& item : value.items)
            item = resolve(item, need, depth + 1);
    }
    value.tag = id;
    return value;
}

Symbol Heap::adopt(Symbol value, const Origins& shared)
{
    const bool isList = value.isSequence() && value.kind != Symbol::Kind::Tuple;
    if (value.tag >= 0 && (isList || value.isTensor())) {
        Symbol reference = isList ? special(Special::Container) : Symbol{.kind = value.kind};
        reference.tag = value.tag;
        return reference;
    }
    if (value.isTensor())
        return add({.content = std::move(value), .origins = shared});
    return isList ? addList(adoptContent(std::move(value), shared)) : adoptContent(std::move(value), shared);
}

Symbol Heap::adoptContent(Symbol list, const Origins& shared)
{
    if (!list.isSequence())
        return list;
    list.tag = -1;
    if (list.kind == Symbol::Kind::TensorList)
        return add({.content = std::move(list), .origins = shared});
    for (Symbol& item : list.items)
        item = adopt(item, shared);
    return list;
}

int Heap::baseOf(int id) const
{
    while (at(id).view)
        id = at(id).view->parent;
    return id;
}

std::string Heap::doubtOf(int id) const
{
    while (at(id).doubt.empty() && at(id).view)
        id = at(id).view->parent;
    return at(id).doubt;
}

Origins Heap::originsIn(const Symbol& value) const
{
    Origins origins;
    if (value.tag >= 0 && (value.isTensor() || value.kind == Symbol::Kind::TensorList)) {
        const int data = at(value.tag).role == Cell::Role::Data ? value.tag : at(value.tag).content.tag;
        origins = at(baseOf(data)).origins;
    }
    for (const Symbol& item : value.items)
        origins.merge(originsIn(item));
    return origins;
}

void Heap::castDoubt(int id, const std::string& writer)
{
    for (const int origin : Origins(at(id).origins)) {
        spend(m_holders[origin].size());
        for (const int holder : m_holders[origin]) {
            if (holder != id && find(holder) && at(holder).doubt.empty())
                edit(holder).doubt = writer;
        }
    }
}

void Heap::write(int id, Symbol content, const std::string& writer)
{
    if (at(id).role == Cell::Role::Data)
        content.tag = -1;
    while (at(id).view) {
        View view = *at(id).view;
        view.call.positional[0] = current(view.parent);
        content = aten::writeThrough(m_builder, view.call, content, view.element);
        content.tag = -1;
        id = view.parent;
    }
    edit(id).content = std::move(content);
    castDoubt(id, writer);
}

void Heap::doubtViewsOf(int id, const std::string& writer)
{
    for (const int view : m_views[id]) {
        if (find(view))
            edit(view).doubt = writer;
    }
}

Layer Heap::pop()
{
    Layer layer = std::move(top());
    m_layers.pop_back();
    return layer;
}

void Heap::absorb(Layer layer)
{
    for (auto& [id, cell] : layer.cells)
        top().cells[id] = std::move(cell);
    top().ranks.merge(layer.ranks);
    top().truths.merge(layer.truths);
}

Symbol Heap::settle(const Symbol& symbol) const
{
    if (symbol.kind == Symbol::Kind::Bool && symbol.value) {
        if (const bool* truth = lookUp(m_layers, &Layer::truths, symbol.value->id()))
            return Symbol::ofBool(*truth);
    }
    if (is(symbol, Special::Maybe)) {
        if (const Symbol isPresent = settle(symbol.items[0]); !isPresent.value)
            return isPresent.integer != 0 ? symbol.items[1] : Symbol();
    }
    return symbol;
}

} // namespace backstep::script
