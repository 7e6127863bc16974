#include "core/diagnosis/leaks/Promises.h"
#include "tests/engine/Programs.h"

#include <random>

namespace backstep::test {
namespace {

constexpr AxisPromise::Kind causal = AxisPromise::Kind::Causal;
constexpr AxisPromise::Kind independent = AxisPromise::Kind::Independent;

Tensor noise(Dims sizes)
{
    std::mt19937 random(5);
    Tensor tensor = Tensor::uninitialized(DType::Float32, std::move(sizes));
    for (float& element : tensor.writable<float>())
        element = static_cast<float>(random() % 2001) / 1000 - 1;
    return tensor;
}

/// The node that breaks the promise, or nothing.
std::string leakOf(const std::string& text, const NamedTensors& inputs, AxisPromise::Kind kind, std::string_view axis,
                   const std::shared_ptr<Device>& chosen = device("cpu"))
{
    const std::shared_ptr<const Graph> graph = parseGraph(text);
    Session session(graph, inputs, chosen);
    for (const Finding& finding :
         diagnose(session, {.promises = {parsePromise(kind, axis)}, .explains = false}).findings) {
        if (finding.kind == Finding::Kind::Leak)
            return graph->node(finding.node.value_or(0))->name();
    }
    return {};
}

/// `body` gives %y from %x, which has 60 positions of 3 channels.
std::string leakOverTime(const std::string& body, const std::shared_ptr<Device>& chosen = device("cpu"))
{
    return leakOf("graph g(%x: f32[60,3], %ones: f32[60,60]) { " + body + " return %y }",
                  {{"x", noise({60, 3})}, {"ones", Tensor::full(DType::Float32, {60, 60}, 1)}}, causal, "x:0", chosen);
}

std::string attention(const std::string& masking)
{
    return "%s = matmul(%x, transpose(%x)) @scores %y = matmul(softmax(" + masking + "), %x) ";
}

} // namespace

class LeaksTest : public QObject {
    Q_OBJECT

private slots:
    void whatAMaskKeepsOutIsNoLeak_data() { addDeviceRows(); }

    void whatAMaskKeepsOutIsNoLeak()
    {
        const std::shared_ptr<Device> chosen = rowDevice();
        QCOMPARE(leakOverTime(attention("where(greater(trilu(%ones, upper=0), 0.0), %s, -inf)"), chosen), "");
        QCOMPARE(leakOverTime(attention("add(%s, mul(trilu(%ones, 1), -1e9))"), chosen), "");
        QCOMPARE(leakOverTime("%y = matmul(trilu(%ones, upper=0), %x)", chosen), "");
        QCOMPARE(leakOverTime("%y = cumsum(%x, 0)", chosen), "");
        QCOMPARE(leakOverTime(attention("add(%s, mul(trilu(%ones, 2), -1e9))"), chosen), "scores");
    }

    void roundingIsNoLeak() { QCOMPARE(leakOverTime("%m = reduce_mean(%x, [0]) %y = add(sub(%x, %m), %m)"), ""); }

    void aLeakAtOnePositionIsFound()
    {
        QCOMPARE(leakOverTime("%y = set_slice(cumsum(%x, 0), gather(%x, 38), 37) @write"), "write");
        // The mask is right but for one weight.
        QCOMPARE(leakOverTime(
                     "%lower = trilu(%ones, upper=0) %y = matmul(set_slice(%lower, gather(%lower, 42), 41), %x) @mix"),
                 "mix");
    }

    void theFirstMixingAfterTheLastSoundValueIsBlamed()
    {
        QCOMPARE(leakOverTime("%a = cumsum(%x, 0) %b = sub(%a, reduce_mean(%a, [0]) @mean) %y = cumsum(%b, 0)"),
                 "mean");
        QCOMPARE(leakOverTime("%a = matmul(softmax(add(matmul(%x, transpose(%x)), mul(trilu(%ones, 1), -1e9))), %x) "
                              "%y = cumsum(softmax(%a, axis=0) @over_time, 0)"),
                 "over_time");
    }

    void aModelThatIsGivenAllButTheLastPositionIsJudgedAlike()
    {
        QCOMPARE(leakOverTime("%a = cumsum(slice(%x, [0], [59], [0]), 0) %y = softmax(%a, axis=0) @over_time"),
                 "over_time");
    }

    void aRecurrenceLeaksOnlyIfItRunsBackwards()
    {
        const auto recurrence = [](const std::string& index) {
            return "%n, %last, %y = while(0, [0.0, 0.0, 0.0], mul(%ones_of_x, 0.0)) { cond(%t, %h, %out) { return "
                   "less(%t, 60) } "
                   "body(%t, %h, %out) { %i = " +
                   index +
                   " %next = tanh(add(%h, gather(%x, %i)) @recur) return add(%t, 1), %next, set_slice(%out, %next, %i) "
                   "} }";
        };
        const std::string start = "%ones_of_x = slice(%ones, [0], [3], [1]) ";
        QCOMPARE(leakOverTime(start + recurrence("add(%t, 0)")), "");
        QCOMPARE(leakOverTime(start + recurrence("sub(59, %t)")), "recur");
    }

    void tokenIdsAndThePredictionOfALossAreChecked()
    {
        const auto model = [](const std::string& mixing) {
            return "graph g(%ids = i64[2,5]{0, 1, 2, 3, 1, 3, 3, 0, 2, 1}, param %table = f32[4,3]{0}, param %head = "
                   "f32[3,1]{0}) {"
                   " %e = gather(%table, %ids) %p = matmul(" +
                   mixing +
                   ", %head) %next = gather(cast(%ids, to=float32), [1, 2, 3, 4, 4], axis=1)"
                   " return reduce_sum(pow(sub(reshape(%p, [2, 5]), %next), 2.0)) }";
        };
        const NamedTensors weights{{"table", noise({4, 3})}, {"head", noise({3, 1})}};
        QCOMPARE(leakOf(model("cumsum(%e, 1)"), weights, causal, "ids:1"), "");
        QCOMPARE(leakOf(model("cumsum(%e, 1)"), weights, independent, "ids:0"), "");
        QCOMPARE(leakOf(model("cumsum(%e, 1) @running"), weights, independent, "ids:-1"), "running");
        QCOMPARE(leakOf(model("cumsum(%e, 1, reverse=1) @running"), weights, causal, "ids:1"), "running");
    }

    void aBadPromiseIsRefusedByName()
    {
        const auto refusal = [](std::string_view axis) {
            try {
                leakOf("graph g(%x = f32[2,3]{1, 2, 3, 4, 5, 6}) { return reduce_sum(%x, [1]) }", {}, causal, axis);
            } catch (const Error& error) {
                return std::string(error.what());
            }
            return std::string();
        };
        QCOMPARE(refusal("x:0"), "");
        QCOMPARE(refusal("x"), "--causal takes INPUT:AXIS, such as tokens:1, but got 'x'");
        QCOMPARE(refusal("y:0"), "--causal y:0: there is no input named y; the model has 'x'");
        QCOMPARE(refusal("x:2"), "--causal x:2: x is f32[2,3], and has no axis 2");
        QCOMPARE(
            refusal("x:1"),
            "--causal x:1: x has 3 positions along axis 1, and no output or prediction has as many along that axis");
    }
};

const Registration<LeaksTest> leaksTest;

} // namespace backstep::test

#include "LeaksTest.moc"
