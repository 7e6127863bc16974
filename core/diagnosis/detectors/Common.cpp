#include "core/diagnosis/detectors/Common.h"

#include "core/diagnosis/survey/Roles.h"

namespace backstep {

bool hasTrainingGradients(Examination& examination, std::initializer_list<Finding::Kind> kinds)
{
    if (!examination.shared<Roles>().isQuantisedForInference())
        return true;
    for (const Finding::Kind kind : kinds)
        examination.skip(kind, "the model is quantised for inference");
    return false;
}

bool hasSoundGradients(Examination& examination, Finding::Kind kind)
{
    if (std::ranges::count(examination.diagnosis().findings, Finding::Kind::NonFinite, &Finding::kind) == 0)
        return hasTrainingGradients(examination, {kind});
    examination.skip(kind, "a NaN or an Inf comes first");
    return false;
}

bool areLayerCopies(const Graph& graph, std::optional<NodeId> first, std::optional<NodeId> second)
{
    const auto originOf = [&](NodeId id) {
        const Node& node = *graph.node(id);
        std::string module = node.provenance().modulePath;
        std::erase_if(module, [](char letter) { return letter >= '0' && letter <= '9'; });
        return std::tuple(node.op(), node.provenance().location(), module);
    };
    return first && second && originOf(*first) == originOf(*second);
}

} // namespace backstep
