#pragma once

#include "core/diagnosis/search/Passages.h"

namespace backstep {

struct Sighting;

/// A set of small numbers that is quick to unite.
class NumberSet {
public:
    void insert(std::size_t number);
    bool contains(std::size_t number) const;
    void merge(const NumberSet& other);

private:
    std::vector<std::uint64_t> m_words;
};

/// Why elements are being followed. It is kept for a whole tensor, and not for each element.
struct Concern {
    /// The numbers of the outputs and gradients that they spoil.
    NumberSet questions;
    /// The nodes that they pass on their way to those.
    NumberSet nodes;
    /// As in `Backtrace::Marks`.
    bool infinityMatters = true;
    /// Where an Inf was turned into NaN on that way; the earliest for each node.
    std::vector<std::shared_ptr<const Sighting>> conversions;

    void merge(const Concern& other);
    void addConversion(const std::shared_ptr<const Sighting>& conversion);
};

/// The elements of a value, or of a gradient, that are being followed.
struct Trail {
    /// A mask, or a list of them in which some may be undefined.
    Datum marks;
    Concern concern;

    bool isEmpty() const { return std::holds_alternative<std::monostate>(marks); }
};

/// What is done with masks between nodes, on the device.
class Masks {
public:
    explicit Masks(Engine& engine);

    void merge(Trail& trail, Trail more);
    /// The non-finite elements of a float tensor, or of a list of those. Empty if there is none.
    Datum nonFiniteOf(const Datum& datum);
    /// Those of the marks at which `datum` is not finite. They stay as they are where that is too costly to tell: in a
    /// list, and in a tensor that was let go.
    Datum whereNonFinite(const Datum& marks, const Datum& datum);
    /// Takes marks on the result of a list operator to the same elements of its operand `input`, or the other way.
    Datum acrossListOperator(const Passage& passage, const Program::NodeInfo& node, int input, const Datum& marks,
                             bool towardsResult);

    /// Reads a scalar that a plan has computed.
    bool holds(const Tensor& flag) const;

private:
    Tensor unite(Tensor mask, Tensor more);
    Tensor join(const TensorList& marks, const TensorList& parts, const Tensor& whole, int axis);

    Engine& m_engine;
    JitFunction m_unite;
    JitFunction m_whereNonFinite;
};

} // namespace backstep
