#include "core/formats/onnx/Exporter.h"
#include "core/formats/onnx/Importer.h"
#include "core/formats/torch/aten/Aten.h"
#include "core/ir/Text.h"
#include "core/runtime/Executable.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <cmath>
#include <limits>

namespace backstep::test {
namespace {

using aten::Symbol;
using Numbers = std::vector<double>;

/// The result of the nodes that `make` appends, which read no input.
Tensor resultOfCalls(const QString& deviceName, const std::function<Symbol(const aten::Builder&)>& make)
{
    const auto graph = std::make_shared<Graph>();
    graph->root()->registerOutput(make(aten::Builder(graph->root())).value);
    return Executable(graph, device(deviceName)).run({}).at(0).tensor;
}

NamedTensors resultsAfterExport(const std::string& text, const Tensor& x)
{
    const NamedTensors inputs{{"x", x}};
    return Executable(importOnnx(exportOnnx(*parseGraph(text), inputs).bytes, {}), device("cpu")).run(inputs);
}

Numbers gradientInOnnx(const std::string& producer, const std::string& body, const Tensor& x)
{
    const std::string graph = fmt::format("g (float{} x) => (float y) {{ {} }}", formatDims(x.sizes()), body);
    const std::shared_ptr<const Graph> model =
        importOnnx(withFields(onnxBytes(graph), fmt::format("producer_name: '{}'", producer)), {});
    return findTensor(Executable(model, device("cpu")).differentiate({{"x", x}}).gradients, "x")->toDoubles();
}

} // namespace

/// What SpecialPointsTest cannot hold: random numbers, the conventions of ONNX files, and exports.
class FrameworkNumbersTest : public QObject {
    Q_OBJECT

private slots:
    void randomIntegersUseEveryBit_data() { addDeviceRows(); }
    void randomIntegersUseEveryBit()
    {
        QFETCH(QString, device);
        constexpr int bits = 62;
        constexpr int count = 2000;
        const Tensor drawn = resultOfCalls(device, [](const aten::Builder& builder) {
            return aten::call(builder, {"randint", {Symbol::ofInt(std::int64_t{1} << bits), Symbol::ofInts({count})}})
                .result;
        });
        const Dims integers = drawn.toInts();
        for (int bit = 0; bit < bits; ++bit) {
            const auto set = std::ranges::count_if(integers, [bit](std::int64_t x) { return (x >> bit) % 2 != 0; });
            // Five standard deviations are 112.
            QVERIFY2(std::abs(set - count / 2) < 112, fmt::format("bit {} is set in {}", bit, set).c_str());
        }
    }

    void uniformNumbersStayBelowTheirBound_data() { addDeviceRows(); }
    void uniformNumbersStayBelowTheirBound()
    {
        QFETCH(QString, device);
        for (const char* dtype : {"float16", "bfloat16"}) {
            for (const double low : {0.0, 0.75}) {
                const std::shared_ptr<const Graph> graph = parseGraph(fmt::format(
                    "graph g() {{\n %y = random_uniform(shape=[20000], dtype=\"{}\", low={:.2f})\n return %y\n}}",
                    dtype, low));
                const std::shared_ptr<const Graph> exported = importOnnx(exportOnnx(*graph, {}).bytes, {});
                for (const auto& model : {graph, exported}) {
                    const Numbers drawn = Executable(model, test::device(device)).run({}).at(0).tensor.toDoubles();
                    QVERIFY(std::ranges::min(drawn) >= low);
                    QVERIFY2(std::ranges::max(drawn) < 1 && std::ranges::max(drawn) > 0.99, dtype);
                }
            }
        }
    }

    void anExportedDrawKeepsItsHalfPrecision()
    {
        const Tensor like = Tensor::full(DType::Float16, {20000}, 0);
        const Tensor drawn =
            resultsAfterExport("graph g(%x) {\n %y = random_uniform_like(%x)\n return %y\n}", like)[0].tensor;
        QCOMPARE(drawn.dtype(), DType::Float16);
        QVERIFY(std::ranges::max(drawn.toDoubles()) < 1);
    }

    void aUniformFloat64HasMoreBitsThanAFloat32()
    {
        const auto text = "graph g() {\n %y = random_uniform(shape=[100], dtype=\"float64\")\n return %y\n}";
        const Numbers drawn = Executable(parseGraph(text), device("cpu")).run({}).at(0).tensor.toDoubles();
        const auto odd = std::ranges::count_if(drawn, [](double x) { return std::fmod(x * 0x1p53, 2) == 1; });
        QVERIFY(odd > 25 && odd < 75);
    }

    // The expected gradients are those of PyTorch 2.16 and TensorFlow 2.22.
    void anOnnxFileFollowsItsProducer()
    {
        const Tensor x = Tensor::fromDoubles(DType::Float32, {2}, {0, 4});
        const std::string zero = "zero = Constant<value = float {0}>() ";
        QCOMPARE(gradientInOnnx("pytorch", zero + "c = Clip(x, zero) y = Sqrt(c)", x), (Numbers{0, 0.25}));
        QCOMPARE(gradientInOnnx("pytorch", zero + "y = Max(x, zero)", x), (Numbers{0.5, 1}));
        QCOMPARE(gradientInOnnx("tf2onnx", zero + "y = Max(x, zero)", x), (Numbers{1, 1}));
        const std::string guarded = zero + "p = Greater(x, zero) r = Sqrt(x) y = Where(p, r, zero)";
        QCOMPARE(gradientInOnnx("tf2onnx", guarded, x), (Numbers{0, 0.25}));
        QVERIFY(std::isnan(gradientInOnnx("pytorch", guarded, x).front()));
        const Tensor singular = Tensor::fromDoubles(DType::Float32, {2, 2}, {1, 2, 2, 4});
        QCOMPARE(gradientInOnnx("pytorch", "y = Det(x)", singular), (Numbers{0, 0, 0, 0}));
    }

    void anUnknownConventionIsRefused()
    {
        const auto text = "graph g() {\n %y = sqrt(2.0, convention=\"theano\")\n return %y\n}";
        VERIFY_ERROR(Executable(parseGraph(text), device("cpu")).run({}), "theano");
    }

    void anExportedLogDeterminantKeepsItsRange()
    {
        // The first has its elements on the other diagonal, which takes 33 swaps of rows. The last is singular.
        constexpr std::int64_t size = 66;
        Numbers elements(3 * size * size);
        for (std::int64_t row = 0; row < size; ++row) {
            elements[row * size + size - 1 - row] = 0.1;
            elements[(size + row) * size + row] = 100;
            elements[(2 * size + row) * size + row] = row == 5 ? 0 : 1;
        }
        const NamedTensors results =
            resultsAfterExport("graph g(%x) {\n %s, %l = log_determinant(%x)\n return %s, %l\n}",
                               Tensor::fromDoubles(DType::Float32, {3, size, size}, elements));
        QCOMPARE(results.at(0).tensor.toDoubles(), (Numbers{-1, 1, 0}));
        const Numbers logarithms = results.at(1).tensor.toDoubles();
        QVERIFY(std::abs(logarithms[0] - size * std::log(0.1)) < 1e-3);
        QVERIFY(std::abs(logarithms[1] - size * std::log(100)) < 1e-3);
        QCOMPARE(logarithms[2], -std::numeric_limits<double>::infinity());
    }

    void exportedFunctionsKeepTheirDigits()
    {
        const Tensor x = Tensor::fromDoubles(DType::Float32, {4}, {0x1p13, 0x1p26, 1e5, 6});
        const NamedTensors results = resultsAfterExport(
            "graph g(%x) {\n %a = log(%x, base=2.0)\n %b = log(%x, base=10.0)\n %c = erfc(%x)\n return %a, %b, %c\n}",
            x);
        QVERIFY(results.at(0).tensor.at({0}) == 13 && results.at(0).tensor.at({1}) == 26);
        QVERIFY(results.at(1).tensor.at({2}) == 5);
        QVERIFY(std::abs(results.at(2).tensor.at({3}) / std::erfc(6.0) - 1) < 1e-5);
    }
};

const Registration<FrameworkNumbersTest> frameworkNumbersTest;

} // namespace backstep::test

#include "FrameworkNumbersTest.moc"
