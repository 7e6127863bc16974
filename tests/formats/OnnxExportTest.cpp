#include "core/formats/Model.h"
#include "core/formats/onnx/Exporter.h"
#include "core/formats/onnx/Importer.h"
#include "core/formats/onnx/Reader.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/ir/Text.h"
#include "core/ops/Operator.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QDir>

namespace backstep::test {
namespace {

std::shared_ptr<const Graph> throughOnnx(const Graph& graph)
{
    return importOnnx(exportOnnx(graph, {}).bytes, {});
}

bool areClose(const std::vector<double>& found, const std::vector<double>& wanted)
{
    return std::ranges::equal(
        found, wanted, [](double left, double right) { return std::abs(left - right) <= 1e-6 * std::abs(right); });
}

/// The name, the kind and the elements of each input that has a stored tensor.
std::map<std::string, std::tuple<bool, bool, std::vector<double>>> storedIn(const Graph& graph)
{
    std::map<std::string, std::tuple<bool, bool, std::vector<double>>> stored;
    for (const Value* input : graph.root()->inputs()) {
        if (const auto& held = input->stored())
            stored[input->name()] = {held->isParameter, held->isFrozen, held->tensor.toDoubles()};
    }
    return stored;
}

} // namespace

/// Exports and imports again. tests/export_check holds the same files to ONNX's checker and to ONNX Runtime.
class OnnxExportTest : public QObject {
    Q_OBJECT

private slots:
    void comesBackWithItsInputsAndResults_data()
    {
        QTest::addColumn<QString>("model");
        for (const QFileInfo& file : QDir(BACKSTEP_TEST_DATA "/export").entryInfoList({"*.bir"}))
            QTest::newRow(qPrintable(file.fileName())) << file.filePath();
        for (const Example& example : listExamples())
            QTest::newRow(example.name.c_str()) << QString::fromStdString("example:" + example.name);
    }
    void comesBackWithItsInputsAndResults()
    {
        QFETCH(QString, model);
        const std::shared_ptr<const Graph> graph = loadModel(model.toStdString());
        const auto back = throughOnnx(*graph);
        QCOMPARE(storedIn(*back), storedIn(*graph));
        const NamedTensors expected = Executable(graph, device("cpu")).run({});
        const NamedTensors results = Executable(back, device("cpu")).run({});
        QCOMPARE(results.size(), expected.size());
        for (int index = 0; index < countOf(results); ++index) {
            const Tensor& result = results[index].tensor;
            const Tensor& wanted = expected[index].tensor;
            QCOMPARE(results[index].name, expected[index].name);
            QCOMPARE(formatType(result.dtype(), result.sizes()), formatType(wanted.dtype(), wanted.sizes()));
            QVERIFY2(areClose(result.toDoubles(), wanted.toDoubles()), results[index].name.c_str());
        }
    }

    void keepsNamesBlocksAndSourceLines()
    {
        const auto back = throughOnnx(*loadModel(BACKSTEP_TEST_DATA "/export/blocks.bir"));
        const Node* squash = back->findNode("squash");
        QCOMPARE(squash->provenance().location(), std::string("cell.py:7"));
        std::string owners;
        for (const Node* owner = squash->block()->owner(); owner; owner = owner->block()->owner())
            owners += owner->op() + ' ' + owner->name() + ", ";
        QCOMPARE(owners, std::string("call cell, while steps, call encoder.layers.0, "));
        QCOMPARE(back->findValue("next")->node(), back->findNode("cell"));
    }

    void aCountedLoopHasATripCountAndNoPredicate()
    {
        const auto model =
            onnx::readModel(exportOnnx(*loadModel(BACKSTEP_TEST_DATA "/export/loops.bir"), {}).bytes, {});
        const auto loop = std::ranges::find(model.graph.nodes, "swap", &onnx::NodeDef::name);
        QCOMPARE(loop->inputs.size(), 4U);
        QCOMPARE(loop->inputs.front(), std::string("n"));
        const auto& body = onnx::subgraphsOf(*loop).front()->nodes;
        QCOMPARE(std::ranges::count(body, "Less", &onnx::NodeDef::op), 0);
    }

    void anUndeclaredInputTakesTheRankOfItsSample()
    {
        const auto graph = parseGraph("graph g(%x, %y: f64[batch,2]) { return %x, %y }");
        const auto back = importOnnx(exportOnnx(*graph, {{"x", Tensor::full(DType::Int32, {4, 5}, 0)}}).bytes, {});
        QCOMPARE(back->findValue("x")->type().toString(), std::string("i32[?,?]"));
        QCOMPARE(back->findValue("y")->type().toString(), std::string("f64[batch,2]"));
    }

    void warnsOfWhatTheFileCannotSay()
    {
        const auto graph =
            parseGraph("graph g(%x: f64[2]) { %y = detach(%x) @cut  %z = erf(detach(%y)) @bell  return %z }");
        const auto warnings = exportOnnx(*graph, {}).warnings;
        QCOMPARE(warnings.size(), 2U);
        QVERIFY(warnings[0].starts_with("node 'bell': ONNX Runtime has no Erf for float64"));
        QVERIFY(warnings[1].starts_with("node 'cut' and 1 more: ONNX has no detach"));
    }

    void aRaiseComesBackWithItsMessage()
    {
        const auto back =
            throughOnnx(*parseGraph("graph g(%x = 1.0) { if(less(%x, 0.0)) { then { raise(message=\"no\") @check "
                                    "return } else { return } } return %x }"));
        QCOMPARE(Executable(back, device("cpu")).run({}).at(0).tensor.item(), 1.0);
        const Node* check = back->findNode("check");
        QCOMPARE(check->op(), std::string("raise"));
        QCOMPARE(check->block(), back->findNode("if")->blocks()[0]);
        VERIFY_ERROR(Executable(back, device("cpu")).run({{"x", Tensor::scalar(-1.0F)}}), ": no");
    }

    void isRefusedWithTheNode_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("cause");
        QTest::newRow("unwired") << "%y = add(%x, missing) @here" << "node 'here' (add): an input is not wired";
        QTest::newRow("unknown") << "%y = frobnicate(%x) @here"
                                 << "node 'here' (frobnicate): the operator frobnicate is not";
        QTest::newRow("shape from data")
            << "%y = unpack(cast(%x, to=\"uint8\"), argmax(reshape(%x, [4])), bits=4) @here"
            << "node 'here' (unpack): it can be exported only where constants decide";
        QTest::newRow("attribute") << "%y = relu(%x, slope=2) @here"
                                   << "node 'here' (relu): relu has no attribute 'slope'";
        QTest::newRow("shapes") << "%y = add(%x, [1.0, 2.0, 3.0]) @here" << "node 'here' (add): ";
        QTest::newRow("predicate") << "%y = while(%x) @here { cond(%a) { return missing } body(%b) { return %b } }"
                                   << "node 'here' (while): an output of its block is not wired";
    }
    void isRefusedWithTheNode()
    {
        QFETCH(QString, body);
        QFETCH(QString, cause);
        const auto graph = parseGraph("graph g(%x: f32[2,2]) { " + body.toStdString() + " return %y }");
        VERIFY_ERROR(exportOnnx(*graph, {}), cause);
    }

    void anElementwiseOperatorWithNoRowTakesEveryShape()
    {
        QVERIFY(!onnx::signatureOf("lgamma"));
        const auto graph = parseGraph("graph g(%x: f32[n]) { %y = lgamma(%x) return %y }");
        QVERIFY(exportOnnx(*graph, {}).warnings.empty());
        // The gamma function of 1, 2, 3... is 1, 1, 2, 6, 24.
        const Tensor x = Tensor::fromDoubles(DType::Float32, {3}, std::vector{3.0, 4.0, 5.0});
        const Tensor y = Executable(throughOnnx(*graph), device("cpu")).run({{"x", x}}).at(0).tensor;
        QVERIFY(areClose(y.toDoubles(), {std::log(2.0), std::log(6.0), std::log(24.0)}));
    }

    void anotherOperatorWithNoRowKeepsItsBatchOpenAndChecksTheRest()
    {
        QVERIFY(!onnx::signatureOf("cholesky"));
        const auto graph = parseGraph("graph g(%x: f32[n,m,m]) { %y = cholesky(%x, checked=1) @here return %y }");
        const Tensor matrix = Tensor::fromDoubles(DType::Float32, {1, 2, 2}, std::vector{4.0, 2.0, 2.0, 10.0});
        const OnnxExport exported = exportOnnx(*graph, {{"x", matrix}});
        QCOMPARE(exported.warnings.size(), 1U);
        QVERIFY2(exported.warnings[0].find("for operands of shape [?,2,2]") != std::string::npos,
                 exported.warnings[0].c_str());

        const std::shared_ptr<const Graph> back = importOnnx(exported.bytes, {});
        const auto factorOf = [&](const Tensor& x) {
            return Executable(back, device("cpu")).run({{"x", x}}).at(0).tensor;
        };
        QVERIFY(areClose(factorOf(matrix.broadcastTo({3, 2, 2})).toDoubles(), {2, 0, 1, 3, 2, 0, 1, 3, 2, 0, 1, 3}));
        VERIFY_ERROR(factorOf(Tensor::full(DType::Float32, {1, 3, 3}, 1)), "exported for an operand of shape [?,2,2]");
        VERIFY_ERROR(factorOf(Tensor::full(DType::Float32, {1, 2, 2}, -1)),
                     "cholesky is not defined for these operands");
    }
};

const Registration<OnnxExportTest> onnxExportTest;

} // namespace backstep::test

#include "OnnxExportTest.moc"
