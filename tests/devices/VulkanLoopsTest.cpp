#include "gpu/codegen/ElementFlow.h"
#include "gpu/codegen/LoopProgram.h"
#include "tests/devices/Harness.h"
#include "tests/devices/SeparateKernels.h"

namespace backstep::test {
namespace {

using Place = LoopKernel::Operand;

/// Row-major inputs of one type, and then more steps.
Formula rowMajorFormula(DType dtype, const Dims& sizes, int inputs, std::initializer_list<ScalarOp> steps = {})
{
    Formula formula = formulaOver(std::vector(inputs, Tensor(Layout::rowMajor(dtype, sizes), nullptr)));
    formula.steps.insert(formula.steps.end(), steps);
    return formula;
}

ScalarOp binaryStep(Primitive primitive, DType dtype, int left, int right)
{
    return {primitive, dtype, {left, right, -1}};
}

MapKernel integerMap(Primitive primitive, const Dims& sizes)
{
    return mapOf(rowMajorFormula(DType::Int32, sizes, 2, {binaryStep(primitive, DType::Int32, 0, 1)}));
}

Place nextOf(Place place)
{
    place.lead = 1;
    return place;
}

/// A loop written by hand, with its buffers.
struct HandLoop {
    struct Outcome {
        QString differences;
        std::int64_t trips = 0;
        DeviceCounters cost;
    };

    LoopKernel kernel;
    std::vector<Tensor> buffers;

    /// An operand that stays.
    Place fixed(const Tensor& tensor)
    {
        buffers.push_back(tensor.reshaped({tensor.count()}));
        return {kernel.bindingCount++};
    }

    /// One that moves along the first axis.
    Place rows(const Tensor& tensor)
    {
        Place place = fixed(tensor);
        place.stride = tensor.count() / tensor.sizes()[0];
        return place;
    }

    void add(Kernel step, std::vector<Place> operands)
    {
        kernel.steps.push_back({std::move(step), std::move(operands)});
    }

    std::int64_t runOnCpu(std::int64_t trips) const
    {
        std::vector<SeparateKernels> steps;
        steps.reserve(kernel.steps.size());
        for (const LoopKernel::Step& step : kernel.steps)
            steps.emplace_back(step.kernel);
        std::vector<Binding> bindings;
        for (std::int64_t trip = 0; trip < trips; ++trip) {
            for (int step = 0; step < countOf(steps); ++step) {
                bindings.clear();
                for (const Place& place : kernel.steps[step].operands)
                    bindings.push_back({buffers[place.binding].buffer().get(), place.offsetOn(trip)});
                steps[step].launch(bindings);
            }
            if (const auto& condition = kernel.condition;
                condition && !buffers[condition->binding].data<bool>()[condition->offsetOn(trip)])
                return trip + 1;
        }
        return trips;
    }

    /// On Vulkan, and kernel by kernel on the CPU.
    Outcome run(std::int64_t trips, double tolerance = 0) const
    {
        Device& vulkan = *device("vulkan");
        std::vector<Tensor> uploaded;
        std::vector<Binding> bindings;
        for (const Tensor& buffer : buffers)
            bindings.push_back({uploaded.emplace_back(vulkan.upload(buffer)).buffer().get()});
        vulkan.finish();
        const DeviceCounters before = vulkan.counters();
        Outcome outcome{.trips = vulkan.compileLoop(kernel)->launch(bindings, trips)};
        vulkan.finish();
        outcome.cost = {vulkan.counters().dispatches - before.dispatches, vulkan.counters().submits - before.submits};
        vulkan.checkFaults();
        if (runOnCpu(trips) != outcome.trips)
            outcome.differences = "another number of trips";
        for (int binding = 0; binding < kernel.bindingCount; ++binding) {
            if (!kernel.condition || kernel.condition->binding != binding)
                outcome.differences += differences(vulkan.download(uploaded[binding]), buffers[binding], tolerance);
        }
        return outcome;
    }
};

/// p += k * x[t] in place, then q = q + p between two places, then history[t + 1] = history[t] - q.
HandLoop integrator(std::int64_t size, std::int64_t trips)
{
    constexpr DType dtype = DType::Int32;
    HandLoop loop;
    const Place p = loop.fixed(randomIntegers(dtype, {size}));
    const Place k = loop.fixed(randomIntegers(dtype, {size}, -9, 9));
    Place x = loop.rows(randomIntegers(dtype, {trips, size}));
    x.offset = (trips - 1) * size;
    x.stride = -size;
    Place q = loop.rows(randomIntegers(dtype, {2, size}));
    q.alternates = true;
    const Place history = loop.rows(randomIntegers(dtype, {trips + 1, size}));
    loop.add(mapOf(rowMajorFormula(dtype, {size}, 3,
                                   {binaryStep(Primitive::Mul, dtype, 1, 2), binaryStep(Primitive::Add, dtype, 0, 3)})),
             {p, k, x, p});
    loop.add(integerMap(Primitive::Add, {size}), {q, p, nextOf(q)});
    loop.add(integerMap(Primitive::Sub, {size}), {history, nextOf(q), nextOf(history)});
    return loop;
}

/// h[t + 1] = tanh(h[t] w + x[t]), all positive so that nothing cancels.
HandLoop recurrence(std::int64_t batch, std::int64_t width, std::int64_t trips)
{
    constexpr DType dtype = DType::Float32;
    HandLoop loop;
    const Place h = loop.rows(randomReals(dtype, {trips + 1, batch, width}, 0, 1));
    const Place w = loop.fixed(randomReals(dtype, {width, width}, 0, 1.0 / static_cast<double>(width)));
    const Place x = loop.rows(randomReals(dtype, {trips, batch, width}, 0, 1));
    const Place product = loop.fixed(Tensor::full(dtype, {batch, width}, 0));
    const MapKernel tail = mapOf(rowMajorFormula(
        dtype, {batch, width}, 2, {binaryStep(Primitive::Add, dtype, 0, 1), {Primitive::Tanh, dtype, {2, -1, -1}}}));
    loop.add(FusedKernel{MatMulKernel{{}, batch, width, width, {dtype, {width, 1}}, {dtype, {width, 1}}}, tail, 0},
             {h, w, x, product, nextOf(h)});
    return loop;
}

/// x[t + 1] = x[t] + 1, while the largest is below `last`. A later trip would divide by zero.
HandLoop countingUp(std::int64_t size, std::int64_t trips, std::int64_t last)
{
    constexpr DType dtype = DType::Int32;
    HandLoop loop;
    const Place x = loop.rows(Tensor::full(dtype, {trips + 1, size}, 0));
    const Place limit = loop.fixed(Tensor::full(dtype, {size}, static_cast<double>(last)));
    const Place largest = loop.rows(Tensor::full(dtype, {trips}, 0));
    loop.kernel.condition = loop.rows(Tensor::full(DType::Bool, {trips}, 1));
    loop.add(mapOf(rowMajorFormula(dtype, {size}, 2,
                                   {binaryStep(Primitive::Sub, dtype, 1, 0), binaryStep(Primitive::Div, dtype, 2, 2),
                                    binaryStep(Primitive::Add, dtype, 0, 3)})),
             {x, limit, nextOf(x)});
    loop.add(FusedKernel{ReduceKernel{Primitive::ReduceMax, rowMajorFormula(dtype, {size}, 1), {0}},
                         mapOf(rowMajorFormula(dtype, {}, 2, {binaryStep(Primitive::Less, DType::Bool, 0, 1)})), 0},
             {nextOf(x), limit, largest, *loop.kernel.condition});
    return loop;
}

} // namespace

/// Each way of running a loop, against its kernels launched one by one on the CPU.
class VulkanLoopsTest : public QObject {
    Q_OBJECT

private slots:
    void mapsRunManyTripsInADispatchAtAnySize()
    {
        // The second is more than one thread may loop on lavapipe.
        for (const auto& [size, trips, dispatches] : {std::tuple(20001, 9, 1), std::tuple(3, 70001, 25)}) {
            const HandLoop::Outcome outcome = integrator(size, trips).run(trips);
            QCOMPARE(outcome.differences, "");
            QVERIFY(outcome.cost.dispatches <= dispatches);
        }
    }

    void threadsRunAloneOnlyWhereNoValueChangesPosition()
    {
        const auto isByElement = [](const Dims& readStrides, Place read, Place write) {
            MapKernel copy = mapOf(rowMajorFormula(DType::Int32, {4, 4}, 1));
            copy.formula.inputs[0].strides = readStrides;
            return gpu::traceElementFlow({{{copy, {read, write}}}, 2}).has_value();
        };
        QVERIFY(isByElement({4, 1}, {0, 0, 16}, {0, 0, 16, 1}));
        QVERIFY(isByElement({1, 4}, {1, 0, 16}, {0, 0, 16, 1}));
        QVERIFY(isByElement({1, 4}, {0, 16, 32}, {0, 0, 32, 1}));
        QVERIFY(!isByElement({1, 4}, {0, 0, 16}, {0, 0, 16, 1}));
        QVERIFY(!isByElement({0, 1}, {0, 0, 16}, {0, 0, 16, 1}));
        QVERIFY(!isByElement({4, 1}, {0, 1, 32}, {0, 0, 32, 1}));
        QVERIFY(!isByElement({4, 1}, {1, 0, 16}, {0, 0, 8}));
        QVERIFY(!isByElement({1, 4}, {0, 64, 0}, {0, 0, 16}));
    }

    void aSmallBodyRunsManyTripsInOneWorkgroup()
    {
        // 3,500 trips of 22 iterations and more cross lavapipe's limit.
        const HandLoop::Outcome outcome = recurrence(1, 64, 3500).run(3500, 1e-5);
        QCOMPARE(outcome.differences, "");
        QVERIFY(outcome.cost.dispatches <= 10);
    }

    void oneWorkgroupRunsEveryKindOfKernel()
    {
        constexpr DType dtype = DType::Int64;
        constexpr std::int64_t trips = 300;
        const Dims sizes{3, 30};
        const Access whole{dtype, {30, 1}};
        HandLoop loop;
        const Place state = loop.fixed(randomIntegers(dtype, sizes));
        const Place index = loop.rows(randomIntegers(dtype, {trips, 3, 30}, -30, 29));
        const Place sums = loop.fixed(Tensor::full(dtype, sizes, 0));
        const Place picked = loop.rows(Tensor::full(dtype, {trips, 3, 30}, 0));
        const Place largest = loop.fixed(Tensor::full(dtype, {30}, 0));
        const Indexing indexing{sizes, 1, 30, whole, whole};
        MapKernel wrap = mapOf(rowMajorFormula(dtype, sizes, 2,
                                               {binaryStep(Primitive::Sub, dtype, 0, 1),
                                                {.primitive = Primitive::Constant, .dtype = dtype, .integer = 1009},
                                                binaryStep(Primitive::Rem, dtype, 2, 3)}));
        wrap.formula.inputs[1].strides = {0, 1};
        loop.add(ScanKernel{sizes, 1, whole}, {state, sums});
        loop.add(GatherKernel{indexing}, {sums, index, picked});
        loop.add(ScatterKernel{indexing, whole, Combine::Add}, {index, picked, state});
        loop.add(ReduceKernel{Primitive::ReduceMax, rowMajorFormula(dtype, sizes, 1), {0}}, {sums, largest});
        loop.add(wrap, {state, largest, state});
        const HandLoop::Outcome outcome = loop.run(trips);
        QCOMPARE(outcome.differences, "");
        QVERIFY(outcome.cost.dispatches <= 5);
    }

    void aLargeBodyTakesADispatchAStepAndFewSubmits()
    {
        const HandLoop::Outcome outcome = recurrence(24, 64, 300).run(300, 1e-5);
        QCOMPARE(outcome.differences, "");
        QCOMPARE(outcome.cost.dispatches, 300);
        QCOMPARE(outcome.cost.submits, 2);
    }

    void aFalseConditionEndsTheWorkWithOneWait()
    {
        // Size, trips, the last that counts. The small ones run in one workgroup.
        const std::vector<Dims> cases{{5, 9, 1},       {5, 9, 9},     {5, 9, 20},    {5, 9000, 17},
                                      {5, 9000, 5000}, {16000, 9, 1}, {16000, 9, 4}, {16000, 9, 20}};
        for (const Dims& row : cases) {
            const HandLoop::Outcome outcome = countingUp(row[0], row[1], row[2]).run(row[1]);
            QCOMPARE(outcome.differences, "");
            QCOMPARE(outcome.trips, std::min(row[1], row[2]));
            QVERIFY(row[0] == 5 ? outcome.cost.dispatches <= 1 + row[1] / 500 : outcome.cost.submits == 1);
        }
    }

    void aFaultInALoopIsReported() { VERIFY_ERROR(countingUp(5, 9, 0).run(9), "division by zero"); }

    void noDispatchRunsForLong()
    {
        const auto schedule = [](const LoopKernel& loop) {
            return gpu::lowerLoop(loop, {}).value_or(gpu::LoopProgram{}).schedule.tripsPerDispatch;
        };
        const auto inPlace = [](const MapKernel& map) { return LoopKernel{{{map, {{0}, {0}, {0}}}}, 1}; };
        const std::int64_t tripsOfLarge = schedule(inPlace(integerMap(Primitive::Add, {1 << 24})));
        QVERIFY(tripsOfLarge > 1 && tripsOfLarge < schedule(inPlace(integerMap(Primitive::Add, {64}))));
        // A remainder of doubles takes up to 191 iterations by itself.
        const Formula remainder =
            rowMajorFormula(DType::Float64, {}, 2, {binaryStep(Primitive::Rem, DType::Float64, 0, 1)});
        QVERIFY(schedule(inPlace(mapOf(remainder))) * 192 < 65535);
        QVERIFY(schedule(inPlace(mapOf(remainder))) > 100);
    }

    void whatItCannotDoIsRefused()
    {
        const Formula sine = rowMajorFormula(DType::Float64, {}, 1, {{Primitive::Sin, DType::Float64, {0, -1, -1}}});
        QVERIFY(!device("vulkan")->compileLoop({{{mapOf(sine), {{0}, {0}}}}, 1}));
    }
};

const Registration<VulkanLoopsTest> vulkanLoopsTest;

} // namespace backstep::test

#include "VulkanLoopsTest.moc"
