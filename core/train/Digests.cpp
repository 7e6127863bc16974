#include "core/train/Digests.h"

#include "core/train/DataRefusal.h"

#include <fmt/format.h>
#include <zlib.h>

namespace backstep {
namespace {

class Checksum {
public:
    std::uint32_t value() const { return static_cast<std::uint32_t>(m_sum); }

    void add(std::string_view text)
    {
        addBytes(std::as_bytes(std::span(text)));
        addBytes(std::array{std::byte{0}});
    }

    void add(const Tensor& tensor)
    {
        add(formatType(tensor.dtype(), tensor.sizes()));
        const Tensor rowMajor = tensor.contiguous();
        addBytes(rowMajor.bytes());
    }

private:
    void addBytes(std::span<const std::byte> bytes)
    {
        // Given a null pointer, zlib starts afresh.
        if (!bytes.empty())
            m_sum = crc32_z(m_sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    }

    uLong m_sum = 0;
};

/// Operators, attributes and wires. Values are numbered in the order in which they appear.
class StructureDigest {
public:
    std::uint32_t value() const { return m_checksum.value(); }

    void add(const Block& block)
    {
        add(block.inputs());
        for (const Node* node : block.nodes()) {
            m_checksum.add(node->op());
            for (const auto& [name, attribute] : node->attributes()) {
                m_checksum.add(name);
                if (const auto* tensor = std::get_if<Tensor>(&attribute))
                    m_checksum.add(*tensor);
                else if (name != "message")
                    m_checksum.add(formatAttribute(attribute));
            }
            add(node->inputs());
            for (const Block* inner : node->blocks())
                add(*inner);
            add(node->outputs());
        }
        add(block.outputs());
    }

private:
    void add(const std::vector<Value*>& values)
    {
        std::string numbers;
        for (const Value* value : values)
            numbers += fmt::format("{} ", m_numbers.try_emplace(value, countOf(m_numbers)).first->second);
        m_checksum.add(numbers);
    }

    Checksum m_checksum;
    std::map<const Value*, int> m_numbers;
};

std::string differenceOfParameters(const Graph& trained, const Graph& model)
{
    const auto parameterLike = [](const Value& parameter, const Graph& graph) {
        const Value* value = graph.findValue(parameter.name());
        return value && value->isParameter() ? &value->stored()->tensor : nullptr;
    };
    for (const Value* input : model.root()->inputs()) {
        if (!input->isParameter())
            continue;
        const Tensor& own = input->stored()->tensor;
        const Tensor* other = parameterLike(*input, trained);
        if (!other)
            return fmt::format("it has a parameter {}, and the checkpoint has none", input->name());
        if (other->sizes() != own.sizes())
            return fmt::format("its parameter {} is {}, and the checkpoint's is {}", input->name(),
                               formatType(own.dtype(), own.sizes()), formatType(other->dtype(), other->sizes()));
    }
    for (const Value* input : trained.root()->inputs()) {
        if (input->isParameter() && !model.findValue(input->name()))
            return fmt::format("it lacks the checkpoint's parameter {}", input->name());
    }
    return {};
}

/// Names the first node of `model` whose operator is not that of the node at its place in `trained`.
std::string differenceOfNodes(const Graph& trained, const Graph& model)
{
    std::array<std::vector<const Node*>, 2> nodes;
    forEachNode(*model.root(), [&](const Node& node) { nodes[0].push_back(&node); });
    forEachNode(*trained.root(), [&](const Node& node) { nodes[1].push_back(&node); });
    const auto [own, other] = std::ranges::mismatch(nodes[0], nodes[1], {}, &Node::op, &Node::op);
    if (own == nodes[0].end() || other == nodes[1].end())
        return "its graph has other nodes, wires or constants";
    return fmt::format("its node '{}' is {}, where the checkpoint has {}", (*own)->name(), (*own)->op(),
                       (*other)->op());
}

} // namespace

std::vector<ArrayDigest> digestOfData(const NamedTensors& data)
{
    std::vector<ArrayDigest> digests;
    for (const auto& [name, array] : data) {
        Checksum checksum;
        checksum.add(array);
        digests.push_back({name, formatType(array.dtype(), array.sizes()), checksum.value()});
    }
    std::ranges::sort(digests, {}, &ArrayDigest::name);
    return digests;
}

std::map<std::string, Dims> dataRowsOf(const Project& step, const NamedTensors& inputs)
{
    std::map<std::string, Dims> rows;
    if (!step.training || !step.training->batch)
        return rows;
    const BatchOrigin& batch = *step.training->batch;
    for (const ArrayDigest& stored : batch.arrays) {
        const Tensor* input = findTensor(inputs, stored.name);
        if (input && input->rank() > 0 && input->sizes().front() == std::ssize(batch.rows) &&
            digestOfData({{stored.name, *input}}).front() == stored)
            rows[stored.name] = batch.rows;
    }
    return rows;
}

ModelDigest digestOfModel(const Graph& graph)
{
    StructureDigest structure;
    structure.add(*graph.root());
    Checksum weights;
    for (const Value* input : graph.root()->inputs()) {
        if (input->isParameter()) {
            weights.add(input->name());
            weights.add(input->stored()->tensor);
        }
    }
    return {structure.value(), weights.value()};
}

void requireSameData(const TrainingState& state, const std::vector<ArrayDigest>& data,
                     std::vector<std::string>& notices)
{
    const auto refuse = [](const std::string& difference) {
        throw DataRefusal(DataRefusal::Kind::Different, "the data is not the checkpoint's: " + difference);
    };
    if (!state.data) {
        notices.emplace_back("the checkpoint does not record its data, so that is not checked");
        return;
    }
    if (data.empty() && !state.data->empty()) {
        const ArrayDigest& first = state.data->front();
        throw DataRefusal(DataRefusal::Kind::Missing,
                          fmt::format("the checkpoint was trained on data, such as {} ({}), and does not hold it",
                                      first.name, first.type));
    }
    for (const ArrayDigest& earlier : *state.data) {
        const auto now = std::ranges::find(data, earlier.name, &ArrayDigest::name);
        if (now == data.end())
            refuse(fmt::format("it lacks the array {}", earlier.name));
        if (now->type != earlier.type)
            refuse(fmt::format("{} is {}, and was {}", earlier.name, now->type, earlier.type));
        if (now->checksum != earlier.checksum && !state.isAtFault)
            refuse(fmt::format("{} has other values", earlier.name));
        if (now->checksum != earlier.checksum)
            notices.push_back(fmt::format("the data's array {} has other values than when step {} failed", earlier.name,
                                          state.steps));
    }
    for (const ArrayDigest& now : data) {
        if (std::ranges::count(*state.data, now.name, &ArrayDigest::name) == 0)
            refuse(fmt::format("it has an array {}, and the checkpoint's had none", now.name));
    }
}

std::string differenceOfModels(const Project& checkpoint, const Project& model)
{
    const std::optional<ModelDigest>& origin = checkpoint.training->model;
    if (!origin)
        return differenceOfParameters(*checkpoint.graph, *model.graph);
    const ModelDigest digest = digestOfModel(*model.graph);
    // Another checkpoint of the same run stands for the model too.
    if (digest == *origin || (model.training && model.training->model == origin))
        return {};
    if (std::string difference = differenceOfParameters(*checkpoint.graph, *model.graph); !difference.empty())
        return difference;
    return digest.graph != origin->graph ? differenceOfNodes(*checkpoint.graph, *model.graph)
                                         : "its weights are not those that training began with";
}

} // namespace backstep
