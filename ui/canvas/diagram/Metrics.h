#pragma once

#include <QFont>
#include <QString>

/// The sizes that measuring and painting must agree on, in scene units.
namespace backstep::canvas::metrics {

inline constexpr int NodeHeight = 38;
inline constexpr int LineHeight = 14;
inline constexpr int TextLeft = 11;
inline constexpr int TextRight = 7;
/// Between a title and what follows it on its line.
inline constexpr int WordGap = 5;
/// The triangle that opens and closes.
inline constexpr int ArrowWidth = 12;
inline constexpr int PortHeight = 22;
inline constexpr int PortSpacing = 12;
/// Fits "∇ 1.23e−5", so that a run changes no size.
inline constexpr int NarrowestNode = 78;
/// The line under a block's boxes that holds its "+" ports.
inline constexpr int AdderRowHeight = 16;
/// The width of the model's "+ input" and "+ output".
inline constexpr int AdderWidth = 66;
inline constexpr int FrameInset = 12;
inline constexpr int FramePadding = 12;
inline constexpr int HeaderHeight = 30;
inline constexpr int GroupHeaderHeight = 24;
inline constexpr int ConditionLineHeight = 17;
inline constexpr int ConditionPadding = 4;
/// For the "true" or "false" after a condition.
inline constexpr int VerdictWidth = 46;
inline constexpr int SectionLabelHeight = 20;
/// Around the whole picture.
inline constexpr int Margin = 14;
inline constexpr double SmallestLegibleZoom = 0.6;

enum class Face : std::uint8_t { Title, Port, Small, Code };

/// Unhinted, so that text keeps its width at any zoom.
const QFont& font(Face face);
double textWidth(const QString& text, Face face);
QString elided(const QString& text, Face face, double width);

} // namespace backstep::canvas::metrics
