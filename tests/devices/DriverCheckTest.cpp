#include "gpu/DriverCheck.h"
#include "core/cpu/CpuDevice.h"
#include "tests/devices/Harness.h"

#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {
namespace {

/// The CPU, with kernels or results that go wrong as a driver's might.
class FlawedDevice : public Device {
public:
    std::function<void(Kernel&)> alterKernel = [](Kernel& /*kernel*/) {};
    std::function<double(double)> alterElement = std::identity();
    int compiledCount = 0;

    std::string name() const override { return "flawed"; }
    std::size_t memoryBytes() const override { return m_cpu->memoryBytes(); }
    Device& host() override { return *m_cpu; }
    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override { return m_cpu->allocate(dtype, count); }
    Tensor upload(const Tensor& tensor) override { return tensor; }
    void write(Buffer& target, const Buffer& source) override { m_cpu->write(target, source); }
    void summarize(const Tensor& tensor) override { m_cpu->summarize(tensor); }
    std::vector<Summary> takeSummaries() override { return m_cpu->takeSummaries(); }
    void checkFaults() override {}
    void finish() override {}

    Tensor download(const Tensor& tensor) override
    {
        std::vector<double> values = tensor.toDoubles();
        std::ranges::transform(values, values.begin(), alterElement);
        return Tensor::fromDoubles(tensor.dtype(), tensor.sizes().vec(), values);
    }

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override
    {
        ++compiledCount;
        Kernel altered = kernel;
        alterKernel(altered);
        return m_cpu->compile(altered, precision);
    }

private:
    std::shared_ptr<Device> m_cpu = createCpuDevice();
};

} // namespace

class DriverCheckTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        // Opening it sets the cache's folder, which must then be an empty one.
        device("vulkan");
        m_sharedCache = qgetenv("XDG_CACHE_HOME");
        qputenv("XDG_CACHE_HOME", m_cache.path().toLocal8Bit());
    }

    void cleanupTestCase() { qputenv("XDG_CACHE_HOME", m_sharedCache); }

    void thisDriverPassesAndItsWorkIsNotCounted()
    {
        device("vulkan")->counters().dispatches = 7;
        gpu::requireSoundDriver(*device("vulkan"), "this driver");
        QCOMPARE(device("vulkan")->counters().dispatches, 7);
    }

    void aLostNanIsNamed()
    {
        FlawedDevice flawed;
        flawed.alterElement = [](double value) { return std::isnan(value) ? 0 : value; };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 1"), "Card 1 computes wrongly: sqrt(-2) in float32 is 0");
    }

    void aWrongDivisionOfDoublesIsNamed()
    {
        FlawedDevice flawed;
        flawed.alterKernel = [](Kernel& kernel) {
            if (auto* map = std::get_if<MapKernel>(&kernel)) {
                for (ScalarOp& step : map->formula.steps) {
                    if (step.primitive == Primitive::Div && step.dtype == DType::Float64)
                        step.primitive = Primitive::Mul;
                }
            }
        };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 2"), "div(0, 0) in float64 is 0, and should be nan");
    }

    void aWrongReductionOrProductIsNamed()
    {
        FlawedDevice flawed;
        flawed.alterKernel = [](Kernel& kernel) {
            if (auto* product = std::get_if<MatMulKernel>(&kernel))
                --product->k;
        };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 3"), "of a matrix product");
        flawed.alterKernel = [](Kernel& kernel) {
            if (auto* reduction = std::get_if<ReduceKernel>(&kernel))
                reduction->primitive = Primitive::ReduceSum;
        };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 4"), "reduce_max of row 0");
    }

    void aVerdictIsKeptForItsDriverAlone()
    {
        FlawedDevice flawed;
        gpu::requireSoundDriver(flawed, "Card 5, version 1");
        flawed.alterElement = [](double value) { return value * 1.001; };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 5, version 2"), "computes wrongly");
        flawed.compiledCount = 0;
        gpu::requireSoundDriver(flawed, "Card 5, version 1");
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 5, version 2"), "computes wrongly");
        QCOMPARE(flawed.compiledCount, 0);
    }

    void anErrorIsNotKept()
    {
        FlawedDevice flawed;
        flawed.alterKernel = [](Kernel& /*kernel*/) { fail("out of memory"); };
        VERIFY_ERROR(gpu::requireSoundDriver(flawed, "Card 6"), "out of memory");
        flawed.alterKernel = [](Kernel& /*kernel*/) {};
        flawed.compiledCount = 0;
        gpu::requireSoundDriver(flawed, "Card 6");
        QVERIFY(flawed.compiledCount > 0);
    }

private:
    QTemporaryDir m_cache;
    QByteArray m_sharedCache;
};

const Registration<DriverCheckTest> driverCheckTest;

} // namespace backstep::test

#include "DriverCheckTest.moc"
