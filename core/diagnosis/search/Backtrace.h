#pragma once

#include "core/runtime/program/NodeTrace.h"

#include <map>

namespace backstep {

/// Which of the elements that a marked one reads are marked in turn.
enum class Following : std::uint8_t {
    /// All of them.
    Reads,
    /// The NaNs. This is the cheap and common case of NonFinite, and raises a Doubt where that would differ.
    Nans,
    /// The NaNs, or if there is none the Infs.
    NonFinite,
};

/// A mask, followed back through the primitives of one node to the arguments of its trace. It is tensor code, so a
/// plan of it serves any mask.
struct Backtrace {
    struct Marks {
        prim::Expr mask;
        /// False if finite elements may be marked too.
        bool isExact = true;
        /// Whether an Inf in place of a marked NaN would be a fault too. It is on the way to a sum, but not to a
        /// softmax. An Inf that is added to such a NaN is then followed as well.
        bool infinityMatters = false;
    };

    /// Where marks end inside the node.
    struct Event {
        enum class Kind : std::uint8_t {
            Birth,      ///< A primitive makes NaN or Inf from finite elements.
            Conversion, ///< It makes NaN from Inf, which is followed on.
            Supply,     ///< The Inf is one of the operator's own constants.
            Doubt,      ///< Following the NaNs alone is not enough.
        };

        Kind kind = Kind::Birth;
        int instruction = 0;
        /// Of that instruction. It may turn out to mark nothing.
        prim::Expr mask;
    };

    /// `from` is an instruction of the node, or of its gradient, or is undefined. In the backward pass the node's
    /// results are values that it is given, so marks end there too.
    Backtrace(const NodeTrace& traced, Pass pass, prim::Expr from, const Marks& marks, Following following);

    /// By instruction, for those that the node is given.
    std::map<int, Marks> arrivals;
    /// Latest instruction first.
    std::vector<Event> events;
};

prim::Expr isNonFinite(prim::Expr x);

} // namespace backstep
