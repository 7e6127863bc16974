#include "core/tensor/TensorList.h"
#include "tests/support/Suite.h"

#include <random>

namespace backstep::test {

class TensorListTest : public QObject {
    Q_OBJECT

private slots:
    void everyCopyKeepsWhatAVectorWould()
    {
        std::mt19937 random(1);
        std::vector<std::pair<TensorList, Dims>> versions(1);
        for (std::int64_t stamp = 0; stamp < 1500; ++stamp) {
            auto [list, expected] = versions.back();
            const std::int64_t index = expected.empty() ? 0 : static_cast<std::int64_t>(random() % expected.size());
            const auto choice = expected.empty() ? 0 : random() % 5;
            if (choice <= 1) {
                list.append(Tensor::scalar(stamp));
                expected.push_back(stamp);
            } else if (choice == 2) {
                list.insert(index, Tensor::scalar(stamp));
                expected.insert(expected.begin() + index, stamp);
            } else if (choice == 3) {
                list.set(index, Tensor::scalar(stamp));
                expected[index] = stamp;
            } else {
                QCOMPARE(list.erase(index).item(), expected[index]);
                expected.erase(expected.begin() + index);
            }
            versions.emplace_back(list, expected);
        }
        for (const auto& [list, expected] : versions) {
            Dims held;
            for (std::int64_t index = 0; index < list.size(); ++index)
                held.push_back(*list[index].data<std::int64_t>());
            QCOMPARE(held, expected);
        }
    }

    void anUndefinedListHoldsNothingUntilSet()
    {
        TensorList list = TensorList::undefined(1'000'000);
        QVERIFY(!list.root());
        list.set(765'432, Tensor::scalar(1.5));
        QCOMPARE(list[765'432].item(), 1.5);
        QVERIFY(!list[765'431].defined());
        QVERIFY(!list[0].defined());
    }
};

const Registration<TensorListTest> tensorListTest;

} // namespace backstep::test

#include "TensorListTest.moc"
