#pragma once

#include "core/formats/onnx/export/Forms.h"
#include "core/jit/Device.h"
#include "core/primitives/Trace.h"

#include <span>

namespace backstep::onnx {

/// A node's operator, traced so that the file can take operands of other sizes than the samples have.
///
/// A trace is made for fixed sizes. To leave an axis *open*, it is traced with a prime as its size, and again with
/// another. If the traces differ only by that factor in their sizes, one of them stands for every size. Axes that must
/// agree, such as the batches of two operands, are opened together. An elementwise operator needs none of this.
class SizedTrace {
public:
    struct Axis {
        int operand = 0;
        int position = 0;
    };
    /// `factor` times the sizes of the open axes.
    struct Size {
        std::int64_t factor = 1;
        std::vector<Axis> axes;
    };

    /// Fails where the operator does not take these operands, or needs elements that are no constants.
    SizedTrace(const Node& node, const Forms& forms);

    const prim::Trace& trace() const { return *m_traced.trace; }
    /// Undefined where left out.
    const std::vector<prim::Expr>& operands() const { return m_traced.operands; }
    const std::vector<prim::Expr>& results() const { return m_traced.results; }

    /// Traces again, with as many axes open as the operator allows.
    void openAxes();
    /// What a size in the trace stands for.
    Size meaningOf(std::int64_t size) const;

private:
    struct Traced {
        std::unique_ptr<prim::Trace> trace;
        std::vector<prim::Expr> operands;
        std::vector<prim::Expr> results;
    };

    /// Each group of open axes takes the prime at its own position.
    Traced traceWith(std::span<const std::int64_t> primes) const;
    bool tryToOpen(std::vector<Axis> group);
    bool isSameButForPrimes(const prim::Instruction& first, const prim::Instruction& second) const;

    const Node& m_node;
    std::shared_ptr<Device> m_host;
    /// By input. Only a constant has elements.
    std::vector<Tensor> m_samples;
    std::vector<std::vector<Axis>> m_openGroups;
    Traced m_traced;
};

} // namespace backstep::onnx
