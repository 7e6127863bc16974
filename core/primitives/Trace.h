#pragma once

#include "core/primitives/Expr.h"

#include <deque>
#include <exception>

namespace backstep {

/// Counters, flags, shapes and float scalars are small enough to be worked out on the host.
bool fitsOnHost(DType dtype, std::int64_t count);
/// Whether a plan treats this argument as a host value.
bool isHostValue(const Tensor& tensor);

} // namespace backstep

namespace backstep::prim {

/// One primitive, applied. Operands of elementwise ones are already broadcast to its sizes.
///
/// Slice takes (x, start), Update (base, start, values), Gather (x, index), Scatter (base, index,
/// values) and Custom (result, what its rule gives gradients to...).
struct Instruction {
    Primitive primitive = Primitive::Input;
    DType dtype = DType::Float32;
    Dims sizes;
    std::vector<int> operands;
    /// The reduced axes, the permutation, or the one axis.
    Dims axes;
    std::int64_t step = 1;
    Combine combine = Combine::Replace;
    /// Of a Constant.
    Tensor value;
    /// Of an Input.
    int argument = -1;
    GradientRule rule;
    /// Of a Library.
    std::shared_ptr<const Routine> routine;
    /// Whatever `Trace::beginNode` was told, for showing what became of a node. -1 if nothing.
    int origin = -1;

    /// Follows from the operands alone, never from where a plan begins or ends. The host and a
    /// device may round differently, so stepping and running must place work alike.
    bool onHost = false;
    /// Depends on no argument.
    bool isConstant = false;

    int axis() const { return static_cast<int>(axes.front()); }
    std::int64_t bytes() const { return elementCount(sizes) * static_cast<std::int64_t>(elementSize(dtype)); }
    /// The operands whose elements it needs.
    ArrayRef<int> dataOperands() const;
};

/// An operator needs elements that earlier nodes of the trace compute on the device: end the plan before it.
class NeedsEarlierResult : public std::exception {};

/// A straight run of primitives, recorded for given arguments.
class Trace {
public:
    struct Argument {
        /// What it holds this time. It may have no data.
        Tensor sample;
        /// No plan will overwrite it, so a view of it may be kept for long.
        bool isStable = false;
    };

    /// The trace is right only for arguments that give `instruction` this value.
    struct Expectation {
        int instruction = 0;
        Tensor value;
        /// How many instructions were recorded without relying on it.
        int position = 0;
    };

    /// A condition that the operands of a node must meet. See Checks.h.
    struct Check {
        /// The instruction that faults if they do not, or -1 where the node's own work faults anyway.
        int guard = -1;
        /// The instructions whose elements `explain` needs.
        std::vector<int> evidence;
        /// Throws the Fault that these host tensors show, if they show one.
        std::function<void(ArrayRef<Tensor>)> explain;
    };

    /// Computes a host instruction from the samples.
    using Evaluator = std::function<Tensor(const Trace&, int)>;

    explicit Trace(Evaluator evaluator) : m_evaluator(std::move(evaluator)) {}
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;

    Expr addArgument(Tensor sample, bool isStable = false);
    /// Decides where it runs.
    Expr add(Instruction instruction);
    /// From now on, `computed` is not computed but taken from `argument`.
    void substitute(Expr computed, Expr argument);

    void addCheck(Check check) { m_checks.push_back(std::move(check)); }

    /// What follows belongs to a new node.
    void beginNode(int origin = -1)
    {
        m_nodeStart = size();
        m_firstCheckOfNode = countOf(m_checks);
        m_origin = origin;
    }
    /// What follows derives from a node that was traced earlier.
    void setOrigin(int origin) { m_origin = origin; }
    /// Forgets all since `beginNode`.
    void abandonNode();

    /// `x`, computed by the host. Throws NeedsEarlierResult where that would repeat an earlier node.
    Expr toHost(Expr x);
    Tensor read(Expr x);

    int size() const { return countOf(m_instructions); }
    const Instruction& operator[](int id) const { return m_instructions[id]; }
    /// For optimisers, which keep its meaning.
    Instruction& rewrite(int id) { return m_instructions[id]; }
    const std::vector<Argument>& arguments() const { return m_arguments; }
    const std::vector<Expectation>& expectations() const { return m_expectations; }
    const std::vector<Check>& checks() const { return m_checks; }

private:
    Expr append(Instruction instruction);

    Evaluator m_evaluator;
    std::deque<Instruction> m_instructions;
    std::vector<Argument> m_arguments;
    std::vector<Expectation> m_expectations;
    std::vector<Check> m_checks;
    int m_nodeStart = 0;
    int m_firstCheckOfNode = 0;
    int m_origin = -1;
};

inline const Instruction& instructionOf(Expr x)
{
    return x.trace()[x.id()];
}

/// Marks `roots` and whatever their elements are computed from. Nothing is followed beyond the `leaves`.
std::vector<bool> sourcesOf(const Trace& trace, ArrayRef<int> roots, ArrayRef<int> leaves = {});
/// Marks `origins` and whatever is computed from them.
std::vector<bool> dependantsOf(const Trace& trace, ArrayRef<int> origins);
/// The one-element Constant that `id` is, or views; else null.
const Tensor* uniformLiteral(const Trace& trace, int id);
bool isFilledWithZero(const Trace& trace, int id);

} // namespace backstep::prim
