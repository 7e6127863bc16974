#include "core/base/Files.h"
#include "core/base/Notices.h"
#include "core/formats/Model.h"
#include "core/formats/tensorflow/Importer.h"
#include "core/ir/Lint.h"
#include "core/ops/Operator.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Counters.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QTemporaryDir>

#include <random>

namespace backstep::test {
namespace {

std::string varint(std::size_t value)
{
    return value < 128 ? std::string(1, static_cast<char>(value))
                       : static_cast<char>(value % 128 + 128) + varint(value / 128);
}

std::string wireField(std::size_t number, const std::string& bytes)
{
    return varint(8 * number + 2) + varint(bytes.size()) + bytes;
}

std::string wireAttribute(const std::string& name, const std::string& value)
{
    return wireField(5, wireField(1, name) + wireField(2, value));
}

/// By TensorFlow's number for it.
std::string typeAttribute(const std::string& name, std::size_t type)
{
    return wireAttribute(name, varint(8UL * 6) + varint(type));
}

/// A node of a GraphDef from "name op inputs...".
std::string graphNode(const QString& words, const std::string& attributes = {})
{
    std::string bytes;
    std::size_t number = 0;
    for (const QString& word : words.split(' '))
        bytes += wireField(std::min<std::size_t>(++number, 3), word.toStdString());
    return wireField(1, bytes + attributes);
}

std::string tensorFlowCase(const std::string& path)
{
    return readFile(BACKSTEP_TEST_DATA "/cases/tensorflow/" + path);
}

std::vector<const Node*> nodesOfKind(const Graph& graph, std::string_view op)
{
    std::vector<const Node*> nodes;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op)
            nodes.push_back(&node);
    });
    return nodes;
}

} // namespace

/// What a GraphDef becomes. CasesTest has its results and gradients.
class TensorFlowTest : public QObject {
    Q_OBJECT

private slots:
    void everyDialectGivesTheSameStructure_data()
    {
        QTest::addColumn<QString>("file");
        for (const char* file : {"model.pb", "frames.pb", "version1.pb"})
            QTest::newRow(file) << file;
    }
    void everyDialectGivesTheSameStructure()
    {
        QFETCH(QString, file);
        const auto graph = importTensorFlow(tensorFlowCase("nested_loops/" + file.toStdString()));
        const auto loops = nodesOfKind(*graph, op::While);
        QCOMPARE(loops.size(), 2U);
        QCOMPARE(loops[0]->name(), std::string("while"));
        // One counter each, and nothing that stays the same.
        QCOMPARE(loops[0]->inputs().size(), 3U);
        QCOMPARE(loops[1]->inputs().size(), 2U);
        QCOMPARE(loops[1]->block()->owner(), loops[0]);
        QCOMPARE(nodesOfKind(*graph, op::If).size(), 1U);
        const Node* squash = nodesOfKind(*graph, "tanh").at(0);
        QCOMPARE(squash->block(), nodesOfKind(*graph, op::If)[0]->blocks()[0]);
        QCOMPARE(squash->provenance(), (Provenance{"Tanh", "while.while.cond"}));
        QVERIFY(squash->name().ends_with("while/while/cond/Tanh"));

        // The input, the weight, and a variable that is a scalar.
        const auto& inputs = graph->root()->inputs();
        QCOMPARE(inputs.size(), 3U);
        QCOMPARE(inputs[0]->name() + ": " + inputs[0]->type().toString(), std::string("x: f32[3,2]"));
        for (const Value* parameter : {inputs[1], inputs[2]})
            QVERIFY(parameter->isParameter() &&
                    parameter->stored()->isFrozen == (parameter->stored()->tensor.rank() == 0));
    }

    void aRecurrentLayerIsOneCountedLoopThatAppends()
    {
        const auto graph = importTensorFlow(tensorFlowCase("keras_conv_lstm/frames.pb"));
        const auto loops = nodesOfKind(*graph, op::While);
        QCOMPARE(loops.size(), 2U);
        for (const Node* loop : loops)
            QVERIFY(asCounterTest(*loop, *loop->blocks()[0]->outputs()[0]->node()));
        QVERIFY(nodesOfKind(*graph, op::ListErase).empty());
        QVERIFY(nodesOfKind(*graph, op::ListSplit).empty());
    }

    void onlyRunningStatisticsOfAKerasModelStartFrozen()
    {
        const auto graph = importTensorFlow(tensorFlowCase("keras_images/model.pb"));
        std::vector<std::string> frozen;
        for (const Value* input : graph->root()->inputs()) {
            if (input->isParameter() && input->stored()->isFrozen)
                frozen.push_back(input->name());
        }
        std::ranges::sort(frozen);
        const std::string layer = "sequential/batch_normalization/";
        QCOMPARE(frozen,
                 (std::vector{layer + "Cast/ReadVariableOp/resource", layer + "Cast_1/ReadVariableOp/resource"}));
    }

    void anUnsupportedOperatorStopsOnlyTheRun()
    {
        const std::string start = graphNode("x Placeholder", typeAttribute("dtype", 1)) + graphNode("a Neg x");
        const NamedTensors inputs{{"x", Tensor::scalar(2.0F)}};
        const auto run = [&](const std::string& rest) {
            return Executable(importTensorFlow(start + rest), device("cpu")).run(inputs);
        };
        const std::string unknown = graphNode("b Frobnicate a") + graphNode("c Abs b:1");
        QCOMPARE(importTensorFlow(start + unknown)->findNode("b")->outputs().size(), 2U);
        VERIFY_ERROR(run(unknown), "the operator tf.Frobnicate is not supported");
        VERIFY_ERROR(run(graphNode("b Cast a", typeAttribute("DstT", 11))), "Cast with qint8 is not supported");
        VERIFY_ERROR(run(graphNode("b Transpose a x")), "Transpose with an order that is not constant");
        QCOMPARE(run(unknown + graphNode("Identity Identity a")).at(0).tensor.item(), -2.0);
    }

    void aCustomGradientIsRefusedUnlessItIsTensorFlowsOwn()
    {
        const std::string marked = wireAttribute("_gradient_op_type", wireField(2, "CustomGradient-7"));
        const auto around = [&](const char* forward) {
            return graphNode("x Placeholder") + graphNode(forward) + graphNode("y IdentityN f", marked);
        };
        const NamedTensors inputs{{"x", Tensor::scalar(3.0F)}};
        Executable custom(importTensorFlow(around("f Square x")), device("cpu"));
        QCOMPARE(custom.run(inputs).front().tensor.item(), 9.0);
        VERIFY_ERROR(custom.differentiate(inputs), "tf.custom_gradient");

        QStringList notices;
        withNotices([&](const std::string& notice) { notices << notice.c_str(); },
                    [&] { importTensorFlow(around("f Tanh x")); });
        QCOMPARE(notices.filter("tf.custom_gradient").size(), 1);
    }

    void isRefusedWithTheCause_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const std::string x = graphNode("x Placeholder");
        const auto row = [](const char* name, const std::string& bytes, const char* cause) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << cause;
        };
        row("saved model", "\x08\x01\x12\x05", "cut short");
        row("hdf5", "\x89HDF\r\n", "load_model(path, compile=False).export(");
        row("keras", "PK\x03\x04" + std::string(26, '\0') + "metadata.json", "load_model(path, compile=False).export(");
        row("tflite", "\x1c" + std::string(3, '\0') + "TFL3", "a TensorFlow Lite model");
        row("ort", "\x14" + std::string(3, '\0') + "ORTM", "ONNX Runtime's own format");
        row("stablehlo", "\nmodule @jit_f attributes {mhlo.num_partitions = 1 : i32} {", "StableHLO");
        row("stablehlo with places", "#loc1 = loc(\"x\")\nmodule @jit_f {", "StableHLO");
        row("stablehlo bytecode", "ML\xefR\r\x1dStableHLO_v1.9.0", "StableHLO");
        row("text", "node {\n  name: \"x\"", "as_text=False");
        row("variable", graphNode("w VariableV2") + graphNode("y Neg w"), "Open the SavedModel");
        row("resource", graphNode("w Placeholder", typeAttribute("dtype", 20)) + graphNode("y ReadVariableOp w"),
            "with variables");
        row("cut in a node", (x + graphNode("y Neg x")).substr(0, x.size() + 5), "cut short");
        row("no outputs", x, "no outputs");
        row("absent node", x + graphNode("y Add x z"), "'y' reads 'z', which is not there");
        row("absent function",
            x + graphNode("y PartitionedCall x", wireAttribute("f", wireField(10, wireField(1, "g")))),
            "the function 'g' is not there");
        row("same name", x + x, "two nodes are named 'x'");
        row("cycle", graphNode("a Neg b") + graphNode("b Neg a") + graphNode("y Neg a"), "a cycle that is no loop");
        row("too few inputs", x + graphNode("y Maximum x"), "node 'y' (Maximum): it has too few inputs");
        row("stray merge", x + graphNode("y Merge x x"), "belongs to no whole loop or branch");
        row("one side twice", x + graphNode("s Switch x x") + graphNode("y Merge s:1 s:1"), "does not join the sides");
        row("stray exit", x + graphNode("y Exit x"), "none of its loop's variables");
    }
    void isRefusedWithTheCause()
    {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, cause);
        const QTemporaryDir folder;
        const std::string path = folder.filePath("model.bin").toStdString();
        writeFileAtomically(path, bytes.toStdString());
        VERIFY_ERROR(loadModel(path), cause);
        VERIFY_ERROR(loadModel(path), "model.bin");
    }

    void damageGivesAnErrorOrASoundGraph()
    {
        std::mt19937 random(1);
        int refused = 0;
        for (const char* name :
             {"nested_loops/version1.pb", "arrays_in_any_order/model.pb", "cases_and_calls/calls.pb"}) {
            const std::string whole = tensorFlowCase(name);
            for (int round = 0; round < 100; ++round) {
                std::string damaged = whole.substr(0, round % 10 == 0 ? random() % whole.size() + 1 : whole.size());
                damaged[random() % damaged.size()] = static_cast<char>(random() % 128);
                try {
                    QVERIFY(lint(*importTensorFlow(damaged)).empty());
                } catch (const Error&) {
                    ++refused;
                }
            }
        }
        QVERIFY(refused > 50);
    }
};

const Registration<TensorFlowTest> tensorFlowTest;

} // namespace backstep::test

#include "TensorFlowTest.moc"
