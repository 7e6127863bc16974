#include "core/cpu/CpuDevice.h"
#include "core/runtime/Executable.h"
#include "core/runtime/PlanReport.h"
#include "tests/engine/Programs.h"
#include "tests/engine/RandomLoop.h"

#include <cmath>

namespace backstep::test {
namespace {

Tensor waves(Dims sizes, double phase)
{
    std::vector<double> values(elementCount(sizes));
    for (double& value : values)
        value = 0.6 * std::sin(phase += 1.7);
    return Tensor::fromDoubles(DType::Float32, std::move(sizes), values);
}

NamedTensors randomLoopInputs()
{
    return {{"x", waves({2, 4}, 0)}, {"xs", waves({24, 2, 4}, 1)}, {"w", waves({4, 4}, 2)}, {"b", waves({4}, 3)}};
}

/// Empty if they agree.
std::string differenceOf(const NamedTensors& actual, const NamedTensors& expected)
{
    for (std::size_t index = 0; index < expected.size(); ++index) {
        const std::vector<double> found = actual.at(index).tensor.toDoubles();
        const std::vector<double> wanted = expected[index].tensor.toDoubles();
        double scale = 1e-3;
        for (const double value : wanted)
            scale = std::max(scale, std::abs(value));
        const auto agree = [&](double a, double b) { return std::abs(a - b) <= 2e-4 * scale; };
        if (!std::ranges::equal(found, wanted, agree))
            return expected[index].name + " differs";
    }
    return {};
}

std::vector<std::string> kernelsIn(const std::vector<PlanSection>& sections, std::string_view title, bool isBackward)
{
    std::vector<std::string> descriptions;
    for (const PlanSection& section : sections) {
        if (section.title.ends_with(title) && section.isBackward == isBackward)
            std::ranges::transform(section.kernels, std::back_inserter(descriptions), &PlannedKernel::description);
    }
    return descriptions;
}

/// `body` defines %next from %h and %t.
std::shared_ptr<const Graph> countedLoop(std::string_view inputs, int trips, std::string_view body)
{
    return parseGraph(
        fmt::format("graph g({}) {{\n%n, %last = while(0, %x) {{\ncond(%t, %h) {{ return less(%t, {}) }}\n"
                    "body(%t, %h) {{\n{}\nreturn add(%t, 1), %next }} }}\nreturn %last }}",
                    inputs, trips, body),
        "loop");
}

} // namespace

class StretchTest : public QObject {
    Q_OBJECT

private slots:
    void agreesWithRunningTripByTrip_data() { addDeviceRows(); }
    void agreesWithRunningTripByTrip()
    {
        // Each program costs a software driver a second of compiling.
        const int programs = rowDevice()->name() == "cpu" ? 300 : 4;
        const NamedTensors inputs = randomLoopInputs();
        int stretched = 0;
        for (int seed = 0; seed < programs; ++seed) {
            std::mt19937 random(seed);
            const std::string text = randomLoop(random);
            const std::shared_ptr<const Graph> graph = parseGraph(text, "random");
            Executable exact(graph, device("cpu"), {}, Precision::Exact);
            // Every third is recomputed from checkpoints, in short stretches.
            Executable fast(graph, rowDevice(), {.memoryBudget = seed % 3 == 2 ? 12'000 : 1 << 30});
            std::string difference =
                differenceOf(fast.differentiate(inputs).gradients, exact.differentiate(inputs).gradients);
            if (seed % 2 == 0)
                difference += differenceOf(fast.run(inputs), exact.run(inputs));
            QVERIFY2(difference.empty(), fmt::format("seed {}: {}\n{}", seed, difference, text).c_str());
            stretched +=
                !kernelsIn(reportPlans(graph, inputs, device("cpu"), {}, false), "every trip of it", false).empty();
        }
        QVERIFY2(4 * stretched >= 3 * programs, fmt::format("only {} stretched", stretched).c_str());
    }

    void weightsAreMultipliedOnceForAllTrips()
    {
        const auto graph = countedLoop("%x: f32[2,4], %xs: f32[24,2,4], %w: f32[4,4], %b: f32[4]", 24,
                                       "%u = transpose(exp(%w))\n"
                                       "%next = tanh(add(matmul(%h, %w), matmul(gather(%xs, %t), %u)))");
        const std::vector<PlanSection> plans = reportPlans(graph, randomLoopInputs(), device("cpu"), {}, true);
        const std::vector<std::string> before = kernelsIn(plans, "before a stretch of trips", false);
        QCOMPARE(std::ranges::count(before, "map [4,4]: exp"), 1);
        QCOMPARE(std::ranges::count(before, "matmul [48,4] x [4,4]"), 1);
        QCOMPARE(kernelsIn(plans, "every trip of it", false),
                 std::vector<std::string>{"matmul [2,4] x [4,4], then add tanh"});
        QCOMPARE(kernelsIn(plans, "every trip of it", true).size(), 2U);
        const auto isWeightGradient = [](const std::string& kernel) {
            return kernel.starts_with("matmul [4,48] x [48,4]");
        };
        QCOMPARE(std::ranges::count_if(kernelsIn(plans, "after it", true), isWeightGradient), 2);
    }

    void aBadIndexIsBlamedOnItsTrip_data() { addDeviceRows(); }
    void aBadIndexIsBlamedOnItsTrip()
    {
        const auto graph = countedLoop("%x: f32[2,4], %xs: f32[24,2,4], %w: f32[4,4], %b: f32[4]", 40,
                                       "%next = add(%h, gather(%xs, %t))");
        try {
            Executable(graph, rowDevice()).differentiate(randomLoopInputs());
            QFAIL("it ran past the end");
        } catch (const Error& error) {
            QVERIFY2(QString(error.what()).contains("trip 24: gather"), error.what());
        }
    }

    void resultsOweNothingToTheNumberOfThreads()
    {
        const auto graph =
            countedLoop("%x: f32[150,300], %w: f32[300,300]", 5,
                        "%z = tanh(mul(matmul(%h, %w), 0.1))\n"
                        "%next = sub(mul(%z, softmax(%z, axis=0)), mul(reduce_log_sum_exp(%z, [1]), reduce_mean(%h)))");
        const NamedTensors inputs{{"x", waves({150, 300}, 0)}, {"w", waves({300, 300}, 1)}};
        for (const Precision precision : {Precision::Exact, Precision::Fast}) {
            const auto alone = Executable(graph, createCpuDevice(1), {}, precision).differentiate(inputs);
            for (const int threads : {2, 5}) {
                const auto shared = Executable(graph, createCpuDevice(threads), {}, precision).differentiate(inputs);
                QVERIFY(sameBits(shared.loss.tensor, alone.loss.tensor));
                QVERIFY(sameBits(shared.gradients[0].tensor, alone.gradients[0].tensor));
                QVERIFY(sameBits(shared.gradients[1].tensor, alone.gradients[1].tensor));
            }
        }
    }

    void aDeepComputationOfAWeightIsHoistedWhole()
    {
        std::string body = "%w0 = identity(%w)\n";
        for (int layer = 1; layer <= 40; ++layer)
            body += fmt::format("%w{0} = add(mul(%w{1}, 0.5), mul(sin(%w{1}), 0.5))\n", layer, layer - 1);
        const auto graph = countedLoop("%x: f32[2,4], %xs: f32[24,2,4], %w: f32[4,4], %b: f32[4]", 6,
                                       body + "%next = tanh(matmul(%h, %w40))");
        const auto gradients = [&](Precision precision) {
            return Executable(graph, device("cpu"), {}, precision).differentiate(randomLoopInputs()).gradients;
        };
        QCOMPARE(differenceOf(gradients(Precision::Fast), gradients(Precision::Exact)), "");
    }

    void theTripLimitHolds()
    {
        const auto graph = countedLoop("%x: f32[2]", 1000, "%next = add(%h, 1.0)");
        const NamedTensors inputs{{"x", floats({0, 1})}};
        QCOMPARE(Executable(graph, device("cpu"), {.maxTrips = 1000}).run(inputs)[0].tensor.toDoubles(),
                 (std::vector{1000.0, 1001.0}));
        QVERIFY_THROWS_EXCEPTION(Error, Executable(graph, device("cpu"), {.maxTrips = 999}).run(inputs));
    }

    void anAbsentGradientMeetsNoInfiniteSlope()
    {
        // Only the last row has a gradient, and the root of every other one is of 0.
        const std::shared_ptr<const Graph> graph =
            parseGraph("graph g(%x: f32[1]) {\n%n, %all = while(0, list()) {\ncond(%t, %rows) { return less(%t, 20) }\n"
                       "body(%t, %rows) { return add(%t, 1), list_insert(%rows, sqrt(mul(%x, cast(equal(%t, 19), "
                       "to=float32)))) } }\n"
                       "return list_at(%all, -1) }",
                       "rows");
        QCOMPARE(Executable(graph, device("cpu")).differentiate({{"x", floats({4})}}).gradients[0].tensor.item(), 0.25);
    }
};

const Registration<StretchTest> stretchTest;

} // namespace backstep::test

#include "StretchTest.moc"
