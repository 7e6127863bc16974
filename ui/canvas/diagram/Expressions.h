#pragma once

#include "ui/canvas/DisplayNames.h"
#include "ui/canvas/diagram/Folding.h"

namespace backstep::canvas {

/// Writes what is folded away as text. It is meant for reading, so views are left out and long expressions end in "…".
class Expressions {
public:
    Expressions(const Folding& folding, const DisplayNames& names) : m_folding(folding), m_names(names) {}

    /// "t < size(x, 0)". A shown value is its name.
    QString text(const Value& value) const;
    /// The operands that a node holds inside itself: "× 0.5", "w_rec", "[:, t]".
    QString operands(const Node& node) const;
    /// The test of an `if`; or of a `while`, followed by how its body computes what the test reads.
    QStringList condition(const Node& frame) const;

private:
    struct Term {
        QString text;
        /// How tightly its outermost operator binds. A name or a call binds tightest.
        int binding = 9;

        QString bound(int atLeast) const { return binding >= atLeast ? text : u'(' + text + u')'; }
    };

    Term term(const Value& value, int& budget) const;
    Term application(const Node& node, int& budget) const;
    Term negation(const Value& value, int& budget) const;
    Term choice(const Node& node, int& budget) const;
    Term selection(const Node& node, int& budget) const;
    QString subscript(const Node& node, int& budget) const;
    QString arguments(const Node& node, int& budget) const;
    bool isInline(const Value& value) const;

    const Folding& m_folding;
    const DisplayNames& m_names;
};

} // namespace backstep::canvas
