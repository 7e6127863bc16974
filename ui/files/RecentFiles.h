#pragma once

#include <QStringList>

namespace backstep::ui {

/// The newest first.
QStringList recentFiles();
void addRecentFile(const QString& path);

} // namespace backstep::ui
