#include "ui/canvas/diagram/Gathering.h"

#include "core/base/Indexing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace backstep::canvas {
namespace {

using Links = std::vector<std::vector<int>>;

/// Moves each run of a module's nodes up to follow the module's earlier run, unless it depends on something between
/// them. Runs move whole, so that the nodes of two calls of one module do not mix.
std::vector<int> movedUp(const std::vector<int>& order, const std::vector<int>& moduleOf, const Links& waitsFor)
{
    Links stretches;
    std::vector<int> stretchOf(order.size());
    for (const int node : order) {
        if (stretches.empty() || moduleOf[stretches.back().front()] != moduleOf[node])
            stretches.emplace_back();
        stretches.back().push_back(node);
        stretchOf[node] = countOf(stretches) - 1;
    }
    Links followers(stretches.size());
    std::vector<int> awaited(stretches.size());
    for (const int node : order) {
        for (const int other : waitsFor[node]) {
            if (stretchOf[other] < stretchOf[node]) {
                followers[stretchOf[other]].push_back(stretchOf[node]);
                ++awaited[stretchOf[node]];
            }
        }
    }

    std::map<int, std::set<int>> readyByModule;
    const auto readyLike = [&](int stretch) -> auto& { return readyByModule[moduleOf[stretches[stretch].front()]]; };
    for (int stretch = 0; stretch < countOf(stretches); ++stretch) {
        if (awaited[stretch] == 0)
            readyLike(stretch).insert(stretch);
    }
    std::vector<int> moved;
    for (int first = 0; first < countOf(stretches); ++first) {
        std::set<int>& ready = readyLike(first);
        if (!ready.contains(first))
            continue;
        while (!ready.empty()) {
            const int stretch = ready.extract(ready.begin()).value();
            moved.insert(moved.end(), stretches[stretch].begin(), stretches[stretch].end());
            for (const int follower : followers[stretch]) {
                if (--awaited[follower] == 0)
                    readyLike(follower).insert(follower);
            }
        }
    }
    return moved;
}

} // namespace

std::vector<int> gatherModules(const std::vector<int>& moduleOf, const Links& feedersOf)
{
    Links readersOf(feedersOf.size());
    for (int node = 0; node < countOf(feedersOf); ++node) {
        for (const int feeder : feedersOf[node])
            readersOf[feeder].push_back(node);
    }
    // A file sorted breadth first has nodes too early, and one sorted depth first too late.
    std::vector<int> order(moduleOf.size());
    std::iota(order.rbegin(), order.rend(), 0);
    order = movedUp(order, moduleOf, readersOf);
    std::ranges::reverse(order);
    return movedUp(order, moduleOf, feedersOf);
}

} // namespace backstep::canvas
