#pragma once

#include "core/ir/Graph.h"

#include <map>
#include <set>

namespace backstep {

struct RecordedRun;

/// One call on the stack of the source program. Nodes share the frames that they have in common.
struct StackFrame {
    std::string function;
    std::string file;
    int line = 0;
    /// Null for the outermost.
    std::shared_ptr<const StackFrame> caller;
    /// The number of its callers.
    int depth = 0;
};

/// A stack that is deeper than Python's default limit loses its outer frames.
std::shared_ptr<const StackFrame> makeFrame(std::string function, std::string file, int line,
                                            std::shared_ptr<const StackFrame> caller);

/// Whether both are frames of one function, called through the same lines. Their own lines may differ.
bool isSameCall(const StackFrame& left, const StackFrame& right);

/// A line of one of the graph's sources, without its indentation. Empty if the graph does not hold it.
std::string_view textOfLine(const Graph& graph, std::string_view file, int line);

/// A node or a value, by its id, on one trip of each loop around it, outermost first. After an edit it may be gone.
struct Instance {
    int id = -1;
    Dims trips;
};

/// A variable of the source program got new contents.
struct Assignment {
    enum class Kind : std::uint8_t {
        Value,
        Tuple,
        Number,
        Other,   ///< Something that was not recorded, such as None or a string.
        Unbound, ///< Its function was called anew, and has not assigned it yet.
    };

    Kind kind = Kind::Other;
    /// It holds once this node has run. A block's hidden param node stands for the block's start.
    Instance after;
    /// One for `Value`, and the items for `Tuple`.
    std::vector<Instance> values;
    /// A scalar, for `Number`.
    Tensor number;
    /// The trips of the source program's loops, if `after` is in no loop of the graph.
    Dims sourceTrips;

    bool holdsSomething() const { return kind != Kind::Other && kind != Kind::Unbound; }
};

/// A local variable of a function, over all the calls of that function from one line.
struct SourceVariable {
    std::string name;
    /// Any frame of such a call. Its own line does not matter.
    std::shared_ptr<const StackFrame> frame;
    /// In order of time.
    std::vector<Assignment> assignments;
    /// All the values that those name.
    std::set<ValueId> valueIds;

    void append(Assignment assignment);
};

using SourceVariables = std::multimap<std::string, SourceVariable, std::less<>>;

/// What a file's own names stand for, now that its repeated nodes have been rolled into loops.
struct FormerNames {
    std::map<std::string, Instance, std::less<>> values;
    std::map<std::string, Instance, std::less<>> nodes;
};

/// What the debugger knows of the source program, beyond its nodes. It refers to nodes and values by id, so a clone
/// keeps it, and no run depends on it. The tables grow with the trips, so clones share them.
struct DebugInfo {
    /// By name.
    std::shared_ptr<const SourceVariables> variables = std::make_shared<SourceVariables>();
    std::shared_ptr<const FormerNames> formerNames = std::make_shared<FormerNames>();
    /// See `recordedRunOf`.
    std::shared_ptr<const RecordedRun> recordedRun;
};

} // namespace backstep
