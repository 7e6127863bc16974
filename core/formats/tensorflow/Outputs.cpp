#include "core/formats/tensorflow/Outputs.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Regions.h"

#include <set>

namespace backstep::tensorflow {
namespace {

/// As tf.function names its results: Identity, Identity_1...
bool isNamedAsResult(const NodeDef& node)
{
    constexpr std::string_view stem = "Identity_";
    return node.op == "Identity" &&
           (node.name == "Identity" || (node.name.starts_with(stem) &&
                                        node.name.find_first_not_of("0123456789", stem.size()) == std::string::npos));
}

bool givesNoResult(const NodeDef& node)
{
    static const std::set<std::string_view> ops{"Assert",  "Const",    "NoOp",  "Placeholder",
                                                "PrintV2", "_SwitchN", "Switch"};
    return ops.contains(node.op);
}

int outputCountOf(const NodeDef& node)
{
    const auto types = node.attributes.find(node.op.ends_with("While") ? "T" : "Tout");
    return types == node.attributes.end() ? 1 : countOf(types->second.types);
}

} // namespace

std::vector<Ref> outputsOf(const Body& main)
{
    const Regions regions(main);
    std::vector<const NodeDef*> unread;
    for (const NodeDef& node : main.nodes) {
        if (node.readCount == 0 && !givesNoResult(node) && regions.homeOf(node.id) == regions.root())
            unread.push_back(&node);
    }
    const auto keepIfAny = [&](const auto& test) {
        const auto passes = [&](const NodeDef* node) { return test(*node); };
        const bool anyPasses = std::ranges::any_of(unread, passes);
        if (anyPasses)
            std::erase_if(unread, std::not_fn(passes));
        return anyPasses;
    };
    // TensorFlow 1 leaves an Exit behind for every loop variable.
    keepIfAny([](const NodeDef& node) { return node.op != "Exit" && node.op != "Enter"; });
    if (keepIfAny(isNamedAsResult))
        std::ranges::sort(unread, {}, [](const NodeDef* node) { return std::pair(node->name.size(), node->name); });

    std::vector<Ref> outputs;
    for (const NodeDef* node : unread) {
        for (int output = 0; output < outputCountOf(*node); ++output)
            outputs.push_back({node->id, output});
    }
    if (outputs.empty())
        fail("the graph has no outputs: the file may be cut short");
    return outputs;
}

} // namespace backstep::tensorflow
