#pragma once

#include "core/base/Error.h"
#include "core/runtime/machine/Engine.h"

namespace backstep {

/// One execution of a frame: the one in progress, or else the latest.
struct Execution {
    /// Trips made so far. Unless `hasEnded`, more may follow.
    std::int64_t trips = 0;
    /// Trips made by the loop's earlier executions.
    std::int64_t firstOrdinal = 0;
    /// The length of the tape when it ended.
    std::int64_t tapeEnd = 0;
    /// The trip on which a loop next looks for a stretch.
    std::int64_t nextStretch = 0;
    /// Which block an `if` took. For a `custom_gradient`, 1 once its backward block has been entered.
    int branch = 0;
    bool hasStarted = false;
    bool hasEnded = false;

    /// The end of the pass through a block that gave the results of `node`. Empty for a loop that made no trip.
    std::optional<Position::Level> lastPass(const Program& program, const Program::NodeInfo& node) const;
};

/// What one pass through a block, or a stretch of trips, leaves for the backward pass.
struct Activation {
    std::vector<Datum> values;
    std::vector<Execution> executions;
    /// The length of the tape when the block began.
    std::int64_t tapeBegin = 0;
    /// If not null, what made this many trips, and knows what the values are.
    StretchPlan* stretch = nullptr;
    std::int64_t trips = 1;
};

/// Activations, numbered in the order in which their blocks end. The backward pass needs them in
/// exactly the opposite order, however loops nest.
class Tape {
public:
    virtual ~Tape() = default;

    virtual void record(std::int64_t number, Activation activation) = 0;
    /// Valid until the next call.
    virtual const Activation& recall(std::int64_t number) = 0;
};

/// A loop is about to pass the trip limit. The machine has not moved.
class Runaway : public Error {
public:
    using Error::Error;
};

/// The whole state of a run at one position. It has no stack but its own, so it can stop anywhere,
/// and its tensors are shared, so a copy is a cheap checkpoint.
class Machine {
public:
    /// Before the first node, with a datum for each input of the root block.
    Machine(Engine& engine, std::vector<Datum> inputs);

    /// How one `advance` goes.
    struct Pace {
        /// The gap of the present block that it must not pass.
        int limit = 0;
        /// Going backwards, whether to enter a node that no gradient has reached.
        bool entersAll = false;
        /// Whether small gradients stay on show even where overwriting them would be cheaper.
        bool sparesGradients = false;
    };

    /// Runs one plan, or enters or leaves one block. After an Error the machine is unfit to go on.
    void advance(Pace pace, Tape& tape);

    Engine& engine() const { return *m_engine; }
    const Position& position() const { return m_position; }
    Pass pass() const { return m_position.pass; }
    /// As `Position::localPass`.
    Pass localPass() const { return block().localPass(pass()); }
    /// Of the present block, the root's being 0.
    int depth() const { return countOf(m_frames) - 1; }
    int blockIndexAt(int depth) const { return m_frames[depth].block; }
    const Program::BlockInfo& blockAt(int depth) const { return program().block(blockIndexAt(depth)); }
    const Program::BlockInfo& block() const { return blockAt(depth()); }
    /// The gap in the present block.
    int index() const { return m_position.levels.back().index; }
    /// One per enclosing loop.
    Dims trips() const;
    /// The node that would run next, or null at the edge of the block.
    const Program::NodeInfo* nextNode() const;

    /// A tensor that was let go keeps its layout.
    const Datum& value(Slot slot) const { return program().isLiteral(slot) ? m_engine->literal(slot) : m_values[slot]; }
    const Datum& gradient(Slot slot) const;
    const Execution& execution(const Program::NodeInfo& node) const { return m_executions[node.control]; }
    Tensor randomKey(const Program::NodeInfo& node) const;
    /// On other trips of the enclosing loops.
    std::int64_t randomKey(const Program::NodeInfo& node, DimsRef trips) const;

    /// Of a value or, for the backward pass, a gradient. Gives the old one.
    Datum replace(Slot slot, Datum datum, Pass pass = Pass::Forward);
    /// At the end of the backward pass, lets go of the large tensors but for the inputs, their gradients and the
    /// outputs.
    void keepOnlyResults();

    std::int64_t tapeLength() const { return m_tapeLength; }
    /// Nodes run and blocks entered so far, however they were fused.
    std::int64_t clock() const { return m_clock; }
    /// Of the last advance, as `Plan::work`.
    std::int64_t lastWork() const { return m_work; }

private:
    friend class ListOperators;

    struct Frame {
        int block = 0;
        std::int64_t tapeBegin = 0;
    };

    const Program& program() const { return m_engine->program(); }
    Position::Level& level() { return m_position.levels.back(); }

    // Plans, in either direction.
    void runSegment(Pace pace);
    bool tryRun(const Segment& segment, Pace pace, std::vector<Tensor>& results);
    Datum& holderOf(const Segment::Argument& argument);

    // Forwards.
    void advanceForward(Tape& tape);
    void beginControl(const Program::NodeInfo& node);
    void enter(int block, std::vector<Datum> inputs);
    void endPredicate(Tape& tape);
    bool takeStretch(const Program::NodeInfo& loop, std::vector<Datum>& carried, Tape& tape);
    std::vector<Datum> leave(Tape& tape);
    void endControl(std::vector<Datum> outputs);
    void endNode(const Program::NodeInfo& node);
    bool isTrue(Slot slot, std::string_view role) const;
    std::vector<Datum> valuesOf(const std::vector<Slot>& slots) const;
    void release(Slot slot);
    bool isWorthShowing(const Datum& datum) const;

    // Backwards.
    void advanceBackward(Pace pace, Tape& tape);
    void beginBackward();
    void reenter(const Program::NodeInfo& node, Pace pace, Tape& tape);
    void leaveBackward(Tape& tape);
    void restore(int block, const Activation& activation, std::vector<Datum> gradients);
    void reverseStretch(const Activation& activation, std::vector<Datum> gradients);
    void clearBlock(const Program::BlockInfo& block);
    Datum takeGradient(Slot slot);
    std::vector<Datum> takeGradients(const std::vector<Slot>& slots);
    void accumulate(Slot slot, Datum gradient);
    void accumulate(const std::vector<Slot>& slots, std::vector<Datum> gradients);
    void accumulateElement(TensorList& list, std::int64_t index, const Tensor& gradient);

    // Backward blocks.
    void enterBackwardBlock(const Program::NodeInfo& node, Tape& tape);
    void leaveBackwardBlock();
    Datum writtenGradient(Slot written, Slot input) const;

    Engine* m_engine;
    Position m_position;
    std::vector<Frame> m_frames;
    std::vector<Datum> m_values;
    /// Whether the backward pass will read a value.
    std::vector<bool> m_kept;
    /// Empty in the forward pass.
    std::vector<Datum> m_gradients;
    std::vector<Execution> m_executions;
    std::int64_t m_tapeLength = 0;
    std::int64_t m_clock = 0;
    std::int64_t m_work = 0;
};

} // namespace backstep
