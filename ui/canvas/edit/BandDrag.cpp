#include "ui/canvas/GraphView.h"
#include "ui/canvas/edit/Gesture.h"
#include "ui/theme/Theme.h"

#include <QPainter>

#include <algorithm>

namespace backstep::canvas {
namespace {

/// Selects the nodes that it touches, and the frames that it holds whole in place of their contents.
class BandDrag : public Gesture {
public:
    BandDrag(Stage& stage, const QPointF& start, bool addsToSelection)
        : m_stage(stage), m_diagram(stage.scene()->diagram()), m_start(start), m_addsToSelection(addsToSelection)
    {
    }

    Hint moveTo(const QPointF& point, Qt::KeyboardModifiers /*modifiers*/) override
    {
        m_band = QRectF(m_start, point).normalized();
        m_caught.clear();
        std::vector<bool> isCovered(m_diagram.boxes.size());
        for (int index = 1; index < std::ssize(m_diagram.boxes); ++index) {
            const Box& box = m_diagram.boxes[index];
            const bool isSelectable = box.kind != Box::Kind::Carried && box.kind != Box::Kind::Passage;
            const bool isCaught =
                box.kind == Box::Kind::Frame ? m_band.contains(box.rect) : m_band.intersects(box.rect);
            if (isSelectable && isCaught && !isCovered[box.parent])
                m_caught.push_back(&box);
            isCovered[index] = isCaught || isCovered[box.parent];
        }
        return {};
    }

    void paint(QPainter& painter) const override
    {
        const QColor& accent = Theme::colors().accent;
        QPen pen(accent, 1);
        pen.setCosmetic(true);
        painter.setPen(pen);
        painter.setBrush(Qt::NoBrush);
        for (const Box* box : m_caught)
            painter.drawRoundedRect(box->rect.adjusted(-3, -3, 3, 3), 10, 10);
        painter.setBrush(withAlpha(accent, 0.08));
        painter.drawRect(m_band);
    }

    Outcome finish() override
    {
        std::vector<Key> keys = m_addsToSelection ? m_stage.annotations.selection.keys : std::vector<Key>();
        const std::set<Key> before(keys.begin(), keys.end());
        for (const Box* box : m_caught) {
            if (!before.contains(box->key))
                keys.push_back(box->key);
        }
        m_stage.view.selector().select({std::move(keys)});
        return {};
    }

private:
    Stage& m_stage;
    const Diagram& m_diagram;
    QPointF m_start;
    bool m_addsToSelection;
    QRectF m_band;
    std::vector<const Box*> m_caught;
};

} // namespace

std::unique_ptr<Gesture> dragBand(Stage& stage, const QPointF& start, bool addsToSelection)
{
    return std::make_unique<BandDrag>(stage, start, addsToSelection);
}

} // namespace backstep::canvas
