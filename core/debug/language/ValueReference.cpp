#include "core/debug/language/ValueReference.h"

#include "core/base/Ascii.h"
#include "core/debug/session/SessionInternals.h"
#include "core/debug/variables/Contents.h"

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

[[noreturn]] void failUnreached(const ValueReference& reference)
{
    fail("the run never comes to {}: its loop ends sooner, or its branch is not taken", reference.toString());
}

bool isKnownName(const Graph& graph, std::string_view name)
{
    const DebugInfo& info = graph.debugInfo();
    return graph.findValue(name) || graph.findNode(name) || info.variables->contains(name) ||
           info.formerNames->values.contains(name) || info.formerNames->nodes.contains(name);
}

/// Lets a name of an unrolled file, such as `sin_21`, mean that node on that trip.
void applyFormerName(ValueReference& reference, const Graph& graph)
{
    const FormerNames& former = *graph.debugInfo().formerNames;
    if (const auto value = former.values.find(reference.name);
        value != former.values.end() && positionOfValue(graph, value->second)) {
        reference.value = graph.value(value->second.id);
        reference.node = reference.value->node();
        reference.trips = value->second.trips;
    } else if (const auto node = former.nodes.find(reference.name);
               node != former.nodes.end() && positionOfNode(graph, node->second)) {
        reference.value = nullptr;
        reference.node = graph.node(node->second.id);
        reference.trips = node->second.trips;
    }
    reference.isFormerName = reference.trips.has_value();
}

ValueReference withValue(const ValueReference& reference, const Value& value, std::optional<Dims> trips = {})
{
    return {reference.name, &value, value.node(), reference.pass, std::move(trips)};
}

/// The assignment that `goto` leads to.
VariableBinding targetOf(const ValueReference& variable, const Session& session)
{
    const std::optional<VariableBinding> binding = variable.trips
                                                       ? bindingOnTrips(session, variable.name, *variable.trips)
                                                       : nearestBinding(session, variable.name);
    if (binding)
        return *binding;
    const std::optional<VariableBinding> other = nearestBinding(session, variable.name);
    if (!other || !variable.trips)
        fail("the graph has no node that assigns {}", variable.name);
    const Node& node = *session.graph().node(other->assignment->after.id);
    if (const std::vector<const Node*> loops = enclosingLoops(*node.block()); loops.size() > variable.trips->size())
        fail("{} takes one trip for each loop around it: {}", variable.name, joinNames(loops));
    fail("{} is not assigned on trip {}", variable.name, fmt::join(*variable.trips, ","));
}

/// For a variable that is not assigned here. An input, or a result such as `loss`, may still have its name.
ValueReference namesakeOf(const ValueReference& variable, const Graph& graph)
{
    const Value* value = graph.findValue(variable.name);
    if (!value || value->node()->block() != graph.root())
        fail("{0} is not assigned yet; 'goto {0}' goes there", variable.name);
    return withValue(variable, *value);
}

Datum readVariable(const ValueReference& variable, Session& session)
{
    const Graph& graph = session.graph();
    if (variable.trips) {
        return contentsOf(graph, targetOf(variable, session), variable.pass, [&](const Instance& assigned) {
            return withValue(variable, *graph.value(assigned.id), assigned.trips).read(session);
        });
    }
    const std::optional<VariableBinding> binding = bindingHere(session, variable.name);
    return binding ? contentsHere(session, *binding, variable.pass) : namesakeOf(variable, graph).read(session);
}

std::string takeName(Scanner& scanner, const Graph& graph)
{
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

ValueReference ValueReference::resolvedIn(Session& session) const
{
    if (isFormerName && value && tripsInScope(*value, session.place()) == trips)
        return withValue(*this, *value);
    if (!isVariable)
        return *this;
    const std::optional<VariableBinding> binding = trips ? targetOf(*this, session) : bindingHere(session, name);
    if (!binding)
        return namesakeOf(*this, session.graph());
    const Instance& assigned = requireTensor(session.graph(), *binding);
    const Value* holder = trips ? nullptr : holderOf(session, *binding->variable, assigned);
    return holder ? withValue(*this, *holder) : withValue(*this, *session.graph().value(assigned.id), assigned.trips);
}

ValueReference ValueReference::overAllTrips(const Session& session) const
{
    if (!isVariable)
        return *this;
    const VariableBinding binding = targetOf(*this, session);
    const Value* main = mainValueOf(session.graph(), *binding.variable);
    return withValue(*this, main ? *main : *session.graph().value(requireTensor(session.graph(), binding).id));
}

const Value& ValueReference::requireValue() const
{
    if (!value)
        fail("{} is a node with {} results; name one of them: {}", name, node->outputs().size(),
             joinNames(node->outputs()));
    return *value;
}

std::string ValueReference::toString() const
{
    const std::string text = (pass == Pass::Backward ? "grad " : "") + quoteName(name);
    return trips && !trips->empty() && !isFormerName ? fmt::format("{}@{}", text, fmt::join(*trips, ",")) : text;
}

Position ValueReference::positionIn(const Session& session) const
{
    if (isVariable) {
        const VariableBinding binding = targetOf(*this, session);
        const Instance& at =
            pass == Pass::Forward ? binding.assignment->after : requireTensor(session.graph(), binding);
        const Node* last = pass == Pass::Forward ? session.graph().node(at.id) : session.graph().value(at.id)->node();
        return positionAfter(*last, at.trips, pass);
    }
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

Stop ValueReference::seekIn(Session& session) const
{
    const Position start = session.position();
    const Position target = positionIn(session);
    Stop stop = session.seek(target);
    if (session.position() == target || stop.reason == StopReason::Interrupted || stop.isFailure())
        return stop;
    session.seek(start);
    failUnreached(*this);
}

void ValueReference::visit(Session& session, const std::function<void()>& look) const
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

Datum ValueReference::read(Session& session) const
{
    if (isVariable)
        return readVariable(*this, session);
    if (isFormerName && (pass == Pass::Forward || !resolvedIn(session).trips))
        return instanceHere(session, {requireValue().id(), *trips}, pass);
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
    for (const auto& [name, variable] : *graph.debugInfo().variables)
        names.insert(name);
    return {names.begin(), names.end()};
}

std::size_t matchName(const Graph& graph, std::string_view text)
{
    for (std::size_t length = std::min(text.find_first_of(" \t"), text.size()); length > 0; --length) {
        const std::string_view name = text.substr(0, length);
        const bool endsAWord = length == text.size() || !Scanner::isWordCharacter(text[length]);
        if (endsAWord && isKnownName(graph, name))
            return length;
    }
    return 0;
}

bool acceptGrad(Scanner& scanner)
{
    const bool isPrefix = scanner.startsWith("grad ") || scanner.startsWith("grad\t") || scanner.startsWith("grad(");
    return isPrefix && scanner.accept("grad");
}

ValueReference parseReference(Scanner& scanner, const Graph& graph)
{
    ValueReference reference;
    reference.pass = acceptGrad(scanner) ? Pass::Backward : Pass::Forward;
    bool isOpen = reference.pass == Pass::Backward && scanner.accept("(");
    const bool isGraphName = matchName(graph, scanner.rest()) == 0 && scanner.accept("%");
    reference.name = takeName(scanner, graph);
    reference.isVariable = !isGraphName && graph.debugInfo().variables->contains(reference.name);
    if (!reference.isVariable) {
        reference.value = graph.findValue(reference.name);
        reference.node = reference.value ? reference.value->node() : graph.findNode(reference.name);
        if (!isGraphName || !reference.node)
            applyFormerName(reference, graph);
        if (!reference.node || !reference.node->block())
            failUnknownName(graph, reference.name);
        if (!reference.value && reference.node->outputs().size() == 1)
            reference.value = reference.node->output();
    }

    isOpen = isOpen && !scanner.accept(")");
    if (scanner.accept("@")) {
        reference.isFormerName = false;
        reference.trips = Dims{scanner.takeWholeNumber("a trip, counted from 0")};
        while (scanner.accept(","))
            reference.trips->push_back(scanner.takeWholeNumber("a trip, counted from 0"));
    }
    if (isOpen)
        scanner.expect(")");
    return reference;
}

void refuseTrips(const ValueReference& reference, std::string_view advice)
{
    if (reference.trips && !reference.isFormerName)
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
