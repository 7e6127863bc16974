#include "core/ir/Lint.h"
#include "core/project/editing/Excerpts.h"
#include "core/project/editing/UndoHistory.h"
#include "core/project/editing/Wiring.h"
#include "tests/project/RandomEdits.h"

namespace backstep::test {
namespace {

/// BACKSTEP_EDIT_SEEDS asks for a longer search.
int seedCount(int usual)
{
    return std::max(usual, qEnvironmentVariableIntValue("BACKSTEP_EDIT_SEEDS"));
}

Project startingProject(int seed, std::mt19937& random)
{
    const QStringList models{"faults/where_log_at_zero", "faults/acos_at_one_in_branch",
                             "faults/zero_distance_in_nested_loops"};
    if (seed % 4 == 3)
        return {};
    Project project = caseProject(models[seed % 4] + "/model.onnx");
    RandomEdits parts(*project.graph, random);
    project.marks = {{{.node = parts.selection().front()}}, {parts.value(), parts.value()}};
    return project;
}

/// Wires the branch that is not taken, which an edit leaves to the user where nothing fits.
Project withEveryBranchWired(Project project, const Created& wrapped)
{
    const Node& otherwise = *project.graph->node(wrapped.nodes[0])->blocks().back()->returnNode();
    std::vector<Edit> wires;
    for (int position = 0; position < countOf(otherwise.inputs()); ++position) {
        if (otherwise.input(position)->isMissing())
            wires.push_back(edits::setOperand({otherwise.id(), position}, Tensor::scalar(0.0F)));
    }
    return applyEdit(project, edits::sequence("Wire", wires)).project;
}

} // namespace

class EditPropertiesTest : public QObject {
    Q_OBJECT

private slots:
    void anyEditsUndoAndRedoToTheSameFiles_data()
    {
        QTest::addColumn<int>("seed");
        for (int seed = 0; seed < seedCount(16); ++seed)
            QTest::addRow("%d", seed) << seed;
    }
    void anyEditsUndoAndRedoToTheSameFiles()
    {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        UndoHistory history(startingProject(seed, random));
        std::vector<std::string> files{encodeProject(history.project())};
        while (files.size() < 30) {
            const Edit edit = RandomEdits(*history.project().graph, random).any();
            const QString refusal = errorOf([&] { history.apply(edit); });
            const std::string file = encodeProject(history.project());
            // A refusal in the linter's words is an edit that went wrong, and was only caught.
            QVERIFY2(!refusal.contains("' reads '") && !refusal.contains("no block of"),
                     qPrintable(edit.label.c_str() + refusal));
            QVERIFY2(lint(*history.project().graph).empty(), edit.label.c_str());
            QVERIFY2(refusal == "no error" || file == files.back(), edit.label.c_str());
            if (refusal != "no error")
                continue;
            const Project reopened = decodeProject(file);
            QCOMPARE(printGraph(*reopened.graph), printGraph(*history.project().graph));
            QVERIFY2(encodeProject(reopened) == file, edit.label.c_str());
            files.push_back(file);
        }
        for (int step = countOf(files) - 2; step >= 0; --step) {
            history.undo();
            QVERIFY(encodeProject(history.project()) == files[step]);
        }
        QVERIFY(!history.canUndo());
        for (int step = 1; step < countOf(files); ++step) {
            history.redo();
            QVERIFY(encodeProject(history.project()) == files[step]);
        }
    }

    void aDragLightsExactlyTheWiresThatTheGraphTakes()
    {
        std::mt19937 random(1);
        const Project project = caseProject("faults/zero_distance_in_nested_loops/model.onnx");
        const Graph& graph = *project.graph;
        RandomEdits parts(graph, random);
        int legalCount = 0;
        for (int round = 0; round < 500; ++round) {
            const ValueId value = parts.value();
            const InputPort port = parts.port();
            const std::string reason = checkWiresFrom(graph, value)(port);
            QCOMPARE(checkWiresTo(graph, port)(value), reason);
            if (port.position == countOf(graph.node(port.node)->inputs()))
                continue;
            const auto copy = graph.clone();
            const QString refusal = errorOf([&] { copy->node(port.node)->connect(port.position, copy->value(value)); });
            QCOMPARE(reason.empty(), refusal == "no error");
            legalCount += reason.empty() ? 1 : 0;
        }
        QVERIFY(legalCount > 20);
    }

    void restructuringKeepsResults_data() { addCaseRows({"programs", "onnx-edges"}, "model.onnx"); }
    void restructuringKeepsResults()
    {
        QFETCH(QString, model);
        const Project original = caseProject(model);
        const NamedTensors expected = resultsOf(original);
        std::mt19937 random(2);
        for (int round = 0; round < seedCount(3); ++round) {
            const edits::Nodes nodes = RandomEdits(*original.graph, random).selection();
            if (nodes.empty())
                break;
            const Edit wrap =
                std::vector{edits::wrapInWhile(nodes), edits::wrapInIf(nodes), edits::wrapInCall(nodes)}[round % 3];
            const auto [wrapped, created] = applyEdit(original, wrap);
            // Gradients may be added in another order.
            QCOMPARE(differenceOf(resultsOf(withEveryBranchWired(wrapped, created)), expected, 1e-4), "");
            const Block& inner = *wrapped.graph->node(created.nodes[0])->blocks()[round % 3 == 0 ? 1 : 0];
            QCOMPARE(
                differenceOf(resultsOf(applyEdit(wrapped, edits::inlineBlock(idOf(inner))).project), expected, 1e-4),
                "");
        }
        const Project retyped = applyEdit(original, edits::replaceText({}, editableText(*original.graph, {}))).project;
        QCOMPARE(printGraph(*retyped.graph), printGraph(*original.graph));
    }

    void anExtractedPartComputesWhatItDidInPlace()
    {
        const Project whole{parseGraph(R"(graph(%x: f32[2], %unused = 1, param %w = [2.0, 3]) {
            %a = tanh(%x) %b = mul(%a, %w) %c = add(%b, 1.0) %d = sub(%c, %x) return exp(%d), %a, %d })"),
                            {{"x", parseTensor("[0.5, -1]")}}};
        const Names names{*whole.graph};
        Project part = extractModel(whole, {names.node("mul"), names.node("sub")});
        QCOMPARE(part.graph->findValue("a")->type().toString(), "f32[2]");
        QVERIFY(part.graph->findValue("w")->isParameter() && !part.graph->findValue("unused"));
        const NamedTensors results = resultsOf(whole);
        part.inputs.push_back({"a", *findTensor(results, "a")});
        QCOMPARE(differenceOf(resultsOf(part), {{"d", *findTensor(results, "d")}}), "");
    }

    void aFrameInFloat64GivesTheSameTypesAndNearlyTheSameNumbers_data() { addCaseRows({"programs"}, "model.onnx"); }
    void aFrameInFloat64GivesTheSameTypesAndNearlyTheSameNumbers()
    {
        QFETCH(QString, model);
        const Project original = caseProject(model);
        const NamedTensors expected = resultsOf(original);
        for (const Node* node : original.graph->root()->nodes()) {
            if (node->op() == op::While)
                QCOMPARE(differenceOf(
                             resultsOf(applyEdit(original, edits::setFloatType(node->id(), DType::Float64)).project),
                             expected, 1e-3),
                         "");
        }
    }
};

const Registration<EditPropertiesTest> editPropertiesTest;

} // namespace backstep::test

#include "EditPropertiesTest.moc"
