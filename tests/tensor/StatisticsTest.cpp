#include "core/tensor/Statistics.h"
#include "tests/support/Suite.h"

#include <cmath>

namespace backstep::test {

class StatisticsTest : public QObject {
    Q_OBJECT

private slots:
    void coversTheFiniteElementsAtAnyScale()
    {
        for (const double unit : {1.0, 1e300, 1e-300}) {
            const Tensor tensor =
                Tensor::fromDoubles(DType::Float64, {2, 3}, {0, 3 * unit, NAN, -4 * unit, -INFINITY, unit});
            const Statistics statistics = Statistics::of(tensor.permuted({1, 0}), 2);
            QCOMPARE(statistics.summary.norm / unit, std::sqrt(26.0));
            QCOMPARE(statistics.mean / unit + 1, 1.0);
            QCOMPARE(statistics.deviation / unit, std::sqrt(6.5));
            QCOMPARE(statistics.summary.nanCount, 1);
            QCOMPARE(statistics.summary.infCount, 1);
            QCOMPARE(statistics.zeroCount, 1);
            QCOMPARE(statistics.histogram, (Dims{1, 3}));
            QCOMPARE(statistics.binEdge(1) / unit, -0.5);
        }
    }

    void anExpandedTensorIsNotWalked()
    {
        constexpr std::int64_t rows = 1'000'000'000'000;
        const Tensor wide = Tensor::fromDoubles(DType::Float32, {3}, {0, NAN, 4}).broadcastTo({rows, 3});
        const Statistics statistics = Statistics::of(wide, 2);
        QCOMPARE(statistics.summary.norm, 4e6);
        QCOMPARE(statistics.summary.nanCount, rows);
        QCOMPARE(statistics.zeroCount, rows);
        QCOMPARE(statistics.histogram, (Dims{rows, rows}));
        QCOMPARE(statistics.mean, 2.0);
        QCOMPARE(statistics.deviation, 2.0);
        QCOMPARE(shrinkMatrix(wide, 2, 3).at({1, 2}), 4.0);
    }

    void equalElementsShareOneBinAndNoneHaveNone()
    {
        QCOMPARE(Statistics::of(Tensor::full(DType::Int32, {5}, 0)).histogram, Dims{5});
        QVERIFY(Statistics::of(Tensor::full(DType::Float32, {0, 3}, 0)).histogram.empty());
        QVERIFY(Statistics::of(Tensor::full(DType::Float32, {3}, NAN)).histogram.empty());
    }

    void shrinkingHidesNoSpikeAndNoNaN()
    {
        const Tensor matrix = Tensor::fromDoubles(DType::Float32, {2, 4}, {1, -9, NAN, 5, 2, 3, INFINITY, 1});
        const Tensor shrunk = shrinkMatrix(matrix, 1, 2);
        QCOMPARE(shrunk.at({0, 0}), -9);
        QVERIFY(std::isnan(shrunk.at({0, 1})));
        QCOMPARE(shrinkMatrix(matrix, 10, 10).sizes().vec(), (Dims{2, 4}));
    }
};

const Registration<StatisticsTest> statisticsTest;

} // namespace backstep::test

#include "StatisticsTest.moc"
