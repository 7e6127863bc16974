#include "core/runtime/program/Inference.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Inputs.h"
#include "tests/engine/Programs.h"

#include <QDirIterator>

namespace backstep::test {
namespace {

std::string inferred(const Graph& graph, const Inference& inference, std::string_view name)
{
    return inference.types.at(graph.findValue(name)->id()).toString();
}

/// Leaves out strides, which a plan may change by copying a slice, and the elements of a list that has none.
bool admits(Type expected, const ValueStatus& actual)
{
    Type seen = actual.type;
    expected.strides = seen.strides = {};
    return actual.length == 0 || seen.isSubtypeOf(expected);
}

} // namespace

class InferenceTest : public QObject {
    Q_OBJECT

private slots:
    void everyValueOfARunHasItsInferredType_data()
    {
        QTest::addColumn<QString>("file");
        const QDir cases(BACKSTEP_TEST_DATA "/cases");
        for (QDirIterator files(cases.path(), {"*.onnx", "model.pt"}, QDir::Files, QDirIterator::Subdirectories);
             files.hasNext();) {
            if (const QString name = cases.relativeFilePath(files.next()); !name.startsWith("faults"))
                QTest::newRow(qPrintable(name)) << files.filePath();
        }
    }

    void everyValueOfARunHasItsInferredType()
    {
        QFETCH(const QString, file);
        const std::filesystem::path path = file.toStdString();
        const std::shared_ptr<const Graph> graph = loadModel(path);
        const NamedTensors inputs = resolveInputs(*graph, {.files = {path.parent_path() / "inputs.npz"}}).tensors;
        const Inference inference = inferTypes(*graph, inputs, *device("cpu"));
        QVERIFY2(inference.problems.empty(), inference.problems.empty() ? "" : inference.problems[0].message.c_str());

        Session session(graph, inputs, device("cpu"));
        forEachNode(*graph->root(), [&](const Node& node) {
            for (const Block* block : node.blocks())
                session.addBreakpoint({.node = block->returnNode()->id(), .pass = Pass::Forward});
        });
        while (session.position() != Position::end()) {
            QVERIFY(session.move(Motion::Continue).reason != StopReason::Failed);
            const Snapshot snapshot = session.snapshot();
            for (const auto& [id, status] : snapshot.values)
                QVERIFY2(admits(inference.types[id], status), graph->value(id)->name().c_str());
            for (const auto& [loop, status] : snapshot.loops) {
                if (status.tripCount && inference.tripCounts.contains(loop))
                    QVERIFY(status.tripCount == inference.tripCounts.at(loop));
            }
        }
    }

    void typesAreInferredWithoutRunning()
    {
        const auto graph = program("slices");
        const Inference inference =
            inferTypes(*graph, {{"xs", Tensor::full(DType::Float32, {50, 64}, 0)}}, *device("cpu"));
        QVERIFY(inference.problems.empty());
        QCOMPARE(inferred(*graph, inference, "row"), "f32[1,64]");
        QCOMPARE(inferred(*graph, inference, "states"), "list<f32[64]>");
        QCOMPARE(inference.types[graph->root()->outputs()[0]->id()].toString(), "f32[50,64]");
        QCOMPARE(inference.tripCounts.at(graph->findValue("last")->node()->id()), 50);
    }

    void aSizeThatChangesIsUnknownAndABadOneIsAProblem()
    {
        const auto graph =
            parseGraph("graph g(%x = f32[1,3]{1}) { %n, %all = while(0, %x) {"
                       "  cond(%i, %rows) { return less(%i, 9) }"
                       "  body(%i, %rows) { %more = concat(%rows, %x, axis=0) return add(%i, 1), %more } }"
                       "  %bad = matmul(%x, %x) return %all }");
        const Inference inference = inferTypes(*graph, {}, *device("cpu"));
        QCOMPARE(inferred(*graph, inference, "more"), "f32[?,3]");
        QCOMPARE(inferred(*graph, inference, "all"), "f32[?,3]");
        QCOMPARE(inference.problems.size(), 1U);
        QCOMPARE(inference.problems[0].node, graph->findValue("bad")->node()->id());
    }

    void anElementOfAListThatStartsEmptyHasAType()
    {
        const auto graph = parseGraph("graph g(%x = [1.0, 2.0]) { %n, %all = while(0, list()) {"
                                      "  cond(%i, %l) { return less(%i, 9) }"
                                      "  body(%i, %l) { %y = if(greater(%i, 0)) {"
                                      "      then { %last = list_at(%l, -1) return tanh(%last) } else { return %x } }"
                                      "    return add(%i, 1), list_insert(%l, %y) } } return %all }");
        QCOMPARE(inferred(*graph, inferTypes(*graph, {}, *device("cpu")), "last"), "f32[2]");
    }
};

const Registration<InferenceTest> inferenceTest;

} // namespace backstep::test

#include "InferenceTest.moc"
