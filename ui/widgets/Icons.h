#pragma once

#include "ui/theme/Theme.h"

#include <QIcon>

namespace backstep::ui {

/// A drawing of resources/icons, in a colour of whichever theme is current when it is painted.
QIcon themedIcon(const QString& name, QColor Colors::* role = &Colors::text);
/// Facing left, for the reverse form of a motion.
QIcon mirroredIcon(const QString& name);

} // namespace backstep::ui
