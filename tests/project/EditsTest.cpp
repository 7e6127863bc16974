#include "core/cpu/CpuDevice.h"
#include "core/ops/Operator.h"
#include "core/project/Training.h"
#include "core/project/editing/Excerpts.h"
#include "core/project/editing/UndoHistory.h"
#include "core/runtime/program/Inference.h"
#include "tests/project/EditCases.h"

#include <cmath>

namespace backstep::test {
namespace {

std::string formulaOf(const Block& block);

std::string formulaOf(const Node& node);

/// Says how the value is computed, with no names.
std::string formulaOf(const Value& value)
{
    if (!value.node())
        return value.name();
    int level = 0;
    for (const Block* block = value.node()->block(); block->owner(); block = block->owner()->block())
        ++level;
    const std::string source = value.isBlockInput() ? "input" + std::to_string(level) : formulaOf(*value.node());
    return source + "#" + std::to_string(value.position()) +
           (value.type() == Type() ? "" : ":" + value.type().toString());
}

std::string formulaOf(const Node& node)
{
    std::string text = node.op() + "(";
    for (const Value* input : node.inputs())
        text += formulaOf(*input) + " ";
    for (const auto& [name, attribute] : node.attributes())
        text += name + "=" + formatAttribute(attribute) + " ";
    for (const Block* block : node.blocks())
        text += formulaOf(*block);
    return text + ")";
}

std::string formulaOf(const Block& block)
{
    std::string text = "{";
    for (const Value* input : block.inputs()) {
        const Stored stored = input->stored().value_or(Stored{Tensor::scalar(false)});
        text += formulaOf(*input) + formatAttribute(stored.tensor) + (stored.isParameter ? "p" : "") +
                (stored.isFrozen ? "f " : " ");
    }
    std::multiset<std::string> nodes;
    for (const Node* node : block.nodes())
        nodes.insert(formulaOf(*node));
    for (const std::string& node : nodes)
        text += node + "; ";
    return text + formulaOf(*block.returnNode()) + "}";
}

constexpr std::string_view markedLoop =
    R"(graph(%x: f32[40], param %w = f32[40]{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
        15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40}) {
    %n, %y = while(0, %x) {
        cond(%i, %h) { return less(%i, 3) }
        body(%i, %h) { %m = mul(%h, %w) from Mul %t = tanh(%m) @squash return add(%i, 1), %t } }
    return %y })";

Project markedProject()
{
    Project project{parseGraph(markedLoop),
                    {{"x", Tensor::full(DType::Float32, {40}, 0.5)}},
                    {.loss = "y", .withRespectTo = {{"x"}}}};
    const Names names{*project.graph};
    project.marks = {{{.node = names.node("squash"), .conditionText = "norm(h) > norm(h.1) + max(\"h\")"}},
                     {names.value("h")}};
    project.arrangement.positions = {{{Anchor::Kind::Node, names.node("squash")}, {10, 20}},
                                     {{Anchor::Kind::Exit, names.exit(1, "while", 1).node, 1}, {30, 40}}};
    return project;
}

std::string replacedIn(std::string text, std::string_view from, std::string_view to)
{
    return text.replace(text.find(from), from.size(), to);
}

} // namespace

class EditsTest : public QObject {
    Q_OBJECT

private slots:
    void changesTheGraphOrRefuses_data()
    {
        QTest::addColumn<int>("index");
        for (int index = 0; index < countOf(editCases()); ++index)
            QTest::newRow(editCases()[index].name) << index;
    }
    void changesTheGraphOrRefuses()
    {
        QFETCH(int, index);
        const EditCase& given = editCases()[index];
        const Project before{parseGraph(given.before)};
        const Edit edit = given.make({*before.graph});
        if (!given.after.starts_with("graph(")) {
            VERIFY_ERROR(applyEdit(before, edit), given.after.c_str());
            return;
        }
        const Project after = applyEdit(before, edit).project;
        QVERIFY2(formulaOf(*after.graph->root()) == formulaOf(*parseGraph(given.after)->root()),
                 printGraph(*after.graph).c_str());
        QCOMPARE(printGraph(*before.graph), printGraph(*parseGraph(given.before)));
    }

    void aNewNodeLacksOnlyItsWires()
    {
        for (const Operator& definition : allOperators()) {
            const auto [project, created] = applyEdit({}, edits::addNode(rootBlock, definition.name));
            QCOMPARE(project.graph->node(created.nodes.at(0))->op(), definition.name);
            for (const Problem& problem : inferTypes(*project.graph, {}, *createCpuDevice()).problems)
                QVERIFY2(problem.message.ends_with("not wired"), (definition.name + ": " + problem.message).c_str());
        }
    }

    void wrappingAStepInALoopRepeatsIt()
    {
        UndoHistory history({parseGraph(
            "graph(%x = 2.0, %guess = 1.0) { %root = mul(0.5, add(%guess, div(%x, %guess))) return %root }")});
        const auto names = [&] { return Names{*history.project().graph}; };
        history.apply(edits::wrapInWhile({names().node("div"), names().node("mul")}));
        history.apply(edits::setOperand(names().port("less", 1), parseTensor("8")));
        const NamedTensors exact{{"root", Tensor::scalar(std::sqrt(2.0F))},
                                 {"grad x", Tensor::scalar(0.5F / std::sqrt(2.0F))}};
        QCOMPARE(differenceOf(resultsOf(history.project()), exact, 1e-6), "");
    }

    void allThatMentionsANameFollowsIt()
    {
        Project before = markedProject();
        before.training = std::make_shared<TrainingState>(TrainingState{.optimizerState = {{"x.step"}, {"x.1.step"}}});
        const Names names{*before.graph};
        const Project after =
            applyEdit(before, edits::sequence("Rename", {edits::renameValue(names.value("h"), "my state"),
                                                         edits::renameValue(names.value("x"), "u"),
                                                         edits::renameValue(names.value("y"), "v")}))
                .project;
        QCOMPARE(after.marks.breakpoints.at(0).conditionText, "norm(\"my state\") > norm(h.1) + max(\"my state\")");
        QCOMPARE(after.inputs.at(0).name, "u");
        QCOMPARE(after.options.withRespectTo.value().at(0), "u");
        QCOMPARE(after.options.loss, "v");
        QCOMPARE(after.training->optimizerState.at(0).name, "u.step");
        QCOMPARE(after.training->optimizerState.at(1).name, "x.1.step");
    }

    void whatIsRemovedTakesItsMarksAlong()
    {
        const Project before = markedProject();
        const Project after =
            applyEdit(before, edits::sequence("Remove", {edits::remove({Names{*before.graph}.node("while")}),
                                                         edits::removePort(rootBlock, edits::Side::Inputs, 0)}))
                .project;
        QVERIFY(after.marks.breakpoints.empty() && after.marks.watches.empty() && after.arrangement.positions.empty());
        QVERIFY(after.inputs.empty() && after.options.loss.empty() && !after.options.withRespectTo);
    }

    void anOutputKeepsItsPlaceWhenReordered()
    {
        const Project before = markedProject();
        const Names names{*before.graph};
        const Project after =
            applyEdit(before, edits::movePort(names.block("while", 1), edits::Side::Inputs, 0, 1)).project;
        QCOMPARE(after.arrangement.positions.at({Anchor::Kind::Exit, names.exit(0, "while", 1).node, 0}).x, 30);
    }

    void textKeepsIdsMarksAndLargeTensors()
    {
        const Project before = markedProject();
        const Names names{*before.graph};
        QVERIFY(editableText(*before.graph, {}).find("{...}") != std::string::npos);
        for (const std::optional<NodeId> frame : {std::optional<NodeId>(), std::optional(names.node("while"))}) {
            const std::string text = editableText(*before.graph, frame);
            const Project same = applyEdit(before, edits::replaceText(frame, text)).project;
            QCOMPARE(encodeProject(same), encodeProject(before));
            QCOMPARE(same.graph->nodeIdLimit(), before.graph->nodeIdLimit());

            const Project after =
                applyEdit(before, edits::replaceText(frame, replacedIn(text, "tanh(", "sin("))).project;
            const Node& changed = *after.graph->findNode("squash");
            QCOMPARE(changed.op(), "sin");
            QCOMPARE(after.marks.breakpoints.at(0).node.value(), changed.id());
            QCOMPARE(after.arrangement.positions.at({Anchor::Kind::Node, changed.id()}).y, 20);
            QCOMPARE(Names{*after.graph}.node("mul"), names.node("mul"));
        }
    }

    void movingNeedsNoNewGraph()
    {
        const Project before = markedProject();
        const Anchor anchor{Anchor::Kind::Node, Names{*before.graph}.node("mul")};
        const Project after = applyEdit(before, edits::move({{anchor, HandPosition{1, 2}}})).project;
        QCOMPARE(after.graph, before.graph);
        QCOMPARE(after.arrangement.positions.at(anchor).y, 2);
    }

    void undoLeavesBreakpointsAndKnowsWhatIsSaved()
    {
        UndoHistory history(markedProject());
        const Project first = history.project();
        const Names names{*first.graph};
        history.apply(edits::removeAndHeal({names.node("squash")}));
        history.setMarks({{{.node = names.node("mul")}}});
        QVERIFY(history.isModified());
        QCOMPARE(history.undoLabel(), "Delete 1 node");
        history.undo();
        QVERIFY(!history.isModified() && !history.canUndo());
        QCOMPARE(countOf(history.project().marks.breakpoints), 2);
        QVERIFY(history.project().marks.watches.empty());

        VERIFY_ERROR(history.apply(edits::addNode(rootBlock, "nothing")), "no operator");
        QCOMPARE(history.redoLabel(), "Delete 1 node");
        history.apply(edits::addIf(rootBlock));
        QVERIFY(history.isModified() && !history.canRedo());
    }

    void undoForgetsWhatDoesNotFit()
    {
        UndoHistory history({parseGraph("graph(param %w = 0.0) {}")}, 3'500'000);
        for (int step = 0; step < 10; ++step) {
            const Tensor megabyte = Tensor::full(DType::Float32, {250'000}, step);
            history.apply(edits::setTensor(Names{*history.project().graph}.value("w"), megabyte));
        }
        while (history.canUndo())
            history.undo();
        QCOMPARE(history.project().graph->findValue("w")->stored().value().tensor.at({0}), 6);
    }
};

const Registration<EditsTest> editsTest;

} // namespace backstep::test

#include "EditsTest.moc"
