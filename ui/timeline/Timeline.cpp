#include "ui/timeline/Timeline.h"

#include "core/debug/session/PositionMapping.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Wording.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace backstep::ui {
namespace {

constexpr int lanesTop = 19;
constexpr int laneHeight = 18;
constexpr int lanePitch = 23;
constexpr int mostLanes = 4;
/// Narrower cells merge into a bar.
constexpr double narrowestCell = 4;

QColor cellColor(const Segment& segment, bool isReached, bool isNonFinite)
{
    const Colors& colors = Theme::colors();
    const QColor hue = isNonFinite ? colors.nonFinite : passColor(segment.pass);
    const double strength = !isReached ? 0.11 : isNonFinite ? 0.5 : segment.loop ? 0.4 : 0.25;
    return mixColors(colors.panel, hue, strength);
}

} // namespace

Timeline::Timeline(Workspace& workspace) : m_workspace(workspace), m_views(1)
{
    setFixedHeight(lanesTop + lanePitch + 3);
    setMinimumWidth(120);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        m_views.assign(std::min(loopDepth(*m_workspace.graph()) + 1, mostLanes), {});
        setFixedHeight(lanesTop + countOf(m_views) * lanePitch + 3);
        m_draggedLane.reset();
        refresh();
    });
    // Every change of the run resets the diagnosis, so this is also when the remembered trip counts go out of date.
    connect(&workspace.analyses(), &Analyses::diagnosisChanged, this, [this] {
        m_builder.reset();
        update();
    });
    connect(&workspace, &Workspace::stateChanged, this, &Timeline::refresh);
    connect(&workspace, &Workspace::skippedNodesChanged, this, &Timeline::refresh);
}

void Timeline::refresh()
{
    m_lanes.clear();
    if (const Snapshot* snapshot = m_workspace.snapshot()) {
        m_lanes = m_builder.build(*m_workspace.graph(), *snapshot, m_workspace.preparation().inference.get(),
                                  m_workspace.skippedNodes());
        m_lanes.resize(m_views.size());
        if (m_draggedLane)
            m_lanes[*m_draggedLane] = m_dragged;
        for (int lane = 0; lane < countOf(m_lanes) && !m_draggedLane; ++lane) {
            const View view = m_views[lane];
            const std::optional<double> cursor = m_lanes[lane].locate(snapshot->position);
            if (cursor && (*cursor < view.begin || *cursor > view.begin + view.span))
                setView(lane, *cursor - view.span / 2, view.span);
        }
    }
    update();
}

QRectF Timeline::laneRect(int lane) const
{
    return {4.0, static_cast<double>(lanesTop + lane * lanePitch), width() - 18.0, laneHeight};
}

std::optional<int> Timeline::laneAt(double y) const
{
    const int lane = std::max(0, static_cast<int>((y - lanesTop + 2) / lanePitch));
    return lane < countOf(m_lanes) && !m_lanes[lane].segments.empty() ? std::optional(lane) : std::nullopt;
}

double Timeline::toPixel(int lane, double x) const
{
    return laneRect(lane).left() + (x - m_views[lane].begin) / m_views[lane].span * laneRect(lane).width();
}

double Timeline::fromPixel(int lane, double pixel) const
{
    return m_views[lane].begin + (pixel - laneRect(lane).left()) / laneRect(lane).width() * m_views[lane].span;
}

void Timeline::setView(int lane, double begin, double span)
{
    m_views[lane] = {std::clamp(begin, 0.0, 1 - span), span};
    update();
}

std::optional<QPoint> Timeline::pointOfTrip(NodeId loop, std::int64_t trip, Pass pass) const
{
    for (int lane = 0; lane < countOf(m_lanes); ++lane) {
        for (const Segment& segment : m_lanes[lane].segments) {
            if (segment.loop && segment.loop->id() == loop && segment.localPass() == pass && trip < segment.cellCount) {
                const double middle = segment.cellBegin(segment.indexOf(trip)) + segment.cellWidth() / 2;
                return QPointF(toPixel(lane, middle), laneRect(lane).center().y()).toPoint();
            }
        }
    }
    return {};
}

void Timeline::scrub(int lane, double pixel)
{
    const double x = fromPixel(lane, pixel);
    const Segment& segment = *m_lanes[lane].segmentAt(x);
    Position target =
        rewindToVisibleNode(*m_workspace.graph(), segment.positionOf(segment.cellAt(x)), m_workspace.skippedNodes());
    if (lane == 0 && (x <= 0 || x >= 1))
        target = x <= 0 ? Position() : Position::end();
    if (std::exchange(m_target, target) != target)
        m_workspace.debugger().seek(target);
    update();
}

void Timeline::mousePressEvent(QMouseEvent* event)
{
    m_draggedLane = laneAt(event->position().y());
    m_lastPixel = event->position().x();
    if (!m_draggedLane)
        return;
    m_dragged = m_lanes[*m_draggedLane];
    if (event->button() == Qt::LeftButton)
        scrub(*m_draggedLane, m_lastPixel);
}

void Timeline::mouseMoveEvent(QMouseEvent* event)
{
    if (!m_draggedLane || m_lanes.empty())
        return;
    const int lane = *m_draggedLane;
    const double pixel = event->position().x();
    if (m_target)
        scrub(lane, pixel);
    else
        setView(lane, m_views[lane].begin + fromPixel(lane, m_lastPixel) - fromPixel(lane, pixel), m_views[lane].span);
    m_lastPixel = pixel;
}

void Timeline::mouseReleaseEvent(QMouseEvent* /*event*/)
{
    m_draggedLane.reset();
    if (std::exchange(m_target, std::nullopt) && m_workspace.engine().isIdle())
        refresh();
}

void Timeline::wheelEvent(QWheelEvent* event)
{
    const std::optional<int> lane = laneAt(event->position().y());
    if (!lane)
        return;
    const View view = m_views[*lane];
    const QPointF notches = QPointF(event->angleDelta()) / 120;
    if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(notches.x()) > std::abs(notches.y())) {
        setView(*lane, view.begin - (notches.x() + notches.y()) * view.span / 10, view.span);
        return;
    }
    double finest = 1;
    for (const Segment& segment : m_lanes[*lane].segments)
        finest = std::min(finest, segment.cellWidth());
    const double span = std::min(1.0, std::max(view.span * std::pow(0.7, notches.y()), 8 * finest));
    const double anchor = fromPixel(*lane, event->position().x());
    setView(*lane, anchor - (anchor - view.begin) * span / view.span, span);
}

QString Timeline::describeCell(const Segment& segment, std::int64_t cell) const
{
    if (!segment.loop)
        return m_workspace.names().node(*segment.nodes[cell]);
    if (!segment.isOpen || segment.indexOf(cell) < segment.cellCount - 1)
        return formatCount(segment.indexOf(cell));
    return segment.cellCount == 1 ? m_workspace.names().node(*segment.loop) + u' ' + u'…' : QString(u'…');
}

bool Timeline::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QString text;
    if (const std::optional<int> lane = laneAt(help->y())) {
        const double x = fromPixel(*lane, help->x());
        const Segment& segment = *m_lanes[*lane].segmentAt(x);
        text = plainToolTip(
            describePosition(*m_workspace.graph(), m_workspace.names(), segment.positionOf(segment.cellAt(x))) +
            tr("\nDrag to scrub. The wheel zooms."));
    }
    QToolTip::showText(help->globalPos(), text, this);
    return true;
}

void Timeline::paintEvent(QPaintEvent* /*event*/)
{
    if (m_lanes.empty())
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(Theme::font(10));
    paintPassNames(painter);
    for (int lane = 0; lane < countOf(m_lanes); ++lane) {
        painter.setClipRect(laneRect(lane));
        for (const Segment& segment : m_lanes[lane].segments)
            paintSegment(painter, lane, segment);
        if (m_lanes[lane].segments.empty() && lane > 0 && !m_lanes[lane - 1].segments.empty()) {
            painter.setPen(Theme::colors().faintText);
            painter.drawText(laneRect(lane), Qt::AlignCenter, tr("Click a trip to open it here"));
        }
        painter.setClipping(false);
        paintMarks(painter, lane);
    }
}

void Timeline::paintPassNames(QPainter& painter) const
{
    const double left = laneRect(0).left();
    const double turn = toPixel(0, 0.504);
    if (turn > left + 50) {
        painter.setPen(Theme::colors().forward);
        painter.drawText(QPointF(left + 1, lanesTop - 6), passLabel(Pass::Forward));
    }
    if (turn < width()) {
        painter.setPen(Theme::colors().backward);
        painter.drawText(QPointF(std::max(turn, left) + 1, lanesTop - 6), passLabel(Pass::Backward));
    }
    // Zoomed in, the cells may be too narrow to say where they are.
    const View& view = m_views.front();
    const Segment* segment = m_lanes.front().segmentAt(view.begin);
    if (segment && segment->loop && segment == m_lanes.front().segmentAt(view.begin + view.span)) {
        painter.setPen(Theme::colors().mutedText);
        painter.drawText(QRectF(left, 0, laneRect(0).width(), lanesTop - 3), Qt::AlignRight | Qt::AlignBottom,
                         tr("trips %1 to %2")
                             .arg(describeCell(*segment, segment->cellAt(view.begin)),
                                  describeCell(*segment, segment->cellAt(view.begin + view.span))));
    }
}

void Timeline::paintSegment(QPainter& painter, int lane, const Segment& segment) const
{
    const QRectF area = laneRect(lane);
    const double left = toPixel(lane, segment.begin);
    const double right = toPixel(lane, segment.end);
    if (right < area.left() || left > area.right())
        return;
    if ((right - left) / static_cast<double>(segment.cellCount) >= narrowestCell) {
        paintCells(painter, lane, segment);
        return;
    }
    const auto fill = [&](double begin, double end, const QColor& color) {
        const double from = std::max(toPixel(lane, begin), area.left());
        const double to = std::min({toPixel(lane, end), right - 2, area.right()});
        if (end > begin && toPixel(lane, end) > area.left())
            painter.fillRect(QRectF(from, area.top(), std::max(1.5, to - from), area.height()), color);
    };
    const Snapshot& snapshot = *m_workspace.snapshot();
    fill(segment.begin, segment.end, cellColor(segment, false, false));
    fill(segment.begin, std::min(m_lanes[lane].locate(snapshot.frontier).value_or(0), segment.end),
         cellColor(segment, true, false));
    for (const auto& [first, last] : nonFiniteTrips(*m_workspace.graph(), snapshot, segment)) {
        const std::int64_t cell = std::min(segment.indexOf(first), segment.indexOf(last));
        fill(segment.cellBegin(cell), segment.cellBegin(cell + last - first + 1), cellColor(segment, true, true));
    }
    if (segment.loop) {
        const QRectF visible = area.intersected(QRectF(left, area.top(), right - left, area.height()));
        const QString name = m_workspace.names().node(*segment.loop);
        const QString text =
            name + "  ×" +
            (segment.isOpen ? tr("%1 so far").arg(formatCount(segment.cellCount - 1)) : formatCount(segment.cellCount));
        painter.setPen(Theme::colors().text);
        painter.drawText(visible, Qt::AlignCenter,
                         painter.fontMetrics().elidedText(text, Qt::ElideLeft, qRound(visible.width())));
    }
}

void Timeline::paintCells(QPainter& painter, int lane, const Segment& segment) const
{
    const Snapshot& snapshot = *m_workspace.snapshot();
    const QRectF area = laneRect(lane);
    const auto faults = nonFiniteTrips(*m_workspace.graph(), snapshot, segment);
    const double reached = m_lanes[lane].locate(snapshot.frontier).value_or(0);
    const double pitch = segment.cellWidth() / m_views[lane].span * area.width();
    const int widestTrip = painter.fontMetrics().horizontalAdvance(formatCount(segment.cellCount * 2 - 1));
    const std::int64_t last = segment.cellAt(fromPixel(lane, area.right()));
    for (std::int64_t cell = segment.cellAt(fromPixel(lane, area.left())); cell <= last; ++cell) {
        const std::int64_t index = segment.indexOf(cell);
        const bool isNonFinite = std::ranges::any_of(
            faults, [&](const auto& range) { return range.first <= index && index <= range.second; });
        const bool isReached = segment.cellBegin(cell) + segment.cellWidth() / 4 < reached;
        const QRectF box(toPixel(lane, segment.cellBegin(cell)), area.top(), pitch - (pitch > 10 ? 2 : 1),
                         area.height());
        painter.setPen(Qt::NoPen);
        painter.setBrush(cellColor(segment, isReached, isNonFinite));
        painter.drawRoundedRect(box, pitch > 10 ? 3 : 1, pitch > 10 ? 3 : 1);
        if (box.width() < (segment.loop ? widestTrip + 2 : 30))
            continue;
        painter.setPen(isReached ? Theme::colors().text : Theme::colors().faintText);
        painter.drawText(
            box, Qt::AlignCenter,
            painter.fontMetrics().elidedText(describeCell(segment, cell), Qt::ElideRight, qRound(box.width())));
    }
}

void Timeline::paintMarks(QPainter& painter, int lane) const
{
    const Colors& colors = Theme::colors();
    const QRectF area = laneRect(lane);
    const Lane& shown = m_lanes[lane];
    const auto pixelOf = [&](const Position& position) -> std::optional<double> {
        const std::optional<double> x = shown.locate(position);
        if (!x || toPixel(lane, *x) < area.left() - 1 || toPixel(lane, *x) > area.right() + 1)
            return {};
        return toPixel(lane, *x);
    };

    const Position& position = m_target && m_draggedLane == lane ? *m_target : m_workspace.snapshot()->position;
    if (const std::optional<double> pixel = pixelOf(position)) {
        // A cell that has a label is framed, where a line would strike it through.
        const double x = fromPixel(lane, *pixel);
        const Segment& segment = *shown.segmentAt(x);
        const double pitch = segment.cellWidth() / m_views[lane].span * area.width();
        const double left = toPixel(lane, segment.cellBegin(segment.cellAt(x)));
        painter.setPen(QPen(colors.text, 1.6));
        painter.setBrush(Qt::NoBrush);
        if (pitch > 10 && std::abs(left + pitch / 2 - *pixel) < 1)
            painter.drawRoundedRect(QRectF(left, area.top(), pitch - 2, area.height()), 3, 3);
        else
            painter.drawLine(QPointF(*pixel - 1, area.top() - 2), QPointF(*pixel - 1, area.bottom() + 2));
    }

    const std::optional<Diagnosis>& diagnosis = m_workspace.analyses().diagnosis();
    if (!diagnosis || shown.segments.empty())
        return;
    const Segment& last = shown.segments.back();
    for (const Finding& finding : diagnosis->findings) {
        const bool isInLane = lane == 0 || (shown.segments.front().startOf(0) <= finding.position &&
                                            finding.position <= last.positionOf(last.cellCount - 1));
        if (const std::optional<double> pixel = pixelOf(finding.position); pixel && isInLane) {
            const QPointF tip(*pixel - 1, area.top() + 3);
            painter.setPen(QPen(colors.panel, 1));
            painter.setBrush(colors.nonFinite);
            painter.drawPolygon(QPolygonF({tip, tip + QPointF(-6, -9), tip + QPointF(6, -9)}));
        }
    }
}

} // namespace backstep::ui
