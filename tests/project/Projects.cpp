#include "tests/project/Projects.h"

#include "core/cpu/CpuDevice.h"
#include "core/runtime/Executable.h"

#include <QDir>

#include <cmath>

namespace backstep::test {
namespace {

template <typename T>
T& found(T* thing, std::string_view name)
{
    if (!thing)
        throw Error("the test's graph has no " + std::string(name));
    return *thing;
}

bool isClose(const Tensor& actual, const Tensor& expected, double tolerance)
{
    if (sameBits(actual, expected))
        return true;
    if (actual.dtype() != expected.dtype() || actual.sizes() != expected.sizes())
        return false;
    const std::vector<double> got = actual.toDoubles();
    const std::vector<double> wanted = expected.toDoubles();
    double distance = 0;
    double norm = 1e-2;
    for (std::size_t index = 0; index < got.size(); ++index) {
        norm = std::isfinite(wanted[index]) ? std::hypot(norm, wanted[index]) : norm;
        if (got[index] == wanted[index] || (std::isnan(got[index]) && std::isnan(wanted[index])))
            continue;
        distance = std::hypot(distance, got[index] - wanted[index]);
    }
    return distance / norm <= tolerance;
}

} // namespace

Project caseProject(const QString& model)
{
    const std::filesystem::path file = BACKSTEP_TEST_DATA "/cases/" + model.toStdString();
    Project project = openProject(file);
    project.inputs = givenInputs(project, {.files = {file.parent_path() / "inputs.npz"}}).tensors;
    return project;
}

void addCaseRows(const QStringList& groups, const QString& pattern)
{
    QTest::addColumn<QString>("model");
    const QDir root(BACKSTEP_TEST_DATA "/cases");
    for (const QString& group : groups) {
        for (const QFileInfo& folder : QDir(root.filePath(group)).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
            for (const QFileInfo& file : QDir(folder.filePath()).entryInfoList({pattern})) {
                const QString model = root.relativeFilePath(file.filePath());
                QTest::newRow(qPrintable(model)) << model;
            }
        }
    }
}

NamedTensors resultsOf(const Project& project)
{
    Executable executable(project.graph, createCpuDevice(), project.options, Precision::Exact);
    NamedTensors results = executable.run(project.inputs);
    if (results.empty() || !isFloat(results.front().tensor.dtype()))
        return results;
    for (const auto& [name, gradient] : executable.differentiate(project.inputs).gradients)
        results.push_back({"grad " + name, gradient});
    return results;
}

QString differenceOf(const NamedTensors& actual, const NamedTensors& expected, double tolerance)
{
    for (const auto& [name, tensor] : expected) {
        const Tensor* other = findTensor(actual, name);
        if (!other || !isClose(*other, tensor, tolerance))
            return QString::fromStdString(name) + (other ? " differs" : " is absent");
    }
    return {};
}

NodeId Names::node(std::string_view name) const
{
    return found(graph.findNode(name), name).id();
}

ValueId Names::value(std::string_view name) const
{
    return found(graph.findValue(name), name).id();
}

BlockId Names::block(std::string_view frame, int index) const
{
    return idOf(*found(graph.findNode(frame), frame).blocks().at(index));
}

InputPort Names::exit(int position, std::string_view frame, int index) const
{
    return {graph.node(frame.empty() ? rootBlock : block(frame, index))->block()->returnNode()->id(), position};
}

} // namespace backstep::test
