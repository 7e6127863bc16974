#pragma once

#include <QMap>
#include <QString>

namespace backstep::ui {

/// A logarithmic axis, in exponents of ten. Plotting exponents, in place of QCustomPlot's own logarithmic
/// scale, lets one axis span all of float64.
struct Decades {
    double lowest = -1;
    double highest = 1;

    /// With a margin, and never less than one decade.
    static Decades around(double lowestNorm, double highestNorm);

    /// At most about `count` labels, by exponent.
    QMap<double, QString> ticks(int count) const;
};

} // namespace backstep::ui
