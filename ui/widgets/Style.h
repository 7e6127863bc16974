#pragma once

class QWidget;

namespace backstep::ui {

/// Applies the theme to `window` and all that it owns, now and whenever the theme changes.
void followTheme(QWidget& window);
/// Picks among the looks that resources/window.qss has for a kind of widget.
void setRole(QWidget& widget, const char* role);

} // namespace backstep::ui
