#include "core/base/Limits.h"
#include "core/base/Notices.h"
#include "core/debug/report/Report.h"
#include "core/formats/Recordings.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/GivenValue.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Text.h"
#include "core/ops/Recorded.h"
#include "core/project/Training.h"
#include "core/project/editing/Surgery.h"
#include "core/project/file/DebugInfoJson.h"
#include "core/project/file/Members.h"
#include "core/project/file/ProjectFile.h"
#include "core/project/file/RecordedRunJson.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class ProjectReader {
    /// Not the kind that keeps the order of keys, which takes quadratic time to read.
    using Json = nlohmann::json;
    using TensorsByName = std::map<std::string, Tensor>;

public:
    explicit ProjectReader(const Bytes& bytes) : m_zip(bytes)
    {
        // Zipping an unpacked project again puts it in a folder.
        for (const std::string& name : m_zip.names()) {
            if (!m_zip.contains(members::manifest) && name.ends_with("/" + std::string(members::manifest)))
                m_folder = name.substr(0, name.size() - members::manifest.size());
        }
        if (!m_zip.contains(m_folder + std::string(members::manifest)))
            fail("this is a zip archive, but no project: it has no {}", members::manifest);
    }

    Project read()
    {
        within("", [&] {
            const std::string manifest = text(members::manifest);
            limits::requireShallowJson(manifest);
            m_manifest = Json::parse(manifest);
        });
        requireVersion();
        if (m_manifest.contains("recording"))
            readRecording();
        else
            readGraphAndSettings();
        if (const std::vector<std::string> replayed = replayedOperators(*m_graph); !replayed.empty())
            sendNotice(fmt::format("Backstep cannot compute {}, and replays what was recorded", listNames(replayed)));
        return std::move(m_project);
    }

private:
    std::map<std::string, std::string> readSources() const
    {
        std::map<std::string, std::string> sources;
        forEach("sources",
                [&](const Json& entry) { sources[entry.at("file")] = text(entry.at("member").get<std::string>()); });
        return sources;
    }

    void readRecording()
    {
        std::string header;
        within("recording", [&] { header = m_manifest.at("recording"); });
        const std::string stem = header.substr(0, header.rfind('.'));
        recorded::ImportedRecording imported = importRecording(
            {text(header), text(stem + ".jsonl"), m_zip.open(m_folder + stem + ".safetensors"), readSources()});
        m_project.graph = m_graph = std::move(imported.graph);
        m_graph->setName("step");
        m_project.exampleInputs = std::move(imported.exampleInputs);
        m_project.options.withRespectTo = std::move(imported.withRespectTo);
        setRecordedRun(m_graph, std::move(imported.run));
    }

    void readGraphAndSettings()
    {
        m_project.graph = m_graph = parseGraph(text(members::graph), members::graph);
        const TensorsByName stored = tensorsByName(members::parameters);
        const TensorsByName constants = tensorsByName(members::constants);
        forEach("stored", [&](const Json& entry) { readStored(entry, stored); });
        forEach("constants", [&](const Json& entry) {
            nodeNamed(entry.at("node"))
                .setAttribute(entry.at("attribute").get<std::string>(), tensorNamed(entry.at("tensor"), constants));
        });
        for (auto& [file, source] : readSources())
            m_graph->setSource(file, std::move(source));
        if (m_manifest.contains("debug"))
            within("debug", [&] { decodeDebugInfo(text(m_manifest.at("debug").get<std::string>()), *m_graph); });
        readInputs();
        within("run", [&] { readRun(m_manifest.value("run", Json::object())); });
        forEach("breakpoints", [&](const Json& entry) { readBreakpoint(entry); });
        forEach("watches", [&](const Json& name) { m_project.marks.watches.insert(valueNamed(name).id()); });
        forEach("layout", [&](const Json& entry) { readLayout(entry); });
        if (m_manifest.contains("training"))
            within("training", [&] { readTraining(m_manifest.at("training")); });
        if (m_manifest.contains("recorded"))
            within("recorded", [&] { setRecordedRun(m_graph, recordedRunFromJson(m_manifest.at("recorded"))); });
    }

    /// Says where in the manifest a mistake is.
    static void within(const std::string& place, const std::function<void()>& read)
    {
        const std::string prefix = std::string(members::manifest) + (place.empty() ? "" : ", in " + place);
        try {
            read();
        } catch (const Json::exception& error) {
            const std::string_view message = error.what();
            fail("{}: {}", prefix, message.substr(message.find("] ") + 2));
        } catch (const Error& error) {
            fail("{}: {}", prefix, error.what());
        }
    }

    void forEach(const char* key, const std::function<void(const Json&)>& read) const
    {
        const auto entries = m_manifest.find(key);
        if (entries == m_manifest.end())
            return;
        if (!entries->is_array())
            fail("{}: {} must be a list", members::manifest, key);
        for (std::size_t index = 0; index < entries->size(); ++index)
            within(fmt::format("{}[{}]", key, index), [&] { read((*entries)[index]); });
    }

    /// Nothing for a key that is absent or null.
    template <typename T>
    static std::optional<T> optionalAt(const Json& object, const char* key)
    {
        const auto found = object.find(key);
        if (found == object.end() || found->is_null())
            return std::nullopt;
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
            if (!found->is_number_unsigned() || !std::in_range<T>(found->get<std::uint64_t>()))
                fail("{} must be a whole number that is neither negative nor huge", key);
        }
        return found->get<T>();
    }

    std::string text(std::string_view name) const { return m_zip.readText(m_folder + std::string(name)); }

    void requireVersion() const
    {
        int version = 0;
        within("", [&] {
            if (optionalAt<std::string>(m_manifest, "format") != members::formatName)
                fail("its format is not \"{}\"", members::formatName);
            version = optionalAt<int>(m_manifest, "version").value_or(0);
            if (version < 1)
                fail("it has no version");
        });
        if (version > projectVersion)
            fail("this is a version {} project, and this Backstep reads up to version {}; open it with a newer one",
                 version, projectVersion);
    }

    NamedTensors tensorsIn(std::string_view name) const
    {
        const Bytes bytes = m_zip.open(m_folder + std::string(name));
        try {
            return decodeSafetensors(bytes);
        } catch (const Error& error) {
            fail("{}: {}", name, error.what());
        }
    }

    TensorsByName tensorsByName(std::string_view name) const
    {
        TensorsByName tensors;
        for (NamedTensor& entry : tensorsIn(name))
            tensors.emplace(std::move(entry.name), std::move(entry.tensor));
        return tensors;
    }

    static const Tensor& tensorNamed(const std::string& name, const TensorsByName& tensors)
    {
        const auto found = tensors.find(name);
        if (found == tensors.end())
            fail("the project has no tensor '{}'", name);
        return found->second;
    }

    Node& nodeNamed(const std::string& name) const
    {
        Node* node = m_graph->findNode(name);
        if (!node)
            fail("the graph has no node '{}'", name);
        return *node;
    }

    Value& valueNamed(const std::string& name) const
    {
        Value* value = m_graph->findValue(name);
        if (!value)
            fail("the graph has no value '{}'", name);
        return *value;
    }

    Value& inputNamed(const std::string& name) const
    {
        Value* input = findModelInput(*m_graph, name);
        if (!input)
            fail("the graph has no input '{}'", name);
        return *input;
    }

    void readStored(const Json& entry, const TensorsByName& tensors)
    {
        const std::string name = entry.at("name");
        if (entry.value("example", false))
            m_project.exampleInputs.insert(inputNamed(name).id());
        inputNamed(name).setStored(
            Stored{tensorNamed(name, tensors), entry.value("parameter", false), entry.value("frozen", false)});
    }

    void readInputs()
    {
        for (const auto& [name, tensor] : tensorsIn(members::inputs)) {
            try {
                m_project.inputs.push_back({name, fitArray(tensor, name, inputNamed(name).type()).tensor});
            } catch (const Error& error) {
                fail("{}: {}", members::inputs, error.what());
            }
        }
    }

    void readRun(const Json& run)
    {
        RunOptions& options = m_project.options;
        m_project.device = run.value("device", m_project.device);
        options.loss = optionalAt<std::string>(run, "loss").value_or("");
        options.withRespectTo = optionalAt<std::vector<std::string>>(run, "wrt");
        options.memoryBudget = optionalAt<std::size_t>(run, "memory");
        options.maxTrips = optionalAt<std::int64_t>(run, "max_trips").value_or(options.maxTrips);
        options.seed = optionalAt<std::uint64_t>(run, "seed").value_or(options.seed);
        options.lossScale = optionalAt<double>(run, "loss_scale").value_or(options.lossScale);
        requireValidOptions(options, *m_graph);
    }

    static std::vector<ArrayDigest> arrayDigestsIn(const Json& entries)
    {
        std::vector<ArrayDigest> arrays;
        for (const Json& array : entries)
            arrays.push_back({array.at("name"), array.at("type"), array.at("checksum")});
        return arrays;
    }

    void readTraining(const Json& training)
    {
        TrainingOptions options{.optimizer =
                                    TrainingOptions::optimizerNamed(training.at("optimizer").get<std::string>()),
                                .rate = training.at("lr"),
                                .momentum = training.value("momentum", 0.0),
                                .weightDecay = optionalAt<double>(training, "weight_decay"),
                                .clipNorm = optionalAt<double>(training, "clip_norm"),
                                .batchSize = optionalAt<std::int64_t>(training, "batch_size"),
                                .shuffles = training.value("shuffle", true),
                                .frozen = training.value("freeze", std::vector<std::string>()),
                                .unfrozen = training.value("unfreeze", std::vector<std::string>()),
                                .criterion = TrainingOptions::criterionNamed(training.value("criterion", "none")),
                                .target = training.value("target", "")};
        options.requireValid();
        TrainingState state{.options = std::move(options),
                            .steps = optionalAt<std::int64_t>(training, "steps").value_or(0),
                            .seed = optionalAt<std::uint64_t>(training, "seed"),
                            .optimizerState = tensorsIn(members::optimizer),
                            .isAtFault = training.value("at_fault", false)};
        if (const Json model = training.value("model", Json()); !model.is_null())
            state.model = {model.at("graph"), model.at("weights")};
        if (const Json data = training.value("data", Json()); !data.is_null())
            state.data = arrayDigestsIn(data);
        if (const Json batch = training.value("batch", Json()); !batch.is_null())
            state.batch = {batch.at("rows").get<Dims>(), arrayDigestsIn(batch.at("arrays"))};
        m_project.training = std::make_shared<TrainingState>(std::move(state));
    }

    /// Null if the entry names none.
    const Node* nodeOf(const Json& entry) const
    {
        if (entry.contains("node"))
            return &nodeNamed(entry.at("node"));
        const bool isEntry = entry.contains("inputs_of");
        if (!isEntry && !entry.contains("outputs_of"))
            return nullptr;
        const Block* block = m_graph->root();
        if (const auto owner = optionalAt<std::string>(entry, isEntry ? "inputs_of" : "outputs_of")) {
            const std::vector<Block*>& blocks = nodeNamed(*owner).blocks();
            const int index = optionalAt<int>(entry, "block").value_or(0);
            if (index >= countOf(blocks))
                fail("'{}' has no block {}", *owner, index);
            block = blocks[index];
        }
        return isEntry ? block->paramNode() : block->returnNode();
    }

    void readBreakpoint(const Json& entry)
    {
        Breakpoint breakpoint;
        if (const Node* node = nodeOf(entry))
            breakpoint.node = node->id();
        breakpoint.op = entry.value("op", "");
        breakpoint.nonFinite = entry.value("nonfinite", false);
        breakpoint.isForLine = entry.value("whole_line", false);
        breakpoint.stackFrame = optionalAt<int>(entry, "stack_frame").value_or(0);
        if (!breakpoint.node && breakpoint.op.empty() && !breakpoint.nonFinite)
            fail("it does not say where to stop");
        if (const auto phase = optionalAt<std::string>(entry, "phase")) {
            breakpoint.pass = phase == passName(Pass::Forward) ? Pass::Forward : Pass::Backward;
            if (phase != passName(*breakpoint.pass))
                fail("the phase '{}' is neither forward nor backward", *phase);
        }
        breakpoint.conditionText = entry.value("condition", "");
        breakpoint.enabled = entry.value("enabled", true);
        m_project.marks.breakpoints.push_back(std::move(breakpoint));
    }

    Anchor anchorOf(const Json& entry) const
    {
        if (entry.contains("value"))
            return {Anchor::Kind::Entry, valueNamed(entry.at("value")).id()};
        const Node* node = nodeOf(entry);
        if (!node)
            fail("it names no node or value");
        if (const auto depth = optionalAt<int>(entry, "group"))
            return {Anchor::Kind::Group, node->id(), *depth};
        if (const auto position = optionalAt<int>(entry, "output"))
            return {Anchor::Kind::Exit, node->id(), *position};
        return {Anchor::Kind::Node, node->id()};
    }

    void readLayout(const Json& entry)
    {
        const Anchor anchor = anchorOf(entry);
        if (!isAnchored(anchor, *m_graph))
            fail("the block has no output {}", anchor.detail);
        if (entry.contains("x"))
            m_project.arrangement.positions[anchor] = {entry.at("x"), entry.at("y")};
        if (const auto isExpanded = optionalAt<bool>(entry, "expanded"))
            m_project.arrangement.expanded[anchor] = *isExpanded;
    }

    ZipReader m_zip;
    /// Empty, or ending in a slash.
    std::string m_folder;
    Json m_manifest;
    std::shared_ptr<Graph> m_graph;
    Project m_project;
};

} // namespace

Project decodeProject(const Bytes& bytes)
{
    if (!isZip(bytes))
        fail("{}", bytes.size() == 0 ? "the file is empty" : "this is no project, which would be a zip archive");
    Project project;
    limits::whileReading(bytes.size(), [&] { project = ProjectReader(bytes).read(); });
    return project;
}

} // namespace backstep
