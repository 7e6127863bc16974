#include "core/debug/report/Report.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/zip/Zip.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"
#include "core/project/Training.h"
#include "core/project/file/DebugInfoJson.h"
#include "core/project/file/Members.h"
#include "core/project/file/ProjectFile.h"
#include "core/project/file/RecordedRunJson.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class ProjectWriter {

public:
    explicit ProjectWriter(const Project& project) : m_project(project), m_graph(project.graph->clone()) {}

    std::string write()
    {
        Json manifest{{"format", members::formatName}, {"version", projectVersion}};
        manifest["stored"] = takeStored();
        manifest["constants"] = takeConstants();
        add(members::inputs, m_project.inputs);
        manifest["sources"] = addSources();
        if (std::optional<std::string> debugInfo = encodeDebugInfo(*m_graph)) {
            m_members.push_back({std::string(members::debugInfo), std::move(*debugInfo), true});
            manifest["debug"] = members::debugInfo;
        }
        manifest["run"] = describeRun();
        manifest["breakpoints"] = describeBreakpoints();
        manifest["watches"] = describeWatches();
        manifest["layout"] = describeLayout();
        if (m_project.training)
            manifest["training"] = addTraining(*m_project.training);
        if (const RecordedRun* recorded = recordedRunOf(*m_project.graph))
            manifest["recorded"] = recordedRunToJson(*recorded);
        m_members.insert(m_members.begin(), {std::string(members::graph), printGraph(*m_graph), true});
        try {
            m_members.insert(m_members.begin(), {std::string(members::manifest), manifest.dump(2) + "\n", true});
        } catch (const Json::type_error&) {
            fail("a name in the model is not valid UTF-8");
        }
        return writeZip(m_members);
    }

private:
    /// Larger constants would make the text slow to read, for people and for us.
    static constexpr std::int64_t largestInText = 64;

    void add(std::string_view member, const NamedTensors& tensors)
    {
        m_members.push_back({std::string(member), encodeSafetensors(tensors)});
    }

    Json takeStored()
    {
        Json entries = Json::array();
        NamedTensors tensors;
        for (Value* input : m_graph->root()->inputs()) {
            if (const std::optional<Stored>& stored = input->stored()) {
                entries.push_back(
                    {{"name", input->name()}, {"parameter", stored->isParameter}, {"frozen", stored->isFrozen}});
                if (m_project.exampleInputs.contains(input->id()))
                    entries.back()["example"] = true;
                tensors.push_back({input->name(), stored->tensor});
                input->setStored({});
            }
        }
        add(members::parameters, tensors);
        return entries;
    }

    Json takeConstants()
    {
        Json entries = Json::array();
        NamedTensors tensors;
        forEachNode(*m_graph->root(), [&](Node& node) {
            for (const auto& [name, attribute] : m_project.graph->node(node.id())->attributes()) {
                const auto* tensor = std::get_if<Tensor>(&attribute);
                if (!tensor || tensor->count() <= largestInText)
                    continue;
                tensors.push_back({std::to_string(tensors.size()), *tensor});
                entries.push_back({{"node", node.name()}, {"attribute", name}, {"tensor", tensors.back().name}});
                node.removeAttribute(name);
            }
        });
        add(members::constants, tensors);
        return entries;
    }

    Json addSources()
    {
        Json entries = Json::array();
        for (const auto& [file, text] : m_graph->sources()) {
            // A source's own name may be any path, which has no place in an archive.
            m_members.push_back({fmt::format("sources/{}.txt", entries.size()), text, true});
            entries.push_back({{"file", file}, {"member", m_members.back().name}});
        }
        return entries;
    }

    Json describeRun() const
    {
        const RunOptions& options = m_project.options;
        return {{"device", m_project.device},
                {"loss", options.loss.empty() ? Json() : Json(options.loss)},
                {"wrt", options.withRespectTo ? Json(*options.withRespectTo) : Json()},
                {"memory", options.memoryBudget ? Json(*options.memoryBudget) : Json()},
                {"max_trips", options.maxTrips},
                {"seed", options.seed},
                {"loss_scale", options.lossScale}};
    }

    static Json describeArrays(const std::vector<ArrayDigest>& arrays)
    {
        Json entries = Json::array();
        for (const auto& [name, type, checksum] : arrays)
            entries.push_back({{"name", name}, {"type", type}, {"checksum", checksum}});
        return entries;
    }

    Json addTraining(const TrainingState& state)
    {
        const TrainingOptions& options = state.options;
        add(members::optimizer, state.optimizerState);
        const Json batch =
            state.batch ? Json{{"rows", state.batch->rows}, {"arrays", describeArrays(state.batch->arrays)}} : Json();
        return {
            {"steps", state.steps},
            {"seed", state.seed ? Json(*state.seed) : Json()},
            {"optimizer", TrainingOptions::optimizerNames.at(static_cast<std::size_t>(options.optimizer))},
            {"lr", options.rate},
            {"momentum", options.momentum},
            {"weight_decay", options.weightDecay ? Json(*options.weightDecay) : Json()},
            {"clip_norm", options.clipNorm ? Json(*options.clipNorm) : Json()},
            {"batch_size", options.batchSize ? Json(*options.batchSize) : Json()},
            {"shuffle", options.shuffles},
            {"freeze", options.frozen},
            {"unfreeze", options.unfrozen},
            {"criterion", TrainingOptions::criterionNames.at(static_cast<std::size_t>(options.criterion))},
            {"target", options.target},
            {"model", state.model ? Json{{"graph", state.model->graph}, {"weights", state.model->weights}} : Json()},
            {"data", state.data ? describeArrays(*state.data) : Json()},
            {"batch", batch},
            {"at_fault", state.isAtFault}};
    }

    /// The names of hidden nodes do not last, so those are given by their block.
    static Json describeNode(const Node& node)
    {
        if (!isHidden(node))
            return {{"node", node.name()}};
        const Block* block = node.block();
        const Node* owner = block->owner();
        return {{&node == block->paramNode() ? "inputs_of" : "outputs_of", owner ? Json(owner->name()) : Json()},
                {"block", owner && owner->blocks().front() != block ? 1 : 0}};
    }

    Json describeBreakpoints() const
    {
        Json entries = Json::array();
        for (const Breakpoint& breakpoint : m_project.marks.breakpoints) {
            if (breakpoint.node && !m_graph->node(*breakpoint.node))
                continue;
            Json entry = breakpoint.node ? describeNode(*m_graph->node(*breakpoint.node)) : Json::object();
            if (!breakpoint.op.empty())
                entry["op"] = breakpoint.op;
            if (breakpoint.nonFinite)
                entry["nonfinite"] = true;
            if (breakpoint.isForLine)
                entry["whole_line"] = true;
            if (breakpoint.stackFrame > 0)
                entry["stack_frame"] = breakpoint.stackFrame;
            if (breakpoint.pass)
                entry["phase"] = passName(*breakpoint.pass);
            if (!breakpoint.conditionText.empty())
                entry["condition"] = breakpoint.conditionText;
            entry["enabled"] = breakpoint.enabled;
            entries.push_back(std::move(entry));
        }
        return entries;
    }

    Json describeWatches() const
    {
        std::set<std::string> names;
        for (const ValueId id : m_project.marks.watches) {
            if (const Value* value = m_graph->value(id))
                names.insert(value->name());
        }
        return names;
    }

    Json describeAnchor(const Anchor& anchor) const
    {
        if (anchor.kind == Anchor::Kind::Entry)
            return {{"value", m_graph->value(anchor.id)->name()}};
        Json entry = describeNode(*m_graph->node(anchor.id));
        if (anchor.kind != Anchor::Kind::Node)
            entry[anchor.kind == Anchor::Kind::Group ? "group" : "output"] = anchor.detail;
        return entry;
    }

    Json describeLayout() const
    {
        // Sorted by what is written, since ids differ from one opening to the next.
        std::map<std::string, Json> entries;
        const auto note = [&](const Anchor& anchor, const char* key, Json value) {
            if (!isAnchored(anchor, *m_graph))
                return;
            const Json entry = describeAnchor(anchor);
            entries.try_emplace(entry.dump(-1, ' ', false, Json::error_handler_t::replace), entry).first->second[key] =
                std::move(value);
        };
        for (const auto& [anchor, position] : m_project.arrangement.positions) {
            note(anchor, "x", position.x);
            note(anchor, "y", position.y);
        }
        for (const auto& [anchor, isExpanded] : m_project.arrangement.expanded)
            note(anchor, "expanded", isExpanded);
        Json layout = Json::array();
        for (auto& [key, entry] : entries)
            layout.push_back(std::move(entry));
        return layout;
    }

    const Project& m_project;
    /// A copy, from which the tensors are taken.
    std::unique_ptr<Graph> m_graph;
    std::vector<ZipMember> m_members;
};

} // namespace

std::string encodeProject(const Project& project)
{
    return ProjectWriter(project).write();
}

} // namespace backstep
