#include "ui/canvas/GraphView.h"
#include "ui/canvas/diagram/Metrics.h"
#include "ui/canvas/edit/Gesture.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/WirePainter.h"
#include "ui/theme/Theme.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

/// A wire this near to straight is made straight.
constexpr double StraighteningReach = 5;

/// Moves the selection within its block, into another, or onto a wire.
class MoveDrag : public Gesture {
public:
    MoveDrag(Stage& stage, const Box& grabbed, const QPointF& start)
        : m_stage(stage),
          m_scene(*stage.scene()),
          m_diagram(m_scene.diagram()),
          m_grabbed(grabbed),
          m_start(start),
          m_home(containerOf(m_diagram, indexOf(m_diagram, grabbed)))
    {
        for (int index = 1; index < std::ssize(m_diagram.boxes); ++index) {
            const Box& box = m_diagram.boxes[index];
            const bool isCarriedAlong = m_lifted.contains(box.parent);
            const bool isMovable = box.kind != Box::Kind::Carried && (box.parent != 0 || !stage.viewpoint().entered);
            if (!isCarriedAlong && isMovable && m_scene.marks().selection.contains(index))
                m_moved.push_back(index);
            else if (!isCarriedAlong)
                continue;
            m_lifted.insert(index);
        }
        for (const Wire& wire : m_diagram.wires) {
            if (m_lifted.contains(wire.from.box) || m_lifted.contains(wire.to.box))
                m_wires.push_back(&wire);
        }
        stage.lift(m_lifted);
    }

    Hint moveTo(const QPointF& point, Qt::KeyboardModifiers modifiers) override
    {
        m_offset = (point - m_start).toPoint();
        if (!modifiers.testFlag(Qt::AltModifier))
            straighten();
        m_newContainer.reset();
        m_wire = wireUnder(point);
        if (m_wire)
            return {"Insert into this wire"};
        return considerContainer(containerAt(m_diagram, point, m_lifted), modifiers.testFlag(Qt::ShiftModifier));
    }

    void paint(QPainter& painter) const override
    {
        const Colors& colors = Theme::colors();
        paintFutureFrame(painter);
        if (m_wire)
            painter.strokePath(pathAlong(m_wire->route), QPen(colors.accent, 3, Qt::SolidLine, Qt::FlatCap));
        const QRectF seen = m_stage.camera.visibleRect();
        for (const bool frames : {true, false}) {
            painter.save();
            painter.translate(m_offset);
            painter.setOpacity(m_wire ? 0.75 : 1);
            for (const int index : m_lifted) {
                const Box& box = m_diagram.boxes[index];
                if ((box.kind == Box::Kind::Frame) == frames && box.kind != Box::Kind::Passage &&
                    box.rect.translated(m_offset).intersects(seen))
                    BoxPainter(m_diagram, index, m_scene.marks()).paint(painter);
            }
            painter.restore();
            for (const Wire* wire : frames ? m_wires : std::vector<const Wire*>())
                painter.strokePath(pathAlong(routeOf(*wire)), QPen(colors.wire, 1.3));
        }
    }

    Outcome finish() override
    {
        if (m_moved.empty() || m_offset.isNull())
            return {};
        if (m_wire)
            return {insertion()};
        if (!m_newContainer)
            return {edits::move(positions())};
        std::map<Anchor, std::optional<HandPosition>> arrivals;
        for (const int box : m_moved)
            arrivals[anchorOf(box)] = positionOf(box, *m_newContainer->section);
        const Edit move = transfer(*m_newContainer);
        return {edits::sequence(move.label, {move, edits::move(std::move(arrivals))})};
    }

private:
    Anchor anchorOf(int box) const { return m_diagram.boxes[box].key.anchor(); }

    HandPosition positionOf(int index, const Section& section) const
    {
        const Box& box = m_diagram.boxes[index];
        return positionIn(section,
                          box.rect.topLeft() + box.overhang + (m_lifted.contains(index) ? m_offset : QPointF()));
    }

    std::map<Anchor, std::optional<HandPosition>> positions() const
    {
        std::map<Anchor, std::optional<HandPosition>> moves;
        for (const Box& frame : m_diagram.boxes) {
            for (const Section& section : frame.sections) {
                const auto isMoved = [this](int box) { return std::ranges::binary_search(m_moved, box); };
                // What was pushed aside in a block that the user has built is to stay where the user sees it.
                const bool fixesAll = section.isHandBuilt && std::ranges::any_of(section.boxes, isMoved);
                for (const int box : section.boxes) {
                    if (isMoved(box) || (fixesAll && !m_diagram.boxes[box].isPort()))
                        moves[anchorOf(box)] = positionOf(box, section);
                }
            }
        }
        return moves;
    }

    /// Where a wire's end is during the drag. A vertical wire within a stack is drawn from the box's side meanwhile.
    QPointF endOf(const Wire& wire, bool isStart) const
    {
        const int index = (isStart ? wire.from : wire.to).box;
        const QRectF& rect = m_diagram.boxes[index].rect;
        QPointF end = isStart ? wire.route.front() : wire.route.back();
        if (wire.isVertical())
            end = {isStart ? rect.right() : rect.left(), rect.center().y()};
        return m_lifted.contains(index) ? end + m_offset : end;
    }

    Route routeOf(const Wire& wire) const
    {
        if (!m_lifted.contains(wire.from.box) || !m_lifted.contains(wire.to.box))
            return plainRoute(endOf(wire, true), endOf(wire, false));
        Route route = wire.route;
        for (QPointF& point : route)
            point += m_offset;
        return route;
    }

    void straighten()
    {
        for (const Wire* wire : m_wires) {
            const bool isReader = m_lifted.contains(wire->to.box);
            if (isReader == m_lifted.contains(wire->from.box))
                continue;
            const double rise = endOf(*wire, true).y() - endOf(*wire, false).y();
            if (std::abs(rise) <= StraighteningReach) {
                m_offset.ry() += isReader ? rise : -rise;
                return;
            }
        }
    }

    /// Finds a wire only if the dragged node is not wired yet, so that merely moving a node never rewires the graph.
    const Wire* wireUnder(const QPointF& point) const
    {
        const Node* node = m_grabbed.node;
        const bool isLoose = m_moved.size() == 1 && node && std::ranges::any_of(node->inputs(), &Value::isMissing) &&
                             !node->outputs().empty() && node->output()->uses().empty();
        const Wire* wire = isLoose ? wireAt(m_scene, point, metrics::NodeHeight / 3.0) : nullptr;
        return wire && wire->use.user && std::ranges::find(m_wires, wire) == m_wires.end() ? wire : nullptr;
    }

    Edit insertion() const
    {
        const int box = m_moved[0];
        const Section& section =
            *std::ranges::find_if(m_diagram.boxes[m_wire->parent].sections, [this](const Section& each) {
                return std::ranges::count(each.wires, m_wire - m_diagram.wires.data()) > 0;
            });
        const bool staysThere =
            section.contents && hasRoomOn(m_diagram, *m_wire, m_grabbed.rect.translated(m_offset), box);
        const Edit drop = edits::dropOnWire(m_grabbed.node->id(), portOf(m_wire->use));
        m_stage.request.displaced.insert(m_grabbed.key);
        return edits::sequence(drop.label,
                               {drop, edits::move({{anchorOf(box), staysThere ? std::optional(positionOf(box, section))
                                                                              : std::nullopt}})});
    }

    Edit transfer(const Container& container) const
    {
        return edits::moveToBlock(m_stage.view.selector().selectedNodes(), idOf(*container.block));
    }

    Hint considerContainer(const Container& container, bool mayLeave)
    {
        const auto isNode = [this](int box) { return m_diagram.boxes[box].node != nullptr; };
        if (container.block == m_home.block || !container.section->contents || !std::ranges::all_of(m_moved, isNode))
            return {};
        const Node* frame = m_home.block->owner();
        // Past its own frame's border, a node is more often meant to make the frame grow.
        const bool leaves = frame && (!container.block->owner() ||
                                      (frame != container.block->owner() && liesIn(*frame, *container.block->owner())));
        if (leaves && !mayLeave)
            return {"Hold Shift to move it out of " + m_scene.subject().names.node(*frame)};
        const auto [known, isNew] = m_refusals.try_emplace(container.block);
        if (isNew)
            known->second = refusalOf(transfer(container), m_scene.subject());
        if (!known->second.isEmpty())
            return {known->second, true};
        m_newContainer = container;
        return {leaves ? "Move out of " + m_scene.subject().names.node(*frame)
                       : ("Move into " + container.frame->title + u' ' + container.section->label).trimmed()};
    }

    /// Outlines the block that will receive the selection, or else the size that its own frame will grow to.
    void paintFutureFrame(QPainter& painter) const
    {
        const Container& container = m_newContainer ? *m_newContainer : m_home;
        if (container.frame->kind == Box::Kind::Root || m_wire)
            return;
        const QRectF now = (m_newContainer ? container.section->rect : container.frame->rect)
                               .adjusted(container.frame->inset, 0, -container.frame->inset, 0);
        const QRectF then = now | (m_grabbed.rect.translated(m_offset) + QMarginsF(1, 1, 1, 1) * metrics::FramePadding);
        if (then == now && !m_newContainer)
            return;
        painter.setPen(QPen(Theme::colors().accent, 1.2, Qt::DashLine));
        painter.setBrush(withAlpha(Theme::colors().accent, 0.05));
        painter.drawRoundedRect(then, 11, 11);
    }

    Stage& m_stage;
    const DiagramScene& m_scene;
    const Diagram& m_diagram;
    const Box& m_grabbed;
    QPointF m_start;
    Container m_home;
    /// The selected boxes, in ascending order. `m_lifted` also has the boxes inside them.
    std::vector<int> m_moved;
    std::set<int> m_lifted;
    std::vector<const Wire*> m_wires;
    std::map<const Block*, QString> m_refusals;

    QPointF m_offset;
    const Wire* m_wire = nullptr;
    std::optional<Container> m_newContainer;
};

} // namespace

std::unique_ptr<Gesture> dragSelection(Stage& stage, const Box& grabbed, const QPointF& start)
{
    return std::make_unique<MoveDrag>(stage, grabbed, start);
}

} // namespace backstep::canvas
