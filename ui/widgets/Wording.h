#pragma once

#include "core/debug/session/Snapshot.h"
#include "core/runtime/program/Inference.h"
#include "ui/canvas/DisplayNames.h"

#include <QColor>

namespace backstep::ui {

// How the panels say the same things in the same way.

/// "13", "4, 1"
QString formatTrips(DimsRef trips);
/// "1.2 MiB"
QString formatBytes(std::size_t bytes);
/// "350 µs", "1.2 s"
QString formatSeconds(double seconds);
QStringList toQStrings(const std::vector<std::string>& texts);
QString passLabel(Pass pass);
/// "backward · steps[13] · sqrt"
QString describePosition(const Graph& graph, const DisplayNames& names, const Position& position);
/// The best that is known: from the run, else inferred, else declared. Either source may be null.
QString describeType(const Inference* inference, const Snapshot* snapshot, const Value& value);
/// Starts with a capital, as core's messages do not, unless it may start with a name.
QString asSentence(QString message);

/// A norm as a table shows it.
struct NormText {
    QString text;
    /// Invalid for the usual one.
    QColor color;

    /// A scalar shows itself, and a list its length. Blank for what is not computed yet.
    static NormText ofValue(const Snapshot* snapshot, ValueId value);
    static NormText ofGradient(const Snapshot* snapshot, ValueId value);
};

} // namespace backstep::ui
