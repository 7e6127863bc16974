#include "core/base/Files.h"
#include "core/base/Notices.h"
#include "core/formats/Model.h"
#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "core/ops/BeyondOnnx.h"
#include "tests/formats/OnnxFiles.h"
#include "tests/support/Suite.h"

#include <QTemporaryDir>

#include <fstream>
#include <random>

namespace backstep::test {
namespace {

std::string modelWith(const std::string& nodes, int opset = 17)
{
    return onnxBytes("g (float[2] x, bool c) => (float[2] y) {" + nodes + "}", opset);
}

/// A model that adds the initializer "w", of which `fields` gives all but the name.
std::string modelWithWeight(const std::string& fields)
{
    return withFields(modelWith("y = Add(x, w)"), "graph { initializer { name: 'w' " + fields + " } }");
}

std::string modelWithExternalWeight(const std::string& location, const std::string& offset = "0")
{
    return modelWithWeight(fmt::format("data_type: 1 dims: 2 data_location: EXTERNAL external_data {{ key: 'location' "
                                       "value: '{}' }} external_data {{ key: 'offset' value: '{}' }}",
                                       location, offset));
}

std::string nestedBranches(int depth)
{
    std::string nodes = "y = Neg(x)";
    for (int level = 0; level < depth; ++level)
        nodes =
            "y = If(c) <then_branch = t () => (float y) {" + nodes + "}, else_branch = e () => (float y) {y = Abs(x)}>";
    return modelWith(nodes);
}

} // namespace

class BrokenModelsTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        std::filesystem::create_directory(modelFolder());
        writeFileAtomically(modelFolder() / "inside.bin", std::string(8, '\0'));
        writeFileAtomically(modelFolder() / "../outside.bin", std::string(8, '\0'));
        std::filesystem::create_symlink("../outside.bin", modelFolder() / "link.bin");
    }

    void isRefusedWithItsNameAndTheCause_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* name, const std::string& bytes, const char* cause) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << cause;
        };
        row("empty", "", "the file is empty");
        row("prose", "Dear reader,", ":1:1:");
        row("large file pointer", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
        row("torchscript", "PK\x03\x04 model/data.pkl", "it is cut short");
        row("pickle", "\x80\x02\x8a", "holds no model's code");
        row("arrays", readFile(BACKSTEP_TEST_DATA "/cases/programs/elman_rnn/inputs.npz"), "--inputs");
        row("cut short", modelWith("y = Neg(x)").substr(0, 30), "cut short");

        row("unknown attribute", modelWith("y = Relu <slope = 2> (x)"), "that gives 'y': the attribute 'slope' is not");
        row("attribute's type", modelWith("y = Softmax <axis = 1.5> (x)"), "'axis' has the wrong type");
        row("missing attribute", modelWith("y = Cast(x)"), "'to' is missing");
        row("missing input", modelWith("y = Add(x)"), "is missing");
        row("extra input", modelWith("y = Neg(x, x)"), "2 inputs");
        row("extra output", modelWith("y, z = Neg(x)"), "2 outputs");
        row("undefined input", modelWith("y = Neg(z)"), "nothing defines 'z'");
        row("undefined output", modelWith("z = Neg(x)"), "nothing defines 'y'");
        row("defined twice", modelWith("y = Neg(x) y = Abs(x)"), "'y' is defined twice");
        row("cycle", modelWith("y = Neg(z) z = Abs(y)"), "cycle");
        row("string input", onnxBytes("g (string[2] x) => (string[2] y) { y = Identity(x) }"), "'x' is string");
        row("float8 cast", modelWith("y = Cast <to = 17> (x)"), "float8e4m3fn is not supported");
        row("loop body", modelWith("y = Loop(c, c, x) <body = b (int64 i) => (bool c) {}>"), "takes 1 inputs");
        row("missing branch", modelWith("y = If(c) <then_branch = t () => (float x) {}>"), "'else_branch' is missing");
        row("too deep", nestedBranches(60), "nested more than 48 deep");
        row("recursion",
            onnxBytes(
                R"(g (float x) => (float y) { y = local.F(x) } <domain: "local"> F (a) => (b) { b = local.F(a) })"),
            "nested more than 48 deep");

        row("too few bytes", modelWithWeight("data_type: 1 dims: 2 raw_data: 'abcd'"), "'w': it holds 4 bytes");
        row("huge shape", modelWithWeight("data_type: 1 dims: 1000000000000 float_data: 1"), "holds 1 elements");
        row("negative size", modelWithWeight("data_type: 1 dims: -2"), "initializer 'w'");
        const std::string weight = "data_type: 7 int64_data: 1";
        row("twice", withFields(modelWithWeight(weight), "graph { initializer { name: 'w' " + weight + " } }"),
            "two initializers are named 'w'");
        row("float8", modelWithWeight("data_type: 19 dims: 1 int32_data: 1"), "float8e5m2 is not supported");
        row("absent data", modelWithExternalWeight("absent.bin"), "keep the files together");
        row("short data", modelWithExternalWeight("inside.bin", "4"), "cut short");
        row("bad offset", modelWithExternalWeight("inside.bin", "-4"), "is not a number");
        row("data above", modelWithExternalWeight("../outside.bin"), "outside the model's folder");
        row("data by full path", modelWithExternalWeight(modelFolder().parent_path() / "outside.bin"), "outside the");
        row("data by link", modelWithExternalWeight("link.bin"), "outside the model's folder");
    }
    void isRefusedWithItsNameAndTheCause()
    {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, cause);
        VERIFY_ERROR(load(bytes.toStdString()), cause);
        VERIFY_ERROR(load(bytes.toStdString()), "model.bin");
    }

    void theSoundVersionsOfThoseLoad()
    {
        QVERIFY(load(modelWithExternalWeight("inside.bin"))->findValue("w")->isParameter());
        QVERIFY(lint(*load(nestedBranches(40))).empty());
        QCOMPARE(load("\ngraph text(%x) { return %x }")->name(), std::string("text"));
    }

    void opensWithUnsupportedOperatorsMarkedAndListed()
    {
        const std::string bytes = modelWith(R"(a = Frobnicate(x) b = Frobnicate(a) d = Detach(b)
            y = If(c) <then_branch = t () => (float z) { z = vendor.Relu(d) }, else_branch = e () => (float d) {}>)");
        std::string notices;
        std::shared_ptr<const Graph> graph;
        withNotices([&](const std::string& notice) { notices += notice; }, [&] { graph = load(bytes); });
        QVERIFY2(notices.ends_with("unsupported operators: Detach, Frobnicate, vendor.Relu"), notices.c_str());
        QVERIFY(lint(*graph).empty());
        QCOMPARE(printGraph(*parseGraph(printGraph(*graph))), printGraph(*graph));
        QCOMPARE(whyUnsupported(*graph->findValue("a")->node()), "the operator Frobnicate is not supported");
        QCOMPARE(whyUnsupported(*load(modelWith("y = PRelu(x, x)", 6))->findValue("y")->node()),
                 "PRelu is not supported before opset 7");
    }

    void damageGivesAnErrorOrASoundGraph()
    {
        std::mt19937 random(1);
        int refused = 0;
        for (const char* name :
             {"programs/clipped_inner_loop", "onnx-edges/reverse_scan", "variants/lstm_activations"}) {
            const std::string whole = readFile(fmt::format(BACKSTEP_TEST_DATA "/cases/{}/model.onnx", name));
            for (int round = 0; round < 200; ++round) {
                std::string damaged = whole;
                damaged[random() % damaged.size()] = static_cast<char>(random() % 128);
                try {
                    QVERIFY(lint(*load(damaged)).empty());
                } catch (const Error&) {
                    ++refused;
                }
            }
        }
        QVERIFY(refused > 100);
    }

    void anUnknownExampleListsTheKnownOnes() { VERIFY_ERROR(loadModel("example:nothing"), "exploding_rnn"); }

private:
    std::filesystem::path modelFolder() const { return m_folder.filePath("models").toStdString(); }

    std::unique_ptr<Graph> load(const std::string& bytes) const
    {
        std::ofstream(modelFolder() / "model.bin", std::ios::binary) << bytes;
        return loadModel(modelFolder() / "model.bin");
    }

    QTemporaryDir m_folder;
};

const Registration<BrokenModelsTest> brokenModelsTest;

} // namespace backstep::test

#include "BrokenModelsTest.moc"
