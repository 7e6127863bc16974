#include "core/ir/Text.h"
#include "core/base/Files.h"
#include "core/ir/Lint.h"
#include "tests/support/Suite.h"

#include <cmath>

namespace backstep::test {

class TextTest : public QObject {
    Q_OBJECT

private slots:
    void readsWhatIsWrittenByHand()
    {
        const auto graph = parseGraph(readFile(BACKSTEP_TEST_DATA "/ir/growth.bir"));
        QVERIFY(lint(*graph).empty());
        const Node& loop = *graph->findNode("grow");
        QCOMPARE(capturesOf(loop), std::vector{graph->findValue("w")});
        QCOMPARE(loop.blocks()[1]->inputs()[1], graph->findValue("y"));
        QCOMPARE(printGraph(*graph), readFile(BACKSTEP_TEST_DATA "/ir/growth-printed.bir"));
    }

    /// Files like this one are in users' hands: it must be read the same for ever.
    void keepsEverythingInVersionOne()
    {
        const std::string text = readFile(BACKSTEP_TEST_DATA "/ir/version-1.bir");
        const auto graph = parseGraph(text);
        QCOMPARE(QString::fromStdString(printGraph(*graph)), QString::fromStdString(text));
        const Node& fancy = *graph->findNode("7");
        QCOMPARE(fancy.op(), "com.x:Fancy");
        QCOMPARE(fancy.provenance(), (Provenance{"Fancy", "net.0", "m.py", 3}));
        QCOMPARE(fancy.inputs(), (std::vector{graph->findValue("12"), graph->none(), graph->missing()}));
        QCOMPARE(std::get<std::string>(fancy.attributes().at("s")), "é\x01");
        QCOMPARE(std::get<Tensor>(fancy.attributes().at("t")).toInts(), (Dims{7, 7}));
        const Stored w = graph->findValue("w")->stored().value_or(Stored());
        QVERIFY(w.isFrozen && w.isParameter && std::signbit(w.tensor.at({0})));
        QCOMPARE(graph->findValue("onnx::x\n")->type().toString(), "f32[batch,?,3]");
    }

    void literalsHaveTheDocumentedTypes_data()
    {
        QTest::addColumn<QString>("statement");
        QTest::addColumn<QString>("tensor");
        const auto row = [](const char* statement, const char* tensor) {
            QTest::newRow(statement) << statement << tensor;
        };
        row("%c = 3", "i64[]{3}");
        row("%c = -9223372036854775807", "i64[]{-9223372036854775807}");
        row("%c = []", "i64[0]{}");
        row("%c = 1e-5", "f32[]{1e-05}");
        row("%c = 1e-45", "f32[]{1e-45}");
        row("%c = [[1, +.5], [inf, -nan],]", "f32[2,2]{1.0, 0.5, inf, -nan}");
        row("%c = [true, false]", "bool[2]{true, false}");
        row("%c = i32{7}", "i32[]{7}");
        row("%c: f64 = 0.1", "f64[]{0.1}");
        row("%c = constant(value=f32{2.5})", "f32[]{2.5}");
    }

    void literalsHaveTheDocumentedTypes()
    {
        QFETCH(const QString, statement);
        const auto graph = parseGraph("graph() {" + statement.toStdString() + "}");
        QTEST(QString::fromStdString(formatAttribute(*graph->findValue("c")->literal())), "tensor");
    }

    void writtenNamesWinOverMadeUpOnes()
    {
        const auto graph = parseGraph("graph(%x) { %y = neg(tanh(%x)) %tanh = exp(%y) @tanh return %tanh }");
        QCOMPARE(graph->findValue("tanh")->node()->op(), "exp");
        QCOMPARE(graph->findNode("tanh")->op(), "exp");
        QCOMPARE(graph->findNode("tanh.1")->op(), "tanh");
    }

    void readsTextSavedOnWindows()
    {
        QCOMPARE(printGraph(*parseGraph("\xEF\xBB\xBF# note\r\ngraph(%x) {\r\n\treturn %x\r\n}\r\n")),
                 printGraph(*parseGraph("graph(%x) { return %x }")));
    }

    void elidesOnlyLargeTensors()
    {
        const auto graph = parseGraph("graph(%a = [1, 2], %b = [1, 2, 3], %c = f32[9]{0}) { op(t=i32[3]{4, 5, 6}) }");
        const std::string text = printGraph(*graph, {.elideAbove = 2});
        for (const char* part : {"i64[2]{1, 2}", "i64[3]{...}", "f32[9]{0.0}", "t=i32[3]{...}"})
            QVERIFY2(text.find(part) != std::string::npos, part);
        VERIFY_ERROR(parseGraph(text), "were left out");
    }

    void errorsNameThePlaceAndTheCause_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const QString& text, const char* message) { QTest::newRow(message) << text << message; };
        row("", "m.bir:1:1: expected 'graph', but found the end of the text");
        row("bir 2\ngraph() { ? }", "1:5: this is version 2 of graph text");
        row("graph(%x) {\n  %y = neg(%z)\n}", "2:12: %z is not defined here");
        row("graph(%\"é\") { %y = neg(%y) }", "1:24: %y is not defined here");
        row("graph(%x) { call() { body { %in = 1 } } return %in }", "%in is not defined here");
        row("graph(%x, %x) {}", "1:11: %x is defined twice");
        row("graph(%x: f8[2]) {}", "1:11: expected a type");
        row("graph(%x: f32[-1]) {}", "not negative");
        row("graph(param %w) {}", "the parameter's tensor");
        row("graph(%x = f32[3]{1, 2}) {}", "1:12: shape [3] has 3 elements, but 2 are given");
        row("graph(%x = f32[4294967296,4294967296]{0}) {}", "too many elements");
        row("graph(%x = i32{3000000000}) {}", "'3000000000' is no value of type i32");
        row("graph(%x = 1e60) {}", "'1e60' is no value of type f32");
        row("graph(%x = [[1], [2, 3]]) {}", "differs in shape");
        row("graph(%x) { f(a=1, a=2) }", "attribute a is given twice");
        row("graph(%x) { %a, %b = while(%x) {} }", "gives 1 results, not 2");
        row("graph(%x) { %a = while(%x) { cond() {} } }", "'cond' must take 1 value here, not 0");
        row("graph(%x) { %a = if(%x) { then { return %x } else {} } }", "'else' must return 1 value here, not 0");
        row("graph(%x) { if(%x, %x) }", "'if' takes one condition");
        row("graph(%\"x) {}", "does not end on its line");
        row("graph(%\"\\q\") {}", "the escapes are");
        row("graph() {} graph() {}", "nothing after the graph");
        row("graph() { return " + QString("f(").repeated(100000), "nested more than 128 deep");
        row("graph() { return " + QString("[").repeated(100000), "is nested more than 128");
        row("graph() { " + QString("call() { body {").repeated(100000), "this is nested more than");
    }

    void errorsNameThePlaceAndTheCause()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, message);
        VERIFY_ERROR(parseGraph(text.toStdString(), "m.bir"), message);
    }
};

const Registration<TextTest> textTest;

} // namespace backstep::test

#include "TextTest.moc"
