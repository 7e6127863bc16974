#include "core/tensor/Convert.h"
#include "tests/devices/Harness.h"

#include <cmath>
#include <numbers>
#include <random>

namespace backstep::test {
namespace {

/// Edges of every function's domain and of every integer's range, and no denormal.
template <typename T>
std::vector<T> edgeValues()
{
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
        return {false, true};
    } else if constexpr (std::is_integral_v<T>) {
        return {0, 1, -1, 2, -2, 3, 7, -7, 16777217, -100000, Limits::max(), Limits::min(), Limits::max() / 3};
    } else {
        std::vector<T> values{Limits::quiet_NaN()};
        for (const double value : {0.0,
                                   1e-30,
                                   1e-8,
                                   1e-3,
                                   0.3,
                                   0.5,
                                   0.49999997,
                                   0.99999994,
                                   1.0,
                                   1.0000001,
                                   1.5,
                                   2.0,
                                   2.5,
                                   3.0,
                                   6.0,
                                   9.1,
                                   49.0,
                                   87.0,
                                   88.7,
                                   88.8,
                                   100.0,
                                   710.0,
                                   1e6,
                                   8388609.0,
                                   1e10,
                                   1e20,
                                   3e38,
                                   0x1p31,
                                   0x1p63,
                                   std::numbers::pi,
                                   std::numbers::pi / 2,
                                   infinity})
            values.insert(values.end(), {static_cast<T>(value), static_cast<T>(-value)});
        values.insert(values.end(), {Limits::max(), Limits::min()});
        return values;
    }
}

/// Of both signs, with exponents spread evenly over a range.
template <typename T>
void addRandomValues(std::vector<T>& values, int lowestExponent, int highestExponent)
{
    std::mt19937 random(values.size());
    std::uniform_real_distribution<double> exponent(lowestExponent, highestExponent);
    for (int index = 0; index < 3000; ++index)
        values.push_back(static_cast<T>((random() % 2 == 0 ? 1 : -1) * std::exp2(exponent(random))));
}

template <typename T>
std::vector<T> sampleValues()
{
    std::vector<T> values = edgeValues<T>();
    if constexpr (std::is_floating_point_v<T>) {
        addRandomValues(values, -3, 3);
        addRandomValues(values, -12, 8);
        addRandomValues(values, std::numeric_limits<T>::min_exponent, std::numeric_limits<T>::max_exponent - 1);
    }
    return values;
}

template <typename T>
std::pair<std::vector<T>, std::vector<T>> samplePairs()
{
    std::vector<T> left = sampleValues<T>();
    std::vector<T> right = left;
    std::shuffle(right.begin(), right.end(), std::mt19937(left.size()));
    for (const T x : edgeValues<T>()) {
        for (const T y : edgeValues<T>()) {
            left.push_back(x);
            right.push_back(y);
        }
    }
    return {left, right};
}

template <typename T, typename Reference>
void checkUnary(Primitive primitive, Reference reference, double tolerance = 0)
{
    const std::vector<T> values = sampleValues<T>();
    std::vector<decltype(reference(T{}))> results;
    results.reserve(values.size());
    for (const T value : values)
        results.push_back(reference(value));
    const Tensor expected = tensorOf(results);
    const Tensor actual = applyPrimitive(rowDevice(), primitive, expected.dtype(), {tensorOf(values)});
    const QString found = differences(actual, expected, tolerance, true);
    QVERIFY2(found.isEmpty(), qPrintable(QString(primitiveName(primitive).data()) + ": " + found));
}

template <typename T, typename Reference>
void checkBinary(Primitive primitive, Reference reference, double tolerance = 0)
{
    auto [left, right] = samplePairs<T>();
    if (std::is_integral_v<T> && (primitive == Primitive::Div || primitive == Primitive::Rem))
        std::replace(right.begin(), right.end(), T{0}, T{1});
    std::vector<decltype(reference(T{}, T{}))> results;
    results.reserve(left.size());
    for (std::size_t index = 0; index < left.size(); ++index)
        results.push_back(reference(T{left[index]}, T{right[index]}));
    const Tensor expected = tensorOf(results);
    const Tensor actual = applyPrimitive(rowDevice(), primitive, expected.dtype(), {tensorOf(left), tensorOf(right)});
    // Either zero may be the larger.
    const bool signedZeros = primitive != Primitive::Max && primitive != Primitive::Min;
    const QString found = differences(actual, expected, tolerance, signedZeros);
    QVERIFY2(found.isEmpty(), qPrintable(QString(primitiveName(primitive).data()) + ": " + found));
}

template <typename T>
void checkOrdering()
{
    const auto unordered = [](T x, T y) {
        return std::isnan(static_cast<double>(x)) || std::isnan(static_cast<double>(y));
    };
    const T nan = std::numeric_limits<T>::quiet_NaN();
    checkBinary<T>(Primitive::Max, [&](T x, T y) -> T { return unordered(x, y) ? nan : std::max(x, y); });
    checkBinary<T>(Primitive::Min, [&](T x, T y) -> T { return unordered(x, y) ? nan : std::min(x, y); });
    checkBinary<T>(Primitive::Equal, std::equal_to<T>());
    checkBinary<T>(Primitive::Less, std::less<T>());
    checkBinary<T>(Primitive::LessEqual, std::less_equal<T>());
}

template <typename T>
void checkFloatArithmetic()
{
    checkUnary<T>(Primitive::Neg, std::negate<T>());
    checkUnary<T>(Primitive::Abs, [](T x) { return std::abs(x); });
    checkUnary<T>(Primitive::Floor, [](T x) { return std::floor(x); });
    checkUnary<T>(Primitive::Ceil, [](T x) { return std::ceil(x); });
    checkUnary<T>(Primitive::Round, [](T x) { return std::nearbyint(x); });
    checkUnary<T>(Primitive::Sqrt, [](T x) { return std::sqrt(x); });
    checkBinary<T>(Primitive::Add, std::plus<T>());
    checkBinary<T>(Primitive::Sub, std::minus<T>());
    checkBinary<T>(Primitive::Mul, std::multiplies<T>());
    checkBinary<T>(Primitive::Div, std::divides<T>());
    checkBinary<T>(Primitive::Rem, [](T x, T y) { return std::fmod(x, y); });
    checkOrdering<T>();
}

template <typename T>
void checkIntegerArithmetic()
{
    using Unsigned = std::make_unsigned_t<T>;
    const auto negated = [](T x) { return T(Unsigned{0} - Unsigned(x)); };
    checkUnary<T>(Primitive::Neg, negated);
    checkUnary<T>(Primitive::Abs, [&](T x) { return x < 0 ? negated(x) : x; });
    checkBinary<T>(Primitive::Add, [](T x, T y) { return T(Unsigned(x) + Unsigned(y)); });
    checkBinary<T>(Primitive::Sub, [](T x, T y) { return T(Unsigned(x) - Unsigned(y)); });
    checkBinary<T>(Primitive::Mul, [](T x, T y) { return T(Unsigned(x) * Unsigned(y)); });
    checkBinary<T>(Primitive::Div, [&](T x, T y) { return y == -1 ? negated(x) : x / y; });
    checkBinary<T>(Primitive::Rem, [](T x, T y) { return y == -1 ? T{0} : x % y; });
    checkOrdering<T>();
}

template <typename T>
void checkFunctions(double tolerance)
{
    const std::vector<std::pair<Primitive, double (*)(double)>> functions{
        {Primitive::Exp, std::exp},     {Primitive::Expm1, std::expm1}, {Primitive::Log, std::log},
        {Primitive::Log1p, std::log1p}, {Primitive::Sin, std::sin},     {Primitive::Cos, std::cos},
        {Primitive::Tan, std::tan},     {Primitive::Asin, std::asin},   {Primitive::Acos, std::acos},
        {Primitive::Atan, std::atan},   {Primitive::Tanh, std::tanh},   {Primitive::Erf, std::erf}};
    for (const auto& function : functions)
        checkUnary<T>(function.first, [&](T x) { return static_cast<T>(function.second(x)); }, tolerance);
    checkBinary<T>(Primitive::Pow, [](T x, T y) { return static_cast<T>(std::pow(double{x}, double{y})); }, tolerance);
}

template <typename From, typename... To>
void checkCasts()
{
    (checkUnary<From>(Primitive::Cast, convertElement<To, From>), ...);
}

/// One kernel casts two operands and applies many primitives; each result must be that of separate kernels.
template <typename From, typename To>
void checkAfterCast()
{
    Device& device = rowDevice();
    auto [left, right] = samplePairs<From>();
    // A denormal may be flushed, and an integer divisor must not be zero.
    const auto isTiny = [](From value) { return std::abs(static_cast<double>(convertElement<To>(value))) < 1e-37; };
    std::ranges::replace_if(left, isTiny, From{0});
    std::ranges::replace_if(right, isTiny, From{1});
    std::vector bindings{device.upload(tensorOf(left)), device.upload(tensorOf(right))};
    const DType dtype = dtypeOf<To>();
    const std::vector cast{tensorOf(left).converted(dtype), tensorOf(right).converted(dtype)};
    MapKernel kernel{formulaOver(bindings)};
    std::vector<ScalarOp>& steps = kernel.formula.steps;
    steps.insert(steps.end(), {{Primitive::Cast, dtype, {0, -1, -1}}, {Primitive::Cast, dtype, {1, -1, -1}}});
    std::vector<Tensor> expected;
    const auto addOutput = [&](Primitive primitive, DType result, bool isBinary) {
        kernel.outputs.push_back({countOf(steps), {result, {1}}});
        steps.push_back({primitive, result, {2, isBinary ? 3 : -1, -1}});
        expected.push_back(applyPrimitive(device, primitive, result, isBinary ? cast : std::vector{cast[0]}));
        bindings.emplace_back(expected.back().layout(), device.allocate(result, expected.back().count()));
    };
    for (const Primitive primitive :
         {Primitive::Add, Primitive::Mul, Primitive::Div, Primitive::Rem, Primitive::Max, Primitive::Min})
        addOutput(primitive, dtype, true);
    for (const Primitive primitive : {Primitive::Equal, Primitive::Less, Primitive::LessEqual})
        addOutput(primitive, DType::Bool, true);
    for (const Primitive primitive : {Primitive::Neg, Primitive::Abs})
        addOutput(primitive, dtype, false);
    for (const DType result : {DType::Bool, dtypeOf<From>()})
        addOutput(Primitive::Cast, result, false);
    launch(device, kernel, bindings);
    for (std::size_t output = 0; output < expected.size(); ++output)
        VERIFY_MATCH(device.download(bindings[2 + output]), expected[output], 0, true);
}

} // namespace

/// Each elementwise primitive against C++ and libm.
class PrimitivesTest : public QObject {
    Q_OBJECT

private slots:
    void float32ArithmeticIsExact_data() { addDeviceRows(); }
    void float32ArithmeticIsExact() { checkFloatArithmetic<float>(); }

    void float64ArithmeticIsExact_data() { addDeviceRows(); }
    void float64ArithmeticIsExact() { checkFloatArithmetic<double>(); }

    void integersWrap_data() { addDeviceRows(); }
    void integersWrap()
    {
        checkIntegerArithmetic<std::int32_t>();
        checkIntegerArithmetic<std::int64_t>();
    }

    void bools_data() { addDeviceRows(); }
    void bools()
    {
        checkUnary<bool>(Primitive::Not, std::logical_not<>());
        checkOrdering<bool>();
    }

    void float32FunctionsAreAccurate_data() { addDeviceRows(); }
    void float32FunctionsAreAccurate() { checkFunctions<float>(1e-6); }

    void float64FunctionsAreAccurate_data()
    {
        QTest::addColumn<QString>("device");
        QTest::newRow("cpu") << "cpu";
    }
    void float64FunctionsAreAccurate() { checkFunctions<double>(2e-15); }

    void wholePowersAreExact_data() { addDeviceRows(); }
    void wholePowersAreExact()
    {
        std::vector<float> bases;
        std::vector<float> exponents;
        std::vector<float> powers;
        for (int base = -200; base <= 200; ++base) {
            std::int64_t power = 1;
            for (int exponent = 0; exponent < 24 && std::abs(power) < (1 << 24); ++exponent, power *= base) {
                bases.push_back(static_cast<float>(base));
                exponents.push_back(static_cast<float>(exponent));
                powers.push_back(static_cast<float>(power));
            }
        }
        VERIFY_MATCH(
            applyPrimitive(rowDevice(), Primitive::Pow, DType::Float32, {tensorOf(bases), tensorOf(exponents)}),
            tensorOf(powers));
    }

    void casts_data() { addDeviceRows(); }
    void casts()
    {
        checkCasts<bool, std::int32_t, std::int64_t, float, double>();
        checkCasts<std::int32_t, bool, std::int64_t, float, double>();
        checkCasts<std::int64_t, bool, std::int32_t, float, double>();
        checkCasts<float, bool, std::int32_t, std::int64_t, double>();
        checkCasts<double, bool, std::int32_t, std::int64_t, float>();
    }

    /// Compilers narrow work on widened values, and not always rightly.
    void primitivesSeeTheValueOfAFusedCast_data() { addDeviceRows(); }
    void primitivesSeeTheValueOfAFusedCast()
    {
        checkAfterCast<std::int32_t, std::int64_t>();
        checkAfterCast<std::int64_t, std::int32_t>();
        checkAfterCast<std::int32_t, float>();
        checkAfterCast<float, std::int64_t>();
        checkAfterCast<float, double>();
        checkAfterCast<double, float>();
    }

    void randomNumbersHaveTheSameBits_data() { addDeviceRows(); }
    void randomNumbersHaveTheSameBits() { checkBinary<std::int64_t>(Primitive::Random, randomUniform); }

    void selectIgnoresTheOtherValue_data() { addDeviceRows(); }
    void selectIgnoresTheOtherValue()
    {
        const std::vector operands{tensorOf<bool>({true, false, true, false}),
                                   Tensor::fromDoubles(DType::Float32, {4}, {-0.0, notANumber, notANumber, infinity}),
                                   Tensor::fromDoubles(DType::Float32, {4}, {notANumber, 2, 3, -infinity})};
        VERIFY_MATCH(applyPrimitive(rowDevice(), Primitive::Select, DType::Float32, operands),
                     Tensor::fromDoubles(DType::Float32, {4}, {-0.0, 2, notANumber, -infinity}), 0, true);
    }
};

const Registration<PrimitivesTest> primitivesTest;

} // namespace backstep::test

#include "PrimitivesTest.moc"
