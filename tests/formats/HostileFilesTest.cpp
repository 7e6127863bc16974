#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/zip/Zip.h"
#include "core/project/file/ProjectFile.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/fuzz/Readers.h"
#include "tests/support/Suite.h"

#include <QTemporaryDir>
#include <QtEndian>

namespace backstep::test {
namespace {

std::string copiesOf(std::string_view text, int count)
{
    return QByteArray(text.data(), std::ssize(text)).repeated(count).toStdString();
}

/// Each function calls the next one twice.
std::string doublingFunctions(int depth)
{
    std::string text = "g (float x) => (float y) { y = local.F0(x) }";
    for (int level = 0; level < depth; ++level)
        text += fmt::format("<domain: \"local\"> F{0} (a) => (b) {{ t = local.F{1}(a) b = local.F{1}(t) }}", level,
                            level + 1);
    return onnxBytes(text + fmt::format("<domain: \"local\"> F{} (a) => (b) {{ b = Neg(a) }}", depth));
}

/// An archive whose directory says that each member unpacks to `size` bytes.
std::string archiveClaiming(const std::vector<std::string>& names, quint32 size)
{
    std::vector<ZipMember> members;
    for (const std::string& name : names)
        members.push_back({name, std::string(1000, ' '), true});
    std::string archive = writeZip(members);
    constexpr int sizeField = 24;
    for (std::size_t entry = 0; (entry = archive.find("PK\1\2", entry + 1)) != std::string::npos;)
        qToLittleEndian(size, &archive[entry + sizeField]);
    return archive;
}

std::string safetensorsWith(const std::string& header)
{
    std::string bytes(8, '\0');
    qToLittleEndian<quint64>(header.size(), bytes.data());
    return bytes + header;
}

} // namespace

class HostileFilesTest : public QObject {
    Q_OBJECT

private slots:
    void isRefusedAtALimit_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* file, const std::string& bytes, const char* cause) {
            QTest::newRow(file) << QByteArray::fromStdString(bytes) << cause;
        };
        const std::string deepJson = "{\"a\": " + copiesOf("[", 200'000) + copiesOf("]", 200'000) + ", \"b\": 1}";
        using namespace std::string_literals;
        // A view of one float as 2^28, through a stride of 0.
        const std::string wideView =
            "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nFloatStorage\nU\1wU\3cpuK\1tQ"
            "K\0J\0\0\0\x10\x85K\0\x85\x89}tR."s;

        row("functions.onnx", doublingFunctions(40), "nodes, the limit for a file of");
        row("rank.bir", "graph g() { return f32[" + copiesOf("1,", 65) + "]{0} }", "65 axes, and the limit is 64");
        row("bomb.npz", archiveClaiming({"x.npy"}, 1 << 30), "would unpack to 1024 MiB");
        row("bombs.npz", archiveClaiming({"x.npy", "y.npy", "z.npy"}, 200 << 20), "would unpack to 600 MiB");
        row("bomb.backstep", archiveClaiming({"project.json"}, 100 << 20), "'project.json' would unpack to 100 MiB");
        row("bomb.pt", archiveClaiming({"m/data.pkl"}, 100 << 20), "'m/data.pkl' would unpack to 100 MiB");
        row("deep.backstep", writeZip({{"project.json", deepJson}}), "nested too deeply");
        row("deep.safetensors", safetensorsWith(deepJson), "nested too deeply");
        row("view.pth", writeZip({{"m/data.pkl", wideView}, {"m/data/w", "1234"}}), "512 MiB of tensors");
        row("values.pth", writeZip({{"m/data.pkl", copiesOf("N", 2'000'001)}}), "more than 2000000 values");
    }
    void isRefusedAtALimit()
    {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, cause);
        const QString name = QTest::currentDataTag();
        const std::string path = write(name, bytes.toStdString());
        const QString message = isArrayFile(path) || name.endsWith(".pth") ? errorOf([&] { readArrays(path); })
                                                                           : errorOf([&] { openProject(path); });
        QVERIFY2(message.contains(cause) && message.contains(name), qPrintable(message));
    }

    void whatIsWithinTheLimitsOpens()
    {
        QVERIFY(openProject(write("functions.onnx", doublingFunctions(6))).graph->nodeIdLimit() > 64);
        const Tensor deepest = Tensor::full(DType::Float32, Dims(64, 1), 3);
        const std::string name = "\\\"" + copiesOf("[", 1000);
        const std::string path = write("sound.safetensors", "");
        writeArrays(path, {{name, deepest}});
        QVERIFY(sameBits(readArrays(path).at(0).tensor, deepest));
    }

    /// Each line of findings.txt is a reader, what it must say ("accepted" if nothing), and an input that once broke
    /// it.
    void whatFuzzingFoundEndsWell_data()
    {
        QTest::addColumn<QByteArray>("line");
        int number = 0;
        for (const QByteArray& line :
             QByteArray::fromStdString(readFile(BACKSTEP_TEST_DATA "/findings.txt")).split('\n')) {
            if (++number; !line.isEmpty())
                QTest::addRow("line %d", number) << line;
        }
    }
    void whatFuzzingFoundEndsWell()
    {
        QFETCH(QByteArray, line);
        const QByteArrayList fields = line.split('\t');
        const std::string input = QByteArray::fromPercentEncoding(fields.at(2), '~').toStdString();
        const std::string refusal = readerNamed(fields.at(0).toStdString()).refusalOf(input);
        QVERIFY2(QByteArray::fromStdString(refusal.empty() ? "accepted" : refusal).contains(fields.at(1)),
                 refusal.c_str());
    }

private:
    std::string write(const QString& name, const std::string& bytes) const
    {
        std::string path = m_folder.filePath(name).toStdString();
        writeFileAtomically(path, bytes);
        return path;
    }

    QTemporaryDir m_folder;
};

const Registration<HostileFilesTest> hostileFilesTest;

} // namespace backstep::test

#include "HostileFilesTest.moc"
