#pragma once

#include "core/diagnosis/precision/Lockstep.h"

#include <deque>

namespace backstep {

/// How digits are lost, the surest sign first.
enum class Loss : std::uint8_t {
    Overflow,
    /// A narrower type gives neighbouring numbers the same value.
    Merge,
    Underflow,
    /// A sum is far smaller than its terms, so that their rounding is much of it.
    Cancellation,
    /// A term is too small to change a sum.
    Absorption,
    /// The operator magnifies the rounding of its operand.
    Rounding,
};

/// What one node does to the digits of one element. By itself it is no fault, as it may never reach a result.
struct Symptom {
    Loss loss = Loss::Rounding;
    const Node* node = nullptr;
    Element element;
    /// The type that loses them.
    DType dtype = DType::Float32;
    double own = 0;
    double wide = 0;
    /// For a sum its terms, and for a merge the two numbers that become one.
    std::vector<double> operands;
    /// How many elements fare alike, and of how many.
    std::int64_t count = 0;
    std::int64_t total = 0;
    /// Of the node's whole result.
    double error = 0;
    /// Whether the loss shows in this node's result as a whole. Otherwise it matters only if a later node magnifies it.
    bool isEvident = false;
    /// Whether the result is far less accurate than the operands, whichever node's rounding it shows.
    bool magnifies = false;
};

/// The symptoms of a run, from its steps in lockstep with float64.
class Symptoms {
public:
    void inspect(const TwinStep& step);

    /// In the order of the run. A node has at most one for each kind of loss and pass: the first that is grave.
    const std::deque<Symptom>& all() const { return m_symptoms; }
    const Symptom* find(const Node& node, Pass pass, Loss loss) const;

private:
    void add(Symptom symptom);

    std::deque<Symptom> m_symptoms;
    std::map<std::tuple<NodeId, Pass, Loss>, Symptom*> m_known;
    /// The largest of each node's results.
    std::map<NodeId, double> m_forwardErrors;
};

} // namespace backstep
