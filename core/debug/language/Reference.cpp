#include "core/debug/language/Reference.h"

#include "core/base/Ascii.h"
#include "core/debug/language/Interpreter.h"
#include "core/debug/session/SessionInternals.h"

#include <fmt/format.h>

namespace backstep {
namespace {

template <typename Items>
std::string joinNames(const Items& items)
{
    std::string text;
    for (const auto* item : items)
        text += (text.empty() ? "" : ", ") + quoteName(item->name());
    return text;
}

bool containsIgnoringCase(std::string_view text, std::string_view part)
{
    return !std::ranges::search(text, part, {}, lowerLetter, lowerLetter).empty();
}

[[noreturn]] void failUnknownName(const Graph& graph, std::string_view name)
{
    constexpr std::size_t mostSuggestions = 5;
    std::vector<std::string> similar = namesIn(graph);
    std::erase_if(similar, [&](const std::string& other) { return !containsIgnoringCase(other, name); });
    std::ranges::stable_sort(similar, {}, &std::string::size);
    similar.resize(std::min(similar.size(), mostSuggestions));
    if (similar.empty())
        fail("no value or node is named '{}'", name);
    fail("no value or node is named '{}'; did you mean {}?", name, fmt::join(similar, ", "));
}

[[noreturn]] void failUnreached(const Reference& reference)
{
    fail("the run never comes to {}: its loop ends sooner, or its branch is not taken", reference.toString());
}

std::string takeName(Scanner& scanner, const Graph& graph)
{
    if (matchName(graph, scanner.rest()) == 0)
        scanner.accept("%");
    if (std::optional<std::string> quoted = scanner.takeQuoted())
        return *quoted;
    std::size_t length = matchName(graph, scanner.rest());
    if (length == 0)
        length = scanner.rest().find_first_of(" \t()[]@,=<>!+*-");
    if (length == 0 || scanner.atEnd())
        scanner.failExpecting("a name");
    return std::string(scanner.take(length));
}

} // namespace

const Value& Reference::requireValue() const
{
    if (!value)
        fail("{} is a node with {} results; name one of them: {}", name, node->outputs().size(),
             joinNames(node->outputs()));
    return *value;
}

std::string Reference::toString() const
{
    const std::string text = (pass == Pass::Backward ? "grad " : "") + quoteName(name);
    return trips ? fmt::format("{}@{}", text, fmt::join(*trips, ",")) : text;
}

Position Reference::positionIn(const Session& session) const
{
    const std::vector<const Node*> loops = enclosingLoops(*node->block());
    const std::vector<Place::Loop> current = session.place().loops;
    const Dims given = trips.value_or(Dims());
    if (loops.empty() && !given.empty())
        fail("{} is in no loop, so it has no trips", quoteName(name));
    const auto failCount = [&] {
        fail("{} takes one trip for each loop around it: {}", quoteName(name), joinNames(loops));
    };
    if (given.size() > loops.size())
        failCount();

    Dims all;
    for (std::size_t depth = 0; depth < loops.size() - given.size(); ++depth) {
        const bool isInside = depth < current.size() && current[depth].node == loops[depth];
        if (!isInside && trips)
            failCount();
        all.push_back(isInside ? current[depth].trip : 0);
    }
    all.insert(all.end(), given.begin(), given.end());
    return positionAfter(*node, all, pass);
}

Stop Reference::seekIn(Session& session) const
{
    const Position start = session.position();
    const Position target = positionIn(session);
    Stop stop = session.seek(target);
    const bool wasCutShort = stop.reason == StopReason::Interrupted || stop.reason == StopReason::Failed ||
                             stop.reason == StopReason::Runaway;
    if (session.position() == target || wasCutShort)
        return stop;
    session.seek(start);
    failUnreached(*this);
}

void Reference::visit(Session& session, const std::function<void()>& look) const
{
    if (!trips) {
        look();
        return;
    }
    const Position target = positionIn(session);
    excursion(session, [&](Debuggee& debuggee) {
        if (!debuggee.seek(target) && debuggee.run().failure())
            fail("the run stops before {}: {}", toString(), debuggee.run().failure()->message);
        if (session.position() != target)
            failUnreached(*this);
        look();
    });
}

Datum Reference::read(Session& session) const
{
    const ValueId id = requireValue().id();
    Datum datum;
    visit(session, [&] { datum = pass == Pass::Forward ? session.value(id) : session.gradient(id); });
    return datum;
}

std::vector<std::string> namesIn(const Graph& graph)
{
    std::set<std::string> names;
    const auto addValues = [&](const std::vector<Value*>& values) {
        for (const Value* value : values)
            names.insert(value->name());
    };
    addValues(graph.root()->inputs());
    forEachNode(*graph.root(), [&](const Node& node) {
        names.insert(node.name());
        addValues(node.outputs());
        for (const Block* block : node.blocks())
            addValues(block->inputs());
    });
    return {names.begin(), names.end()};
}

std::size_t matchName(const Graph& graph, std::string_view text)
{
    for (std::size_t length = std::min(text.find_first_of(" \t"), text.size()); length > 0; --length) {
        const std::string_view name = text.substr(0, length);
        const bool endsAWord = length == text.size() || !Scanner::isWordCharacter(text[length]);
        if (endsAWord && (graph.findValue(name) || graph.findNode(name)))
            return length;
    }
    return 0;
}

bool acceptGrad(Scanner& scanner)
{
    const bool isPrefix = scanner.startsWith("grad ") || scanner.startsWith("grad\t") || scanner.startsWith("grad(");
    return isPrefix && scanner.accept("grad");
}

Reference parseReference(Scanner& scanner, const Graph& graph)
{
    Reference reference;
    reference.pass = acceptGrad(scanner) ? Pass::Backward : Pass::Forward;
    bool isOpen = reference.pass == Pass::Backward && scanner.accept("(");
    reference.name = takeName(scanner, graph);
    reference.value = graph.findValue(reference.name);
    reference.node = reference.value ? reference.value->node() : graph.findNode(reference.name);
    if (!reference.node || !reference.node->block())
        failUnknownName(graph, reference.name);
    if (!reference.value && reference.node->outputs().size() == 1)
        reference.value = reference.node->output();

    isOpen = isOpen && !scanner.accept(")");
    if (scanner.accept("@")) {
        reference.trips = Dims{scanner.takeWholeNumber("a trip, counted from 0")};
        while (scanner.accept(","))
            reference.trips->push_back(scanner.takeWholeNumber("a trip, counted from 0"));
    }
    if (isOpen)
        scanner.expect(")");
    return reference;
}

void refuseTrips(const Reference& reference, std::string_view advice)
{
    if (reference.trips)
        fail("{} names a trip, which is not possible here; {}", reference.toString(), advice);
}

std::string quoteName(std::string_view name)
{
    const auto isPlain = [](char c) { return Scanner::isWordCharacter(c) || c == '/' || c == ':'; };
    constexpr std::array keywords{"trip", "and", "or", "not", "grad", "op", "nonfinite", "true", "false", "nan", "inf"};
    if (!name.empty() && std::ranges::all_of(name, isPlain) && std::ranges::find(keywords, name) == keywords.end())
        return std::string(name);
    std::string quoted = "\"";
    for (const char character : name) {
        if (character == '"' || character == '\\')
            quoted += '\\';
        quoted += character;
    }
    return quoted + '"';
}

} // namespace backstep
