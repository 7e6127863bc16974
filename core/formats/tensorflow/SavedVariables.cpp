#include "core/formats/tensorflow/SavedVariables.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Fields.h"
#include "core/formats/tensorflow/Tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace backstep::tensorflow {
namespace {

enum SavedObjectField : std::uint8_t { GraphObjects = 1, ObjectChildren = 1, ObjectVariable = 7 };
enum ObjectChildField : std::uint8_t { ChildId = 1, ChildName = 2 };
enum SavedVariableField : std::uint8_t { VariableIsTrainable = 3 };
enum CollectionField : std::uint8_t { CollectionMessages = 2, CollectedMessage = 1, CollectedVariableName = 1 };

Ref behindIdentities(const Body& flat, Ref ref)
{
    // TensorFlow puts one or two between, and a damaged file may have a cycle of them.
    for (int step = 0; step < 4 && flat.nodes[ref.node].op == "Identity" && !flat.nodes[ref.node].inputs.empty();
         ++step)
        ref = flat.nodes[ref.node].inputs.front();
    return ref;
}

/// The key in the checkpoint from which `flat` restores each node.
std::map<int, std::string_view> restoredKeysIn(const Body& flat)
{
    std::map<int, std::vector<std::string_view>> keysOfRestore;
    for (const NodeDef& node : flat.nodes) {
        if (node.op != "RestoreV2" || node.inputs.size() < 2)
            continue;
        const auto& attributes = flat.nodes[node.inputs[1].node].attributes;
        if (attributes.contains("value"))
            keysOfRestore[node.id] = stringsOf(attributes.at("value").tensor.value_or(""));
    }
    std::map<int, std::string_view> keys;
    for (const NodeDef& node : flat.nodes) {
        if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.size() != 2)
            continue;
        const Ref value = behindIdentities(flat, node.inputs[1]);
        if (keysOfRestore.contains(value.node) && value.output < countOf(keysOfRestore.at(value.node)))
            keys[node.inputs[0].node] = keysOfRestore.at(value.node)[value.output];
    }
    return keys;
}

/// Names do not tie a variable to its key; only the code that restores it does. TensorFlow 2 has that in a function.
std::map<int, std::string_view> restoredKeysOf(const GraphDef& graph)
{
    std::map<int, std::string_view> keys = restoredKeysIn(graph.main);
    std::set<std::string_view> seen;
    for (const NodeDef& call : graph.main.nodes) {
        if (!call.attributes.contains("f") || call.attributes.at("f").texts.empty())
            continue;
        const auto function = graph.functions.find(call.attributes.at("f").texts.front());
        if (function == graph.functions.end() || !seen.insert(function->first).second)
            continue;
        const std::vector<int>& arguments = function->second.arguments;
        const std::map<int, std::string_view> inner = restoredKeysIn(function->second);
        for (std::size_t position = 0; position < std::min(arguments.size(), call.inputs.size()); ++position) {
            if (inner.contains(arguments[position]))
                keys[call.inputs[position].node] = inner.at(arguments[position]);
        }
    }
    return keys;
}

/// The attributes that lead from the saved object to a variable. Empty for a key of TensorFlow 1, which is a name.
std::vector<std::string> keyPathOf(std::string_view key)
{
    const std::size_t end = key.find("/.ATTRIBUTES/");
    if (end == std::string_view::npos)
        return {};
    std::vector<std::string> path(1);
    for (std::size_t place = 0; place < end; ++place) {
        if (key[place] == '/')
            path.emplace_back();
        else if (key[place] == '.') // A name has ".." for its dots, and ".S" for its slashes.
            path.back() += key[++place] == 'S' ? '/' : '.';
        else
            path.back() += key[place];
    }
    return path;
}

/// Keras saves its weights by their numbers in lists of its own, and has their real paths as their names.
bool isInternalToKeras(const std::string& attribute)
{
    return attribute == "variables" || attribute.ends_with("trainable_variables") || attribute == "_all_variables" ||
           attribute == "_operations" || attribute == "_layers" || attribute == "_functional" ||
           attribute.starts_with("layer_with_weights-");
}

class TrainableVariables {
public:
    TrainableVariables(std::string_view objectGraph, const std::map<std::string_view, std::string_view>& collections)
        : m_objects(fieldsOf(objectGraph, GraphObjects))
    {
        for (std::size_t id = 0; id < m_objects.size(); ++id) {
            for (const std::string_view child : fieldsOf(m_objects[id], ObjectChildren))
                m_children[{id, fieldOf(child, ChildName)}] = numberOf(child, ChildId);
        }
        if (const auto listed = collections.find("trainable_variables"); listed != collections.end()) {
            for (const std::string_view each : fieldsOf(fieldOf(listed->second, CollectionMessages), CollectedMessage))
                m_collected.insert(fieldOf(each, CollectedVariableName));
        }
    }

    bool include(const NodeDef& variable, const std::vector<std::string>& keyPath) const
    {
        if (m_objects.empty())
            return m_collected.contains(variable.name + ":0");
        std::uint64_t id = 0;
        for (const std::string& attribute : keyPath) {
            const auto child = m_children.find({id, std::string_view(attribute)});
            if (child == m_children.end() || child->second >= m_objects.size())
                return false;
            id = child->second;
        }
        return numberOf(fieldOf(m_objects[id], ObjectVariable), VariableIsTrainable) != 0;
    }

private:
    std::vector<std::string_view> m_objects;
    std::map<std::pair<std::uint64_t, std::string_view>, std::uint64_t> m_children;
    std::set<std::string_view> m_collected;
};

} // namespace

std::map<int, Stored> loadVariables(GraphDef& graph, const std::vector<bool>& isRun, std::string_view objectGraph,
                                    const std::map<std::string_view, std::string_view>& collections,
                                    const FileOpener& open)
{
    const std::map<int, std::string_view> keys = restoredKeysOf(graph);
    const TrainableVariables trainable(objectGraph, collections);
    std::optional<Bundle> bundle;
    std::map<int, Stored> variables;
    for (NodeDef& node : graph.main.nodes) {
        if (!isRun[node.id] || !declaresVariable(node))
            continue;
        if (!keys.contains(node.id))
            fail("the variable '{}' is not among those that were saved", node.name);
        if (!bundle)
            bundle.emplace(open);
        Tensor tensor;
        try {
            tensor = bundle->tensor(std::string(keys.at(node.id)));
        } catch (const Unsupported& variant) {
            fail("the variable '{}' is one {}, which is not supported", node.name, variant.what());
        }
        const auto& shape = node.attributes["shape"].shape;
        const std::optional<Dims> declared = shape ? decodeShape(*shape) : std::nullopt;
        if (declared && std::ranges::count(*declared, -1) == 0 && !std::ranges::equal(*declared, tensor.sizes()))
            fail("the variable '{}' has the shape {}, but {} was saved for it", node.name, formatDims(*declared),
                 formatDims(tensor.sizes()));

        const std::vector<std::string> keyPath = keyPathOf(keys.at(node.id));
        const bool learns = isFloat(tensor.dtype()) && trainable.include(node, keyPath);
        variables[node.id] = {.tensor = tensor, .isParameter = true, .isFrozen = !learns};
        if (!keyPath.empty() && !keyPath.front().empty() && std::ranges::none_of(keyPath, isInternalToKeras))
            node.name = fmt::format("{}", fmt::join(keyPath, "/"));
    }
    return variables;
}

} // namespace backstep::tensorflow
