#include "core/formats/rolling/TripBounds.h"

#include "core/ir/DebugInfo.h"

#include <fmt/format.h>

namespace backstep::rolling {
namespace {

struct SourceLine {
    std::string_view file;
    int line = 0;

    bool operator==(const SourceLine&) const = default;
};

/// Outermost first, and never empty.
std::vector<SourceLine> linesOfStack(const Node& node)
{
    std::vector<SourceLine> lines;
    for (const StackFrame* frame = node.provenance().stack.get(); frame; frame = frame->caller.get())
        lines.push_back({frame->file, frame->line});
    if (lines.empty())
        lines.push_back({node.provenance().file, node.provenance().line});
    std::ranges::reverse(lines);
    return lines;
}

/// Equal for the nodes of one call on all trips, even where their operands or their blocks differ.
std::string callText(const Node& node)
{
    return fmt::format("{} {} {}", stackText(node), node.provenance().modulePath, node.op());
}

class TripFinder {
public:
    TripFinder(ArrayRef<const Node*> nodes, const Repetition& repetition) : m_nodes(nodes), m_found(repetition)
    {
        const ArrayRef<const Node*> body = nodes.slice(repetition.begin, repetition.period);
        const std::vector<SourceLine> model = linesOfStack(*body.front());
        m_depth = countOf(model) - 1;
        for (const Node* node : body) {
            const std::vector<SourceLine> lines = linesOfStack(*node);
            const auto shared = static_cast<int>(std::ranges::mismatch(lines, model).in1 - lines.begin());
            m_depth = std::min({m_depth, shared, countOf(lines) - 1});
        }
        for (const Node* node : body) {
            const auto [function, line] = placeOf(*node);
            auto& [lowest, highest] = m_lineRanges.try_emplace(function, line, line).first->second;
            lowest = std::min(lowest, line);
            highest = std::max(highest, line);
        }
        m_start = likeliestStart();
        for (int offset = 0; offset < repetition.period; ++offset) {
            const auto [entry, isNew] = m_calls.try_emplace(callText(*nodes[m_start + offset]), Call{offset});
            entry->second.isMadeOnce = isNew;
        }
    }

    std::vector<int> bounds(int first, int last) const
    {
        const auto isMadeOnce = [](const auto& entry) { return entry.second.isMadeOnce; };
        if (m_nodes[m_start]->provenance().line > 0 && std::ranges::any_of(m_calls, isMadeOnce))
            return cutWhereCallsRecur(reach(m_found.begin, -1, first - 1), reach(m_found.end - 1, 1, last) + 1);
        std::vector<int> even;
        for (int bound = m_start; bound <= m_found.end; bound += m_found.period)
            even.push_back(bound);
        return even;
    }

private:
    struct Call {
        /// Where in a trip it is first made.
        int offset = 0;
        bool isMadeOnce = true;
    };

    /// The function that holds the loop, and the line in it. Without a stack it is the node's own module and line.
    std::pair<std::string, int> placeOf(const Node& node) const
    {
        const std::vector<SourceLine> lines = linesOfStack(node);
        const SourceLine& own = lines[std::min(m_depth, countOf(lines) - 1)];
        const std::string caller = node.provenance().stack ? stackText(node, m_depth) : node.provenance().modulePath;
        return {fmt::format("{} {}", caller, own.file), own.line};
    }

    /// A trip begins where the program jumps back. Failing that, the last trip is taken to be whole.
    int likeliestStart() const
    {
        const auto likelihood = [&](int start) {
            const Node& previous = *m_nodes[start + m_found.period - 1];
            const auto [function, line] = placeOf(*m_nodes[start]);
            const auto [previousFunction, previousLine] = placeOf(previous);
            const bool isOneFile = previous.provenance().file == m_nodes[start]->provenance().file;
            const bool jumpsBack = (function == previousFunction || isOneFile) && previousLine > line;
            return std::tuple(jumpsBack, (m_found.end - start) % m_found.period == 0, start == m_found.begin,
                              function == previousFunction);
        };
        int best = m_found.begin;
        for (int start = best + 1; start < m_found.begin + m_found.period; ++start)
            best = likelihood(start) > likelihood(best) ? start : best;
        return best;
    }

    const Call* callAt(int index) const
    {
        const auto found = m_calls.find(callText(*m_nodes[index]));
        return found == m_calls.end() ? nullptr : &found->second;
    }

    bool liesInBody(const Node& node) const
    {
        const auto [function, line] = placeOf(node);
        const auto range = m_lineRanges.find(function);
        return range != m_lineRanges.end() && line >= range->second.first && line <= range->second.second;
    }

    /// The furthest call of the body that is reached without leaving the body's lines.
    int reach(int from, int step, int limit) const
    {
        int furthest = from;
        for (int index = from + step; index != limit && liesInBody(*m_nodes[index]); index += step)
            furthest = callAt(index) ? index : furthest;
        return furthest;
    }

    std::vector<int> cutWhereCallsRecur(int begin, int end) const
    {
        std::vector<int> cuts{begin};
        int latest = -1;
        int latestOffset = -1;
        for (int index = begin; index < end; ++index) {
            const Call* call = callAt(index);
            if (!call || !call->isMadeOnce)
                continue;
            if (call->offset <= latestOffset) {
                // The calls that a trip makes several times may come before this one.
                int cut = index;
                while (cut - 1 > latest && index - cut < call->offset && callAt(cut - 1) &&
                       callAt(cut - 1)->offset < call->offset)
                    --cut;
                cuts.push_back(cut);
            }
            latest = index;
            latestOffset = call->offset;
        }
        cuts.push_back(end);
        return cuts;
    }

    ArrayRef<const Node*> m_nodes;
    Repetition m_found;
    /// How many frames of the stack lie outside the loop's function.
    int m_depth = 0;
    std::map<std::string, std::pair<int, int>> m_lineRanges;
    int m_start = 0;
    std::map<std::string, Call> m_calls;
};

} // namespace

std::string stackText(const Node& node, std::optional<int> depth)
{
    const std::vector<SourceLine> lines = linesOfStack(node);
    std::string text;
    for (int frame = 0; frame < std::min(depth.value_or(countOf(lines)), countOf(lines)); ++frame)
        text += fmt::format("{}:{};", lines[frame].file, lines[frame].line);
    return text;
}

std::vector<int> findTripBounds(ArrayRef<const Node*> nodes, const Repetition& repetition, int first, int last)
{
    return TripFinder(nodes, repetition).bounds(first, last);
}

} // namespace backstep::rolling
