#pragma once

#include "core/debug/session/Snapshot.h"
#include "core/runtime/Interrupted.h"
#include "core/runtime/RunOptions.h"
#include "core/tensor/TensorList.h"

#include <set>

namespace backstep {

class Session;

enum class Motion : std::uint8_t {
    Step,     ///< One node, into blocks.
    Next,     ///< One node, over blocks.
    Finish,   ///< Out of the loop, branch or call.
    Trip,     ///< To the same node, one trip on.
    Continue, ///< To a breakpoint or the end.
};

enum class Direction : std::uint8_t { Onward, Reverse };

/// Stops just after a node has run, in either pass.
struct Breakpoint {
    /// Which nodes: this one, or those of this operator, or any that turns finite operands into NaN or Inf.
    std::optional<NodeId> node;
    std::string op;
    bool nonFinite = false;
    /// By default both.
    std::optional<Pass> pass;
    /// If set, decides whether to stop. It may look at the session, but not move it.
    std::function<bool(Session&)> condition;
    std::string conditionText;
    bool enabled = true;
    /// `node` stands for its line of source, wherever that is computed.
    bool isForLine = false;
    /// With `isForLine`, the frame of the node's stack whose line is meant, from 1 for the innermost. 0 is its own
    /// line.
    int stackFrame = 0;
};

/// A value replaced at a position of the forward pass. Gradients pass through it unchanged.
struct WhatIf {
    Position position;
    ValueId value = 0;
    Tensor tensor;
};

/// One run of a graph, both passes, in which any position can be visited and always shows the same bits.
/// The window, the prompt, `diagnose` and `compare` are its clients. It belongs to one thread.
class Session {
public:
    /// Starts before the first node. `inputs` are as for Executable.
    Session(std::shared_ptr<const Graph> graph, NamedTensors inputs, std::shared_ptr<Device> device,
            RunOptions options = {});
    ~Session();

    const Graph& graph() const;
    Device& device() const;
    const RunOptions& options() const;
    /// Says which inputs are random numbers for want of the user's own, so that a diagnosis can name them.
    void setMadeUpInputs(std::vector<std::string> names);

    /// Called about 50 times a second during long work, and may take a `snapshot(false)`. Returning
    /// false interrupts: a move stops where it is, and anything else throws Interrupted.
    void setProgressHandler(std::function<bool()> handler);

    // Moving. A run that fails is no exception: it is a Stop.
    const Position& position() const;
    Place place() const;
    const Stop& lastStop() const;
    /// Breakpoints cut any motion short.
    Stop move(Motion motion, Direction direction = Direction::Onward);
    /// Ignores breakpoints.
    Stop seek(const Position& target);
    /// Steps pass over these nodes, as they always do over constants.
    void setSkippedNodes(std::set<NodeId> nodes);
    /// The trips of the `ordinal`th trip of a loop, counted as Series does. It must be before the frontier.
    Dims tripsOfOrdinal(NodeId loop, std::int64_t ordinal);

    // Looking. Results are on the host.
    /// Fails, saying why, for a value that is out of scope or not computed yet.
    Datum value(ValueId id);
    /// As much as has arrived. Empty (std::monostate) if nothing has, which is not the same as zero.
    Datum gradient(ValueId id);
    /// Leaves `values` out unless `withValues`.
    Snapshot snapshot(bool withValues = true);

    // Breakpoints, numbered from 1.
    int addBreakpoint(Breakpoint breakpoint);
    void removeBreakpoint(int number);
    void enableBreakpoint(int number, bool enabled);
    const std::map<int, Breakpoint>& breakpoints() const;

    /// Records Curves for a value as for a carried one, for trips already made too.
    void watch(ValueId id);
    void unwatch(ValueId id);
    const std::set<ValueId>& watches() const;
    /// Records Curves for every float value. Call it before moving.
    void watchEverything();
    /// Hands over every sample as it is first recorded, before any thinning. Call it before moving.
    void setSampleHandler(std::function<void(ValueId, Pass, const Series::Sample&)> handler);

    /// Replaces a value here, and all that comes later follows. `tensor` is broadcast to its shape and converted.
    void set(ValueId id, const Tensor& tensor);
    /// In order of position.
    std::vector<WhatIf> whatIfs() const;
    void removeWhatIf(int index);

    /// Forgets the run and starts again. Keeps compiled plans, breakpoints, watches and what-ifs.
    void restart();
    /// Runs both passes node by node, beside the session, and times each.
    std::vector<NodeProfile> profile();

    /// For the analyses in this folder.
    class Internals;
    Internals& internals() const { return *m_internals; }

private:
    std::unique_ptr<Internals> m_internals;
};

} // namespace backstep
