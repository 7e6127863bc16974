#pragma once

#include "core/debug/report/Report.h"

namespace backstep {

/// Two floats agree if they differ by at most `absolute + relative * (the larger size)`, or are the
/// same Inf, or are both NaN. Integers and bools must be equal.
struct Tolerance {
    double relative = 1e-3;
    double absolute = 1e-5;
    /// Whether runs in half precision get `ofHalves` instead, and go on past a drift to look for an overflow.
    bool allowsForHalves = true;
    /// Whether `relative` is of a tensor's largest finite size, not of the element's.
    bool isOfWholeTensor = false;

    /// Wide enough for rounding alone, which spoils the small differences of large numbers first.
    static Tolerance ofHalves(DType dtype);
};

struct Difference {
    enum class Kind : std::uint8_t { Value, Shape, Trips, Branch, Failure };

    struct Element {
        Dims index;
        double first = 0;
        double second = 0;
    };

    Kind kind = Kind::Value;
    /// These three are in the first run's graph. In the backward pass it is the value's gradient that differs.
    Position position;
    std::optional<NodeId> node;
    std::optional<ValueId> value;
    /// For Value: the element that is furthest beyond the tolerance.
    std::optional<Element> element;
    std::string message;
    /// For Value: only one of the two is finite.
    bool isOverflow = false;
};

struct Comparison {
    /// The difference that comes earliest in the first run, if there is one.
    std::optional<Difference> difference;
    /// If `difference` is an overflow in half precision, the first difference from rounding that came before it.
    std::optional<Difference> drift;
    /// How many tensors and lists, over all trips, agreed before it.
    std::int64_t valueCount = 0;
    std::int64_t gradientCount = 0;
};

/// Runs two sessions from their starts through both passes, and compares each value and gradient with the one
/// of the same name on the same trips. They are left where they part. Fails if both runs fail alike, or if the
/// graphs have no computed value's name in common.
Comparison compareRuns(Session& first, Session& second, Tolerance tolerance = {});

/// `graph` is the first run's.
StyledText toText(const Graph& graph, const Comparison& comparison);
Json toJson(const Graph& graph, const Comparison& comparison);

} // namespace backstep
