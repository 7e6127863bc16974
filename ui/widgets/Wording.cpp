#include "ui/widgets/Wording.h"

#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <QLocale>

#include <cmath>

namespace backstep::ui {

QString formatTrips(DimsRef trips)
{
    QStringList parts;
    for (const std::int64_t trip : trips)
        parts.append(QString::number(trip));
    return parts.join(", ");
}

QString formatBytes(std::size_t bytes)
{
    return QLocale::c().formattedDataSize(static_cast<qint64>(bytes), 1).replace(".0 ", " ");
}

QString formatSeconds(double seconds)
{
    if (seconds >= 1)
        return formatNumber(seconds) + " s";
    return seconds >= 1e-3 ? formatNumber(seconds * 1e3) + " ms" : formatNumber(seconds * 1e6) + " µs";
}

QStringList toQStrings(const std::vector<std::string>& texts)
{
    QStringList list;
    std::ranges::transform(texts, std::back_inserter(list), &QString::fromStdString);
    return list;
}

QString passLabel(Pass pass)
{
    return pass == Pass::Forward ? QObject::tr("forward") : QObject::tr("backward");
}

QString describePosition(const Graph& graph, const DisplayNames& names, const Position& position)
{
    const Place place = placeOf(graph, position);
    QStringList parts{passLabel(place.pass)};
    for (const Place::Loop& loop : place.loops)
        parts.append(QObject::tr("%1, trip %2").arg(names.node(*loop.node), formatCount(loop.trip)));
    if (place.node && place.node->op() != op::Constant && position != Position::end())
        parts.append(names.node(*place.node));
    return parts.join("  ·  ");
}

QString describeType(const Inference* inference, const Snapshot* snapshot, const Value& value)
{
    if (snapshot && snapshot->values.contains(value.id()))
        return QString::fromStdString(snapshot->values.at(value.id()).type.toString());
    return QString::fromStdString((inference ? inference->types.at(value.id()) : value.type()).toString());
}

QString asSentence(QString message)
{
    // Any other first word may be the name of a value, an operator or a file, whose case matters. So may "a" and "it".
    static const QStringList openers{"an", "cannot", "its", "no", "nothing", "only", "that", "the", "there", "this"};
    if (openers.contains(message.section(' ', 0, 0)))
        message[0] = message[0].toUpper();
    return message;
}

NormText NormText::ofValue(const Snapshot* snapshot, ValueId value)
{
    if (!snapshot || !snapshot->values.contains(value))
        return {};
    const ValueStatus& status = snapshot->values.at(value);
    const QColor fault = Theme::colors().nonFinite;
    if (status.scalar && status.type.dtype == DType::Bool)
        return {*status.scalar != 0 ? "true" : "false"};
    if (status.scalar)
        return {"= " + formatNumber(*status.scalar), std::isfinite(*status.scalar) ? QColor() : fault};
    if (status.summary)
        return {formatNorm(*status.summary), status.summary->isFinite() ? QColor() : fault};
    return {status.length ? u'×' + formatCount(*status.length) : QString()};
}

NormText NormText::ofGradient(const Snapshot* snapshot, ValueId value)
{
    if (!snapshot || !snapshot->values.contains(value))
        return {};
    const std::optional<Summary>& gradient = snapshot->values.at(value).gradient;
    if (!gradient)
        return {};
    return {formatNorm(*gradient), gradient->isFinite() ? Theme::colors().backward : Theme::colors().nonFinite};
}

} // namespace backstep::ui
