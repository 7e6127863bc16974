#include "core/formats/rolling/Alignment.h"

#include "core/formats/rolling/Signature.h"

#include <fmt/format.h>

#include <set>

namespace backstep::rolling {
namespace {

/// A body may be this many times as long as the longest trip.
constexpr int mostVariants = 8;

/// The casts and transposes of different weights may come from one place, and must not be taken for each other.
std::string keyOf(const std::vector<Node*>& parts, const SourceLoops& source)
{
    const Node& node = *parts.front();
    const bool preparesWeight = node.inputs().size() == 1 && node.input(0)->isParameter() && node.blocks().empty();
    return fmt::format("{} {} {}", source.siteOf(node).place, preparesWeight ? node.input(0)->id() : -1,
                       signatureOf(parts));
}

class Aligner {
public:
    Aligner(const SourceLoops& source, std::int64_t nodeCount) : m_source(source), m_budget(allowance(nodeCount)) {}

    /// False if it would take too long.
    bool add(const UnrolledTrip& trip)
    {
        std::vector<std::vector<Node*>> parts;
        std::vector<int> keys;
        for (Node* node : trip.nodes) {
            parts.push_back(partsOf(*node));
            keys.push_back(m_keys.try_emplace(keyOf(parts.back(), m_source), countOf(m_keys)).first->second);
        }
        // Most loops have only one or two kinds of trip.
        const auto [known, isNew] = m_statementsOfKeys.try_emplace(keys);
        if (isNew && !merge(keys, known->second))
            return false;
        for (int index = 0; index < countOf(keys); ++index) {
            Statement& statement = m_statements[known->second[index]];
            statement.trips.push_back(trip.number);
            statement.parts.push_back(std::move(parts[index]));
        }
        return true;
    }

    int size() const { return countOf(m_order); }

    std::vector<Statement> take()
    {
        std::vector<Statement> ordered;
        for (const int statement : m_order)
            ordered.push_back(std::move(m_statements[statement]));
        return ordered;
    }

private:
    static std::int64_t allowance(std::int64_t nodeCount) { return 1'000 * nodeCount; }

    /// Finds the statement for each key, and adds those that are lacking.
    bool merge(const std::vector<int>& keys, std::vector<int>& statements)
    {
        std::vector<int> bodyKeys;
        for (const int statement : m_order)
            bodyKeys.push_back(m_keyOfStatement[statement]);
        const std::optional<std::vector<int>> matches = matchInOrder(bodyKeys, keys, m_budget);
        if (!matches)
            return false;
        std::vector<int> order;
        std::vector<int> added;
        int next = 0;
        // New statements follow those that this trip skips, so that the two sides of a branch stay apart.
        const auto catchUp = [&](int end) {
            order.insert(order.end(), m_order.begin() + next, m_order.begin() + end);
            order.insert(order.end(), added.begin(), added.end());
            added.clear();
            next = end;
        };
        for (int index = 0; index < countOf(keys); ++index) {
            if (const int match = (*matches)[index]; match >= 0) {
                catchUp(match);
                order.push_back(m_order[next++]);
                statements.push_back(order.back());
            } else {
                added.push_back(countOf(m_statements));
                statements.push_back(added.back());
                m_statements.emplace_back();
                m_keyOfStatement.push_back(keys[index]);
            }
        }
        catchUp(size());
        m_order = std::move(order);
        return true;
    }

    const SourceLoops& m_source;
    std::int64_t m_budget;
    std::unordered_map<std::string, int> m_keys;
    std::map<std::vector<int>, std::vector<int>> m_statementsOfKeys;
    std::vector<Statement> m_statements;
    std::vector<int> m_keyOfStatement;
    std::vector<int> m_order;
};

/// People think of a model's layers by name, and not by trip.
bool isLoopOverModules(const std::vector<UnrolledTrip>& trips)
{
    std::set<std::string_view> modules;
    std::set<const Value*> weights;
    int withNewModule = 0;
    for (const UnrolledTrip& trip : trips) {
        const std::size_t before = modules.size() + weights.size();
        for (const Node* node : trip.nodes) {
            modules.insert(node->provenance().modulePath);
            std::ranges::copy_if(node->inputs(), std::inserter(weights, weights.end()), &Value::isParameter);
        }
        withNewModule += modules.size() + weights.size() > before ? 1 : 0;
    }
    return withNewModule > 1 && 2 * withNewModule > countOf(trips);
}

} // namespace

std::optional<std::vector<int>> matchInOrder(ArrayRef<int> whole, ArrayRef<int> part, std::int64_t& budget)
{
    constexpr std::int64_t largestTable = 1 << 24;
    std::vector<int> matches(part.size(), -1);
    int first = 0;
    int wholeEnd = countOf(whole);
    int partEnd = countOf(part);
    for (; first < std::min(wholeEnd, partEnd) && whole[first] == part[first]; ++first)
        matches[first] = first;
    while (first < std::min(wholeEnd, partEnd) && whole[wholeEnd - 1] == part[partEnd - 1])
        matches[--partEnd] = --wholeEnd;

    const std::int64_t width = partEnd - first + 1;
    const std::int64_t cells = (wholeEnd - first + 1) * width;
    budget -= cells + countOf(whole);
    if (budget < 0 || cells > largestTable)
        return std::nullopt;
    // The length of the longest common subsequence of what follows two positions.
    std::vector<int> lengths(cells);
    const auto length = [&](int inWhole, int inPart) -> int& {
        return lengths[(inWhole - first) * width + inPart - first];
    };
    for (int i = wholeEnd - 1; i >= first; --i) {
        for (int j = partEnd - 1; j >= first; --j)
            length(i, j) =
                whole[i] == part[j] ? length(i + 1, j + 1) + 1 : std::max(length(i + 1, j), length(i, j + 1));
    }
    for (int i = first, j = first; i < wholeEnd && j < partEnd;) {
        if (whole[i] == part[j])
            matches[j++] = i++;
        else if (length(i + 1, j) >= length(i, j + 1))
            ++i;
        else
            ++j;
    }
    return matches;
}

std::vector<Statement> alignTrips(const std::vector<UnrolledTrip>& trips, const SourceLoops& source)
{
    if (isLoopOverModules(trips))
        return {};
    int total = 0;
    int longest = 0;
    for (const UnrolledTrip& trip : trips) {
        total += countOf(trip.nodes);
        longest = std::max(longest, countOf(trip.nodes));
    }
    // At least half of what the other trips do must be a repeat.
    const int mostStatements = std::min(mostVariants * longest, (total + longest) / 2);
    Aligner aligner(source, total);
    for (const UnrolledTrip& trip : trips) {
        if (!aligner.add(trip) || aligner.size() > mostStatements)
            return {};
    }
    return aligner.take();
}

} // namespace backstep::rolling
