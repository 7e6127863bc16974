#include "core/formats/rolling/TripNumbers.h"

#include <numeric>

namespace backstep::rolling {
namespace {

/// As many elements as a shape may have.
constexpr std::int64_t longestAffineTensor = 64;

Tensor stacked(const std::vector<Tensor>& elements)
{
    Dims sizes = elements.front().sizes().vec();
    sizes.insert(sizes.begin(), countOf(elements));
    Tensor table = Tensor::uninitialized(elements.front().dtype(), sizes);
    auto end = table.writableBytes().begin();
    for (const Tensor& element : elements) {
        const Tensor packed = element.contiguous();
        end = std::ranges::copy(packed.bytes(), end).out;
    }
    return table;
}

Value* lookUp(const Appender& at, Tensor table, Value* index)
{
    Value* constant = at.constant(std::move(table));
    constant->setName("by_trip");
    return at.add("gather", {constant, index});
}

/// The start and the step of one element, of which `numbers` has one in every `stride`.
std::optional<std::pair<std::int64_t, std::int64_t>> lineThrough(DimsRef trips, DimsRef numbers, std::int64_t stride)
{
    // Beyond this, as for the end of a slice that stands for "all", the arithmetic could overflow.
    constexpr std::int64_t largest = std::int64_t{1} << 31;
    bool isConstant = true;
    bool isSmall = true;
    for (int index = 0; index < countOf(trips); ++index) {
        const std::int64_t number = numbers[index * stride];
        isConstant = isConstant && number == numbers[0];
        isSmall = isSmall && number > -largest && number < largest;
    }
    if (isConstant)
        return std::pair(numbers[0], std::int64_t{0});
    if (!isSmall)
        return std::nullopt;
    const std::int64_t step = (numbers[stride] - numbers[0]) / (trips[1] - trips[0]);
    const std::int64_t start = numbers[0] - step * trips[0];
    for (int index = 0; index < countOf(trips); ++index) {
        if (numbers[index * stride] != start + step * trips[index])
            return std::nullopt;
    }
    return std::pair(start, step);
}

} // namespace

TripNumbers::TripNumbers(Rewrite& rewrite, Value* counter, std::int64_t tripCount)
    : m_rewrite(rewrite), m_counter(counter), m_tripCount(tripCount)
{
}

Value* TripNumbers::isInProgression(const Appender& at, DimsRef trips) const
{
    const auto compare = [&](std::string_view op, std::int64_t bound) {
        return at.add(op, {m_counter, at.integer(bound)});
    };
    if (trips.size() == 1)
        return compare("equal", trips[0]);
    const std::int64_t step = trips[1] - trips[0];
    if (std::ranges::adjacent_find(trips, [&](std::int64_t a, std::int64_t b) { return b - a != step; }) != trips.end())
        return nullptr;
    Value* all = nullptr;
    const auto require = [&](Value* condition) { all = all ? at.add("and", {all, condition}) : condition; };
    if (step > 1)
        require(at.add("equal", {compare("mod", step), at.integer(trips[0] % step)}));
    if (trips.front() >= step)
        require(compare("greater_or_equal", trips.front()));
    if (trips.back() + step < m_tripCount)
        require(compare("less", trips.back() + 1));
    return all;
}

Value* TripNumbers::isOneOf(const Appender& at, DimsRef trips) const
{
    if (Value* condition = isInProgression(at, trips))
        return condition;
    Dims flags(m_tripCount);
    for (const std::int64_t trip : trips)
        flags[trip] = 1;
    Dims others;
    for (std::int64_t trip = 0; trip < m_tripCount; ++trip) {
        if (flags[trip] == 0)
            others.push_back(trip);
    }
    if (Value* condition = others.empty() ? nullptr : isInProgression(at, others))
        return at.add("not", {condition});
    return lookUp(at, Tensor::fromInts(DType::Bool, {m_tripCount}, flags), m_counter);
}

Value* TripNumbers::affine(const Appender& at, DimsRef trips, DimsRef numbers, const Dims& shape) const
{
    const std::int64_t count = elementCount(shape);
    Dims starts;
    Dims steps;
    for (std::int64_t element = 0; element < count; ++element) {
        const auto line = lineThrough(trips, numbers.slice(element), count);
        if (!line)
            return nullptr;
        starts.push_back(line->first);
        steps.push_back(line->second);
    }
    Value* product = at.add("mul", {m_counter, at.constant(Tensor::fromInts(DType::Int64, shape, steps))});
    Value* sum = at.add("add", {product, at.constant(Tensor::fromInts(DType::Int64, shape, starts))});
    m_rewrite.counterArithmetic.insert(m_rewrite.counterArithmetic.end(), {product->node()->id(), sum->node()->id()});
    return sum;
}

Value* TripNumbers::integers(const Appender& at, DimsRef trips, DimsRef numbers) const
{
    if (Value* formula = affine(at, trips, numbers, {}))
        return formula;
    Dims table(m_tripCount);
    for (int index = 0; index < countOf(trips); ++index)
        table[trips[index]] = numbers[index];
    return lookUp(at, Tensor::fromInts(DType::Int64, {m_tripCount}, table), m_counter);
}

Value* TripNumbers::tensors(const Appender& at, DimsRef trips, const std::vector<Tensor>& elements) const
{
    const Tensor& first = elements.front();
    Tensor table = stacked(elements);
    if (first.dtype() == DType::Int64 && first.count() <= longestAffineTensor) {
        if (Value* formula = affine(at, trips, table.toInts(), first.sizes().vec()))
            return formula;
    }
    Dims rows(trips.size());
    std::iota(rows.begin(), rows.end(), 0);
    return lookUp(at, std::move(table), integers(at, trips, rows));
}

void simplifyCounterArithmetic(Rewrite& rewrite)
{
    for (const NodeId id : rewrite.counterArithmetic) {
        Node* node = rewrite.graph.node(id);
        const Tensor* literal = node ? node->input(1)->literal() : nullptr;
        if (!literal)
            continue;
        // The product gives the counter the shape of the result, so it stays unless that is a scalar.
        const bool isNeutral = node->op() == "mul" ? literal->rank() == 0 && literal->toInts() == Dims{1}
                                                   : literal->toInts() == Dims(literal->count(), 0);
        if (!isNeutral)
            continue;
        Value* constant = node->input(1);
        rewrite.valueLog.merge(node->output()->id(), node->input(0)->id());
        node->output()->replaceAllUsesWith(node->input(0));
        node->destroy();
        if (constant->uses().empty())
            constant->node()->destroy();
    }
}

} // namespace backstep::rolling
