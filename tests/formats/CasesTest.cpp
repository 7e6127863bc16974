#include "core/base/Files.h"
#include "core/diagnosis/comparison/GradientCheck.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Inputs.h"
#include "core/formats/onnx/Exporter.h"
#include "core/formats/onnx/Importer.h"
#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

namespace backstep::test {
namespace {

double finiteNorm(const Tensor& tensor)
{
    double norm = 0;
    for (const double element : tensor.toDoubles())
        norm = std::isfinite(element) ? std::hypot(norm, element) : norm;
    return norm;
}

/// Empty if `result` is as expected. `floor` is the norm below which a tensor counts as rounding noise.
std::string deviation(const Tensor& result, const Tensor& expected, double tolerance, double floor)
{
    if (result.sizes() != expected.sizes())
        return fmt::format("has shape {}, not {}", formatDims(result.sizes()), formatDims(expected.sizes()));
    if (!isFloat(expected.dtype()))
        return !isFloat(result.dtype()) && result.toInts() == expected.toInts() ? "" : "differs";
    const auto got = result.toDoubles();
    const auto wanted = expected.toDoubles();
    double distance = 0;
    for (std::size_t index = 0; index < got.size(); ++index) {
        if (got[index] != wanted[index] && !(std::isnan(got[index]) && std::isnan(wanted[index])))
            distance = std::hypot(distance, got[index] - wanted[index]);
    }
    const double error = distance / std::max(finiteNorm(expected), floor);
    return error <= tolerance ? "" : fmt::format("is off by {:.1e}", error);
}

/// One model file of a folder in tests/data/cases.
struct ModelCase {
    explicit ModelCase(const QString& path)
    {
        const std::filesystem::path file = path.toStdString();
        const std::filesystem::path folder = file.parent_path();
        graph = loadModel(file);
        inputs = resolveInputs(*graph, {.files = {folder / "inputs.npz"}}).tensors;
        expected = readArrays(folder / "expected.npz");
        const auto description = QJsonDocument::fromJson(QByteArray::fromStdString(readFile(folder / "case.json")));
        tolerance = description["tolerance"].toDouble();
        for (const auto& name : description["models"][QFileInfo(path).fileName()]["grads"].toArray())
            gradientNames.push_back(name.toString().toStdString());
    }

    std::shared_ptr<const Graph> graph;
    NamedTensors inputs;
    NamedTensors expected;
    double tolerance = 0;
    std::vector<std::string> gradientNames;
};

void addRowsOfGroup(const QString& group, const QStringList& names, const QStringList& files)
{
    const QDir root(BACKSTEP_TEST_DATA "/cases");
    for (const QFileInfo& folder : QDir(root.filePath(group)).entryInfoList(names, QDir::Dirs | QDir::NoDotAndDotDot)) {
        for (const QFileInfo& model : QDir(folder.filePath()).entryInfoList(files))
            QTest::newRow(qPrintable(root.relativeFilePath(model.filePath()))) << model.filePath();
    }
}

void addModelRows(const QStringList& groups, const QStringList& names = {},
                  const QStringList& files = {"*.onnx", "*.pt", "*.pt2", "*.ir", "*.pb"})
{
    QTest::addColumn<QString>("path");
    for (const QString& group : groups)
        addRowsOfGroup(group, names, files);
}

void verifyResults(const ModelCase& given, const QString& deviceName)
{
    Executable executable(given.graph, device(deviceName));
    const NamedTensors outputs = executable.run(given.inputs);
    const auto isOutput = [](const NamedTensor& entry) { return entry.name.starts_with("output."); };
    QCOMPARE(std::ssize(outputs), std::ranges::count_if(given.expected, isOutput));
    for (int index = 0; index < countOf(outputs); ++index) {
        const Tensor& expected = *findTensor(given.expected, fmt::format("output.{}", index));
        const std::string problem = deviation(outputs[index].tensor, expected, given.tolerance, 1e-30);
        QVERIFY2(problem.empty(), fmt::format("output {} {}", index, problem).c_str());
    }
    if (given.gradientNames.empty())
        return;

    double floor = 1e-30;
    for (const std::string& name : given.gradientNames)
        floor = std::max(floor, 1e-2 * finiteNorm(*findTensor(given.expected, "grad." + name)));
    const NamedTensors gradients = executable.differentiate(given.inputs).gradients;
    for (const std::string& name : given.gradientNames) {
        const Tensor* gradient = findTensor(gradients, name);
        const std::string problem =
            gradient ? deviation(*gradient, *findTensor(given.expected, "grad." + name), given.tolerance, floor)
                     : "is absent";
        QVERIFY2(problem.empty(), fmt::format("the gradient of {} {}", name, problem).c_str());
    }
}

} // namespace

/// Models from real exporters, against what their frameworks compute.
class CasesTest : public QObject {
    Q_OBJECT

private slots:
    void importsToASoundGraphThatSurvivesText_data()
    {
        addModelRows({"programs", "variants", "onnx-edges", "torchscript", "exports", "tensorflow", "faults",
                      "onnx-runtime", "saved-models"});
    }
    void importsToASoundGraphThatSurvivesText()
    {
        QFETCH(QString, path);
        const auto graph = loadModel(path.toStdString());
        QVERIFY(lint(*graph).empty());
        const std::string text = printGraph(*graph);
        QVERIFY(text.find("unnamed ") == std::string::npos);
        QCOMPARE(printGraph(*parseGraph(text)), text);
    }

    void matchesItsFrameworkOnTheCpu_data()
    {
        addModelRows({"programs", "variants", "onnx-edges", "torchscript", "exports", "tensorflow", "onnx-runtime",
                      "saved-models"});
    }
    void matchesItsFrameworkOnTheCpu()
    {
        QFETCH(QString, path);
        QCOMPARE(errorOf([&] { verifyResults(ModelCase(path), "cpu"); }), "no error");
    }

    // Each new kernel costs a compilation, and a device cannot tell one opset from another.
    void matchesItsFrameworkOnVulkan_data()
    {
        addModelRows({"programs", "variants", "onnx-edges"}, {}, {"model.onnx", "*.dynamo.onnx", "*.opset18.onnx"});
        addRowsOfGroup("torchscript", {"*_views", "list_work", "optionals_*"}, {"model.pt"});
        addRowsOfGroup("exports", {"kalman_scan", "newton_rows"}, {"model.pt2"});
        addRowsOfGroup("tensorflow", {"nested_loops", "arrays_in_any_order"}, {"frames.pb"});
        addRowsOfGroup("saved-models", {"state"}, {"saved_model.pb"});
    }
    void matchesItsFrameworkOnVulkan()
    {
        QFETCH(QString, path);
        QCOMPARE(errorOf([&] { verifyResults(ModelCase(path), "vulkan"); }), "no error");
    }

    void matchesItsFrameworkAfterExportToOnnx_data()
    {
        addModelRows({"programs", "onnx-edges"}, {}, {"model.onnx", "model.pt", "model.pb"});
        addRowsOfGroup("tensorflow", {"arrays_in_any_order", "cases_and_calls", "keras_images"}, {"*.pb"});
    }
    void matchesItsFrameworkAfterExportToOnnx()
    {
        QFETCH(QString, path);
        const auto exportAndVerify = [&] {
            ModelCase given(path);
            given.graph = importOnnx(exportOnnx(*given.graph, given.inputs).bytes, {});
            verifyResults(given, "cpu");
        };
        QCOMPARE(errorOf(exportAndVerify), "no error");
    }

    // No framework differentiates these options.
    void recurrentGradientsMatchFiniteDifferences_data() { addModelRows({"variants"}, {"lstm_*", "gru_*", "rnn_*"}); }
    void recurrentGradientsMatchFiniteDifferences()
    {
        QFETCH(QString, path);
        const ModelCase given(path);
        const auto gradients = Executable(given.graph, device("cpu")).differentiate(given.inputs).gradients;
        QVERIFY(gradients.size() >= 3);
        for (const InputCheck& check : checkGradients(*given.graph, given.inputs, gradients, device("cpu"), {})) {
            QVERIFY2(check.verdict() == InputCheck::Verdict::Agrees, check.name.c_str());
            QVERIFY2(check.rounding < 1e-4, check.name.c_str());
        }
    }
};

const Registration<CasesTest> casesTest;

} // namespace backstep::test

#include "CasesTest.moc"
