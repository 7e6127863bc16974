#pragma once

#include <QTemporaryDir>

namespace backstep::test {

/// A copy in `folder`, in which every match of `pattern` in one member is replaced.
QString changedCopy(const QString& file, const QTemporaryDir& folder, const char* member, const char* pattern,
                    const char* replacement);

/// Reads the file `turns` times, each with one digit changed. Gives the first problem of a graph that was not refused.
QString problemAfterChangedDigits(const QString& file, int turns);

} // namespace backstep::test
