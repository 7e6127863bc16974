#include "tests/fuzz/Readers.h"

#include "core/base/Limits.h"
#include "core/cpu/CpuDevice.h"
#include "core/debug/language/Condition.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Csv.h"
#include "core/formats/arrays/Shards.h"
#include "core/formats/onnx/Importer.h"
#include "core/formats/tensorflow/Importer.h"
#include "core/formats/torch/Importer.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Text.h"
#include "core/project/file/ProjectFile.h"
#include "core/prompt/Interpreter.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Inference.h"

#include <sstream>

namespace backstep::test {
namespace {

/// Checksums would keep every change from the members' readers, so an archive may be given unpacked: each member
/// as "\n#member NAME\n" and its bytes.
std::string packed(std::string_view bytes)
{
    constexpr std::string_view mark = "\n#member ";
    if (!bytes.starts_with(mark))
        return std::string(bytes);
    std::vector<ZipMember> members;
    for (std::size_t start = 0; start < bytes.size();) {
        start += mark.size();
        const std::string_view entry = bytes.substr(start, bytes.find(mark, start) - start);
        const std::string_view name = entry.substr(0, entry.find('\n'));
        members.push_back({std::string(name), std::string(entry.substr(std::min(name.size() + 1, entry.size())))});
        start += entry.size();
    }
    return writeZip(members);
}

/// What opens must be sound, and must open again once it is saved.
void requireSound(const Graph& graph)
{
    if (const std::vector<Problem> problems = lint(graph); !problems.empty())
        throw std::logic_error("the graph is unsound: " + problems.front().message);
    const std::string text = printGraph(graph, {.elideAbove = 256});
    try {
        if (text.find("{...}") == std::string::npos)
            parseGraph(text);
    } catch (const TextError& error) {
        throw std::logic_error(fmt::format("the graph's own text is refused: {}\n{}", error.what(), text));
    }
}

void readTorch(std::string_view bytes)
{
    const std::string file = packed(bytes);
    if (!isTorchFile(file))
        fail("this is no file of PyTorch's");
    requireSound(*importTorch(file));
}

void readTensorFlow(std::string_view bytes)
{
    if (!isTensorFlow(bytes))
        fail("this is no file of TensorFlow's");
    requireSound(*importTensorFlow(bytes));
}

/// The index of the variables, their shard and saved_model.pb, with a mark between them.
void readSavedModelFiles(std::string_view bytes)
{
    const auto takeFile = [&bytes] {
        constexpr std::string_view mark = "\n#file\n";
        const std::string_view file = bytes.substr(0, bytes.find(mark));
        bytes.remove_prefix(std::min(file.size() + mark.size(), bytes.size()));
        return file;
    };
    const std::string_view index = takeFile();
    const std::string_view shard = takeFile();
    const auto open = [&](const std::string& name) { return Bytes(name.ends_with(".index") ? index : shard); };
    requireSound(*importSavedModel(bytes, open));
}

void readProject(std::string_view bytes)
{
    const Project project = decodeProject(packed(bytes));
    requireSound(*project.graph);
    encodeProject(project);
}

const std::shared_ptr<Device>& oneThread()
{
    static const std::shared_ptr<Device> device = createCpuDevice(1);
    return device;
}

/// An empty tensor may be a window too, and a window costs by its length.
void requireSmall(DimsRef sizes)
{
    constexpr std::int64_t most = 4096;
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size > most; }) || elementCount(sizes) > most)
        fail("it is too large to run");
}

/// A program may ask for any amount of work, so only those with small values and windows are run.
void runGraph(std::string_view text)
{
    const std::shared_ptr<const Graph> graph = parseGraph(text);
    for (const Type& type : inferTypes(*graph, {}, *oneThread()).types)
        requireSmall(type.sizes().value_or(Dims()));
    forEachNode(*graph->root(), [](const Node& node) {
        const auto window = node.attributes().find("kernel_shape");
        if (window != node.attributes().end() && std::holds_alternative<Dims>(window->second))
            requireSmall(std::get<Dims>(window->second));
    });
    const NamedTensors inputs = resolveInputs(*graph, {}).tensors;
    Executable executable(graph, oneThread(), {.maxTrips = 12});
    executable.run(inputs);
    executable.differentiate(inputs);
}

constexpr std::string_view debuggedProgram = R"(
graph debugged(%xs = f32[2,3]{1, 2, 3, -4, 0, 6}, param %w = 2.0, %none = f32[0]{}) {
    %n, %y, %ys = while(0, 1.0, list()) @outer {
        cond(%i, %h, %hs) { return less(%i, 2) }
        body(%i, %h, %hs) {
            %x = gather(%xs, %i) at "model.py":3
            %m, %g = while(0, %h) @inner {
                cond(%j, %k) { return less(%j, 2) }
                body(%j, %k) { return add(%j, 1), mul(%k, %w) }
            }
            %r = if(less(%i, 1)) @choice { then { return %x } else { return sqrt(%x) } }
            return add(%i, 1), add(%g, reduce_sum(%r, keepdims=0)), list_insert(%hs, %r)
        }
    }
    return %y, %ys
})";

std::unique_ptr<Session> startSession()
{
    static const std::shared_ptr<const Graph> graph = parseGraph(debuggedProgram);
    return std::make_unique<Session>(graph, NamedTensors(), oneThread(), RunOptions{.maxTrips = 12});
}

void requireDone(const Reply& reply)
{
    if (reply.failed)
        fail("{}", reply.text.plain());
}

void readExpression(std::string_view text)
{
    static const std::unique_ptr<Session> session = [] {
        auto started = startSession();
        requireDone(Interpreter(*started).execute("goto grad r@1"));
        return started;
    }();
    Breakpoint breakpoint;
    requireDone(Interpreter(*session).execute("print " + std::string(text)));
    setCondition(breakpoint, session->graph(), text);
}

/// Goes on after a refusal, as the prompt does, and ends as its last line does.
void readCommands(std::string_view text)
{
    const std::unique_ptr<Session> session = startSession();
    Interpreter interpreter(*session);
    Reply reply;
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
        completeCommand(session->graph(), line);
        // `save` writes any file, and `set` reads one.
        if (line.find("sa") == std::string::npos && line.find('/') == std::string::npos)
            reply = interpreter.execute(line);
    }
    requireDone(reply);
}

/// What is typed into a field, or after --input NAME=.
void readValue(std::string_view bytes)
{
    const std::string_view text = bytes.substr(std::min<std::size_t>(1, bytes.size()));
    if (bytes.starts_with('t'))
        parseType(text);
    else if (bytes.starts_with('a'))
        parseAttribute(text);
    else if (bytes.starts_with('e'))
        parseTensor(text);
    else if (bytes.starts_with('s'))
        parseExcerpt(text, {.mayRead = [](const std::string&) { return true; }});
    else if (text.find('/') == std::string_view::npos)
        parseValue(text, "x", {});
}

/// A graph, or after '@' a value.
void readGraphText(std::string_view text)
{
    if (text.starts_with('@'))
        readValue(text.substr(1));
    else
        requireSound(*parseGraph(text));
}

void readNumpy(std::string_view bytes)
{
    if (const std::string file = packed(bytes); isZip(file))
        decodeNpz(file);
    else
        decodeNpy(file);
}

} // namespace

std::string Reader::refusalOf(std::string_view bytes) const
{
    try {
        limits::whileReading(bytes.size(), [&] { read(bytes); });
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

std::span<const Reader> readers()
{
    static const std::vector<Reader> table{
        {"project", readProject},
        {"graph", readGraphText},
        {"numpy", readNumpy},
        {"safetensors", [](std::string_view bytes) { decodeSafetensors(bytes); }},
        {"csv",
         [](std::string_view bytes) {
             const CsvTable csv = parseCsv(bytes);
             csv.numbers(csv.columns);
         }},
        {"shard-index", [](std::string_view bytes) { parseShardIndex(std::string(bytes)); }},
        {"pickle", [](std::string_view bytes) { decodeTorchTensors(packed(bytes), "x"); }},
        {"torchscript", readTorch},
        {"torch-export", readTorch},
        {"onnx", [](std::string_view bytes) { requireSound(*importOnnx(bytes, {})); }, Reader::Syntax::Protobuf},
        {"tensorflow", readTensorFlow, Reader::Syntax::Protobuf},
        {"saved-model", readSavedModelFiles},
        {"debugger",
         [](std::string_view bytes) {
             bytes.starts_with('=') ? readExpression(bytes.substr(1)) : readCommands(bytes);
         }},
        {"engine", runGraph},
    };
    return table;
}

const Reader& readerNamed(std::string_view name)
{
    const std::span<const Reader> all = readers();
    const auto found = std::ranges::find(all, name, &Reader::name);
    if (found == all.end())
        fail("there is no reader '{}'", name);
    return *found;
}

} // namespace backstep::test
