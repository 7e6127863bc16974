#include "ui/inspector/Charts.h"

#include "ui/inspector/SliceModel.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace backstep::ui {

HistogramView::HistogramView()
{
    setFixedHeight(84);
}

void HistogramView::setStatistics(Statistics statistics, Pass pass)
{
    m_statistics = std::move(statistics);
    m_pass = pass;
    update();
}

bool HistogramView::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || m_statistics.histogram.empty())
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const int bins = countOf(m_statistics.histogram);
    const int bin = std::clamp(help->x() * bins / width(), 0, bins - 1);
    QToolTip::showText(help->globalPos(),
                       tr("%1 from %2 to %3")
                           .arg(formatCount(m_statistics.histogram[bin], "element"),
                                formatNumber(m_statistics.binEdge(bin)), formatNumber(m_statistics.binEdge(bin + 1))),
                       this);
    return true;
}

void HistogramView::paintEvent(QPaintEvent* /*event*/)
{
    const std::vector<std::int64_t>& bins = m_statistics.histogram;
    if (bins.empty())
        return;
    const Colors& colors = Theme::colors();
    const double base = height() - 17;
    const double pitch = static_cast<double>(width()) / countOf(bins);
    const auto tallest = static_cast<double>(std::ranges::max(bins));
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(QRectF(0, base, width(), 1), colors.border);
    const QColor color = mixColors(colors.panel, passColor(m_pass), 0.7);
    for (int bin = 0; bin < countOf(bins); ++bin) {
        // A lone outlier must show.
        const double rise = bins[bin] == 0 ? 0 : std::max(2.0, base * static_cast<double>(bins[bin]) / tallest);
        painter.fillRect(QRectF(bin * pitch, base - rise, pitch - 1.5, rise), color);
    }
    painter.setFont(Theme::font(11));
    painter.setPen(colors.mutedText);
    painter.drawText(rect(), Qt::AlignLeft | Qt::AlignBottom, formatNumber(m_statistics.summary.min));
    painter.drawText(rect(), Qt::AlignRight | Qt::AlignBottom, formatNumber(m_statistics.summary.max));
}

void HeatMap::setCells(Tensor cells, Dims sizes, double scale)
{
    m_cells = std::move(cells);
    m_sizes = std::move(sizes);
    m_scale = scale;
    setFixedHeight(std::clamp(static_cast<int>(m_cells.sizes()[0]) * 6, 16, 2 * mostRows));
    update();
}

void HeatMap::paintEvent(QPaintEvent* /*event*/)
{
    if (!m_cells.defined())
        return;
    QImage image(static_cast<int>(m_cells.sizes()[1]), static_cast<int>(m_cells.sizes()[0]), QImage::Format_RGB32);
    const auto* element = m_cells.data<double>();
    for (int row = 0; row < image.height(); ++row) {
        for (int column = 0; column < image.width(); ++column)
            image.setPixelColor(column, row, heatColor(*element++, m_scale));
    }
    QPainter(this).drawImage(rect(), image);
}

void HeatMap::mousePressEvent(QMouseEvent* event)
{
    mouseMoveEvent(event);
}

void HeatMap::mouseMoveEvent(QMouseEvent* event)
{
    if (m_cells.defined() && rect().contains(event->pos()))
        emit elementPicked(event->pos().y() * m_sizes[0] / height(), event->pos().x() * m_sizes[1] / width());
}

} // namespace backstep::ui
