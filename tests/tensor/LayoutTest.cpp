#include "core/tensor/StrideProperties.h"
#include "core/tensor/Tensor.h"
#include "tests/support/Suite.h"

#include <numeric>
#include <random>

namespace backstep::test {

class LayoutTest : public QObject {
    Q_OBJECT

    /// A tensor that holds every element by itself, in row-major order.
    struct Naive {
        Dims sizes;
        Dims elements;

        /// `sourceOf` edits an index of the result into one of this.
        Naive gathered(const Dims& newSizes, const std::function<void(Dims&)>& sourceOf) const
        {
            Naive result{newSizes};
            for (std::int64_t position = 0; position < elementCount(newSizes); ++position) {
                Dims index = unravel(position, newSizes);
                sourceOf(index);
                std::int64_t source = 0;
                for (std::size_t axis = 0; axis < sizes.size(); ++axis)
                    source = source * sizes[axis] + index[axis];
                result.elements.push_back(elements[source]);
            }
            return result;
        }
    };

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(m_random() % limit); }

    Dims randomFactorsOf(std::int64_t count)
    {
        Dims sizes;
        while (count > 1 || sizes.empty()) {
            if (const std::int64_t size = 1 + below(count); count % size == 0)
                count /= sizes.emplace_back(size);
        }
        return sizes;
    }

    void takeRandomView(Tensor& tensor, Naive& naive)
    {
        const auto axis = static_cast<int>(below(tensor.rank()));
        const std::int64_t start = below(naive.sizes[axis]);
        Dims sizes = naive.sizes;
        if (const std::int64_t choice = below(4); choice == 0) {
            Dims order(sizes.size());
            std::iota(order.begin(), order.end(), 0);
            std::ranges::shuffle(order, m_random);
            std::ranges::transform(order, sizes.begin(), [&](std::int64_t old) { return naive.sizes[old]; });
            tensor = tensor.permuted(order);
            naive = naive.gathered(sizes, [&](Dims& index) {
                const Dims permuted = index;
                for (std::size_t place = 0; place < order.size(); ++place)
                    index[order[place]] = permuted[place];
            });
        } else if (choice == 1) {
            const std::int64_t step = Dims{1, 2, -1, -2}[below(4)];
            sizes[axis] = 1 + (step > 0 ? sizes[axis] - 1 - start : start) / std::abs(step);
            tensor = tensor.sliced(axis, start, sizes[axis], step);
            naive = naive.gathered(sizes, [&](Dims& index) { index[axis] = start + index[axis] * step; });
        } else if (choice == 2 && tensor.rank() > 1) {
            sizes.erase(sizes.begin() + axis);
            tensor = tensor.selected(axis, start);
            naive = naive.gathered(sizes, [&](Dims& index) { index.insert(index.begin() + axis, start); });
        } else {
            sizes.insert(sizes.begin(), 2);
            tensor = tensor.broadcastTo(sizes);
            naive = naive.gathered(sizes, [](Dims& index) { index.erase(index.begin()); });
        }
    }

    /// Whether any strides at all give these buffer positions the shape `sizes`.
    static bool isStrided(const Dims& positions, const Dims& sizes)
    {
        const Dims steps = rowMajorStrides(sizes);
        for (std::int64_t element = 0; element < std::ssize(positions); ++element) {
            std::int64_t expected = positions[0];
            const Dims index = unravel(element, sizes);
            for (std::size_t axis = 0; axis < sizes.size(); ++axis)
                expected += index[axis] == 0 ? 0 : index[axis] * (positions[steps[axis]] - positions[0]);
            if (positions[element] != expected)
                return false;
        }
        return true;
    }

    static std::string propertiesOf(const Dims& sizes, const Dims& strides)
    {
        return StrideProperties::of(sizes, strides).toString();
    }

    std::mt19937 m_random{1};

private slots:
    void viewsShowWhatCopiesWouldAndReshapeCopiesOnlyWhenItMust()
    {
        for (int trial = 0; trial < 500; ++trial) {
            // Each element is its own position in the buffer.
            Naive naive{randomFactorsOf(72), Dims(72)};
            std::iota(naive.elements.begin(), naive.elements.end(), 0);
            const Tensor base = Tensor::fromInts(DType::Int64, naive.sizes, naive.elements);
            Tensor view = base;
            for (std::int64_t left = below(4); left > 0; --left)
                takeRandomView(view, naive);
            QCOMPARE(view.buffer(), base.buffer());
            QCOMPARE(view.sizes().vec(), naive.sizes);
            QCOMPARE(view.toInts(), naive.elements);

            const Dims sizes = randomFactorsOf(view.count());
            const Tensor reshaped = view.reshaped(sizes);
            QCOMPARE(reshaped.sizes().vec(), sizes);
            QCOMPARE(reshaped.toInts(), naive.elements);
            QCOMPARE(reshaped.buffer() == base.buffer(), isStrided(naive.elements, sizes));
        }
    }

    void refusesViewsThatDoNotFit()
    {
        const Tensor tensor = Tensor::full(DType::Float32, {2, 3}, 0);
        VERIFY_ERROR(tensor.reshaped({4}), "[2,3] cannot be reshaped to [4]");
        VERIFY_ERROR(tensor.permuted({0, 0}), "no permutation");
        VERIFY_ERROR(tensor.broadcastTo({2, 4}), "do not broadcast");
        VERIFY_ERROR(tensor.sliced(1, 1, 2, 2), "index 3 is out of range");
        VERIFY_ERROR(tensor.selected(2, 0), "axis 2 is out of range");
    }

    /// Recorded from PyTorch 2.10.
    void stridePropertiesArePyTorchs()
    {
        QCOMPARE(propertiesOf({2, 3, 4}, {12, 4, 1}), "(2,T,1) (1,T,4) (0,T,12)");
        QCOMPARE(propertiesOf({3, 2}, {1, 3}), "(0,T,1) (1,T,3)");
        QCOMPARE(propertiesOf({4, 3}, {6, 1}), "(1,T,1) (0,F,6)");
        QCOMPARE(propertiesOf({4, 3}, {6, 2}), "(1,F,2) (0,T,6)");
        QCOMPARE(propertiesOf({3, 4}, {1, 0}), "(1,F,0) (0,T,1)");
        QCOMPARE(propertiesOf({2, 3, 4, 5}, {60, 1, 15, 3}), "(1,T,1) (3,T,3) (2,T,15) (0,T,60)");
        QCOMPARE(propertiesOf({3, 3}, {1, 1}), "(1,F,1) (0,F,1)");
    }

    void stridePropertiesAtTheEdgesOfTheirRules()
    {
        QCOMPARE(propertiesOf({}, {}), "");
        QCOMPARE(propertiesOf({2, 3, 2, 2, 2}, {24, 1, 12, 6, 3}), "(1,T,1) (4,T,3) (3,T,6) (2,T,12) (0,T,24)");
        QCOMPARE(propertiesOf({2, 1, 1, 1}, {1, 1, 1, 1}), "(3,T,1) (2,T,1) (1,T,1) (0,T,1)");
        QCOMPARE(propertiesOf({1, 3}, {99, 1}), "(1,T,1) (0,T,99)");
        QCOMPARE(propertiesOf({0, 3}, {7, 2}), "(1,T,2) (0,T,7)");
        QCOMPARE(propertiesOf({2, 5, 3}, {1, 0, 2}), "(0,T,1) (1,F,0) (2,F,2)");
    }

    void mergingKeepsWhatAgrees()
    {
        const auto narrow = StrideProperties::of({2, 3}, {3, 1});
        const auto merged = narrow.merged(StrideProperties::of({2, 5}, {5, 1}));
        QCOMPARE(merged.toString(), "(1,T,1) (0,T,?)");
        QCOMPARE(narrow.merged(StrideProperties::of({3, 2}, {1, 3})).toString(), "(?,T,1) (?,T,3)");
        QCOMPARE(narrow.merged(StrideProperties::of({6}, {1})), StrideProperties());
        QVERIFY(narrow.isSubtypeOf(merged) && merged.isSubtypeOf({}) && !merged.isSubtypeOf(narrow));
    }

    void arrayRefBorrowsAndChecksItsSlices()
    {
        const Dims owner{10, 11, 12, 13};
        const DimsRef list = owner;
        QCOMPARE(list.slice(1).data(), &owner[1]);
        QCOMPARE(list.slice(1, 2).vec(), (Dims{11, 12}));
        QVERIFY(list.slice(4).empty() && list.equals({10, 11, 12, 13}) && !list.equals({10, 11}));
        QCOMPARE((Dims{list.front(), list.at(2), list.back()}), (Dims{10, 12, 13}));
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, list.slice(3, 2));
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, list.slice(5));
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, list.at(4));
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, DimsRef().front());
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, DimsRef().back());
    }
};

const Registration<LayoutTest> layoutTest;

} // namespace backstep::test

#include "LayoutTest.moc"
