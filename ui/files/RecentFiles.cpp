#include "ui/files/RecentFiles.h"

#include <QSettings>

namespace backstep::ui {

QStringList recentFiles()
{
    return QSettings().value("recentFiles").toStringList();
}

void addRecentFile(const QString& path)
{
    constexpr int mostRecentFiles = 8;
    QStringList paths = recentFiles();
    paths.removeAll(path);
    paths.prepend(path);
    QSettings().setValue("recentFiles", paths.mid(0, mostRecentFiles));
}

} // namespace backstep::ui
