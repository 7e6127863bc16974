#include "core/jit/JitFunction.h"
#include "core/ops/Operator.h"
#include "tests/ops/Cases.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <set>

namespace backstep::test {

/// What a loop needs of an operator: one plan for all trips, and work that follows the slice.
class OperatorsInLoopsTest : public QObject {
    Q_OBJECT

    JitFunction compiled(std::string_view op, const Attributes& attributes = {})
    {
        return {*device("cpu"), [=, this](prim::Trace& trace, const std::vector<prim::Expr>& inputs) {
                    ++m_traces;
                    auto results = findOperator(op)->compute(Call(*findOperator(op), attributes, trace, inputs, 1));
                    for (int id = 0; id < trace.size(); ++id)
                        m_primitives.insert(trace[id].primitive);
                    return results;
                }};
    }

    static Tensor list(const Dims& values) { return Tensor::fromInts(DType::Int64, {countOf(values)}, values); }

    int m_traces = 0;
    std::set<Primitive> m_primitives;

private slots:
    void init()
    {
        m_traces = 0;
        m_primitives.clear();
    }

    void gatherAtACounterIsOneSlice()
    {
        JitFunction gather = compiled("gather");
        const Tensor rows = parseTensor("f32[4,2] 0 1 10 11 20 21 30 31");
        for (std::int64_t t = 0; t < 4; ++t)
            QCOMPARE(gather({rows, Tensor::scalar(t)})[0].toInts(), (Dims{10 * t, 10 * t + 1}));
        QCOMPARE(m_traces, 1);
        QVERIFY(!m_primitives.contains(Primitive::Gather));
    }

    void aMovingWindowIsTracedOncePerLength()
    {
        JitFunction slice = compiled("slice");
        const Tensor x = parseTensor("f32[5] 0 1 2 3 4");
        for (std::int64_t t = 0; t < 4; ++t)
            QCOMPARE(slice({x, list({t}), list({t + 2})})[0].toInts(), (Dims{t, t + 1}));
        QCOMPARE(m_traces, 1);
        QCOMPARE(slice({x, list({4}), list({6})})[0].toInts(), Dims{4});
        QCOMPARE(m_traces, 2);
    }

    void aMovingRangeIsTracedOnce()
    {
        JitFunction range = compiled("range");
        for (std::int64_t t = 1; t < 4; ++t) {
            const Tensors bounds{Tensor::scalar(t), Tensor::scalar(3 * t), Tensor::scalar(t)};
            QCOMPARE(range(bounds)[0].toInts(), (Dims{t, 2 * t}));
        }
        QCOMPARE(m_traces, 1);
    }

    void scatterAtACounterWritesInPlace()
    {
        JitFunction scatter = compiled("scatter_nd");
        Tensor out = parseTensor("f32[2,3,2] 0");
        const Buffer* memory = out.buffer().get();
        for (std::int64_t t = 0; t < 3; ++t) {
            Tensors arguments;
            arguments.push_back(std::move(out));
            arguments.push_back(list({1, t}));
            arguments.push_back(Tensor::fromInts(DType::Float32, {2}, {t + 1, -1}));
            out = scatter(std::move(arguments))[0];
            QCOMPARE(out.buffer().get(), memory);
        }
        QCOMPARE(out.toInts(), (Dims{0, 0, 0, 0, 0, 0, 1, -1, 2, -1, 3, -1}));
        QCOMPARE(m_traces, 1);
        QVERIFY(!m_primitives.contains(Primitive::Scatter) && !m_primitives.contains(Primitive::Gather));
    }

    void whatChangesNothingCopiesNothing()
    {
        const Tensor x = parseTensor("f32[2,3] 1");
        const auto isSame = [&](const Tensors& results) { return results[0].buffer() == x.buffer(); };
        QVERIFY(isSame(compiled("identity")({x})));
        QVERIFY(isSame(compiled("dropout")({x})));
        QVERIFY(isSame(compiled("cast", {{"to", "float32"}})({x})));
        QVERIFY(isSame(compiled("concat", {{"axis", 0}})({x})));
        QVERIFY(isSame(compiled("expand")({x, list({1, 3})})));
        QVERIFY(isSame(compiled("tile")({x, list({1, 1})})));
        QVERIFY(isSame(compiled("pad")({x, list({0, 0, 0, 0})})));
        QVERIFY(isSame(compiled("slice")({x, list({0}), list({99})})));
    }
};

const Registration<OperatorsInLoopsTest> operatorsInLoopsTest;

} // namespace backstep::test

#include "OperatorsInLoopsTest.moc"
