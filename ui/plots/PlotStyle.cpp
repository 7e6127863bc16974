#include "ui/plots/PlotStyle.h"

#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <cmath>

namespace backstep::ui {
namespace {

/// Gives at most about `count` labels between two exponents of ten.
QMap<double, QString> logTicks(double lowest, double highest, int count)
{
    const double span = highest - lowest;
    const int first = static_cast<int>(std::floor(lowest));
    const int last = static_cast<int>(std::ceil(highest));
    QMap<double, QString> labels;
    if (span < 2.5) {
        const std::vector<double> digits =
            span * 3 <= count + 1 ? std::vector<double>{1, 2, 5} : std::vector<double>{1, 3};
        for (int exponent = first; exponent <= last; ++exponent) {
            for (const double digit : digits)
                labels.insert(exponent + std::log10(digit), formatNumber(digit * std::pow(10.0, exponent)));
        }
        return labels;
    }
    int step = 1;
    for (const int wider : {2, 3, 5, 10, 20, 50, 100, 200}) {
        if (span / step > count)
            step = wider;
    }
    for (int exponent = first; exponent <= last; ++exponent) {
        if (exponent % step == 0)
            labels.insert(exponent, exponent == 0 ? "1" : QString("1e%1").arg(exponent).replace('-', u'−'));
    }
    return labels;
}

} // namespace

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

void PositiveRange::include(double number)
{
    if (fitsLogAxis(number)) {
        lowest = std::min(lowest, number);
        highest = std::max(highest, number);
    }
}

void fitLogAxis(QCPAxis& axis, const PositiveRange& range, int mostTicks)
{
    const double low = std::log10(range.lowest);
    const double high = std::log10(range.highest);
    const double margin = std::max(0.1 * (high - low), (1 - (high - low)) / 2);
    axis.setRange(range.highest > 0 ? QCPRange(low - margin, high + margin) : QCPRange(-1, 1));
    axis.ticker().staticCast<QCPAxisTickerText>()->setTicks(
        logTicks(axis.range().lower, axis.range().upper, mostTicks));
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
