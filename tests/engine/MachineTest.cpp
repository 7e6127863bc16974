#include "core/base/OutOfMemory.h"
#include "core/runtime/Executable.h"
#include "gpu/VulkanDevice.h"
#include "tests/engine/Programs.h"
#include "tests/support/devices/VulkanFault.h"

#include <cmath>
#include <numeric>

namespace backstep::test {
namespace {

/// The CPU device, counting what is asked of it.
class CountingDevice : public Device {
public:
    std::string name() const override { return m_cpu->name(); }
    std::size_t memoryBytes() const override { return m_cpu->memoryBytes(); }
    Device& host() override { return *m_cpu; }
    Tensor upload(const Tensor& tensor) override { return tensor; }
    Tensor download(const Tensor& tensor) override { return tensor; }
    void write(Buffer& target, const Buffer& source) override { m_cpu->write(target, source); }
    void summarize(const Tensor& tensor) override { m_cpu->summarize(tensor); }
    std::vector<Summary> takeSummaries() override { return m_cpu->takeSummaries(); }
    void checkFaults() override {}
    void finish() override {}

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override
    {
        ++allocations;
        if (onAllocate)
            onAllocate();
        allocated += count;
        return m_cpu->allocate(dtype, count);
    }

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override
    {
        ++compiled;
        return m_cpu->compile(kernel, precision);
    }

    std::unique_ptr<CompiledLoop> compileLoop(const LoopKernel& loop) override
    {
        ++compiled;
        return m_cpu->compileLoop(loop);
    }

    /// May throw, as a device that is full does.
    std::function<void()> onAllocate;
    std::int64_t allocations = 0;
    std::int64_t allocated = 0;
    std::int64_t compiled = 0;

private:
    std::shared_ptr<Device> m_cpu = device("cpu");
};

NamedTensors rows(std::int64_t count)
{
    return {{"xs", Tensor::full(DType::Float32, {count, 64}, 0.25)}};
}

} // namespace

class MachineTest : public QObject {
    Q_OBJECT

private slots:
    /// Memory runs out at each allocation in turn: once, or from then on, and either way of saying so.
    void aLackOfMemoryIsAStopFromWhichTheSessionRecovers()
    {
        const auto full = std::make_shared<CountingDevice>();
        const NamedTensors inputs = lookupInputs(5);
        Session sound(program("lookup"), inputs, full);
        sound.move(Motion::Continue);
        const Tensor expected = std::get<Tensor>(sound.gradient(idOf(sound, "table")));
        const std::int64_t needed = full->allocations;
        QVERIFY(needed > 10);
        for (std::int64_t round = 0; round < 3 * needed; ++round) {
            Session session(program("lookup"), inputs, full);
            session.watchEverything();
            const std::int64_t failing = full->allocations + 1 + round / 3;
            const std::int64_t& count = full->allocations;
            full->onAllocate = [&count, failing, round] {
                if (count == failing && round % 3 == 0)
                    throw std::bad_alloc();
                if (count == failing || (count > failing && round % 3 == 1))
                    throw OutOfMemory("out of memory");
            };
            const Stop stop = session.move(Motion::Continue);
            QVERIFY2(stop.reason == StopReason::Failed && stop.message.ends_with("out of memory"),
                     stop.message.c_str());
            full->onAllocate = {};
            session.snapshot();
            if (stop.node)
                session.restart();
            QCOMPARE(session.move(Motion::Continue).reason, StopReason::End);
            QVERIFY(sameBits(std::get<Tensor>(session.gradient(idOf(session, "table"))), expected));
        }
    }

    void aLostDeviceGivesNoMoreNumbers()
    {
        for (const auto kind : {VulkanFault::Kind::Loss, VulkanFault::Kind::NoMemoryToSubmit}) {
            const auto doomed = createVulkanDevice(device("cpu"));
            Session session(program("lookup"), lookupInputs(5), doomed);
            Executable executable(program("lookup"), doomed);
            {
                const VulkanFault fault(kind);
                const Stop stop = session.move(Motion::Continue);
                QVERIFY(stop.reason == StopReason::Failed && !stop.node);
            }
            // The driver would go on, but the work of that submit was never done.
            VERIFY_ERROR(executable.run(lookupInputs(5)), "run again, or choose another device");
            VERIFY_ERROR(session.value(idOf(session, "table")), "Vulkan could not submit work");
            errorOf([&] { session.restart(); });
            QCOMPARE(session.move(Motion::Continue).reason, StopReason::Failed);
        }
    }

    void eachTripIsDifferentiatedAtItsOwnValues_data() { addDeviceRows(); }
    void eachTripIsDifferentiatedAtItsOwnValues()
    {
        const auto result = Executable(program("growth"), rowDevice()).differentiate({});
        QCOMPARE(result.loss.tensor.item(), 8.0);
        QCOMPARE(result.gradients[0].tensor.item(), 8.0);
        QCOMPARE(result.gradients[1].tensor.item(), 12.0);
    }

    void zeroTripsPassTheGradientThrough()
    {
        const auto result = Executable(program("growth"), device("cpu")).differentiate({{"y0", Tensor::scalar(7.0F)}});
        QCOMPARE(result.loss.tensor.item(), 7.0);
        QCOMPARE(result.gradients[0].tensor.item(), 1.0);
        QCOMPARE(result.gradients[1].tensor.item(), 0.0);
    }

    void nestedLoopsAndBranchesFollowCalculusUnderAnyBudget_data() { addDeviceRows(); }
    void nestedLoopsAndBranchesFollowCalculusUnderAnyBudget()
    {
        for (const std::size_t budget : {0, 3000, 1 << 20}) {
            const auto result = Executable(program("nested"), rowDevice(), {.memoryBudget = budget}).differentiate({});
            QCOMPARE(result.loss.tensor.item(), 1.5 * std::pow(1.25, 6));
            QCOMPARE(result.gradients[0].tensor.item(), std::pow(1.25, 6));
            QCOMPARE(result.gradients[1].tensor.item(), 1.5 * 6 * std::pow(1.25, 5));
        }
    }

    /// Each place in the window is a part of one join, and the gradient is a chain of as many additions.
    void eachPartOfALongJoinKeepsItsPlace()
    {
        constexpr std::int64_t length = 1024;
        std::vector<double> ramp(length);
        std::iota(ramp.begin(), ramp.end(), 0.0);
        const Tensor tensor = Tensor::fromDoubles(DType::Float64, {1, 1, length}, ramp);
        Executable executable(parseGraph("graph g(%x: f64[1,1,1024], %w: f64[1,1,1024]) { return conv(%x, %w) }"),
                              device("cpu"));
        const auto result = executable.differentiate({{"x", tensor}, {"w", tensor}});
        const std::int64_t sumOfSquares = (length - 1) * length * (2 * length - 1) / 6;
        QCOMPARE(result.loss.tensor.item(), static_cast<double>(sumOfSquares));
        QCOMPARE(result.gradients[0].tensor.toDoubles(), ramp);
        QCOMPARE(result.gradients[1].tensor.toDoubles(), ramp);
    }

    void anAbsentGradientInventsNoNan()
    {
        const auto result = Executable(program("unused_residual"), device("cpu")).differentiate({});
        QCOMPARE(result.gradients[0].tensor.toDoubles(), (std::vector{8.0, 8.0}));
    }

    void listsPassGradientsElementByElement_data() { addDeviceRows(); }
    void listsPassGradientsElementByElement()
    {
        const auto result = Executable(program("lists"), rowDevice()).differentiate({});
        QCOMPARE(result.loss.tensor.toDoubles(), (std::vector{10.0, 25.0, 2.0}));
        QCOMPARE(result.gradients[0].tensor.toDoubles(), (std::vector{6.0, 0.0, 12.0}));
    }

    void aBadIndexNamesItsNodeAndTrip_data() { addDeviceRows(); }
    void aBadIndexNamesItsNodeAndTrip()
    {
        Executable executable(program("lookup"), rowDevice());
        VERIFY_ERROR(executable.run(lookupInputs(100, 40)), "steps trip 40: gather look: index 12");
        VERIFY_ERROR(executable.differentiate(lookupInputs(100, 40)), "steps trip 40: gather look: index 12");
        VERIFY_ERROR(executable.run(lookupInputs(101)), "steps trip 100: gather fetch: index 100");
        QVERIFY(std::abs(executable.run(lookupInputs(100))[0].tensor.item() - 100 * std::tanh(0.5)) < 1e-3);
    }

    void theTripLimitIsTheLastTripAllowed()
    {
        QCOMPARE(Executable(program("growth"), device("cpu"), {.maxTrips = 3}).run({})[0].tensor.item(), 8.0);
        VERIFY_ERROR(Executable(program("growth"), device("cpu"), {.maxTrips = 2}).run({}),
                     "grow has not ended after 2");
    }

    void whatCannotRunIsRefusedByName()
    {
        const auto run = [](std::string_view text) { Executable(parseGraph(text), device("cpu")).differentiate({}); };
        VERIFY_ERROR(run("graph g(%x = 1.0) { return frobnicate(%x) }"), "frobnicate is not supported");
        VERIFY_ERROR(run("graph g(%x = 1.0) { return add(%x, missing) }"), "add: an input is not wired");
        VERIFY_ERROR(run("graph g(%x = 1.0) { %n = shape(%x) return %n }"), "the loss n is i64[0]");
        VERIFY_ERROR(run("graph g(%x = 1.0) { %l = list(%x) return tanh(%l) }"), "l is a list");
    }

    void tenTimesTheTripsAllocateTenTimesAsMuchAndCompileNoMore()
    {
        const auto measure = [](std::int64_t trips) {
            const auto counting = std::make_shared<CountingDevice>();
            Executable executable(program("slices"), counting);
            executable.run(rows(trips));
            executable.differentiate(rows(trips));
            return std::pair(counting->allocated, counting->compiled);
        };
        const auto [fewAllocated, fewCompiled] = measure(200);
        const auto [manyAllocated, manyCompiled] = measure(2000);
        QCOMPARE_LE(manyAllocated, 12 * fewAllocated);
        QCOMPARE(manyCompiled, fewCompiled);
    }

    void writingInPlaceChangesNoResult_data() { addDeviceRows(); }
    void writingInPlaceChangesNoResult()
    {
        // Each of the three outputs holds h on trip t, but `even` only on even trips.
        const std::vector<double> result =
            Executable(program("slices"), rowDevice()).run(rows(9))[0].tensor.toDoubles();
        double h = 0.5;
        double previous = 0;
        for (std::size_t trip = 0; trip < 9; ++trip) {
            previous = h = std::tanh(h * previous + 0.25 * 0.25);
            QVERIFY(std::abs(result[trip * 64] - (trip % 2 == 0 ? 3 : 2) * h) < 1e-6);
        }
    }

    void aSteadyLoopAllocatesNothing()
    {
        const auto allocationsFor = [](std::int64_t trips) {
            const auto counting = std::make_shared<CountingDevice>();
            Executable(program("scaling"), counting).differentiate({{"count", Tensor::scalar(trips)}});
            return counting->allocations;
        };
        QCOMPARE(allocationsFor(2000), allocationsFor(200));
    }

    void aCountedLoopNeverWaitsForTheDevice()
    {
        const auto vulkan = device("vulkan");
        Executable executable(program("scaling"), vulkan, {}, Precision::Exact);
        vulkan->counters() = {};
        executable.differentiate({{"count", Tensor::scalar<std::int64_t>(200)}});
        QCOMPARE_GT(vulkan->counters().dispatches, 400);
        QCOMPARE_LT(vulkan->counters().submits, 20);
    }
};

const Registration<MachineTest> machineTest;

} // namespace backstep::test

#include "MachineTest.moc"
