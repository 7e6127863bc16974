#include "core/cpu/CpuDevice.h"
#include "tests/devices/Harness.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace backstep::test {

/// The CPU device's own float32 functions, and the promises of Precision::Exact.
class CpuMathTest : public QObject {
    Q_OBJECT

    using Limits = std::numeric_limits<float>;

    struct Function {
        const char* name;
        Primitive primitive;
        double (*reference)(double);
    };

    static constexpr std::array<Function, 8> functions{{{"exp", Primitive::Exp, ::exp},
                                                        {"expm1", Primitive::Expm1, ::expm1},
                                                        {"log", Primitive::Log, ::log},
                                                        {"log1p", Primitive::Log1p, ::log1p},
                                                        {"sin", Primitive::Sin, ::sin},
                                                        {"cos", Primitive::Cos, ::cos},
                                                        {"tanh", Primitive::Tanh, ::tanh},
                                                        {"erf", Primitive::Erf, ::erf}}};

    std::shared_ptr<Device> m_device = createCpuDevice();

    Tensor launch(const Kernel& kernel, const std::vector<Tensor>& tensors, Precision precision = Precision::Exact)
    {
        std::vector<Binding> bindings;
        bindings.reserve(tensors.size());
        for (const Tensor& tensor : tensors)
            bindings.push_back({tensor.buffer().get(), tensor.offset()});
        m_device->compile(kernel, precision)->launch(bindings);
        return tensors.back();
    }

    Tensor apply(const std::vector<Primitive>& chain, const Tensor& x)
    {
        Formula formula = formulaOver({x});
        for (const Primitive primitive : chain)
            formula.steps.push_back({primitive, x.dtype(), {countOf(formula.steps) - 1, -1, -1}});
        const Tensor result = Tensor::uninitialized(x.dtype(), x.sizes().vec());
        return launch(MapKernel{formula, {{countOf(chain), accessTo(result)}}}, {x, result});
    }

    Tensor sum(const Tensor& x, const Dims& axes)
    {
        Dims sizes = x.sizes().vec();
        for (const std::int64_t axis : axes)
            sizes[axis] = 1;
        return launch(ReduceKernel{Primitive::ReduceSum, formulaOver({x}), axes},
                      {x, Tensor::uninitialized(x.dtype(), sizes)});
    }

    Tensor product(const Tensor& a, const Tensor& b, Precision precision = Precision::Exact)
    {
        const MatMulKernel kernel{{}, a.sizes()[0], b.sizes()[1], a.sizes()[1], accessTo(a), accessTo(b)};
        return launch(kernel, {a, b, Tensor::uninitialized(a.dtype(), {kernel.m, kernel.n})}, precision);
    }

    Summary summary(const Tensor& x)
    {
        m_device->summarize(x);
        return m_device->takeSummaries().at(0);
    }

    static Tensor columnMajor(const Tensor& matrix) { return matrix.permuted({1, 0}).contiguous().permuted({1, 0}); }

    /// Every exponent and both signs, the edges of each function, and the floats nearest to multiples of pi/2.
    static Tensor hardArguments()
    {
        std::vector<double> values;
        for (const float edge : {0.F, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), 1.F,
                                 0.99999994F, 1.0000001F, 88.72283F, 88.72284F, 103.9F, 104.F, 1e5F, 100000.01F})
            values.insert(values.end(), {edge, -edge});
        for (std::uint64_t bits = 0; bits <= std::numeric_limits<std::uint32_t>::max(); bits += 65'521)
            values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
        for (int turn = 1; turn < 64'000; turn += 3)
            values.push_back(turn * std::numbers::pi / 2);
        return Tensor::fromDoubles(DType::Float32, {std::ssize(values)}, values);
    }

    static bool isWithinUlps(float actual, double exact, double ulps)
    {
        const auto rounded = static_cast<float>(exact);
        if (std::isnan(rounded))
            return std::isnan(actual);
        if (std::isinf(rounded) || exact == 0)
            return actual == rounded && std::signbit(actual) == std::signbit(rounded);
        const double ulp = std::max<double>(Limits::denorm_min(), std::ldexp(1.0, std::ilogb(exact) - 23));
        return std::abs(actual - exact) <= ulps * ulp;
    }

private slots:
    void functionsAreWithinThreeUlps()
    {
        const Tensor x = hardArguments();
        const std::int64_t count = x.count();
        for (const auto& [name, primitive, reference] : functions) {
            const Tensor y = apply({primitive}, x);
            for (std::int64_t i = 0; i < count; ++i) {
                const float argument = x.data<float>()[i];
                if (!isWithinUlps(y.data<float>()[i], reference(argument), 3))
                    QFAIL(fmt::format("{}({}) is {}, not {}", name, argument, y.data<float>()[i], reference(argument))
                              .c_str());
            }
        }
    }

    void tanhSaturatesWhereTheTrueValueRoundsToOne()
    {
        // Its gradient, 1 - tanh^2, is exactly zero from there on.
        const Dims sizes{4};
        const Tensor y = apply({Primitive::Tanh}, Tensor::fromDoubles(DType::Float32, sizes, {8.8, 9.0, 9.02, -50}));
        QVERIFY(y.toDoubles() == std::vector<double>({1 - 0x1p-24, 1 - 0x1p-24, 1, -1}));
    }

    void anElementIgnoresItsPlaceAndItsNeighbours()
    {
        const Tensor x = hardArguments().sliced(0, 0, 1300, 50);
        for (const Function& function : functions) {
            const Tensor whole = apply({function.primitive}, x.contiguous());
            QVERIFY2(sameBits(apply({function.primitive}, x), whole), function.name);
            for (const std::int64_t length : {1, 7, 16, 33, 513}) {
                const Tensor part = apply({function.primitive}, x.sliced(0, 653, length));
                QVERIFY2(sameBits(part, whole.sliced(0, 653, length)), function.name);
            }
        }
    }

    void fusingChangesNoBit()
    {
        const std::vector chain{Primitive::Tanh, Primitive::Exp, Primitive::Sin, Primitive::Log, Primitive::Atan};
        const Tensor x = randomReals(DType::Float32, {37, 29});
        Tensor stepped = x;
        for (const Primitive primitive : chain)
            stepped = apply({primitive}, stepped);
        QVERIFY(sameBits(apply(chain, columnMajor(x)), stepped));
    }

    void outputsMayOverwriteInputsThatOthersNeed()
    {
        const Tensor a = randomReals(DType::Float32, {1024});
        const Tensor b = randomReals(DType::Float32, {1024}, 2, 3);
        const Tensor oldA = apply({}, a);
        const Tensor negatedB = apply({Primitive::Neg}, b);
        Formula formula = formulaOver({a, b});
        formula.steps.push_back({Primitive::Neg, DType::Float32, {1, -1, -1}});
        launch(MapKernel{formula, {{2, accessTo(a)}, {0, accessTo(b)}}}, {a, b, a, b});
        QVERIFY(sameBits(a, negatedB));
        QVERIFY(sameBits(b, oldA));
    }

    void sumsAndSummariesIgnoreStrides()
    {
        const Tensor x = randomReals(DType::Float64, {70, 45});
        for (const Dims& axes : {Dims{0}, Dims{1}, Dims{0, 1}})
            QVERIFY(sameBits(sum(x, axes), sum(columnMajor(x), axes)));
        QVERIFY(summary(x) == summary(columnMajor(x)));
    }

    void float32SumsAreAccurateAndOverflow()
    {
        const Tensor tenths = Tensor::scalar(0.1F).broadcastTo({1 << 20, 2});
        QVERIFY(sum(tenths, {0}).at({0, 1}) == 0.1F * (1 << 20));
        QVERIFY(sum(tenths, {0, 1}).item() == 0.1F * (1 << 21));
        QVERIFY(sum(Tensor::full(DType::Float32, {2}, 3e38), {0}).item() == Limits::infinity());
    }

    void normsAreScaled()
    {
        for (const double size : {1e-310, 1e-200, 1e-30, 1e30, 1e200, 1e305})
            QVERIFY(std::abs(summary(Tensor::full(DType::Float64, {1600}, size)).norm / (40 * size) - 1) < 1e-12);
        for (const float size : {1e-44F, 1e-30F, 3e38F})
            QVERIFY(std::abs(summary(Tensor::full(DType::Float32, {1600}, size)).norm / (40.0 * size) - 1) < 1e-12);
    }

    void productsIgnoreStridesAndTiling()
    {
        const std::vector<std::array<std::int64_t, 3>> shapes{
            {1, 150, 70}, {2, 67, 9}, {13, 37, 300}, {250, 3, 5}, {40, 1, 33}};
        for (const DType dtype : {DType::Float32, DType::Float64}) {
            for (const auto& [m, n, k] : shapes) {
                const Tensor a = randomReals(dtype, {m, k});
                const Tensor b = randomReals(dtype, {k, n});
                const Tensor whole = product(a, b);
                QVERIFY(sameBits(product(columnMajor(a), columnMajor(b)), whole));
                QVERIFY(sameBits(product(b.permuted({1, 0}), a.permuted({1, 0})).permuted({1, 0}), whole));
                QVERIFY(sameBits(product(a.sliced(0, m - 1, 1), b), whole.sliced(0, m - 1, 1)));
                double corner = 0;
                for (std::int64_t p = 0; p < k; ++p)
                    corner += a.at({m - 1, p}) * b.at({p, n - 1});
                QVERIFY(std::abs(whole.at({m - 1, n - 1}) - corner) < (dtype == DType::Float32 ? 1e-4 : 1e-12));
            }
        }
    }

    void largeFastProductsAgreeAndKeepNaN()
    {
        Tensor a = randomReals(DType::Float32, {260, 257});
        Tensor b = randomReals(DType::Float32, {257, 258});
        a.writable<float>()[0] = 0;
        b.writable<float>()[0] = Limits::quiet_NaN();
        const std::vector<double> exact = product(a, b).toDoubles();
        QVERIFY(std::isnan(exact[0]));
        const auto agree = [](double x, double y) { return std::isnan(x) ? std::isnan(y) : std::abs(x - y) < 1e-3; };
        QVERIFY(std::ranges::equal(product(columnMajor(a), b, Precision::Fast).toDoubles(), exact, agree));
        QVERIFY(std::ranges::equal(product(a, columnMajor(b), Precision::Fast).toDoubles(), exact, agree));
    }
};

const Registration<CpuMathTest> cpuMathTest;

} // namespace backstep::test

#include "CpuMathTest.moc"
