#pragma once

#include "core/debug/report/Report.h"

namespace backstep {

/// Two floats agree if they differ by at most `absolute + relative * (the larger size)`, or are the
/// same Inf, or are both NaN. Integers and bools must be equal.
struct Tolerance {
    double relative = 1e-3;
    double absolute = 1e-5;
    /// Whether the user has left it alone. Runs in half precision then get `ofHalves` instead.
    bool isDefault = true;
    /// Whether `relative` is of a tensor's largest finite size, not of the element's.
    bool isOfWholeTensor = false;

    /// Wide enough for rounding alone, which spoils the small differences of large numbers first.
    static Tolerance ofHalves(DType dtype);
};

struct ComparisonOptions {
    Tolerance tolerance;
    /// Whether to go on past the first difference, and list the error of every value.
    bool listsAll = false;
};

/// A place in one model's run. In the backward pass it is the value's gradient that is meant.
struct RunSite {
    Position position;
    std::optional<NodeId> node;
    std::optional<ValueId> value;
};

struct Difference {
    enum class Kind : std::uint8_t { Value, Shape, Trips, Branch, Failure };

    struct Element {
        Dims index;
        double first = 0;
        double second = 0;
    };

    Kind kind = Kind::Value;
    /// In the first run.
    RunSite site;
    /// For two models, where it begins in the second.
    std::optional<RunSite> inSecond;
    /// For Value: the element that is furthest beyond the tolerance.
    std::optional<Element> element;
    std::string message;
    /// For two models, how the output or the gradient differs that it leads to.
    std::string consequence;
    /// For Value: only one of the two is finite.
    bool isOverflow = false;
};

/// The error of each value and gradient of the first run, on the trip where it is largest, in the order of the run.
class ErrorList {
public:
    struct Entry {
        Position position;
        ValueId value = 0;
        double error = 0;
        /// For two models, the name of the second's value that is most like it.
        std::string partner;
    };

    void include(Entry entry);
    const std::vector<Entry>& entries() const { return m_entries; }

private:
    std::vector<Entry> m_entries;
    std::map<std::pair<ValueId, Pass>, std::size_t> m_places;
};

struct Comparison {
    /// The difference that comes earliest in the first run, if there is one.
    std::optional<Difference> difference;
    /// If `difference` is an overflow in half precision, the first difference from rounding that came before it.
    std::optional<Difference> drift;
    /// How many tensors and lists, over all trips, agreed before it.
    std::int64_t valueCount = 0;
    std::int64_t gradientCount = 0;
    /// What could not be compared, and why.
    std::vector<std::string> leftOut;
    std::optional<ErrorList> errors;
};

StyledText toText(const Graph& first, const Graph& second, const Comparison& comparison);
Json toJson(const Graph& first, const Graph& second, const Comparison& comparison);

} // namespace backstep
