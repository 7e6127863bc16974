#include "core/formats/arrays/GivenValue.h"
#include "core/ir/Text.h"
#include "tests/arrays/Scratch.h"
#include "tests/support/Suite.h"

#include <cmath>

namespace backstep::test {

class GivenValueTest : public QObject {
    Q_OBJECT

    static Type typeOf(const QString& text)
    {
        return parseGraph("graph(%x: " + text.toStdString() + ") {}")->findValue("x")->type();
    }

    /// The tensor, or the error.
    static QString outcomeOf(const std::string& text, const QString& type)
    {
        try {
            return QString::fromStdString(formatAttribute(parseValue(text, "x", typeOf(type)).tensor));
        } catch (const Error& error) {
            return error.what();
        }
    }

    static void addColumns()
    {
        for (const char* column : {"text", "type", "outcome"})
            QTest::addColumn<QString>(column);
    }

    static void row(const QString& text, const char* type, const char* outcome)
    {
        QTest::addRow("%s as %s", text.left(60).toUtf8().toPercentEncoding(" ,;[]()").constData(), type)
            << text << type << outcome;
    }

    Scratch m_scratch;

private slots:
    void values_data()
    {
        addColumns();
        row("3", "?", "i64[]{3}");
        row(" +3. ", "?", "f32[]{3.0}");
        row("3", "f64[1]", "f64[1]{3.0}");
        row("1e3", "i32[]", "i32[]{1000}");
        row("True", "?", "bool[]{true}");
        row("[0,1]", "bool[n]", "bool[2]{false, true}");
        row("9007199254740993", "i64", "i64[]{9007199254740993}");
        row("[[1, -Inf], [NaN, -0],]", "f32[2,?]", "f32[2,2]{1.0, -inf, nan, -0.0}");
        row("[1. 2.]", "f32[2]", "f32[2]{1.0, 2.0}");
        row("(1, 2)", "i64[2]", "i64[2]{1, 2}");
        row("[]", "i64[?]", "i64[0]{}");
        row("zeros(2, 3)", "i32", "i32[2,3]{0}");
        row("Ones([2])", "?", "f32[2]{1.0}");
        row("ones", "bool[4]", "bool[4]{true}");

        row("1.5", "i64[]", "'x': int64 cannot hold the value 1.5");
        row("[1, 2]", "bool", "bool cannot hold the value 2 at [1]");
        row("nan", "i32", "cannot hold the value nan");
        row("3000000000", "i32", "cannot hold the value 3000000000");
        row("9223372036854775808", "i64", "int64 cannot hold");
        row("16777217", "f32", "float32 cannot hold the value 16777217");
        row("1e39", "f32", "float32 cannot hold the value 1e+39");
        row("3", "f32[2,3]", "expected f32[2,3], but got shape []");
        row("[1, 2]", "f32[3]", "expected f32[3], but got shape [2]");
        row("[[1], [2, 3]]", "?", "the rows differ in shape");
        row("1,5", "?", "write lists in brackets");
        row("[1, two]", "?", "'two' is not a number");
        row("[1, 2", "?", "a ']' is missing");
        row(QString("[").repeated(100000), "?", "nested more than");
        row("randn(2)", "?", "'randn(2)' is no value");
        row("", "?", "'' is no value");
        row("normal(0.0, 1.0)", "?", "must be a shape");
        row("normal(-1)", "?", "negative size");
        row("normal()", "f32[n]", "put the shape in the parentheses");
        row("uniform(2)", "i64", "int64 cannot hold");
        row("absent.npy", "?", "cannot read absent.npy");
        row("[1]", "list", "is a list of tensors");
    }

    void values()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, type);
        QFETCH(const QString, outcome);
        const QString actual = outcomeOf(text.toStdString(), type);
        QVERIFY2(actual.contains(outcome), qPrintable(actual));
    }

    void tables_data()
    {
        addColumns();
        for (const char* text :
             {"1.5,2\n3,-4\n", "\uFEFF1.5,2\r\n3,-4", "1.5,2\r3,-4\r", "1,5;2\n3;-4\n", "1.5\t2\n3\t-4\n",
              "1.5|2\n3|-4", "  1.5    2\n  3   -4\n", "1.5 , 2,\n\n,,\n3, -4,\n\n", ",1.5,2\n,3,-4\n",
              "\"1,5\",\"2\"\n\"3\",\"-4\"\n", "Run 7; first try\n\na,\"b,\nc\"\n1.5,2\n3,-4\n",
              "sep=;\na;b\n1,5;2\n3;-4\n", "# a b\n1.5e+00 2e+00\n3e+00 -4e+00\n# the end; 2 rows\n",
              ",a,b\nfirst,1.5,2\nsecond,3,-4\n", ",0,1\n0,1.5,2\n1,3,-4\n", "0,1\n1.5,2\n3,-4\n"})
            row(text, "f32[2,2]", "f32[2,2]{1.5, 2.0, 3.0, -4.0}");
        row("x\n1\n2\n", "i64[n]", "i64[2]{1, 2}");
        row("TRUE,false", "bool[2]", "bool[2]{true, false}");
        row("7", "i32[]", "i32[]{7}");
        row("0,1\n2,3\n", "?", "i64[2,2]{0, 1, 2, 3}");
        row("1,2\n3,4\n", "i64[2,1,2]", "i64[2,1,2]{1, 2, 3, 4}");
        row("1,234;0,5\n", "f64", "f64[1,2]{1.234, 0.5}");

        row("1,2,3\n4,5,6\n", "f32[3,2]", "expected f32[3,2], but got shape [2,3]");
        row("1,234;5\n", "?", "line 1: '1,234' is ambiguous");
        row("1,5;2.5\n", "?", "'1,5' is ambiguous");
        row("0,1\n1.5,2.5\n", "?", "f32[1,2]{1.5, 2.5}");
        row("0,1\n0.1,0.905\n0.2,0.819\n", "?", "line 1 may be column numbers or data");
        row("a,b\n\n1,2\n3\n", "?", "t.csv: line 4 has 1 columns, but line 3 has 2");
        row("1,,3\n4,5,6\n", "?", "line 1, column 2 is empty");
        row(",2,3\n4,5,6\n", "?", "line 1, column 1 is empty");
        row("oops,2\n3,4\n", "?", "line 1, column 1: 'oops' is not a plain number");
        row("NA\n1\n", "?", "line 1, column 1: 'NA' is a missing value");
        row("50%\n1\n", "?", "'50%' is not a plain number");
        row("a,b\n", "?", "holds no numbers");
        row("1,\"2\n", "?", "never closed");
    }

    void tables()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, type);
        QFETCH(const QString, outcome);
        const QString actual = outcomeOf(m_scratch.write("t.csv", text.toStdString()), type);
        QVERIFY2(actual.contains(outcome), qPrintable(actual));
    }

    void saysWhatWasRoundedOrSkipped()
    {
        using Notices = std::vector<std::string>;
        const Type single = typeOf("f32");
        QCOMPARE(parseValue("[0.1, 1e-5, nan]", "x", single).notices, Notices());
        QCOMPARE(parseValue("1e-60", "x", single).notices, Notices{"'x': rounded to float32"});
        QCOMPARE(fitArray(Tensor::scalar(0.5), "x", single).notices, Notices());
        QCOMPARE(fitArray(Tensor::scalar(0.1), "x", single).notices, Notices{"'x': rounded from float64 to float32"});
        const std::string table = m_scratch.write("t.csv", "a\n1\n");
        QCOMPARE(parseValue(table, "x", single).notices, Notices{"'x': " + table + ": line 1 is taken for a heading"});
    }

    void generatorsHaveTheirMoments()
    {
        const auto moment = [](const char* text, int power) {
            double sum = 0;
            for (const double value : parseValue(text, "x", {}).tensor.toDoubles())
                sum += std::pow(value, power);
            return sum / 40000;
        };
        // Each bound is four standard errors.
        QVERIFY(std::abs(moment("normal(200,200)", 1)) < 0.02);
        QVERIFY(std::abs(moment("normal(200,200)", 2) - 1) < 0.03);
        QVERIFY(std::abs(moment("normal(200,200)", 4) - 3) < 0.2);
        QVERIFY(std::abs(moment("uniform(200,200)", 1) - 0.5) < 0.006);
        QVERIFY(std::abs(moment("uniform(200,200)", 2) - 1.0 / 3) < 0.006);
    }
};

const Registration<GivenValueTest> givenValueTest;

} // namespace backstep::test

#include "GivenValueTest.moc"
