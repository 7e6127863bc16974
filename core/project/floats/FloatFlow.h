#pragma once

#include "core/ops/Operator.h"

#include <set>

namespace backstep {

/// Which values of a model would be in half precision after `model.half()`. A graph that was recorded in float32 spells
/// `x.float()` and `x.to(y.dtype)` alike, so this follows each float from where it comes.
class FloatFlow {
public:
    /// What a value may be. Where branches or trips meet, it is several of these. Integers and bools are none.
    struct Kinds {
        /// Of the model's own type: it comes from weights or inputs.
        bool isModel = false;
        /// Of a type that the program asked for, as after `x.float()`.
        bool isPinned = false;
        /// Wide until it meets the model: a Python number, a count, or an input that half precision cannot hold.
        bool isLoose = false;

        /// It depends on no weight or input.
        bool isFree() const { return isLoose && !isModel && !isPinned; }
        bool isHalved() const { return isModel && !isPinned; }
        Kinds operator|(const Kinds& other) const;
        bool operator==(const Kinds&) const = default;
    };

    FloatFlow(const Graph& graph, const NamedTensors& inputs, DType half, bool keepsInputsWide = false);

    Kinds of(const Value& value) const { return value.node() ? m_kinds[value.id()] : Kinds(); }
    /// As this node means it. None for an operand whose elements do not enter the result.
    Kinds ofOperand(const Node& node, int position) const;
    /// Of its float results.
    Kinds ofResults(const Node& node) const;
    /// False where the rank is not known.
    bool isScalar(const Value& value) const;

private:
    void visit(const Block& block);
    void visitFrame(const Node& node);
    bool isKnownFloat(const Value& value) const;
    void add(const Value& value, Kinds kinds);
    Kinds ofInput(const Value& input, const Tensor* given) const;
    Kinds ofNode(const Node& node) const;
    bool yieldsToHalves(const Node& node, const Operator& definition) const;
    Kinds ofSource(const Node& node) const;
    Kinds ofCast(const Node& node, DType to) const;

    DType m_half;
    bool m_keepsInputsWide;
    /// That of the first float weight, or else input.
    DType m_own = DType::Float32;
    /// Both by value id.
    std::vector<Type> m_types;
    std::vector<Kinds> m_kinds;
    /// Nodes and positions that read a cast, but mean what it casts.
    std::set<std::pair<NodeId, int>> m_usesOfSources;
    bool m_hasChanged = false;
};

/// The dtype that a node's attributes give its result, as for a cast, a literal or random numbers.
std::optional<DType> dtypeSetBy(const Node& node);
/// Whether it has a finite element that is infinite in `half`. The largest number of its own type is a mask, and none.
bool overflowsIn(DType half, const Tensor& tensor);

} // namespace backstep
