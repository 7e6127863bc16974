#include "core/cpu/CpuDevice.h"
#include "core/debug/session/Session.h"
#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "core/runtime/Executable.h"
#include "core/runtime/PlanReport.h"
#include "tests/rolling/Script.h"
#include "tests/support/Suite.h"

#include <cmath>

namespace backstep::test {
namespace {

int nodesIn(const Graph& graph, std::string_view op = {})
{
    int count = 0;
    forEachNode(*graph.root(), [&](const Node& node) { count += op.empty() || node.op() == op ? 1 : 0; });
    return count;
}

bool areClose(const NamedTensor& first, const NamedTensor& second)
{
    const auto agree = [](double a, double b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(a)); };
    return std::ranges::equal(first.tensor.toDoubles(), second.tensor.toDoubles(), agree);
}

/// A script's graph before and after the pass.
struct Rolled {
    std::shared_ptr<const Graph> before;
    rolling::Moves moves;
    std::shared_ptr<const Graph> after;

    explicit Rolled(Script& script)
        : before(script.graph().clone()),
          moves(rolling::rollLoops(script.graph(), script.source())),
          after(script.graph().clone())
    {
    }

    int count(std::string_view op = {}) const { return nodesIn(*after, op); }
    QString text() const { return QString::fromStdString(printGraph(*after, {.isTerse = true})); }

    /// Empty if there is none. The terms of a gradient may be added in another order.
    QString difference() const
    {
        if (const std::vector<Problem> problems = lint(*after); !problems.empty())
            return QString::fromStdString(problems.front().message);
        Executable unrolled(before, createCpuDevice(1), {}, Precision::Exact);
        Executable rolled(parseGraph(printGraph(*after), "rolled"), createCpuDevice(1), {}, Precision::Exact);
        const auto areSame = [](const NamedTensor& a, const NamedTensor& b) {
            return a.name == b.name && sameBits(a.tensor, b.tensor);
        };
        if (!std::ranges::equal(unrolled.run({}), rolled.run({}), areSame))
            return "the outputs differ";
        if (!std::ranges::equal(unrolled.differentiate({}).gradients, rolled.differentiate({}).gradients, areClose))
            return "the gradients differ";
        return {};
    }

    /// The first of some values that is not where `moves` says.
    QString misplaced(int stride, bool mayBeGone) const
    {
        Session unrolled(before, {}, createCpuDevice(1));
        Session rolled(after, {}, createCpuDevice(1));
        for (ValueId id = 0; id < before->valueIdLimit(); id += stride) {
            const Value* value = before->value(id);
            const rolling::Instance& instance = moves.values[id];
            if (!value || !value->node() || (instance.id < 0 && mayBeGone))
                continue;
            if (instance.id < 0)
                return QString::fromStdString(value->name() + " is gone");
            unrolled.seek(positionAfter(*value->node(), {}, Pass::Forward));
            rolled.seek(positionAfter(*after->value(instance.id)->node(), instance.trips, Pass::Forward));
            if (!sameBits(std::get<Tensor>(unrolled.value(id)), std::get<Tensor>(rolled.value(instance.id))))
                return QString::fromStdString(value->name() + " differs");
        }
        return {};
    }
};

/// for t in range(trips): h = tanh(h @ w + xs[t]); hs.append(h)
Script recurrence(std::int64_t trips)
{
    Script script;
    Value* xs = script.input("xs", {trips, 2, 3});
    Value* w = script.input("w", {3, 3}, true);
    Value* h = nullptr;
    std::vector<Value*> hs;
    script.loop("steps", trips, [&](std::int64_t t) {
        if (!h)
            h = script.call("constant_of_shape", {script.integers({2, 3})});
        Value* product = script.call("matmul", {h, w});
        h = script.call("tanh", {script.call("add", {product, script.call("gather", {xs, script.integer(t)})})});
        script.source().variables[h->id()] = "h";
        hs.push_back(h);
    });
    script.output(script.stack(hs));
    return script;
}

} // namespace

class RollingTest : public QObject {
    Q_OBJECT

private slots:
    void aRecurrenceBecomesWhatOneWouldWrite()
    {
        Script script = recurrence(20);
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count(op::While), 1);
        QCOMPARE(rolled.count(op::If), 0);
        for (const char* part :
             {"body(%t, %h, %h.list", "matmul(%h, %w)", "gather(%xs, %t)", "list_concat(%h.list.final"})
            QVERIFY2(rolled.text().contains(part), qPrintable(rolled.text()));
        const auto isLoopPlan = [](const PlanSection& section) {
            return section.title == "steps, on every trip of it";
        };
        QCOMPARE(std::ranges::count_if(reportPlans(rolled.after, {}, createCpuDevice(1), {}, true), isLoopPlan), 2);
    }

    void theSizeDoesNotDependOnTheTrips()
    {
        Script few = recurrence(5);
        Script many = recurrence(2000);
        rolling::rollLoops(few.graph(), few.source());
        rolling::rollLoops(many.graph(), many.source());
        QCOMPARE(nodesIn(many.graph()), nodesIn(few.graph()));
    }

    void innerLoopsOfVaryingLengthShareOneBody()
    {
        Script script;
        Value* xs = script.input("xs", {40});
        Value* y = script.input("y", {});
        const Dims lengths{3, 5, 2, 4, 6};
        script.loop("frames", 5, [&](std::int64_t frame) {
            script.loop("substeps", lengths[frame], [&](std::int64_t step) {
                y = script.call(
                    "sin", {script.call("add", {y, script.call("gather", {xs, script.integer(6 * frame + step)})})});
            });
        });
        script.output(y);
        const ValueId last = y->id();
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count(op::While), 2);
        QCOMPARE(rolled.count("sin"), 1);
        QCOMPARE(rolled.moves.values[last].trips, (Dims{4, 5}));
    }

    void skippedTripsKeepTheirNumbers()
    {
        Script script;
        Value* y = script.input("y", {2});
        script.loop("steps", 12, [&](std::int64_t t) {
            if (t >= 3)
                y = t % 3 == 0 ? script.call("cos", {y}) : script.call("exp", {y});
        });
        script.output(y);
        const ValueId last = y->id();
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count("cos") + rolled.count("exp"), 2);
        QCOMPARE(rolled.moves.values[last].trips, Dims{11});
    }

    void aSingleTripIsALoopOnlyIfTheSourceSaysSo()
    {
        for (const int fewestTrips : {1, 3}) {
            Script script;
            Value* y = script.input("y", {2});
            script.loop("steps", 1, [&](std::int64_t) { y = script.call("sin", {y}); });
            script.output(script.call("cos", {y}));
            script.source().loops[0].fewestTrips = fewestTrips;
            const Rolled rolled(script);
            QCOMPARE(rolled.difference(), "");
            QCOMPARE(rolled.count(op::While), fewestTrips == 1 ? 1 : 0);
        }
    }

    void theSidesOfABranchAreOneIf()
    {
        Script script;
        Value* y = script.input("y", {2});
        script.loop("steps", 9, [&](std::int64_t t) {
            y = script.call("sin", {t % 2 == 0 ? script.call("cos", {y}) : script.call("exp", {y})});
        });
        script.output(y);
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count(op::If), 1);
        QVERIFY2(!rolled.text().contains("unset"), qPrintable(rolled.text()));
    }

    void rowsThatWereUnboundAreTakenOnTheirTrips()
    {
        Script script;
        Value* xs = script.input("xs", {30, 2});
        Value* y = script.input("y", {2});
        std::vector<Value*> rows;
        for (int row = 0; row < 30; ++row)
            rows.push_back(script.call("gather", {xs, script.integer(row)}));
        script.loop("rows", 30, [&](std::int64_t t) { y = script.call("sub", {rows[t], y}); });
        script.output(y);
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count("gather"), 1);
    }

    void whatAutocastCachesIsCastBeforeTheLoop()
    {
        Script script;
        Value* y = script.input("y", {2});
        Value* w = script.input("w", {2}, true);
        const auto cast = [&](Value* value) { return script.call("cast", {value}, {{"to", "float64"}}); };
        script.loop("steps", 5, [&](std::int64_t t) {
            w = t == 0 ? cast(w) : w;
            y = script.call("mul", {cast(y), w});
        });
        script.output(y);
        const Rolled rolled(script);
        QCOMPARE(rolled.difference(), "");
        QCOMPARE(rolled.count(op::While), 1);
        QCOMPARE(rolled.count(op::If), 0);
    }

    void whatIsNoLoopStays_data()
    {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"weights", "modules", "random", "attributes"})
            QTest::newRow(kind) << kind;
    }
    void whatIsNoLoopStays()
    {
        QFETCH(const QString, kind);
        Script script;
        Value* y = script.input("y", {2});
        Value* shared = script.input("w", {2}, true);
        script.loop("layers", 6, [&](std::int64_t layer) {
            script.setModule(kind == "modules" ? "h." + std::to_string(layer) : "");
            y = script.call("mul", {y, kind == "weights" ? script.input("w", {2}, true) : shared});
            if (kind == "random")
                y = script.call("add", {y, script.call("random_normal_like", {y})});
            for (int repeat = 0; repeat < 2 && kind == "attributes"; ++repeat)
                y = script.call("elu", {y}, {{"alpha", 0.1 * static_cast<double>(layer)}});
        });
        script.output(y);
        const Rolled rolled(script);
        QCOMPARE(printGraph(*rolled.after), printGraph(*rolled.before));
    }

    void randomProgramsKeepEveryBit()
    {
        int loopCount = 0;
        int nodesBefore = 0;
        int nodesAfter = 0;
        constexpr int count = 100;
        for (int seed = 0; seed < count; ++seed) {
            std::mt19937 random(seed);
            Script script = randomScript(random);
            const bool keepsEveryValue = script.source().keepsEveryValue = seed % 2 == 0;
            QString problem;
            const QString thrown = errorOf([&] {
                const Rolled rolled(script);
                loopCount += rolled.count(op::While);
                nodesBefore += nodesIn(*rolled.before);
                nodesAfter += rolled.count();
                problem =
                    rolled.difference() + rolled.misplaced(1 + rolled.before->valueIdLimit() / 12, !keepsEveryValue);
            });
            QVERIFY2(problem.isEmpty() && thrown == "no error",
                     qPrintable(QString("seed %1: %2, %3").arg(seed).arg(problem, thrown)));
        }
        QVERIFY(loopCount > count);
        QVERIFY(nodesAfter < nodesBefore);
    }
};

const Registration<RollingTest> rollingTest;

} // namespace backstep::test

#include "RollingTest.moc"
