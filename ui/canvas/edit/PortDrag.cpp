#include "ui/canvas/edit/Gesture.h"
#include "ui/canvas/edit/Signature.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/theme/Theme.h"

#include <cmath>

namespace backstep::canvas {
namespace {

/// Drags a port. Dropped on another, it takes that one's place in the signature. A port of the model can also be moved.
class PortDrag : public Gesture {
public:
    PortDrag(Stage& stage, const Box& pill, const QPointF& start)
        : m_stage(stage),
          m_diagram(stage.scene()->diagram()),
          m_index(indexOf(m_diagram, pill)),
          m_pill(pill),
          m_start(start),
          m_port(SignaturePort::of(m_diagram, m_index))
    {
        for (const int box : m_diagram.sectionOf(m_index).boxes) {
            if (m_port && m_diagram.boxes[box].pin == pill.pin && m_diagram.boxes[box].rank >= 0)
                m_siblings.push_back(&m_diagram.boxes[box]);
        }
        if (m_port && pill.kind == Box::Kind::Terminal)
            m_move = dragSelection(stage, pill, start);
    }

    Hint moveTo(const QPointF& point, Qt::KeyboardModifiers modifiers) override
    {
        m_offset = m_move ? point - m_start : QPointF(0, point.y() - m_start.y());
        m_target = nullptr;
        double shortest = std::abs(m_offset.y());
        for (const Box* sibling : m_siblings) {
            const double distance = std::abs(sibling->rect.top() - m_pill.rect.top() - m_offset.y());
            const bool isNear = m_move ? sibling->rect.adjusted(-6, -6, 6, 6).contains(point) : distance < shortest;
            if (isNear && sibling != &m_pill) {
                m_target = sibling;
                shortest = distance;
            }
        }
        if (m_move)
            m_move->moveTo(point, modifiers);
        return {m_target ? QStringLiteral("Make it number %1 of %2").arg(m_target->rank + 1).arg(m_port->count())
                         : QString()};
    }

    void paint(QPainter& painter) const override
    {
        const Colors& colors = Theme::colors();
        for (const Box* sibling : m_siblings) {
            if (m_move && !m_target)
                break;
            const QRectF badge(sibling->rect.topLeft() - QPointF(9, 9), QSizeF(16, 16));
            painter.setPen(Qt::NoPen);
            painter.setBrush(sibling == m_target ? colors.accent : colors.mutedText);
            painter.drawEllipse(badge);
            drawLabel(painter, badge, QString::number(sibling->rank + 1), metrics::Face::Small, colors.onAccent,
                      Qt::AlignHCenter);
        }
        if (m_move) {
            m_move->paint(painter);
        } else if (m_port) {
            painter.translate(m_offset + QPointF(m_pill.pin == Pin::Left ? 14 : -14, 0));
            painter.setOpacity(0.85);
            BoxPainter(m_diagram, m_index, m_stage.scene()->marks()).paint(painter);
        }
    }

    Outcome finish() override
    {
        if (!m_target)
            return m_move ? m_move->finish() : Outcome{};
        const Edit reordering = m_port->reordering(m_target->rank, m_stage);
        // Two ports that were placed by hand also swap positions, or the new order would not be visible.
        const auto& positions = m_stage.request.arrangement.positions;
        const auto mine = positions.find(m_pill.key.anchor());
        const auto theirs = positions.find(m_target->key.anchor());
        if (mine == positions.end() || theirs == positions.end())
            return {reordering};
        return {
            edits::sequence(reordering.label,
                            {edits::move({{mine->first, theirs->second}, {theirs->first, mine->second}}), reordering})};
    }

private:
    Stage& m_stage;
    const Diagram& m_diagram;
    int m_index;
    const Box& m_pill;
    QPointF m_start;
    std::optional<SignaturePort> m_port;
    /// The ports on the same side of the block, including the dragged one.
    std::vector<const Box*> m_siblings;
    std::unique_ptr<Gesture> m_move;
    QPointF m_offset;
    const Box* m_target = nullptr;
};

} // namespace

std::unique_ptr<Gesture> dragPort(Stage& stage, const Box& port, const QPointF& start)
{
    return std::make_unique<PortDrag>(stage, port, start);
}

} // namespace backstep::canvas
