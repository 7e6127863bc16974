// Half precision and autocast, against what PyTorch computes: see tests/data/cases/make_half.py.

#include "core/base/Error.h"
#include "core/formats/arrays/Arrays.h"
#include "core/ir/Text.h"
#include "core/project/FloatMode.h"
#include "core/project/editing/Edits.h"
#include "core/project/file/ProjectFile.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QTemporaryDir>

#include <cmath>

namespace backstep::test {
namespace {

std::string halfFile(std::string_view name)
{
    return fmt::format("{}/half/{}", BACKSTEP_TEST_DATA, name);
}

const Tensor* recordedByPyTorch(const std::string& key)
{
    static const NamedTensors recorded = readArrays(halfFile("expected.safetensors"));
    return findTensor(recorded, key);
}

ConvertedModel openInMode(const std::string& path, const QString& suffix)
{
    const Project project = openProject(path);
    const NamedTensors inputs = resolveInputs(project, {.files = {halfFile("inputs.safetensors")}}).tensors;
    return convertFloats(project.graph, inputs, RunTarget::parse(("cpu:" + suffix).toStdString()).floats);
}

/// Empty if the same elements overflow, and the others are within `tolerance` of the largest.
std::string mismatchWithPyTorch(const std::string& key, const Tensor& got, double tolerance)
{
    const Tensor* wanted = recordedByPyTorch(key);
    if (!wanted || got.dtype() != wanted->dtype() || got.sizes() != wanted->sizes())
        return fmt::format("{} is {}; ", key, formatType(got.dtype(), got.sizes()));
    const std::vector<double> ours = got.toDoubles();
    const std::vector<double> theirs = wanted->toDoubles();
    double largest = 0;
    for (const double element : theirs)
        largest = std::isfinite(element) ? std::max(largest, std::abs(element)) : largest;
    for (std::size_t at = 0; at < ours.size(); ++at) {
        const bool agrees = std::isfinite(theirs[at]) ? std::abs(ours[at] - theirs[at]) <= tolerance * largest
                                                      : !std::isfinite(ours[at]);
        if (!agrees)
            return fmt::format("{}[{}] is {}, and {} in PyTorch; ", key, at, ours[at], theirs[at]);
    }
    return {};
}

std::string mismatchedOutputs(const ConvertedModel& model, const QString& key, const std::shared_ptr<Device>& where)
{
    const NamedTensors outputs = Executable(model.graph, where, {}).run(model.inputs);
    const auto keyOf = [&](std::size_t index) { return fmt::format("{}.{}", key.toStdString(), index); };
    std::string mismatches = recordedByPyTorch(keyOf(outputs.size())) ? "outputs are missing; " : "";
    const double tolerance = 2 * traitsOf(key.endsWith("bfloat16") ? DType::BFloat16 : DType::Float16).epsilon;
    for (std::size_t index = 0; index < outputs.size(); ++index)
        mismatches += mismatchWithPyTorch(keyOf(index), outputs[index].tensor, tolerance);
    return mismatches;
}

} // namespace

class HalfPrecisionTest : public QObject {
    Q_OBJECT

private slots:
    void resultsArePyTorchsByEveryRoute_data()
    {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("suffix");
        QTest::addColumn<QString>("key");
        const auto row = [](const QString& file, const QString& suffix, const QString& key) {
            QTest::newRow(qPrintable(file + ':' + suffix)) << file << suffix << key;
        };
        for (const QString type : {"float16", "bfloat16"}) {
            for (const QString file : {"kernels.pt2", "kernels.pt", "upcasts.pt2", "upcasts.pt", "spread.onnx"})
                row(file, type, file.section('.', 0, 0) + '.' + type);
            for (const QString file : {"recurrent.pt2", "recurrent.pt"})
                row(file, "autocast-" + type, "recurrent." + type);
        }
        for (const QString name : {"kernels", "upcasts"}) {
            row(name + "_float16.pt2", "own", name + ".float16");
            row(name + "_float16.pt2", "float16", name + ".float16");
        }
        row("regions.pt", "own", "regions");
        row("regions.pt2", "own", "regions");
        // The innermost region decides.
        row("regions.pt", "autocast-bfloat16", "regions");
        row("regions.pt2", "autocast-bfloat16", "regions");
    }

    void resultsArePyTorchsByEveryRoute()
    {
        QFETCH(QString, file);
        QFETCH(QString, suffix);
        QFETCH(QString, key);
        const std::string mismatches =
            mismatchedOutputs(openInMode(halfFile(file.toStdString()), suffix), key, device("cpu"));
        QVERIFY2(mismatches.empty(), mismatches.c_str());
    }

    void everyDeviceRoundsAlike_data() { addDeviceRows(); }
    void everyDeviceRoundsAlike()
    {
        QFETCH(const QString, device);
        const std::string mismatches =
            mismatchedOutputs(openInMode(halfFile("upcasts.pt2"), "float16"), "upcasts.float16", test::device(device)) +
            mismatchedOutputs(openInMode(halfFile("regions.pt"), "own"), "regions", test::device(device));
        QVERIFY2(mismatches.empty(), mismatches.c_str());
    }

    void anExportedFileKeepsTheFloatMode()
    {
        const QTemporaryDir folder;
        for (const auto& [file, suffix, key] : {std::tuple("kernels.pt2", "float16", "kernels.float16"),
                                                {"upcasts.pt2", "float16", "upcasts.float16"},
                                                {"recurrent.pt2", "autocast-float16", "recurrent.float16"}}) {
            Project project = openProject(halfFile(file));
            project.device = fmt::format("cpu:{}", suffix);
            for (const char* name : {"model.onnx", "model.bir"}) {
                const std::string path = folder.filePath(name).toStdString();
                exportProject(project, path);
                const std::string mismatches = mismatchedOutputs(openInMode(path, "own"), key, device("cpu"));
                QVERIFY2(mismatches.empty(), (name + (": " + mismatches)).c_str());
            }
        }
    }

    void aGradientStaysWideInsideAKernel()
    {
        const ConvertedModel model = openInMode(halfFile("kernels.pt2"), "float16");
        const auto result = Executable(model.graph, device("cpu"), {.lossScale = 60000}).differentiate(model.inputs);
        QCOMPARE(mismatchWithPyTorch("kernels.gradient", *findTensor(result.gradients, "x"), 2e-3), "");
    }

    /// In float16, the gradients underflow at the first scale and overflow at the last.
    void scaledGradientsAreThoseOfAGradScaler()
    {
        for (const char* file : {"recurrent.pt", "recurrent.pt2"}) {
            for (const DType dtype : {DType::Float16, DType::BFloat16}) {
                const ConvertedModel model = openInMode(halfFile(file), FloatMode{dtype, true}.name().c_str());
                for (const double scale : {1.0, 0x1p24, 0x1p44}) {
                    const auto result =
                        Executable(model.graph, device("cpu"), {.lossScale = scale}).differentiate(model.inputs);
                    for (const char* name : {"drive.weight", "drive.bias", "echo.weight", "echo.bias"}) {
                        const std::string key =
                            fmt::format("recurrent.{}.scale{:.0f}.{}", dtypeName(dtype), scale, name);
                        QCOMPARE(
                            mismatchWithPyTorch(key, *findTensor(result.gradients, name), 4 * traitsOf(dtype).epsilon),
                            "");
                    }
                }
            }
        }
    }

    void aFrameInHalfPrecisionKeepsItsNumbersWide()
    {
        const Project project{parseGraph(R"(graph g(%x = [0.25, 1.0]) {
            %scale = mul(1024.0, 128.0)
            %y = call(%x) @frame { body(%inner) { return mul(div(mul(%inner, %scale), 131072.0), 2.0) } }
            return %y })")};
        const Project edited =
            applyEdit(project, edits::setFloatType(project.graph->findNode("frame")->id(), DType::Float16)).project;
        const Tensor y = Executable(edited.graph, device("cpu"), {}).run({}).front().tensor;
        QVERIFY(y.dtype() == DType::Float32);
        QCOMPARE(y.toDoubles()[0], 0.5);
        QVERIFY(std::isinf(y.toDoubles()[1]));
    }

    void aSuffixIsCheckedAndAProjectsIsKept()
    {
        const auto over = [](const char* given) {
            return RunTarget::parse(given).over(RunTarget::parse("vulkan:1:autocast-float16")).name();
        };
        QCOMPARE(over("cpu"), "cpu:autocast-float16");
        QCOMPARE(over("vulkan:0:BF16"), "vulkan:0:bfloat16");
        QCOMPARE(over("auto:own"), "auto");
        for (const char* wrong : {"cpu:int8", "cpu:autocast-float32", "cpu:half16"})
            QVERIFY_THROWS_EXCEPTION(Error, RunTarget::parse(wrong));
    }
};

const Registration<HalfPrecisionTest> halfPrecisionTest;

} // namespace backstep::test

#include "HalfPrecisionTest.moc"
