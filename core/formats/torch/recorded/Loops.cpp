#include "core/formats/torch/recorded/Loops.h"

#include "core/base/Ascii.h"
#include "core/ir/DebugInfo.h"

#include <fmt/format.h>

namespace backstep::recorded {
namespace {

/// The names and numbers on a line of Python, and each other sign by itself.
std::vector<std::string> tokensOfPython(std::string_view line)
{
    const auto isInWord = [](char c) { return isIdentifierCharacter(c) || isBeyondAscii(c); };
    std::vector<std::string> tokens;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (at > 0 && isInWord(line[at]) && isInWord(line[at - 1]))
            tokens.back() += line[at];
        else if (line[at] != ' ' && line[at] != '\t')
            tokens.emplace_back(1, line[at]);
    }
    return tokens;
}

/// Whether the first variable of this `for` is the number of the trip: `t in range(n)`, or `t, x in enumerate(xs)`.
bool countsFromZero(const std::vector<std::string>& tokens)
{
    const auto in = std::ranges::find(tokens, "in");
    if (tokens.end() - in < 3 || (in[1] != "range" && in[1] != "enumerate") || in[2] != "(")
        return false;
    int depth = 0;
    for (auto token = in + 2; token != tokens.end(); ++token) {
        depth += (*token == "(" || *token == "[" ? 1 : 0) - (*token == ")" || *token == "]" ? 1 : 0);
        if (depth == 0)
            return std::next(token) != tokens.end() && token[1] == ":" && (in[1] == "range" || tokens[2] == ",");
        if (depth == 1 && *token == ",")
            return false;
    }
    return false;
}

} // namespace

void Loops::note(const Bind& bind, const Site& site)
{
    constexpr int deepestCounted = 256;
    int depth = 0;
    for (int place = site.place; place >= 0 && depth < deepestCounted; place = m_context.recording.places[place].caller)
        ++depth;
    const auto noteTensor = [&](const Argument& argument, const std::string& variable) {
        if (const Value* held =
                argument.kind == Argument::Kind::Tensor ? m_context.values.current(argument.value()) : nullptr)
            m_namings.push_back({held->id(), bind.frame, variable, depth});
    };
    for (const auto& [name, argument] : bind.names) {
        noteTensor(argument, name);
        for (int item = 0; item < countOf(argument.items); ++item)
            noteTensor(argument.items[item], fmt::format("{}.{}", name, item));
    }
}

/// Of a value's variables, the one in the outermost function, and there the one that is assigned most often. That is
/// `z` in `z = z_next`, since it is also assigned before the loop.
std::unordered_map<ValueId, std::string> Loops::bestNames() const
{
    std::map<std::pair<std::int64_t, std::string_view>, int> counts;
    for (const Naming& naming : m_namings)
        ++counts[{naming.frame, naming.variable}];
    std::unordered_map<ValueId, std::pair<int, int>> ranks;
    std::unordered_map<ValueId, std::string> names;
    for (const Naming& naming : m_namings) {
        const std::pair rank(-naming.stackDepth, counts.at({naming.frame, naming.variable}));
        if (auto& best = ranks.try_emplace(naming.value, rank).first->second; rank >= best) {
            best = rank;
            names[naming.value] = naming.variable;
        }
    }
    return names;
}

rolling::SourceLoops::Loop Loops::describe(const PythonLoop& loop) const
{
    const SourceFile& file = m_context.recording.files[loop.file];
    rolling::SourceLoops::Loop described{.provenance = {.file = file.name, .line = loop.firstLine},
                                         .mayRoll = !file.isFramework && loop.kind != PythonLoop::Kind::Comprehension};
    described.provenance.stack =
        makeFrame(loop.function, file.name, loop.firstLine, m_context.places.stackAt(loop.caller));
    const std::vector<std::string> header = tokensOfPython(textOfLine(*m_context.graph, file.name, loop.firstLine));
    const auto variable = std::find_if(header.begin() + (header.empty() ? 0 : 1), header.end(),
                                       [](const std::string& token) { return token != "("; });
    if (loop.kind == PythonLoop::Kind::For && variable != header.end() && header[0] == "for" && *variable != "_") {
        described.name = "for_" + *variable;
        if (countsFromZero(header))
            described.counterName = *variable;
    } else if (!loop.function.starts_with('<')) {
        described.name = loop.function + "_loop";
    }
    // A NaN often ends a `while` on its first trip, and that trip is then the one to name.
    if (loop.kind == PythonLoop::Kind::While)
        described.fewestTrips = 1;
    else if (std::ranges::count(header, "range") > 0)
        described.fewestTrips = 2;
    return described;
}

rolling::SourceLoops Loops::describe() const
{
    const Recording& recording = m_context.recording;
    rolling::SourceLoops source{.variables = bestNames(), .replaysDraws = true};
    for (const PythonLoop& loop : recording.loops)
        source.loops.push_back(describe(loop));
    for (const LoopTrip& trip : recording.trips)
        source.trips.push_back({trip.outer, trip.loop, trip.run, trip.number});
    if (recording.exception && !recording.events.empty()) {
        const int event = recording.exception->event;
        const Site& last = event < 0 ? m_context.site : recording.events[event].site;
        for (int trip = last.trip; trip >= 0; trip = recording.trips[trip].outer)
            source.loops[recording.trips[trip].loop].fewestTrips = 1;
    }
    for (const int event : m_context.eventsOfNodes) {
        const Site site = event < 0 ? Site() : recording.events[event].site;
        source.sites.push_back({site.place, site.trip});
    }
    return source;
}

} // namespace backstep::recorded
