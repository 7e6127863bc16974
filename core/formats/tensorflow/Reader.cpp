#include "core/formats/tensorflow/Reader.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Fields.h"

#include <charconv>

namespace backstep::tensorflow {
namespace {

// The numbers of the fields that we read, by message.
enum GraphField : std::uint8_t { GraphNode = 1, GraphLibrary = 2 };
enum LibraryField : std::uint8_t { LibraryFunction = 1, LibraryGradient = 3 };
enum GradientField : std::uint8_t { GradientFunction = 1, GradientOpType = 2 };
enum ArgumentField : std::uint8_t { ArgumentName = 1, ArgumentType = 3 };
enum FunctionField : std::uint8_t { FunctionSignature = 1, FunctionNode = 3, FunctionResult = 4 };
enum SignatureField : std::uint8_t { SignatureInput = 2, SignatureOutput = 3 };
enum NodeField : std::uint8_t { NodeName = 1, NodeOp = 2, NodeInput = 3, NodeAttribute = 5 };
/// Of an AttrValue, and of the list in one, which differ only in the number for a function.
enum AttributeField : std::uint8_t {
    AttributeList = 1,
    AttributeText = 2,
    AttributeInteger = 3,
    AttributeReal = 4,
    AttributeFlag = 5,
    AttributeType = 6,
    AttributeShape = 7,
    AttributeTensor = 8,
    ListedFunction = 9,
    AttributeFunction = 10,
};
/// Of a map's entry, and for the name of a signature or a function.
enum EntryField : std::uint8_t { EntryKey = 1, EntryValue = 2 };

void readAttribute(std::string_view message, bool isList, AttributeDef& attribute)
{
    for (const Field& field : fieldsOf(message)) {
        switch (field.number) {
        case AttributeText: attribute.texts.push_back(field.bytes); break;
        case AttributeInteger:
        case AttributeFlag: field.appendIntegers(attribute.integers); break;
        case AttributeReal: field.appendReals(attribute.reals, sizeof(float)); break;
        case AttributeType: field.appendIntegers(attribute.types); break;
        case AttributeShape: attribute.shape = field.bytes; break;
        case AttributeTensor: attribute.tensor = field.bytes; break;
        default:
            if (field.number == (isList ? ListedFunction : AttributeFunction))
                attribute.texts.push_back(fieldOf(field.bytes, EntryKey));
            else if (field.number == AttributeList && !isList)
                readAttribute(field.bytes, true, attribute);
        }
    }
}

/// In a function, an output has a name. These are the operators of ours that have several.
int firstOutputNamed(std::string_view op, std::string_view port)
{
    static const std::map<std::pair<std::string_view, std::string_view>, int> later{
        {{"BroadcastGradientArgs", "r1"}, 1},
        {{"FusedBatchNorm", "batch_mean"}, 1},
        {{"FusedBatchNorm", "batch_variance"}, 2},
        {{"FusedBatchNorm", "reserve_space_1"}, 3},
        {{"FusedBatchNorm", "reserve_space_2"}, 4},
        {{"FusedBatchNorm", "reserve_space_3"}, 5},
        {{"GRUBlockCell", "u"}, 1},
        {{"GRUBlockCell", "c"}, 2},
        {{"GRUBlockCell", "h"}, 3},
        {{"LSTMBlockCell", "cs"}, 1},
        {{"LSTMBlockCell", "f"}, 2},
        {{"LSTMBlockCell", "o"}, 3},
        {{"LSTMBlockCell", "ci"}, 4},
        {{"LSTMBlockCell", "co"}, 5},
        {{"LSTMBlockCell", "h"}, 6},
        {{"LogMatrixDeterminant", "log_abs_determinant"}, 1},
        {{"Merge", "value_index"}, 1},
        {{"SoftmaxCrossEntropyWithLogits", "backprop"}, 1},
        {{"SparseSoftmaxCrossEntropyWithLogits", "backprop"}, 1},
        {{"Switch", "output_true"}, 1},
        {{"TensorArray", "flow"}, 1},
        {{"TensorArrayConcat", "lengths"}, 1},
        {{"TensorListConcat", "lengths"}, 1},
        {{"TensorListPopBack", "tensor"}, 1},
        {{"TopK", "indices"}, 1},
    };
    if (op.ends_with("V2") || op.ends_with("V3"))
        op.remove_suffix(2);
    const auto found = later.find({op == "BlockLSTM" ? std::string_view("LSTMBlockCell") : op, port});
    return found == later.end() ? 0 : found->second;
}

/// What follows the last colon, or 0 if there is none.
std::optional<int> outputNumberIn(std::string_view text)
{
    constexpr int mostOutputs = 1 << 16;
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos)
        return 0;
    int output = 0;
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), output);
    if (error != std::errc() || end != text.end() || output < 0 || output > mostOutputs)
        return std::nullopt;
    return output;
}

/// Collects the nodes of one graph or function, and then turns the names that they read into references.
class BodyReader {
public:
    void addArgument(std::string_view message)
    {
        const std::string_view name = fieldOf(message, ArgumentName);
        m_body.arguments.push_back(countOf(m_body.nodes));
        add({.name = std::string(name), .op = "_Arg"}, name, {});
        m_body.nodes.back().attributes["T"].types = {static_cast<std::int64_t>(numberOf(message, ArgumentType))};
    }

    void addNode(std::string_view message)
    {
        NodeDef node;
        std::string_view name;
        std::vector<std::string_view> inputs;
        for (const Field& field : fieldsOf(message)) {
            if (field.number == NodeName)
                node.name = name = field.bytes;
            else if (field.number == NodeOp)
                node.op = field.bytes;
            else if (field.number == NodeInput)
                inputs.push_back(field.bytes);
            else if (field.number == NodeAttribute)
                readAttribute(fieldOf(field.bytes, EntryValue), false, node.attributes[fieldOf(field.bytes, EntryKey)]);
        }
        if (name.empty() || node.op.empty())
            fail("not a whole TensorFlow graph: node {} has no name or no operator", m_body.nodes.size());
        add(std::move(node), name, std::move(inputs));
    }

    Body finish(const std::vector<std::string_view>& results)
    {
        for (NodeDef& node : m_body.nodes) {
            for (const std::string_view input : m_inputs[node.id]) {
                if (input.starts_with('^'))
                    node.controls.push_back(idOf(input.substr(1), node.name));
                else
                    node.inputs.push_back(resolve(input, node.name));
            }
        }
        for (const std::string_view result : results)
            m_body.results.push_back(resolve(result, "a result"));
        return std::move(m_body);
    }

private:
    void add(NodeDef node, std::string_view name, std::vector<std::string_view> inputs)
    {
        node.id = countOf(m_body.nodes);
        if (!m_ids.emplace(name, node.id).second)
            fail("two nodes are named '{}'", name);
        m_body.nodes.push_back(std::move(node));
        m_inputs.push_back(std::move(inputs));
    }

    int idOf(std::string_view name, std::string_view reader) const
    {
        const auto found = m_ids.find(name);
        if (found == m_ids.end())
            fail("'{}' reads '{}', which is not there: the file may be cut short", reader, name);
        return found->second;
    }

    /// "node", "node:1", or in a function "node:port:0".
    Ref resolve(std::string_view text, std::string_view reader)
    {
        const std::size_t first = text.find(':');
        const std::size_t last = text.rfind(':');
        Ref ref{idOf(text.substr(0, first), reader)};
        NodeDef& node = m_body.nodes[ref.node];
        const std::optional<int> output = outputNumberIn(text);
        if (!output)
            fail("'{}' reads '{}', which names no output", reader, text);
        ref.output = *output;
        if (first != last)
            ref.output += firstOutputNamed(node.op, text.substr(first + 1, last - first - 1));
        node.readCount = std::max(node.readCount, ref.output + 1);
        return ref;
    }

    Body m_body;
    std::map<std::string_view, int> m_ids;
    /// By id.
    std::vector<std::vector<std::string_view>> m_inputs;
};

void readFunction(std::string_view message, GraphDef& graph)
{
    BodyReader reader;
    std::map<std::string_view, std::string_view> resultsByName;
    for (const Field& field : fieldsOf(message)) {
        if (field.number == FunctionNode)
            reader.addNode(field.bytes);
        else if (field.number == FunctionResult)
            resultsByName[fieldOf(field.bytes, EntryKey)] = fieldOf(field.bytes, EntryValue);
    }
    const std::string_view signature = fieldOf(message, FunctionSignature);
    std::vector<std::string_view> results;
    for (const Field& field : fieldsOf(signature)) {
        if (field.number == SignatureInput)
            reader.addArgument(field.bytes);
        else if (field.number == SignatureOutput)
            results.push_back(resultsByName[fieldOf(field.bytes, ArgumentName)]);
    }
    graph.functions[fieldOf(signature, EntryKey)] = reader.finish(results);
}

} // namespace

GraphDef readGraphDef(std::string_view bytes)
{
    GraphDef graph;
    BodyReader reader;
    for (const Field& field : fieldsOf(bytes)) {
        if (field.number == GraphNode)
            reader.addNode(field.bytes);
        if (field.number != GraphLibrary)
            continue;
        for (const Field& entry : fieldsOf(field.bytes)) {
            if (entry.number == LibraryFunction)
                readFunction(entry.bytes, graph);
            else if (entry.number == LibraryGradient)
                graph.gradients[fieldOf(entry.bytes, GradientOpType)] = fieldOf(entry.bytes, GradientFunction);
        }
    }
    graph.main = reader.finish({});
    return graph;
}

NodeFinder::NodeFinder(Body& flat) : m_flat(flat)
{
    for (const NodeDef& node : flat.nodes)
        m_ids[node.name] = node.id;
}

std::optional<Ref> NodeFinder::read(std::string_view name) const
{
    const auto id = m_ids.find(std::string(name.substr(0, name.find(':'))));
    const std::optional<int> output = outputNumberIn(name);
    if (id == m_ids.end() || !output)
        return std::nullopt;
    int& readCount = m_flat.nodes[id->second].readCount;
    readCount = std::max(readCount, *output + 1);
    return Ref{id->second, *output};
}

} // namespace backstep::tensorflow
