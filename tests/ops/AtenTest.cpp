#include "core/ir/Text.h"
#include "core/ops/BeyondOnnx.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Inference.h"
#include "tests/ops/AtenCases.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <set>

namespace backstep::test {

class AtenTest : public QObject {
    Q_OBJECT

    using Symbol = aten::Symbol;

    static void checkEveryCase(const std::function<void(const AtenCase&)>& check)
    {
        for (const AtenCase& use : recordedAtenCases()) {
            try {
                check(use);
            } catch (const std::exception& error) {
                QTest::qFail(fmt::format("{}: {}", use.name(), error.what()).c_str(), BACKSTEP_TEST_DATA "/aten.jsonl",
                             use.line);
            }
        }
    }

    std::shared_ptr<Graph> m_graph;
    Symbol m_x;

    Symbol call(const std::string& name, aten::Symbols positional,
                std::vector<std::pair<std::string, Symbol>> keywords = {})
    {
        return aten::call(aten::Builder(m_graph->root()), {name, std::move(positional), std::move(keywords)}).result;
    }

    void run() const { Executable(m_graph, device("cpu")).run({{"x", Tensor::full(DType::Float32, {2, 3}, 1)}}); }

    QStringList operatorsUsed() const
    {
        QStringList names;
        forEachNode(*m_graph->root(), [&](const Node& node) { names << node.op().c_str(); });
        names.removeAll("constant");
        return names;
    }

private slots:
    void init()
    {
        m_graph = std::make_shared<Graph>();
        m_x = Symbol::ofTensor(m_graph->root()->addInput("x"));
        m_graph->root()->registerOutput(m_x.value);
    }

    void everyEntryHasARecordedCase()
    {
        std::set<std::string> recorded{"RaiseException", "_linalg_check_errors"};
        for (const AtenCase& use : recordedAtenCases()) {
            const std::string name = use.name().substr(0, use.name().find('.'));
            recorded.insert({name, name.ends_with('_') ? name.substr(0, name.size() - 1) : name});
        }
        QStringList missing;
        for (const aten::TableEntry& entry : aten::listTable()) {
            if (!recorded.contains(entry.name))
                missing << entry.name.c_str();
        }
        QVERIFY2(missing.isEmpty(), qPrintable("Add calls under tests/ops/record for: " + missing.join(' ')));
    }

    void matchesPyTorch_data()
    {
        QTest::addColumn<int>("dialect");
        QTest::newRow("TorchScript") << static_cast<int>(Dialect::TorchScript);
        QTest::newRow("printed IR") << static_cast<int>(Dialect::PrintedIr);
        QTest::newRow("torch.export") << static_cast<int>(Dialect::Export);
        QTest::newRow("recording") << static_cast<int>(Dialect::Recording);
    }
    void matchesPyTorch()
    {
        QFETCH(int, dialect);
        checkEveryCase([&](const AtenCase& use) { checkAtenCase(use, static_cast<Dialect>(dialect), device("cpu")); });
    }

    void argumentsMayWaitForTheRun()
    {
        checkEveryCase([](const AtenCase& use) { checkWithRunTimeArguments(use, device("cpu")); });
    }

    void writesGoThroughViews()
    {
        checkEveryCase([](const AtenCase& use) { checkWriteThroughView(use, device("cpu")); });
    }

    void whatIsNotSupportedIsNamed()
    {
        const Symbol one = Symbol::ofInt(1);
        VERIFY_ERROR(call("aten::linalg_ldl_factor", {m_x}), "the operator aten::linalg_ldl_factor is not supported");
        VERIFY_ERROR(call("fill_diagonal_", {m_x, one}, {{"wrap", Symbol::ofBool(true)}}),
                     "aten::fill_diagonal_: wrap = True is not supported");
        VERIFY_ERROR(call("as_strided", {m_x, Symbol::ofInts({2}), Symbol::ofInts({1})}),
                     "as_strided is not supported");
        VERIFY_ERROR(call("to", {m_x, Symbol::ofInt(8)}), "the dtype complex32 is not supported");
        VERIFY_ERROR(call("zeros", {Symbol::ofInts({2})}, {{"layout", one}}), "layout = 1");
        VERIFY_ERROR(call("add", {m_x, m_x}, {{"out", m_x}}), "aten::add(Tensor, Tensor, out=Tensor) is not supported");
        VERIFY_ERROR(call("softmax", {m_x, call("dim", {m_x})}), "a value for dim that the run decides");
    }

    void anOpaqueNodeStopsTheRunWithItsReason()
    {
        const aten::Builder builder(m_graph->root());
        aten::opaque(builder, {"aten::to", {m_x}}, aten::Unsupported("complex64 is not supported"));
        VERIFY_ERROR(run(), "complex64 is not supported");
    }

    void aRaiseStopsTheRunWithItsMessage()
    {
        call("_assert_scalar", {call("eq", {call("dim", {m_x}), Symbol::ofInt(2)}), Symbol::ofString("unseen")});
        run();
        const Symbol message =
            call("format", {Symbol::ofString("got {}D, {}"), call("dim", {m_x}), call("size", {m_x})});
        call("prim::RaiseException", {message, Symbol::ofString("builtins.ValueError")});
        VERIFY_ERROR(run(), "ValueError: got 2D, [2, 3]");
        QVERIFY(inferTypes(*m_graph, {{"x", Tensor::full(DType::Float32, {2}, 1)}}, *device("cpu")).problems.empty());
        QCOMPARE(printGraph(*parseGraph(printGraph(*m_graph), "text")), printGraph(*m_graph));
    }

    void expandKeepsASizeOnlyWhereItIsAskedTo()
    {
        m_graph->root()->replaceOutput(0, call("expand", {m_x, Symbol::ofInts({1, -1, 3})}).value);
        run();
        m_graph->root()->replaceOutput(0, call("expand", {m_x, Symbol::ofInts({1, 3})}).value);
        VERIFY_ERROR(run(), "cannot expand f32[2,3] to [1,3]");
    }

    void commonCallsAreOneNode()
    {
        const Symbol one = Symbol::ofInt(1);
        call("linear", {m_x, m_x, m_x});
        call("add_", {m_x, Symbol::ofFloat(0.1)});
        call("select", {m_x, one, one});
        call("transpose", {m_x, Symbol::ofInt(-1), one});
        call("flatten", {m_x, one});
        call("conv2d", {m_x, m_x});
        QCOMPARE(operatorsUsed(), QStringList({"gemm", "add", "gather", "swap_axes", "reshape", "conv"}));
    }

    void knownDTypesNeedNoPromotion()
    {
        m_x.dtype = DType::Float32;
        const Symbol y = call("tanh", {call("mul", {m_x, Symbol::ofFloat(0.1)})});
        QVERIFY(y.dtype == DType::Float32);
        forEachNode(*m_graph->root(), [](const Node& node) { QVERIFY(!node.attributes().contains(promoteAttribute)); });
    }
};

const Registration<AtenTest> atenTest;

} // namespace backstep::test

#include "AtenTest.moc"
