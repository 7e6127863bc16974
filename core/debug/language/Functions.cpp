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

/// For asking whether elements are 0 or finite.
std::vector<double> magnitudesOf(const Datum& datum)
{
    return tensorOf(datum).magnitudesIfComplex().toDoubles();
}

std::vector<ComplexNumber> complexNumbersOf(const Tensor& tensor)
{
    const std::vector<double> parts = tensor.converted(DType::Complex128).asPairs().toDoubles();
    std::vector<ComplexNumber> numbers;
    for (std::size_t part = 0; part < parts.size(); part += 2)
        numbers.emplace_back(parts[part], parts[part + 1]);
    return numbers;
}

Tensor tensorOfComplex(DimsRef sizes, const std::vector<ComplexNumber>& numbers)
{
    Tensor tensor = Tensor::uninitialized(DType::Complex128, sizes.vec());
    std::ranges::copy(std::as_bytes(std::span(numbers)), tensor.writableBytes().begin());
    return tensor;
}

/// `function` takes a complex number, and gives one, a real number or a bool.
template <typename Function>
Tensor eachAsComplex(const Datum& datum, Function function)
{
    using Result = decltype(function(ComplexNumber()));
    std::vector<ComplexNumber> numbers = complexNumbersOf(tensorOf(datum));
    std::ranges::transform(numbers, numbers.begin(), function);
    Tensor results = tensorOfComplex(tensorOf(datum).sizes(), numbers);
    if constexpr (std::is_same_v<Result, ComplexNumber>)
        return results;
    else
        return results.asPairs().selected(-1, 0).converted(dtypeOf<Result>());
}

/// `function` takes real and complex numbers.
template <typename Function>
Tensor eachOf(const Datum& datum, Function function)
{
    if (isComplex(tensorOf(datum).dtype()))
        return eachAsComplex(datum, function);
    std::vector<double> values = numbersOf(datum);
    std::ranges::transform(values, values.begin(), function);
    return Tensor::fromDoubles(dtypeOf<decltype(function(0.0))>(), tensorOf(datum).sizes().vec(), values);
}

Tensor totalOf(const Tensor& tensor, std::int64_t divisor = 1)
{
    if (isComplex(tensor.dtype())) {
        const auto total = [&](int part) { return totalOf(tensor.asPairs().selected(-1, part), divisor).item(); };
        return tensorOfComplex({}, {{total(0), total(1)}});
    }
    const std::vector<double> values = tensor.toDoubles();
    return Tensor::scalar(std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(divisor));
}

bool hasNan(ComplexNumber z)
{
    return std::isnan(z.real()) || std::isnan(z.imag());
}

bool hasInf(ComplexNumber z)
{
    return std::isinf(z.real()) || std::isinf(z.imag());
}

/// NaN if any element is.
template <typename Order>
Tensor extremeOf(const Datum& datum, Order order)
{
    if (isComplex(tensorOf(datum).dtype()))
        fail("complex numbers have no min or max; take abs(..) or real(..) first");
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
        {"sum", [](In x) { return totalOf(tensorOf(x)); }},
        {"mean", [](In x) { return totalOf(tensorOf(x), tensorOf(x).count()); }},
        {"min", [](In x) { return extremeOf(x, std::less()); }},
        {"max", [](In x) { return extremeOf(x, std::greater()); }},
        {"any", [](In x) { return Tensor::scalar(std::ranges::any_of(magnitudesOf(x), isNonZero)); }},
        {"all", [](In x) { return Tensor::scalar(std::ranges::all_of(magnitudesOf(x), isNonZero)); }},
        {"len", lengthOf},
        {"shape", [](In x) { return Tensor::fromInts(DType::Int64, {tensorOf(x).rank()}, tensorOf(x).sizes()); }},
        {"abs", [](In x) { return eachOf(x, [](auto v) { return std::abs(v); }); }},
        {"sqrt", [](In x) { return eachOf(x, [](auto v) { return std::sqrt(v); }); }},
        {"exp", [](In x) { return eachOf(x, [](auto v) { return std::exp(v); }); }},
        {"log", [](In x) { return eachOf(x, [](auto v) { return std::log(v); }); }},
        {"log10", [](In x) { return eachOf(x, [](auto v) { return std::log10(v); }); }},
        {"tanh", [](In x) { return eachOf(x, [](auto v) { return std::tanh(v); }); }},
        {"isnan", [](In x) { return eachOf(x, hasNan); }},
        {"isinf", [](In x) { return eachOf(x, hasInf); }},
        {"isfinite", [](In x) { return eachOf(x, [](ComplexNumber z) { return !hasNan(z) && !hasInf(z); }); }},
        {"real", [](In x) { return eachOf(x, [](auto v) { return std::real(v); }); }},
        {"imag", [](In x) { return eachOf(x, [](auto v) { return std::imag(v); }); }},
        {"angle", [](In x) { return eachOf(x, [](auto v) { return std::arg(v); }); }},
        {"conj",
         [](In x) {
             return isComplex(tensorOf(x).dtype()) ? eachAsComplex(x, [](ComplexNumber z) { return std::conj(z); })
                                                   : tensorOf(x);
         }},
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
    using Z = ComplexNumber;
    constexpr auto either = [](double a, double b) { return truth(a != 0 || b != 0); };
    constexpr auto both = [](double a, double b) { return truth(a != 0 && b != 0); };
    static const std::vector<InfixOperator> operators{
        {"or", 1, DType::Bool, either},
        {"||", 1, DType::Bool, either},
        {"and", 2, DType::Bool, both},
        {"&&", 2, DType::Bool, both},
        {"==", 4, DType::Bool, [](double a, double b) { return truth(a == b); },
         [](Z a, Z b) { return Z(truth(a == b)); }},
        {"!=", 4, DType::Bool, [](double a, double b) { return truth(a != b); },
         [](Z a, Z b) { return Z(truth(a != b)); }},
        {"<=", 4, DType::Bool, [](double a, double b) { return truth(a <= b); }},
        {">=", 4, DType::Bool, [](double a, double b) { return truth(a >= b); }},
        {"<", 4, DType::Bool, [](double a, double b) { return truth(a < b); }},
        {">", 4, DType::Bool, [](double a, double b) { return truth(a > b); }},
        {"+", 5, DType::Float64, [](double a, double b) { return a + b; }, [](Z a, Z b) { return a + b; }},
        {"-", 5, DType::Float64, [](double a, double b) { return a - b; }, [](Z a, Z b) { return a - b; }},
        {"**", 7, DType::Float64, [](double a, double b) { return std::pow(a, b); },
         [](Z a, Z b) { return b == 2.0   ? a * a
                               : b == 0.0 ? 1.0
                                          : std::pow(a, b); }},
        {"*", 6, DType::Float64, [](double a, double b) { return a * b; }, [](Z a, Z b) { return a * b; }},
        {"/", 6, DType::Float64, [](double a, double b) { return a / b; }, [](Z a, Z b) { return a / b; }},
        {"%", 6, DType::Float64, [](double a, double b) { return a - b * std::floor(a / b); }},
    };
    return operators;
}

Tensor applyInfix(const InfixOperator& infix, const Tensor& left, const Tensor& right)
{
    const Dims sizes = broadcastSizes(left.sizes(), right.sizes());
    if (isComplex(left.dtype()) || isComplex(right.dtype())) {
        if (!infix.applyToComplex)
            fail("'{}' does not take complex numbers; take abs(..) or real(..) first", infix.symbol);
        std::vector<ComplexNumber> numbers = complexNumbersOf(left.broadcastTo(sizes));
        std::ranges::transform(numbers, complexNumbersOf(right.broadcastTo(sizes)), numbers.begin(),
                               infix.applyToComplex);
        const Tensor results = tensorOfComplex(sizes, numbers);
        return infix.result == DType::Bool ? results.magnitudesIfComplex().converted(DType::Bool) : results;
    }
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
