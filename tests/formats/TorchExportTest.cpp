#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/torch/Importer.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Lint.h"
#include "core/runtime/Executable.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <random>

namespace backstep::test {

/// What a .pt2 file becomes. CasesTest compares the results with PyTorch's.
class TorchExportTest : public QObject {
    Q_OBJECT

    static std::string exportPath(const std::string& name) { return BACKSTEP_TEST_DATA "/cases/exports/" + name; }

    /// The archive, with `change` made to the member whose name ends so.
    static std::string withChangedMember(const std::string& name, std::string_view ending,
                                         const std::function<void(std::string&)>& change)
    {
        const std::string bytes = readFile(exportPath(name + "/model.pt2"));
        const ZipReader zip(bytes);
        std::vector<ZipMember> members;
        for (const std::string& member : zip.names()) {
            members.push_back({member, zip.read(member)});
            if (member.ends_with(ending))
                change(members.back().bytes);
        }
        return writeZip(members);
    }

    static std::string withReplacedText(std::string_view from, std::string_view to)
    {
        return withChangedMember("kalman_scan", "model.json",
                                 [&](std::string& text) { text.replace(text.find(from), from.size(), to); });
    }

private slots:
    void theSampleInputsAreTheDefaults()
    {
        const auto graph = loadModel(exportPath("newton_rows/model.pt2"));
        const NamedTensors exportedWith = readArrays(exportPath("newton_rows/inputs.npz"));
        QCOMPARE(exportedWith.size(), 2U);
        for (const auto& [name, tensor] : exportedWith) {
            QVERIFY(!graph->findValue(name)->isParameter());
            QVERIFY(sameBits(graph->findValue(name)->stored().value().tensor, tensor));
        }
    }

    void whatTheModelHoldsHasItsKeyPath()
    {
        const auto filter = loadModel(exportPath("kalman_scan/model.pt2"));
        QVERIFY(!filter->findValue("motion")->stored().value().isFrozen);
        QVERIFY(filter->findValue("noise")->stored().value().isFrozen);
        const std::vector<Dim> readings = filter->findValue("readings")->type().shape.value();
        QVERIFY(!readings[0].size && !readings[0].symbol.empty() && readings[1].size == 2);

        const auto tied = loadModel(exportPath("any_batch_decoder/model.pt2"));
        QVERIFY(tied->findValue("tokens.weight") && !tied->findValue("head.weight"));
    }

    void nodesKnowTheirModuleAndLine()
    {
        const auto graph = loadModel(exportPath("any_batch_decoder/model.pt2"));
        const Provenance& origin = graph->findNode("layer_norm")->provenance();
        QCOMPARE(origin.sourceOp, "aten::layer_norm");
        QCOMPARE(origin.modulePath, "layer.norm1");
        QCOMPARE(origin.file, "exported_models.py");
        const auto lineOf = [&](const std::string& text) {
            return QString::fromStdString(text).split('\n').value(origin.line - 1).trimmed();
        };
        QVERIFY(lineOf(graph->sources().at(origin.file)).startsWith("x = self.layer("));
        QCOMPARE(lineOf(graph->sources().at(origin.file)),
                 lineOf(readFile(BACKSTEP_TEST_DATA "/cases/exported_models.py")));
    }

    void anUnsupportedOperatorOpensAndStopsTheRun()
    {
        const std::shared_ptr<const Graph> graph = loadModel(exportPath("unsupported_operator.pt2"));
        QVERIFY(lint(*graph).empty());
        QCOMPARE(graph->findNode("linalg_ldl_solve")->input(0)->name(), "tanh");
        VERIFY_ERROR(Executable(graph, device("cpu")).run({}), "the operator aten::linalg_ldl_solve is not supported");
    }

    void damageIsNamed()
    {
        const auto cut = [](std::string& bytes) { bytes.resize(bytes.size() / 2); };
        VERIFY_ERROR(importTorch(withChangedMember("kalman_scan", "model.json", cut)),
                     "the exported program is damaged");
        VERIFY_ERROR(importTorch(withChangedMember("kalman_scan", "weight_1", cut)), "does not fit its storage");
        VERIFY_ERROR(importTorch(withReplacedText("\"major\": 8", "\"major\": 9")),
                     "version 9 of torch.export's schema");
        VERIFY_ERROR(importTorch(withReplacedText("\"arg0_1\"", "\"other\"")), "arg0_1 is not defined");
        VERIFY_ERROR(importTorch(withReplacedText(R"("sizes": [{"as_int": )", R"("sizes": [{"as_int": -)")),
                     "has the size -");
        VERIFY_ERROR(importTorch(withReplacedText("{", std::string(100'000, '['))), "nested too deeply");
    }

    /// A crash, or any exception but an Error, is the failure.
    void damagedProgramsOpenOrAreRefused()
    {
        std::mt19937 random(1);
        const auto changeDigits = [&](std::string& text) {
            for (int change = 0; change < 8; ++change) {
                if (const auto at = text.find_first_of("0123456789", random() % text.size()); at != std::string::npos)
                    text[at] = "0123456789"[random() % 10];
            }
        };
        int refused = 0;
        for (int round = 0; round < 60; ++round) {
            const std::string bytes =
                withChangedMember(round % 2 == 0 ? "newton_rows" : "writes_through_views", ".json", changeDigits);
            refused += errorOf([&] { importTorch(bytes); }) == "no error" ? 0 : 1;
        }
        QVERIFY(refused > 0);
        const std::string whole = readFile(exportPath("kalman_scan/model.pt2"));
        for (const std::size_t length : {std::size_t{40}, whole.size() / 2, whole.size() - 1})
            QVERIFY(errorOf([&] { importTorch(whole.substr(0, length)); }) != "no error");
    }
};

const Registration<TorchExportTest> torchExportTest;

} // namespace backstep::test

#include "TorchExportTest.moc"
