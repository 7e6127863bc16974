#pragma once

#include "core/diagnosis/search/NodeFollower.h"

/// What the chain of causes looks at: single elements, and the operands that they were computed from.
namespace backstep::causes {

/// One element of a value.
struct Sample {
    const Value* value = nullptr;
    /// All of the value, on the host. Complex numbers are held as their magnitudes.
    Tensor tensor;
    Dims index;

    double number() const { return tensor.at(index); }
    /// "count[2,0] is 0". It takes in whole axes that hold the same number: "mask[2] is all false".
    std::string statement() const;
};

/// The elements of one operand that an element of a result reads.
struct Operand {
    int input = 0;
    std::int64_t count = 0;
    Sample least;
    Sample greatest;
    /// "mask[2]"
    std::string name;

    bool isAll(double number) const { return least.number() == number && greatest.number() == number; }
    bool isLiteral() const { return least.value->literal() != nullptr; }
    const Sample& furthestFromZero() const;
};

/// How one element was computed.
struct Step {
    const Node* node = nullptr;
    /// Just after the node.
    Position position;
    Sample result;
    /// Those whose elements enter the result. An operand of which nothing is read is left out.
    std::vector<Operand> operands;
    /// Of a `where`.
    std::optional<Operand> condition;

    bool is(std::initializer_list<std::string_view> ops) const;
    /// Null if it is not read.
    const Operand* operandAt(int input) const;
};

/// Looks at the past of a run that has ended, and leaves the debuggee where it is.
class Inspector {
public:
    explicit Inspector(Debuggee& debuggee);

    /// For an element of the result of a tensor node, which has just run at `position`.
    Step inspect(const Position& position, const Value& result, const Dims& index);
    /// An element of a value that the node which has just run at `position` can see.
    Sample sampleAt(const Position& position, const Value& value, Dims index);
    /// The forward pass through the innermost block of `position`. It is valid until another one is asked for.
    const Passage& passageAround(const Position& position);

private:
    /// What the run has let go is computed from its operands, since replaying the run for each would be quadratic.
    Tensor tensorAt(const Position& position, Slot slot, int depth = 0);

    Engine& m_engine;
    const Program& m_program;
    Passages m_passages;
    Masks m_masks;
    NodeFollower m_follower;
    Position m_edge;
    std::optional<Passage> m_passage;
    /// The last few values of that passage that were computed again.
    std::map<Slot, Tensor> m_recomputed;
};

} // namespace backstep::causes
