#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// The kinds of edit, best first. None gives a value to what has none in mathematics or by a framework's convention: a
/// logarithm of a negative number, a division by 0 and a mean of nothing stay what they are.
enum class Cure : std::uint8_t {
    /// The same mathematics in a form that keeps its digits, such as a log-sum-exp.
    StableForm,
    /// The elements whose results are dropped are computed from a harmless operand.
    Mask,
    /// A row that is wholly masked gets zeros, as in PyTorch's attention.
    EmptyRow,
    /// No gradient passes at the one point where a finite result has no finite slope, as in PyTorch's norms.
    NoSlope,
    WiderType,
    /// An epsilon that the type holds, in place of one that it does not.
    Epsilon,
    /// For an operand that only rounding has taken out of the domain.
    Clamp,
    /// A gradient passes where it was cut off. No output changes.
    Reconnection,
    /// A loss gets the logits. This and the next change the loss on purpose.
    Logits,
    SameShape,
};

/// An edit that has not been tried yet.
struct Proposal {
    Cure cure = Cure::StableForm;
    Edit edit;
    std::optional<Mend::Patch> patch;
};

/// A finding to mend, in its model.
struct Ailment {
    const Graph& graph;
    /// By value id.
    ArrayRef<Type> types;
    const Finding& finding;
    const Node& blamed;
    /// All findings of the run.
    ArrayRef<Finding> findings;

    /// Nothing unless the value is known to hold floats.
    std::optional<DType> floatTypeOf(const Value& value) const;
    /// The nodes that must change together with `node`, itself first: those of its operator that come from the same
    /// line, as in each layer. In a model without lines, those of its operator that are blamed too.
    std::vector<const Node*> copiesOf(const Node& node) const;
};

/// Best first. None where the graph has no place for that kind of edit.
std::vector<Proposal> proposalsFor(Cure cure, const Ailment& ailment);

} // namespace backstep
