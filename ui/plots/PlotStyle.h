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
/// On an axis of `Decades`. A line breaks at the NaN that stands for a norm that does not fit.
double heightOf(double norm);

void applyPlotTheme(QCustomPlot& plot);
/// Where it hides nothing.
void placeLegendBeside(QCustomPlot& plot);
/// Its position is a share of the plot's area.
QCPItemText* addCaption(QCustomPlot* plot, const QString& text, const QColor& color);

} // namespace backstep::ui
