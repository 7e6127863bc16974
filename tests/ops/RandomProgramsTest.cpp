#include "core/ir/Text.h"
#include "core/ops/Operator.h"
#include "tests/ops/NodeProgram.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <numeric>
#include <random>

namespace backstep::test {
namespace {

constexpr int TripCount = 3;

/// Adds nodes to a block.
struct GraphBackend {
    using Operand = Value*;
    Block* block = nullptr;

    Value* apply(std::string_view op, const std::vector<Value*>& inputs, const Attributes& attributes = {}) const
    {
        return block->append(op, inputs, attributes)->output();
    }
    Value* literal(const std::string& text) const { return apply(op::Constant, {}, {{"value", parseTensor(text)}}); }
};

/// Runs each operator at once and on its own, as the recorded cases do.
struct EagerBackend {
    using Operand = Tensor;
    std::shared_ptr<Device> device;

    Tensor apply(std::string_view op, const Tensors& inputs, const Attributes& attributes = {}) const
    {
        return NodeProgram({std::string(op), inputs, attributes, {Tensor::scalar(false)}}, device, {}).run(inputs)[0];
    }
    static Tensor literal(const std::string& text) { return parseTensor(text); }
};

/// A smooth 3×3 function of two 3×3 matrices and the trip `t`. Most are views and writes, which may share memory.
template <typename Backend, typename Operand = typename Backend::Operand>
Operand randomMove(const Backend& on, std::mt19937& random, const Operand& a, const Operand& b, const Operand& t)
{
    const auto axis = static_cast<std::int64_t>(random() % 2);
    const Attributes along{{"axis", axis}};
    const Attributes reduction{{"reduction", random() % 2 == 0 ? "add" : "none"}};
    const auto axes = [&] { return on.literal(fmt::format("i64[1] {}", axis)); };
    const auto trip = [&] { return on.apply("unsqueeze", {t, on.literal("i64[1] 0")}); };
    const auto line = [&] { return on.apply("gather", {b, t}, along); };
    switch (random() % 18) {
    case 0: return on.apply("add", {a, b});
    case 1: return on.apply("mul", {on.apply("sin", {a}), b});
    case 2: return on.apply("tanh", {on.apply("matmul", {a, b})});
    case 3: return on.apply("transpose", {a});
    case 4: return on.apply("identity", {a});
    case 5: return on.apply("softmax", {a}, along);
    case 6: return on.apply("sub", {a, on.apply("reduce_mean", {b, axes()})});
    case 7: return on.apply("cumsum", {a, axes()});
    case 8: return on.apply("sub", {a, line()});
    case 9: return on.apply("expand", {line(), on.literal("i64[2] 3")});
    case 10: return on.apply("gather", {a, on.literal("i64[3] 2 0 2")}, along);
    case 11:
        return on.apply("slice", {a, on.literal("i64[1] 2"), on.literal("i64[1] -9"), axes(), on.literal("i64[1] -1")});
    case 12: {
        const Operand start = trip();
        const Operand end = on.apply("add", {start, on.literal("i64[] 3")});
        return on.apply("slice", {on.apply("concat", {a, b}, along), start, end, axes()});
    }
    case 13: {
        const Operand element = on.apply("gather", {line(), t});
        return on.apply("scatter_nd", {a, on.apply("concat", {trip(), axes()}, {{"axis", 0}}), element}, reduction);
    }
    case 14: {
        const Operand rows = on.apply("gather", {b, on.literal("i64[2] 1 0")});
        return on.apply("scatter_nd", {a, on.literal("i64[2,1] 0 2"), rows}, reduction);
    }
    case 15: return on.apply("scatter_elements", {a, on.literal("i64[3,3] 0 1 2 1 2 0 2 0 1"), b}, along);
    default: return on.apply("scatter_nd", {a, trip(), line()}, reduction);
    }
}

/// From two carried matrices and a captured one, the next two.
template <typename Backend, typename Operand = typename Backend::Operand>
std::vector<Operand> randomBody(const Backend& on, unsigned seed, std::vector<Operand> values, const Operand& t)
{
    std::mt19937 random(seed);
    const auto pick = [&] { return values[std::max(random() % values.size(), random() % values.size())]; };
    for (unsigned move = 0; move <= seed % 8; ++move) {
        const Operand a = pick();
        const Operand b = pick();
        values.push_back(randomMove(on, random, a, b, t));
    }
    return {values.back(), pick()};
}

template <typename Backend, typename Operand = typename Backend::Operand>
Operand mixture(const Backend& on, const Operand& a, const Operand& b)
{
    return on.apply("sin", {on.apply("add", {a, on.apply("sigmoid", {b})})});
}

std::shared_ptr<Graph> randomLoop(unsigned seed)
{
    auto graph = std::make_shared<Graph>();
    const GraphBackend root{graph->root()};
    const std::vector<Value*> inputs{root.block->addInput("a"), root.block->addInput("b"), root.block->addInput("w")};
    const Node* loop = root.block->append(op::While, {root.literal("i64[] 0"), inputs[0], inputs[1]});

    const GraphBackend predicate{loop->blocks()[0]};
    Value* limit = predicate.literal(fmt::format("i64[] {}", TripCount));
    predicate.block->replaceOutput(0, predicate.apply("less", {predicate.block->inputs()[0], limit}));

    const GraphBackend body{loop->blocks()[1]};
    const std::vector<Value*> carried = body.block->inputs();
    const std::vector<Value*> next = randomBody(body, seed, {inputs[2], carried[1], carried[2]}, carried[0]);
    body.block->replaceOutput(0, body.apply("add", {carried[0], body.literal("i64[] 1")}));
    body.block->replaceOutput(1, next[0]);
    body.block->replaceOutput(2, next[1]);

    root.block->registerOutput(mixture(root, loop->output(1), loop->output(2)));
    return graph;
}

Tensor runEagerly(unsigned seed, const NamedTensors& inputs, const std::shared_ptr<Device>& device)
{
    const EagerBackend eager{device};
    Tensors carried{inputs[0].tensor, inputs[1].tensor};
    for (std::int64_t t = 0; t < TripCount; ++t)
        carried = randomBody(eager, seed, {inputs[2].tensor, carried[0], carried[1]}, Tensor::scalar(t));
    return mixture(eager, carried[0], carried[1]);
}

/// Three matrices in [-0.5, 0.5], moved by `distance` in a direction that does not depend on it.
NamedTensors randomMatrices(DType dtype, double distance = 0)
{
    std::mt19937 random(1);
    const auto draw = [&] { return static_cast<double>(random() % 1001) / 1000 - 0.5; };
    NamedTensors matrices;
    for (const char* name : {"a", "b", "w"}) {
        std::vector<double> values(9);
        for (double& value : values) {
            value = draw();
            value += distance * draw();
        }
        matrices.push_back({name, Tensor::fromDoubles(dtype, {3, 3}, values)});
    }
    return matrices;
}

std::vector<double> elementsOf(const NamedTensors& tensors)
{
    std::vector<double> elements;
    for (const NamedTensor& named : tensors)
        std::ranges::copy(named.tensor.toDoubles(), std::back_inserter(elements));
    return elements;
}

} // namespace

/// Operators together, in a loop, where fusion and writing in place could change what each gives alone.
class RandomProgramsTest : public QObject {
    Q_OBJECT

private slots:
    void fusedLoopsGiveTheBitsOfSingleOperators_data() { addDeviceRows(); }
    void fusedLoopsGiveTheBitsOfSingleOperators()
    {
        QFETCH(const QString, device);
        const NamedTensors inputs = randomMatrices(DType::Float32);
        for (unsigned seed = 0; seed < (device == "cpu" ? 400U : 8U); ++seed) {
            const std::shared_ptr<Graph> graph = randomLoop(seed);
            const Tensor expected = runEagerly(seed, inputs, test::device(device));
            Executable executable(graph, test::device(device), {}, Precision::Exact);
            QVERIFY2(sameBits(executable.run(inputs)[0].tensor, expected), printGraph(*graph).c_str());
            QVERIFY2(sameBits(executable.differentiate(inputs).loss.tensor, expected), printGraph(*graph).c_str());
            QCOMPARE(elementsOf(inputs), elementsOf(randomMatrices(DType::Float32)));
        }
    }

    void gradientsMatchFiniteDifferences_data()
    {
        QTest::addColumn<bool>("recomputes");
        QTest::newRow("kept") << false;
        QTest::newRow("recomputed") << true;
    }
    void gradientsMatchFiniteDifferences()
    {
        QFETCH(const bool, recomputes);
        constexpr double step = 1e-6;
        const auto at = [](double distance) { return randomMatrices(DType::Float64, distance); };
        const std::vector<double> origin = elementsOf(at(0));
        const std::vector<double> ahead = elementsOf(at(1));
        for (unsigned seed = 0; seed < 400; ++seed) {
            const std::shared_ptr<Graph> graph = randomLoop(seed);
            Executable executable(graph, device("cpu"), recomputes ? RunOptions{.memoryBudget = 1} : RunOptions());
            const auto loss = [&](double distance) {
                const std::vector<double> terms = elementsOf(executable.run(at(distance)));
                return std::reduce(terms.begin(), terms.end());
            };
            const std::vector<double> gradient = elementsOf(executable.differentiate(at(0)).gradients);
            double slope = 0;
            for (std::size_t i = 0; i < origin.size(); ++i)
                slope += gradient.at(i) * (ahead[i] - origin[i]);
            const double expected = (loss(step) - loss(-step)) / (2 * step);
            QVERIFY2(std::abs(slope - expected) < 1e-6 * (1 + std::abs(expected)), printGraph(*graph).c_str());
        }
    }
};

const Registration<RandomProgramsTest> randomProgramsTest;

} // namespace backstep::test

#include "RandomProgramsTest.moc"
