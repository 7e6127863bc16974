#include "core/ir/Text.h"
#include "tests/canvas/Fixtures.h"
#include "tests/support/Suite.h"
#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Viewpoints.h"
#include "ui/theme/Format.h"

namespace backstep::test {
namespace {

/// "title detail" of each box of a kind, as the graph is first shown.
QStringList labelsOf(const std::shared_ptr<const Graph>& graph, canvas::Box::Kind kind, bool showArithmetic = false)
{
    const canvas::Subject subject(graph, showArithmetic);
    QStringList labels;
    for (const canvas::Box& box : canvas::buildDiagram(subject, canvas::firstViewpoint(subject)).boxes) {
        if (box.kind == kind)
            labels += (box.title + u' ' + box.detail + box.condition.join("; ")).trimmed();
    }
    return labels;
}

/// The label and the number of nodes of each unit of the root block.
QString unitsOf(const std::string& text)
{
    const std::shared_ptr<const Graph> graph = parseGraph(text);
    const canvas::Grouping grouping(*graph, canvas::Folding(*graph, false, {}));
    QStringList units;
    for (const canvas::Unit& unit : grouping.unitsOf(*graph->root()))
        units += QString("%1 %2").arg(unit.label).arg(unit.nodes().size());
    return units.join(", ");
}

} // namespace

class FoldingTest : public QObject {
    Q_OBJECT

    using Kind = canvas::Box::Kind;

private slots:
    void showsAnExportedLoopAsItWasWritten()
    {
        const auto graph = programCase("elman_rnn");
        QCOMPARE(labelsOf(graph, Kind::Operator).join(", "),
                 "gather [t], matmul w_in, matmul w_rec, add, add + bias, tanh, append, stack");
        QCOMPARE(labelsOf(graph, Kind::Frame), QStringList{"while Loop t < size(x, 0)"});
        QCOMPARE(labelsOf(graph, Kind::Carried).join(", "), "h, h list, h, h list");
        QCOMPARE(labelsOf(graph, Kind::Terminal).join(", "), "x, h0, out 24, h");
    }

    void writesABreakAsPartOfTheCondition()
    {
        QCOMPARE(labelsOf(programCase("adaptive_computation"), Kind::Frame),
                 QStringList{"while Loop cond ← i + 1 < 20 and sum(not (spent ≥ 0.99)) > 0"});
    }

    void collapsesModulesOfALongModel()
    {
        QCOMPARE(labelsOf(programCase("transformer_block"), Kind::Collapsed).join(", "),
                 "qkv 2 nodes, project 2 nodes, mlp 9 nodes");
    }

    void opensATransformerDownToItsLayers()
    {
        std::string text =
            "graph g(%x0: f32[4], %mask: i64[4]) {\n%wide = unsqueeze(%mask, 0)\n%y = tanh(%x0) in embed\n"
            "%m = cast(%wide, to=\"float32\")\n%x1 = sin(%y) in embed\n";
        for (int layer = 1; layer <= 12; ++layer) {
            std::string chain = fmt::format("%x{}", layer);
            for (int node = 0; node < 9; ++node) {
                text += fmt::format("%v{0}_{1} = add({2}, %m) in encoder.layer.{0}\n", layer, node, chain);
                chain = fmt::format("%v{}_{}", layer, node);
            }
            text += fmt::format("%x{} = tanh({}) in encoder.layer.{}\n", layer + 1, chain, layer);
        }
        const QStringList labels = labelsOf(parseGraph(text + "return %x13 }"), Kind::Collapsed);
        QCOMPARE(labels.size(), 14);
        // The nodes of the first two take turns in the text.
        QCOMPARE(labels.mid(0, 3).join(", "), "from mask 2 nodes, embed 2 nodes, layer.1 10 nodes");
    }

    void joinsTheModulesOfAFileThatIsSortedBreadthFirst()
    {
        // The decoder's nodes that read only the style come first, and a loop lies between the encoder's.
        std::string text = "graph g(%x0: f32[4], %style: f32[4]) {\n";
        for (int step = 0; step < 100; ++step)
            text += fmt::format("%gain{0} = exp(%style) in decoder\n%x{1} = tanh(%x{0}) in encoder\n", step, step + 1);
        text += "%n, %y0 = while(0, %x0) in encoder { cond(%i, %h) { return less(%i, 3) }\n"
                "body(%i, %h) { return add(%i, 1), add(%h, %x100) } }\n";
        for (int step = 0; step < 100; ++step)
            text += fmt::format("%y{1} = mul(%y{0}, %gain{0}) in decoder\n", step, step + 1);
        QCOMPARE(unitsOf(text + "return %y100 }"), "encoder 101, decoder 200");
    }

    void keepsApartTheCallsOfAModuleThatFeedEachOther()
    {
        QCOMPARE(unitsOf(R"(graph g(%x: f32[4]) {
                                %a = exp(%x) in cell      %b = tanh(%a) in cell
                                %c = sin(%b)
                                %d = exp(%x) in cell      %e = mul(%c, %d) in cell
                                return %e })"),
                 "cell 2,  1, cell 2");
    }

    void showsArithmeticOnRequest()
    {
        const QStringList labels = labelsOf(trackerGraph(), Kind::Operator, true);
        QVERIFY(labels.contains("shape"));
        QVERIFY(labels.contains("count + 1"));
        QVERIFY(!labelsOf(trackerGraph(), Kind::Operator).contains("count + 1"));
    }

    void foldsOnlyPlumbing_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("shown");
        const auto row = [](const char* name, const char* body, const char* shown) {
            QTest::newRow(name) << body << shown;
        };
        row("transposed weight", "return matmul(%x, transpose(%w))", "matmul w");
        row("arithmetic on a weight", "return matmul(%x, mul(%w, 0.5))", "mul w × 0.5, matmul");
        row("operand order", "return div(sub(1.0, %x), 3.0)", "sub 1 − ·, div / 3");
        row("no-op cast", "return tanh(identity(cast(%x, to=float32)))", "tanh");
        row("real cast", "return tanh(cast(%x, to=float64))", "cast, tanh");
        row("shape arithmetic", "return reshape(%x, concat(mul(shape(%x), 2), [-1], axis=0))", "reshape");
        row("slice", "return slice(%x, [1], [9223372036854775807], [1], [2])", "slice [:, 1::2]");
        row("float constants may make a NaN", "return add(%x, div(0.0, 0.0))", "div 0 / 0, add");
        row("a returned size", "return mul(size(%x), 2)", "size, mul × 2");
        row("brackets", "return gather(%x, mul(sub(size(%x), sub(size(%w), 1)), 2))",
            "gather [(size(x) − (size(w) − 1)) × 2]");
        row("a counter that reads data",
            "%n, %y = while(0, %x) { cond(%i, %v) { return less(%i, 9) }"
            " body(%i, %v) { return add(%i, argmax(%v)), neg(%v) } } return %y",
            "argmax, add, neg");
        row("unwired", "return tanh(shape(missing))", "shape, tanh");
    }

    void foldsOnlyPlumbing()
    {
        QFETCH(QString, body);
        QFETCH(QString, shown);
        const QString text = "graph g(%x: f32[2,2], param %w = f32[2,2]{1, 2, 3, 4}) {" + body + '}';
        QCOMPARE(labelsOf(parseGraph(text.toStdString()), Kind::Operator).join(", "), shown);
    }

    void tidiesNames()
    {
        for (const char* madeUp : {"/Tanh_output_0", "15", "15.test", "onnx::Gather_11", "val_3", "node_add", "v12"})
            QCOMPARE(tidyName(madeUp), "");
        QCOMPARE(tidyName("h.11"), "h");
        for (const char* own : {"h0", "v", "value", "cell.weight", "温度"})
            QCOMPARE(tidyName(own), own);
    }

    void formatsNumbers()
    {
        QCOMPARE(formatNumber(0), "0");
        QCOMPARE(formatNumber(2.3149), "2.31");
        QCOMPARE(formatNumber(-1234.4), "−1234");
        QCOMPARE(formatNumber(1.2e7), "1.2e7");
        QCOMPARE(formatNumber(3e-12), "3e−12");
        QCOMPARE(formatNumber(1e100), "1e100");
        QCOMPARE(formatNorm({.norm = 1, .infCount = 1}), "Inf");
        QCOMPARE(formatNorm({.norm = 1, .nanCount = 1, .infCount = 1}), "NaN");
        QCOMPARE(formatCount(1'000'000, "trip"), "1,000,000 trips");
    }
};

const Registration<FoldingTest> foldingTest;

} // namespace backstep::test

#include "FoldingTest.moc"
