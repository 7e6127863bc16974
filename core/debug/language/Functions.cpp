#include "core/debug/language/Functions.h"

#include "core/base/Error.h"
#include "core/tensor/Statistics.h"

#include <cmath>
#include <numeric>

namespace backstep {
namespace {

std::vector<double> numbersOf(const Datum& datum)
{
    return tensorOf(datum).toDoubles();
}

template <typename Function>
Tensor eachOf(const Datum& datum, Function function)
{
    std::vector<double> values = numbersOf(datum);
    std::ranges::transform(values, values.begin(), function);
    return Tensor::fromDoubles(dtypeOf<decltype(function(0.0))>(), tensorOf(datum).sizes().vec(), values);
}

double totalOf(const Datum& datum)
{
    const std::vector<double> values = numbersOf(datum);
    return std::accumulate(values.begin(), values.end(), 0.0);
}

/// NaN if any element is.
template <typename Order>
Tensor extremeOf(const Datum& datum, Order order)
{
    const std::vector<double> values = numbersOf(datum);
    if (values.empty())
        fail("an empty tensor has no min or max");
    const auto nan = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
    return Tensor::scalar(nan != values.end() ? *nan : std::ranges::min(values, order));
}

Tensor lengthOf(const Datum& datum)
{
    if (const auto* list = std::get_if<TensorList>(&datum))
        return Tensor::scalar(list->size());
    if (tensorOf(datum).rank() == 0)
        fail("a scalar has no length");
    return Tensor::scalar(tensorOf(datum).sizes()[0]);
}

bool isNonZero(double value)
{
    return value != 0;
}

double truth(bool holds)
{
    return holds ? 1 : 0;
}

std::int64_t positionFrom(std::int64_t index, std::int64_t size)
{
    if (index < -size || index >= size)
        fail("index {} is out of range for size {}", index, size);
    return index < 0 ? index + size : index;
}

Tensor rangeOf(const Tensor& tensor, int axis, const SliceIndex& range)
{
    const std::int64_t size = tensor.sizes()[axis];
    const std::int64_t step = range.step.value_or(1);
    if (step == 0)
        fail("a slice's step cannot be 0");
    const std::int64_t low = step > 0 ? 0 : -1;
    const std::int64_t high = size + low;
    const auto clamped = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
        return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, low, high) : otherwise;
    };
    const std::int64_t start = clamped(range.start, step > 0 ? low : high);
    const std::int64_t stop = clamped(range.stop, step > 0 ? high : low);
    const std::int64_t distance = step > 0 ? stop - start : start - stop;
    const std::int64_t length = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
    return tensor.sliced(axis, length > 0 ? start : 0, length, length > 1 ? step : 1);
}

Tensor viewOf(Tensor tensor, ArrayRef<SliceIndex> indices)
{
    const auto ellipses = static_cast<int>(std::ranges::count(indices, IndexKind::Ellipsis, &SliceIndex::kind));
    const int unnamedAxes = tensor.rank() - (countOf(indices) - ellipses);
    if (ellipses > 1)
        fail("a slice takes at most one '...'");
    if (unnamedAxes < 0)
        fail("too many indices for {}", formatType(tensor.dtype(), tensor.sizes()));
    int axis = 0;
    for (const SliceIndex& index : indices) {
        if (index.kind == IndexKind::Ellipsis)
            axis += unnamedAxes;
        else if (index.kind == IndexKind::Range)
            tensor = rangeOf(tensor, axis++, index);
        else
            tensor = tensor.selected(axis, positionFrom(index.start.value_or(0), tensor.sizes()[axis]));
    }
    return tensor;
}

} // namespace

std::span<const NamedFunction> expressionFunctions()
{
    using In = const Datum&;
    static const std::vector<NamedFunction> functions{
        {"norm", [](In x) { return Tensor::scalar(summarizeOnHost(tensorOf(x)).fullNorm()); }},
        {"sum", [](In x) { return Tensor::scalar(totalOf(x)); }},
        {"mean", [](In x) { return Tensor::scalar(totalOf(x) / static_cast<double>(tensorOf(x).count())); }},
        {"min", [](In x) { return extremeOf(x, std::less()); }},
        {"max", [](In x) { return extremeOf(x, std::greater()); }},
        {"any", [](In x) { return Tensor::scalar(std::ranges::any_of(numbersOf(x), isNonZero)); }},
        {"all", [](In x) { return Tensor::scalar(std::ranges::all_of(numbersOf(x), isNonZero)); }},
        {"len", lengthOf},
        {"shape", [](In x) { return Tensor::fromInts(DType::Int64, {tensorOf(x).rank()}, tensorOf(x).sizes()); }},
        {"abs", [](In x) { return eachOf(x, [](double v) { return std::abs(v); }); }},
        {"sqrt", [](In x) { return eachOf(x, [](double v) { return std::sqrt(v); }); }},
        {"exp", [](In x) { return eachOf(x, [](double v) { return std::exp(v); }); }},
        {"log", [](In x) { return eachOf(x, [](double v) { return std::log(v); }); }},
        {"log10", [](In x) { return eachOf(x, [](double v) { return std::log10(v); }); }},
        {"tanh", [](In x) { return eachOf(x, [](double v) { return std::tanh(v); }); }},
        {"isnan", [](In x) { return eachOf(x, [](double v) { return std::isnan(v); }); }},
        {"isinf", [](In x) { return eachOf(x, [](double v) { return std::isinf(v); }); }},
        {"isfinite", [](In x) { return eachOf(x, [](double v) { return std::isfinite(v); }); }},
    };
    return functions;
}

const NamedFunction* findFunction(std::string_view name)
{
    const auto functions = expressionFunctions();
    const auto found = std::ranges::find(functions, name, &NamedFunction::name);
    return found == functions.end() ? nullptr : &*found;
}

std::span<const InfixOperator> infixOperators()
{
    constexpr auto either = [](double a, double b) { return truth(a != 0 || b != 0); };
    constexpr auto both = [](double a, double b) { return truth(a != 0 && b != 0); };
    static const std::vector<InfixOperator> operators{
        {"or", 1, DType::Bool, either},
        {"||", 1, DType::Bool, either},
        {"and", 2, DType::Bool, both},
        {"&&", 2, DType::Bool, both},
        {"==", 4, DType::Bool, [](double a, double b) { return truth(a == b); }},
        {"!=", 4, DType::Bool, [](double a, double b) { return truth(a != b); }},
        {"<=", 4, DType::Bool, [](double a, double b) { return truth(a <= b); }},
        {">=", 4, DType::Bool, [](double a, double b) { return truth(a >= b); }},
        {"<", 4, DType::Bool, [](double a, double b) { return truth(a < b); }},
        {">", 4, DType::Bool, [](double a, double b) { return truth(a > b); }},
        {"+", 5, DType::Float64, [](double a, double b) { return a + b; }},
        {"-", 5, DType::Float64, [](double a, double b) { return a - b; }},
        {"**", 7, DType::Float64, [](double a, double b) { return std::pow(a, b); }},
        {"*", 6, DType::Float64, [](double a, double b) { return a * b; }},
        {"/", 6, DType::Float64, [](double a, double b) { return a / b; }},
        {"%", 6, DType::Float64, [](double a, double b) { return a - b * std::floor(a / b); }},
    };
    return operators;
}

Tensor applyInfix(const InfixOperator& infix, const Tensor& left, const Tensor& right)
{
    const Dims sizes = broadcastSizes(left.sizes(), right.sizes());
    std::vector<double> values = left.broadcastTo(sizes).toDoubles();
    std::ranges::transform(values, right.broadcastTo(sizes).toDoubles(), values.begin(), infix.apply);
    return Tensor::fromDoubles(infix.result, sizes, values);
}

Datum subscripted(const Datum& datum, ArrayRef<SliceIndex> indices)
{
    const auto* list = std::get_if<TensorList>(&datum);
    if (!list)
        return viewOf(tensorOf(datum), indices);
    if (indices.front().kind != IndexKind::Single)
        fail("the first index of a list picks one element");
    const Tensor& element = (*list)[positionFrom(indices.front().start.value_or(0), list->size())];
    return element.defined() ? viewOf(element, indices.slice(1)) : Datum();
}

const Tensor& tensorOf(const Datum& datum)
{
    if (const auto* list = std::get_if<TensorList>(&datum))
        fail("this is a list of {} tensors; pick one with [0]", list->size());
    if (!std::holds_alternative<Tensor>(datum))
        fail("no gradient has arrived here");
    return std::get<Tensor>(datum);
}

} // namespace backstep
