#include "ui/canvas/layout/Obstacles.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

int stripAt(double x)
{
    constexpr double stripWidth = 256;
    return static_cast<int>(std::floor(x / stripWidth));
}

} // namespace

void Obstacles::add(const QRectF& rect, int id)
{
    for (int strip = stripAt(rect.left()); strip <= stripAt(rect.right()); ++strip)
        m_strips[strip].push_back({rect, id});
}

std::vector<Obstacles::Entry> Obstacles::within(const QRectF& area) const
{
    std::vector<Entry> found;
    for (int strip = stripAt(area.left()); strip <= stripAt(area.right()); ++strip) {
        const auto entries = m_strips.find(strip);
        if (entries == m_strips.end())
            continue;
        for (const Entry& entry : entries->second) {
            const QRectF& rect = entry.rect;
            const bool meets = rect.left() < area.right() && area.left() < rect.right() && rect.top() < area.bottom() &&
                               area.top() < rect.bottom();
            // A rectangle may lie in several strips. It is reported only from the first one that it shares with the
            // area.
            if (meets && stripAt(std::max(rect.left(), area.left())) == strip)
                found.push_back(entry);
        }
    }
    return found;
}

} // namespace backstep::canvas
