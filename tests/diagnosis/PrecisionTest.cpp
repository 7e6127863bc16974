#include "core/diagnosis/Diagnosis.h"
#include "core/ir/Text.h"
#include "tests/language/Debugger.h"
#include "tests/support/devices/TestDevices.h"

#include <cmath>

namespace backstep::test {

class PrecisionTest : public QObject {
    Q_OBJECT

    static const Finding* precisionAmong(const std::vector<Finding>& findings)
    {
        const auto found = std::ranges::find(findings, Finding::Kind::Precision, &Finding::kind);
        return found == findings.end() ? nullptr : &*found;
    }

    static std::string whyNotChecked(const Diagnosis& diagnosis)
    {
        return std::ranges::find(diagnosis.checks, Finding::Kind::Precision, &Diagnosis::Check::kind)->whyNot;
    }

    static double factOf(const Finding& finding, std::string_view name)
    {
        return std::get<double>(std::ranges::find(finding.evidence, name, &Fact::name)->value);
    }

    /// The square of 300 is beyond 65504, so the first row is divided by Inf.
    static constexpr const char* rootMeanSquare = R"(graph g(%x = f16[2,4]{300.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 4.0}) {
        %squares = mul(%x, %x) @culprit
        return mul(%x, rsqrt(reduce_mean(%squares, [-1]))) })";

private slots:
    void blamesTheNodeThatLosesTheDigits_data()
    {
        QTest::addColumn<QString>("device");
        QTest::addColumn<QString>("mechanism");
        QTest::addColumn<QString>("program");
        const auto add = [&](const char* title, const char* mechanism, const char* program) {
            QTest::addRow("%s", title) << "cpu" << mechanism << program;
        };
        add("a hidden overflow", "overflow", rootMeanSquare);
        add("a variance far from the origin", "cancellation", R"(graph g(%x = [3000.1, 3000.4, 2999.7, 3000.2]) {
                %mean = reduce_mean(%x)
                %variance = sub(reduce_mean(mul(%x, %x)), mul(%mean, %mean)) @culprit
                return div(sub(%x, %mean), sqrt(add(abs(%variance), 1e-5))) })");
        add("1 - p in one element", "cancellation", R"(graph g(%z = [0.0, 1.0, 20.0]) {
                %rest = sub(1.0, sigmoid(%z)) @culprit
                return log(add(%rest, 1e-20)) })");
        add("log(1 + tiny)", "absorption", R"(graph g(%x = [1e-9, 2e-8]) {
                %sum = add(1.0, %x) @culprit
                return log(%sum) })");
        add("an accumulator that stops at 256", "absorption", R"(graph g(%x = bf16[2]{1.0, 1.0}) {
                %count, %total = while(0, %x) {
                    cond(%i, %seen) { return less(%i, 500) }
                    body(%j, %sum) { %next = add(%sum, %x) @culprit return add(%j, 1), %next }
                }
                return %total })");
        add("positions in bfloat16", "merged_by_cast",
            R"(graph g(%positions = [2000, 2001, 2002, 2003], %rate = bf16[]{1.0}) {
                %angle = cast(%positions, to="bfloat16") @culprit
                return cos(mul(%angle, %rate)) })");
        add("a likelihood below float32", "underflow", R"(graph g(%x = [-120.0, -130.0]) {
                %p = exp(%x) @culprit
                return div(%p, add(reduce_sum(mul(%p, 1e30)), 1e-30)) })");
        add("a gradient below float16", "underflow",
            R"(graph g(%x = f16[2]{1.0, 2.0}, param %w = f16[2]{0.5, 0.25}) {
                %wide = cast(mul(%x, %w), to="float32") @culprit
                return mul(reduce_sum(%wide), 1e-9) })");
        QTest::newRow("on Vulkan") << "vulkan" << "overflow" << rootMeanSquare;
    }
    void blamesTheNodeThatLosesTheDigits()
    {
        QFETCH(QString, mechanism);
        QFETCH(QString, program);
        const std::shared_ptr<const Graph> graph = parseGraph(program.toStdString());
        QFETCH(QString, device);
        Session session(graph, resolveInputs(*graph, {}).tensors, test::device(device));
        const Diagnosis diagnosis = diagnose(session);
        QVERIFY(!diagnosis.findings.empty());
        const Finding& finding = diagnosis.findings.front();
        QCOMPARE(kindName(finding.kind), "precision");
        QCOMPARE(graph->node(*finding.node)->name(), "culprit");
        QCOMPARE(QString::fromStdString(finding.mechanism), mechanism);
        QVERIFY(std::ranges::count(finding.path, *finding.node) == 1);
        QVERIFY(factOf(finding, "error") > 0.1);
        QVERIFY(factOf(finding, "error_when_widened") < 0.02);
    }

    void namesTheElementAndBothItsValues()
    {
        const Diagnosis diagnosis = diagnose(*sessionOf(rootMeanSquare));
        const Finding& finding = diagnosis.findings.at(0);
        QCOMPARE(finding.element->index, (Dims{0, 0}));
        QVERIFY(std::isinf(factOf(finding, "computed")));
        QCOMPARE(factOf(finding, "in_float64"), 90000.0);
    }

    void findsOneLostRowAmongMany()
    {
        std::vector<double> elements(4000, 1.0);
        elements[2000] = 300;
        Session session(
            parseGraph("graph g(%x: f16[1000,4]) { return mul(%x, rsqrt(reduce_mean(mul(%x, %x), [-1]))) }"),
            {{"x", Tensor::fromDoubles(DType::Float16, {1000, 4}, elements)}}, device("cpu"));
        QCOMPARE(diagnose(session).findings.at(0).element->index, (Dims{500, 0}));
    }

    void leavesAloneWhatIsNoFault_data()
    {
        QTest::addColumn<QString>("program");
        QTest::newRow("a square in float32") << R"(graph g(%x = f16[4]{300.0, 1.0, 2.0, 3.0}) {
            %wide = cast(%x, to="float32")
            return cast(mul(%wide, rsqrt(reduce_mean(mul(%wide, %wide)))), to="float16") })";
        QTest::newRow("a mask that overflows") << R"(graph g(param %s = f16[3]{-40.0, 1.0, 2.0}) {
            return mul(softmax(add(%s, f16[3]{-65504.0, 0.0, 0.0})), f16[3]{1.0, 2.0, 5.0}) })";
        QTest::newRow("a gradient that is truly 0") << R"(graph g(param %s = [0.3, 1.1, 2.7], param %shift = 0.7) {
            return mul(softmax(add(%s, %shift)), [1.0, 2.3, 5.1]) })";
        QTest::newRow("a residual that is truly 0") << R"(graph g(%x = [2.0, 3.0, 5.0, 7.0]) {
            %root = sqrt(%x)
            return sub(mul(%root, %root), %x) })";
        QTest::newRow("a tie") << R"(graph g(%x = bf16[2]{1.0, 1.0}, param %w = bf16[2]{0.001, 0.002}) {
            return reduce_max(mul(%x, exp(%w))) })";
        QTest::newRow("chaos") << R"(graph g(%x = 0.3) {
            %count, %last = while(0, %x) {
                cond(%i, %seen) { return less(%i, 80) }
                body(%j, %y) { return add(%j, 1), mul(mul(3.9, %y), sub(1.0, %y)) }
            }
            return %last })";
    }
    void leavesAloneWhatIsNoFault()
    {
        QFETCH(QString, program);
        const Diagnosis diagnosis = diagnose(*sessionOf(program.toStdString()));
        QVERIFY(!precisionAmong(diagnosis.findings));
        QCOMPARE(whyNotChecked(diagnosis), "");
    }

    void aNaNThatFloat64LacksStaysNonFinite()
    {
        const Diagnosis diagnosis = diagnose(*sessionOf("graph g(%x = f16[]{300.0}) { return mul(%x, %x) }"));
        QCOMPARE(diagnosis.findings.size(), 1U);
        QCOMPARE(kindName(diagnosis.findings.front().kind), "nonfinite");
    }

    void saysWhyItCouldNotLook()
    {
        const auto changed = sessionOf(doublingProgram);
        changed->set(changed->graph().findValue("w")->id(), Tensor::scalar(3.0F));
        QVERIFY(whyNotChecked(diagnose(*changed)).find("replaced") != std::string::npos);
        // Float32 stops growing at 2^24, and float64 goes on.
        const Diagnosis endless = diagnose(*sessionOf(R"(graph g(%x = 16777210.0) {
            return while(%x) { cond(%y) { return greater(add(%y, 1.0), %y) } body(%z) { return add(%z, 1.0) } } })"));
        QVERIFY(whyNotChecked(endless).find("has not ended") != std::string::npos);
    }

    void theSessionStillShowsEverything()
    {
        Session session(parseGraph("graph g(%x: f32[2000]) { %y = mul(%x, 3.0) return reduce_sum(mul(%y, %y)) }"),
                        {{"x", Tensor::full(DType::Float32, {2000}, 2)}}, device("cpu"));
        session.seek(Position::end());
        QVERIFY(diagnose(session).findings.empty());
        const ValueId y = session.graph().findValue("y")->id();
        QCOMPARE(std::get<Tensor>(session.value(y)).at(Dims{7}), 6.0);
        QCOMPARE(std::get<Tensor>(session.gradient(y)).at(Dims{7}), 12.0);
    }
};

const Registration<PrecisionTest> precisionTest;

} // namespace backstep::test

#include "PrecisionTest.moc"
