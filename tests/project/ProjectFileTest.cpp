#include "core/base/Files.h"
#include "core/cpu/CpuDevice.h"
#include "core/formats/zip/Zip.h"
#include "core/project/FloatMode.h"
#include "core/project/file/Autosave.h"
#include "core/runtime/Executable.h"
#include "tests/project/Projects.h"

#include <QTemporaryDir>

#include <array>
#include <csignal>
#include <random>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace backstep::test {
namespace {

constexpr const char* versionOneFile = BACKSTEP_TEST_DATA "/projects/version-1.backstep";
constexpr const char* versionTwoFile = BACKSTEP_TEST_DATA "/projects/version-2.backstep";

/// What version-1.backstep was saved from: something of everything that the format holds.
Project fullProject()
{
    auto graph =
        parseGraph(R"(graph growth(%y0: f32[], %limit = 5.0, param %w = 2.0, frozen param %table = f64[2]{1, 2}) {
        %trips, %result = while(0, %y0) @grow {
            cond(%i, %y) { return less(%y, %limit) }
            body(%i, %y) { %next = mul(%y, %w) @step in cell at "model.py":2 return add(%i, 1), %next } }
        %total = add(%result, reduce_sum(f32[100]{0.25}, keepdims=0))
        return %trips, %total })");
    graph->setSource("model.py", "while y < limit:\n    y = y * w\n");
    const Names names{*graph};
    Project project{std::move(graph),
                    {{"y0", Tensor::scalar(1.0F)}},
                    {.loss = "total", .withRespectTo = {{"w"}}, .memoryBudget = 1 << 20, .maxTrips = 50, .seed = 7},
                    "cpu"};
    project.marks = {{{.node = names.node("step"), .pass = Pass::Forward, .conditionText = "next > 3"},
                      {.node = names.block("grow", 1), .enabled = false},
                      {.op = "mul", .pass = Pass::Backward},
                      {.nonFinite = true}},
                     {names.value("next")}};
    project.arrangement = {
        {{{Anchor::Kind::Node, names.node("step")}, {10.5, -20}},
         {{Anchor::Kind::Entry, names.value("y0")}, {1, 2}},
         {{Anchor::Kind::Exit, names.exit(1).node, 1}, {3, 4}}},
        {{{Anchor::Kind::Node, names.node("grow")}, true}, {{Anchor::Kind::Group, names.node("step"), 0}, false}}};
    return project;
}

/// The version 1 file, unpacked, changed and zipped again into `folder`. With no `from`, the member is left out.
std::string rezipped(std::string_view member, std::string_view from, std::string_view to,
                     const std::string& folder = {})
{
    const std::string bytes = readFile(versionOneFile);
    const ZipReader zip(bytes);
    std::vector<ZipMember> members;
    for (const std::string& name : zip.names()) {
        std::string contents = zip.read(name);
        if (name == member && from.empty())
            continue;
        if (name == member)
            contents.replace(contents.find(from), from.size(), to);
        members.push_back({folder + name, contents});
    }
    return writeZip(members);
}

/// The status of a process that does `work`.
int statusOfChild(const std::function<void()>& work, std::optional<int> killAfterMicroseconds = {})
{
    const pid_t child = fork();
    if (child == 0)
        _exit(errorOf(work) == "no error" ? 0 : 2);
    if (killAfterMicroseconds) {
        usleep(*killAfterMicroseconds);
        kill(child, SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

void limitFileSize(std::size_t bytes)
{
    const rlimit noCore{0, 0};
    const rlimit size{bytes, bytes};
    setrlimit(RLIMIT_CORE, &noCore);
    setrlimit(RLIMIT_FSIZE, &size);
}

} // namespace

class ProjectFileTest : public QObject {
    Q_OBJECT

private slots:

    void versionOneOpensWhole()
    {
        const Project project = openProject(versionOneFile);
        QVERIFY(encodeProject(project) == encodeProject(fullProject()));
        QCOMPARE(printGraph(*project.graph), printGraph(*fullProject().graph));
        const Names names{*project.graph};
        QCOMPARE(project.graph->sources().at("model.py"), "while y < limit:\n    y = y * w\n");
        QCOMPARE(project.arrangement.positions.at({Anchor::Kind::Node, names.node("step")}).x, 10.5);
        QVERIFY(!project.arrangement.expanded.at({Anchor::Kind::Group, names.node("step"), 0}));
        QVERIFY(project.device == "cpu" && project.options.seed == 7 && project.options.maxTrips == 50 &&
                project.options.memoryBudget == 1U << 20);

        // Three trips: total = w^3 + 25.
        Session session(project.graph, project.inputs, createCpuDevice(), project.options);
        QVERIFY(applyMarks(project.marks, session).empty());
        QVERIFY(session.watches() == std::set{names.value("next")});
        session.move(Motion::Continue);
        QCOMPARE(std::get<Tensor>(session.value(names.value("next"))).item(), 4);
        while (session.move(Motion::Continue).reason == StopReason::Breakpoint) {
        }
        QCOMPARE(std::get<Tensor>(session.gradient(names.value("w"))).item(), 12);
        QCOMPARE(std::get<Tensor>(session.value(names.value("total"))).item(), 33);
        QCOMPARE(countOf(marksOf(session).breakpoints), 4);
    }

    /// It is the first with a float type and a loss scale.
    void versionTwoOpensWhole()
    {
        Project expected = fullProject();
        expected.device = "cpu:float16";
        expected.options.lossScale = 1024;
        const Project project = openProject(versionTwoFile);
        QVERIFY(encodeProject(project) == encodeProject(expected));

        const ConvertedModel model =
            convertFloats(project.graph, resolveInputs(project, {}).tensors, floatModeOf(project));
        const auto result = Executable(model.graph, createCpuDevice(), project.options).differentiate(model.inputs);
        QVERIFY(result.loss.tensor.dtype() == DType::Float16);
        QCOMPARE(result.loss.tensor.item(), 33);
        QCOMPARE(findTensor(result.gradients, "w")->item(), 12);
    }

    void aModelIsTheSameAsAProject_data() { addCaseRows({"programs", "variants", "onnx-edges"}); }
    void aModelIsTheSameAsAProject()
    {
        QFETCH(QString, model);
        const Project original = caseProject(model);
        const Project reopened = decodeProject(encodeProject(original));
        QCOMPARE(printGraph(*reopened.graph), printGraph(*original.graph));
        QCOMPARE(differenceOf(resultsOf(reopened), resultsOf(original)), "");
    }

    void opensWhatWasZippedAgainOrHasMoreInIt()
    {
        const std::string extended =
            rezipped("project.json", "\"run\"", R"("notes": {"count": 3}, "run")", "unpacked/");
        QVERIFY(encodeProject(decodeProject(extended)) == encodeProject(fullProject()));
    }

    void aStaleConditionDisablesItsBreakpoint()
    {
        const Project project = decodeProject(rezipped("project.json", "next > 3", "gone > 3"));
        Session session(project.graph, project.inputs, createCpuDevice());
        QVERIFY(applyMarks(project.marks, session).at(0).find("'gone'") != std::string::npos);
        QVERIFY(!session.breakpoints().at(1).enabled);
    }

    void damageIsNamed_data()
    {
        QTest::addColumn<QByteArray>("bytes");
        const auto row = [](const char* message, const std::string& bytes) {
            QTest::newRow(message) << QByteArray::fromStdString(bytes);
        };
        row("the file is empty", "");
        row("this is no project", "graph() {}");
        row("cut short", readFile(versionOneFile).substr(0, 900));
        row("it has no project.json", rezipped("project.json", "", ""));
        row("parameters.safetensors", rezipped("parameters.safetensors", "", ""));
        row("this is a version 3 project", rezipped("project.json", "\"version\": 1", "\"version\": 3"));
        row("project.json: parse error at line 3", rezipped("project.json", "\"version\"", "version"));
        row("in run: seed must be a whole number", rezipped("project.json", "\"seed\": 7", "\"seed\": -7"));
        row("in run: there is no value named sum", rezipped("project.json", "\"total\"", "\"sum\""));
        row("in breakpoints[0]: the graph has no node 'step'", rezipped("graph.bir", "@step", "@other"));
        row("in layout[", rezipped("project.json", "10.5", "\"left\""));
        row("graph.bir:", rezipped("graph.bir", "while(", "while(("));
        row("inputs.safetensors: the graph has no input 'y9'", rezipped("inputs.safetensors", "y0", "y9"));
    }
    void damageIsNamed()
    {
        QFETCH(QByteArray, bytes);
        const QTemporaryDir folder;
        const std::string path = folder.filePath("damaged.backstep").toStdString();
        writeFileAtomically(path, bytes.toStdString());
        VERIFY_ERROR(openProject(path), QTest::currentDataTag());
        VERIFY_ERROR(openProject(path), "damaged.backstep: ");
    }

    void aChangedByteIsAnErrorOrHarmless()
    {
        const std::string whole = encodeProject(fullProject());
        for (std::size_t at = 0; at < whole.size(); at += 5) {
            std::string damaged = whole;
            damaged[at] = static_cast<char>(~damaged[at]);
            std::string read = whole;
            errorOf([&] { read = encodeProject(decodeProject(damaged)); });
            QVERIFY(read == whole);
        }
    }

    void aSaveThatIsCutOffLeavesTheOldFile()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("work.backstep").toStdString();
        const Project newer = fullProject();
        saveProject({}, path);
        const std::string older = readFile(path);
        for (std::size_t room = 0; room < encodeProject(newer).size(); room += 199) {
            // As on a full disk, where the write fails and the program lives on.
            const int failed = statusOfChild([&] {
                std::signal(SIGXFSZ, SIG_IGN);
                limitFileSize(room);
                saveProject(newer, path);
            });
            QCOMPARE(WEXITSTATUS(failed), 2);
            const int killed = statusOfChild([&] {
                limitFileSize(room);
                saveProject(newer, path);
            });
            QCOMPARE(WTERMSIG(killed), SIGXFSZ);
            QVERIFY(readFile(path) == older);
        }
    }

    void aSaveKilledAtAnyMomentLeavesOneProjectOrTheOther()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("work.backstep").toStdString();
        const std::array projects{Project(), fullProject()};
        saveProject(projects[0], path);
        std::mt19937 random(3);
        for (int round = 0; round < 40; ++round) {
            const auto saveForEver = [&] {
                for (std::size_t count = 0;; ++count)
                    saveProject(projects[count % 2], path);
            };
            QCOMPARE(WTERMSIG(statusOfChild(saveForEver, random() % 20'000)), SIGKILL);
            const std::string found = encodeProject(openProject(path));
            QVERIFY(found == encodeProject(projects[0]) || found == encodeProject(projects[1]));
        }
    }

    void onlyACrashLeavesWorkToRecover()
    {
        const QTemporaryDir parent;
        const std::filesystem::path folder = parent.filePath("recovery").toStdString();
        QVERIFY(findRecoverable(folder).empty());
        {
            Autosave open(folder);
            open.save({}, "");
            statusOfChild([&] {
                Autosave doomed(folder);
                doomed.save({}, "first.onnx");
                doomed.save(fullProject(), "growth.backstep");
                raise(SIGKILL);
            });
            QCOMPARE(countOf(findRecoverable(folder)), 1);
        }
        const Recoverable copy = findRecoverable(folder).at(0);
        QCOMPARE(copy.source, "growth.backstep");
        QVERIFY(encodeProject(openProject(copy.file)) == encodeProject(fullProject()));
        discardRecoverable(copy);
        QVERIFY(std::filesystem::is_empty(folder));
    }
};

const Registration<ProjectFileTest> projectFileTest;

} // namespace backstep::test

#include "ProjectFileTest.moc"
