#pragma once

#include "core/ir/Graph.h"

#include <set>

namespace backstep::canvas {

/// Why a value has no wire of its own.
enum class Role : std::uint8_t {
    Shown,
    Alias,   ///< Another value under a new name.
    Literal, ///< A constant, or a rearrangement of constants.
    Weight,  ///< A parameter, or a view of some.
    Index,   ///< Follows from shapes, counters and constants.
    Formula, ///< Written as text, with wires from what it reads: a condition, or how a carried list starts.
};

/// What the user is working on, which is shown whatever it is.
struct Unfolded {
    std::set<NodeId> nodes;
    /// Parameters, and carried values as the body sees them.
    std::set<ValueId> values;
    /// By loop: whether the user has opened or closed its predicate.
    std::map<NodeId, bool> predicates;
    /// Also shows what could not be reached otherwise: what nothing reads, and predicates that are not finished.
    bool isEditable = false;

    bool operator==(const Unfolded&) const = default;
};

/// Tells the program from the plumbing that an exporter wraps it in, by structure alone.
class Folding {
public:
    /// With `showArithmetic`, only constants and parameters are folded.
    Folding(const Graph& graph, bool showArithmetic, const Unfolded& unfolded = {});

    bool isHidden(const Node& node) const { return m_hidden[node.id()]; }
    bool hidesSameNodes(const Folding& other) const { return m_hidden == other.m_hidden; }
    /// Whether it is drawn node by node, with every carried value, even if it could be an expression.
    bool isPredicateOpen(const Node& loop) const { return m_openPredicates.contains(loop.id()); }
    /// Through aliases, so never Alias.
    Role role(const Value& value) const { return m_facts[original(value).id()].role; }
    const Value& original(const Value& value) const;
    /// The shown values whose wires stand for this one: itself, its original, or what a formula reads.
    std::vector<const Value*> sources(const Value& value) const;
    /// Whether a carried value exists only to hand the body's verdict to the predicate.
    bool isVerdict(const Node& loop, int position) const;
    /// The elements of a few whole numbers that follow from constants.
    std::optional<Dims> integers(const Value& value) const;

private:
    struct Facts {
        Role role = Role::Shown;
        const Value* original = nullptr;
        /// As far as it shows without inference.
        std::optional<DType> dtype;
        /// A size or an index, even if it is a float for the moment.
        bool isCount = false;
        std::optional<Dims> integers;
        std::vector<const Value*> sources;
    };

    Facts& facts(const Value& value) { return m_facts[value.id()]; }
    const Facts& known(const Value& value) const { return m_facts[original(value).id()]; }
    bool isPlumbing(const Value& value) const;

    void keep(const Node& node);
    void keepUnfolded(const Graph& graph, const Unfolded& unfolded);
    bool isKept(const Node& node) const { return m_kept[node.id()]; }

    void classify(const Block& block);
    void classifyOperator(const Node& node);
    void classifyLoop(const Node& loop);
    void classifyBranches(const Node& node);
    std::optional<DType> resultType(const Node& node) const;
    std::optional<Dims> resultIntegers(const Node& node) const;
    Role resultRole(const Node& node) const;
    bool changesNothing(const Node& node) const;
    const Value* reshapedInBothBranches(const Node& node) const;
    bool choosesBetweenPlumbing(const Node& node) const;
    void hide(const Node& node);

    void showWhatOutputsNeed(const Block& root);
    void foldFormulas(const Block& block);
    bool onlyDecides(const Value& value) const;
    void gatherSources(const Node& node);

    bool m_showArithmetic;
    /// By value id.
    std::vector<Facts> m_facts;
    /// By node id.
    std::vector<bool> m_hidden;
    std::vector<bool> m_kept;
    std::set<ValueId> m_keptValues;
    std::set<NodeId> m_openPredicates;
    /// Carried values that looked like counters until their update turned out to read data.
    std::set<ValueId> m_notCounters;
};

} // namespace backstep::canvas
