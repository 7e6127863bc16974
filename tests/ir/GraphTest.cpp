#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "tests/support/Suite.h"

namespace backstep::test {

class GraphTest : public QObject {
    Q_OBJECT

    static constexpr const char* sample = "graph(%a: f32[2], %b, %c, %spare = 1) {"
                                          "  %sum = add(%a, %b) @add from Add"
                                          "  %x, %y = while(%a, %b) @loop {"
                                          "    cond(%px, %py) { %go = less(%px, %c) return %go }"
                                          "    body(%bx, %by) { %next: f32[2] = mul(%bx, %sum) @mul return %next, %by }"
                                          "  }"
                                          "  %r, %s = if(%c) @if { then { return %x, %a } else { return %b, %c } }"
                                          "  %k = call(%r) @call { body(%arg) { return %arg } }"
                                          "  return %k, %sum"
                                          "}";

    template <typename Item>
    static std::string names(const std::vector<Item*>& items)
    {
        std::string text;
        for (const Item* item : items)
            text += (text.empty() ? "" : " ") + item->name();
        return text;
    }

    Block& root() const { return *m_graph->root(); }
    Value* value(const char* name) const { return m_graph->findValue(name); }
    Node* node(const char* name) const { return m_graph->findNode(name); }
    Block& block(const char* owner, int index) const { return *node(owner)->blocks()[index]; }
    Block& body() const { return block("loop", 1); }
    bool isUnchanged() const { return printGraph(*m_graph) == printGraph(*parseGraph(sample)); }

    /// The loop's inputs, its predicate's inputs, its body's inputs and outputs, and its outputs.
    std::string loopPorts() const
    {
        return names(node("loop")->inputs()) + " | " + names(block("loop", 0).inputs()) + " | " +
               names(body().inputs()) + " | " + names(body().outputs()) + " | " + names(node("loop")->outputs());
    }

    std::unique_ptr<Graph> m_graph;

private slots:
    void init() { m_graph = parseGraph(sample); }
    void cleanup()
    {
        QVERIFY2(lint(*m_graph).empty(), lint(*m_graph).empty() ? "" : lint(*m_graph)[0].message.c_str());
    }

    void insertsErasesAndPermutesInputs()
    {
        QCOMPARE(root().addInput("last")->position(), 4);
        QCOMPARE(root().insertInput(1, "second")->position(), 1);
        root().eraseInput(4);
        QCOMPARE(names(root().inputs()), "a second b c last");
        QVERIFY(!value("spare"));
        root().permuteInputs({2, 0, 1, 4, 3});
        QCOMPARE(names(root().inputs()), "b a second last c");
        QCOMPARE(names(node("add")->inputs()), "a b");
    }

    void changesOutputsWithoutTouchingProducers()
    {
        QCOMPARE(root().registerOutput(value("a")), 2);
        QCOMPARE(root().insertOutput(0, value("y")), 0);
        QCOMPARE(value("k")->uses(), (std::vector{Use{root().returnNode(), 1}}));
        root().replaceOutput(1, value("s"));
        root().eraseOutput(2);
        root().permuteOutputs({2, 0, 1});
        QCOMPARE(names(root().outputs()), "a y s");
        root().removeAllOutputs();
        QVERIFY(root().outputs().empty() && value("k")->uses().empty());
        QCOMPARE(names(root().nodes()), "add loop if call");
    }

    void aRefusedEditChangesNothing()
    {
        VERIFY_ERROR(root().eraseInput(0), "'a' cannot be removed: 'add' uses it");
        VERIFY_ERROR(root().removeAllInputs(), "cannot be removed");
        VERIFY_ERROR(root().eraseInput(4), "no position 4");
        VERIFY_ERROR(root().insertInput(5), "position 5");
        VERIFY_ERROR(root().permuteInputs({0, 1, 1, 2}), "no permutation");
        VERIFY_ERROR(root().permuteOutputs({0}), "no permutation");
        VERIFY_ERROR(body().eraseInput(0), "'bx' cannot be removed");
        VERIFY_ERROR(body().removeAllOutputs(), "cannot be removed");
        VERIFY_ERROR(body().clear(), "'px' cannot be removed");
        VERIFY_ERROR(block("loop", 0).registerOutput(value("c")), "exactly one output");
        VERIFY_ERROR(block("if", 0).addInput(), "take no inputs");
        VERIFY_ERROR(block("if", 1).eraseOutput(0), "'r' cannot be removed: 'call' uses it");
        VERIFY_ERROR(node("call")->destroy(), "'k' cannot be removed: it is an output");
        VERIFY_ERROR(root().appendNode(node("add")), "in a block already");
        const Graph other;
        VERIFY_ERROR(root().registerOutput(other.none()), "another graph");
        QVERIFY(isUnchanged());
    }

    void aLoopsPortsChangeTogether()
    {
        body().insertInput(1, "n");
        QCOMPARE(loopPorts(), "a missing b | px n.1 py | bx n by | next missing by | x n.2 y");
        block("loop", 0).permuteInputs({2, 0, 1});
        QCOMPARE(loopPorts(), "b a missing | py px n.1 | by bx n | by next missing | y x n.2");
        node("loop")->eraseOutput(0);
        body().eraseOutput(1);
        QCOMPARE(loopPorts(), "a | px | bx | next | x");
    }

    void branchesAndCallsChangeWithTheirNode()
    {
        block("if", 1).insertOutput(0, value("sum"));
        block("if", 0).eraseOutput(2);
        block("if", 0).permuteOutputs({1, 0});
        QCOMPARE(names(block("if", 0).outputs()) + " | " + names(block("if", 1).outputs()), "x missing | b sum");
        QCOMPARE(node("if")->output(0), value("r"));
        node("call")->addInput(value("a"));
        node("call")->addOutput("extra");
        QCOMPARE(names(block("call", 0).inputs()) + " | " + names(block("call", 0).outputs()),
                 "arg input | arg missing");
    }

    void placesAndDestroysNodes()
    {
        root().prependNode(m_graph->create("neg", {value("a")}));
        root().appendNode(m_graph->create("neg", {m_graph->none()}));
        m_graph->create("exp", {})->insertBefore(node("loop"));
        m_graph->create("log", {})->insertAfter(node("loop"));
        QCOMPARE(names(root().nodes()), "neg add exp loop log if call neg.1");
        const NodeId inner = node("mul")->id();
        value("x")->replaceAllUsesWith(value("exp"));
        node("loop")->destroy();
        QVERIFY(!m_graph->node(inner) && !value("next"));
        QCOMPARE(value("sum")->uses().size(), 1U);
        QCOMPARE(names(block("if", 0).outputs()), "exp a");

        Node* call = m_graph->create(op::Call, {});
        VERIFY_ERROR(call->blocks()[0]->appendNode(call), "inside itself");
        call->destroy();
    }

    void connectingSortsTheBlockAndRefusesCycles()
    {
        VERIFY_ERROR(node("add")->connect(0, value("k")), "would make a cycle");
        VERIFY_ERROR(node("add")->connect(0, value("sum")), "would make a cycle");
        VERIFY_ERROR(node("mul")->connect(0, value("x")), "would make a cycle");
        VERIFY_ERROR(node("mul")->connect(0, value("px")), "'px' is out of scope for 'mul'");
        VERIFY_ERROR(node("call")->connect(0, value("next")), "out of scope");
        QVERIFY(isUnchanged());
        root().append("exp", {root().append("neg", {value("sum")})->output()});
        node("mul")->connect(1, value("exp"));
        QCOMPARE(names(root().nodes()), "add neg exp loop if call");
        QCOMPARE(names(capturesOf(*node("loop"))), "c exp");
    }

    void cloneFromAppendsAndResolvesOnlyCaptures()
    {
        std::vector<Value*> asked;
        root().cloneFrom(body(), [&](Value* capture) { return asked.emplace_back(capture)->node()->input(1); });
        QCOMPARE(names(asked), "sum");
        QCOMPARE(names(root().inputs()), "a b c spare bx.1 by.1");
        QCOMPARE(names(node("mul.1")->inputs()), "bx.1 b");
        QCOMPARE(names(root().outputs()), "k sum next.1 by.1");
        QCOMPARE(value("next.1")->type(), Type::tensor(DType::Float32, {2}));
        VERIFY_ERROR(root().cloneFrom(body(), {}), "reads 'sum'");

        Graph other;
        other.root()->cloneFrom(root(), {});
        QCOMPARE(printGraph(other), printGraph(*m_graph));
    }

    void aCloneKeepsIdsAndSharesNothing()
    {
        const auto copy = m_graph->clone();
        QCOMPARE(copy->findNode("mul")->id(), node("mul")->id());
        QCOMPARE(copy->value(value("next")->id())->name(), "next");
        copy->root()->clear();
        QVERIFY(lint(*copy).empty() && isUnchanged());
    }

    void remapsTypesAtEveryDepth()
    {
        root().remapTypes(Type::listOf);
        QCOMPARE(value("a")->type().toString(), "list<f32[2]>");
        QCOMPARE(value("next")->type().toString(), "list<f32[2]>");
        QCOMPARE(value("px")->type().toString(), "list<?>");
    }

    void clearsBlocksAndEmptiesTheirHandles()
    {
        const auto handle = body().wrap();
        const auto rootHandle = root().wrap();
        QVERIFY(handle == body().wrap() && handle->block == &body());
        root().clear();
        QVERIFY(!handle->block && rootHandle->block);
        QCOMPARE(printGraph(*m_graph), printGraph(Graph()));
        m_graph = std::make_unique<Graph>();
        QVERIFY(!rootHandle->block);
    }

    void namesAreUniqueAndImportedOnesStay()
    {
        QCOMPARE(root().addInput("a")->name(), "a.1");
        QCOMPARE(root().addInput("12")->name(), "v12");
        const Node* split = root().append("split", {}, {}, 2);
        QCOMPARE(names(split->outputs()), "split split.out1");
        value("x")->setImportedName("12");
        value("y")->setImportedName("split");
        QCOMPARE(names(node("loop")->outputs()) + " " + names(split->outputs()), "12 split split.1 split.out1");
        value("r")->setImportedName("12");
        QCOMPARE(node("if")->output()->name(), "12.1");
    }

    void typesMergeToWhatBothSay()
    {
        const Type narrow = Type::of(Layout::rowMajor(DType::Float32, {2, 3}));
        const Type merged = narrow.merged(Type::of(Layout::rowMajor(DType::Float32, {2, 5})));
        QCOMPARE(merged.toString() + " " + merged.strides.toString(), "f32[2,?] (1,T,1) (0,T,?)");
        QVERIFY(narrow.isSubtypeOf(merged) && !merged.isSubtypeOf(narrow) && !merged.sizes());
        QCOMPARE(narrow.merged(Type::tensor(DType::Int64, {2, 3})).toString(), "?[2,3]");
        QCOMPARE(narrow.merged(Type::tensor(DType::Float32, {})).toString(), "f32[...]");
        QCOMPARE(narrow.merged(Type::listOf(narrow)), Type());
    }

    void lintFindsEachBrokenInvariant()
    {
        const auto finds = [&](const char* text, const std::function<void()>& damage) {
            damage();
            const std::vector<Problem> problems = lint(*m_graph);
            init();
            return std::ranges::any_of(problems,
                                       [&](const Problem& problem) { return problem.message.starts_with(text); });
        };
        // No edit can do most of this, so it is done behind the graph's back.
        const auto open = []<typename T>(const T& field) -> T& { return const_cast<T&>(field); };
        QVERIFY(finds("'add' reads 'x' before it is defined", [&] { node("add")->replaceInput(0, value("x")); }));
        QVERIFY(finds("'mul' reads 'x' before it is defined", [&] { node("mul")->replaceInput(0, value("x")); }));
        QVERIFY(finds("'call' reads 'next' out of scope", [&] { node("call")->replaceInput(0, value("next")); }));
        QVERIFY(finds("'mul' reads 'px' out of scope", [&] { node("mul")->replaceInput(0, value("px")); }));
        QVERIFY(finds("'neg' is in no block", [&] { m_graph->create("neg", {}); }));
        QVERIFY(finds("'mul' stores a tensor in 'next'", [&] { value("next")->setStored(Stored()); }));
        QVERIFY(finds("'call' reads 'r', but is not listed", [&] { open(value("r")->uses()).clear(); }));
        QVERIFY(
            finds("'add' is listed as a user of 'c'", [&] { open(value("c")->uses()).push_back({node("add"), 0}); }));
        QVERIFY(
            finds("'if' has the output 's', which names", [&] { std::ranges::reverse(open(node("if")->outputs())); }));
        QVERIFY(finds("'add' is listed more than once", [&] { open(root().nodes()).push_back(node("add")); }));
        QVERIFY(finds("'mul' is listed in a block that", [&] { open(root().nodes()).push_back(node("mul")); }));
        QVERIFY(finds("'add' has the output 'a', which does not own", [&] { open(value("sum")->name()) = "a"; }));
        QVERIFY(finds("'if' does not own its name", [&] { open(node("add")->name()) = "if"; }));
        QVERIFY(finds("'loop' has blocks that do not match", [&] { open(body().inputs()).pop_back(); }));
    }
};

const Registration<GraphTest> graphTest;

} // namespace backstep::test

#include "GraphTest.moc"
