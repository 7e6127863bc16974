#include "tests/devices/Harness.h"

#include <cmath>

namespace backstep::test {
namespace {

Summary summaryOf(const Tensor& tensor)
{
    Device& device = rowDevice();
    device.summarize(device.upload(tensor));
    return device.takeSummaries().at(0);
}

} // namespace

class SummariesTest : public QObject {
    Q_OBJECT

private slots:
    void normsAreRightAtAnyScale_data() { addDeviceRows(); }
    void normsAreRightAtAnyScale()
    {
        const std::vector<std::tuple<DType, double, double>> cases{
            {DType::Float32, 1, 1e-6},    {DType::Float32, 1e30, 1e-6},   {DType::Float32, 1e-30, 1e-6},
            {DType::Float32, 3e38, 1e-6}, {DType::Float64, 1e300, 1e-13}, {DType::Float64, 1e-300, 1e-13}};
        for (const auto& [dtype, scale, tolerance] : cases) {
            for (const Dims& sizes : {Dims{}, Dims{7, 10001}}) {
                const Tensor input = randomReals(dtype, sizes, -scale, scale);
                const std::vector<double> values = input.toDoubles();
                double squares = 0;
                for (const double value : values)
                    squares += (value / scale) * (value / scale);
                const Summary summary = summaryOf(inSeveralLayouts(input)[1]);
                VERIFY_MATCH(Tensor::scalar(summary.norm), Tensor::scalar(std::sqrt(squares) * scale), tolerance);
                QVERIFY(summary.min == std::ranges::min(values) && summary.max == std::ranges::max(values));
                QVERIFY(summary.isFinite());
            }
        }
    }

    void nonFiniteElementsAreCountedApart_data() { addDeviceRows(); }
    void nonFiniteElementsAreCountedApart()
    {
        const Tensor row = Tensor::fromDoubles(DType::Float32, {6}, {3, notANumber, infinity, -4, -infinity, 0});
        QVERIFY(summaryOf(row) == (Summary{5, -4, 3, 1, 2}));
        QVERIFY(summaryOf(row.broadcastTo({1'000'000, 6})) == (Summary{5000, -4, 3, 1'000'000, 2'000'000}));
        QVERIFY(summaryOf(row.sliced(0, 1, 2)) == (Summary{.nanCount = 1, .infCount = 1}));
        QVERIFY(summaryOf(row.sliced(0, 5, 1)) == (Summary{0, 0, 0}));
        QVERIFY(summaryOf(row.sliced(0, 0, 0)) == Summary{});
    }

    void summariesComeInOrderAndSeeEarlierLaunchesOnly_data() { addDeviceRows(); }
    void summariesComeInOrderAndSeeEarlierLaunchesOnly()
    {
        Device& device = rowDevice();
        const Tensor value = device.upload(Tensor::scalar(1.0F));
        Formula twice = formulaOver({value});
        twice.steps.push_back({Primitive::Add, DType::Float32, {0, 0, -1}});
        std::vector<double> expected;
        for (int power = 0; power < 100; ++power) {
            device.summarize(value);
            device.summarize(Tensor::scalar<double>(power));
            launch(device, mapOf(twice), {value, value});
            expected.insert(expected.end(), {std::exp2(power), static_cast<double>(power)});
        }
        QVERIFY(std::ranges::equal(device.takeSummaries(), expected, {}, &Summary::max));
        QVERIFY(device.takeSummaries().empty());
    }
};

const Registration<SummariesTest> summariesTest;

} // namespace backstep::test

#include "SummariesTest.moc"
