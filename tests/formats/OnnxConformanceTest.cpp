#include "core/formats/Model.h"
#include "core/runtime/Executable.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QDir>

#include <cmath>

namespace backstep::test {
namespace {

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
        if (got[index] != wanted[index] && !(std::isnan(got[index]) && std::isnan(wanted[index])) &&
            !(std::abs(got[index] - wanted[index]) <= allowed))
            return fmt::format("{} instead of {} at element {}", got[index], wanted[index], index);
    }
    return {};
}

/// Their expected results hold NumPy's random numbers, or are lists, which `run` flattens.
bool isComparable(const Graph& graph, const QString& name)
{
    const bool isRandom =
        name.contains("bernoulli") || (name.contains("training_dropout") && !name.contains("zero_ratio"));
    return !isRandom && std::ranges::none_of(graph.root()->outputs(), [](const Value* output) {
        return output->type().kind == Type::Kind::List;
    });
}

std::string runAgainstRecord(const std::shared_ptr<const Graph>& graph, const std::filesystem::path& data)
{
    NamedTensors inputs;
    for (const Value* input : graph->root()->inputs()) {
        if (!input->stored())
            inputs.push_back({input->name(), readOnnxTensor(data / fmt::format("input_{}.pb", inputs.size()))});
    }
    const NamedTensors outputs = Executable(graph, device("cpu")).run(inputs);
    for (int index = 0; index < countOf(outputs); ++index) {
        const Tensor expected = readOnnxTensor(data / fmt::format("output_{}.pb", index));
        if (const std::string problem = elementwiseDeviation(outputs[index].tensor, expected); !problem.empty())
            return fmt::format("output {} has {}", index, problem);
    }
    return {};
}

} // namespace

/// The test models that come with ONNX, from Debian's libonnx-testdata.
class OnnxConformanceTest : public QObject {
    Q_OBJECT

private slots:
    void everyModelPassesOrIsRefusedByName_data()
    {
        QTest::addColumn<int>("leastPassed");
        QTest::newRow("node") << 729;
        QTest::newRow("simple") << 14;
        QTest::newRow("pytorch-converted") << 69;
        QTest::newRow("pytorch-operator") << 28;
    }
    void everyModelPassesOrIsRefusedByName()
    {
        QFETCH(int, leastPassed);
        const QDir suite(QString(ONNX_TEST_DATA "/") + QTest::currentDataTag());
        int passed = 0;
        int refused = 0;
        int incomparable = 0;
        QStringList wrong;
        for (const QString& name : suite.entryList(QDir::Dirs | QDir::NoDotAndDotDot)) {
            const std::filesystem::path folder = suite.filePath(name).toStdString();
            std::string problem;
            try {
                const std::shared_ptr<const Graph> graph = loadModel(folder / "model.onnx");
                if (!isComparable(*graph, name)) {
                    ++incomparable;
                    continue;
                }
                problem = runAgainstRecord(graph, folder / "test_data_set_0");
                passed += problem.empty() ? 1 : 0;
            } catch (const Error& error) {
                const bool isRefusal = QString(error.what()).contains("supported");
                refused += isRefusal ? 1 : 0;
                problem = isRefusal ? "" : error.what();
            }
            if (!problem.empty())
                wrong << name + ": " + QString::fromStdString(problem);
        }
        qInfo("%d pass, %d are refused, %d cannot be compared", passed, refused, incomparable);
        QVERIFY2(wrong.isEmpty(), qPrintable(wrong.join('\n')));
        QVERIFY(passed >= leastPassed);
    }
};

const Registration<OnnxConformanceTest> onnxConformanceTest;

} // namespace backstep::test

#include "OnnxConformanceTest.moc"
