#include "core/cpu/CpuDevice.h"
#include "core/ir/Text.h"
#include "core/jit/JitFunction.h"
#include "core/ops/Operator.h"
#include "core/primitives/Backpropagation.h"
#include "core/primitives/Complex.h"
#include "core/runtime/Executable.h"
#include "core/runtime/machine/Explanation.h"
#include "tests/ops/Cases.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <cmath>
#include <numeric>
#include <random>

namespace backstep::test {

/// What the recorded cases cannot show of linear algebra: large and degenerate matrices, vectors whose signs are free,
/// second derivatives, loops, and the causes of NaNs.
class MatricesTest : public QObject {
    Q_OBJECT

    static Tensor noise(DType dtype, const Dims& sizes, int seed = 1)
    {
        std::mt19937 random(seed);
        std::vector<double> values(elementCount(sizes));
        std::ranges::generate(values, [&] { return static_cast<double>(random() % 2001) / 1000 - 1; });
        return Tensor::fromDoubles(dtype, sizes, values);
    }

    /// `body` reads %x and its transpose %t, and returns.
    static std::shared_ptr<const Graph> graphOf(const QString& body)
    {
        return parseGraph("graph g(%x) { %t = swap_axes(%x) " + body.toStdString() + " }");
    }

    static NamedTensors resultsOf(const QString& body, const Tensor& x, const std::shared_ptr<Device>& on)
    {
        return Executable(graphOf(body), on).run({{"x", x}});
    }

    /// Relative to the largest element of `expected`. NaN if there is one.
    static double largestError(const Tensor& actual, const Tensor& expected)
    {
        const std::vector<double> ours = actual.toDoubles();
        const std::vector<double> theirs = expected.toDoubles();
        double error = actual.sizes() == expected.sizes() ? 0 : NAN;
        double scale = 1e-300;
        for (std::size_t position = 0; position < ours.size() && !std::isnan(error); ++position) {
            const double difference = std::abs(ours[position] - theirs[position]);
            error = difference <= error ? error : difference;
            scale = std::max(scale, std::abs(theirs[position]));
        }
        return error / scale;
    }

    /// Each returns pairs that mathematics says are equal.
    static std::map<QString, QString> identities()
    {
        return {
            {"svd", "%s, %u, %v = svd(%x)  %g = matmul(%v, swap_axes(%v))"
                    "return matmul(mul(%u, %s), %v), identity(%x), %g, eye_like(%g), svd(%x), %s"},
            {"qr",
             "%q, %r = qr(%x)  %g = gemm(%q, %q, transA=1)  return matmul(%q, %r), identity(%x), %g, eye_like(%g)"},
            {"lu", "%f, %pivots = lu(%x)  %p, %l, %u = lu_unpack(%f, %pivots)"
                   "return matmul(%p, matmul(%l, %u)), identity(%x)"},
            {"eigh", "%a = matmul(%x, %t)  %w, %v = eigh(%a)  return gemm(mul(%v, %w), %v, transB=1), %a"},
            {"cholesky", "%g = matmul(%x, %t)  %a = add(%g, eye_like(%g))  %l = cholesky(%a)"
                         "return gemm(%l, %l, transB=1), %a"},
            {"solve", "%g = matmul(%x, %t)  %a = add(%g, eye_like(%g))"
                      "return matmul(%a, solve(%a, %x, matrices=1)), identity(%x)"},
        };
    }

    /// The derivative of this order, along `directionAt`, of a sum that owes nothing to the signs of vectors.
    static prim::Expr derivativeOf(const QString& op, prim::Expr x, int order)
    {
        prim::Trace& trace = x.trace();
        const int first = trace.size();
        prim::Expr loss;
        if (order > 1) {
            loss = derivativeOf(op, x, order - 1);
        } else {
            const Operator& definition = *findOperator(op.toStdString());
            const bool isSymmetric = op == "eigh" || op == "cholesky" || op == "matrix_sqrt";
            const prim::Expr a = isSymmetric ? matmul(x, swapAxes(x, 0, 1)) : x;
            const Attributes attributes;
            loss = scalarLike(x, 0);
            for (const prim::Expr y :
                 definition.compute(Call(definition, attributes, trace, {a}, countOf(definition.outputs)))) {
                if (isFloat(y.dtype()))
                    loss = loss + sumTo(realPart(y * conjugate(y)) * directionAt(realPart(y)), {});
            }
        }
        if (order == 0)
            return loss;
        prim::Backpropagation backpropagation(trace, first, first);
        backpropagation.want(x, {});
        backpropagation.run({loss}, {scalarLike(x, 1)});
        return sumTo(backpropagation.gradientOf(x) * directionAt(x), {});
    }

    static prim::Expr directionAt(prim::Expr x) { return sin(cast(iota(x.trace(), x.sizes()), x.dtype()) + 1); }

    static QString causeFor(const QString& node, const std::string& operand, Pass pass)
    {
        const auto graph = parseGraph("graph g(%covariance) { " + node.toStdString() + " return %y }");
        return explainNonFinite(*graph->root()->outputs().front()->node(), {parseTensor(operand)}, pass, *device("cpu"))
            .c_str();
    }

private slots:
    void factorsMultiplyBack_data()
    {
        QTest::addColumn<QString>("device");
        QTest::addColumn<QString>("body");
        for (const auto& [name, body] : identities()) {
            QTest::addRow("cpu %s", qPrintable(name)) << "cpu" << body;
            if (name == "lu" || name == "cholesky" || name == "solve")
                QTest::addRow("vulkan %s", qPrintable(name)) << "vulkan" << body;
        }
    }
    void factorsMultiplyBack()
    {
        QFETCH(const QString, device);
        QFETCH(const QString, body);
        for (const DType dtype : {DType::Float32, DType::Float64}) {
            const Tensor rows = noise(dtype, {1, 70}).broadcastTo({110, 70});
            for (const Tensor& x :
                 {noise(dtype, {70, 110}), noise(dtype, {110, 70}), rows, Tensor::full(dtype, {100, 100}, 1)}) {
                const NamedTensors pairs = resultsOf(body, x, test::device(device));
                for (std::size_t first = 0; first < pairs.size(); first += 2) {
                    const double error = largestError(pairs[first].tensor, pairs[first + 1].tensor);
                    QVERIFY2(error < (dtype == DType::Float32 ? 2e-3 : 1e-11), qPrintable(QString::number(error)));
                }
            }
        }
    }

    void aSystemMayHaveHundredsOfRowsOnAnyNumberOfThreads()
    {
        const Tensor x = noise(DType::Float64, {300, 300});
        for (const QString name : {"solve", "svd"}) {
            const NamedTensors alone = resultsOf(identities().at(name), x, createCpuDevice(1));
            QVERIFY(largestError(alone[0].tensor, alone[1].tensor) < 1e-11);
            QVERIFY(sameBits(alone[0].tensor, resultsOf(identities().at(name), x, createCpuDevice(3))[0].tensor));
        }
    }

    /// From 256 rows on, float32 is not widened. Its errors go with the norm, which is up to 260 times an element.
    void aLargeSvdInFloat32CopesWithLowRankAndEqualValues()
    {
        const Tensor x = noise(DType::Float32, {260, 260});
        const Tensor rotation = resultsOf("%q, %r = qr(%x) return %q", x, device("cpu")).front().tensor;
        for (const Tensor& matrix :
             {x, rotation, x.sliced(0, 0, 1).broadcastTo(x.sizes()), Tensor::full(x.dtype(), {260, 260}, 1)}) {
            const NamedTensors pairs = resultsOf(identities().at("svd"), matrix, device("cpu"));
            for (std::size_t first = 0; first < pairs.size(); first += 2)
                QVERIFY(largestError(pairs[first].tensor, pairs[first + 1].tensor) < 260 * 1e-5);
        }
    }

    void bothDerivativesMatchFiniteDifferences_data()
    {
        QTest::addColumn<QString>("op");
        QTest::addColumn<Dims>("sizes");
        for (const char* op : {"svd", "qr", "lu", "pinv"}) {
            QTest::addRow("tall %s", op) << op << Dims{4, 3};
            QTest::addRow("wide %s", op) << op << Dims{2, 4};
        }
        for (const char* op : {"svd", "eig", "eigh", "cholesky", "inverse", "det", "log_determinant", "matrix_exp",
                               "matrix_sqrt", "polar_decomposition"})
            QTest::newRow(op) << op << Dims{3, 3};
    }
    void bothDerivativesMatchFiniteDifferences()
    {
        QFETCH(const QString, op);
        QFETCH(const Dims, sizes);
        constexpr double step = 1e-6;
        const auto valueAt = [&](double distance, int order) {
            const auto function = [&](prim::Trace&, const std::vector<prim::Expr>& given) {
                return std::vector{derivativeOf(op, given[0] + distance * directionAt(given[0]), order)};
            };
            return JitFunction(*device("cpu"), function)({noise(DType::Float64, sizes)}).front().item();
        };
        for (const int order : {1, 2}) {
            const double slope = (valueAt(step, order - 1) - valueAt(-step, order - 1)) / (2 * step);
            QVERIFY2(std::abs(valueAt(0, order) - slope) < 1e-5 * (1 + std::abs(slope)),
                     qPrintable(QString::number(order)));
        }
    }

    void aFilterStaysOnTheDevice()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(R"(graph filter(%x) {
            %noise = add(matmul(%x, swap_axes(%x)), f32[4,4]{1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1})
            %trips, %last, %loss = while(0, %noise, 0.0) {
                cond(%t, %p, %sum) { return less(%t, 12) }
                body(%t, %p, %sum) {
                    %s = add(%p, %noise)
                    %sign, %volume = log_determinant(cholesky(%s, checked=1))
                    %best, %places = top_k(%p, [2])
                    %next = add(sub(%p, matmul(%p, solve(%s, %p, checked=1))), %noise)
                    return add(%t, 1), %next, add(%sum, add(reduce_sum(%volume, keepdims=0), reduce_sum(%best, keepdims=0)))
                }
            }
            return %loss
        })");
        const NamedTensors inputs{{"x", noise(DType::Float32, {3, 4, 4})}};
        const auto gradientOn = [&](const QString& name, Precision precision) {
            return Executable(graph, device(name), {}, precision).differentiate(inputs).gradients.front().tensor;
        };
        const std::int64_t fallbacks = device("vulkan")->counters().cpuFallbacks;
        const Tensor stepped = gradientOn("cpu", Precision::Exact);
        QVERIFY(largestError(gradientOn("cpu", Precision::Fast), stepped) < 1e-5);
        QVERIFY(largestError(gradientOn("vulkan", Precision::Fast), stepped) < 1e-5);
        QCOMPARE(device("vulkan")->counters().cpuFallbacks, fallbacks);
    }

    void longRowsAreSortedStably_data() { addDeviceRows(); }
    void longRowsAreSortedStably()
    {
        QFETCH(const QString, device);
        const Tensor x = noise(DType::Float32, {1, 5000});
        const std::vector<double> values = x.toDoubles();
        Dims order(values.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](std::int64_t position) { return values[position]; });
        for (const int k : {20, 5000}) {
            const QString body = QString("%y, %places = top_k(%x, [%1]) return %places").arg(k);
            QCOMPARE(resultsOf(body, x, test::device(device)).front().tensor.toInts(),
                     Dims(order.begin(), order.begin() + k));
        }
    }

    void aCauseNamesTheOperandAndItsValues()
    {
        const auto says = [](const QString& cause, const char* start) { return cause.startsWith(start); };
        QVERIFY(says(causeFor("%y, %u, %v = svd(%covariance)", "f32[3,3] 0 2 0 2 0 0 0 0 5", Pass::Backward),
                     "Singular values 2 and 3 are equal: both are 2 in 'covariance'."));
        QVERIFY(says(causeFor("%y, %v = eigh(%covariance)", "f32[2,2,2] 1 0 0 2 3 0 0 3", Pass::Backward),
                     "Eigenvalues 1 and 2 are equal: both are 3 in 'covariance'[1]."));
        QVERIFY(says(causeFor("%y = inverse(%covariance)", "f32[2,2] 1 2 2 4", Pass::Forward),
                     "The matrix 'covariance' has rank 1 of 2: its largest singular value is 5,"));
        QCOMPARE(causeFor("%y = inverse(%covariance)", "f32[2,2] 1 2 2 5", Pass::Forward), "");
        QCOMPARE(causeFor("%y = cholesky(%covariance)", "f32[2,2] 1 2 nan 5", Pass::Forward), "");
        VERIFY_ERROR(resultsOf("return cholesky(%x, checked=1)", parseTensor("f32[2,2] 1 1.03 1.03 1"), device("cpu")),
                     "order 2 is not positive definite. The matrix 'x' has the eigenvalue -0.03.");
    }
};

const Registration<MatricesTest> matricesTest;

} // namespace backstep::test

#include "MatricesTest.moc"
