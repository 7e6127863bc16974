#include "ui/plots/Decades.h"

#include "ui/theme/Format.h"

#include <cmath>

namespace backstep::ui {

Decades Decades::around(double lowestNorm, double highestNorm)
{
    const double low = std::log10(lowestNorm);
    const double high = std::log10(highestNorm);
    const double margin = std::max(0.1 * (high - low), (1 - (high - low)) / 2);
    return {low - margin, high + margin};
}

QMap<double, QString> Decades::ticks(int count) const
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

} // namespace backstep::ui
