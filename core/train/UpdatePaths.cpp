#include "core/train/UpdatePaths.h"

#include "core/base/Error.h"
#include "core/ir/Frames.h"
#include "core/ops/Operator.h"
#include "core/ops/Updates.h"
#include "core/project/editing/Surgery.h"

#include <set>

namespace backstep {
namespace {

/// The inputs of `batch_normalization` from here on are its mean and its variance, which its outputs 1 and 2 follow.
constexpr int firstStatistic = 3;

bool normalizesByBatch(const Node& node)
{
    const auto* flag = givenAttribute<std::int64_t>(node, "training_mode");
    return node.op() == "batch_normalization" && countOf(node.inputs()) == firstStatistic + 2 && flag && *flag != 0;
}

/// Null unless `value` only hands a statistic on.
Value* sourceOf(const Value& value)
{
    if (frameOf(value))
        return valuesPassedTo(value).front();
    const Node* node = value.node();
    if (!node)
        return nullptr;
    if (normalizesByBatch(*node) && (value.position() == 1 || value.position() == 2))
        return node->input(firstStatistic + value.position() - 1);
    // An exported file copies the statistics with a product, since ONNX Runtime writes over them.
    const Tensor* factor = node->op() == "mul" && node->inputs().size() == 2 ? node->input(1)->literal() : nullptr;
    const bool copies = node->op() == "identity" || node->op() == "cast" || node->op() == "cast_like" ||
                        (factor && factor->count() == 1 && !isComplex(factor->dtype()) && factor->item() == 1);
    return copies && !node->inputs().empty() ? node->input(0) : nullptr;
}

Value* parameterUpdatedBy(const Node& node)
{
    const bool hasValue = node.op() == op::Update && node.inputs().size() > 1 && !node.input(1)->isNone();
    if (!hasValue)
        return nullptr;
    Value* parameter = parameterBehind(node.input(0));
    if (!parameter)
        fail("node '{}' (update): its first input must be a parameter", node.name());
    return parameter;
}

/// Follows the parameters' contents through the graph, in the order in which it runs.
class WriteFollower {
public:
    /// By the parameter's id, what it holds at some place.
    using Contents = std::map<ValueId, Value*>;

    WriteFollower(Graph& graph, const std::vector<Value*>& parameters) : m_graph(graph)
    {
        std::set<Value*> statistics(parameters.begin(), parameters.end());
        const std::set<Value*> wanted = statistics;
        forEachNode(*graph.root(), [&](const Node& node) {
            if (Value* parameter = parameterUpdatedBy(node); wanted.contains(parameter)) {
                noteWrite(node, *parameter);
                statistics.erase(parameter);
            }
        });
        forEachNode(*graph.root(), [&](const Node& node) {
            for (int which = 0; which < 2 && normalizesByBatch(node); ++which) {
                if (Value* parameter = parameterBehind(node.input(firstStatistic + which));
                    statistics.contains(parameter))
                    noteWrite(node, *parameter);
            }
        });
    }

    void follow(const Block& block, Contents& contents)
    {
        // A copy, as nodes are added on the way.
        for (Node* node : std::vector(block.nodes())) {
            const auto writes = m_writes.find(node);
            if (writes == m_writes.end())
                continue;
            if (node->op() == op::Update)
                contents[*writes->second.begin()] = node->input(1);
            else if (node->op() == op::While)
                followLoop(*node, writes->second, contents);
            else if (!node->blocks().empty())
                followBlocks(*node, writes->second, contents);
            else
                followNormalization(*node, writes->second, contents);
        }
    }

private:
    void noteWrite(const Node& writer, const Value& parameter)
    {
        if (isInBackwardBlock(*writer.block())) {
            if (writer.op() == op::Update)
                fail("node '{}' changes {} in a backward block, which is not supported", writer.name(),
                     parameter.name());
            return;
        }
        for (const Node* node = &writer; node; node = node->block()->owner()) {
            if (isPredicate(*node->block()))
                fail("node '{}' changes {} in a loop's predicate, which is not supported", writer.name(),
                     parameter.name());
            m_writes[node].insert(parameter.id());
        }
    }

    /// A twin computes the statistics, since the node itself may read the stored ones although an earlier call has
    /// moved them on. A plan shares the work of the two.
    void followNormalization(Node& node, const std::set<ValueId>& written, Contents& contents)
    {
        Node* twin = m_graph.create(node.op(), node.inputs(), node.attributes(), 3);
        twin->insertAfter(&node);
        for (int which = 0; which < 2; ++which) {
            const Value* parameter = parameterBehind(node.input(firstStatistic + which));
            if (parameter && written.contains(parameter->id()))
                twin->replaceInput(firstStatistic + which,
                                   std::exchange(contents.at(parameter->id()), twin->output(1 + which)));
        }
    }

    void followLoop(Node& loop, const std::set<ValueId>& written, Contents& contents)
    {
        int position = countOf(loop.outputs());
        for (const ValueId id : written)
            contents[id] = &addCarried(loop, *contents.at(id), m_graph.value(id)->name() + ".now");
        Block& body = *loop.blocks()[1];
        follow(body, contents);
        for (const ValueId id : written) {
            body.replaceOutput(position, std::exchange(contents.at(id), loop.output(position)));
            ++position;
        }
    }

    void followBlocks(Node& node, const std::set<ValueId>& written, Contents& contents)
    {
        const int first = countOf(node.outputs());
        Contents before;
        for (const ValueId id : written) {
            before[id] = contents.at(id);
            node.addOutput();
        }
        for (Block* block : node.blocks()) {
            if (roleOf(*block) == BlockRole::Backward)
                continue;
            Contents inside = before;
            follow(*block, inside);
            for (int position = first; const ValueId id : written) {
                block->replaceOutput(position, inside.at(id));
                contents[id] = node.output(position++);
            }
        }
    }

    Graph& m_graph;
    /// The parameters that each node writes, itself or in its blocks.
    std::map<const Node*, std::set<ValueId>> m_writes;
};

} // namespace

Value* parameterBehind(Value* value)
{
    while (value && !value->isParameter())
        value = sourceOf(*value);
    return value;
}

std::vector<Value*> writtenParameters(const Graph& graph)
{
    std::set<const Value*> written;
    forEachNode(*graph.root(), [&](const Node& node) {
        written.insert(parameterUpdatedBy(node));
        for (int which = 0; which < 2 && normalizesByBatch(node); ++which)
            written.insert(parameterBehind(node.input(firstStatistic + which)));
    });
    std::vector<Value*> parameters = graph.root()->inputs();
    std::erase_if(parameters, [&](const Value* input) { return !written.contains(input); });
    return parameters;
}

std::vector<Value*> addOutputsForWrites(Graph& graph, const std::vector<Value*>& parameters)
{
    WriteFollower::Contents contents;
    for (Value* parameter : parameters)
        contents[parameter->id()] = parameter;
    WriteFollower(graph, parameters).follow(*graph.root(), contents);
    std::vector<Value*> outputs;
    for (const Value* parameter : parameters) {
        outputs.push_back(contents.at(parameter->id()));
        graph.root()->registerOutput(outputs.back());
    }
    return outputs;
}

} // namespace backstep
