#pragma once

#include "core/primitives/Trace.h"
#include "core/runtime/program/Program.h"

namespace backstep {

/// One node, applied to operands in a trace.
struct NodeTrace {
    /// Fails for an operator that we do not have, and for operands that it does not take.
    NodeTrace(const Program::NodeInfo& node, prim::Trace& trace, std::vector<prim::Expr> operands,
              prim::Expr randomKey);

    /// Undefined where left out.
    std::vector<prim::Expr> inputs;
    /// Its instructions are those from `first` to before `end`.
    int first = 0;
    int end = 0;
    std::vector<prim::Expr> outputs;

    /// Whether the backward step takes this output as saved, rather than computing it again.
    bool savesOutput(int position) const;
};

/// The inputs and outputs whose elements the node's backward step may read.
std::vector<Slot> slotsForGradient(const Program& program, const Program::NodeInfo& node, const NodeTrace& traced,
                                   prim::Trace& trace);

/// The tensor that `slot` holds. Fails, naming the value, where it holds none.
const Tensor& tensorIn(const Program& program, Slot slot, const Datum& datum);
const TensorList& listIn(const Program& program, Slot slot, const Datum& datum);
/// For a backward block that gives `input`, which holds `operand`, a gradient of another shape.
std::string whyGradientDoesNotFit(const Value& input, const Tensor& operand, const Tensor& gradient);

} // namespace backstep
