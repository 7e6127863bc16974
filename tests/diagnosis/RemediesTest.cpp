#include "core/cpu/CpuDevice.h"
#include "core/diagnosis/remedies/Repair.h"
#include "core/project/FloatMode.h"
#include "tests/project/Projects.h"

#include <cmath>

namespace backstep::test {
namespace {

Diagnosis diagnosisOfProject(const Project& project)
{
    const ConvertedModel model = convertFloats(project.graph, resolveInputs(project, {}).tensors, floatModeOf(project));
    Session session(model.graph, model.inputs, createCpuDevice(), project.options);
    return diagnose(session);
}

Project projectOfFormula(const QString& inputs, const QString& body)
{
    return {parseGraph(QString("graph(%1) { %2 return %y }").arg(inputs, body).toStdString())};
}

NamedTensors expectedResults(const QString& output, const QString& gradient)
{
    return {{"y", parseTensor(output.toStdString())}, {"grad x", parseTensor(gradient.toStdString())}};
}

} // namespace

class RemediesTest : public QObject {
    Q_OBJECT

private slots:
    void mendsTheFaultyCases_data()
    {
        QTest::addColumn<QString>("label");
        QTest::newRow("acos_at_one_in_branch") << "Pass no gradient where the operand is 1 or -1";
        QTest::newRow("detached_gain") << "Pass the gradient straight through";
        QTest::newRow("fully_masked_attention_row") << "Give zeros to a row that is wholly masked";
        QTest::newRow("sinkhorn_exp_overflow") << "Use softmax, which subtracts the maximum";
        QTest::newRow("softmax_row_all_masked") << "Give zeros to a row that is wholly masked";
        QTest::newRow("where_log_at_zero") << "Mask the operand of log too";
        QTest::newRow("zero_distance_in_nested_loops") << "Use a norm, whose slope at 0 is 0";
    }
    void mendsTheFaultyCases()
    {
        QFETCH(QString, label);
        const Repair done =
            repair(caseProject(QString("faults/%1/model.onnx").arg(QTest::currentDataTag())), diagnosisOfProject);
        QCOMPARE(done.steps.size(), 1);
        QCOMPARE(done.steps[0].finding.mend->edit.label, label.toStdString());
        QVERIFY(done.diagnosis.findings.empty());
    }

    void givesTheNumbersOfMathematics_data()
    {
        QTest::addColumn<QString>("x");
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("output");
        QTest::addColumn<QString>("gradient");
        const auto row = [](const char* x, const char* body, const char* output, const char* gradient) {
            QTest::addRow("%s at %s", body, x) << x << body << output << gradient;
        };
        row("[-196.0, -196]", "%y = log(reduce_sum(exp(%x), keepdims=0))", "-195.306853", "[0.5, 0.5]");
        // Float64 fails too.
        row("[1000.0, 1000]", "%y = log(reduce_sum(exp(%x), keepdims=0))", "1000.693147", "[0.5, 0.5]");
        row("[100.0]", "%y = log(add(exp(%x), exp(sub(%x, 0.0))))", "[100.693147]", "[1.0]");
        row("[0.0, 200]", "%y = log(softmax(%x))", "[-200.0, 0]", "[1.0, -1]");
        row("[-200.0, 0]", "%y = log(sigmoid(%x))", "[-200.0, -0.693147]", "[1.0, 0.5]");
        row("[30.0]", "%y = log(sub(1.0, sigmoid(%x)))", "[-30.0]", "[-1.0]");
        row("[100.0, 0]", "%y = log(add(exp(%x), 1.0))", "[100.0, 0.693147]", "[1.0, 0.5]");
        row("[-200.0, 0]", "%y = reciprocal(add(1.0, exp(neg(%x))))", "[0.0, 0.5]", "[0.0, 0.25]");
        row("[1e-30, 1e-30]", "%y = log(reduce_prod(%x, keepdims=0))", "-138.155106", "[1e30, 1e30]");
        row("[0.0, -1, 4]", "%y = where(greater(%x, 0.0), log(%x), 0.0)", "[0.0, 0, 1.386294]", "[0.0, 0, 0.25]");
        row("[-1.0, 4]", "%y = where(less(%x, 0.0), %x, sqrt(%x))", "[-1.0, 2]", "[1.0, 0.25]");
        row("[0.0, 2]", "%y = where(equal(%x, 0.0), 1.0, div(sin(%x), %x))", "[1.0, 0.454649]", "[0.0, -0.435398]");
        row("[-1.0, 4]", "%y = mul(sqrt(%x), cast(greater(%x, 0.0), to=\"float32\"))", "[0.0, 2]", "[0.0, 0.25]");
        row("[0.0, 1]", "%y = mul(%x, log(%x))", "[0.0, 0]", "[0.0, 1]");
        row("[0.0, -4]", "%y = pow(abs(%x), 0.5)", "[0.0, 2]", "[0.0, -0.25]");
        row("[1.0000001, 0]", "%y = acos(%x)", "[0.0, 1.570796]", "[0.0, -1]");
        row("[1e-30, 3]", "%y = sqrt(mul(%x, %x))", "[1e-30, 3]", "[1.0, 1]");
        row("[1e30, -2]", "%y = sqrt(mul(%x, %x))", "[1e30, 2]", "[1.0, -1]");
        // The first fault hides the second.
        row("[0.0, 0]", "%y = add(sqrt(reduce_sum(mul(%x, %x))), pow(reduce_sum(abs(%x)), 0.5))", "[0.0]", "[0.0, 0]");
        row("[1.25]", "%y = mul(round(%x), 2.0)", "[2.0]", "[2.0]");
    }
    void givesTheNumbersOfMathematics()
    {
        QFETCH(QString, x);
        QFETCH(QString, body);
        QFETCH(QString, output);
        QFETCH(QString, gradient);
        const QString input = (body.contains("round") ? "param %x = " : "%x = ") + x;
        const Repair done = repair(projectOfFormula(input, body), diagnosisOfProject);
        QVERIFY(!done.steps.empty());
        for (const Finding& left : done.diagnosis.findings)
            QFAIL(left.title.c_str());
        NamedTensors results = resultsOf(done.project);
        for (NamedTensor& result : results)
            result.tensor = result.tensor.converted(DType::Float32);
        // The gradient of a log-sum-exp is exp(x - y), and float32 holds a y of 1000 only to 6e-5.
        QCOMPARE(differenceOf(results, expectedResults(output, gradient), 1e-4), "");
    }

    void hidesNoBug_data()
    {
        QTest::addColumn<QString>("x");
        QTest::addColumn<QString>("body");
        const auto row = [](const char* x, const char* body) { QTest::addRow("%s at %s", body, x) << x << body; };
        row("[-0.25, 1]", "%y = log(%x)");
        row("[0.0, 1]", "%y = log(%x)");
        row("[-1e-9, 1]", "%y = sqrt(%x)");
        row("[-1e-9, 0, 1]", "%y = reduce_sum(sqrt(%x))");
        row("[-1.0, 1]", "%y = pow(%x, 1.5)");
        row("[0.0, 1]", "%y = div(1.0, %x)");
        row("[0.0, 1]", "%y = mul(%x, reciprocal(%x))");
        row("[0.0, 0]", "%y = div(%x, reduce_sum(%x))");
        row("[0.0, 0]", "%y = div(%x, reduce_l2(%x))");
        row("[1.001, 0]", "%y = acos(%x)");
        row("[1000.0]", "%y = exp(%x)");
        row("[100.0]", "%y = exp(%x)");
        row("[1.0, 2]", "%y = softmax(add(%x, [inf, 0.0]))");
        row("f32[1,2]{1, 2}", "%y = softmax_cross_entropy_loss(%x, [-100], ignore_index=-100)");
    }
    void hidesNoBug()
    {
        QFETCH(QString, x);
        QFETCH(QString, body);
        const Diagnosis diagnosis = diagnosisOfProject(projectOfFormula("%x = " + x, body));
        const Finding& finding = diagnosis.findings.at(0);
        if (finding.mend)
            QFAIL(finding.mend->edit.label.c_str());
        QVERIFY(!finding.remedy.empty());
        QVERIFY(!QString::fromStdString(finding.remedy).contains("clamp", Qt::CaseInsensitive));
    }

    void whatTakesAHumanGetsNoEdit()
    {
        for (const char* name :
             {"chaotic_rollout_explodes", "step_size_shrinks_to_nothing", "harmless_nan_before_real_inf"}) {
            const Repair done = repair(caseProject(QString("faults/%1/model.onnx").arg(name)), diagnosisOfProject);
            QVERIFY2(!done.diagnosis.findings.empty(), name);
            QVERIFY2(done.steps.empty(), name);
        }
    }

    void aVarianceIsTakenInTwoPasses()
    {
        const Repair done = repair(projectOfFormula("%x = [4096.25, 4096.5]",
                                                    "%mean = reduce_mean(%x) "
                                                    "%y = rsqrt(sub(reduce_mean(mul(%x, %x)), mul(%mean, %mean)))"),
                                   diagnosisOfProject);
        QCOMPARE(done.steps.at(0).finding.mend->edit.label, "Subtract the mean before squaring");
        // y is 2 / (b - a).
        QCOMPARE(differenceOf(resultsOf(done.project), expectedResults("[8.0]", "[32.0, -32]"), 1e-5), "");
    }

    void aWiderTypeSurvivesAFloatMode()
    {
        Project project = projectOfFormula("%x = [300.0, 400]", "%y = sqrt(add(reduce_sum(mul(%x, %x)), 0.001))");
        project.device = "cpu:float16";
        const Repair done = repair(project, diagnosisOfProject);
        QVERIFY(done.steps.at(0).finding.mend->edit.label.ends_with("in float32"));
        QVERIFY(done.diagnosis.findings.empty());
        QCOMPARE(done.project.device, "cpu");
        const NamedTensors results = resultsOf(done.project);
        QVERIFY(std::abs(results.at(0).tensor.item() - 500) < 0.5);
        QCOMPARE(results.at(1).tensor.dtype(), DType::Float16);
    }

    void aLostEpsilonIsReplaced()
    {
        const Repair done =
            repair(projectOfFormula("%x = f16[3]{0, 2, -4}", "%y = div(%x, add(sqrt(mul(%x, %x)), f16[]{0}))"),
                   diagnosisOfProject);
        QCOMPARE(done.steps.at(0).finding.mend->edit.label, "Use an epsilon of 1e-4, which float16 holds");
        QCOMPARE(resultsOf(done.project).at(0).tensor.toDoubles(), std::vector({0.0, 1.0, -1.0}));
    }

    void underAWhatIfItSaysThatNothingWasTried()
    {
        const Project project = projectOfFormula("%x = [3.0, 4]", "%z = neg(%x) %y = sqrt(reduce_sum(mul(%z, %z)))");
        Session session(project.graph, resolveInputs(project, {}).tensors, createCpuDevice());
        session.move(Motion::Step);
        session.set(project.graph->findValue("z")->id(), Tensor::scalar(0.0F));
        const Finding finding = diagnose(session).findings.at(0);
        QVERIFY(!finding.mend);
        QVERIFY(finding.remedy.find("No edit was tried") != std::string::npos);
    }
};

const Registration<RemediesTest> remediesTest;

} // namespace backstep::test

#include "RemediesTest.moc"
