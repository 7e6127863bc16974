#pragma once

#include "core/formats/rolling/Rolling.h"
#include "core/formats/torch/recorded/Context.h"
#include "core/ir/DebugInfo.h"

namespace backstep::recorded {

/// Follows what the program's variables hold while its calls become nodes, and then gives the graph their names and
/// their assignments.
class PythonVariables {
public:
    explicit PythonVariables(const Context& context) : m_context(context) {}

    void bind(const Bind& bind, const Site& site);
    /// A write changes every variable that holds a view of the same storage.
    void afterWrite(int value);

    /// To be called once the graph has its final shape.
    void finish(const rolling::Moves& moves);

private:
    /// An assignment, by the ids of the unrolled graph.
    struct Change {
        Assignment assignment;
        Site site;
        /// The id of the first node that was made after it.
        NodeId nextNode = 0;
        /// Whether its tensors were computed by the line that assigns them.
        bool isComputedThere = false;
    };

    struct Local {
        std::shared_ptr<const StackFrame> frame;
        std::vector<Change> changes;
        /// Empty if the current call of its function has not assigned it.
        std::optional<Argument> contents;
    };

    /// A function as it is called from one line.
    struct Scope {
        std::int64_t call = -1;
        NodeId firstNode = 0;
        std::map<std::string, Local> locals;
    };

    /// Where an assignment takes effect, and the entry of the recording's trips there.
    struct Point {
        Instance after;
        int trip = -1;
    };

    void assign(Local& local, const Argument& contents, const Site& site);
    Change changeTo(const Argument& contents, const Site& site) const;
    bool isFromLine(NodeId node, const Site& line) const;
    Site siteOf(NodeId node) const;
    Point pointOf(const std::string& name, const Change& change, const rolling::Moves& moves) const;
    std::string_view textAt(int place) const;
    Dims sourceTripsOf(int innermost) const;
    void applyNames(const rolling::Moves& moves) const;

    const Context& m_context;
    /// By caller, file and function.
    std::map<std::tuple<const StackFrame*, std::string, std::string>, Scope> m_scopes;
    /// In the order of their first assignments.
    std::vector<std::pair<std::string, Local*>> m_locals;
    /// By storage: the variables that hold a value on it, or once did.
    std::unordered_map<int, std::vector<Local*>> m_holders;
    /// For each value that a line computed and gave to just one variable, that variable.
    std::map<ValueId, std::string> m_names;
    /// The nodes of the unrolled graph that stand for a call and are still there, in order.
    std::vector<NodeId> m_calls;
    /// By place: its line of source.
    mutable std::unordered_map<int, std::string_view> m_texts;
};

} // namespace backstep::recorded
