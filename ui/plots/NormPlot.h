#pragma once

#include "ui/plots/PlotData.h"

#include <QWidget>

#include <set>

class QCustomPlot;

namespace backstep::ui {

/// Norms against trips, on a logarithmic axis. The wheel zooms, dragging pans, and the legend hides lines.
class NormPlot : public QWidget {
    Q_OBJECT

public:
    explicit NormPlot(QWidget* parent = nullptr);

    /// `hint` shows where there is nothing to draw.
    void setData(PlotData plotted, QString hint = {});
    const PlotData& plotData() const { return m_data; }

    /// The points that are drawn for a value: ordinal and norm.
    QList<QPointF> drawnPoints(ValueId value) const;
    /// Halfway up the plot, in this widget.
    QPoint pointOfTrip(std::int64_t ordinal) const;
    /// With axis titles, for a picture that stands alone.
    std::unique_ptr<NormPlot> titledCopy(const QSize& size) const;
    QCustomPlot& customPlot() const { return *m_plot; }

signals:
    void tripClicked(std::int64_t ordinal);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void applyTheme();
    void redraw();
    void drawLine(const PlotData::Line& line, int index);
    void drawFormerLines();
    void markNonFinite();
    void markCurrentTrip();
    void fitAxes();
    void zoom(double factor, int x);
    std::optional<std::int64_t> tripAt(const QPoint& point) const;
    QString describeTrip(std::int64_t ordinal) const;

    QCustomPlot* m_plot;
    PlotData m_data;
    QString m_hint;
    std::set<ValueId> m_hidden;
    bool m_isZoomed = false;
    bool m_isTitled = false;
    QPoint m_pressedAt;
};

} // namespace backstep::ui
