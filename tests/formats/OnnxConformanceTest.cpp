#include "core/formats/Model.h"
#include "core/runtime/Executable.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QDir>
#include <QRegularExpression>

#include <cmath>

namespace backstep::test {
namespace {

/// Why the data of a test contradicts the specification, or empty. docs/importing.md lists them too.
std::string_view flawInDataOf(const QString& name)
{
    static const std::vector<std::pair<QRegularExpression, std::string_view>> flaws{
        {QRegularExpression("^test_adam_multiple$"), "its data was made with an epsilon that the node does not have"},
        {QRegularExpression("^test_maxunpool_export_with_output_shape$"),
         "its data takes the indices in the inferred shape, not in output_shape"},
        {QRegularExpression("^test_resize_downsample_scales_(cubic|linear)_align_corners$"),
         "its data divides by a fractional length, so the corners do not align"},
        {QRegularExpression("^test_qlinearmatmul_.D_int8_"), "its data wraps around where it should saturate"},
        {QRegularExpression("^test_cast(like)?_(BFLOAT16_to_FLOAT|FLOAT_to_BFLOAT16)(_expanded)?$"),
         "its data is uint16 where the model says bfloat16"},
    };
    const auto found = std::ranges::find_if(flaws, [&](const auto& flaw) { return name.contains(flaw.first); });
    return found == flaws.end() ? "" : found->second;
}

/// With the tolerances of ONNX's own runner. Empty if they match.
std::string elementwiseDeviation(const Tensor& result, const Tensor& expected)
{
    if (result.dtype() != expected.dtype() || result.sizes() != expected.sizes())
        return fmt::format("{} instead of {}", formatType(result.dtype(), result.sizes()),
                           formatType(expected.dtype(), expected.sizes()));
    const auto got = result.toDoubles();
    const auto wanted = expected.toDoubles();
    for (std::size_t index = 0; index < got.size(); ++index) {
        const double allowed =
            isFloat(expected.dtype()) && std::isfinite(wanted[index]) ? 1e-6 + 1e-3 * std::abs(wanted[index]) : 0;
        const bool matches = got[index] == wanted[index] || (std::isnan(got[index]) && std::isnan(wanted[index])) ||
                             std::abs(got[index] - wanted[index]) <= allowed;
        if (!matches)
            return fmt::format("{} instead of {} at element {}", got[index], wanted[index], index);
    }
    return isFloat(expected.dtype()) || sameBits(result, expected) ? "" : "integers that differ in their last digits";
}

/// One model with one set of inputs.
struct ConformanceRun {
    std::shared_ptr<const Graph> graph;
    std::shared_ptr<Device> device;
    NamedTensors inputs;
    std::vector<Tensor> expected;

    std::string deviationFromRecord() const
    {
        const NamedTensors outputs = Executable(graph, device).run(inputs);
        if (outputs.size() != expected.size())
            return fmt::format("{} outputs instead of {}", outputs.size(), expected.size());
        for (int index = 0; index < countOf(outputs); ++index) {
            if (const std::string problem = elementwiseDeviation(outputs[index].tensor, expected[index]);
                !problem.empty())
                return fmt::format("output {} has {}", index, problem);
        }
        return {};
    }

    /// Each element of the first output must be `hits` with probability `chances`, and else 0. A mask says which.
    std::string deviationFromChances(const std::vector<double>& hits, const std::vector<double>& chances) const
    {
        constexpr int draws = 100;
        std::vector<double> counts(hits.size());
        for (std::uint64_t seed = 0; seed < draws; ++seed) {
            const NamedTensors outputs = Executable(graph, device, {.seed = seed}).run(inputs);
            std::vector<double> drawn = outputs.back().tensor.toDoubles();
            for (std::size_t index = 0; index < hits.size(); ++index) {
                counts[index] += drawn.at(index) != 0 ? 1 : 0;
                drawn[index] = drawn[index] != 0 ? hits[index] : 0;
            }
            const Tensor wanted = Tensor::fromDoubles(expected[0].dtype(), expected[0].sizes().vec(), drawn);
            if (std::string problem = elementwiseDeviation(outputs[0].tensor, wanted); !problem.empty())
                return problem;
        }
        double excess = 0;
        double variance = 0;
        for (std::size_t index = 0; index < hits.size(); ++index) {
            const double mean = draws * chances[index];
            if (std::abs(counts[index] - mean) > 1 + 4 * std::sqrt(mean * (1 - chances[index])))
                return fmt::format("element {} is set {} times instead of about {}", index, counts[index], mean);
            excess += counts[index] - mean;
            variance += mean * (1 - chances[index]);
        }
        return excess * excess <= 16 * variance ? "" : fmt::format("{} more elements are set than expected", excess);
    }

    /// The records of the random operators hold NumPy's random numbers.
    std::string deviation(const QString& name) const
    {
        if (name.contains("bernoulli")) {
            std::vector<double> chances = inputs[0].tensor.toDoubles();
            // ONNX's expansion of Bernoulli asks whether the random number is greater than p.
            if (graph->findNode("greater"))
                std::ranges::transform(chances, chances.begin(), [](double p) { return 1 - p; });
            return deviationFromChances(std::vector<double>(chances.size(), 1), chances);
        }
        if (name.contains("training_dropout") && !name.contains("zero_ratio")) {
            const double kept = 1 - inputs[1].tensor.item();
            std::vector<double> hits = inputs[0].tensor.toDoubles();
            std::ranges::transform(hits, hits.begin(), [kept](double x) { return x / kept; });
            return deviationFromChances(hits, std::vector<double>(hits.size(), kept));
        }
        return deviationFromRecord();
    }
};

/// Empty if it passes.
std::string deviationOfTest(const QDir& test, const std::shared_ptr<Device>& device)
{
    const std::filesystem::path model = test.filePath("model.onnx").toStdString();
    const std::shared_ptr<const Graph> graph = loadModel(model);
    const QStringList sets = test.entryList({"test_data_set_*"}, QDir::Dirs);
    for (const QString& set : sets) {
        const std::filesystem::path data = test.filePath(set).toStdString();
        ConformanceRun run{graph, device, {}, readExpectedOutputs(model, data)};
        for (const Value* input : graph->root()->inputs()) {
            if (!input->stored())
                run.inputs.push_back(
                    {input->name(), readOnnxTensor(data / fmt::format("input_{}.pb", run.inputs.size()))});
        }
        if (std::string problem = run.deviation(test.dirName()); !problem.empty())
            return problem;
    }
    return sets.isEmpty() ? "it has no data" : "";
}

} // namespace

/// The test models that come with ONNX, from Debian's libonnx-testdata. The environment variable ONNX_TESTS names
/// another folder of them to run instead, and ONNX_TESTS_MATCHING picks some by a regular expression.
class OnnxConformanceTest : public QObject {
    Q_OBJECT

private slots:
    void everyModelPassesOrIsRefusedByName_data()
    {
        QTest::addColumn<QString>("folder");
        QTest::addColumn<QString>("device");
        QTest::addColumn<int>("leastPlainPassed");
        const auto addRow = [](const char* suite, const QString& folder, const char* device, int least) {
            QTest::addRow("%s on %s", suite, device) << folder << device << least;
        };
        if (const QString other = qEnvironmentVariable("ONNX_TESTS"); !other.isEmpty()) {
            addRow("other", other, "cpu", 1);
            return;
        }
        addRow("node", ONNX_TEST_DATA "/node", "cpu", 886);
        addRow("simple", ONNX_TEST_DATA "/simple", "cpu", 15);
        addRow("pytorch-converted", ONNX_TEST_DATA "/pytorch-converted", "cpu", 76);
        addRow("pytorch-operator", ONNX_TEST_DATA "/pytorch-operator", "cpu", 35);
        addRow("node", ONNX_TEST_DATA "/node", "vulkan", 886);
    }
    void everyModelPassesOrIsRefusedByName()
    {
        QFETCH(const QString, folder);
        QFETCH(const QString, device);
        QFETCH(const int, leastPlainPassed);
        const QRegularExpression wanted(qEnvironmentVariable("ONNX_TESTS_MATCHING"));
        // By whether the inputs and outputs are plain tensors.
        std::map<bool, int> tried;
        std::map<bool, int> passed;
        QStringList wrong;
        for (const QString& name : QDir(folder).entryList(QDir::Dirs | QDir::NoDotAndDotDot).filter(wanted)) {
            const QDir place(folder + '/' + name);
            const bool isPlain = hasPlainInterface(place.filePath("model.onnx").toStdString());
            ++tried[isPlain];
            QString problem;
            bool isRefused = false;
            try {
                problem = QString::fromStdString(deviationOfTest(place, test::device(device)));
            } catch (const Error& error) {
                problem = QString(error.what()).remove(folder).simplified();
                isRefused = problem.contains("supported");
            }
            const std::string_view flaw = flawInDataOf(name);
            if (problem.isEmpty())
                ++passed[isPlain];
            else if (!isRefused && flaw.empty())
                wrong << name + ": " + problem;
            else if (isPlain || !isRefused)
                qInfo("%s: %s", qPrintable(name), isRefused ? qPrintable(problem) : std::string(flaw).c_str());
        }
        qInfo("Of plain tensors, %d of %d pass. Of the others, %d of %d.", passed[true], tried[true], passed[false],
              tried[false]);
        for (const QString& line : wrong)
            qInfo("WRONG %s", qPrintable(line));
        QCOMPARE(wrong.size(), 0);
        QVERIFY(passed[true] >= leastPlainPassed || !wanted.pattern().isEmpty());
    }
};

const Registration<OnnxConformanceTest> onnxConformanceTest;

} // namespace backstep::test

#include "OnnxConformanceTest.moc"
