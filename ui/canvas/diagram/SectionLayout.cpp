#include "ui/canvas/diagram/SectionLayout.h"

#include "core/ir/Ports.h"
#include "ui/canvas/diagram/Measure.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

/// More new boxes than this are too many to fit in one by one.
constexpr int MostNewBoxes = 24;
constexpr double RoomyEdgeGap = 40;
/// A hand position from a file may be anything.
constexpr double FarthestPosition = 1e6;

/// The size of an empty block, which leaves room for its first nodes.
QSizeF blankSize(const Block* block)
{
    if (!block)
        return {1, 1};
    if (!block->owner())
        return {760, 300};
    return {440, isPredicate(*block) || ownerOp(*block) == op::If ? 64.0 : 130.0};
}

QPointF cornerOf(const HandPosition& position)
{
    const auto whole = [](double number) {
        return std::round(std::clamp(number, -FarthestPosition, FarthestPosition));
    };
    return {whole(position.x), whole(position.y)};
}

bool runsForwards(const Route& route)
{
    return std::ranges::is_sorted(route, {}, &QPointF::x);
}

} // namespace

SectionLayout::SectionLayout(const Diagram& diagram, int frame, const Section& section, const Viewpoint& viewpoint,
                             SectionMemory* memory, std::vector<int>& localIndex)
    : m_diagram(diagram), m_frame(frame), m_section(section), m_viewpoint(viewpoint), m_memory(memory)
{
    buildProblem(localIndex);
    if (m_memory)
        chooseMethod();
    if (!m_memory || m_memory->size.isEmpty())
        m_automatic = layOutBlock(m_problem);
}

const HandPosition* SectionLayout::positionOf(const Box& placed) const
{
    // Carried values stay on their frame's edge. A frame that is shown alone ignores its position in its own block.
    if (placed.kind == Box::Kind::Passage || placed.kind == Box::Kind::Carried || (m_frame == 0 && m_viewpoint.entered))
        return nullptr;
    const auto found = m_viewpoint.positions.find(placed.key.anchor());
    return found == m_viewpoint.positions.end() ? nullptr : &found->second;
}

SectionMemory::WireKey SectionLayout::keyOf(int edge) const
{
    const Wire& wire = m_diagram.wires[m_section.wires[edge]];
    return {m_diagram.boxes[wire.from.box].identity, wire.from.port, m_diagram.boxes[wire.to.box].identity,
            wire.to.port};
}

void SectionLayout::buildProblem(std::vector<int>& localIndex)
{
    m_problem.stacking = m_viewpoint.stacking;
    for (const int index : m_section.boxes) {
        const Box& each = m_diagram.boxes[index];
        localIndex[index] = static_cast<int>(m_problem.boxes.size());
        // A passage takes room, or the wires behind it would turn on the frame's border.
        m_problem.boxes.push_back({static_cast<int>(std::max(each.rect.width(), m_diagram.boxes[m_frame].inset)),
                                   std::max(static_cast<int>(each.rect.height()), 1), each.pin,
                                   !each.isPort() && each.sections.empty(), each.canToggle() ? 2 : 1});
    }
    // The box of this section that a wire's end belongs to, and the end's distance from its top.
    const auto locate = [&](const End& end, bool isInput) {
        const Box& each = m_diagram.boxes[end.box];
        const int y = portHeight(each, end.port, isInput);
        return each.parent == m_frame ? std::pair(localIndex[end.box], y)
                                      : std::pair(localIndex[each.parent], y + static_cast<int>(each.rect.top()));
    };
    for (const int wire : m_section.wires) {
        const auto [from, fromY] = locate(m_diagram.wires[wire].from, false);
        const auto [to, toY] = locate(m_diagram.wires[wire].to, true);
        m_problem.edges.push_back({from, fromY, to, toY});
    }
}

/// Leaves the memory empty where the automatic layout is to be used.
void SectionLayout::chooseMethod()
{
    int movable = 0;
    int newBoxes = 0;
    for (int local = 0; local < std::ssize(m_section.boxes); ++local) {
        const bool isByHand = positionOf(box(local)) != nullptr;
        m_countByHand += isByHand ? 1 : 0;
        movable += isByHand || !box(local).isPort() ? 1 : 0;
        newBoxes += !isByHand && !box(local).isPort() && !m_memory->boxes.contains(box(local).identity) ? 1 : 0;
    }
    if (newBoxes > std::clamp(movable / 2, 3, MostNewBoxes))
        *m_memory = {};
    if (m_memory->size.isEmpty() && (m_section.isBlank || 2 * m_countByHand > movable))
        *m_memory = {.size = blankSize(m_section.contents), .isHandBuilt = true};
}

double SectionLayout::width() const
{
    return m_automatic ? m_automatic->width : m_memory->size.width();
}

Placement SectionLayout::centred(double frameWidth) const
{
    const double slack = frameWidth - m_automatic->width;
    const QPointF shift(std::floor(slack / 2), 0);
    Placement placement{.bounds = QRectF(0, 0, frameWidth, m_automatic->height)};
    for (std::size_t local = 0; local < m_problem.boxes.size(); ++local) {
        const LayoutProblem::Box& problemBox = m_problem.boxes[local];
        const auto [corner, width] = m_automatic->boxes[local];
        const double edge = problemBox.pin == Pin::Left ? 0 : slack;
        placement.boxes.emplace_back(corner.x() + (problemBox.pin == Pin::None ? shift.x() : edge), corner.y(), width,
                                     problemBox.height);
    }
    for (std::size_t edge = 0; edge < m_problem.edges.size(); ++edge) {
        Route& route = placement.routes.emplace_back();
        for (const QPoint& point : m_automatic->routes[edge])
            route.push_back(point + shift);
        if (const int from = m_problem.edges[edge].from; box(from).isPort())
            route.front().setX(placement.boxes[from].right());
        if (const int to = m_problem.edges[edge].to; box(to).isPort())
            route.back().setX(placement.boxes[to].left());
    }
    return placement;
}

void SectionLayout::remember(const Placement& placement)
{
    m_memory->size = placement.bounds.size().expandedTo({1, 1});
    for (int local = 0; local < std::ssize(placement.boxes); ++local)
        m_memory->boxes[box(local).identity] = placement.boxes[local].translated(box(local).overhang);
    for (int edge = 0; edge < std::ssize(placement.routes); ++edge)
        m_memory->routes[keyOf(edge)] = placement.routes[edge];
}

Placement SectionLayout::placeFromMemory()
{
    PlacementHints hints{.leastSize = m_memory->size,
                         .edgeGap = m_memory->isHandBuilt ? RoomyEdgeGap : BoxClearance.left(),
                         .keepsPortsInOrder =
                             m_memory->isHandBuilt || m_viewpoint.ordered.contains(m_diagram.boxes[m_frame].key)};
    for (int local = 0; local < std::ssize(m_section.boxes); ++local) {
        const Box& each = box(local);
        LayoutProblem::Box& problemBox = m_problem.boxes[local];
        PlacementHints::Box& known = hints.boxes.emplace_back(PlacementHints::Box{.rank = each.rank});
        if (const auto found = m_memory->boxes.find(each.identity); found != m_memory->boxes.end()) {
            known.remembered = found->second.topLeft() - each.overhang;
            // It may have been widened to its stack's width.
            if (each.kind == Box::Kind::Operator || (each.kind == Box::Kind::Collapsed && each.isGroup()))
                problemBox.width = std::max(problemBox.width, static_cast<int>(found->second.width()));
        }
        if (const HandPosition* position = positionOf(each)) {
            known.byHand = cornerOf(*position) - each.overhang;
            problemBox.pin = Pin::None;
        }
    }
    for (int edge = 0; edge < std::ssize(m_section.wires); ++edge) {
        const auto found = m_memory->routes.find(keyOf(edge));
        hints.routes.push_back(found == m_memory->routes.end() ? Route{} : found->second);
    }
    Placement placement = placeFromHints(m_problem, hints);
    for (const int local : placement.settled)
        m_memory->boxes[box(local).identity] = placement.boxes[local].translated(box(local).overhang);
    return placement;
}

Placement SectionLayout::place(double frameWidth)
{
    if (!m_automatic) {
        Placement kept = placeFromMemory();
        if (m_memory->isHandBuilt || m_countByHand > 0 || std::ranges::all_of(kept.routes, runsForwards))
            return kept;
        // Pushing boxes aside has made a wire run backwards, which only the user's own placing may do. So lay out anew.
        *m_memory = {};
        m_automatic = layOutBlock(m_problem);
        frameWidth = std::max(frameWidth, width());
    }
    Placement placement = centred(frameWidth);
    if (!m_memory)
        return placement;
    remember(placement);
    const bool isOverruled = m_countByHand > 0 || m_viewpoint.ordered.contains(m_diagram.boxes[m_frame].key);
    return isOverruled ? placeFromMemory() : placement;
}

} // namespace backstep::canvas
