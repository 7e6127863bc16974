#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/ir/Text.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

namespace backstep::test {
namespace {

/// What a framework computed for one of the models in tests/data/special_points.
class RecordedSweep {
public:
    explicit RecordedSweep(const QString& model)
        : m_path(BACKSTEP_TEST_DATA "/special_points/" + model.toStdString()), m_arrays(readArrays(beside(".npz")))
    {
    }

    std::shared_ptr<const Graph> graph() const { return loadModel(m_path); }

    /// A line for each operator whose results or gradients differ.
    QStringList differencesOf(std::shared_ptr<const Graph> graph, const QString& deviceName) const
    {
        Executable executable(std::move(graph), device(deviceName));
        const NamedTensors inputs{{"x", *findTensor(m_arrays, "x")}, {"incoming", *findTensor(m_arrays, "incoming")}};
        const Tensor results = executable.run(inputs).at(1).tensor;
        const Tensor gradient = *findTensor(executable.differentiate(inputs).gradients, "x");
        return differencesIn(results, "results", "results") + differencesIn(gradient, "gradient", "operands");
    }

private:
    std::filesystem::path beside(const char* extension) const
    {
        return std::filesystem::path(m_path).replace_extension(extension);
    }

    /// `counted` is the field that says how many of the elements belong to each operator.
    QStringList differencesIn(const Tensor& tensor, const char* recorded, const char* counted) const
    {
        const std::vector<double> got = tensor.toDoubles();
        const std::vector<double> wanted = findTensor(m_arrays, recorded)->toDoubles();
        if (got.size() != wanted.size())
            return {QString("%1: %2 elements, not %3").arg(recorded).arg(got.size()).arg(wanted.size())};
        QStringList differences;
        std::size_t start = 0;
        for (const QByteArray& line : QByteArray::fromStdString(readFile(beside(".jsonl"))).trimmed().split('\n')) {
            const QJsonObject use = QJsonDocument::fromJson(line).object();
            const std::size_t end = start + use[counted].toInteger();
            for (std::size_t index = start; index < end; ++index) {
                if (agree(got[index], wanted[index], use))
                    continue;
                differences << QString::fromStdString(fmt::format("{}: {}[{}] is {}, not {}",
                                                                  use["name"].toString().toStdString(), recorded,
                                                                  index - start, got[index], wanted[index]));
                break;
            }
            start = end;
        }
        return start == got.size() ? differences : differences << "some elements belong to no operator";
    }

    static bool agree(double got, double wanted, const QJsonObject& use)
    {
        if (!std::isfinite(wanted))
            return got == wanted || (std::isnan(got) && std::isnan(wanted));
        return std::abs(got - wanted) <= use["absolute"].toDouble() + use["relative"].toDouble() * std::abs(wanted);
    }

    std::filesystem::path m_path;
    NamedTensors m_arrays;
};

} // namespace

/// Each framework's operators at kinks, ties, poles, tails, Inf and NaN, against the framework itself.
class SpecialPointsTest : public QObject {
    Q_OBJECT

private slots:
    void followsTheFramework_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("deviceName");
        for (const char* model : {"pytorch.pt", "tensorflow.pb"}) {
            for (const char* deviceName : {"cpu", "vulkan"})
                QTest::addRow("%s on %s", model, deviceName) << model << deviceName;
        }
        QTest::newRow("pytorch.pt2 on cpu") << "pytorch.pt2" << "cpu";
    }
    void followsTheFramework()
    {
        QFETCH(QString, model);
        QFETCH(QString, deviceName);
        const RecordedSweep sweep(model);
        const QStringList differences = sweep.differencesOf(sweep.graph(), deviceName);
        QVERIFY2(differences.isEmpty(), qPrintable(differences.join('\n')));
    }

    void theConventionSurvivesGraphText()
    {
        const RecordedSweep sweep("tensorflow.pb");
        const QStringList differences = sweep.differencesOf(parseGraph(printGraph(*sweep.graph())), "cpu");
        QVERIFY2(differences.isEmpty(), qPrintable(differences.join('\n')));
    }
};

const Registration<SpecialPointsTest> specialPointsTest;

} // namespace backstep::test

#include "SpecialPointsTest.moc"
