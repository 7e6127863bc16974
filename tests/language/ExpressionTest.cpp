#include "tests/language/Debugger.h"

namespace backstep::test {

class ExpressionTest : public QObject {
    Q_OBJECT

    static constexpr std::string_view program = R"(
graph names(%m = f32[2,3]{1, 2, 3, 4, 5, 6}, %"/cell/Add_output_0" = 8.0, %"/Tanh_output_0" = 2.0, %h = 3.0, %h.11 = 7.0,
            %24 = [3.0, 4.0], %"onnx::MatMul_5" = 5.0, %"my value" = 9.0, %"h-1" = 40.0, %trip = 11.0,
            %huge = f64[2]{3e200, 4e200}, %tiny = f64[2]{3e-200, 4e-200}, %bad = f32[3]{1, nan, -inf},
            %big = i64[]{9007199254740993}) {
    %list = list_insert(list_insert(list(), %m), %24)
    %wide = expand(%h, [100, 100])
    return reduce_sum(%m)
})";

    Debugger m_debugger{program};

private slots:
    void initTestCase() { m_debugger.say("goto wide"); }

    void evaluates_data()
    {
        QTest::addColumn<QString>("expected");
        const std::vector<std::pair<const char*, const char*>> rows{
            {"1 + 2 * 3 - 4 / 8", "[6.5]"},
            {"-2 ** 2 + 2 ** 3 ** 2", "[508.0]"},
            {"10 - 3 - 2", "[5.0]"},
            {"-7 % 3", "[2.0]"},
            {"1 < 2 and not 2 < 1 or false", "[true]"},
            {"true or m[9]", "[true]"},
            {"m[1]", "[4.0,5.0,6.0]"},
            {"m[-1, 1:]", "[5.0,6.0]"},
            {"m[..., ::-2]", "[3.0,1.0,6.0,4.0]"},
            {"shape(m[:, 5:])", "[2,0]"},
            {"m[h - 2, len(m)]", "[6.0]"},
            {"m - m[0]", "[0.0,0.0,0.0,3.0,3.0,3.0]"},
            {"sum(m > 2) + mean(m) + min(m) * max(m)", "[13.5]"},
            {"shape(m)", "[2,3]"},
            {"list[0][1, 2] + list[-1, 0]", "[9.0]"},
            {"/cell/Add_output_0//Tanh_output_0", "[4.0]"},
            {"/cell/Add_output_0/2", "[4.0]"},
            {"h.11-h", "[4.0]"},
            {"h-1", "[40.0]"},
            {"h - 1", "[2.0]"},
            {"onnx::MatMul_5*2", "[10.0]"},
            {"\"my value\" + 'trip' + %h", "[23.0]"},
            {"24", "[3.0,4.0]"},
            {"norm(24) + 24[1]", "[9.0]"},
            {"\"24\" + 24", "[27.0,28.0]"},
            {"abs(norm(huge) / 5e200 - 1) + abs(norm(tiny) / 5e-200 - 1) < 1e-15", "[true]"},
            {"bad", R"([1.0,"nan","-inf"])"},
            {"max(bad)", R"(["nan"])"},
            {"isfinite(bad)", "[true,false,false]"},
            {"any(isnan(bad)) && !all(isinf(bad))", "[true]"},
            {"big", "[9007199254740993]"},
        };
        for (const auto& [expression, expected] : rows)
            QTest::newRow(expression) << QString(expected);
    }

    void evaluates()
    {
        QFETCH(const QString, expected);
        QCOMPARE(m_debugger.elements(QTest::currentDataTag()), expected);
    }

    void explainsMistakes_data()
    {
        QTest::addColumn<QString>("expected");
        const std::vector<std::pair<const char*, const char*>> rows{
            {"tanh_out", "did you mean /Tanh_output_0?"},
            {"h.12", "no value or node is named 'h.12'"},
            {"median(m)", "no function 'median'"},
            {"h +", "expected a name or a number"},
            {"norm(m", "expected ')'"},
            {"h h", "expected an operator, not 'h'"},
            {"h = 3", "write '=='"},
            {"1 < h < 2", "do not chain"},
            {"m[2]", "index 2 is out of range for size 2"},
            {"m[0, 0, 0]", "too many indices for f32[2,3]"},
            {"m[0.5]", "whole number"},
            {"m[::0]", "step cannot be 0"},
            {"m + \"24\"", "[2,3]"},
            {"norm(list)", "list of 2"},
            {"h@1", "in no loop"},
            {"trip", "no trip here"},
            {"\"h", "not closed"},
        };
        for (const auto& [expression, expected] : rows)
            QTest::newRow(expression) << QString(expected);
    }

    void explainsMistakes()
    {
        QFETCH(const QString, expected);
        VERIFY_ERROR(m_debugger.elements(QTest::currentDataTag()), expected);
    }

    void refusesEndlessNesting()
    {
        VERIFY_ERROR(m_debugger.elements(std::string(100'000, '(')), "more than 500 operands");
    }

    void saysWhenANumberCouldBeAName()
    {
        QVERIFY(m_debugger.say("print h + 24").contains("write \"24\" for the value"));
        QVERIFY(!m_debugger.say("print h + 25").contains("write"));
    }

    void abridgesLargeTensors()
    {
        const QStringList lines = m_debugger.say("print wide").split('\n');
        QCOMPARE(lines.at(0), "wide = f32[100,100]  norm 300  min 3  max 3");
        QCOMPARE(lines.at(1), "  [[3, 3, 3, ..., 3, 3, 3],");
        QCOMPARE(lines.size(), 9);
    }

    void completes()
    {
        const auto complete = [&](std::string_view line) {
            const auto [start, candidates] = completeCommand(m_debugger.session().graph(), line);
            QStringList lines;
            for (const std::string& candidate : candidates)
                lines << QString::fromStdString(std::string(line.substr(0, start)) + candidate);
            return lines.join('|');
        };
        QCOMPARE(complete("reverse-f"), "reverse-finish");
        QCOMPARE(complete("un"), "unset|unwatch");
        QCOMPARE(complete("p norm(/ce"), "p norm(/cell/Add_output_0");
        QCOMPARE(complete("print isf"), "print isfinite(");
        QCOMPARE(complete("goto grad my"), "goto grad \"my value\"");
        QCOMPARE(complete("watch \"my v"), "watch \"my value\"");
        QCOMPARE(complete("b op red"), "b op reduce_sum");
        QCOMPARE(complete("break nonf"), "break nonfinite");
        QCOMPARE(complete("info lo"), "info locals|info loops");
        QCOMPARE(complete("quit h"), "");
    }
};

const Registration<ExpressionTest> expressionTest;

} // namespace backstep::test

#include "ExpressionTest.moc"
