#include "core/formats/tensorflow/MovingAverages.h"

#include "core/formats/tensorflow/Regions.h"

namespace backstep::tensorflow {
namespace {

/// What `sum` moves towards the batch: the first factor of its first term. Null if it has another form.
const NodeDef* decayedTermOf(const NodeDef& sum, const Body& main)
{
    if (sum.op != "AddV2" || sum.inputs.empty())
        return nullptr;
    const NodeDef& product = main.nodes.at(sum.inputs.front().node);
    return product.op == "Mul" && !product.inputs.empty() ? &main.nodes.at(product.inputs.front().node) : nullptr;
}

bool isMovingStatistic(const NodeDef& node)
{
    return node.op == "Const" && (node.name.ends_with("moving_mean") || node.name.ends_with("moving_variance"));
}

} // namespace

std::vector<Assignment> movingAveragesOf(const Body& main)
{
    const Regions regions(main);
    std::vector<Assignment> averages;
    for (const NodeDef& node : main.nodes) {
        if (node.readCount > 0 || regions.homeOf(node.id) != regions.root())
            continue;
        // A layer that is called again goes on from its earlier sum. A damaged file may have a cycle of them.
        constexpr int mostCalls = 10'000;
        const NodeDef* source = decayedTermOf(node, main);
        for (int calls = 1; source && !isMovingStatistic(*source); ++calls)
            source = calls < mostCalls ? decayedTermOf(*source, main) : nullptr;
        if (source)
            averages.push_back({{source->id}, {node.id}});
    }
    return averages;
}

} // namespace backstep::tensorflow
