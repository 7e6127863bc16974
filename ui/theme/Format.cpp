#include "ui/theme/Format.h"

#include <QLocale>

#include <cmath>

namespace backstep {

QString formatNumber(double number, int significantDigits)
{
    if (std::isnan(number))
        return QStringLiteral("NaN");
    QString text;
    if (std::isinf(number)) {
        text = number < 0 ? "-Inf" : "Inf";
    } else if (const double rounded = std::round(number);
               std::abs(rounded) < 1e6 && (rounded == number || std::abs(rounded) >= std::pow(10, significantDigits))) {
        text = QString::number(static_cast<int>(rounded));
    } else {
        text = QString::number(number, 'g', significantDigits);
        text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-");
    }
    return text.replace(u'-', u'−');
}

QString formatSingle(const Tensor& single)
{
    if (!isComplex(single.dtype()))
        return formatNumber(single.item());
    const std::vector<double> parts = single.asPairs().toDoubles();
    return formatNumber(parts[0]) + (parts[1] < 0 ? "" : "+") + formatNumber(parts[1]) + u'j';
}

QString formatNorm(const Summary& summary)
{
    return formatNumber(summary.fullNorm());
}

QString formatCount(std::int64_t count)
{
    return QLocale(QLocale::English).toString(static_cast<qlonglong>(count));
}

QString formatCount(std::int64_t count, const QString& noun)
{
    return formatCount(count) + u' ' + noun + (count == 1 ? "" : "s");
}

QString plainToolTip(const QString& text)
{
    return "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>";
}

} // namespace backstep
