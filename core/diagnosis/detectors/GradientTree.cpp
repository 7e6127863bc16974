#include "core/diagnosis/detectors/GradientTree.h"

#include <cmath>
#include <ranges>
#include <utility>

namespace backstep {
namespace {

/// Adds up the steps that recur. One that stands alone, such as a small gate on a branch, is no trend, and neither is
/// one that dwarfs its like.
class RecurringSteps {
public:
    void add(std::size_t operators, double decades)
    {
        const auto [first, isNew] = m_unmatched.try_emplace(operators, decades);
        if (isNew)
            return;
        if (first->second)
            count(*std::exchange(first->second, std::nullopt));
        count(decades);
    }

    double decades() const { return m_total - (m_largest - m_secondLargest); }

private:
    void count(double step)
    {
        m_total += step;
        m_secondLargest = std::max(m_secondLargest, std::min(m_largest, step));
        m_largest = std::max(m_largest, step);
    }

    std::map<std::size_t, std::optional<double>> m_unmatched;
    double m_total = 0;
    double m_largest = 0;
    double m_secondLargest = 0;
};

} // namespace

GradientTree::GradientTree(Examination& examination)
    : m_program(examination.debuggee().program()),
      m_survey(examination.shared<Survey>()),
      m_roles(examination.shared<Roles>()),
      m_vertices(m_program.machineSlotCount())
{
    addBlock(m_program.block(0));
}

/// In this order a value's readers come before it, but for those on a later trip, which the tree leaves out.
void GradientTree::addBlock(const Program::BlockInfo& block)
{
    for (const Program::NodeInfo& node : block.nodes | std::views::reverse) {
        if (node.kind == Program::NodeKind::Literal)
            continue;
        for (const Slot slot : node.outputs)
            add(slot);
        for (const int inner : node.blocks | std::views::reverse)
            addBlock(m_program.block(inner));
    }
    for (const Slot slot : block.inputs)
        add(slot);
}

/// Among readers with gradients of one magnitude, the one that is nearest to the loss, as a skip connection is.
Slot GradientTree::strongestReaderOf(Slot slot) const
{
    std::vector<Slot> readers;
    double highest = -HUGE_VAL;
    for (const Dependence::Edge& edge : m_survey.dependence().edgesFrom(slot)) {
        if (m_roles.carriesGradient(edge) && m_vertices[edge.to].height) {
            readers.push_back(edge.to);
            highest = std::max(highest, *m_vertices[edge.to].height);
        }
    }
    const auto rank = [&](Slot reader) {
        return std::pair(*m_vertices[reader].height < highest - 1, m_vertices[reader].depth);
    };
    return readers.empty() ? noSlot : std::ranges::min(readers, {}, rank);
}

void GradientTree::add(Slot slot)
{
    constexpr int longestLayer = 256;
    const Survey::Entry& entry = m_survey[slot];
    const bool isList = entry.isComputed && !entry.layout;
    const bool isMeasured = entry.gradient.isNonZero() && entry.gradient.summary.isFinite();
    if (!isMeasured && !isList)
        return;
    Vertex vertex;
    if (const Slot reader = strongestReaderOf(slot); reader != noSlot) {
        vertex = m_vertices[reader];
        vertex.parent = vertex.isComputed ? reader : vertex.parent;
    }
    if (isMeasured)
        vertex.height = std::log10(entry.gradient.summary.norm);
    const Program::NodeInfo* node = m_roles.producerOf(slot);
    vertex.isComputed = node && node->kind == Program::NodeKind::Tensor && !onlyMovesElements(*node->node);
    if (vertex.isComputed) {
        ++vertex.depth;
        vertex.operators += std::hash<std::string>()(node->node->op());
        vertex.layerParts += m_roles.isLayer(*node) || node->definition->family == "activation" ? 1 : 0;
        Slot alike = vertex.parent;
        while (alike != noSlot && m_roles.producerOf(alike)->definition != node->definition)
            alike = vertex.depth - m_vertices[alike].depth < longestLayer ? m_vertices[alike].parent : noSlot;
        vertex.previousAlike = alike;
        m_order.push_back(slot);
    }
    m_vertices[slot] = vertex;
}

void GradientTree::extendTrend(Slot far, double sign, std::optional<DepthTrend>& best) const
{
    constexpr double leastRecurringShare = 0.75;
    RecurringSteps steps;
    std::vector<Slot> points{far};
    for (Slot near = m_vertices[far].previousAlike; near != noSlot; near = m_vertices[near].previousAlike) {
        const Vertex& from = m_vertices[near];
        const Vertex& to = m_vertices[points.back()];
        // The terms of a series shrink by design, so a decay counts only through the parts of a network.
        if (sign > 0 || to.layerParts > from.layerParts)
            steps.add(to.operators - from.operators, sign * (*to.height - *from.height));
        points.push_back(near);
        const double climb = sign * (*m_vertices[far].height - *from.height);
        if (climb >= leastTrendDecades && steps.decades() >= leastRecurringShare * climb &&
            (!best || climb > sign * best->decades))
            best = {{points.rbegin(), points.rend()}, sign * climb};
    }
}

std::optional<DepthTrend> GradientTree::longestTrend(double sign) const
{
    // By slot: how far it stands above the lowest of its like before it. Most values are ruled out by this alone.
    std::vector<double> climbs(m_vertices.size());
    for (const Slot slot : m_order) {
        if (const Slot alike = m_vertices[slot].previousAlike; alike != noSlot)
            climbs[slot] = std::max(0.0, climbs[alike] + sign * (*m_vertices[slot].height - *m_vertices[alike].height));
    }
    std::optional<DepthTrend> best;
    for (const Slot slot : m_order | std::views::reverse) {
        if (climbs[slot] >= (best ? sign * best->decades : leastTrendDecades))
            extendTrend(slot, sign, best);
    }
    return best;
}

std::vector<Slot> GradientTree::pathBetween(Slot near, Slot far) const
{
    std::vector<Slot> path{far};
    while (path.back() != near)
        path.push_back(m_vertices[path.back()].parent);
    std::ranges::reverse(path);
    return path;
}

} // namespace backstep
