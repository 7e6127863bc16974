#include "core/base/Files.h"
#include "core/debug/session/Session.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Text.h"
#include "core/project/file/ProjectFile.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Inference.h"
#include "core/tensor/Packing.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <QTemporaryDir>

#include <fstream>

namespace backstep::test {
namespace {

constexpr std::int64_t largeCount = 1'200'000;

/// Element i is (i % 1000) / 2 + `start`.
Tensor largeRamp(DType dtype = DType::Float32, double start = 0)
{
    Tensor ramp = Tensor::uninitialized(DType::Float32, {largeCount});
    float* elements = ramp.writable<float>().data();
    for (std::int64_t index = 0; index < largeCount; ++index)
        elements[index] = static_cast<float>(static_cast<double>(index % 1000) / 2 + start);
    return ramp.converted(dtype);
}

std::string delimitedField(char number, const std::string& contents)
{
    std::string field(1, static_cast<char>(number << 3 | 2));
    std::size_t length = contents.size();
    for (; length > 127; length >>= 7U)
        field += static_cast<char>(length | 128U);
    return field + static_cast<char>(length) + contents;
}

/// A TensorProto of `largeCount` floats. `dataField` is 9 for raw_data, and 4 for float_data.
std::string largeTensorProto(const Tensor& elements, char dataField = 9)
{
    return "\x08\x80\x9f\x49\x10\x01" + delimitedField(dataField, packElements(elements)) + delimitedField(8, "w");
}

std::string lookupModel()
{
    return onnxBytes("g (int64[2] ids) => (float[2] y) { y = Gather(w, ids) }");
}

std::string withInitializer(const std::string& tensor)
{
    return lookupModel() + delimitedField(7, delimitedField(5, tensor));
}

std::string withConstantNode(const std::string& tensor)
{
    const std::string attribute = delimitedField(1, "value") + delimitedField(5, tensor) + "\xa0\x01\x04";
    const std::string node = delimitedField(2, "w") + delimitedField(4, "Constant") + delimitedField(5, attribute);
    return lookupModel() + delimitedField(7, delimitedField(1, node));
}

std::string withExternalWeight(const std::string& location, std::uint64_t offset = 0)
{
    return withFields(lookupModel(),
                      fmt::format("graph {{ initializer {{ name: 'w' data_type: 1 dims: {} data_location: EXTERNAL "
                                  "external_data {{ key: 'location' value: '{}' }} "
                                  "external_data {{ key: 'offset' value: '{}' }} }} }}",
                                  largeCount, location, offset));
}

NamedTensors firstAndLastId()
{
    return {{"ids", Tensor::fromInts(DType::Int64, {2}, {1, largeCount - 1})}};
}

std::vector<double> lookUp(const std::shared_ptr<const Graph>& graph)
{
    return Executable(graph, device("cpu")).run(firstAndLastId()).front().tensor.toDoubles();
}

const Stored& weightOf(const Graph& graph)
{
    return *graph.findValue("w")->stored();
}

} // namespace

class LargeFilesTest : public QObject {
    Q_OBJECT

    std::filesystem::path write(const std::string& name, const std::string& bytes, std::uint64_t offset = 0) const
    {
        std::filesystem::path path = m_folder.filePath(QString::fromStdString(name)).toStdString();
        std::filesystem::create_directories(path.parent_path());
        std::ofstream file(path, std::ios::binary);
        file.seekp(static_cast<std::streamoff>(offset)) << bytes;
        return path;
    }

    QTemporaryDir m_folder;
    const Tensor m_ramp = largeRamp();
    const std::vector<double> m_expected{0.5, 499.5};

private slots:
    void lookingAtAModelLeavesItsWeightsInTheFile()
    {
        const auto raw = write("raw.onnx", withInitializer(largeTensorProto(m_ramp)));
        const auto project = raw.parent_path() / "saved.backstep";
        saveProject({loadModel(raw)}, project);
        // The file is sparse, so its 5 GB take no room.
        write("far.data", packElements(m_ramp), 5'000'000'000);
        for (const auto& path : {raw, project, write("floats.onnx", withInitializer(largeTensorProto(m_ramp, 4))),
                                 write("constant.onnx", withConstantNode(largeTensorProto(m_ramp))),
                                 write("external.onnx", withExternalWeight("far.data", 5'000'000'000))}) {
            const auto graph = openProject(path).graph;
            QVERIFY(printGraph(*graph, {.elideAbove = 64}).find("param %w = f32[1200000]{...}") != std::string::npos);
            QVERIFY(inferTypes(*graph, {}, *device("cpu")).problems.empty());
            Session onCpu(graph, firstAndLastId(), device("cpu"));
            Session onVulkan(graph, firstAndLastId(), device("vulkan"));
            for (Session* session : {&onCpu, &onVulkan})
                QCOMPARE(session->snapshot().values.size(), 2U);
            QVERIFY2(!weightOf(*graph).isFrozen && !weightOf(*graph).tensor.buffer()->isLoaded(), path.c_str());

            for (Session* session : {&onVulkan, &onCpu}) {
                session->move(Motion::Step);
                QCOMPARE(std::get<Tensor>(session->value(graph->findValue("y")->id())).toDoubles(), m_expected);
                QCOMPARE(session->snapshot().values.at(graph->findValue("w")->id()).summary->max, 499.5);
            }
            QVERIFY(sameBits(weightOf(*graph).tensor, m_ramp));
        }
    }

    void masksAndFillsAreStillFrozen()
    {
        Tensor mask = largeRamp();
        mask.writable<float>().back() = -std::numeric_limits<float>::infinity();
        QVERIFY(weightOf(*loadModel(write("mask.onnx", withInitializer(largeTensorProto(mask))))).isFrozen);
        Tensor fill = Tensor::full(DType::Float32, {largeCount}, 0.5);
        QVERIFY(weightOf(*loadModel(write("fill.onnx", withConstantNode(largeTensorProto(fill))))).isFrozen);
        fill.writable<float>()[1000] = 0.25;
        QVERIFY(!weightOf(*loadModel(write("fill.onnx", withConstantNode(largeTensorProto(fill))))).isFrozen);
    }

    void aFileThatIsOverwrittenIsAnErrorAndOneThatIsReplacedIsNot()
    {
        const std::string first = withInitializer(largeTensorProto(m_ramp));
        const std::string second = withInitializer(largeTensorProto(largeRamp(DType::Float32, 1)));
        for (const std::string& later : {second, std::string()}) {
            const auto path = write("again.onnx", first);
            std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::seconds(5));
            const std::shared_ptr<const Graph> graph = loadModel(path);
            write("again.onnx", later);
            VERIFY_ERROR(lookUp(graph), "again.onnx has changed on disk");
            VERIFY_ERROR(encodeProject({graph}), "again.onnx has changed on disk");
        }
        const auto path = write("again.onnx", first);
        const std::shared_ptr<const Graph> graph = loadModel(path);
        writeFileAtomically(path, second);
        QCOMPARE(lookUp(graph), m_expected);
    }

    void damageIsFound()
    {
        const std::string whole = withInitializer(largeTensorProto(m_ramp));
        VERIFY_ERROR(loadModel(write("cut.onnx", whole.substr(0, whole.size() - 100))), "cut short");
        const Tensor shorter = m_ramp.sliced(0, 0, largeCount - 1);
        VERIFY_ERROR(loadModel(write("short.onnx", withInitializer(largeTensorProto(shorter)))), "initializer 'w'");

        std::string project = encodeProject({loadModel(write("whole.onnx", whole))});
        project[project.size() / 2] ^= 1;
        VERIFY_ERROR(lookUp(openProject(write("damaged.backstep", project)).graph), "is damaged");
    }

    void externalDataMayLieBesideALinkedModel()
    {
        const auto cache = write("cache/blobs/1", withExternalWeight("model.data")).parent_path().parent_path();
        write("cache/blobs/2", packElements(m_ramp));
        write("cache/token", packElements(m_ramp));
        std::filesystem::create_directory(cache / "snapshot");
        std::filesystem::create_symlink("../blobs/1", cache / "snapshot/model.onnx");
        std::filesystem::create_symlink("../blobs/2", cache / "snapshot/model.data");
        QCOMPARE(lookUp(loadModel(cache / "snapshot/model.onnx")), m_expected);

        std::filesystem::remove(cache / "snapshot/model.data");
        std::filesystem::create_symlink("../token", cache / "snapshot/model.data");
        VERIFY_ERROR(loadModel(cache / "snapshot/model.onnx"), "outside the model's folder");
    }

    void arraysAreReadOnDemand()
    {
        const NamedTensors arrays{{"half", largeRamp(DType::Float16)}, {"single", m_ramp}};
        const auto safetensors = write("arrays.safetensors", {});
        writeArrays(safetensors, arrays);
        // torch.save(tensor), for a storage "0" of 1,200,000 floats.
        using std::string_literals::operator""s;
        const std::string pickle = "\x80\x02"
                                   "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x01"
                                   "0U\x03"
                                   "cpuJ\x80\x4f\x12\x00tQK\x00J\x80\x4f\x12\x00\x85K\x01\x85\x89}tR."s;
        const auto saved = write("single.pt", writeZip({{"a/data.pkl", pickle}, {"a/data/0", packElements(m_ramp)}}));
        for (const auto& path : {safetensors, saved}) {
            const NamedTensors read = readArrays(path);
            QCOMPARE(read.size(), path == saved ? 1U : 2U);
            for (const auto& [name, tensor] : read) {
                QVERIFY(!tensor.buffer()->isLoaded());
                QVERIFY(sameBits(tensor, *findTensor(arrays, name)));
            }
        }
    }
};

const Registration<LargeFilesTest> largeFilesTest;

} // namespace backstep::test

#include "LargeFilesTest.moc"
