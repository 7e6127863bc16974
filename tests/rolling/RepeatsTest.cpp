#include "core/cpu/CpuDevice.h"
#include "core/formats/rolling/FormerNames.h"
#include "core/ir/DebugInfo.h"
#include "core/ir/Text.h"
#include "core/runtime/Executable.h"
#include "tests/rolling/Script.h"
#include "tests/support/Suite.h"

namespace backstep::test {
namespace {

/// The trips that the value's name stands for once the graph is rolled with no more than its lines to go by.
Dims formerTrips(const Graph& graph, const std::string& name)
{
    const auto& former = graph.debugInfo().formerNames->values;
    return former.contains(name) ? former.at(name).trips : Dims();
}

Executable::Gradients gradientsFor(const Graph& graph, const std::string& loss)
{
    return Executable(graph.clone(), createCpuDevice(1), {.loss = loss}, Precision::Exact).differentiate({});
}

} // namespace

class RepeatsTest : public QObject {
    Q_OBJECT

private slots:
    void tripsAreCountedFromAFirstOneThatDiffers()
    {
        Script script;
        Value* xs = script.input("xs", {7, 2});
        Value* h = nullptr;
        for (int t = 0; t < 7; ++t) {
            Value* x = script.call("gather", {xs, script.integer(t)});
            x->setName(fmt::format("x_{}", t));
            h = h ? script.call("add", {h, x}) : script.call("neg", {x});
            h = script.call("sin", {h});
            h->setName(fmt::format("h_{}", t));
        }
        script.output(script.call("exp", {h}));
        rolling::rollUnrolledFile(script.graph());
        for (int t = 0; t < 7; ++t) {
            QCOMPARE(formerTrips(script.graph(), fmt::format("x_{}", t)), Dims{t});
            QCOMPARE(formerTrips(script.graph(), fmt::format("h_{}", t)), Dims{t});
        }
    }

    void anyValueOfANestCanBeTheLoss()
    {
        Script script;
        Value* y = script.input("y", {2});
        for (int frame = 0; frame < 4; ++frame) {
            y = script.call("cos", {y});
            for (int step = 0; step < 3 + frame; ++step) {
                y = script.call("mul", {y, script.real(1.5)});
                y = script.call("sin", {y});
                y->setName(fmt::format("y_{}_{}", frame, step));
            }
        }
        script.output(y);
        const Executable::Gradients expected = gradientsFor(script.graph(), "y_2_3");
        rolling::rollUnrolledFile(script.graph());
        QCOMPARE(formerTrips(script.graph(), "y_2_3"), (Dims{2, 3}));
        QCOMPARE(script.graph().root()->outputs()[0]->name(), "y_3_5");

        QVERIFY(rolling::bringOutOfLoops(script.graph(), "y_2_3"));
        const Executable::Gradients found = gradientsFor(script.graph(), "y_2_3");
        QVERIFY(sameBits(found.loss.tensor, expected.loss.tensor));
        QVERIFY(sameBits(found.gradients[0].tensor, expected.gradients[0].tensor));
    }

    void codeWithoutALoopStays_data()
    {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"a sum", "a stack", "layers", "frozen layers"})
            QTest::newRow(kind) << kind;
    }
    void codeWithoutALoopStays()
    {
        QFETCH(const QString, kind);
        Script script;
        Value* y = script.input("y", {2});
        for (int term = 0; term < 5 && kind == "a sum"; ++term)
            y = script.call("add", {y, script.input("term", {2})});
        if (kind == "a stack")
            y = script.stack(std::vector(20, y));
        for (int layer = 0; layer < 12 && kind.endsWith("layers"); ++layer) {
            const Tensor frozen = Tensor::full(DType::Float32, {2}, layer);
            Value* weight =
                kind == "layers" ? script.input("w", {2}, true) : script.call(op::Constant, {}, {{"value", frozen}});
            y = script.call("mul", {y, weight});
            y = script.call("relu", {y});
        }
        script.output(y);
        const std::string before = printGraph(script.graph());
        rolling::rollUnrolledFile(script.graph());
        QCOMPARE(printGraph(script.graph()), before);
    }

    void randomProgramsKeepEveryBitAndName()
    {
        int rolledCount = 0;
        for (int seed = 0; seed < 30; ++seed) {
            std::mt19937 random(seed);
            const Script script = randomScript(random);
            const std::shared_ptr<const Graph> before = script.graph().clone();
            rolling::rollUnrolledFile(script.graph());
            const FormerNames& former = *script.graph().debugInfo().formerNames;
            rolledCount += former.values.empty() ? 0 : 1;
            forEachNode(*before->root(), [&](const Node& node) {
                QVERIFY2(former.nodes.contains(node.name()) || script.graph().findNode(node.name()),
                         node.name().c_str());
            });
            const auto outputsOf = [](const Graph& graph) {
                return Executable(graph.clone(), createCpuDevice(1), {}, Precision::Exact).run({});
            };
            QVERIFY(std::ranges::equal(outputsOf(*before), outputsOf(script.graph()), sameBits, &NamedTensor::tensor,
                                       &NamedTensor::tensor));
        }
        // The others have no three trips in a row that are alike.
        QVERIFY(rolledCount >= 15);
    }
};

const Registration<RepeatsTest> repeatsTest;

} // namespace backstep::test

#include "RepeatsTest.moc"
