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

/// Tells the program from the plumbing that an exporter wraps it in, by structure alone.
class Folding {
public:
    /// With `showArithmetic`, only constants and parameters are folded.
    Folding(const Graph& graph, bool showArithmetic);

    bool isHidden(const Node& node) const { return m_hidden[node.id()]; }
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
    /// Carried values that looked like counters until their update turned out to read data.
    std::set<ValueId> m_notCounters;
};

} // namespace backstep::canvas
