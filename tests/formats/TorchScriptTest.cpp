#include "core/base/Files.h"
#include "core/debug/report/SourceLines.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/Inputs.h"
#include "core/formats/arrays/Parameters.h"
#include "core/formats/arrays/pickle/Archive.h"
#include "core/formats/arrays/pickle/Storage.h"
#include "core/formats/torch/Importer.h"
#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "core/prompt/Interpreter.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Counters.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <random>

namespace backstep::test {
namespace {

std::string torchFile(const std::string& name)
{
    return BACKSTEP_TEST_DATA "/torch/" + name + ".pt";
}

std::string caseFile(const std::string& path)
{
    return BACKSTEP_TEST_DATA "/cases/" + path;
}

/// The number of the line of scripted_models.py that holds `text`.
int lineHolding(std::string_view text)
{
    const std::string source = readFile(caseFile("scripted_models.py"));
    return 1 + static_cast<int>(std::ranges::count(source.substr(0, source.find(text)), '\n'));
}

std::vector<const Node*> nodesWithOp(const Graph& graph, std::string_view op)
{
    std::vector<const Node*> nodes;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op)
            nodes.push_back(&node);
    });
    return nodes;
}

NamedTensors runWith(const std::shared_ptr<const Graph>& graph, const std::vector<std::string>& assignments)
{
    return Executable(graph, device("cpu")).run(resolveInputs(*graph, {.assignments = assignments}).tensors);
}

/// guarded.pt on a batch whose second row has a negative number.
struct GuardedSession {
    std::shared_ptr<const Graph> graph = loadModel(torchFile("guarded"));
    Session session{graph, resolveInputs(*graph, {.files = {torchFile("batch")}}).tensors, device("cpu"), {}};
    Interpreter interpreter{session};

    QString say(const std::string& line) { return QString::fromStdString(interpreter.execute(line).text.plain()); }
    /// "forward 0" for each stop until the end.
    QStringList stops()
    {
        QStringList places;
        while (interpreter.execute("continue").json.find(R"("stop":"breakpoint")") != std::string::npos) {
            const Place place = session.place();
            places
                << QString("%1 %2").arg(place.pass == Pass::Forward ? "forward" : "backward").arg(place.trips().at(0));
        }
        return places;
    }
};

std::vector<ZipMember> membersOf(const std::string& zip)
{
    const ZipReader archive(zip);
    std::vector<ZipMember> members;
    for (const std::string& name : archive.names())
        members.push_back({name, archive.read(name)});
    return members;
}

/// A broken file may still be a model, but must never be an unsound one.
void importOrRefuse(std::string_view bytes)
{
    std::unique_ptr<Graph> graph;
    errorOf([&] { graph = importTorch(bytes); });
    if (graph)
        QVERIFY2(lint(*graph).empty(), printGraph(*graph).c_str());
}

} // namespace

class TorchScriptTest : public QObject {
    Q_OBJECT

private slots:
    void aForLoopIsCountedAndKeepsItsNames()
    {
        for (const char* file : {"programs/elman_rnn/model.pt", "programs/sinkhorn/model.ir"}) {
            const auto graph = loadModel(caseFile(file));
            const Node& loop = *nodesWithOp(*graph, op::While).at(0);
            QCOMPARE(loop.inputs().size(), 3);
            QVERIFY(asCounterTest(loop, *loop.blocks()[0]->outputs()[0]->node()));
        }
        const auto graph = loadModel(caseFile("programs/elman_rnn/model.pt"));
        for (const char* name : {"t", "h", "outputs"})
            QVERIFY2(graph->findValue(name) && graph->findValue(name)->isBlockInput(), name);
        QVERIFY(graph->findValue("w_rec")->isParameter());
    }

    void submodulesAreNamedBlocksAndDeadBranchesAreGone()
    {
        const auto graph = loadModel(caseFile("programs/conv_net/model.pt"));
        QCOMPARE(graph->findNode("features")->op(), op::Call);
        QCOMPARE(graph->findNode("features.0")->op(), "conv");
        QVERIFY(nodesWithOp(*graph, op::If).empty());
        QVERIFY(nodesWithOp(*graph, "dropout").empty());
        QVERIFY(graph->findValue("features.1.running_mean")->stored()->isFrozen);
        QVERIFY(!graph->findValue("features.1.weight")->stored()->isFrozen);
    }

    void aWriteToARowCostsOnlyTheRow()
    {
        const auto graph = loadModel(caseFile("programs/gru_slice_assign/model.pt"));
        const Value* out = graph->findValue("out");
        QVERIFY(out->isBlockInput());
        const Node& write = *out->node()->block()->outputs()[out->position()]->node();
        QCOMPARE(write.op(), "set_slice");
        QCOMPARE(write.input(0), out);
    }

    void tiedWeightsAreOneParameter()
    {
        const auto graph = loadModel(caseFile("torchscript/stacked_layers/model.pt"));
        QVERIFY(graph->findValue("embed.weight"));
        QVERIFY(!graph->findValue("head.weight"));
    }

    void nodesPointAtTheUsersOwnLines()
    {
        const auto graph = loadModel(torchFile("guarded"));
        const int line = lineHolding("h1 = self.halve");
        const Provenance& origin = graph->findNode("cell")->provenance();
        QCOMPARE(origin.location(), fmt::format("scripted_models.py:{}", line));
        QCOMPARE(graph->findValue("h1")->node()->provenance().line, lineHolding("return value / 2"));
        const auto linesOf = [](const std::string& text) { return QString::fromStdString(text).split('\n'); };
        QCOMPARE(linesOf(graph->sources().at(origin.file)).at(line - 1),
                 linesOf(readFile(caseFile("scripted_models.py"))).at(line - 1));

        const auto traced = loadModel(caseFile("torchscript/traced_recurrence/model.traced.pt"));
        QCOMPARE(traced->findNode("cell")->provenance().line, lineHolding("x[t] * 0.5 + offset"));
    }

    void aBreakpointOnALineStopsOncePerVisitInBothPasses()
    {
        GuardedSession once;
        const std::string line = fmt::format("scripted_models.py:{}", lineHolding("h = torch.sqrt(h1"));
        QCOMPARE(once.say("break " + line), QString::fromStdString("Breakpoint 1 at " + line + '\n'));
        QCOMPARE(once.stops(), QStringList({"forward 0", "forward 1", "backward 1", "backward 0"}));

        GuardedSession twice;
        twice.say(fmt::format("break scripted_models.py:{} if trip == 1", lineHolding("return value / 2")));
        // Nothing lies between the two calls, so they are one visit.
        QCOMPARE(twice.stops(), QStringList{"forward 1"});
        const auto thrice = loadModel(caseFile("torchscript/traced_recurrence/model.traced.pt"));
        const Breakpoint decay = breakpointAtLine(*thrice, "scripted_models.py", lineHolding("0.9 * torch.sin(h)"));
        QCOMPARE(lineEnds(*thrice, lineOf(*thrice, decay), Pass::Forward).size(), 3);
        QVERIFY(twice.say("break scripted_models.py:1").contains("try line"));
        QVERIFY(twice.say("break models.py:1").contains("the files are scripted_models.py"));
    }

    void whereAndFindingsQuoteTheLine()
    {
        GuardedSession debugger;
        const QString line = "h = torch.sqrt(h1 * 0 + x[t])";
        QVERIFY(debugger.say("diagnose").contains(line));
        debugger.say("break nonfinite");
        debugger.say("continue");
        QVERIFY(debugger.say("where").contains(line));
    }

    void aLiveRaiseStopsTheRunWithItsMessage()
    {
        const std::shared_ptr<const Graph> graph = loadModel(torchFile("guarded"));
        QCOMPARE(runWith(graph, {"x=[[4.0,9.0]]"})[0].tensor.toDoubles(), (std::vector<double>{2, 3}));
        VERIFY_ERROR(runWith(graph, {"x=[[4.0,9.0],[101.0,0.0]]"}), "ValueError: reading 1 is out of range");
        VERIFY_ERROR(runWith(loadModel(caseFile("programs/rnn_modules/model.pt")), {"x=zeros(2,5,4)"}),
                     "must be equal to input_size. Expected 3, got 4");
    }

    void anUnsupportedOperatorOpensAndStopsTheRun()
    {
        const std::shared_ptr<const Graph> graph = loadModel(torchFile("unknown_operator"));
        QCOMPARE(nodesWithOp(*graph, "aten::special_airy_ai").size(), 1);
        VERIFY_ERROR(runWith(graph, {"x=[1.0]"}), "special_airy_ai");
    }

    void aliasingThatCannotBeProvedIsRefused_data()
    {
        QTest::addColumn<QString>("message");
        QTest::newRow("written_after_a_branch") << "'x' is read after `add_` at scripted_models.py:";
        QTest::newRow("written_after_reshape") << "'y' is read after `zero_`";
        QTest::newRow("written_after_append") << "is read after `add_`";
        QTest::newRow("written_on_the_next_trip") << "'b' is read after `add_`";
        QTest::newRow("appended_after_a_branch") << "'first' is read after `append`";
    }
    void aliasingThatCannotBeProvedIsRefused()
    {
        QFETCH(QString, message);
        VERIFY_ERROR(loadModel(torchFile(QTest::currentDataTag())), message);
    }

    void printedIrMayComeFromAnyEditor()
    {
        const std::string clean = readFile(caseFile("programs/sinkhorn/model.ir"));
        const std::string edited =
            "\xef\xbb\xbf\n" + QString::fromStdString(clean).replace("\n", "  \r\n").toStdString();
        QCOMPARE(printGraph(*importTorch(edited)), printGraph(*importTorch(clean)));
    }

    void aFileWithoutCodeSaysWhatItHolds()
    {
        VERIFY_ERROR(loadModel(torchFile("state_dict")), "only a state dict");
        VERIFY_ERROR(loadModel(torchFile("checkpoint")), "a checkpoint dict");
        VERIFY_ERROR(loadModel(torchFile("pickled_module")),
                     "pickled Python module or object (scripted_models.Guarded)");
        for (const char* name : {"state_dict", "checkpoint", "pickled_module"})
            VERIFY_ERROR(loadModel(torchFile(name)), "torch.jit.save(torch.jit.script(model)");
    }

    void parametersLoadByKeyPath()
    {
        const auto graph = loadModel(torchFile("guarded"));
        for (const std::string& file :
             {torchFile("state_dict"), torchFile("checkpoint"), torchFile("two_models") + ":average"}) {
            const ResolvedInputs given =
                resolveInputs(*graph, {.files = {torchFile("arguments")}, .parameterFiles = {file}});
            QCOMPARE(findTensor(given.tensors, "cell.weight")->toDoubles(), (std::vector<double>{1, 3, 2, 4}));
            QCOMPARE(findTensor(given.tensors, "cell.bias")->toDoubles(), (std::vector<double>{5, 6}));
            QCOMPARE(findTensor(given.tensors, "x")->toDoubles(), (std::vector<double>{4, 9}));
            QVERIFY(given.notices.empty());
        }
    }

    void parametersThatDoNotFitAreListed()
    {
        const auto graph = loadModel(torchFile("guarded"));
        const LoadedParameters partial = readParameters(*graph, torchFile("other_keys"));
        QCOMPARE(partial.tensors.size(), 1);
        QVERIFY(partial.notices.at(0).find("lacks cell.bias") != std::string::npos);
        QVERIFY(partial.notices.at(1).find("has head.weight") != std::string::npos);
        VERIFY_ERROR(readParameters(*graph, torchFile("other_shapes")),
                     "cell.weight is [3,2] in the file and [2,2] in the model\n  cell.bias is [3] in the file");
        VERIFY_ERROR(readParameters(*graph, torchFile("two_models")), "more than once, under average, model");
        VERIFY_ERROR(readParameters(*graph, torchFile("batch")), "The model has: cell.weight, cell.bias");
        VERIFY_ERROR(readParameters(*graph, torchFile("pickled_module")), "'scripted_models.Guarded'");
    }

    void picklesAreDataAlone()
    {
        VERIFY_ERROR(torch::Pickle("\x80\x02"
                                   "cbuiltins\nprint\n)R.",
                                   {}),
                     "'builtins.print'");
        VERIFY_ERROR(torch::Pickle("\x80\x02X\xff\xff\xff\x7f.", {}), "cut short");
        const Tensor storage = Tensor::full(DType::Float32, {6}, 0);
        QCOMPARE(torch::viewOfStorage(storage, 1, {2, 2}, {3, 1}).count(), 4);
        VERIFY_ERROR(torch::viewOfStorage(storage, 2, {2, 2}, {3, 1}), "does not fit its storage");
        VERIFY_ERROR(torch::viewOfStorage(storage, 5, {2}, {-1}), "does not fit its storage");
        VERIFY_ERROR(torch::viewOfStorage(storage, 0, {5}, {std::int64_t{1} << 62}), "does not fit its storage");
        VERIFY_ERROR(torch::viewOfStorage(storage, 0, {1 << 20, 1 << 20}, {0, 0}), "does not fit its storage");
    }

    void aMethodIsPickedByName()
    {
        const std::string archive = writeZip({{"m/data.pkl", std::string("\x80\x02") + "c__torch__\nM\n)\x81}b."},
                                              {"m/constants.pkl", "\x80\x02)."},
                                              {"m/code/__torch__.py", "class M(Module):\n"
                                                                      "  def forward(self, x: Tensor):\n"
                                                                      "    return torch.neg(x)\n"
                                                                      "  def encode(self, x: Tensor):\n"
                                                                      "    return torch.tanh(x)\n"}});
        QCOMPARE(importTorch(archive)->root()->nodes().front()->op(), std::string("neg"));
        QCOMPARE(importTorch(archive, "encode")->root()->nodes().front()->op(), std::string("tanh"));
        VERIFY_ERROR(importTorch(archive, "decode"), "--method takes: encode, forward");
    }

    void endlessCodeEndsInAnError()
    {
        const auto archiveWith = [](const std::string& body) {
            return writeZip({{"m/data.pkl", "\x80\x02"
                                            "c__torch__\nM\n)\x81}b."},
                             {"m/constants.pkl", "\x80\x02)."},
                             {"m/code/__torch__.py", "class M(Module):\n  def forward(self, x: Tensor):\n" + body}});
        };
        QCOMPARE(importTorch(archiveWith("    return torch.neg(x)\n"))->root()->nodes().size(), 1);
        VERIFY_ERROR(importTorch(archiveWith("    return (self).forward(x)\n")), "nested too deeply");
        VERIFY_ERROR(importTorch(archiveWith("    return " + std::string(9999, '('))), "less nesting");
        VERIFY_ERROR(importTorch(archiveWith("    a = [x]\n    torch.append(a, a)\n    return a\n")),
                     "nested too deeply");
        std::string doubling;
        for (int count = 0; count < 60; ++count)
            doubling += "    x = (x, x)\n";
        VERIFY_ERROR(importTorch(archiveWith(doubling)), "too large");
    }

    void cutOrCorruptedFilesEndInAnError()
    {
        std::mt19937 random(1);
        const auto isRefused = [](const std::string& bytes) {
            return errorOf([&] { importTorch(bytes); }) != "no error";
        };
        const std::string text = readFile(caseFile("torchscript/bisection/model.ir"));
        const std::string whole = readFile(torchFile("guarded"));
        QVERIFY(!isRefused(text) && !isRefused(whole));
        std::vector<ZipMember> members = membersOf(whole);
        std::string& member =
            std::ranges::find_if(members, [](const ZipMember& one) { return one.name.ends_with("/data.pkl"); })->bytes;
        const std::string pickle = member;
        // PyTorch stores the pickle uncompressed, so the archive's checksum is all that guards it.
        const std::string stored = writeZip(members);
        const std::size_t start = stored.find(pickle);
        QVERIFY(start != std::string::npos && !isRefused(stored));
        for (int round = 0; round < 50; ++round) {
            const std::string cutText = text.substr(0, random() % text.rfind("return"));
            QVERIFY2(isRefused(cutText), cutText.c_str());
            QVERIFY(isRefused(whole.substr(0, random() % whole.size())));
            member = pickle.substr(0, random() % pickle.size());
            QVERIFY(isRefused(writeZip(members)));
            std::string flipped = stored;
            flipped[start + random() % pickle.size()] ^= 1;
            QVERIFY(isRefused(flipped));
        }
    }

    void randomDamageGivesASoundGraphOrAnError()
    {
        std::mt19937 random(1);
        const auto corrupted = [&](std::string bytes) {
            if (random() % 4 == 0)
                return bytes.substr(0, random() % bytes.size());
            const char borrowed = bytes[random() % bytes.size()];
            bytes[random() % bytes.size()] = borrowed;
            return bytes;
        };
        const std::string text = readFile(caseFile("torchscript/bisection/model.ir"));
        const std::string whole = readFile(torchFile("guarded"));
        const std::vector<ZipMember> members = membersOf(whole);
        for (int round = 0; round < 150; ++round) {
            std::vector<ZipMember> damaged = members;
            std::string& bytes = damaged[random() % damaged.size()].bytes;
            bytes = corrupted(bytes);
            importOrRefuse(writeZip(damaged));
            importOrRefuse(corrupted(whole));
            importOrRefuse(corrupted(text));
        }
    }
};

const Registration<TorchScriptTest> torchScriptTest;

} // namespace backstep::test

#include "TorchScriptTest.moc"
