#include "core/diagnosis/Diagnosis.h"
#include "tests/engine/Programs.h"

namespace backstep::test {

/// Each program has its fault planted in one known place.
class CausesTest : public QObject {
    Q_OBJECT

private slots:
    void theChainEndsAtWhatTheUserCanChange_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("mechanism");
        QTest::addColumn<QString>("ending");
        QTest::newRow("an empty row of a mask")
            << "graph(%x = [1.0, 2.0], %present = [[true, false], [false, false]]) {"
               " %count = reduce_sum(cast(%present, to=\"float32\"), [1], keepdims=0) return div(%x, %count) }"
            << "empty_selection" << "the input present[1] is all false";
        QTest::newRow("a negative parameter") << "graph(param %sigma = [0.5, -0.25]) { return log(mul(%sigma, 2.0)) }"
                                              << "negative_parameter" << "the parameter sigma[1] is -0.25";
        QTest::newRow("an epsilon in float16")
            << "graph(%x = f16[2]{1.0, 0.0}) { %size = add(abs(%x), 1e-8, promote=[1]) return div(%x, %size) }"
            << "lost_epsilon" << "its epsilon of 1e-08 is 0 in float16";
        QTest::newRow("ignored labels") << "graph(%x = [[1.0, 2.0], [3.0, 4.0]], %labels = [-100, -100]) {"
                                           " return softmax_cross_entropy_loss(%x, %labels, ignore_index=-100) }"
                                        << "all_labels_ignored" << "labels is all -100";
        QTest::newRow("a row that is all masked")
            << "graph(%x = [[1.0, 2.0], [3.0, 4.0]], %pad = [[false, true], [true, true]]) {"
               " return softmax(where(%pad, -inf, %x), axis=-1) }"
            << "all_masked" << "the input pad[1] is all true";
        QTest::newRow("an exponential that underflows")
            << "graph(%x = [1.0, -120.0]) { %p = exp(%x) return log(%p) }" << "underflow"
            << "exp(-120) underflows float32";
        QTest::newRow("a saturated sigmoid")
            << "graph(%x = [1.0, 30.0]) { %p = sigmoid(%x) return log(sub(1.0, %p)) }" << "saturation" << "p[1] is 1";
        QTest::newRow("two points that coincide")
            << "graph(%a = [1.0, 1.5], %b = [3.0, 1.5]) { %gap = sub(%a, %b) return sqrt(mul(%gap, %gap)) }"
            << "equal_operands" << "gap[1] is 0: a[1] (1.5) - b[1] (1.5)";
    }

    void theChainEndsAtWhatTheUserCanChange()
    {
        QFETCH(const QString, text);
        QFETCH(const QString, mechanism);
        QFETCH(const QString, ending);
        Session session(parseGraph(text.toStdString()), {}, device("cpu"));
        const std::vector<Finding> findings = diagnose(session).findings;
        QVERIFY(!findings.empty() && !findings.front().because.empty());
        const Cause& root = findings.front().because.back();
        QVERIFY2(QString::fromStdString(root.text).contains(ending), root.text.c_str());
        QCOMPARE(QString::fromStdString(root.mechanism), mechanism);
    }

    void aJumpOnOneTripIsASpikeThere()
    {
        Session session(parseGraph(R"(graph(%start = 1e-20, param %gain = 1.0, %gates = f32[50]{1.0}) {
            %trips, %last = while(0, %start) {
                cond(%t0, %h0) { return less(%t0, 50) }
                body(%t, %h) { return add(%t, 1), mul(mul(%h, where(equal(%t, 25), 1e20, gather(%gates, %t))), %gain) }
            }
            return %last })"),
                        {}, device("cpu"));
        const std::vector<Finding> findings = diagnose(session).findings;
        QVERIFY(!findings.empty() && findings.front().kind == Finding::Kind::Spike);
        QCOMPARE(placeOf(session.graph(), findings.front().position).trips(), Dims{25});
    }

    void theChainGoesBackToAnEarlierTrip()
    {
        Session session(parseGraph(R"(graph(%gates = [1.0, 1.0, 0.0, 1.0, 1.0]) {
            %trips, %last, %total = while(0, 1.0, 0.0) {
                cond(%t0, %h0, %sum0) { return less(%t0, 5) }
                body(%t, %h, %sum) { return add(%t, 1), mul(%h, gather(%gates, %t)), add(%sum, log(%h)) }
            }
            return %total })"),
                        {}, device("cpu"));
        const Finding finding = diagnose(session).findings.at(0);
        QCOMPARE(placeOf(session.graph(), finding.position).trips(), Dims{3});
        QVERIFY(!finding.because.empty());
        QCOMPARE(finding.because.back().text, "the input gates[2] is 0");
    }
};

const Registration<CausesTest> causesTest;

} // namespace backstep::test

#include "CausesTest.moc"
