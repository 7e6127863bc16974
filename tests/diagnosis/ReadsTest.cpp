#include "core/primitives/Reads.h"
#include "core/jit/JitFunction.h"
#include "tests/engine/Programs.h"

#include <cmath>
#include <random>

namespace backstep::test {
namespace {

using prim::Expr;
using Operands = std::vector<Expr>;

/// One primitive on operands of given shapes.
struct ReadingCase {
    const char* name;
    std::vector<Dims> shapes;
    Expr (*apply)(const Operands&);
};

Expr indices(Expr like, Dims sizes, DimsRef values)
{
    return prim::constant(like.trace(), Tensor::fromInts(DType::Int64, std::move(sizes), values));
}

std::vector<ReadingCase> readingCases()
{
    using enum Combine;
    return {
        {"mul", {{2, 3}, {2, 3}}, [](const Operands& x) { return x[0] * x[1]; }},
        {"select",
         {{4}, {4}},
         [](const Operands& x) { return select(indices(x[0], {4}, {1, 0, 0, 1}) > 0.0, x[0], x[1]); }},
        {"sum", {{2, 3, 2}}, [](const Operands& x) { return sum(x[0], {0, 2}); }},
        {"cumulative sum", {{2, 7}}, [](const Operands& x) { return cumulativeSum(x[0], 1); }},
        {"matmul", {{2, 2, 3}, {2, 3, 2}}, [](const Operands& x) { return matmul(x[0], x[1]); }},
        {"reshape", {{2, 3}}, [](const Operands& x) { return reshape(x[0], {3, 2}); }},
        {"permute", {{2, 3, 2}}, [](const Operands& x) { return permute(x[0], {1, 2, 0}); }},
        {"broadcast", {{3, 1}}, [](const Operands& x) { return broadcast(x[0], {2, 3, 2}); }},
        {"slice", {{2, 7}}, [](const Operands& x) { return slice(x[0], 1, -2, 3, -2); }},
        {"concat", {{2, 1}, {2, 3}}, [](const Operands& x) { return prim::concat(x, 1); }},
        {"gather",
         {{2, 4}},
         [](const Operands& x) { return gather(x[0], 1, indices(x[0], {2, 3}, {0, 0, -1, 2, 1, 2})); }},
        {"update",
         {{2, 6}, {2, 2}},
         [](const Operands& x) { return update(x[0], 1, integer(x[0].trace(), 1), x[1], Replace, 3); }},
        {"add to slice",
         {{5, 2}, {2, 2}},
         [](const Operands& x) { return update(x[0], 0, integer(x[0].trace(), 2), x[1], Add); }},
        {"scatter",
         {{2, 4}, {2, 2}},
         [](const Operands& x) { return scatter(x[0], 1, indices(x[0], {2, 2}, {3, 0, -2, 1}), x[1]); }},
        {"scatter add",
         {{5}, {4}},
         [](const Operands& x) { return scatter(x[0], 0, indices(x[0], {4}, {3, 0, 3, 3}), x[1], Add); }},
    };
}

/// For each element of one operand, the elements of the result that turn NaN when it alone is NaN.
std::vector<std::vector<double>> spreadOfEachNan(const ReadingCase& reading, std::size_t operand)
{
    JitFunction spread(*device("cpu"),
                       [&](prim::Trace&, const Operands& x) { return Operands{isNan(reading.apply(x))}; });
    std::vector<std::vector<double>> spreads;
    for (std::int64_t element = 0; element < elementCount(reading.shapes[operand]); ++element) {
        std::vector<Tensor> operands;
        for (const Dims& shape : reading.shapes)
            operands.push_back(Tensor::full(DType::Float32, shape, 1));
        operands[operand].writable<float>()[element] = NAN;
        spreads.push_back(spread(operands).front().toDoubles());
    }
    return spreads;
}

/// Mostly 0, and else up to `greatest`.
std::vector<double> sparseMarks(std::size_t count, int greatest, std::mt19937& random)
{
    std::vector<double> marks(count);
    for (double& mark : marks)
        mark = random() % 4 == 0 ? static_cast<double>(1 + random() % greatest) : 0;
    return marks;
}

} // namespace

class ReadsTest : public QObject {
    Q_OBJECT

private slots:
    void masksAgreeWithTheSpreadOfSingleNans_data() { addDeviceRows(); }

    void masksAgreeWithTheSpreadOfSingleNans()
    {
        const std::shared_ptr<Device> chosen = rowDevice();
        std::mt19937 random(7);
        for (const ReadingCase& reading : readingCases()) {
            for (std::size_t operand = 0; operand < reading.shapes.size(); ++operand) {
                const std::vector<std::vector<double>> spreads = spreadOfEachNan(reading, operand);
                // After the operands come marks on the result, marks that the operand has already, and its labels.
                JitFunction both(*chosen, [&](prim::Trace&, const Operands& given) {
                    const Expr result = reading.apply({given.begin(), given.end() - 3});
                    const std::vector<int>& ids = instructionOf(result).operands;
                    const auto position = std::ranges::find(ids, given[operand].id()) - ids.begin();
                    Operands labels(ids.size());
                    labels[position] = given.back();
                    const Expr marked = reshape(given[given.size() - 3], result.sizes());
                    return Operands{
                        either(given[given.size() - 2], elementsRead(result, static_cast<int>(position), marked)),
                        readersOf(result, labels)};
                });
                for (int round = 0; round < 6; ++round) {
                    const std::vector<double> marked = sparseMarks(spreads.front().size(), 1, random);
                    const std::vector<double> labels = sparseMarks(spreads.size(), 9, random);
                    std::vector<double> read = sparseMarks(spreads.size(), 1, random);
                    std::vector<Tensor> arguments;
                    for (const Dims& shape : reading.shapes)
                        arguments.push_back(Tensor::full(DType::Float32, shape, 1));
                    arguments.push_back(Tensor::fromDoubles(DType::Bool, {std::ssize(marked)}, marked));
                    arguments.push_back(Tensor::fromDoubles(DType::Bool, reading.shapes[operand], read));
                    arguments.push_back(Tensor::fromDoubles(DType::Float32, reading.shapes[operand], labels));
                    for (Tensor& argument : arguments)
                        argument = chosen->upload(argument);
                    const std::vector<Tensor> results = both(std::move(arguments));

                    std::vector<double> readers(marked.size());
                    for (std::size_t from = 0; from < spreads.size(); ++from) {
                        for (std::size_t to = 0; to < marked.size(); ++to) {
                            read[from] = std::max(read[from], spreads[from][to] * marked[to]);
                            readers[to] = std::max(readers[to], spreads[from][to] * labels[from]);
                        }
                    }
                    QVERIFY2(chosen->download(results[0]).toDoubles() == read, reading.name);
                    QVERIFY2(chosen->download(results[1]).toDoubles() == readers, reading.name);
                }
            }
        }
    }
};

const Registration<ReadsTest> readsTest;

} // namespace backstep::test

#include "ReadsTest.moc"
