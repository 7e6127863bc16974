#include "ui/canvas/scene/BoxPainter.h"

#include "core/ir/Frames.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

namespace backstep::canvas {
namespace {

constexpr double NodeRadius = 7;
constexpr double FrameRadius = 11;
constexpr double TitleLineHeight = 23;

QColor stripeColor(const Box& box)
{
    const Colors& colors = Theme::colors();
    if (box.isGroup())
        return colors.accent;
    if (box.node->op() == op::Constant)
        return colors.faintText;
    if (!box.node->blocks().empty())
        return colors.control;
    switch (kindOf(*box.node)) {
    case OperatorKind::Product: return colors.accent;
    case OperatorKind::Reduction: return colors.warning;
    case OperatorKind::Measure:
    case OperatorKind::View:
    case OperatorKind::Selection:
    case OperatorKind::Generator: return colors.faintText;
    default: return box.node->op().starts_with("list") ? colors.faintText : colors.data;
    }
}

QString briefProblem(const Box& box, double width)
{
    if (metrics::textWidth(box.problem, metrics::Face::Small) <= width)
        return box.problem;
    return box.isUnwired() ? "not wired" : "cannot run";
}

} // namespace

QRectF handleOf(const Box& box)
{
    if (box.kind != Box::Kind::Frame)
        return box.rect;
    const double height = box.isGroup() ? metrics::GroupHeaderHeight : metrics::HeaderHeight;
    return {box.rect.left() + box.inset, box.rect.top(), box.rect.width() - 2 * box.inset, height};
}

QRectF breakpointSpot(const Box& box)
{
    return {handleOf(box).topRight() + QPointF(-10, -6), QSizeF(16, 16)};
}

QRectF disclosureSpot(const Box& box)
{
    const QRectF handle = handleOf(box);
    const double y = box.kind == Box::Kind::Frame ? handle.center().y() + 1 : handle.top() + TitleLineHeight / 2 + 1;
    return {handle.left() + metrics::TextLeft - 5, y - 9, 18, 18};
}

QRectF conditionPanel(const Box& box)
{
    if (box.condition.isEmpty())
        return {};
    const QRectF header = handleOf(box).adjusted(metrics::FramePadding, 0, -metrics::FramePadding, 0);
    const double textHeight = static_cast<double>(box.condition.size()) * metrics::ConditionLineHeight;
    return {header.bottomLeft(), QSizeF(header.width(), textHeight + 2 * metrics::ConditionPadding)};
}

void BoxPainter::paint(QPainter& painter) const
{
    if (m_box.kind == Box::Kind::Frame)
        paintFrame(painter);
    else if (m_box.isPort())
        paintPort(painter);
    else
        paintNode(painter);
    paintBadges(painter);
}

QRectF BoxPainter::outline() const
{
    if (m_box.isPort())
        return {m_box.rect.topLeft(), QSizeF(m_box.rect.width(), metrics::PortHeight)};
    return m_box.rect.adjusted(m_box.inset, 0, -m_box.inset, 0);
}

QColor BoxPainter::litColor() const
{
    const std::optional<Reading> reading = m_marks.reading(m_box);
    const bool isBad = m_index == m_marks.failed || (reading && !reading->isFinite()) || nonFiniteOperandGradient();
    return isBad ? Theme::colors().nonFinite : passColor(m_marks.pass());
}

void BoxPainter::paintOutline(QPainter& painter, double radius, const QColor& fill, const QPen& usual) const
{
    const bool isCurrent = m_index == m_marks.current;
    const bool isSelected =
        m_marks.selection.contains(m_index) || (m_box.isPort() && m_box.results[0]->id() == m_marks.selectedValue);
    painter.setBrush(Qt::NoBrush);
    if (isCurrent) {
        painter.setPen(QPen(withAlpha(litColor(), 0.22), 9));
        painter.drawRoundedRect(outline(), radius, radius);
    }
    if (isSelected) {
        painter.setPen(QPen(Theme::colors().text, 1.3));
        painter.drawRoundedRect(outline().adjusted(-3, -3, 3, 3), radius + 3, radius + 3);
    }
    if (isCurrent)
        painter.setPen(QPen(litColor(), 2));
    else if (m_box.isUnwired() && m_box.kind != Box::Kind::Operator)
        painter.setPen(QPen(usual.color(), usual.widthF(), m_box.isPort() ? Qt::DashLine : Qt::SolidLine));
    else if (!m_box.problem.isEmpty())
        painter.setPen(QPen(Theme::colors().warning, 1.3, Qt::DashLine));
    else if (m_marks.findings.contains(m_index))
        painter.setPen(QPen(Theme::colors().nonFinite, 1.5));
    else
        painter.setPen(usual);
    painter.setBrush(isCurrent && m_box.kind != Box::Kind::Frame ? mixColors(fill, litColor(), 0.14) : fill);
    painter.drawRoundedRect(outline(), radius, radius);
}

void BoxPainter::paintBadges(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    drawSockets(painter, m_box);
    if (const auto kernel = m_marks.kernels.find(m_index); kernel != m_marks.kernels.end()) {
        const QRectF badge(outline().bottomRight() - QPointF(34, 6), QSizeF(28, 13));
        const QColor color = colors.series(kernel->second.first);
        painter.setPen(Qt::NoPen);
        painter.setBrush(withAlpha(color, 0.16));
        painter.drawRoundedRect(outline(), NodeRadius, NodeRadius);
        painter.setBrush(color);
        painter.drawRoundedRect(badge, 6, 6);
        painter.setPen(colors.canvas);
        painter.setFont(Theme::font(10, QFont::DemiBold));
        painter.drawText(badge, Qt::AlignCenter, u'K' + QString::number(kernel->second.first));
    }
    if (m_marks.breakpoints.contains(m_index)) {
        painter.setPen(QPen(colors.canvas, 1.5));
        painter.setBrush(colors.nonFinite);
        painter.drawEllipse(breakpointSpot(m_box).center(), 5.5, 5.5);
    }
    const QPointF corner = outline().topLeft() + QPointF(1, -1);
    if (m_marks.findings.contains(m_index) || m_index == m_marks.failed)
        drawWarning(painter, corner, colors.nonFinite);
    else if (!m_box.problem.isEmpty() && !m_box.isUnwired())
        drawWarning(painter, corner, colors.warning);
}

void BoxPainter::paintNode(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    const QRectF rect = m_box.rect;
    if (m_box.canToggle()) {
        // A second card behind says that there is more inside.
        painter.setPen(colors.strongBorder);
        painter.setBrush(colors.panel);
        painter.drawRoundedRect(rect.adjusted(4, 0, -4, 3.5), NodeRadius, NodeRadius);
    }
    paintOutline(painter, NodeRadius, colors.raised, QPen(colors.strongBorder));
    painter.setPen(Qt::NoPen);
    painter.setBrush(stripeColor(m_box));
    painter.drawRoundedRect(QRectF(rect.left() + 3.5, rect.top() + 7, 2.5, rect.height() - 14), 1.2, 1.2);

    const QRectF inner = rect.adjusted(metrics::TextLeft, 1, -metrics::TextRight, 0);
    QRectF line(inner.topLeft(), QSizeF(inner.width(), TitleLineHeight));
    if (m_box.canToggle()) {
        drawDisclosureArrow(painter, disclosureSpot(m_box).center(), false, colors.mutedText);
        line.adjust(metrics::ArrowWidth, 0, 0, 0);
    }
    line.adjust(drawLabel(painter, line, m_box.title, metrics::Face::Title, colors.text) + metrics::WordGap, 1, 0, 0);
    QRectF next(inner.left(), inner.top() + TitleLineHeight - 3, inner.width(), metrics::LineHeight);
    const QColor detailColor = m_box.canToggle() ? colors.mutedText : mixColors(colors.text, colors.mutedText, 0.35);
    drawLabel(painter, m_box.hasDetailLine ? next : line, m_box.detail, metrics::Face::Small, detailColor);
    paintStatus(painter, next.translated(0, m_box.hasDetailLine ? metrics::LineHeight : 0));
}

/// For the current node of the backward pass: an operand's gradient that is not finite, though the result's is.
std::optional<Reading> BoxPainter::nonFiniteOperandGradient() const
{
    const std::optional<Reading> result = m_marks.reading(m_box);
    if (m_index != m_marks.current || m_box.kind != Box::Kind::Operator || !result || !result->isGradient ||
        !result->isFinite())
        return std::nullopt;
    for (const Value* input : m_box.node->inputs()) {
        if (std::optional<Reading> operand = m_marks.reading(*input);
            operand && operand->isGradient && !operand->isFinite())
            return operand;
    }
    return std::nullopt;
}

void BoxPainter::paintStatus(QPainter& painter, const QRectF& line) const
{
    const Colors& colors = Theme::colors();
    const auto write = [&](const QString& text, const QColor& color) {
        drawLabel(painter, line.adjusted(0, 0, 4, 0), text, metrics::Face::Small, color);
    };
    const std::optional<Reading> reading = m_marks.reading(m_box);
    const std::optional<Reading> spoiled = nonFiniteOperandGradient();
    const bool computesValue =
        m_marks.pass() == Pass::Forward || (m_box.node && isInBackwardBlock(*m_box.node->block()));
    if (m_box.node && m_marks.isInside(*m_box.node))
        write(m_marks.loopText(*m_box.node).section(" · ", 1, 1), passColor(m_marks.pass()));
    else if (reading && spoiled)
        write("∇ " + formatNumber(reading->norm.value_or(0), 1) + " → " + spoiled->text.mid(2), colors.nonFinite);
    else if (reading && (computesValue || reading->isGradient || !reading->isFinite()))
        write(reading->text, readingColor(*reading));
    else if (reading)
        write(reading->text, colors.mutedText);
    else if ((m_box.type.isEmpty() || m_box.isUnwired()) && !m_box.problem.isEmpty())
        write(briefProblem(m_box, line.width() + 4), colors.warning);
    else
        write(m_box.type, m_marks.snapshot ? colors.faintText : colors.mutedText);
}

void BoxPainter::paintPort(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    const std::optional<Reading> reading = m_marks.reading(m_box);
    const bool isBad = reading && !reading->isFinite();
    const QColor usual = m_box.kind == Box::Kind::Terminal ? colors.data : colors.control;
    const QColor color = isBad ? colors.nonFinite : usual;
    paintOutline(painter, metrics::PortHeight / 2.0, mixColors(colors.canvas, color, 0.1), QPen(color, 1.2));
    drawLabel(painter, outline().adjusted(7, 0, -7, 0), m_box.title, metrics::Face::Port, color, Qt::AlignHCenter);
    if (isBad)
        drawWarning(painter, outline().topRight() + QPointF(-2, 0), colors.nonFinite);

    // Clear of the frame's border, which runs behind the port.
    const double clearance = m_box.kind == Box::Kind::Carried ? metrics::FrameInset + 5 : 0;
    const bool isLeft = m_box.pin == Pin::Left;
    const QRectF caption =
        m_box.rect.adjusted(isLeft ? clearance : 0, metrics::PortHeight + 2, isLeft ? 0 : -clearance, 0);
    drawLabel(painter, caption, m_box.detail, metrics::Face::Small, colors.mutedText,
              isLeft ? Qt::AlignLeft : Qt::AlignRight);
}

void BoxPainter::paintFrame(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    if (m_box.isGroup()) {
        paintOutline(painter, FrameRadius, withAlpha(colors.accent, 0.04),
                     QPen(mixColors(colors.strongBorder, colors.accent, 0.25)));
        paintHeader(painter, mixColors(colors.mutedText, colors.accent, 0.6));
        return;
    }
    paintOutline(painter, FrameRadius, withAlpha(colors.control, 0.035),
                 QPen(mixColors(colors.control, colors.canvas, 0.12), 1.4));
    paintHeader(painter, colors.control);
    paintCondition(painter);
    paintSections(painter);
}

void BoxPainter::paintHeader(QPainter& painter, const QColor& color) const
{
    drawDisclosureArrow(painter, disclosureSpot(m_box).center(), true, color);
    QRectF line = handleOf(m_box).adjusted(metrics::TextLeft + metrics::ArrowWidth, 2, -metrics::FramePadding, 0);
    if (m_box.node && m_box.node->op() == op::While) {
        const QColor status = m_marks.isInside(*m_box.node) ? passColor(m_marks.pass()) : Theme::colors().mutedText;
        const QString text = m_marks.loopText(*m_box.node);
        line.adjust(0, 0, -drawLabel(painter, line, text, metrics::Face::Port, status, Qt::AlignRight) - 6, 0);
    }
    drawLabel(painter, line, m_box.title, metrics::Face::Title, color);
}

void BoxPainter::paintCondition(QPainter& painter) const
{
    if (m_box.condition.isEmpty())
        return;
    const Colors& colors = Theme::colors();
    const QRectF panel = conditionPanel(m_box);
    painter.setPen(colors.border);
    painter.setBrush(colors.panel);
    painter.drawRoundedRect(panel, 5, 5);

    QRectF line(panel.left() + 8, panel.top() + metrics::ConditionPadding, panel.width() - 16,
                metrics::ConditionLineHeight);
    if (const std::optional<bool> verdict = m_marks.verdict(*m_box.node)) {
        drawLabel(painter, line, *verdict ? "true" : "false", metrics::Face::Port,
                  *verdict ? colors.data : colors.mutedText, Qt::AlignRight);
    }
    line.adjust(0, 0, -metrics::VerdictWidth, 0);
    for (const QString& text : m_box.condition) {
        drawLabel(painter, line, text, metrics::Face::Code, colors.text);
        line.translate(0, metrics::ConditionLineHeight);
    }
}

void BoxPainter::paintSections(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    const std::optional<bool> verdict = m_marks.verdict(*m_box.node);
    const double margin = m_box.inset + metrics::FramePadding;
    for (const Section& section : m_box.sections) {
        if (section.label.isEmpty())
            continue;
        QRectF line = section.rect.adjusted(margin, 0, -margin, 0);
        line.setHeight(metrics::SectionLabelHeight);
        if (section.block > 0) {
            painter.setPen(colors.strongBorder);
            painter.drawLine(line.topLeft(), line.topRight());
        }
        const bool isBranch = m_box.node->op() == op::If;
        const bool isTaken = isBranch && verdict == (section.block == 0);
        drawLabel(painter, line, section.label + (isTaken ? " · taken" : ""), metrics::Face::Small,
                  isTaken ? colors.data : colors.mutedText);
        if (verdict && !isBranch && section.block == 0) {
            drawLabel(painter, line, *verdict ? "true" : "false", metrics::Face::Port,
                      *verdict ? colors.data : colors.mutedText, Qt::AlignRight);
        }
    }
}

} // namespace backstep::canvas
