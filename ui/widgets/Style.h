#pragma once

class QWidget;

namespace backstep::ui {

/// Dresses `window` and all that it owns in the theme, now and whenever that changes.
void followTheme(QWidget& window);
/// Picks among the looks that resources/window.qss has for a kind of widget.
void setRole(QWidget& widget, const char* role);

} // namespace backstep::ui
