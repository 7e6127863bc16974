#include "core/diagnosis/search/Trail.h"

#include "core/diagnosis/search/NodeFollower.h"
#include "core/primitives/Reads.h"
#include "core/runtime/program/ListOperators.h"

namespace backstep {
namespace {

constexpr std::size_t bitsPerWord = 64;

Datum unlessBlank(const Tensor& mask)
{
    return mask.defined() ? Datum(mask) : Datum();
}

Datum unlessBlank(TensorList marks)
{
    return marks.definedCount() > 0 ? Datum(std::move(marks)) : Datum();
}

/// Gives each part of a list with where it begins along the axis of the tensor that the parts make up.
void forEachPart(const TensorList& parts, const Tensor& whole, int axis,
                 const std::function<void(std::int64_t index, const Tensor& part, std::int64_t start)>& visit)
{
    std::int64_t start = 0;
    parts.forEachDefined([&](std::int64_t index, const Tensor& part) {
        visit(index, part, start);
        start += part.rank() < whole.rank() ? 1 : part.sizes()[axis];
    });
}

TensorList splitMask(const Tensor& mask, const TensorList& parts, int axis)
{
    TensorList marks;
    forEachPart(parts, mask, axis, [&](std::int64_t, const Tensor& part, std::int64_t start) {
        marks.append(part.rank() < mask.rank() ? mask.selected(axis, start)
                                               : mask.sliced(axis, start, part.sizes()[axis]));
    });
    return marks;
}

} // namespace

void NumberSet::insert(std::size_t number)
{
    m_words.resize(std::max(m_words.size(), number / bitsPerWord + 1));
    m_words[number / bitsPerWord] |= std::uint64_t{1} << (number % bitsPerWord);
}

bool NumberSet::contains(std::size_t number) const
{
    return number / bitsPerWord < m_words.size() && (m_words[number / bitsPerWord] >> (number % bitsPerWord) & 1U) != 0;
}

void NumberSet::merge(const NumberSet& other)
{
    m_words.resize(std::max(m_words.size(), other.m_words.size()));
    for (std::size_t word = 0; word < other.m_words.size(); ++word)
        m_words[word] |= other.m_words[word];
}

void Concern::merge(const Concern& other)
{
    questions.merge(other.questions);
    nodes.merge(other.nodes);
    infinityMatters = infinityMatters && other.infinityMatters;
    for (const std::shared_ptr<const Sighting>& conversion : other.conversions)
        addConversion(conversion);
}

void Concern::addConversion(const std::shared_ptr<const Sighting>& conversion)
{
    const Visit& visit = conversion->visit;
    const auto same = std::ranges::find_if(conversions, [&](const std::shared_ptr<const Sighting>& known) {
        return known->visit.node == visit.node && known->visit.before.pass == visit.before.pass;
    });
    if (same == conversions.end())
        conversions.push_back(conversion);
    else if (visit.before < (*same)->visit.before)
        *same = conversion;
}

Masks::Masks(Engine& engine)
    : m_engine(engine),
      m_unite(engine.device(), [](prim::Trace&, const std::vector<prim::Expr>& x) { return std::vector{x[0] | x[1]}; }),
      m_whereNonFinite(engine.device(), [](prim::Trace&, const std::vector<prim::Expr>& x) {
          const prim::Expr mask = x.size() > 1 ? isNonFinite(x[0]) & x[1] : isNonFinite(x[0]);
          return std::vector{mask, any(mask)};
      })
{
}

bool Masks::holds(const Tensor& flag) const
{
    return *m_engine.device().download(flag).data<bool>();
}

Tensor Masks::unite(Tensor mask, Tensor more)
{
    return mask.defined() ? m_unite(argumentsOf(std::move(mask), std::move(more))).front() : more;
}

void Masks::merge(Trail& trail, Trail more)
{
    if (more.isEmpty())
        return;
    if (trail.isEmpty()) {
        trail = std::move(more);
        return;
    }
    trail.concern.merge(more.concern);
    if (auto* mask = std::get_if<Tensor>(&trail.marks)) {
        *mask = unite(std::move(*mask), std::get<Tensor>(std::move(more.marks)));
        return;
    }
    auto& fuller = std::get<TensorList>(trail.marks);
    auto& sparser = std::get<TensorList>(more.marks);
    if (fuller.definedCount() < sparser.definedCount())
        std::swap(fuller, sparser);
    sparser.forEachDefined(
        [&](std::int64_t index, const Tensor& mask) { fuller.set(index, unite(fuller[index], mask)); });
}

Datum Masks::nonFiniteOf(const Datum& datum)
{
    const auto maskOf = [&](const Tensor& tensor) {
        if (!isFloat(tensor.dtype()))
            return Tensor();
        const std::vector<Tensor> found = m_whereNonFinite({tensor});
        return holds(found[1]) ? found[0] : Tensor();
    };
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        return unlessBlank(maskOf(*tensor));
    const auto* list = std::get_if<TensorList>(&datum);
    if (!list)
        return {};
    TensorList marks = TensorList::undefined(list->size());
    list->forEachDefined([&](std::int64_t index, const Tensor& element) { marks.set(index, maskOf(element)); });
    return unlessBlank(std::move(marks));
}

Datum Masks::whereNonFinite(const Datum& marks, const Datum& datum)
{
    if (std::holds_alternative<std::monostate>(datum))
        return {};
    const auto* tensor = std::get_if<Tensor>(&datum);
    const auto* mask = std::get_if<Tensor>(&marks);
    if (!mask || !tensor || !tensor->hasData())
        return marks;
    const std::vector<Tensor> found = m_whereNonFinite({*tensor, *mask});
    return holds(found[1]) ? Datum(found[0]) : Datum();
}

Tensor Masks::join(const TensorList& marks, const TensorList& parts, const Tensor& whole, int axis)
{
    Tensor mask;
    forEachPart(parts, whole, axis, [&](std::int64_t index, const Tensor&, std::int64_t start) {
        if (!marks[index].defined())
            return;
        if (!mask.defined())
            mask = m_engine.filled(Layout::rowMajor(marks[index].dtype(), whole.sizes().vec()), 0);
        mask = m_engine.write(std::move(mask), axis, start, marks[index], Combine::Replace);
    });
    return mask;
}

Datum Masks::acrossListOperator(const Passage& passage, const Program::NodeInfo& node, int input, const Datum& marks,
                                bool towardsResult)
{
    const std::string& name = node.node->op();
    if (name == op::ListConcat || name == op::ListSplit) {
        const bool joins = name == op::ListConcat;
        const auto& parts = std::get<TensorList>(passage.value(joins ? node.inputs[0] : node.outputs[0]));
        if (parts.size() == 0 || input != 0)
            return parts.size() == 0 && joins && input == 1 ? marks : Datum();
        const auto& whole = std::get<Tensor>(passage.value(joins ? node.outputs[0] : node.inputs[0]));
        const int axis = normalizeAxis(listAttribute(node, "axis"), whole.rank());
        return joins == towardsResult ? unlessBlank(join(std::get<TensorList>(marks), parts, whole, axis))
                                      : unlessBlank(splitMask(std::get<Tensor>(marks), parts, axis));
    }
    const bool isElementOperand = name == op::List || (name == op::ListInsert && input == 1);
    if (name == op::ListLength || (input != 0 && !isElementOperand))
        return {};
    const std::int64_t place = name == op::List ? input : passage.listPlace(node);
    if (isElementOperand || name == op::ListAt) {
        if (isElementOperand != towardsResult)
            return unlessBlank(std::get<TensorList>(marks)[place]);
        const Slot list = isElementOperand ? node.outputs[0] : node.inputs[0];
        TensorList one = TensorList::undefined(std::get<TensorList>(passage.value(list)).size());
        one.set(place, std::get<Tensor>(marks));
        return one;
    }
    TensorList others = std::get<TensorList>(marks);
    if ((name == op::ListInsert) == towardsResult)
        others.insert(place, {});
    else
        others.erase(place);
    return unlessBlank(std::move(others));
}

} // namespace backstep
