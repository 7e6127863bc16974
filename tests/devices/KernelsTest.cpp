#include "tests/devices/Harness.h"

#include <cmath>

namespace backstep::test {
namespace {

constexpr DType f32 = DType::Float32;
constexpr DType i64 = DType::Int64;
/// More than one thread may loop on lavapipe.
constexpr std::int64_t pastLoopCap = 70001;

Dims replaced(Dims values, std::int64_t axis, std::int64_t value)
{
    values[axis] = value;
    return values;
}

/// The row-major position, in `targetSizes`, of each element of `sizes` moved to 0 along `axes`.
Dims projectedPositions(const Dims& sizes, const Dims& targetSizes, const Dims& axes)
{
    Dims strides = rowMajorStrides(targetSizes);
    for (const std::int64_t axis : axes)
        strides[axis] = 0;
    Dims positions;
    forEachOffset(sizes, strides, 0, [&](std::int64_t position) { positions.push_back(position); });
    return positions;
}

template <typename Combine>
Tensor referenceReduction(const Tensor& input, const Dims& axes, double identity, Combine combine)
{
    Dims sizes = input.sizes().vec();
    for (const std::int64_t axis : axes)
        sizes[axis] = 1;
    std::vector<double> totals(elementCount(sizes), identity);
    const std::vector<double> values = input.toDoubles();
    const Dims targets = projectedPositions(input.sizes().vec(), sizes, axes);
    for (std::size_t index = 0; index < values.size(); ++index)
        totals[targets[index]] = combine(totals[targets[index]], values[index]);
    return Tensor::fromDoubles(input.dtype(), sizes, totals);
}

Tensor referenceScan(const Tensor& input, int axis)
{
    std::vector<double> sums = input.toDoubles();
    const std::int64_t stride = rowMajorStrides(input.sizes())[axis];
    for (std::int64_t index = 0; index < std::ssize(sums); ++index) {
        if (index / stride % input.sizes()[axis] > 0)
            sums[index] += sums[index - stride];
    }
    return Tensor::fromDoubles(input.dtype(), input.sizes().vec(), sums);
}

/// Of [batch, m, k] and [batch, k, n].
Tensor referenceProduct(const Tensor& left, const Tensor& right)
{
    const Dims sizes{left.sizes()[0], left.sizes()[1], right.sizes()[2]};
    const std::int64_t depth = left.sizes()[2];
    const std::vector<double> a = left.toDoubles();
    const std::vector<double> b = right.toDoubles();
    std::vector<double> sums(elementCount(sizes));
    for (std::int64_t index = 0; index < std::ssize(sums); ++index) {
        const std::int64_t row = index / sizes[2];
        const std::int64_t column = row / sizes[1] * depth * sizes[2] + index % sizes[2];
        const std::int64_t width = sizes[2];
        for (std::int64_t k = 0; k < depth; ++k)
            sums[index] += a[row * depth + k] * b[column + k * width];
    }
    return Tensor::fromDoubles(left.dtype(), sizes, sums);
}

Tensor multiplyMatrices(const Tensor& left, const Tensor& right)
{
    const MatMulKernel kernel{{left.sizes()[0]}, left.sizes()[1], right.sizes()[2],
                              left.sizes()[2],   accessTo(left),  accessTo(right)};
    return compute(rowDevice(), kernel, {left, right}, left.dtype(), {kernel.batch[0], kernel.m, kernel.n});
}

Indexing indexingOf(const Tensor& indexed, const Tensor& index, int axis)
{
    return {index.sizes().vec(), axis, indexed.sizes()[axis], accessTo(indexed), accessTo(index)};
}

/// The row-major position in `indexed` that each index names.
Dims indexedPositions(const Tensor& indexed, const Tensor& index, int axis)
{
    Dims positions = projectedPositions(index.sizes().vec(), indexed.sizes().vec(), {axis});
    const Dims indices = index.toInts();
    const std::int64_t size = indexed.sizes()[axis];
    const std::int64_t stride = rowMajorStrides(indexed.sizes())[axis];
    for (std::size_t at = 0; at < positions.size(); ++at)
        positions[at] += (indices[at] + size) % size * stride;
    return positions;
}

Tensor gather(const Tensor& indexed, const Tensor& index, int axis)
{
    return compute(rowDevice(), GatherKernel{indexingOf(indexed, index, axis)}, {indexed, index}, indexed.dtype(),
                   index.sizes().vec());
}

/// On the host device, this changes `indexed` itself.
Tensor scatter(const Tensor& indexed, const Tensor& index, const Tensor& values, int axis, Combine combine)
{
    Device& device = rowDevice();
    const Tensor target = device.upload(indexed);
    launch(device, ScatterKernel{indexingOf(indexed, index, axis), accessTo(values), combine},
           {device.upload(index), device.upload(values), target});
    device.checkFaults();
    return device.download(target);
}

} // namespace

/// Each kind of kernel against plain loops.
class KernelsTest : public QObject {
    Q_OBJECT

private slots:
    void mapFollowsStridesAndBroadcasts_data() { addDeviceRows(); }
    void mapFollowsStridesAndBroadcasts()
    {
        for (const Dims& sizes : std::vector<Dims>{{}, {1}, {67}, {5, 1, 9}, {2, 3, 2, 3, 2, 5}}) {
            const Tensor left = randomIntegers(f32, sizes);
            const Tensor right = randomReals(f32, sizes.empty() ? sizes : Dims{sizes.back()}).broadcastTo(sizes);
            Formula formula = formulaOver({left, right});
            formula.steps.insert(formula.steps.end(), {{Primitive::Iota, i64},
                                                       {Primitive::Cast, f32, {2, -1, -1}},
                                                       {Primitive::Add, f32, {0, 3, -1}},
                                                       {Primitive::Mul, f32, {4, 1, -1}}});
            std::vector<double> expected = left.toDoubles();
            const std::vector<double> factors = right.toDoubles();
            for (int index = 0; index < countOf(expected); ++index)
                expected[index] = (expected[index] + index) * factors[index];
            for (const Tensor& strided : inSeveralLayouts(left)) {
                formula.inputs[0] = accessTo(strided);
                VERIFY_MATCH(evaluate(rowDevice(), formula, {strided, right}),
                             Tensor::fromDoubles(f32, sizes, expected));
            }
        }
    }

    void mapWritesInPlaceAndIntoSlices_data() { addDeviceRows(); }
    void mapWritesInPlaceAndIntoSlices()
    {
        Device& device = rowDevice();
        const Tensor values = device.upload(tensorOf<float>({1, -2, 3}));
        const Tensor flags = device.upload(Tensor::full(DType::Bool, {7}, 1));
        const Tensor everyOther = flags.sliced(0, 5, 3, -2);
        Formula formula = formulaOver({values});
        formula.steps.insert(formula.steps.end(),
                             {{Primitive::Neg, f32, {0, -1, -1}}, {Primitive::Less, DType::Bool, {0, 1, -1}}});
        launch(device, MapKernel{formula, {{1, accessTo(values)}, {2, accessTo(everyOther)}}},
               {values, values, everyOther});
        VERIFY_MATCH(device.download(values), tensorOf<float>({-1, 2, -3}));
        VERIFY_MATCH(device.download(flags), tensorOf<bool>({true, false, true, true, true, false, true}));
    }

    void mapCoversMoreThan65535Workgroups_data() { addDeviceRows(); }
    void mapCoversMoreThan65535Workgroups()
    {
        const std::int64_t count = 65536 * 64 + 3;
        const Formula formula{{count}, {}, {{Primitive::Iota, i64}, {Primitive::Cast, DType::Int32, {0, -1, -1}}}};
        std::vector<std::int32_t> expected(count);
        std::iota(expected.begin(), expected.end(), 0);
        QVERIFY(sameBits(evaluate(rowDevice(), formula, {}), tensorOf(expected)));
    }

    void algebraIsNotSimplified_data() { addDeviceRows(); }
    void algebraIsNotSimplified()
    {
        const Tensor x = Tensor::fromDoubles(f32, {4}, {infinity, notANumber, 1e10, 1 + 0x1p-12});
        const auto result = [&](double constant, std::initializer_list<ScalarOp> steps) {
            Formula formula = formulaOver({x});
            formula.steps.push_back({.primitive = Primitive::Constant, .real = constant});
            formula.steps.insert(formula.steps.end(), steps);
            return evaluate(rowDevice(), formula, {x});
        };
        const Tensor zeroWhereFinite = Tensor::fromDoubles(f32, {4}, {notANumber, notANumber, 0, 0});
        VERIFY_MATCH(result(0, {{Primitive::Mul, f32, {0, 1, -1}}}), zeroWhereFinite);
        VERIFY_MATCH(result(0, {{Primitive::Sub, f32, {0, 0, -1}}}), zeroWhereFinite);
        VERIFY_MATCH(result(1e-9, {{Primitive::Add, f32, {1, 0, -1}}, {Primitive::Sub, f32, {2, 0, -1}}}),
                     zeroWhereFinite);
        // A fused multiply-add would keep the square's last term, 2^-24.
        QCOMPARE(result(1, {{Primitive::Mul, f32, {0, 0, -1}}, {Primitive::Sub, f32, {2, 1, -1}}}).at({3}), 0x1p-11);
    }

    void fusionChangesNoBit_data() { addDeviceRows(); }
    void fusionChangesNoBit()
    {
        const Tensor input = randomReals(f32, {9, 700}, -2, 2);
        Formula formula = formulaOver({input});
        Tensor stepped = input;
        for (const Primitive primitive : {Primitive::Mul, Primitive::Sin, Primitive::Add, Primitive::Tanh,
                                          Primitive::Div, Primitive::Exp, Primitive::Sub}) {
            const bool isBinary = primitive >= Primitive::Add;
            formula.steps.push_back({primitive, f32, {countOf(formula.steps) - 1, isBinary ? 0 : -1, -1}});
            stepped = applyPrimitive(rowDevice(), primitive, f32,
                                     isBinary ? std::vector{stepped, input} : std::vector{stepped});
        }
        for (const Tensor& strided : inSeveralLayouts(input)) {
            formula.inputs[0] = accessTo(strided);
            QVERIFY(sameBits(evaluate(rowDevice(), formula, {strided}), stepped));
            for (const std::int64_t axis : {0, 1}) {
                const Tensor fused = compute(rowDevice(), ReduceKernel{Primitive::ReduceSum, formula, {axis}},
                                             {strided}, f32, replaced(formula.sizes, axis, 1));
                QVERIFY(sameBits(fused, reduce(rowDevice(), Primitive::ReduceSum, stepped, {axis})));
            }
        }
    }

    void stridesChangeNoBit_data() { addDeviceRows(); }
    void stridesChangeNoBit()
    {
        const Tensor input = randomReals(f32, {2, 40, 300});
        const Tensor right = randomReals(f32, {2, 300, 33});
        const auto results = [&](const Tensor& x) {
            return std::vector{
                reduce(rowDevice(), Primitive::ReduceSum, x, {0, 1, 2}),
                reduce(rowDevice(), Primitive::ReduceSum, x, {0, 2}),
                compute(rowDevice(), ScanKernel{x.sizes().vec(), 2, accessTo(x)}, {x}, f32, x.sizes().vec()),
                multiplyMatrices(x, right), multiplyMatrices(x.sliced(1, 0, 1), right)};
        };
        const std::vector<Tensor> expected = results(input);
        for (const Tensor& strided : inSeveralLayouts(input))
            QVERIFY(std::ranges::equal(results(strided), expected, sameBits));
    }

    void sums_data() { addDeviceRows(); }
    void sums()
    {
        const std::vector<std::pair<Dims, Dims>> cases{
            {{1}, {0}},       {{17}, {0}},      {{3, 5, 7}, {1}},     {{3, 5, 7}, {0, 2}},
            {{600, 70}, {0}}, {{3, 4097}, {1}}, {{pastLoopCap}, {0}}, {{2, 3, 2, 3, 2, 3}, {0, 1, 2, 3, 5}}};
        for (const auto& [sizes, axes] : cases) {
            const Tensor input = randomIntegers(f32, sizes);
            const Tensor expected = referenceReduction(input, axes, 0, std::plus<>());
            for (const Tensor& strided : inSeveralLayouts(input))
                VERIFY_MATCH(reduce(rowDevice(), Primitive::ReduceSum, strided, axes), expected);
        }
        // Added one by one, float32 would stall at 2^24.
        const Tensor ones = Tensor::scalar(1.0F).broadcastTo({20'000'000});
        QCOMPARE(reduce(rowDevice(), Primitive::ReduceSum, ones, {0}).item(), 2e7);
    }

    void everyReductionOfEveryType_data() { addDeviceRows(); }
    void everyReductionOfEveryType()
    {
        const auto larger = [](double x, double y) { return std::max(x, y); };
        const auto smaller = [](double x, double y) { return std::min(x, y); };
        for (const DType dtype : {DType::Bool, DType::Int32, i64, f32, DType::Float64}) {
            const Tensor input = randomIntegers(dtype, {40, 5});
            VERIFY_MATCH(reduce(rowDevice(), Primitive::ReduceMax, input, {1}),
                         referenceReduction(input, {1}, -infinity, larger));
            VERIFY_MATCH(reduce(rowDevice(), Primitive::ReduceMin, input, {1}),
                         referenceReduction(input, {1}, infinity, smaller));
            if (dtype == DType::Bool)
                continue;
            VERIFY_MATCH(reduce(rowDevice(), Primitive::ReduceSum, input, {0}),
                         referenceReduction(input, {0}, 0, std::plus<>()));
            VERIFY_MATCH(reduce(rowDevice(), Primitive::ReduceProduct, input, {1}),
                         referenceReduction(input, {1}, 1, std::multiplies<>()));
        }
    }

    void reductionsOverNothingGiveTheIdentity_data() { addDeviceRows(); }
    void reductionsOverNothingGiveTheIdentity()
    {
        const auto overNothing = [](Primitive primitive, DType dtype) {
            return reduce(rowDevice(), primitive, Tensor::uninitialized(dtype, {3, 0}), {1}).at({2, 0});
        };
        QCOMPARE(overNothing(Primitive::ReduceSum, f32), 0);
        QCOMPARE(overNothing(Primitive::ReduceProduct, i64), 1);
        QCOMPARE(overNothing(Primitive::ReduceMax, f32), -infinity);
        QCOMPARE(overNothing(Primitive::ReduceMin, DType::Float64), infinity);
        QCOMPARE(overNothing(Primitive::ReduceMax, DType::Int32), -0x1p31);
        QCOMPARE(overNothing(Primitive::ReduceMax, DType::Bool), 0);
        QCOMPARE(overNothing(Primitive::ReduceMin, DType::Bool), 1);
    }

    void reductionsKeepANan_data() { addDeviceRows(); }
    void reductionsKeepANan()
    {
        for (const int position : {0, 77, 4999}) {
            Tensor input = randomReals(f32, {5000});
            input.writable<float>()[position] = std::nanf("");
            for (const Primitive primitive :
                 {Primitive::ReduceSum, Primitive::ReduceProduct, Primitive::ReduceMax, Primitive::ReduceMin})
                QVERIFY(std::isnan(reduce(rowDevice(), primitive, input, {0}).item()));
        }
    }

    void scans_data() { addDeviceRows(); }
    void scans()
    {
        const std::vector<std::tuple<DType, Dims, int>> cases{
            {f32, {1}, 0}, {i64, {3, 5, 7}, 1}, {DType::Float64, {257, 3}, 0}, {f32, {2, pastLoopCap}, 1}};
        for (const auto& [dtype, sizes, axis] : cases) {
            const Tensor input = randomIntegers(dtype, sizes);
            const Tensor expected = referenceScan(input, axis);
            for (const Tensor& x : inSeveralLayouts(input))
                VERIFY_MATCH(compute(rowDevice(), ScanKernel{sizes, axis, accessTo(x)}, {x}, dtype, sizes), expected);
        }
    }

    void matrixProducts_data() { addDeviceRows(); }
    void matrixProducts()
    {
        // Batch, m, k, n.
        const std::vector<std::pair<DType, Dims>> cases{{f32, {1, 1, 1, 1}},
                                                        {f32, {1, 1, 64, 70}},
                                                        {f32, {3, 33, 17, 65}},
                                                        {f32, {2, 9, 0, 9}},
                                                        {f32, {1, 1, pastLoopCap, 1}},
                                                        {f32, {1, 8, pastLoopCap, 8}},
                                                        {DType::Float64, {2, 9, 9, 35}},
                                                        {DType::Float64, {1, 40, 5, 2}},
                                                        {DType::Int32, {1, 8, 3, 9}},
                                                        {i64, {2, 10, 11, 12}},
                                                        {i64, {1, 2, 3, 4}}};
        for (const auto& [dtype, shape] : cases) {
            const Tensor left = randomIntegers(dtype, {shape[0], shape[1], shape[2]});
            const Tensor right =
                randomIntegers(dtype, {shape[2], shape[3]}).broadcastTo({shape[0], shape[2], shape[3]});
            const Tensor expected = referenceProduct(left, right);
            VERIFY_MATCH(multiplyMatrices(left, right), expected);
            VERIFY_MATCH(multiplyMatrices(inSeveralLayouts(left)[1], inSeveralLayouts(right)[2]), expected);
        }
    }

    void matrixProductsSpreadInfAndNanNoFurther_data() { addDeviceRows(); }
    void matrixProductsSpreadInfAndNanNoFurther()
    {
        for (const std::int64_t rows : {2, 35}) {
            Tensor left = randomIntegers(f32, {1, rows, 11});
            Tensor right = randomIntegers(f32, {1, 11, 37});
            left.writable<float>().back() = static_cast<float>(infinity);
            right.writable<float>()[5] = std::nanf("");
            VERIFY_MATCH(multiplyMatrices(left, right), referenceProduct(left, right));
        }
    }

    void gathersAndScatters_data() { addDeviceRows(); }
    void gathersAndScatters()
    {
        const std::vector<std::tuple<DType, DType, Dims, int>> cases{{f32, i64, {3, 9, 4}, 1},
                                                                     {DType::Float64, DType::Int32, {70, 2}, 1},
                                                                     {i64, i64, {pastLoopCap}, 0},
                                                                     {DType::Bool, i64, {7, 3}, 0}};
        for (const auto& [dtype, indexType, sizes, axis] : cases) {
            const Tensor original = randomIntegers(dtype, replaced(sizes, axis, 5), 0, 2);
            const Tensor index = inSeveralLayouts(randomIntegers(indexType, sizes, -5, 4))[1];
            const Tensor values = inSeveralLayouts(randomIntegers(dtype, sizes, -1, 1))[2];
            const std::vector<double> before = original.toDoubles();
            const std::vector<double> updates = values.toDoubles();
            std::vector<double> gathered;
            std::vector<double> written = before;
            std::vector<double> added = before;
            for (const std::int64_t position : indexedPositions(original, index, axis)) {
                written[position] = updates[gathered.size()];
                added[position] += updates[gathered.size()];
                gathered.push_back(before[position]);
            }
            const auto strided = [&] { return inSeveralLayouts(original)[2]; };
            VERIFY_MATCH(gather(strided(), index, axis), Tensor::fromDoubles(dtype, sizes, gathered));
            VERIFY_MATCH(scatter(strided(), index, values, axis, Combine::Replace),
                         Tensor::fromDoubles(dtype, original.sizes().vec(), written));
            if (dtype != DType::Bool) {
                VERIFY_MATCH(scatter(strided(), index, values, axis, Combine::Add),
                             Tensor::fromDoubles(dtype, original.sizes().vec(), added));
            }
        }
    }

    void faultsAreReportedOnce_data() { addDeviceRows(); }
    void faultsAreReportedOnce()
    {
        const Tensor values = tensorOf<float>({1, 2, 3});
        const auto index = [](std::int64_t bad) { return tensorOf<std::int64_t>({0, bad, -3}); };
        VERIFY_ERROR(gather(values, index(3), 0), "index 3 is out of range for axis 0 of size 3");
        VERIFY_ERROR(gather(values, index(1LL << 32), 0), "index 4294967296 ");
        VERIFY_ERROR(gather(values.sliced(0, 0, 0), index(0).sliced(0, 0, 1), 0), "size 0");
        VERIFY_ERROR(scatter(tensorOf<float>({1, 2, 3}), index(-4), values, 0, Combine::Add), "index -4 ");
        for (const Primitive primitive : {Primitive::Div, Primitive::Rem})
            VERIFY_ERROR(applyPrimitive(rowDevice(), primitive, i64, {index(1), index(1)}), "division by zero");
        VERIFY_MATCH(gather(values, index(2), 0), tensorOf<float>({1, 3, 1}));
    }
};

const Registration<KernelsTest> kernelsTest;

} // namespace backstep::test

#include "KernelsTest.moc"
