#include "core/diagnosis/Diagnosis.h"
#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Inputs.h"
#include "tests/engine/Programs.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

namespace backstep::test {
namespace {

/// "kind subject" for each, where the subject is the node's name, the value's, or both.
QStringList headlines(const Graph& graph, const std::vector<Finding>& findings)
{
    QStringList lines;
    for (const Finding& finding : findings) {
        std::string line(kindName(finding.kind));
        if (finding.value)
            line += " " + graph.value(*finding.value)->name();
        if (finding.node)
            line += " " + graph.node(*finding.node)->name();
        lines << QString::fromStdString(line);
    }
    return lines;
}

Diagnosis diagnosisOf(const std::shared_ptr<const Graph>& graph, const NamedTensors& inputs,
                      const RunOptions& options = {})
{
    Session session(graph, inputs, device("cpu"), options);
    return diagnose(session);
}

QStringList findingsOf(const std::shared_ptr<const Graph>& graph, const NamedTensors& inputs = {})
{
    return headlines(*graph, diagnosisOf(graph, inputs).findings);
}

} // namespace

class DiagnosisTest : public QObject {
    Q_OBJECT

private slots:
    void exportedModelsGetTheirKnownFindingOrNone_data()
    {
        QTest::addColumn<QString>("device");
        QTest::addColumn<QString>("model");
        for (const QString kind : {"faults", "faults-silent", "programs"}) {
            for (const QFileInfo& folder :
                 QDir(BACKSTEP_TEST_DATA "/cases/" + kind).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
                const QStringList files =
                    kind == "faults-silent" ? QStringList{"model.*"} : QStringList{"model.onnx", "model.pt"};
                for (const QFileInfo& model : QDir(folder.filePath()).entryInfoList(files)) {
                    const QString name = folder.fileName() + '/' + model.fileName();
                    QTest::addRow("cpu %s", qPrintable(name)) << "cpu" << model.filePath();
                    if (kind != "programs" && model.suffix() == "onnx")
                        QTest::addRow("vulkan %s", qPrintable(name)) << "vulkan" << model.filePath();
                }
            }
        }
    }

    void exportedModelsGetTheirKnownFindingOrNone()
    {
        QFETCH(const QString, model);
        const std::filesystem::path path = std::filesystem::path(model.toStdString()).parent_path();
        const std::shared_ptr<const Graph> graph = loadModel(model.toStdString());
        Session session(graph, resolveInputs(*graph, {.files = {path / "inputs.npz"}}).tensors, rowDevice());
        const std::vector<Finding> findings = diagnose(session).findings;
        QVERIFY(session.position() == Position());

        const QJsonObject expected =
            QJsonDocument::fromJson(QByteArray::fromStdString(readFile(path / "case.json")))["finding"].toObject();
        QVERIFY2(findings.empty() == expected.isEmpty(), qPrintable(headlines(*graph, findings).join("; ")));
        if (findings.empty())
            return;
        const Finding& first = findings.front();
        QCOMPARE(std::string(kindName(first.kind)), expected["kind"].toString().toStdString());
        if (expected.contains("parameter"))
            QCOMPARE(graph->value(first.value.value_or(0))->name(), expected["parameter"].toString().toStdString());
        if (!expected.contains("phase"))
            return;
        const Place place = placeOf(*graph, first.position);
        QJsonArray trips;
        for (const qint64 trip : place.trips())
            trips.append(trip);
        QCOMPARE(place.pass == Pass::Forward ? "forward" : "backward", expected["phase"].toString());
        QCOMPARE(trips, expected["iterations"].toArray());
        QVERIFY(expected["ops"].toArray().contains(QString::fromStdString(place.node->op())));
    }

    void aFindingQuotesItsOperandsAndSaysWhatItReaches()
    {
        const Diagnosis diagnosis =
            diagnosisOf(parseGraph("graph g(%x = [4.0, 0.0], %y = 1.0) { return add(mul(sqrt(%x), 3.0), %y) }"), {});
        QCOMPARE(diagnosis.findings.size(), 1U);
        const Finding& finding = diagnosis.findings[0];
        QCOMPARE(finding.title, "Inf born in sqrt, backward");
        QCOMPARE(finding.cause, "Its operand at element [1] is 0, and the incoming gradient is 3: 3 / 0 gives Inf.");
        QCOMPARE(finding.reaches, std::vector<std::string>{"grad x"});
    }

    void elementsAreFollowedAndNotWholeTensors()
    {
        // Both logarithms make a NaN, but only the later one's is picked.
        const std::string both = "graph g(%x = [-1.0, 1.0], %i = 0) { %a = log(%x) @first %b = log(neg(%x)) @second ";
        const NamedTensors last{{"i", Tensor::scalar<std::int64_t>(3)}};
        for (const char* joined :
             {"concat(%a, %b, axis=0)", "list_concat(list(%a, %b), axis=0)",
              "reshape(transpose(list_concat(list_insert(list(%b), %a, 0), axis=1, new_axis=1)), [4])",
              "scatter_elements(concat(%a, %a, axis=0), [3, 2], gather(%b, [1, 0]))"}) {
            const std::shared_ptr<const Graph> graph = parseGraph(both + "return gather(" + joined + ", %i) }");
            QCOMPARE(findingsOf(graph, last), QStringList{"nonfinite second"});
            QCOMPARE(findingsOf(graph), QStringList{"nonfinite first"});
        }
    }

    void aGradientIsFollowedThroughListsAndLoops()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(
            "graph g(%x = [1.0, 0.0, 4.0]) { %parts = list_split(%x, keepdims=0) %n, %roots = while(0, list()) {"
            " cond(%i, %l) { return less(%i, 3) }"
            " body(%i, %l) { return add(%i, 1), list_insert(%l, sqrt(list_at(%parts, %i)) @root) } }"
            " return list_concat(%roots, axis=0, new_axis=1) }");
        const std::vector<Finding> findings = diagnosisOf(graph, {}).findings;
        QCOMPARE(headlines(*graph, findings), QStringList{"nonfinite root"});
        QCOMPARE(placeOf(*graph, findings[0].position).trips(), Dims{1});
    }

    void aNanThatArrivesIsNamedAndAnInfThatIsMeantIsNot()
    {
        const std::shared_ptr<const Graph> graph = parseGraph("graph g(%x: f32[2]) { return add(%x, 1.0) }");
        QCOMPARE(findingsOf(graph, {{"x", floats({1, std::nan("")})}}), QStringList{"nonfinite x"});
        QCOMPARE(findingsOf(graph, {{"x", floats({1, -HUGE_VAL})}}), QStringList());
    }

    void aForwardOriginOutranksItsBackwardEcho()
    {
        const QStringList findings = findingsOf(parseGraph(
            "graph g(%x = 100.0, %y = 0.0) { %root = sqrt(%y) @root return add(mul(exp(%x) @grow, %x), %root) }"));
        QCOMPARE(findings, (QStringList{"nonfinite grow", "nonfinite root"}));
    }

    void originsCanBeAskedForInMidRun()
    {
        Session session(program("scaling"), {{"jolt", Tensor::scalar(1e30F)}, {"rate", Tensor::scalar(4.0F)}},
                        device("cpu"));
        // Going back from trip 29, the gradient is 4^22 before the jolt multiplies it.
        session.seek(after(session, "h", {2}, Pass::Backward));
        const std::vector<Finding> origins = findOrigins(session, idOf(session, "h"), Pass::Backward);
        QCOMPARE(origins.size(), 1U);
        QCOMPARE(origins[0].title, "Inf born in mul, backward, trip 7 of steps");
        QVERIFY(session.position() == after(session, "h", {2}, Pass::Backward));
    }

    void aTrendIsSixDecadesSustainedAtAnyScale()
    {
        const auto graph = program("scaling");
        const auto inputs = [](float rate, float jolt, float drive) {
            return NamedTensors{
                {"rate", Tensor::scalar(rate)}, {"jolt", Tensor::scalar(jolt)}, {"drive", Tensor::scalar(drive)}};
        };
        const Diagnosis doubling = diagnosisOf(graph, inputs(2, 2, 0));
        QCOMPARE(headlines(*graph, doubling.findings), QStringList{"exploding h steps"});
        QVERIFY(std::abs(doubling.findings[0].ratePerTrip.value_or(0) - 2) < 1e-6);
        QCOMPARE(findingsOf(graph, inputs(1.5, 1.5, 0)), QStringList());
        QCOMPARE(findingsOf(graph, inputs(1, 1e20F, 0)), QStringList());
        QCOMPARE(findingsOf(graph, inputs(0.5, 0.5, 1)), QStringList{"vanishing h steps"});

        const Diagnosis solver = diagnosisOf(graph, inputs(0.5, 0.5, 0));
        QVERIFY(solver.findings.empty());
        QCOMPARE(headlines(*graph, solver.notes), QStringList{"vanishing h steps"});
    }

    void onlyATrainableParameterThatIsCutOffIsAFinding()
    {
        const auto graph = program("parameters");
        const Diagnosis diagnosis = diagnosisOf(graph, {});
        QCOMPARE(headlines(*graph, diagnosis.findings),
                 (QStringList{"disconnected detached cut_detach", "disconnected rounded cut_floor",
                              "disconnected compared cut_less"}));
        QCOMPARE(headlines(*graph, diagnosis.notes), (QStringList{"disconnected unused", "disconnected untaken"}));
        QCOMPARE(headlines(*graph, diagnosis.notes[0].merged),
                 (QStringList{"disconnected aside", "disconnected sized"}));
        QCOMPARE(headlines(*graph, diagnosis.notes[1].merged), QStringList{"disconnected untaken_cut"});
    }

    void theCutThatEveryWayPassesIsBlamed()
    {
        const auto graph = program("several_cuts");
        const std::vector<Finding> findings = diagnosisOf(graph, {}).findings;
        QCOMPARE(headlines(*graph, findings),
                 (QStringList{"disconnected duration bottleneck", "disconnected sided first"}));
        QVERIFY(findings[0].cause.find("other nodes") == std::string::npos);
        QVERIFY(findings[1].cause.find("other nodes") != std::string::npos);
    }

    void aGradientThatTrainingNeverUsesIsNoFault()
    {
        const auto graph = program("untrained");
        const std::vector<Finding> findings = diagnosisOf(graph, {}).findings;
        QCOMPARE(headlines(*graph, findings), (QStringList{"nonfinite raised", "nonfinite tempered"}));
        QVERIFY(findings[0].remedy.find("freeze the exponent") != std::string::npos);

        const auto healthy = std::shared_ptr<const Graph>(parseGraph(R"(
            graph g(%x = [-1.0, 2.0], frozen param %two = 2.0, frozen param %mask = [1.0, 0.0]) {
                return mul(pow(%x, %two), softmax(add(%x, log(%mask))))
            })"));
        const Diagnosis diagnosis = diagnosisOf(healthy, {});
        QVERIFY(diagnosis.findings.empty());
        QCOMPARE(headlines(*healthy, diagnosis.notes), (QStringList{"nonfinite two", "nonfinite mask"}));
        QCOMPARE(findingsOf(parseGraph("graph g(frozen param %w = [0.0]) { return sqrt(%w) @root }")),
                 QStringList{"nonfinite root"});
    }

    void aPowerThatOverflowsIsNotBlamedOnItsSign()
    {
        const std::vector<Finding> findings =
            diagnosisOf(parseGraph("graph g(%x = [-1e30]) { return pow(%x, 2.0) }"), {}).findings;
        QVERIFY(findings.at(0).remedy.find("outgrown") != std::string::npos);
    }

    void aLoopThatCannotEndIsARunaway()
    {
        const auto graph = program("stalling");
        QCOMPARE(findingsOf(graph), QStringList{"runaway advance"});
        QCOMPARE(findingsOf(graph, {{"shrink", Tensor::scalar(-1.0F)}}),
                 (QStringList{"runaway advance", "nonfinite root"}));
        QVERIFY(!findingsOf(graph, {{"limit", Tensor::scalar<std::int64_t>(2000)}}).contains("runaway advance"));
        QCOMPARE(headlines(*graph, diagnosisOf(graph, {}, {.maxTrips = 5}).findings), QStringList{"runaway advance"});
    }
};

const Registration<DiagnosisTest> diagnosisTest;

} // namespace backstep::test

#include "DiagnosisTest.moc"
