#include "core/debug/curves/Trends.h"
#include "core/diagnosis/Diagnosis.h"
#include "tests/engine/Programs.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::test {
namespace {

/// "kind mechanism node" for each, or "kind mechanism" for a note.
QString verdictOf(const Graph& graph, const Diagnosis& diagnosis)
{
    QStringList lines;
    for (const Finding& finding : diagnosis.findings)
        lines << QString::fromStdString(fmt::format("{} {} {}", kindName(finding.kind), finding.mechanism,
                                                    finding.node ? graph.node(*finding.node)->op() : ""));
    for (const Finding& note : diagnosis.notes)
        lines << QString::fromStdString(fmt::format("note {} {}", kindName(note.kind), note.mechanism)).trimmed();
    return lines.join("; ");
}

Diagnosis examined(const std::shared_ptr<const Graph>& graph, const NamedTensors& inputs = {})
{
    Session session(graph, inputs, device("cpu"));
    return diagnose(session);
}

double factOf(const Finding& finding, std::string_view name)
{
    return std::get<double>(std::ranges::find(finding.evidence, name, &Fact::name)->value);
}

/// `count` layers, each `layer` with {0} for its input and {1} for a weight of its own, which is `gain` times the
/// identity. The last one gives `loss`.
std::string stackOf(int count, double gain, std::string_view layer, std::string_view loss = "{0}")
{
    std::string parameters;
    std::string body;
    for (int index = 0; index < count; ++index) {
        parameters += fmt::format(", param %w{0} = f32[2,2]{{{1:.6e}, 0.0, 0.0, {1:.6e}}}", index, gain);
        body += fmt::format("%h{} = {} ", index + 1,
                            fmt::format(fmt::runtime(layer), fmt::format("%h{}", index), fmt::format("%w{}", index)));
    }
    return fmt::format("graph g(%h0 = f32[1,2]{{1.0, 2.0}}{}) {{ {} return {} }}", parameters, body,
                       fmt::format(fmt::runtime(loss), fmt::format("%h{}", count)));
}

/// A model over four samples `%x` with targets `%y` and labels `%k`. `%h` is their prediction, a column that is all
/// positive, and `%z` has two scores for each. `%zero` and `%also` are parameters that start at zero.
std::string smallModel(std::string_view body, bool hasZeros = false)
{
    return fmt::format(R"(graph g(%x = f32[4,2]{{1.0, 2.0, 3.0, 1.0, 0.5, 0.25, 2.0, 4.0}}, %y = [1.0, 0.0, 2.0, 3.0],
            %k = [0, 1, 1, 0], param %w = f32[2,2]{{0.5, 0.25, 0.125, 0.75}}{}) {{
        %z = matmul(%x, %w)
        %h = reduce_sum(%z, [1], keepdims=1)
        {}
    }})",
                       hasZeros ? ", param %zero = [0.0], param %also = [0.0]" : "", body);
}

/// A loop of 3,000 trips, whose body gives `%next` from `%h`, the trip `%t` and the parameter `%w`.
std::string longLoop(std::string_view next)
{
    return fmt::format(R"(graph g(%x = [1.0, 2.0], param %w = [0.5, 0.25]) {{
        %trips, %last = while(0, %x) @steps {{
            cond(%t, %h) {{ return less(%t, 3000) }}
            body(%t, %h) {{ return add(%t, 1), {} }}
        }}
        return %last
    }})",
                       next);
}

} // namespace

class SilentFaultsTest : public QObject {
    Q_OBJECT

private slots:
    void eachProgramGetsItsVerdict_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("verdict");
        const auto row = [](const char* name, const std::string& text, const char* verdict) {
            QTest::newRow(name) << QString::fromStdString(text) << verdict;
        };
        const char* plain = "relu(matmul({0}, {1}))";
        row("seven decades up", stackOf(8, 10, plain), "exploding depth matmul");
        row("seven decades down", stackOf(8, 0.1, plain), "vanishing depth matmul");
        row("five decades", stackOf(6, 10, plain), "");
        row("growth in the branches", stackOf(8, 10, "add({0}, relu(matmul({0}, {1})))"), "exploding depth matmul");
        row("small branches", stackOf(8, 1, "add({0}, mul(relu(matmul({0}, {1})), 1e-8))"), "");
        row("one small factor", stackOf(8, 1, plain, "mul({0}, 1e-9)"), "");
        row("solver", stackOf(8, 0.1, "add(tanh(matmul({0}, %w0)), %h0)", "{0}"), "note vanishing; note disconnected");
        row("decay down to zero", stackOf(30, 0.01, "sigmoid(matmul({0}, {1}))"), "vanishing depth matmul");

        row("tiny divisor", smallModel("return div(%z, add(reshape(%y, [4, 1]), 1e-9))"), "spike tiny_divisor div");
        row("loss scale", smallModel("return mul(reduce_mean(tanh(%z), keepdims=0), 1e9)"), "");
        row("spike that is undone", smallModel("return tanh(mul(mul(%z, 1e-9), 1e9))"), "");
        row("spike on one trip", longLoop("add(%h, div(mul(%w, %x), where(equal(%t, 1234), 1e-9, 1.0)))"),
            "spike tiny_divisor div");
        row("burst in a long loop",
            longLoop("add(mul(%h, where(less(abs(sub(%t, 1234)), 2), 1000.0, 1.0)), mul(%w, 1e-3))"),
            "exploding trips while");

        row("dead relu", smallModel("return relu(neg(%h))"), "zero_gradient flat_activation relu");
        row("dead relu by hand", smallModel("return mul(%h, cast(less(%h, 0.0), to=float32))"),
            "zero_gradient flat_activation mul");
        row("clamp", smallModel("return clip(%h, -2.0, -1.0)"), "zero_gradient outside_clamp clip");
        row("softmax of one", smallModel("return mul(softmax(%h, axis=1), %x)"), "zero_gradient one_element softmax");
        row("constant zero", smallModel("return mul(%h, 0.0)"), "zero_gradient zero_factor mul");
        row("paths cancel", smallModel("return exp(sub(tanh(%h), tanh(%h)))"), "zero_gradient cancelling_paths sub");
        row("two zero factors", smallModel("return mul(mul(%h, %zero), %also)", true), "zero_gradient zero_factor mul");
        row("gates that open in turn", smallModel("return mul(add(mul(%h, %zero), %x), %also)", true),
            "note zero_gradient first_step");
        row("mask from the data", smallModel("return mul(%h, cast(less(%x, 0.0), to=float32))"),
            "note zero_gradient not_selected");
        row("sum of a softmax", smallModel("return softmax(mul(%h, [1.0, 1.0]), axis=1)"),
            "note zero_gradient constant_sum");
        row("dead on every trip", longLoop("add(%h, relu(neg(mul(%w, %x))))"), "zero_gradient flat_activation relu");
        row("alive on one trip", longLoop("add(%h, relu(mul(%w, where(equal(%t, 1234), 1.0, -1.0))))"), "");

        row("column against row", smallModel("return reduce_mean(abs(sub(%h, %y)))"), "broadcast extra_axis sub");
        row("pairs on purpose", smallModel("return abs(sub(unsqueeze(reshape(%h, [4]), [1]), %y))"), "");
        row("pairs that meet a table", smallModel("return abs(sub(add(%h, %y), gemm(%z, %x, transB=1)))"), "");

        const char* doubled = "double_activation probabilities_as_logits softmax";
        row("softmax twice", smallModel("return softmax_cross_entropy_loss(softmax(%z, axis=1), %k)"), doubled);
        row("softmax twice by hand", smallModel("return log(add(softmax(transpose(softmax(%z)), axis=0), 1e-9))"),
            doubled);
        row("sigmoid twice", smallModel("return softplus(neg(sigmoid(%h)))"),
            "double_activation probabilities_as_logits sigmoid");
        row("log_softmax twice", smallModel("return softmax_cross_entropy_loss(log_softmax(%z, axis=1), %k)"), "");
        row("a layer in between", smallModel("return softmax_cross_entropy_loss(matmul(softmax(%z), %w), %k)"), "");
    }

    void eachProgramGetsItsVerdict()
    {
        QFETCH(const QString, text);
        const std::shared_ptr<const Graph> graph = parseGraph(text.toStdString());
        QTEST(verdictOf(*graph, examined(graph)), "verdict");
    }

    void aTrendIsFoundInAnyWindowOfALongLoop()
    {
        for (const std::int64_t length : {3, 40, 700, 20'000}) {
            TrendTracker tracker;
            for (std::int64_t trip = 50'000; trip >= 0; --trip) {
                const double share =
                    std::clamp(static_cast<double>(31'234 - trip) / static_cast<double>(length), 0., 1.);
                tracker.add({trip, {trip}, std::pow(10, 7 * share)});
            }
            tracker.endExecution();
            QVERIFY(tracker.growth() && !tracker.decay());
            QVERIFY(std::abs(tracker.growth()->decades() - 7) < 0.1);
            QVERIFY(std::abs(std::log10(tracker.growth()->ratePerTrip()) * static_cast<double>(length) - 7) < 0.5);
        }
    }

    void aTrendOverDepthHasItsRate()
    {
        const Finding finding = examined(parseGraph(stackOf(8, 10, "relu(matmul({0}, {1}))"))).findings.at(0);
        QVERIFY(std::abs(factOf(finding, "rate_per_layer") - 10) < 1e-4);
        QVERIFY(std::abs(factOf(finding, "decades") - 7) < 1e-4);
    }

    void aSpikeNamesItsTripItsElementAndItsFactor()
    {
        const std::shared_ptr<const Graph> graph =
            parseGraph(longLoop("add(%h, div(mul(%w, %x), where(equal(%t, 1234), [1.0, 1e-9], 1.0)))"));
        const Finding finding = examined(graph).findings.at(0);
        QCOMPARE(placeOf(*graph, finding.position).trips(), Dims{1234});
        QCOMPARE(finding.element.value_or(Element()).index, Dims{1});
        QVERIFY(std::abs(factOf(finding, "factor") / 1e9 - 1) < 1e-4);
        QCOMPARE(finding.reaches, std::vector<std::string>{"grad w"});
    }

    void parametersWithOneCauseAreOneFinding()
    {
        for (const char* loss : {"relu(neg({0}))", "mul(floor({0}), %h0)"}) {
            const Diagnosis diagnosis = examined(parseGraph(stackOf(5, 1, "relu(matmul({0}, {1}))", loss)));
            QCOMPARE(diagnosis.findings.size(), 1U);
            QCOMPARE(diagnosis.findings[0].merged.size(), 4U);
        }
    }

    void aSessionThatHasAlreadyRunGetsTheSameVerdict()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(smallModel("return relu(neg(%h))"));
        Session session(graph, {}, device("cpu"));
        session.seek(Position::end());
        QCOMPARE(verdictOf(*graph, diagnose(session)), "zero_gradient flat_activation relu");
    }
};

const Registration<SilentFaultsTest> silentFaultsTest;

} // namespace backstep::test

#include "SilentFaultsTest.moc"
