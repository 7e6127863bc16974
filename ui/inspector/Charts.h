#pragma once

#include "core/runtime/machine/Position.h"
#include "core/tensor/Statistics.h"

#include <QWidget>

namespace backstep::ui {

class HistogramView : public QWidget {
    Q_OBJECT

public:
    HistogramView();

    void setStatistics(Statistics statistics, Pass pass);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Statistics m_statistics;
    Pass m_pass = Pass::Forward;
};

/// A whole slice at a glance.
class HeatMap : public QWidget {
    Q_OBJECT

public:
    static constexpr int mostRows = 48;
    static constexpr int mostColumns = 128;

    /// `cells` is a slice of `sizes`, shrunk to fit the limits above.
    void setCells(Tensor cells, Dims sizes, double scale);

signals:
    void elementPicked(std::int64_t row, std::int64_t column);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    Tensor m_cells;
    Dims m_sizes;
    double m_scale = 1;
};

} // namespace backstep::ui
