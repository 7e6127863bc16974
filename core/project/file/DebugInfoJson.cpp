#include "core/project/file/DebugInfoJson.h"

#include "core/base/Limits.h"
#include "core/debug/report/Report.h"
#include "core/ir/DebugInfo.h"
#include "core/ir/Ports.h"
#include "core/ir/Text.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// Not the kind that keeps the order of keys, which takes quadratic time to fill.
using SortedJson = nlohmann::json;

class DebugInfoWriter {
public:
    explicit DebugInfoWriter(const Graph& graph) : m_graph(graph) {}

    std::optional<std::string> write()
    {
        SortedJson json = SortedJson::object();
        forEachNode(*m_graph.root(), [&](const Node& node) {
            if (node.provenance().stack)
                json["stacks"][node.name()] = indexOf(node.provenance().stack.get());
        });
        for (const auto& [name, variable] : *m_graph.debugInfo().variables)
            json["variables"].push_back(describe(variable));
        for (const auto& [name, value] : m_graph.debugInfo().formerNames->values)
            json["former_values"][name] = describeInstance(m_graph.value(value.id), value);
        for (const auto& [name, node] : m_graph.debugInfo().formerNames->nodes)
            json["former_nodes"][name] = describeInstance(m_graph.node(node.id), node);
        if (json.empty())
            return std::nullopt;
        json["frames"] = std::move(m_frames);
        return json.dump(-1, ' ', false, SortedJson::error_handler_t::replace) + "\n";
    }

private:
    int indexOf(const StackFrame* frame)
    {
        if (!frame)
            return -1;
        if (const auto known = m_indices.find(frame); known != m_indices.end())
            return known->second;
        const int caller = indexOf(frame->caller.get());
        m_frames.push_back({caller, frame->file, frame->line, frame->function});
        return m_indices[frame] = countOf(m_frames) - 1;
    }

    template <typename Named>
    static SortedJson describeInstance(const Named* named, const Instance& instance)
    {
        return named ? SortedJson::array({named->name(), instance.trips}) : SortedJson();
    }

    SortedJson describe(const SourceVariable& variable)
    {
        SortedJson assignments = SortedJson::array();
        for (const Assignment& assignment : variable.assignments) {
            if (const Node* after = m_graph.node(assignment.after.id))
                assignments.push_back(describe(assignment, *after));
        }
        return {{"name", variable.name}, {"frame", indexOf(variable.frame.get())}, {"assignments", assignments}};
    }

    SortedJson describe(const Assignment& assignment, const Node& after) const
    {
        SortedJson json;
        if (isHidden(after))
            json["start_of"] = describeInstance(after.block()->owner(), assignment.after);
        else
            json["after"] = describeInstance(&after, assignment.after);
        if (!assignment.sourceTrips.empty())
            json["source_trips"] = assignment.sourceTrips;
        SortedJson values = SortedJson::array();
        for (const Instance& value : assignment.values)
            values.push_back(describeInstance(m_graph.value(value.id), value));
        switch (assignment.kind) {
        case Assignment::Kind::Value: json["value"] = values.front(); break;
        case Assignment::Kind::Tuple: json["tuple"] = values; break;
        case Assignment::Kind::Number: json["number"] = elementsToJson(assignment.number).front(); break;
        case Assignment::Kind::Unbound: json["unbound"] = true; break;
        case Assignment::Kind::Other: break;
        }
        return json;
    }

    const Graph& m_graph;
    SortedJson m_frames = SortedJson::array();
    std::map<const StackFrame*, int> m_indices;
};

class DebugInfoReader {
public:
    DebugInfoReader(const SortedJson& json, Graph& graph) : m_json(json), m_graph(graph) {}

    void read()
    {
        for (const SortedJson& frame : m_json.at("frames")) {
            const int caller = frame.at(0);
            m_frames.push_back(
                makeFrame(frame.at(3), frame.at(1), frame.at(2), caller < 0 ? nullptr : frameAt(caller)));
        }
        for (const auto& [name, frame] : optionalAt("stacks").items()) {
            if (Node* node = m_graph.findNode(name)) {
                Provenance provenance = node->provenance();
                provenance.stack = frameAt(frame);
                node->setProvenance(std::move(provenance));
            }
        }
        SourceVariables variables;
        for (const SortedJson& variable : optionalAt("variables"))
            variables.emplace(variable.at("name"), variableOf(variable));
        FormerNames former;
        for (const auto& [name, value] : optionalAt("former_values").items())
            former.values[name] = valueOf(value);
        for (const auto& [name, node] : optionalAt("former_nodes").items())
            former.nodes[name] = instanceOf(findNode(node), node);
        m_graph.debugInfo().variables = std::make_shared<SourceVariables>(std::move(variables));
        m_graph.debugInfo().formerNames = std::make_shared<FormerNames>(std::move(former));
    }

private:
    const SortedJson& optionalAt(const char* key) const
    {
        static const SortedJson absent;
        return m_json.contains(key) ? m_json.at(key) : absent;
    }

    std::shared_ptr<const StackFrame> frameAt(int index) const
    {
        if (index < 0 || index >= countOf(m_frames))
            fail("there is no frame {}", index);
        return m_frames[index];
    }

    template <typename Named>
    static Instance instanceOf(const Named* named, const SortedJson& entry)
    {
        if (!named)
            return {};
        Instance instance{named->id(), entry.at(1).get<Dims>()};
        if (std::ranges::any_of(instance.trips, [](std::int64_t trip) { return trip < 0; }))
            fail("a trip of {} is negative", named->name());
        return instance;
    }

    const Node* findNode(const SortedJson& entry) const
    {
        return entry.is_null() ? nullptr : m_graph.findNode(entry.at(0).get<std::string>());
    }

    Instance valueOf(const SortedJson& entry) const
    {
        return instanceOf(entry.is_null() ? nullptr : m_graph.findValue(entry.at(0).get<std::string>()), entry);
    }

    static Tensor numberOf(const SortedJson& number)
    {
        if (number.is_boolean())
            return Tensor::scalar(number.get<bool>());
        if (number.is_number_integer())
            return Tensor::scalar(number.get<std::int64_t>());
        return number.is_string() ? parseTensor(number.get<std::string>(), DType::Float64)
                                  : Tensor::scalar(number.get<double>());
    }

    SourceVariable variableOf(const SortedJson& json) const
    {
        SourceVariable variable{.name = json.at("name"), .frame = frameAt(json.at("frame"))};
        for (const SortedJson& assignment : json.at("assignments"))
            variable.append(assignmentOf(assignment));
        return variable;
    }

    Assignment assignmentOf(const SortedJson& json) const
    {
        const bool isAtStart = json.contains("start_of");
        const SortedJson& point = json.at(isAtStart ? "start_of" : "after");
        const Node* after = findNode(point);
        if (after && isAtStart)
            after = after->blocks().empty() ? nullptr : bodyOf(*after).paramNode();
        Assignment assignment{.after = instanceOf(after, point), .sourceTrips = json.value("source_trips", Dims())};
        if (json.contains("value")) {
            assignment.kind = Assignment::Kind::Value;
            assignment.values.push_back(valueOf(json.at("value")));
        } else if (json.contains("tuple")) {
            assignment.kind = Assignment::Kind::Tuple;
            for (const SortedJson& item : json.at("tuple"))
                assignment.values.push_back(valueOf(item));
        } else if (json.contains("number")) {
            assignment.kind = Assignment::Kind::Number;
            assignment.number = numberOf(json.at("number"));
        } else if (json.value("unbound", false)) {
            assignment.kind = Assignment::Kind::Unbound;
        }
        return assignment;
    }

    const SortedJson& m_json;
    Graph& m_graph;
    std::vector<std::shared_ptr<const StackFrame>> m_frames;
};

} // namespace

std::optional<std::string> encodeDebugInfo(const Graph& graph)
{
    return DebugInfoWriter(graph).write();
}

void decodeDebugInfo(const std::string& text, Graph& graph)
{
    limits::requireShallowJson(text);
    const SortedJson json = SortedJson::parse(text);
    DebugInfoReader(json, graph).read();
}

} // namespace backstep
