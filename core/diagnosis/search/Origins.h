#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/diagnosis/Diagnosis.h"
#include "core/diagnosis/Wording.h"

namespace backstep {

/// Follows non-finite elements back in time to where they were born: first through the backward
/// pass, then through the forward pass. It moves the debuggee.
class Origins : private Autopsy::Listener {
public:
    explicit Origins(Debuggee& debuggee) : m_debuggee(debuggee), m_program(debuggee.program()) {}

    /// Asks about a value, or its gradient, at the present position. Findings will say that they reach `name`.
    void ask(Slot slot, Pass pass, std::string name);
    /// Most fundamental first.
    std::vector<Finding> search();

private:
    /// The marked elements of each tensor of a list, by its index. Those of a plain tensor are at index 0.
    using Trail = std::map<std::int64_t, ElementMarks>;

    struct Origin {
        Finding finding;
        Mark::Reach reach;
    };

    // The forward pass: OriginsForward.cpp.
    /// Follows `slot` as a node at the gap `user` reads it.
    void followValue(Slot slot, Position user, const Trail& trail);
    /// Follows the values that are computed in `pass` or later. In the backward pass, those are in backward blocks.
    void searchValues(Pass pass);
    void followDefinition(const Position& position, Slot slot, const Trail& trail);
    void followBlockInput(Position position, Slot slot, const Trail& trail);
    void followControl(Position position, const Program::NodeInfo& node, int output, const Trail& trail);
    void followSupplied(const Position& position, Slot slot, const Tensor& tensor, const Trail& trail,
                        std::string_view how);
    void followNode(const Position& position, const Program::NodeInfo& node, Slot slot, const Trail& trail);

    // The backward pass: OriginsBackward.cpp.
    void searchBackward(Position gap);
    bool isAsked(const std::vector<Slot>& slots) const;
    void passOn(const std::vector<Slot>& from, const std::vector<Slot>& to);
    void followNodeGradient(const Position& after, const Program::NodeInfo& node);
    void followWrittenGradients(Position after, const Program::NodeInfo& node);
    void followListGradient(const Program::NodeInfo& node);

    /// For each element of a list operator's result, or of its operand `input`, the same element on the other side.
    Trail acrossListOperator(const Program::NodeInfo& node, int input, const Trail& trail, bool towardsResult);
    Finding findingWithoutNode(const Position& asked);
    NodeTrace replay(const Program::NodeInfo& node, prim::Trace& trace, std::map<Slot, prim::Expr>& values);
    /// Runs `Autopsy::follow`, blaming the node at `position` for what happens in it.
    std::map<int, ElementMarks> follow(const wording::Replay& replay, const Position& position,
                                       std::map<int, ElementMarks> marks, const std::vector<int>& borders);

    void born(const Autopsy::Event& event, const Mark& mark) override;
    int converted(const Autopsy::Event& event) override;
    void supplied(const Mark& mark) override;
    Finding describe(const Autopsy::Event& event) const;
    void report(const Finding& finding, const Mark::Reach& reach);
    static void mergeTrails(Trail& trail, const Trail& other);

    Debuggee& m_debuggee;
    const Program& m_program;
    std::vector<std::string> m_names;
    /// Which of the values passed to `ask` have been traced to a finding, or to a deliberate Inf.
    Mark::Reach m_explained;
    /// The values that are still to be followed, by the position of their definition.
    std::map<std::pair<Position, Slot>, Trail> m_values;
    std::map<Slot, Trail> m_gradients;
    /// The earliest origin for each node and pass, or for each input.
    std::map<std::tuple<Pass, std::optional<NodeId>, std::optional<ValueId>>, Origin> m_origins;
    std::vector<Finding> m_conversions;

    // These describe the node that is being replayed.
    const wording::Replay* m_replay = nullptr;
    Position m_replayPosition;
    /// The value that is asked about, by the instruction that gives it or its gradient.
    std::map<int, Slot> m_replayTargets;
    std::optional<Finding> m_replayBirth;
    int m_replayConversion = -1;
};

} // namespace backstep
