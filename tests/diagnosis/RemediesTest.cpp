#include "core/diagnosis/remedies/Remedies.h"
#include "core/cpu/CpuDevice.h"
#include "core/runtime/program/Inference.h"
#include "tests/project/Projects.h"

#include <random>

namespace backstep::test {
namespace {

std::vector<Finding> findingsIn(const Project& project)
{
    Session session(project.graph, project.inputs, createCpuDevice(), project.options);
    return diagnose(session).findings;
}

std::vector<Edit> remediesIn(const Project& project, const Finding& finding)
{
    return remediesFor(*project.graph, finding, inferTypes(*project.graph, project.inputs, *createCpuDevice()).types);
}

/// The same inputs, with every float moved into [0.4, 0.6] and nothing masked, where no operator is in trouble.
Project withHealthyInputs(Project project)
{
    std::mt19937 random(1);
    for (auto& [name, tensor] : project.inputs) {
        std::vector<double> elements = tensor.toDoubles();
        for (double& element : elements)
            element = isFloat(tensor.dtype()) ? 0.4 + static_cast<double>(random() % 1000) / 5000 : name != "padding";
        if (!isInteger(tensor.dtype()))
            tensor = Tensor::fromDoubles(tensor.dtype(), tensor.sizes().vec(), elements);
    }
    return project;
}

} // namespace

class RemediesTest : public QObject {
    Q_OBJECT

private slots:
    void everyRemedyCuresItsFault_data()
    {
        QTest::addColumn<QString>("label");
        QTest::newRow("acos_at_one_in_branch") << "Clamp the operand of acos to just inside -1 and 1";
        QTest::newRow("detached_gain") << "Pass the gradient straight through";
        QTest::newRow("fully_masked_attention_row") << "Keep the divisor at least 1e-8 from 0";
        QTest::newRow("harmless_nan_before_real_inf") << "Keep the divisor at least 1e-8 from 0";
        QTest::newRow("negative_log_late_in_long_loop") << "Clamp the operand of log to at least 1e-12";
        QTest::newRow("sinkhorn_exp_overflow") << "Clamp the operand of exp short of overflow";
        QTest::newRow("softmax_row_all_masked") << "Clamp the operand of softmax to at least -1e9";
        QTest::newRow("step_size_shrinks_to_nothing") << "Stop the loop after 256 trips";
        QTest::newRow("where_log_at_zero") << "Mask the operand of log too";
        QTest::newRow("zero_distance_in_nested_loops") << "Add 1e-12 to the operand of sqrt";
    }
    void everyRemedyCuresItsFault()
    {
        QFETCH(QString, label);
        const Project faulty = caseProject(QString("faults/%1/model.onnx").arg(QTest::currentDataTag()));
        const Finding finding = findingsIn(faulty).at(0);
        const std::vector<Edit> remedies = remediesIn(faulty, finding);
        QCOMPARE(remedies.at(0).label, label.toStdString());
        for (const Edit& remedy : remedies) {
            const Project cured = applyEdit(faulty, remedy).project;
            for (const Finding& left : findingsIn(cured))
                QFAIL((remedy.label + " leaves: " + left.title).c_str());
            NamedTensors healthy = resultsOf(withHealthyInputs(faulty));
            // The remedy for a cut is meant to change a gradient.
            if (finding.kind == Finding::Kind::Disconnected)
                healthy.resize(1);
            QCOMPARE(differenceOf(resultsOf(withHealthyInputs(cured)), healthy, 1e-6), "");
        }
    }

    void curesOtherOperators_data()
    {
        QTest::addColumn<QString>("formula");
        QTest::addColumn<double>("bad");
        QTest::addColumn<double>("good");
        const auto row = [](const char* formula, double bad, double good) {
            QTest::newRow(formula) << formula << bad << good;
        };
        row("sqrt(%x)", -1, 4);
        row("rsqrt(%x)", 0, 4);
        row("pow(%x, 0.5)", 0, 4);
        row("pow(%x, 1.5)", -1, 4);
        row("pow(%x, -1.0)", 0, -4);
        row("reciprocal(%x)", 0, -4);
        row("log1p(%x)", -1, -0.5);
        row("asin(%x)", 1.5, -0.5);
        row("atanh(%x)", -1, 0.5);
        row("acosh(%x)", 1, 2);
        row("expm1(%x)", 100, 79);
        row("where(equal(%x, 0.0), 1.0, div(sin(%x), %x))", 0, -2);
        row("where(greater(%x, 0.0), mul(%x, log(%x)), 0.0)", 0, 2);
        row("where(less(%x, 0.0), %x, sqrt(%x))", -1, 4);
        row("detach(%x)", 1, 2);
        row("mul(round(%x), 2.0)", 1.25, 2.5);
    }
    void curesOtherOperators()
    {
        QFETCH(QString, formula);
        QFETCH(double, bad);
        QFETCH(double, good);
        Project faulty{parseGraph(QString("graph(param %x = 1.0) { %y = " + formula + " return %y }").toStdString())};
        faulty.inputs = {{"x", Tensor::scalar(static_cast<float>(bad))}};
        Project cured = applyEdit(faulty, remediesIn(faulty, findingsIn(faulty).at(0)).at(0)).project;
        for (const Finding& left : findingsIn(cured))
            QFAIL(left.title.c_str());
        cured.inputs = faulty.inputs = {{"x", Tensor::scalar(static_cast<float>(good))}};
        QCOMPARE(resultsOf(cured).at(0).tensor.item(), resultsOf(faulty).at(0).tensor.item());
    }

    void maskingAnOperandGivesTheTrueGradient()
    {
        const Project faulty{
            parseGraph("graph(%x = [0.0, -1, 4]) { %y = where(greater(%x, 0.0), log(%x), 0.0) return %y }")};
        const Project cured = applyEdit(faulty, remediesIn(faulty, findingsIn(faulty).at(0)).at(0)).project;
        QCOMPARE(differenceOf(resultsOf(cured), {resultsOf(faulty).at(0), {"grad x", parseTensor("[0, 0, 0.25]")}}),
                 "");
    }

    void aStoredWholeExponentKeepsItsNegativeBases()
    {
        const Project faulty{parseGraph("graph(%x = [0.0, -4], frozen param %p = -1.0) { return pow(%x, %p) }")};
        const Project cured = applyEdit(faulty, remediesIn(faulty, findingsIn(faulty).at(0)).at(0)).project;
        QVERIFY(findingsIn(cured).empty());
        QCOMPARE(resultsOf(cured).at(0).tensor.toDoubles().at(1), -0.25);
    }

    void aTrendTakesAHuman()
    {
        const Project faulty = caseProject("faults/chaotic_rollout_explodes/model.onnx");
        QVERIFY(remediesIn(faulty, findingsIn(faulty).at(0)).empty());
    }
};

const Registration<RemediesTest> remediesTest;

} // namespace backstep::test

#include "RemediesTest.moc"
#include "core/project/editing/Draft.h"
