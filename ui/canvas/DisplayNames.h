#pragma once

#include "core/ir/Graph.h"

#include <QStringList>

namespace backstep {

/// Short names for people, in place of what exporters make up. For display only: they are not unique.
class DisplayNames {
public:
    DisplayNames() = default;
    explicit DisplayNames(const Graph& graph);

    /// "tanh", or the name that a person gave it; for a frame, "while steps". Never empty.
    QString node(const Node& node) const;
    /// "h" for "h.11". A value with a made-up name is called after what it holds: "tanh", "h list". Never empty.
    QString value(const Value& value) const;
    /// As `value`, but empty where the name would only repeat the operator.
    QString givenName(const Value& value) const;

private:
    void keepOwnName(const Value& value, const Node& origin);
    void nameCarriedValues(const Node& loop);
    QString carriedName(const Node& loop, int position, const QStringList& taken) const;

    /// By value id.
    std::vector<QString> m_values;
};

/// A user's text on one line, with no character that a label or an SVG file cannot hold.
QString literalText(std::string_view text);
/// "layer_norm", "append"
QString shortOperatorName(const Node& node);
/// What is left of an exporter's name: "h" of "h.11", and nothing of "/Tanh_output_0" or "15".
QString tidyName(std::string_view name);

} // namespace backstep
