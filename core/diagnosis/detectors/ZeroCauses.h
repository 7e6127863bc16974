#pragma once

#include "core/diagnosis/survey/Roles.h"

namespace backstep {

/// Why a gradient that was not zero becomes so.
struct ZeroCause {
    enum class Kind : std::uint8_t {
        // Faults, unless an experiment shows that they pass.
        FlatActivation,
        Clamp,
        OneElement,
        ZeroFactor,
        CancellingPaths,
        // Harmless.
        Selection,
        CancellingTerms,
        ConstantSum,
        Underflow,
    };

    Kind kind = Kind::Selection;
    /// Null where no one node does it.
    const Program::NodeInfo* node = nullptr;
    /// The value that shows it: the operand that is out of range, or the factor that is zero.
    Slot witness = noSlot;
    /// From the node that stops the gradient to the parameter.
    std::vector<NodeId> path;

    bool isFault() const { return kind <= Kind::CancellingPaths; }
};

/// Follows a parameter whose gradient is zero towards the loss, to the places where the gradient is not.
class ZeroCauses {
public:
    explicit ZeroCauses(Examination& examination);

    /// A harmless cause if any of its ways has one, since that way may open on other data.
    ZeroCause of(Slot parameter);

private:
    using Edge = Dependence::Edge;
    using Kind = ZeroCause::Kind;

    const ZeroCause& causeAt(Slot slot, const std::vector<const Edge*>& stops);
    bool doContributionsCancel(Slot slot, const std::vector<const Edge*>& stops);
    ZeroCause cancellationOf(Slot slot, const Program::NodeInfo* reader) const;
    ZeroCause judge(const Edge& stop) const;
    ZeroCause judgeNormalisation(const Edge& stop) const;
    ZeroCause judgeFlat(const Program::NodeInfo& node, Slot operand) const;
    ZeroCause judgeFactor(const Edge& stop, Slot factor) const;
    Slot zeroFactorOf(const Program::NodeInfo& node, Slot avoided) const;
    Slot originOfZero(Slot zero) const;
    bool isTestOf(Slot condition, Slot tested) const;
    bool hasSequenceOfOne(Slot scores) const;

    Examination& m_examination;
    const Program& m_program;
    Survey& m_survey;
    const Roles& m_roles;
    /// By the value whose readers stop the gradient.
    std::map<Slot, ZeroCause> m_causes;
};

} // namespace backstep
