#include "core/formats/arrays/Inputs.h"
#include "core/formats/arrays/Arrays.h"
#include "core/ir/Text.h"
#include "tests/arrays/Scratch.h"
#include "tests/support/Suite.h"

namespace backstep::test {

class InputsTest : public QObject {
    Q_OBJECT

    static ResolvedInputs resolve(const std::string& inputs, const InputRequest& request)
    {
        return resolveInputs(*parseGraph("graph(" + inputs + ") { %inner = 1 }"), request);
    }

    static std::string describe(const ResolvedInputs& resolved)
    {
        std::string text;
        for (const auto& [name, tensor] : resolved.tensors)
            text += name + "=" + formatAttribute(tensor) + " ";
        return text;
    }

    std::filesystem::path save(const std::string& name, const NamedTensors& arrays) const
    {
        writeArrays(m_scratch.path(name), arrays);
        return m_scratch.path(name);
    }

    Scratch m_scratch;

private slots:
    void assignmentsOverrideFilesWhichOverrideStoredTensors()
    {
        const Tensor two = Tensor::scalar(2.0);
        const auto first = save("first.npz", {{"d", Tensor::scalar(0.5)}, {"c", two}, {"b", two}});
        const auto second = save("second.safetensors", {{"c", Tensor::scalar(3)}});
        const auto resolved = resolve("%a = 1, param %b = 1.0, %c = 1, %d = 1", {{first, second}, {"d = 4"}});
        QCOMPARE(describe(resolved), "a=i64[]{1} b=f32[]{2.0} c=i64[]{3} d=i64[]{4} ");
        QVERIFY(resolved.notices.empty());
    }

    void findsInputsWithOddNames()
    {
        QCOMPARE(describe(resolve("%\"a=b\", %0", {{}, {"0=1", "a=b=2"}})), "a=b=i64[]{2} 0=i64[]{1} ");
    }

    void aLoneArrayGoesToTheOnlyInputWithoutAValue()
    {
        const auto file = save("sample.npy", {{"", Tensor::scalar(5)}});
        QCOMPARE(describe(resolve("%x, %n = 1", {{file}})), "x=i32[]{5} n=i64[]{1} ");
        VERIFY_ERROR(resolve("%x, %y", {{file}}), "has no input 'sample'");
    }

    void fillsWhatIsLeftOutFromTheSeedAlone()
    {
        const std::string inputs = "%x: f32[2,3], %y: f32[2,3], %mask: bool[50]";
        const ResolvedInputs all = resolve(inputs, {.seed = 7});
        QCOMPARE(all.notices.at(0), "input 'x' was not given: using f32[2,3] of random normal numbers (seed 7)");
        QCOMPARE(all.tensors[2].tensor.dtype(), DType::Bool);
        const Tensor y = all.tensors[1].tensor;
        QVERIFY(sameBits(y, resolve(inputs, {{}, {"x=zeros"}, 7}).tensors[1].tensor));
        QVERIFY(sameBits(y, resolve(inputs, {{}, {"y=normal(2,3)"}, 7}).tensors[1].tensor));
        QVERIFY(!sameBits(y, all.tensors[0].tensor));
        QVERIFY(!sameBits(y, resolve(inputs, {.seed = 7 + (1ULL << 32U)}).tensors[1].tensor));
    }

    void namedSizesFollowTheInputsThatAreGiven()
    {
        const std::string inputs = "%xs: f32[time,batch,?], %h: f32[batch,4]";
        QCOMPARE(resolve(inputs, {{}, {"xs=ones(5,2,1)"}}).tensors[1].tensor.sizes().vec(), (Dims{2, 4}));
        QCOMPARE(resolve(inputs, {{}, {"xs=ones(5,2,1)", "h=ones(3,4)"}}).notices.at(0),
                 "size 'batch' is 2 in 'xs', but 3 in 'h'");
        VERIFY_ERROR(resolve(inputs, {}), "input 'xs' has type f32[time,batch,?], so its shape is not known");
        VERIFY_ERROR(resolve(inputs, {}), "--input 'h=normal(8,4)'");
    }

    void answersAWrongNameWithTheRightOnes()
    {
        const std::string inputs = "%x: f32[], %y = 1, param %w = 1.0";
        const char* rightOnes = "Its inputs are 'x', 'y'; its parameters are 'w'";
        VERIFY_ERROR(resolve(inputs, {{}, {"X=1"}}), QString("has no input 'X'. ") + rightOnes);
        VERIFY_ERROR(resolve(inputs, {{}, {"inner=1"}}), rightOnes);
        VERIFY_ERROR(resolve(inputs, {{}, {"x"}}), "NAME=VALUE");
        VERIFY_ERROR(resolve(inputs, {{}, {"x=1", "x=2"}}), "'x' is given twice");
        const auto file = save("spare.npz", {{"y", Tensor::scalar(1)}, {"xx", Tensor::scalar(1)}});
        VERIFY_ERROR(resolve(inputs, {{file}}), QString("spare.npz: the model has no input 'xx'. ") + rightOnes);
        QVERIFY(resolve(inputs, {{file}, {"x=1"}}).notices.at(0).ends_with("'xx', so that is left unused"));
    }

    void columnsGoToInputsByName_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("choice");
        QTest::addColumn<QString>("outcome");
        const auto row = [](const char* name, const char* text, const char* choice, const char* outcome) {
            QTest::newRow(name) << text << choice << outcome;
        };
        const char* right = "x=f32[2,2]{1.5, 2.0, 3.0, -4.0} y=i64[2]{7, 8}";
        row("clean", "x0,x1,y\n1.5,2,7\n3,-4,8\n", "", right);
        row("in another order and case", "Y\tX_1\tX_0\n7\t2\t1.5\n8\t-4\t3\n", "", right);
        row("from a German spreadsheet", "\uFEFFMessung;;\r\n;;\r\nx0;x1;y\r\n1,5;2;7\r\n;;\r\n3;-4;8\r\n", "", right);
        row("with units", "x0,x1,y\n[m],[m],-\n1.5,2,7\n3,-4,8\n", "", right);
        row("from pandas", ",x0,x1,y\n0,1.5,2,7\n1,3.0,-4,8\n", "", right);
        row("with text that nothing takes", "who,x0,x1,y\nann,1.5,2,7\nbo,3,-4,8\n", "", right);
        row("the rest to the input that is left", "width,y,height\n1.5,7,2\n3,8,-4\n", "", right);
        row("chosen", "b,y,c,a\n2,7,0,1.5\n-4,8,0,3\n", ":a,b,y", right);
        row("misspelt", "x0,x1,yy\n1.5,2,7\n3,-4,8\n", "", "no input for 'yy'. Its inputs are 'x', 'y'");
        row("twice", "x0,x1,y,y\n1.5,2,7,7\n", "", "columns 3 and 4 are both named 'y'");
        row("a wrong choice", "a,b\n1,2\n", ":a,c", "it has no column 'c', but 'a', 'b'");
        row("a fraction for an integer", "x0,x1,y\n1,2,7.5\n", "", "int64 cannot hold the value 7.5");
    }
    void columnsGoToInputsByName()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, choice);
        QFETCH(const QString, outcome);
        const std::string file = m_scratch.write("a ö:'#%.CSV", text.toStdString()).string() + choice.toStdString();
        std::string given;
        const QString error = errorOf([&] { given = describe(resolve("%x: f32[n,2], %y: i64[n]", {{file}})); });
        const QString actual = given.empty() ? error : QString::fromStdString(given);
        QVERIFY2(actual.contains(outcome), qPrintable(actual));
    }

    void namesTheFileAndTheInputOfAnArrayThatDoesNotFit()
    {
        const auto file = save("in.npz", {{"x", Tensor::full(DType::Float32, {2}, 0.5)}});
        VERIFY_ERROR(resolve("%x: i64[2]", {{file}}), "in.npz: 'x': int64 cannot hold the value 0.5 at [0]");
        VERIFY_ERROR(resolve("%x: f32[n,2]", {{file}}), "in.npz: 'x': expected f32[n,2], but got shape [2]");
    }
};

const Registration<InputsTest> inputsTest;

} // namespace backstep::test

#include "InputsTest.moc"
