#pragma once

#include <qcustomplot.h>

/// What the window's plots have in common.
namespace backstep::ui {

/// Trips and steps are whole numbers.
class TripTicker : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override;
    QString getTickLabel(double tick, const QLocale& locale, QChar format, int precision) override;
};

bool fitsLogAxis(double norm);
/// Gives the norm's exponent of ten, or NaN if it does not fit the axis, so that the line breaks there. Plotting
/// exponents, in place of QCustomPlot's own logarithmic scale, lets one axis span all of float64.
double heightOf(double norm);

/// The range of those numbers that fit a logarithmic axis. `highest` is 0 if there are none.
struct PositiveRange {
    double lowest = std::numeric_limits<double>::infinity();
    double highest = 0;

    void include(double number);
};

/// Spans the range with a margin, and never less than one decade. The axis must have a QCPAxisTickerText.
void fitLogAxis(QCPAxis& axis, const PositiveRange& range, int mostTicks);

void applyPlotTheme(QCustomPlot& plot);
/// Puts the legend right of the axes, where it covers no line.
void placeLegendBeside(QCustomPlot& plot);
/// Its position is a share of the plot's area.
QCPItemText* addCaption(QCustomPlot* plot, const QString& text, const QColor& color);

} // namespace backstep::ui
