#include "core/formats/rolling/Repeats.h"

#include "core/formats/rolling/Signature.h"
#include "core/formats/rolling/TripBounds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace backstep::rolling {
namespace {

constexpr int deepestNest = 4;
/// A trip may hold the same call this many times, as the stages of a solver do.
constexpr int mostCallsPerTrip = 16;

/// A node, or a loop that has been found.
struct Item {
    /// Equal for items that can become one.
    int key = 0;
    /// For a loop, its first node.
    Node* node = nullptr;
    std::vector<std::vector<Item>> trips;
};

void collectNodes(const Item& item, std::vector<Node*>& nodes)
{
    if (item.trips.empty())
        std::ranges::copy(partsOf(*item.node), std::back_inserter(nodes));
    for (const std::vector<Item>& trip : item.trips) {
        for (const Item& inner : trip)
            collectNodes(inner, nodes);
    }
}

bool readsFrom(ArrayRef<Item> readers, ArrayRef<Item> makers)
{
    std::vector<Node*> reading;
    std::vector<Node*> making;
    for (const Item& item : readers)
        collectNodes(item, reading);
    for (const Item& item : makers)
        collectNodes(item, making);
    const std::set<const Node*> made(making.begin(), making.end());
    return std::ranges::any_of(reading, [&](const Node* node) {
        return std::ranges::any_of(node->inputs(), [&](const Value* input) { return made.contains(input->node()); });
    });
}

/// Code without a loop repeats itself too: `a + b + c + d`, the rows of an `unbind`, the parts of a `stack`.
bool looksLikeLoop(ArrayRef<Item> items, const Repetition& found)
{
    const int tripCount = (found.end - found.begin) / found.period;
    const ArrayRef<Item> first = items.slice(found.begin, found.period);
    const auto isOnOtherLine = [&](const Item& item) {
        return item.node->provenance().line != first.front().node->provenance().line;
    };
    const bool hasSeveralLines = std::ranges::any_of(first, isOnOtherLine);
    if (hasSeveralLines && found.period >= 3 && tripCount >= 4)
        return true;
    const bool isLong = hasSeveralLines || tripCount >= 8 || (tripCount >= 4 && found.period >= 3);
    return isLong && readsFrom(items.slice(found.begin + found.period, found.period), first);
}

/// The stretches in which a run of items is repeated at least three times, shortest period first.
std::vector<Repetition> repetitionsIn(const std::vector<Item>& items)
{
    const int count = countOf(items);
    std::vector<int> nextAlike(count, count);
    std::unordered_map<int, int> seen;
    for (int index = count - 1; index >= 0; --index)
        nextAlike[index] = std::exchange(seen.try_emplace(items[index].key, count).first->second, index);

    struct Stretch {
        int firstMismatch = 0;
        bool isLoop = false;
    };
    std::unordered_map<int, Stretch> latestOfPeriod;
    std::vector<Repetition> found;
    // This bounds the search in a file that is made to repeat itself in many ways.
    std::int64_t budget = std::int64_t{8} * mostCallsPerTrip * count;
    for (int begin = 0; begin < count && budget > 0; ++begin) {
        for (int next = nextAlike[begin], tries = 0; next < count && tries++ < mostCallsPerTrip;
             next = nextAlike[next]) {
            const int period = next - begin;
            Stretch& stretch = latestOfPeriod[period];
            if (begin >= stretch.firstMismatch) {
                int at = begin;
                while (at + period < count && items[at].key == items[at + period].key)
                    ++at;
                budget -= at - begin;
                const Repetition repetition{begin, at + period, period};
                stretch = {at, at - begin >= 2 * period && looksLikeLoop(items, repetition)};
                if (stretch.isLoop)
                    found.push_back(repetition);
            }
            if (stretch.isLoop)
                break;
        }
    }
    std::ranges::stable_sort(found, {}, &Repetition::period);
    return found;
}

class RepeatFinder {
public:
    explicit RepeatFinder(const Graph& graph)
    {
        m_source.keepsEveryValue = true;
        m_source.sites.resize(graph.nodeIdLimit());
        search(*graph.root());
    }

    SourceLoops take() { return std::move(m_source); }

private:
    int numberFor(const std::string& text) { return m_numbers.try_emplace(text, countOf(m_numbers)).first->second; }

    void search(const Block& block)
    {
        std::vector<Item> items;
        for (Node* node : block.nodes()) {
            if (isConstant(*node))
                continue;
            const int place = m_source.sites[node->id()].place = numberFor(stackText(*node));
            items.push_back({numberFor(std::to_string(place) + signatureOf(partsOf(*node))), node});
            if (node->op() == op::Call)
                search(*node->blocks().front());
        }
        // Once an inner loop is one item, the trips of the loop around it are alike however long it ran.
        for (int round = 0; round < deepestNest && gatherLoops(items);)
            ++round;
        for (const Item& item : items)
            describe(item, -1);
    }

    /// Turns the innermost loops into items. False if there are none.
    bool gatherLoops(std::vector<Item>& items)
    {
        std::vector<const Node*> nodes;
        std::ranges::transform(items, std::back_inserter(nodes), &Item::node);
        // The bounds of each loop's trips and its key, by its first item.
        std::map<int, std::pair<std::vector<int>, int>> loops;
        for (const Repetition& repetition : repetitionsIn(items)) {
            const auto later = loops.lower_bound(repetition.begin);
            const int first = later == loops.begin() ? 0 : std::prev(later)->second.first.back();
            const int last = later == loops.end() ? countOf(items) : later->first;
            if (first > repetition.begin || last < repetition.end)
                continue;
            std::set<int> keys;
            for (const Item& item : ArrayRef<Item>(items).slice(repetition.begin, repetition.period))
                keys.insert(item.key);
            const std::vector<int> bounds = findTripBounds(nodes, repetition, first, last);
            loops[bounds.front()] = {bounds, numberFor(fmt::format("loop {}", fmt::join(keys, " ")))};
        }

        std::vector<Item> gathered;
        const auto from = [&](int index) { return std::make_move_iterator(items.begin() + index); };
        int next = 0;
        for (const auto& [first, loop] : loops) {
            const auto& [bounds, key] = loop;
            gathered.insert(gathered.end(), from(next), from(first));
            Item& item = gathered.emplace_back(Item{key, items[first].node});
            for (int trip = 1; trip < countOf(bounds); ++trip)
                item.trips.emplace_back(from(bounds[trip - 1]), from(bounds[trip]));
            next = bounds.back();
        }
        gathered.insert(gathered.end(), from(next), from(countOf(items)));
        items = std::move(gathered);
        return !loops.empty();
    }

    void describe(const Item& item, int outer)
    {
        if (item.trips.empty()) {
            m_source.sites[item.node->id()].trip = outer;
            return;
        }
        const auto [loop, isNew] = m_loopOfKey.try_emplace(item.key, countOf(m_source.loops));
        if (isNew) {
            Provenance provenance = item.trips.back().front().node->provenance();
            provenance.sourceOp.clear();
            provenance.modulePath = modulePathAround(item.trips.back());
            m_source.loops.push_back({.provenance = std::move(provenance)});
        }
        const int index = loop->second;
        const int run = countOf(m_source.trips);
        for (int number = 0; number < countOf(item.trips); ++number) {
            const int trip = countOf(m_source.trips);
            m_source.trips.push_back({outer, index, run, number});
            for (const Item& inner : item.trips[number])
                describe(inner, trip);
        }
    }

    /// The innermost module that holds them all.
    static std::string modulePathAround(const std::vector<Item>& items)
    {
        std::string path = items.front().node->provenance().modulePath;
        for (const Item& item : items) {
            while (!path.empty() && !(item.node->provenance().modulePath + '.').starts_with(path + '.'))
                path.resize(path.find('.') == std::string::npos ? 0 : path.rfind('.'));
        }
        return path;
    }

    SourceLoops m_source;
    std::unordered_map<std::string, int> m_numbers;
    std::unordered_map<int, int> m_loopOfKey;
};

} // namespace

SourceLoops findRepeats(const Graph& graph)
{
    return RepeatFinder(graph).take();
}

} // namespace backstep::rolling
