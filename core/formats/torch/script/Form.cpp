#include "core/formats/torch/script/Form.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/Operator.h"

namespace backstep::script {
namespace {

using SymbolKind = Symbol::Kind;

Form lost(const std::string& left, const std::string& right)
{
    const std::string what = left == right ? left + " that differs" : left + " or " + right + ", differing";
    return {.kind = Form::Kind::Lost,
            .facts = special(Special::Lost, fmt::format("this reads {} between the branches of an if or the trips "
                                                        "of a loop, which is not supported",
                                                        what))};
}

template <typename Fact>
std::optional<Fact> common(const std::optional<Fact>& left, const std::optional<Fact>& right)
{
    return left == right ? left : std::nullopt;
}

bool isNoneForm(const Form& form)
{
    return form.kind == Form::Kind::Fixed && form.same->isNone();
}

bool isListForm(const Form& form)
{
    return form.facts.isSequence() && form.facts.kind != SymbolKind::Tuple;
}

/// For a form that only one path has: its Values and cells are not in scope on the others.
Form loosened(Form form)
{
    const bool isConstant = form.same && form.same->isNumber() && !form.same->value;
    if (form.kind != Form::Kind::Fixed && !isConstant)
        form.same.reset();
    for (Form& part : form.parts)
        part = loosened(part);
    return form;
}

Form truthForm(bool truth)
{
    return {.kind = Form::Kind::Leaf, .same = Symbol::ofBool(truth), .facts = {.kind = SymbolKind::Bool}};
}

Form asMaybe(const Form& form)
{
    if (form.kind == Form::Kind::Maybe)
        return form;
    return {.kind = Form::Kind::Maybe, .parts = {truthForm(!isNoneForm(form)), isNoneForm(form) ? Form() : form}};
}

/// A list of known length as one at run time. For an empty one it is Undefined, which fits any.
Form collapsed(const Form& list)
{
    if (list.kind != Form::Kind::Items)
        return list;
    Form element;
    for (const Form& part : list.parts)
        element = Form::unify(element, part);
    if (element.kind == Form::Kind::Undefined)
        return element;
    if (element.kind != Form::Kind::Leaf)
        return lost("a list or a dict of compound values with a length",
                    "a list or a dict of compound values with a length");
    element.same.reset();
    if (element.facts.isNumber())
        element.facts = {.kind = SymbolKind::NumberList, .dtype = dtypeOfNumber(element.facts.kind)};
    else
        element.facts.kind = SymbolKind::TensorList;
    element.facts.length = countOf(list.parts);
    return element;
}

Form unifyLists(const Form& left, const Form& right)
{
    const Form first = collapsed(left);
    const Form second = collapsed(right);
    Form both = Form::unify(first, second);
    if (first.kind == Form::Kind::Undefined || second.kind == Form::Kind::Undefined)
        both.facts.length.reset();
    return both;
}

Value* placeholderFor(const aten::Builder& builder, const Symbol& facts)
{
    if (facts.kind == SymbolKind::TensorList)
        return builder.add(op::List, {});
    const DType dtype = facts.isNumber() ? dtypeOfNumber(facts.kind) : facts.dtype.value_or(DType::Float32);
    return builder.constant(Tensor::full(dtype, facts.kind == SymbolKind::NumberList ? Dims{0} : Dims{}, 0));
}

Form formOfCell(Heap& heap, const Symbol& reference, int depth)
{
    const int id = reference.tag;
    if (heap.at(id).isModule)
        return {.kind = Form::Kind::Fixed, .same = reference, .facts = special(Special::Container)};
    Form form;
    if (heap.at(id).role == Cell::Role::Data) {
        Symbol value = heap.resolve(reference, Heap::Need::Shape);
        value.tag = -1;
        form = Form::of(heap, value);
    } else {
        form.kind = Form::Kind::Container;
        form.facts = special(Special::Container, heap.at(id).className);
        form.role = heap.at(id).role;
        form.parts = {Form::of(heap, Symbol(heap.at(id).content), depth + 1)};
    }
    form.same = reference;
    form.origins = heap.at(heap.baseOf(id)).origins;
    form.doubt = heap.doubtOf(id);
    return form;
}

bool haveOneStructure(const Form& left, const Form& right)
{
    const bool holdsOtherNumbers = left.facts.kind == SymbolKind::NumberList && left.facts.dtype != right.facts.dtype;
    return left.kind == right.kind && left.facts.kind == right.facts.kind && left.role == right.role &&
           left.parts.size() == right.parts.size() && !holdsOtherNumbers;
}

} // namespace

Form Form::of(Heap& heap, const Symbol& symbol, int depth)
{
    constexpr int deepest = 32;
    heap.spend();
    if (depth > deepest)
        throw Exhausted("its lists are nested too deeply");
    if (symbol.tag >= 0)
        return formOfCell(heap, symbol, depth);
    if (is(symbol, Special::Undefined))
        return {};
    if (is(symbol, Special::Lost))
        return {.kind = Kind::Lost, .facts = symbol};
    if (symbol.hasItems() || is(symbol, Special::Maybe)) {
        Form form{.kind = symbol.hasItems() ? Kind::Items : Kind::Maybe};
        if (symbol.hasItems())
            form.facts = {.kind = symbol.kind, .text = symbol.text};
        for (const Symbol& item : symbol.items)
            form.parts.push_back(of(heap, item, depth + 1));
        return form;
    }
    if (symbol.isNumber())
        return {.kind = Kind::Leaf, .same = symbol, .facts = {.kind = symbol.kind}};
    return {.kind = symbol.value ? Kind::Leaf : Kind::Fixed,
            .same = symbol,
            .facts = {.kind = symbol.kind,
                      .dtype = symbol.dtype,
                      .rank = symbol.rank,
                      .length = symbol.length,
                      .isStrided = symbol.isStrided}};
}

Form Form::unify(const Form& left, const Form& right)
{
    if (left.kind == Kind::Lost || right.kind == Kind::Lost)
        return left.kind == Kind::Lost ? left : right;
    if (left.kind == Kind::Undefined || right.kind == Kind::Undefined)
        return loosened(left.kind == Kind::Undefined ? right : left);
    const bool isOptional =
        left.kind == Kind::Maybe || right.kind == Kind::Maybe || isNoneForm(left) != isNoneForm(right);
    if (isOptional && (left.kind != Kind::Maybe || right.kind != Kind::Maybe))
        return unify(asMaybe(left), asMaybe(right));

    const bool isSame = left.same && right.same && identical(*left.same, *right.same);
    if (!haveOneStructure(left, right) || (left.kind == Kind::Fixed && !isSame)) {
        const bool collapses =
            isListForm(left) && isListForm(right) && (left.kind == Kind::Items || right.kind == Kind::Items);
        return collapses ? unifyLists(left, right) : lost(describe(left.facts), describe(right.facts));
    }
    Form both = left;
    if (!isSame)
        both.same.reset();
    both.facts.dtype = common(left.facts.dtype, right.facts.dtype);
    both.facts.rank = common(left.facts.rank, right.facts.rank);
    both.facts.length = common(left.facts.length, right.facts.length);
    both.facts.isStrided = left.facts.isStrided || right.facts.isStrided;
    both.origins.insert(right.origins.begin(), right.origins.end());
    both.doubt = left.doubt.empty() ? right.doubt : left.doubt;
    for (std::size_t index = 0; index < both.parts.size(); ++index)
        both.parts[index] = unify(left.parts[index], right.parts[index]);
    return both;
}

void Form::flatten(Heap& heap, const Symbol& symbol, std::vector<Value*>& values) const
{
    if (same)
        return;
    const bool isUnset = is(symbol, Special::Undefined);
    if (kind == Kind::Leaf) {
        const Symbol value = heap.resolve(symbol, Heap::Need::Shape);
        const bool isEmpty = isUnset || (value.hasItems() && value.items.empty());
        values.push_back(isEmpty ? placeholderFor(heap.builder(), facts) : heap.builder().atRunTime(value).value);
        return;
    }
    Symbols items = symbol.items;
    if (isUnset)
        items.assign(parts.size(), symbol);
    else if (kind == Kind::Container)
        items = {heap.at(symbol.tag).content};
    else if (kind == Kind::Maybe && !is(symbol, Special::Maybe))
        items = {Symbol::ofBool(!symbol.isNone()), symbol.isNone() ? special(Special::Undefined) : symbol};
    for (std::size_t index = 0; index < parts.size(); ++index)
        parts[index].flatten(heap, items.at(index), values);
}

Symbol Form::rebuild(Heap& heap, const std::function<Value*(const std::string&)>& next, const std::string& path) const
{
    if (same)
        return *same;
    Symbol result = facts;
    switch (kind) {
    case Kind::Undefined: return special(Special::Undefined);
    case Kind::Fixed:
    case Kind::Lost: break;
    case Kind::Leaf:
        result.value = next(path);
        if (result.isNumber())
            return Symbol::ofNumber(result.kind, result.value);
        if (result.kind == SymbolKind::NumberList)
            return Symbol::ofNumberList(result.value, *result.dtype, result.length);
        return heap.add({.content = result, .origins = origins, .doubt = doubt});
    case Kind::Items:
        for (const Form& part : parts)
            result.items.push_back(part.rebuild(heap, next, fmt::format("{}.{}", path, result.items.size())));
        break;
    case Kind::Container:
        result = parts[0].rebuild(heap, next, path);
        return heap.add({.role = role, .content = result, .origins = origins, .doubt = doubt, .className = facts.text});
    case Kind::Maybe:
        result = parts[0].rebuild(heap, next, path + ".present");
        return maybe(result, parts[1].rebuild(heap, next, path));
    }
    return result;
}

void Form::collectCells(std::vector<Form*>& cells)
{
    if (!origins.empty())
        cells.push_back(this);
    for (Form& part : parts)
        part.collectCells(cells);
}

bool Form::operator==(const Form& other) const
{
    return haveOneStructure(*this, other) && same.has_value() == other.same.has_value() &&
           facts.dtype == other.facts.dtype && facts.rank == other.facts.rank && facts.length == other.facts.length &&
           facts.isStrided == other.facts.isStrided && origins == other.origins && doubt == other.doubt &&
           parts == other.parts;
}

} // namespace backstep::script
