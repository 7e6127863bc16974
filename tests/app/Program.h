#pragma once

#include <QJsonDocument>
#include <QStringList>

namespace backstep::test {

struct Outcome {
    /// -1 for a crash or a hang.
    int status = -1;
    QString out;
    QString err;

    /// Null unless all of standard output is one document.
    QJsonDocument json() const { return QJsonDocument::fromJson(out.toUtf8()); }
};

/// Runs the real `backstep`, or a copy of it. `environment` has NAME=VALUE entries to set.
Outcome runBackstep(const QStringList& arguments, const QStringList& environment = {},
                    const QString& program = BACKSTEP_PROGRAM);

} // namespace backstep::test
