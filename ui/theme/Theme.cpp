#include "ui/theme/Theme.h"

#include "core/runtime/machine/Position.h"

#include <QEvent>
#include <QGuiApplication>
#include <QPalette>
#include <QPointer>

#include <algorithm>
#include <array>
#include <utility>

namespace backstep {
namespace {

bool systemIsDark()
{
    // Before Qt 6.5 the platform's preference shows only in the palette.
    const QPalette palette = QGuiApplication::palette();
    return palette.color(QPalette::Window).lightness() < palette.color(QPalette::WindowText).lightness();
}

} // namespace

const Colors& Colors::dark()
{
    static const Colors colors{
        .canvas = QColor(0x14171c),
        .frame = QColor(0x191d24),
        .panel = QColor(0x1c2027),
        .raised = QColor(0x262b35),
        .hover = QColor(0x303743),
        .border = QColor(0x2b313c),
        .strongBorder = QColor(0x3d4553),
        .text = QColor(0xdfe4ec),
        .mutedText = QColor(0x8f98a8),
        .faintText = QColor(0x626b7a),
        .wire = QColor(0x7c8596),
        .accent = QColor(0x5aa7ff),
        .onAccent = QColor(0x0d1522),
        .forward = QColor(0x5aa7ff),
        .backward = QColor(0xffa245),
        .control = QColor(0xa78bfa),
        .data = QColor(0x4cc38a),
        .warning = QColor(0xf0cb5a),
        .nonFinite = QColor(0xff5c6c),
    };
    return colors;
}

const Colors& Colors::light()
{
    static const Colors colors{
        .canvas = QColor(0xf3f5f8),
        .frame = QColor(0xf9fafc),
        .panel = QColor(0xffffff),
        .raised = QColor(0xffffff),
        .hover = QColor(0xe7ebf1),
        .border = QColor(0xdde2ea),
        .strongBorder = QColor(0xbfc7d4),
        .text = QColor(0x1c222c),
        .mutedText = QColor(0x5d6777),
        .faintText = QColor(0x8b94a3),
        .wire = QColor(0x8791a1),
        .accent = QColor(0x1769d6),
        .onAccent = QColor(0xffffff),
        .forward = QColor(0x1769d6),
        .backward = QColor(0xc96a00),
        .control = QColor(0x7048d8),
        .data = QColor(0x14834f),
        .warning = QColor(0x9a7400),
        .nonFinite = QColor(0xdb2239),
    };
    return colors;
}

QColor Colors::series(int index) const
{
    const std::array cycle{backward, data, forward, control, warning, mixColors(forward, data, 0.5), mutedText};
    return cycle.at(static_cast<std::size_t>(index) % cycle.size());
}

QColor mixColors(const QColor& from, const QColor& to, double amount)
{
    const auto share = static_cast<float>(std::clamp(amount, 0.0, 1.0));
    const auto between = [share](float first, float second) { return first + (second - first) * share; };
    return QColor::fromRgbF(between(from.redF(), to.redF()), between(from.greenF(), to.greenF()),
                            between(from.blueF(), to.blueF()), between(from.alphaF(), to.alphaF()));
}

QColor withAlpha(QColor color, double alpha)
{
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

QColor passColor(Pass pass)
{
    return pass == Pass::Forward ? Theme::colors().forward : Theme::colors().backward;
}

Theme::Theme(QObject* parent) : QObject(parent), m_isDark(systemIsDark())
{
    parent->installEventFilter(this);
}

Theme& Theme::instance()
{
    static QPointer<Theme> theme;
    if (!theme)
        theme = new Theme(QCoreApplication::instance());
    return *theme;
}

const Colors& Theme::colors()
{
    return instance().isDark() ? Colors::dark() : Colors::light();
}

QFont Theme::font(int pixelSize, QFont::Weight weight)
{
    QFont font(QStringList{"Inter", "DejaVu Sans"});
    font.setPixelSize(pixelSize);
    font.setWeight(weight);
    return font;
}

QFont Theme::monoFont(int pixelSize)
{
    QFont font(QStringLiteral("DejaVu Sans Mono"));
    font.setStyleHint(QFont::Monospace);
    font.setPixelSize(pixelSize);
    return font;
}

void Theme::setMode(Mode mode)
{
    m_mode = mode;
    resolve();
}

bool Theme::eventFilter(QObject* watched, QEvent* event)
{
    if (watched == parent() && event->type() == QEvent::ApplicationPaletteChange)
        resolve();
    return false;
}

void Theme::resolve()
{
    const bool dark = m_mode == Mode::System ? systemIsDark() : m_mode == Mode::Dark;
    if (std::exchange(m_isDark, dark) != dark)
        emit changed();
}

} // namespace backstep
