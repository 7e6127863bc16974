#include "core/formats/Model.h"
#include "core/formats/onnx/Importer.h"
#include "core/formats/onnx/Provenances.h"
#include "core/runtime/Executable.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {
namespace {

using Strings = std::vector<std::string>;
using Reals = std::vector<double>;

std::shared_ptr<const Graph> importText(const std::string& text, int opset = 17)
{
    return importOnnx(onnxBytes(text, opset), {});
}

std::shared_ptr<const Graph> importCase(const std::string& file)
{
    return loadModel(BACKSTEP_TEST_DATA "/cases/" + file);
}

Strings namesOf(const std::vector<Value*>& values)
{
    Strings names;
    std::ranges::transform(values, std::back_inserter(names), &Value::name);
    return names;
}

Strings operatorsIn(const Block& block)
{
    Strings ops;
    std::ranges::transform(block.nodes(), std::back_inserter(ops), &Node::op);
    return ops;
}

Reals firstOutput(const std::shared_ptr<const Graph>& graph, const Dims& sizes, const Reals& x)
{
    const NamedTensors inputs{{"x", Tensor::fromDoubles(DType::Float32, sizes, x)}};
    return Executable(graph, device("cpu")).run(inputs).front().tensor.toDoubles();
}

} // namespace

/// What the importer makes of a file, beyond the numbers.
class OnnxImportTest : public QObject {
    Q_OBJECT

private slots:
    void aSliceOfEverythingInALoopIsDropped()
    {
        const auto graph = loadModel(BACKSTEP_TEST_DATA "/../bench/models/read_columns.onnx");
        const Node* loop = graph->findValue("h.4")->node();
        QCOMPARE(std::ranges::count(operatorsIn(*loop->blocks().back()), "slice"), 0);
        const NamedTensors inputs{{"h", Tensor::full(DType::Float32, {256}, 0)},
                                  {"xs", Tensor::full(DType::Float32, {256, 1}, 0.5)}};
        QCOMPARE(Executable(graph->clone(), device("cpu")).run(inputs).front().tensor.item(), 128.0);
    }

    void aForLoopCarriesACounterAndNoCondition()
    {
        const auto graph = importCase("programs/elman_rnn/model.onnx");
        const auto& blocks = graph->findNode("/Loop")->blocks();
        QCOMPARE(namesOf(blocks[1]->inputs()), (Strings{"t.1", "h.11", "15"}));
        QCOMPARE(namesOf(blocks[0]->inputs()), (Strings{"t.1.test", "h.11.test", "15.test"}));
        QCOMPARE(operatorsIn(*blocks[0]), Strings{"less"});
        QVERIFY(!graph->findNode("/Identity"));
        QVERIFY(!graph->findNode("/Constant"));
    }

    void aWhileLoopCarriesItsConditionAndNoCounter()
    {
        const auto graph = importCase("programs/newton_kepler/model.onnx");
        const auto& blocks = graph->findNode("Loop_13")->blocks();
        QCOMPARE(namesOf(blocks[1]->inputs()), (Strings{"cond", "anomaly.21", "steps.11", "residual.11"}));
        QVERIFY(blocks[0]->nodes().empty());
    }

    void aLoopEndsAtItsLimitOrItsCondition()
    {
        const auto graph = importText(R"(g (float x) => (float y) <int64 limit = {3}, float bound = {20}> {
            go = Less(x, bound)
            y = Loop(limit, go, x) <body = b (int64 i, bool c, float h) => (bool again, float twice) {
                twice = Add(h, h)
                again = Less(twice, bound)
            }>
        })");
        QCOMPARE(firstOutput(graph, {}, {1}), Reals{8});
        QCOMPARE(firstOutput(graph, {}, {6}), Reals{24});
        QCOMPARE(firstOutput(graph, {}, {30}), Reals{30});
    }

    void aScanRefusesSequencesOfUnequalLength()
    {
        const auto graph = importText(R"(g (float[n] x) => (float[n] y) <float[3] w = {1, 2, 3}> {
            y = Scan(x, w) <num_scan_inputs = 2, body = b (float a, float b) => (float c) { c = Mul(a, b) }>
        })");
        QCOMPARE(firstOutput(graph, {3}, {2, 2, 2}), (Reals{2, 4, 6}));
        VERIFY_ERROR(firstOutput(graph, {2}, {2, 2}), "index");
    }

    void anLstmIsALoopWithNamedValues()
    {
        const auto graph = importCase("variants/lstm_coupled_reverse/model.onnx");
        const Node* loop = graph->findNode("lstm");
        QCOMPARE(loop->op(), std::string(op::While));
        QCOMPARE(namesOf(loop->blocks()[1]->inputs()), (Strings{"t", "h", "c", "y_so_far"}));
        QCOMPARE(graph->findValue("input_gate")->node()->name(), std::string("lstm/input_gate"));
        QCOMPARE(graph->findValue("input_gate")->node()->provenance().sourceOp, std::string("LSTM"));
    }

    void theInterfaceWinsAClashOfNames()
    {
        const auto graph = importText(R"(g (float x, bool c) => (float y) {
            a = If(c) <then_branch = t () => (float y) { y = Neg(x) }, else_branch = e () => (float b) { b = Abs(x) }>
            b = Exp(a)
            y = Sin(b)
        })");
        QCOMPARE(graph->findValue("y")->node()->op(), std::string("sin"));
        QCOMPARE(graph->findValue("b")->node()->op(), std::string("exp"));
        QCOMPARE(graph->findValue("y.1")->node()->op(), std::string("neg"));
    }

    void unnamedNodesAreNumberedInOrder()
    {
        const auto graph = importText("g (float x) => (float y) { a = Neg(x) b = Neg(a) y = Neg(b) }");
        QCOMPARE(graph->findValue("a")->node()->name(), std::string("neg"));
        QCOMPARE(graph->findValue("y")->node()->name(), std::string("neg.2"));
    }

    void weightsAreParametersAndTheRestIsFrozenOrLiteral()
    {
        const auto graph = importText(R"(g (float[1, 2] x) => (float[1, 2] y)
            <float[2] gain = {1, 1}, float[2] mean = {0.1, 0.2}, float rate = {0.5}, int64[1] axes = {0}> {
            weight = Constant <value = float[2] {0.3, 0.4}> ()
            fill = Constant <value = float[2] {0.5, 0.5}> ()
            mask = Constant <value = float[2] {0, 1}> ()
            half = Constant <value = float {0.5}> ()
            normal = BatchNormalization(x, gain, weight, mean, fill)
            sum = Sum(normal, mask, half, rate)
            y = ReduceSum(sum, axes)
        })");
        Strings trained;
        Strings frozen;
        for (const Value* input : graph->root()->inputs()) {
            if (input->isParameter())
                (input->stored()->isFrozen ? frozen : trained).push_back(input->name());
        }
        QCOMPARE(trained, (Strings{"gain", "weight"}));
        QCOMPARE(frozen, (Strings{"mean", "rate", "fill", "mask"}));
        QVERIFY(graph->findValue("half")->literal());
        QVERIFY(graph->findValue("axes")->literal());
    }

    void anOldSoftmaxTakesTheTrailingAxesAsOne()
    {
        const std::string text = "g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax(x) }";
        QCOMPARE(firstOutput(importText(text, 11), {1, 2, 2}, {0, 0, 0, 0}), Reals(4, 0.25));
        QCOMPARE(firstOutput(importText(text, 13), {1, 2, 2}, {0, 0, 0, 0}), Reals(4, 0.5));
    }

    void aFunctionIsACallWithItsAttributesFilledIn()
    {
        const auto graph = importText(R"(g (float[2] x) => (float[2] y) {
                a = local.Leak <slope = 0.5> (x)
                y = local.Leak <slope = 0.25> (a)
            }
            <domain: "local", opset_import: ["": 17]>
            Leak <slope> (v) => (w) { w = LeakyRelu <alpha: float = @slope> (v) })");
        QCOMPARE(operatorsIn(*graph->root()), (Strings{"call", "call"}));
        QCOMPARE(firstOutput(graph, {2}, {-8, 3}), (Reals{-1, 3}));
    }

    void nodesKnowWhereTheyCameFrom()
    {
        const auto graph = importCase("programs/transformer_block/model.dynamo.onnx");
        const Provenance& view = graph->findNode("node_view")->provenance();
        QCOMPARE(view.sourceOp, std::string("Reshape"));
        QCOMPARE(view.location(), std::string("make_programs.py:420"));
        QCOMPARE(graph->findNode("node_layer_norm")->provenance().modulePath, std::string("norm1"));

        QCOMPARE(onnx::modulePathOfNodeName("/mlp/0/Gemm"), std::string("mlp.0"));
        QCOMPARE(onnx::modulePathOfNodeName("/net/mlp/mlp.0/Gemm"), std::string("net.mlp.0"));
        QCOMPARE(onnx::modulePathOfNodeName("/Gemm"), std::string());
        QCOMPARE(onnx::modulePathOfScopes("['', 'mlp', 'mlp.0', 'linear']"), std::string("mlp.0"));
        QCOMPARE(onnx::modulePathOfScopes("['', 'view']"), std::string());

        std::vector<onnx::NodeDef> nodes{{.outputs = {"a"}, .provenance = {.modulePath = "h.0.attn.c_attn"}},
                                         {.inputs = {"a"}, .outputs = {"b"}},
                                         {.inputs = {"b"}, .provenance = {.modulePath = "h.0.attn.c_proj"}}};
        onnx::inferModules(nodes, {1});
        QCOMPARE(nodes[1].provenance.modulePath, std::string("h.0.attn"));
    }

    void aNodeWithNoScopeJoinsTheModuleAroundIt()
    {
        const std::string bytes = withFields(onnxBytes("g (float[2] x) => (float[2] y) { y = Neg(x) }"), R"(graph {
            node { name: "/flow/pre/Exp" op_type: "Exp" input: "x" output: "a" }
            node { name: "Tanh_7" op_type: "Tanh" input: "a" output: "b" }
            node { name: "/flow/post/Sin" op_type: "Sin" input: "b" output: "c" }
            node { name: "/Abs" op_type: "Abs" input: "c" output: "d" }
            node { name: "/flow/post/Cos" op_type: "Cos" input: "d" output: "e" }
            output { name: "e" } })");
        const auto graph = importOnnx(bytes, {});
        QCOMPARE(graph->findNode("Tanh_7")->provenance().modulePath, std::string("flow"));
        QCOMPARE(graph->findNode("/Abs")->provenance().modulePath, std::string());
    }

    void theUsersInnermostFrameLocatesANode()
    {
        Provenance python;
        onnx::locateInStackTrace("File \"main.py\", line 3, in forward\n  File \"cell.py\", line 12, in step\n"
                                 "  File \"/lib/site-packages/torch/nn/linear.py\", line 9, in forward",
                                 python);
        QCOMPARE(python.location(), std::string("cell.py:12"));
        Provenance traced;
        onnx::locateInStackTrace("/lib/site-packages/torch/nn/linear.py(9): forward\ncell.py(12): step\nmain.py(3): f",
                                 traced);
        QCOMPARE(traced.location(), std::string("cell.py:12"));
    }
};

const Registration<OnnxImportTest> onnxImportTest;

} // namespace backstep::test

#include "OnnxImportTest.moc"
