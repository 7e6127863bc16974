#include "ui/widgets/Style.h"

#include "ui/theme/Theme.h"

#include <QFile>
#include <QRegularExpression>
#include <QStyle>
#include <QWidget>

namespace backstep::ui {
namespace {

QString themedStyleSheet()
{
    const Colors& colors = Theme::colors();
    const std::initializer_list<std::pair<QString, QColor>> words = {
        {"canvas", colors.canvas},
        {"frame", colors.frame},
        {"panel", colors.panel},
        {"raised", colors.raised},
        {"hover", colors.hover},
        {"border", colors.border},
        {"strongBorder", colors.strongBorder},
        {"text", colors.text},
        {"mutedText", colors.mutedText},
        {"faintText", colors.faintText},
        {"accent", colors.accent},
        {"onAccent", colors.onAccent},
        {"data", colors.data},
        {"warning", colors.warning},
        {"nonFinite", colors.nonFinite},
        {"button", mixColors(colors.panel, colors.hover, 0.6)},
        {"accentHover", mixColors(colors.accent, colors.text, 0.25)},
        {"selection", mixColors(colors.panel, colors.accent, 0.2)},
        {"faultSurface", mixColors(colors.panel, colors.nonFinite, 0.08)},
    };
    QFile file(":/window.qss");
    file.open(QIODevice::ReadOnly);
    QString sheet = QString::fromUtf8(file.readAll());
    for (const auto& [word, color] : words)
        sheet.replace(QRegularExpression('@' + word + "\\b"), color.name());
    return sheet;
}

} // namespace

void followTheme(QWidget& window)
{
    const auto apply = [&window] { window.setStyleSheet(themedStyleSheet()); };
    apply();
    QObject::connect(&Theme::instance(), &Theme::changed, &window, apply);
}

void setRole(QWidget& widget, const char* role)
{
    if (widget.property("role") == QString(role))
        return;
    widget.setProperty("role", QString(role));
    if (widget.testAttribute(Qt::WA_WState_Polished)) {
        widget.style()->unpolish(&widget);
        widget.style()->polish(&widget);
        widget.update();
    }
}

} // namespace backstep::ui
