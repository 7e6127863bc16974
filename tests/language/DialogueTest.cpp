#include "core/formats/arrays/Arrays.h"
#include "tests/language/Debugger.h"

#include <QTemporaryDir>

namespace backstep::test {

class DialogueTest : public QObject {
    Q_OBJECT

    /// Outer trip i makes i + 1 inner trips, and `code` is 10 i + j.
    static constexpr std::string_view nested = R"(
graph nested(%start = 0.0) {
    %rounds, %total = while(0, %start) @outer {
        cond(%i.1, %sum.1) { return less(%i.1, 4) }
        body(%i, %sum) {
            %laps, %subtotal = while(0, %sum) @inner {
                cond(%j.1, %part.1) { return less_or_equal(%j.1, %i) }
                body(%j, %part) {
                    %code = add(mul(%i, 10), %j) @coder
                    return add(%j, 1), add(%part, cast(%code, to="float32"))
                }
            }
            return add(%i, 1), %subtotal
        }
    }
    return %total
})";

    /// x falls 2, 1, 0, -1, -2. Its root has no slope on trip 2, and is NaN from trip 3.
    static constexpr std::string_view falling = R"(
graph falling(%x0 = [2.0, 9.0], %floor = -2.5) {
    %last, %total = while(%x0, 0.0) @fall {
        cond(%x.1, %sum.1) { return greater(reduce_min(%x.1, keepdims=0), %floor) }
        body(%x, %sum) {
            %root = sqrt(%x) @rooter
            return sub(%x, 1.0), add(%sum, reduce_sum(%root, keepdims=0))
        }
    }
    return %total
})";

private slots:
    void movesBothWays()
    {
        Debugger debugger(doublingProgram);
        QCOMPARE(debugger.go("goto next@2"), "forward [2] times");
        QCOMPARE(debugger.number("next"), 8);
        QCOMPARE(debugger.go("trip 2"), "forward [4] times");
        QCOMPARE(debugger.go(""), "forward [6] times");
        QCOMPARE(debugger.go("reverse-trip"), "forward [5] times");
        QCOMPARE(debugger.number("y"), 32);
        QCOMPARE(debugger.say(""), "");
        const QString here = debugger.go("where");
        QVERIFY(debugger.go("s") != here);
        QCOMPARE(debugger.go("rs"), here);
        QCOMPARE(debugger.go("fin"), "forward [] grow");
        QCOMPARE(debugger.number("result"), 128);
        QCOMPARE(debugger.ask("c", "/stop"), "\"end\"");
        QCOMPARE(debugger.number("grad w"), 448);
        QCOMPARE(debugger.ask("rc", "/stop"), "\"start\"");
        QCOMPARE(debugger.go("next"), "forward [] grow");
    }

    void goesToGradients()
    {
        Debugger debugger(doublingProgram);
        QCOMPARE(debugger.go("goto grad next@4"), "backward [4] times");
        QCOMPARE(debugger.number("grad(next)"), 4);
        QCOMPARE(debugger.number("next"), 32);
        debugger.say("goto grad y@1");
        QCOMPARE(debugger.number("grad y"), 64);
        debugger.say("goto grad w");
        QCOMPARE(debugger.number("grad(w) + grad(y0)"), 448 + 128);
    }

    void looksAtOtherTripsAndStays()
    {
        Debugger debugger(doublingProgram);
        const QString here = debugger.go("goto next@1");
        QCOMPARE(debugger.number("y@6 - y@0 + next"), 67);
        QCOMPARE(debugger.number("grad(y@2) + grad y@3 + grad(y)@4"), 32 + 16 + 8);
        QCOMPARE(debugger.ask("print grad y", "/value"), "null");
        VERIFY_ERROR(debugger.say("print y@7"), "never comes to y@7");
        VERIFY_ERROR(debugger.say("goto grad next@70"), "never comes to grad next@70");
        QCOMPARE(debugger.go("where"), here);
    }

    void countsNestedTrips()
    {
        Debugger debugger(nested);
        QCOMPARE(debugger.number("code@3,2"), 32);
        VERIFY_ERROR(debugger.say("goto code@1"), "outer, inner");
        VERIFY_ERROR(debugger.say("goto code@1,2"), "never comes");
        QCOMPARE(debugger.go("goto code@2,0"), "forward [2,0] coder");
        QCOMPARE(debugger.go("goto code@1"), "forward [2,1] coder");
        QVERIFY(debugger.say("bt").contains("in inner: trip 1, in the body\n  in outer: trip 2, in the body"));
        debugger.say("break code if trip(outer) == 3 and trip == 1");
        QCOMPARE(debugger.go("continue"), "forward [3,1] coder");
        QCOMPARE(debugger.ask("info loops", "/loops/0/trip"), "3");
        VERIFY_ERROR(debugger.say("print outer"), "rounds, total");
    }

    void conditionsChooseTheirPass()
    {
        Debugger debugger(doublingProgram);
        QCOMPARE(debugger.ask("break next if next > 50", "/breakpoint/phase"), "\"forward\"");
        QCOMPARE(debugger.ask("b times if norm(grad(next)) > 20 and y < 2", "/breakpoint/phase"), "\"backward\"");
        debugger.say("break grad op Mul if trip == 3");
        QCOMPARE(debugger.go("continue"), "forward [5] times");
        QCOMPARE(debugger.go("continue 2"), "backward [3] times");
        QCOMPARE(debugger.go("continue"), "backward [0] times");
        debugger.say("disable 3");
        QCOMPARE(debugger.go("reverse-continue"), "forward [6] times");
        debugger.say("delete 1");
        QCOMPARE(debugger.ask("run", "/breakpoint"), "2");
        debugger.say("delete");
        QCOMPARE(debugger.ask("info b", "/breakpoints"), "[]");
        VERIFY_ERROR(debugger.say("delete 9"), "no breakpoint 9");
        VERIFY_ERROR(debugger.say("break op relu"), "less, mul");
        VERIFY_ERROR(debugger.say("break next if y@2 > 1"), "only the current one");
    }

    void breaksOnACarriedValue()
    {
        Debugger debugger(doublingProgram);
        debugger.say("break y if y == 16");
        debugger.say("break y if grad(y) == 32");
        QCOMPARE(debugger.ask("continue", "/position/iterations"), "[4]");
        QCOMPARE(debugger.ask("continue", "/position/iterations"), "[2]");
    }

    void aConditionThatCannotBeTestedStops()
    {
        Debugger debugger(falling);
        debugger.say("break root if x < 0");
        QVERIFY(debugger.say("continue").contains("use any(..)"));
    }

    void whatIfsChangeAllThatFollows()
    {
        Debugger debugger(doublingProgram);
        debugger.say("goto next@1");
        debugger.say("set next = next * 10");
        debugger.say("continue");
        // 40, 80, 160: two more trips, and the gradient passes through the change.
        QCOMPARE(debugger.number("result"), 160);
        QCOMPARE(debugger.number("grad y0"), 16);
        QCOMPARE(debugger.ask("info whatifs", "/whatifs/0/position/iterations"), "[1]");
        VERIFY_ERROR(debugger.say("unset 2"), "no what-if 2");
        debugger.say("unset 1");
        debugger.say("run");
        QCOMPARE(debugger.number("result"), 128);
    }

    void setsSlicesAndFilesAndSaves()
    {
        const QTemporaryDir folder;
        const std::string file = folder.filePath("a b.npy").toStdString();
        Debugger debugger(falling);
        debugger.say("goto x@1");
        debugger.say("set x[0] = 16");
        debugger.say("save sqrt(x[:1]) '" + file + "'");
        QVERIFY(readArrays(file).at(0).tensor.toDoubles() == std::vector{4.0});
        QCOMPARE(debugger.elements("x"), "[16.0,8.0]");
        debugger.say("set x = " + file);
        QCOMPARE(debugger.elements("x@2"), "[3.0,3.0]");
        debugger.say("set x = [1, nan]");
        QCOMPARE(debugger.elements("x"), "[1.0,\"nan\"]");
        VERIFY_ERROR(debugger.say("set x[0] = [1, 2]"), "does not fit");
        VERIFY_ERROR(debugger.say("set grad x = 1"), "gradient cannot be set");
        VERIFY_ERROR(debugger.say("save x"), "a value and a file");
    }

    void watchesTripsAlreadyMade()
    {
        Debugger debugger(doublingProgram);
        debugger.say("continue");
        QCOMPARE(debugger.ask("watch next", "/samples/3"), R"({"iterations":[3],"norm":16.0})");
        QCOMPARE(debugger.ask("watch grad next", "/samples/0"), R"({"iterations":[0],"norm":64.0})");
        QCOMPARE(debugger.ask("goto grad y@5", "/watches/0/name"), "\"next\"");
        debugger.say("unwatch next");
        QCOMPARE(debugger.ask("info watches", "/watches"), "[]");
    }

    void findsWhereNaNIsBorn()
    {
        Debugger debugger(falling);
        QVERIFY(debugger.say("origin root@2").contains("no NaN or Inf"));
        debugger.say("break nonfinite");
        QCOMPARE(debugger.go("continue"), "forward [3] rooter");
        debugger.say("goto total");
        QCOMPARE(debugger.go("origin total"), "forward [3] rooter");
        QCOMPARE(debugger.ask("diagnose", "/findings/0/iterations"), "[3]");

        debugger.say("restart");
        debugger.say("set floor = -0.5");
        debugger.say("goto grad x0");
        QCOMPARE(debugger.go("origin grad x0"), "backward [2] rooter");
        QCOMPARE(debugger.ask("diagnose", "/findings/0/op"), "\"sqrt\"");
    }

    void aFailedRunShowsItsOperands()
    {
        Debugger debugger("graph g(%xs = [1.0, 2.0], %at = 5) { return gather(%xs, %at) @pick }");
        const QString text = debugger.say("continue");
        QVERIFY2(text.contains("Failed") && text.contains("out of range") && text.contains("at = 5"), qPrintable(text));
    }

    void hasTheHabitsOfGdb()
    {
        Debugger debugger(doublingProgram);
        QCOMPARE(debugger.ask("  h  ", "/command"), "\"help\"");
        QVERIFY(debugger.say("help b").contains("if CONDITION"));
        QVERIFY(debugger.say("help expressions").contains("isnan"));
        QVERIFY(debugger.interpreter().execute("# a comment").json.empty());
        QVERIFY(debugger.interpreter().execute("q").quit);
        VERIFY_ERROR(debugger.say("frobnicate"), "no command 'frobnicate'");
        VERIFY_ERROR(debugger.say("step twice"), "a number of times");
        VERIFY_ERROR(debugger.say("screenshot a.png"), "needs the window");
        std::filesystem::path written;
        debugger.interpreter().setScreenshotHandler([&](const std::filesystem::path& path) { written = path; });
        debugger.say("screenshot my shot.png");
        QVERIFY(written == "my shot.png");
    }
};

const Registration<DialogueTest> dialogueTest;

} // namespace backstep::test

#include "DialogueTest.moc"
