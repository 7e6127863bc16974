#include "core/diagnosis/Diagnosis.h"
#include "core/diagnosis/comparison/Runs.h"
#include "core/diagnosis/report/Verdict.h"
#include "core/jit/JitFunction.h"
#include "core/project/FloatMode.h"
#include "core/runtime/Executable.h"
#include "core/tensor/Packing.h"
#include "tests/engine/Programs.h"

#include <cmath>
#include <numeric>
#include <random>

namespace backstep::test {
namespace {

using prim::Expr;

Tensor evaluated(const std::vector<Tensor>& operands, const std::function<Expr(Expr, Expr)>& compute)
{
    JitFunction function(*rowDevice(), [&](prim::Trace&, const std::vector<Expr>& x) {
        return std::vector{narrowed(compute(x.front(), x.back()))};
    });
    std::vector<Tensor> placed;
    placed.reserve(operands.size());
    for (const Tensor& operand : operands)
        placed.push_back(rowDevice()->upload(operand));
    return rowDevice()->download(function(placed).front());
}

/// IEEE 754's definition, for the numbers from 0 up to the first that is too large.
std::vector<double> positiveHalves(DType dtype)
{
    const int fractionBits = dtype == DType::Float16 ? 10 : 7;
    const int bias = dtype == DType::Float16 ? 15 : 127;
    std::vector<double> numbers;
    for (int bits = 0; bits <= (2 * bias + 1) << fractionBits; ++bits) {
        const int exponent = bits >> fractionBits;
        const int significand = bits % (1 << fractionBits) + (exponent > 0 ? 1 << fractionBits : 0);
        numbers.push_back(std::ldexp(significand, std::max(exponent, 1) - bias - fractionBits));
    }
    return numbers;
}

/// Every pair of a few edges and random numbers, against C++'s own arithmetic in `T`.
template <typename T>
void checkIntegerType(DType dtype)
{
    using Limits = std::numeric_limits<T>;
    std::vector<T> values{
        1, 2, 3, 7, 31, 63, 64, static_cast<T>(-2), Limits::max(), static_cast<T>(Limits::max() / 2 + 1)};
    std::mt19937_64 random(sizeof(T));
    for (int count = 0; count < 6; ++count)
        values.push_back(static_cast<T>(random() | 2U) & ~T{1});
    const auto table = [&](DType type, const auto& function) {
        Dims elements;
        for (const T a : values) {
            for (const T b : values)
                elements.push_back(static_cast<std::int64_t>(static_cast<T>(function(a, b))));
        }
        return Tensor::fromInts(type, {std::ssize(elements)}, elements);
    };
    const std::vector operands{table(dtype, [](T a, T) { return a; }), table(dtype, [](T, T b) { return b; })};
    const auto check = [&](const char* name, const std::function<Expr(Expr, Expr)>& compute, const auto& reference) {
        const Tensor actual = evaluated(operands, compute);
        QVERIFY2(actual.toInts() == table(DType::Int64, reference).toInts(),
                 fmt::format("{} of {}", name, dtypeName(dtype)).c_str());
    };
    const auto bits = [](T x) { return static_cast<std::uint64_t>(x); };
    check("a * b - a", [](Expr a, Expr b) { return a * b - a; }, [&](T a, T b) { return bits(a) * bits(b) - bits(a); });
    check("div", [](Expr a, Expr b) { return a / b; }, std::divides<>());
    check("rem", prim::rem, std::modulus<>());
    check("max", prim::maximum, [](T a, T b) { return std::max(a, b); });
    check("less", [](Expr a, Expr b) { return a < b; }, std::less<>());
    check("or", prim::bitOr, std::bit_or<>());
    check("xor of not", [](Expr a, Expr b) { return bitXor(a, bitNot(b)); }, [](T a, T b) { return a ^ ~b; });
    check("left", prim::shiftLeft, [&](T a, T b) { return bits(b) < 64 ? bits(a) << bits(b) : 0; });
    check("right", prim::shiftRight, [&](T a, T b) {
        using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
        return bits(b) < 64 ? static_cast<Wide>(a) >> bits(b) : static_cast<Wide>(a) >> 63U >> 1U;
    });
}

/// y doubles 17 times from 1, and the result is divided by itself.
constexpr std::string_view doublesUntilItOverflows = R"(graph g(%x = 1.0, %w = 2.0) {
    %count, %last = while(0, %x) @grow {
        cond(%i, %y) { return less(%i, 17) }
        body(%i, %y) {
            %next = mul(%y, %w)
            return add(%i, 1), %next
        }
    }
    %ratio = div(%last, %last)
    return %ratio })";

NamedTensors storedInputsOf(const Graph& graph)
{
    NamedTensors inputs;
    for (const Value* input : graph.root()->inputs())
        inputs.push_back({input->name(), input->stored().value_or(Stored()).tensor});
    return inputs;
}

ConvertedModel modelIn(DType dtype, const std::shared_ptr<const Graph>& graph)
{
    return convertFloats(graph, storedInputsOf(*graph), FloatMode{dtype});
}

std::unique_ptr<Session> sessionIn(DType dtype, std::string_view text,
                                   const std::shared_ptr<Device>& where = device("cpu"))
{
    const ConvertedModel model = modelIn(dtype, parseGraph(text));
    return std::make_unique<Session>(model.graph, model.inputs, where, RunOptions());
}

QString diagnosisInHalves(std::string_view text, const std::shared_ptr<Device>& where = device("cpu"))
{
    const auto session = sessionIn(DType::Float16, text, where);
    return QString::fromStdString(toText(session->graph(), diagnose(*session)).plain());
}

QString comparisonWithHalves(std::string_view text)
{
    const auto wide = sessionIn(DType::Float32, text);
    return QString::fromStdString(
        toText(wide->graph(), wide->graph(), compareRuns(*wide, *sessionIn(DType::Float16, text))).plain());
}

void verifySays(const QString& text, const QStringList& parts)
{
    for (const QString& part : parts)
        QVERIFY2(text.contains(part), qPrintable(text));
}

} // namespace

class NarrowTypesTest : public QObject {
    Q_OBJECT

private slots:
    void halvesRoundToTheNearestAndTiesToEven_data() { addDeviceRows(); }
    void halvesRoundToTheNearestAndTiesToEven()
    {
        for (const DType dtype : {DType::Float16, DType::BFloat16}) {
            const std::vector<double> numbers = positiveHalves(dtype);
            const auto numberAt = [&](std::size_t at) { return at + 1 == numbers.size() ? INFINITY : numbers[at]; };
            std::vector<double> given{INFINITY, 3.4e38};
            std::vector<double> expected{INFINITY, INFINITY};
            // Some devices flush float32's subnormals, which are those of bfloat16.
            for (std::size_t at = dtype == DType::Float16 ? 0 : 128; at + 1 < numbers.size(); ++at) {
                const auto tie = static_cast<float>(std::midpoint(numbers[at], numbers[at + 1]));
                given.insert(given.end(),
                             {numbers[at], std::nextafter(tie, 0.0F), -tie, std::nextafter(tie, INFINITY)});
                expected.insert(expected.end(), {numbers[at], numbers[at], -numberAt(at + at % 2), numberAt(at + 1)});
            }
            const Tensor onDevice = evaluated({floats(given)}, [&](Expr x, Expr) { return cast(x, dtype); });
            QVERIFY(onDevice.toDoubles() == expected);
            QVERIFY(floats(given).converted(dtype).toDoubles() == expected);
            const Tensor nans = evaluated({floats({NAN, NAN})}, [&](Expr x, Expr) { return cast(x, dtype); });
            QVERIFY(std::isnan(nans.at({1})));
        }
    }

    void halvesArePackedAsTheStandardSays()
    {
        for (const DType dtype : {DType::Float16, DType::BFloat16}) {
            std::vector<double> numbers = positiveHalves(dtype);
            numbers.back() = INFINITY;
            std::vector<std::uint16_t> bits(numbers.size());
            std::iota(bits.begin(), bits.end(), 0);
            const std::string_view bytes(reinterpret_cast<const char*>(bits.data()), 2 * bits.size());
            QVERIFY(unpackElements(dtype, {std::ssize(bits)}, bytes).toDoubles() == numbers);
            QVERIFY(packElements(floats(numbers).converted(dtype)) == bytes);
        }
    }

    void integersWrapAsTheRealTypesDo_data() { addDeviceRows(); }
    void integersWrapAsTheRealTypesDo()
    {
        checkIntegerType<std::int8_t>(DType::Int8);
        checkIntegerType<std::uint16_t>(DType::UInt16);
        checkIntegerType<std::uint32_t>(DType::UInt32);
        checkIntegerType<std::uint64_t>(DType::UInt64);
    }

    void uint64KeepsItsTopBitThroughCasts_data() { addDeviceRows(); }
    void uint64KeepsItsTopBitThroughCasts()
    {
        const std::vector<double> numbers{0, 5, 0x1p63, 0x1.8p63};
        const Tensor large = evaluated({floats(numbers)}, [](Expr x, Expr) { return cast(x, DType::UInt64); });
        QCOMPARE(large.toDoubles(), numbers);
        QCOMPARE(evaluated({large}, [](Expr x, Expr) { return cast(x, DType::Float32); }).toDoubles(), numbers);
        QCOMPARE(evaluated({large}, [](Expr x, Expr) { return reduce(Primitive::ReduceMax, x, {0}); }).item(),
                 0x1.8p63);
    }

    void sumsOfGradientsAreRoundedTripByTrip_data() { addDeviceRows(); }
    void sumsOfGradientsAreRoundedTripByTrip()
    {
        // From 256 on, bfloat16 has only even numbers, so adding 1 changes nothing.
        const auto graph = parseGraph(R"(graph g(%x = 0.0, %w = 1.0) {
            %count, %sum = while(0, %x) {
                cond(%i, %y) { return less(%i, 300) }
                body(%i, %y) { return add(%i, 1), add(%y, %w) }
            }
            return %sum })");
        const ConvertedModel half = modelIn(DType::BFloat16, graph->clone());
        const auto result = Executable(half.graph, rowDevice(), {}).differentiate(half.inputs);
        QCOMPARE(result.loss.tensor.item(), 256);
        QCOMPARE(findTensor(result.gradients, "w")->item(), 256);
    }

    void aSlopeIsTakenAtTheRoundedResult()
    {
        // tanh(5) is 0.99991, which float16 rounds to 1, so PyTorch's 1 - y * y is 0.
        const auto session = sessionIn(DType::Float16, "graph g(%x = 5.0) { return tanh(%x) }");
        session->seek(Position::end());
        QCOMPARE(gradientOf(*session, "x"), 0);
    }

    void diagnoseExplainsAnOverflow_data() { addDeviceRows(); }
    void diagnoseExplainsAnOverflow()
    {
        verifySays(diagnosisInHalves(doublesUntilItOverflows, rowDevice()),
                   {"Inf born in mul, forward, trip 15 of grow", "32768 and 2", "is 65536, which overflows float16",
                    "65504", "bfloat16"});
        // 8000 / (2 * sqrt(0.001)) is 126491, and the root is rounded to 11 bits.
        verifySays(diagnosisInHalves("graph g(%x = 0.001) { return mul(sqrt(%x), 8000.0) }", rowDevice()),
                   {"Inf born in sqrt, backward", "the gradient is 1265", "loss scale"});
    }

    void aConstantOrAnInputThatIsTooLargeIsBlamed()
    {
        verifySays(diagnosisInHalves("graph g(%x = 0.5) { return mul(%x, [1.0, 65536.0]) }"),
                   {"Inf born in mul", "65536"});
        verifySays(diagnosisInHalves("graph g(%x = [1.0, 1e5]) { return relu(%x) }"), {"Inf born in relu", "100000"});
        const auto graph = parseGraph("graph g(%x = 0.0) { return log(add(%x, 1e-12)) }");
        verifySays(modelIn(DType::Float16, graph->clone()).notices.at(0).c_str(), {"(1e-12) is 0 in float16"});
    }

    void diagnoseFollowsAutocastAndALossScale()
    {
        const auto diagnosis = [](std::string_view text, FloatMode mode, double lossScale) {
            const std::shared_ptr<const Graph> graph = parseGraph(text);
            const ConvertedModel model = convertFloats(graph, storedInputsOf(*graph), mode);
            Session session(model.graph, model.inputs, device("cpu"), {.lossScale = lossScale});
            const auto said = QString::fromStdString(toText(session.graph(), diagnose(session)).plain());
            return said;
        };
        constexpr FloatMode autocast{DType::Float16, true};
        const char* product = "graph g(%x = [3.0, 4.0], param %w = [1.0, 2.0]) { return exp(matmul(%x, %w)) }";
        verifySays(diagnosis(product, autocast, 0.125), {"No faults"});
        verifySays(diagnosis(product, autocast, 0.5), {"Inf born in matmul, backward", "overflows float16"});
        verifySays(diagnosis(product, autocast, 2), {"Inf born in exp, backward", "overflows float16"});
        verifySays(diagnosis("graph g(%x = [1e5, 1.0], param %w = [1e-3, 2.0]) { return matmul(%x, %w) }", autocast, 1),
                   {"Inf born in matmul, forward", "100000"});
        verifySays(diagnosis("graph g(param %w = 0.5) { return tanh(%w) }", {DType::Float16}, 65536),
                   {"loss scale", "65536", "overflows float16"});
    }

    void compareShowsWhereHalfPrecisionBreaks()
    {
        verifySays(comparisonWithHalves(doublesUntilItOverflows),
                   {"grow trip 15", "next is 65536 in the first run and inf", "float16 overflows beyond 65504"});
        verifySays(comparisonWithHalves("graph g(%x = [0.1, 0.7, 1.3]) { return tanh(sub(mul(%x, %x), 0.49)) }"),
                   {"The runs agree"});
        verifySays(comparisonWithHalves("graph g(%x = 1e-4) { %square = mul(%x, %x)  return %square }"),
                   {"square is", "underflows"});
        verifySays(
            comparisonWithHalves("graph g(%x = 1e-4) { %square = mul(%x, %x)  %y = div(%x, %square)  return %y }"),
            {"y is 10000", "They drift apart earlier", "underflows"});
    }

    void aMaskStaysOneAfterAnUpcast()
    {
        verifySays(comparisonWithHalves(R"(
            graph g(%x = [1.0, 2.0, 3.0], frozen param %mask = [0.0, 0.0, -3.4028235e38]) {
                return mul(softmax(cast(add(%x, %mask), to=float32)), %x) })"),
                   {"The runs agree"});
    }

    void aMaskOfTheLowestNumberIsNoDifference()
    {
        const auto attending = [](std::string_view scores) {
            return comparisonWithHalves(fmt::format(R"(
                graph g(%x = [1.0, 2.0, 3.0], frozen param %mask = [0.0, 0.0, -3.4028235e38]) {{
                    %masked = add({}, %mask)
                    return mul(softmax(%masked), %x) }})",
                                                    scores));
        };
        verifySays(attending("%x"), {"The runs agree"});
        // Halves lie 32 apart there, so the sum overflows.
        verifySays(attending("mul(%x, -10.0)"), {"masked[2]", "-inf in the second"});
    }

    void anInputsGradientIsNotBlamedOnANode()
    {
        verifySays(comparisonWithHalves("graph g(param %w = [0.001]) { return mul([40000.0, 40000.0], %w) }"),
                   {"at the end of the backward pass", "grad w[0] is 80000"});
        verifySays(comparisonWithHalves("graph g(frozen param %w = [0.001]) { return mul([40000.0, 40000.0], %w) }"),
                   {"The runs agree"});
    }

    void aDeferredBufferIsFilledOnceAndOnlyWhenRead()
    {
        int fills = 0;
        const Tensor tensor(Layout::rowMajor(DType::Int8, {2}),
                            deferOnHost(DType::Int8, 2, [&](std::span<std::byte> held) {
                                if (++fills == 1)
                                    fail("the disk is gone");
                                unpackElements(DType::Int8, "\x05\xFF", held);
                            }));
        QVERIFY(tensor.isOnHost() && !tensor.sliced(0, 1, 1).buffer()->isLoaded());
        VERIFY_ERROR(tensor.toInts(), "the disk is gone");
        QCOMPARE(tensor.toInts(), (Dims{5, -1}));
        QCOMPARE(tensor.at({0}), 5);
        QCOMPARE(fills, 2);
    }
};

const Registration<NarrowTypesTest> narrowTypesTest;

} // namespace backstep::test

#include "NarrowTypesTest.moc"
