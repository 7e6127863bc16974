#include "ui/canvas/diagram/Metrics.h"

#include "ui/theme/Theme.h"

#include <QFontMetricsF>
#include <QHash>

#include <array>

namespace backstep::canvas::metrics {

const QFont& font(Face face)
{
    // Diagrams are also measured on another thread, and a font keeps its engine for one.
    thread_local const auto fonts = [] {
        std::array all{Theme::font(13, QFont::DemiBold), Theme::font(12, QFont::Medium), Theme::font(11),
                       Theme::monoFont(12)};
        for (QFont& each : all)
            each.setHintingPreference(QFont::PreferNoHinting);
        return all;
    }();
    return fonts.at(static_cast<std::size_t>(face));
}

double textWidth(const QString& text, Face face)
{
    // Shaping text is most of the cost of a large diagram, whose labels repeat.
    constexpr int mostRemembered = 20'000;
    thread_local std::array<QHash<QString, double>, 4> caches;
    QHash<QString, double>& cache = caches.at(static_cast<std::size_t>(face));
    if (const auto found = cache.constFind(text); found != cache.cend())
        return *found;
    if (cache.size() > mostRemembered)
        cache.clear();
    return cache[text] = QFontMetricsF(font(face)).horizontalAdvance(text);
}

QString elided(const QString& text, Face face, double width)
{
    if (textWidth(text, face) <= width)
        return text;
    return QFontMetricsF(font(face)).elidedText(text, Qt::ElideMiddle, width);
}

} // namespace backstep::canvas::metrics
