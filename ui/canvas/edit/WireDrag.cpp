#include "core/ir/Ports.h"
#include "core/project/editing/Wiring.h"
#include "ui/canvas/diagram/Metrics.h"
#include "ui/canvas/edit/Gesture.h"
#include "ui/canvas/edit/Signature.h"
#include "ui/canvas/scene/Descriptions.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/canvas/scene/WirePainter.h"
#include "ui/theme/Theme.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

/// In pixels.
constexpr double SnapReach = 13;

/// Drags a wire by one end. A wire that starts at an output, or is pulled off an input, looks for an input. One that
/// starts at an unwired input looks for an output.
class WireDrag : public Gesture {
public:
    WireDrag(Stage& stage, const Connector& start)
        : m_stage(stage), m_scene(*stage.scene()), m_start(start), m_fixedEnd(start.at), m_value(start.value)
    {
        if (start.kind == Connector::Kind::Wired)
            pullOff();
        const Graph& graph = *m_scene.subject().graph;
        if (m_value)
            m_whyNotTo = checkWiresFrom(graph, m_value->id());
        else
            m_whyNotFrom = checkWiresTo(graph, portOf(start.use));
    }

    Hint moveTo(const QPointF& point, Qt::KeyboardModifiers /*modifiers*/) override
    {
        m_pointer = point;
        m_target = findTarget();
        if (!m_target)
            return {m_start.kind == Connector::Kind::Wired ? "Disconnect" : ""};
        const QString& reason = whyNot(*m_target);
        return reason.isEmpty() ? Hint{describe(m_scene, *m_target)} : Hint{reason, true};
    }

    void paint(QPainter& painter) const override
    {
        const Colors& colors = Theme::colors();
        const QRectF seen = m_stage.camera.visibleRect();
        for (const Box& box : m_scene.diagram().boxes) {
            if (box.rect.intersects(seen) && zoomOf(painter) >= SmallestTextZoom)
                lightTargets(painter, box);
        }
        const QColor color = m_target && !whyNot(*m_target).isEmpty() ? colors.nonFinite : colors.accent;
        QPointF end = m_pointer;
        if (m_target)
            end = m_target->at - QPointF(areaOf(*m_target).width() / (m_value ? 2 : -2), 0);
        const Route route = m_value ? plainRoute(m_fixedEnd, end) : plainRoute(end, m_fixedEnd);
        painter.strokePath(pathAlong(route), QPen(color, 2, m_target ? Qt::SolidLine : Qt::DashLine, Qt::FlatCap));
        drawConnector(painter, {.at = m_fixedEnd}, color);
        drawConnector(painter, m_target ? *m_target : Connector{.at = end}, color, m_target != nullptr);
    }

    Outcome finish() override
    {
        if (m_target == &m_start)
            return {};
        if (m_target && !whyNot(*m_target).isEmpty())
            return {.refusal = whyNot(*m_target)};
        keepUnfoldedAt(m_stage, m_start);
        if (!m_target)
            return finishInTheOpen();
        keepUnfoldedAt(m_stage, *m_target);
        if (m_start.kind != Connector::Kind::Wired)
            return {editFor(*m_target)};
        return {edits::sequence("Move a wire", {edits::disconnect(portOf(m_start.use)), editFor(*m_target)})};
    }

private:
    void pullOff()
    {
        m_value = m_start.use.user->input(m_start.use.position);
        const auto wire = std::ranges::find(m_scene.diagram().wires, m_start.use, &Wire::use);
        if (wire != m_scene.diagram().wires.end())
            m_fixedEnd = wire->route.front();
        m_stage.lift({}, m_start.use);
    }

    /// Whether the connector is of the kind that the loose end looks for, even if wiring to it would be refused.
    bool isOpposite(const Connector& connector) const
    {
        if (m_value)
            return connector.kind != Connector::Kind::Output && connector.use.user;
        return connector.kind == Connector::Kind::Output || connector.kind == Connector::Kind::AddsInput;
    }

    static bool isModelsOutput(const Connector& connector) { return connector.isAdder() && !connector.block->owner(); }

    const QString& whyNot(const Connector& connector) const
    {
        const auto [known, isNew] = m_reasons.try_emplace(&connector);
        if (!isNew)
            return known->second;
        if (m_value && !isModelsOutput(connector))
            known->second = literalText(m_whyNotTo(portOf(connector.use)));
        else if (!m_value && !connector.isAdder())
            known->second = literalText(m_whyNotFrom(connector.value->id()));
        else if (!m_value && !ancestorIn(*connector.block, *m_start.use.user))
            known->second = "That would be known only inside its frame";
        return known->second;
    }

    /// A connector near the pointer, or else the likeliest of the box under it.
    const Connector* findTarget() const
    {
        const auto isCandidate = [this](const Connector& connector) { return isOpposite(connector); };
        if (const Connector* near =
                connectorAt(m_scene.diagram(), m_pointer, SnapReach / m_stage.camera.zoom(), isCandidate))
            return near;
        const Box* box = hitAt(m_scene, m_pointer).box;
        if (!box)
            return nullptr;
        const Connector* best = nullptr;
        const auto rankOf = [&](const Connector& connector) {
            const bool isFree = connector.kind == Connector::Kind::Unwired;
            return std::tuple(!isFree, connector.isAdder(), isFree ? 0 : (connector.at - m_pointer).manhattanLength());
        };
        for (const Connector& connector : box->connectors) {
            if (isOpposite(connector) && connector.kind != Connector::Kind::AddsOutput &&
                (!best || rankOf(connector) < rankOf(*best)))
                best = &connector;
        }
        return best;
    }

    void lightTargets(QPainter& painter, const Box& box) const
    {
        const Colors& colors = Theme::colors();
        for (const Connector& connector : box.connectors) {
            if (!isOpposite(connector) || !whyNot(connector).isEmpty())
                continue;
            if (connector.kind == Connector::Kind::Unwired) {
                painter.setPen(Qt::NoPen);
                painter.setBrush(withAlpha(colors.accent, 0.3));
                painter.drawEllipse(connector.at, 7.5, 7.5);
            }
            drawConnector(painter, connector, colors.accent);
        }
    }

    Edit editFor(const Connector& target) const
    {
        if (m_value)
            return isModelsOutput(target) ? edits::markOutput(m_value->id())
                                          : edits::connect(m_value->id(), portOf(target.use));
        const InputPort port = portOf(m_start.use);
        if (!target.isAdder())
            return edits::connect(target.value->id(), port);
        return edits::followedBy(additionOf(*target.block, edits::Side::Inputs, m_scene.subject()),
                                 [port](const Created& created) { return edits::connect(created.values.at(0), port); });
    }

    Outcome finishInTheOpen() const
    {
        if (m_start.kind == Connector::Kind::Wired)
            return {edits::disconnect(portOf(m_start.use))};
        if (hitAt(m_scene, m_pointer).box)
            return {};
        // The new node's socket goes where the wire ends.
        const QPointF toMiddle(metrics::NarrowestNode / (m_value ? 2.0 : -2.0), 0);
        const bool isNearlyLevel = std::abs(m_pointer.y() - m_fixedEnd.y()) < SnapReach;
        Destination destination =
            destinationAt(m_scene, {m_pointer.x(), isNearlyLevel ? m_fixedEnd.y() : m_pointer.y()}, false);
        destination.position.x += toMiddle.x();
        if (m_value)
            destination.source = m_value->id();
        else
            destination.target = portOf(m_start.use);
        return {.question = destination};
    }

    Stage& m_stage;
    const DiagramScene& m_scene;
    const Connector& m_start;
    QPointF m_fixedEnd;
    /// What the wire carries. Null if it is drawn backwards.
    const Value* m_value;
    std::function<std::string(InputPort)> m_whyNotTo;
    std::function<std::string(ValueId)> m_whyNotFrom;
    mutable std::map<const Connector*, QString> m_reasons;
    QPointF m_pointer;
    const Connector* m_target = nullptr;
};

} // namespace

std::unique_ptr<Gesture> dragWire(Stage& stage, const Connector& start)
{
    return std::make_unique<WireDrag>(stage, start);
}

} // namespace backstep::canvas
