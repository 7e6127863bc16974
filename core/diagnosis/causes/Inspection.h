#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/diagnosis/Finding.h"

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

/// For an element of the result of a tensor node, which has just run at `position`.
Step inspect(Debuggee& debuggee, const Position& position, const Value& result, const Dims& index);
/// An element of a value that the node which has just run at `position` can see.
Sample sampleAt(Debuggee& debuggee, const Position& position, const Value& value, Dims index);

} // namespace backstep::causes
