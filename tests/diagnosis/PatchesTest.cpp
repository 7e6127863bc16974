#include "core/cpu/CpuDevice.h"
#include "core/diagnosis/Diagnosis.h"
#include "tests/project/Projects.h"

namespace backstep::test {
namespace {

/// The patch for a graph whose nodes all come from the last line of `source`.
std::optional<Mend::Patch> patchOfModel(const QString& text, const QString& source)
{
    std::unique_ptr<Graph> graph = parseGraph(text.toStdString());
    graph->setSource("model.py", source.toStdString());
    forEachNode(*graph->root(), [&](Node& node) {
        node.setProvenance({.file = "model.py", .line = static_cast<int>(source.count('\n')) + 1});
    });
    const Project project{std::move(graph)};
    Session session(project.graph, resolveInputs(project, {}).tensors, createCpuDevice());
    return diagnose(session).findings.at(0).mend.value().patch;
}

constexpr const char* underflowingSum =
    "graph(%x = f32[1,2]{-200, -200}) { return log(reduce_sum(exp(%x), [1], keepdims=0)) }";
constexpr const char* rootOfZero = "graph(%x = [0.0, 4]) { return sqrt(abs(%x)) }";
constexpr const char* droppedLog = "graph(%x = [0.0, 4]) { return where(greater(%x, 0.0), log(%x), 0.0) }";

} // namespace

class PatchesTest : public QObject {
    Q_OBJECT

private slots:
    void rewritesTheLine_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("after");
        const auto row = [](const char* model, const char* line, const char* after) {
            QTest::newRow(line) << model << after;
        };
        row(underflowingSum, "y = torch.log(torch.exp(a + b).sum(dim=1)) + c  # the message",
            "y = torch.logsumexp(a + b, dim=1) + c  # the message");
        row(underflowingSum, "return (a[:, None] + self.b).exp().sum(1).log()",
            "return torch.logsumexp(a[:, None] + self.b, dim=1)");
        row(rootOfZero, "y = 2 * d.sqrt()", "y = 2 * torch.sqrt(torch.where(d == 0, 0, d))");
        row(rootOfZero, "y = (a - b).sqrt().mean()", "y = torch.sqrt(torch.where((a - b) == 0, 0, a - b)).mean()");
        row(rootOfZero, "y += torch.sqrt(self.f(x))",
            "operand = self.f(x)\ny += torch.sqrt(torch.where(operand == 0, 0, operand))");
        row("graph(%x = [0.0, 4]) { return pow(abs(%x), 0.3) }", "y = -m ** 0.3 / 2",
            "y = -(torch.where(m == 0, 0, m) ** 0.3) / 2");
        row(droppedLog, "y = torch.where(x > 0, x.log(), 0)",
            "y = torch.where(x > 0, torch.log(torch.where(x > 0, x, 1)), 0)");
        row("graph(param %x = 1.0) { return detach(%x) }", "y = (a + b).detach() * 2", "y = (a + b) * 2");
    }
    void rewritesTheLine()
    {
        QFETCH(QString, model);
        QFETCH(QString, after);
        const Mend::Patch patch = patchOfModel(model, QString("import torch\n    ") + QTest::currentDataTag()).value();
        QCOMPARE(patch.location, "model.py:2");
        QCOMPARE(patch.before, QTest::currentDataTag());
        QCOMPARE(QString::fromStdString(patch.after), after);
        QVERIFY(patch.isWholeLine);
    }

    void speaksJax()
    {
        const QString imports = "import jax\nimport jax.numpy as jnp\n";
        QCOMPARE(patchOfModel(underflowingSum, imports + "y = jnp.log(jnp.exp(x).sum(axis=1))")->after,
                 "y = jax.nn.logsumexp(x, axis=1)");
        // JAX's own norm would bring the NaN back.
        QCOMPARE(
            patchOfModel("graph(%x = [0.0, 0]) { return sqrt(reduce_sum(mul(%x, %x))) }", imports + "y = jnp.sqrt(s)")
                ->after,
            "y = jnp.sqrt(jnp.where(s == 0, 0, s))");
    }

    void givesOnlyTheFormulaWhereTheLineIsUnclear_data()
    {
        QTest::addColumn<QString>("model");
        for (const char* source :
             {"y = a.sqrt() + b.sqrt()", "y = self.sqrt(x)", "y = math.sqrt(x)", "y = torch.sqrt(x, out=z)",
              "y = [v.sqrt() for v in x]", "y = torch.sqrt(", "y = root(x)", "y = f(  # the scale\n    s=g(x).sqrt()",
              "y = 'x.sqrt()'", "y = a if c else g(x).sqrt()"})
            QTest::newRow(source) << rootOfZero;
        QTest::newRow("y = total.log()") << underflowingSum;
        QTest::newRow("y = x.exp().sum(1, dtype=torch.half).log()") << underflowingSum;
        QTest::newRow("y = torch.where(torch.rand(2) < x, x.log(), 0)") << droppedLog;
        QTest::newRow("y = x.sqrt() + spread(x)")
            << "graph(%x = [0.0, 4]) { return add(sqrt(abs(%x)), sqrt(add(%x, 1.0))) }";
    }
    void givesOnlyTheFormulaWhereTheLineIsUnclear()
    {
        QFETCH(QString, model);
        const Mend::Patch patch = patchOfModel(model, QString("import torch\n") + QTest::currentDataTag()).value();
        QVERIFY2(!patch.isWholeLine, patch.after.c_str());
        if (model == underflowingSum) {
            QCOMPARE(patch.before, "torch.log(torch.sum(torch.exp(x), dim=1))");
            QCOMPARE(patch.after, "torch.logsumexp(x, dim=1)");
        }
    }

    void aModelOfNoKnownFrameworkGetsNone() { QVERIFY(!patchOfModel(rootOfZero, "y = tf.sqrt(x)")); }
};

const Registration<PatchesTest> patchesTest;

} // namespace backstep::test

#include "PatchesTest.moc"
