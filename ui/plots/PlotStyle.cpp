#include "ui/plots/PlotStyle.h"

#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <cmath>

namespace backstep::ui {

double TripTicker::getTickStep(const QCPRange& range)
{
    const double rough = std::max(1.0, range.size() / tickCount());
    const double power = std::pow(10.0, std::floor(std::log10(rough)));
    return power * pickClosest(rough / power, {1, 2, 5, 10});
}

QString TripTicker::getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/)
{
    return formatCount(std::llround(tick));
}

bool fitsLogAxis(double norm)
{
    return std::isfinite(norm) && norm > 0;
}

double heightOf(double norm)
{
    return fitsLogAxis(norm) ? std::log10(norm) : qQNaN();
}

void applyPlotTheme(QCustomPlot& plot)
{
    const Colors& colors = Theme::colors();
    plot.setBackground(colors.panel);
    for (QCPAxis* axis : {plot.xAxis, plot.yAxis}) {
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setNumberFormat("g"); // Else it typesets what looks like an exponent in our labels.
        axis->setTickLabelFont(Theme::font(11));
        axis->setTickLabelColor(colors.mutedText);
        axis->setLabelFont(Theme::font(12));
        axis->setLabelColor(colors.text);
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    plot.xAxis->grid()->setVisible(false);
    plot.yAxis->grid()->setPen(QPen(colors.border, 0));
}

void placeLegendBeside(QCustomPlot& plot)
{
    auto* side = new QCPLayoutGrid;
    plot.plotLayout()->addElement(0, 1, side);
    plot.plotLayout()->setColumnStretchFactor(1, 0.001);
    side->addElement(0, 0, plot.legend);
    side->addElement(1, 0, new QCPLayoutElement(&plot));
    side->setRowStretchFactor(0, 0.001);
    plot.legend->setVisible(true);
    plot.legend->setBorderPen(Qt::NoPen);
    plot.legend->setBrush(Qt::NoBrush);
    plot.legend->setFont(Theme::font(12));
    plot.legend->setIconSize(14, 12);
    plot.legend->setMargins({0, 2, 10, 0});
}

QCPItemText* addCaption(QCustomPlot* plot, const QString& text, const QColor& color)
{
    auto* caption = new QCPItemText(plot);
    caption->setText(text);
    caption->setFont(Theme::font(12));
    caption->setColor(color);
    caption->position->setType(QCPItemPosition::ptAxisRectRatio);
    return caption;
}

} // namespace backstep::ui
