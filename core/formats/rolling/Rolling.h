#pragma once

#include "core/ir/Graph.h"

#include <unordered_map>

/// Turns the repeats of an unrolled program back into `while` loops. docs/recording.md says what users see of it.
namespace backstep::rolling {

/// The loops of the source program, and the trip that made each node.
struct SourceLoops {
    struct Loop {
        std::string name = "loop";
        std::string counterName = "trip_index";
        Provenance provenance;
        bool mayRoll = true;
        /// A loop over fewer items reads better as it is.
        int fewestTrips = 3;
    };
    /// Trip `number` of the execution `run` of a loop, inside the trip `outer`, which is an earlier entry or -1.
    struct Trip {
        int outer = -1;
        int loop = 0;
        std::int64_t run = 0;
        std::int64_t number = 0;
    };
    /// Only nodes of the same `place` in the code become one. `trip` is the innermost, or -1.
    struct Site {
        int place = -1;
        int trip = -1;
    };

    std::vector<Loop> loops;
    std::vector<Trip> trips;
    /// By node id. A node beyond the end is in no loop.
    std::vector<Site> sites;
    /// The program's variable that held a value. Carried values are named after these.
    std::unordered_map<ValueId, std::string> variables;
    /// Whether users know the values by name. Then none is left out, and a result of a loop takes the name of the
    /// value that it stands for.
    bool keepsEveryValue = false;
    /// Whether recorded draws stand in for those of the random operators, which would draw others in a loop.
    bool replaysDraws = false;

    Site siteOf(const Node& node) const { return node.id() < countOf(sites) ? sites[node.id()] : Site(); }
};

/// Where a node or a value of the unrolled graph is found afterwards.
struct Instance {
    /// -1 if it is gone.
    int id = -1;
    /// One for each new loop around it, outermost first.
    Dims trips;
};

/// Both are indexed by the ids from before the pass.
struct Moves {
    std::vector<Instance> nodes;
    std::vector<Instance> values;
};

/// Rolls what it can, in place and in linear time. No value changes by a bit.
/// Of the nodes that become one, the first stays, with its id and its name.
Moves rollLoops(Graph& graph, const SourceLoops& source);

} // namespace backstep::rolling
