#include "core/diagnosis/remedies/cures/Cures.h"

#include "core/diagnosis/reference/Widening.h"
#include "core/diagnosis/remedies/formulas/Patch.h"
#include "core/ir/Ports.h"
#include "core/ops/MixedPrecision.h"
#include "core/project/FloatMode.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

#include <fmt/format.h>

namespace backstep::cures {
namespace {

using Region = std::set<NodeId>;

/// Beyond this it is no longer a part of the model, and words serve the user better than an edit.
constexpr std::size_t largestRegion = 64;

/// The type with the fewest digits among the node's results.
std::optional<DType> narrowestResultOf(const Node& node, const Ailment& ailment)
{
    std::optional<DType> narrowest;
    for (const Value* output : node.outputs()) {
        const std::optional<DType> dtype = ailment.floatTypeOf(*output);
        if (dtype && (!narrowest || traitsOf(*dtype).epsilon > traitsOf(*narrowest).epsilon))
            narrowest = dtype;
    }
    return narrowest;
}

/// Whether its result may be small however large its operands are.
bool mayShrink(const Node& node)
{
    const Operator& definition = definitionOf(node);
    return definition.family == "normalization" || definition.family == "loss" || node.op() == "tanh" ||
           node.op() == "sigmoid" ||
           (definition.domain != Domain::Any && definition.domain != Domain::Exponent &&
            definition.domain != Domain::PowerBase);
}

/// Grows a region around one node, inside its block, through the nodes that compute in its type.
class RegionGrower {
public:
    RegionGrower(const Ailment& ailment, const Node& start, DType narrow)
        : m_ailment(ailment), m_start(start), m_narrow(narrow), m_region{start.id()}
    {
    }

    /// What feeds the region so far, back to the nearest products.
    void addOperands()
    {
        std::vector<const Node*> waiting;
        for (const NodeId id : m_region)
            waiting.push_back(m_ailment.graph.node(id));
        while (!waiting.empty() && m_region.size() <= largestRegion) {
            const Node& node = *waiting.back();
            waiting.pop_back();
            for (const Value* input : node.inputs()) {
                const Node* source = input->isBlockInput() ? nullptr : input->node();
                if (source && source->block() == m_start.block() && source->blocks().empty() && !isConstant(*source) &&
                    isNarrow(*source) && m_region.insert(source->id()).second &&
                    definitionOf(*source).kind != OperatorKind::Product)
                    waiting.push_back(source);
            }
        }
    }

    /// What reads the node: to the end of the block, or only as far as its large result may come down again.
    void addReaders(bool toEnd)
    {
        for (std::vector<const Node*> waiting{&m_start}; !waiting.empty() && m_region.size() <= largestRegion;) {
            const Node& node = *waiting.back();
            waiting.pop_back();
            for (const Value* output : node.outputs()) {
                for (const Use& use : output->uses()) {
                    const Node* reader = ancestorIn(*m_start.block(), *use.user);
                    if (reader && !isHidden(*reader) && m_region.insert(reader->id()).second && isNarrow(*reader) &&
                        (toEnd || !mayShrink(*reader)))
                        waiting.push_back(reader);
                }
            }
        }
    }

    const Region& region() const { return m_region; }

private:
    bool isNarrow(const Node& node) const { return narrowestResultOf(node, m_ailment) == m_narrow; }

    const Ailment& m_ailment;
    const Node& m_start;
    DType m_narrow;
    Region m_region;
};

/// Whether a user could widen it in one place: it has no loop or branch, and stays in the blamed node's module.
bool isOnePlace(const Region& region, const Ailment& ailment)
{
    return std::ranges::all_of(region, [&](NodeId id) {
        const Node& node = *ailment.graph.node(id);
        return node.blocks().empty() &&
               node.provenance().modulePath.starts_with(ailment.blamed.provenance().modulePath);
    });
}

/// The casts name the types that the model was run in, so a float mode becomes part of the graph.
void makeFloatModePermanent(Draft& draft)
{
    if (const std::optional<FloatMode> mode = floatModeOf(draft.project)) {
        convertFloats(draft.graph(), draft.project.inputs, *mode);
        draft.project.device = RunTarget::parseSaved(draft.project.device).device;
    }
}

/// Those of the blamed node's block, in their order. Constants and views are left out.
std::vector<const Node*> computationsIn(const Region& region, const Ailment& ailment)
{
    std::vector<const Node*> nodes;
    for (const Node* node : ailment.blamed.block()->nodes()) {
        if (node == &ailment.blamed ||
            (region.contains(node->id()) && !isConstant(*node) && definitionOf(*node).kind != OperatorKind::View))
            nodes.push_back(node);
    }
    return nodes;
}

std::optional<Mend::Patch> patchForWidening(const std::vector<const Node*>& nodes, const Ailment& ailment, DType wide)
{
    const formulas::Framework framework = formulas::frameworkOf(ailment.blamed);
    if (framework == formulas::Framework::Unknown)
        return std::nullopt;
    const Provenance& place = ailment.blamed.provenance();
    int first = place.line;
    int last = place.line;
    for (const Node* node : nodes) {
        if (node->provenance().file == place.file && node->provenance().line > 0) {
            first = std::min(first, node->provenance().line);
            last = std::max(last, node->provenance().line);
        }
    }
    const auto converted = [&](const std::string& operand, DType dtype) {
        return framework == formulas::Framework::Jax ? fmt::format("{}.astype(jnp.{})", operand, dtypeName(dtype))
                                                     : fmt::format("{}.to(torch.{})", operand, dtypeName(dtype));
    };
    const std::string call = fmt::format("f({})", converted("x", wide));
    const DType result = narrowestResultOf(*nodes.back(), ailment).value_or(wide);
    std::string after = "y = " + (result == wide ? call : converted(call, result));
    if (std::ranges::any_of(nodes,
                            [](const Node* node) { return isHalf(autocastTypeOf(*node).value_or(DType::Float32)); }))
        after.insert(0, "with torch.autocast(x.device.type, enabled=False):\n    ");
    if (framework == formulas::Framework::Jax && wide == DType::Float64)
        after.insert(0, "jax.config.update(\"jax_enable_x64\", True)\n");
    const std::string lines = first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    return Mend::Patch{fmt::format("{}:{}", place.file, lines), "y = f(x)", std::move(after)};
}

/// `near` is the part of `region` around the blamed node, as opposed to its copies.
Proposal widened(const Region& region, const Region& near, const Ailment& ailment, DType wide)
{
    const std::vector<const Node*> nodes = computationsIn(near, ailment);
    std::vector<std::string> ops;
    std::ranges::transform(nodes, std::back_inserter(ops), &Node::op);
    constexpr std::size_t mostNamed = 4;
    const std::string what = ops.size() <= mostNamed
                                 ? fmt::format("{}", fmt::join(ops, ", "))
                                 : fmt::format("the {} operators from {} to {}", ops.size(), ops.front(), ops.back());
    ValueDTypes dtypes;
    for (ValueId id = 0; id < countOf(ailment.types); ++id) {
        if (const std::optional<DType> dtype = ailment.types[id].dtype)
            dtypes.emplace(id, *dtype);
    }
    Edit edit{fmt::format("Compute {} in {}", what, dtypeName(wide)),
              [region, wide, dtypes = std::move(dtypes), blamed = ailment.blamed.id()](Draft& draft) {
                  makeFloatModePermanent(draft);
                  widenNodes(draft.graph(), region, wide, dtypes);
                  return createdNode(draft.node(blamed));
              }};
    return {Cure::WiderType, std::move(edit), patchForWidening(nodes, ailment, wide)};
}

/// The detector has found the nodes already, by experiment.
Proposal widenedAsDetected(const Ailment& ailment)
{
    const Finding& finding = ailment.finding;
    const auto fact = std::ranges::find(finding.evidence, "wide_type", &Fact::name);
    const DType wide =
        fact == finding.evidence.end() ? DType::Float64 : *parseDType(std::get<std::string>(fact->value));
    Region near(finding.path.begin(), finding.path.end());
    near.insert(ailment.blamed.id());
    Region region = near;
    for (const Finding& other : finding.merged)
        region.insert(other.path.begin(), other.path.end());
    return widened(region, near, ailment, wide);
}

} // namespace

std::vector<Proposal> widening(const Ailment& ailment)
{
    std::vector<Proposal> proposals;
    if (ailment.finding.kind == Finding::Kind::Precision && !ailment.finding.path.empty())
        proposals.push_back(widenedAsDetected(ailment));
    const std::optional<DType> narrow = narrowestResultOf(ailment.blamed, ailment);
    if (!narrow || narrow == DType::Float64 || isComplex(*narrow))
        return proposals;
    const bool overflows =
        ailment.finding.mechanism.ends_with("overflow") && ailment.finding.position.localPass() == Pass::Forward;
    const auto regionAround = [&](const Node& node, bool isLarge) {
        RegionGrower grower(ailment, node, *narrow);
        if (isLarge || overflows)
            grower.addReaders(isLarge);
        if (isLarge || !overflows)
            grower.addOperands();
        return grower.region();
    };
    for (const bool isLarge : {false, true}) {
        const Region near = regionAround(ailment.blamed, isLarge);
        if (near.size() > largestRegion ||
            (isLarge && (!isOnePlace(near, ailment) || near == regionAround(ailment.blamed, false))))
            break;
        Region region;
        for (const Node* copy : ailment.copiesOf(ailment.blamed))
            region.merge(regionAround(*copy, isLarge));
        proposals.push_back(widened(region, near, ailment, isHalf(*narrow) ? DType::Float32 : DType::Float64));
    }
    return proposals;
}

} // namespace backstep::cures
