#include "core/formats/torch/recorded/PythonVariables.h"

#include "core/base/Ascii.h"
#include "core/ir/Ports.h"

namespace backstep::recorded {
namespace {

bool isPythonName(std::string_view name)
{
    const auto isPart = [](char character) { return isIdentifierCharacter(character) || isBeyondAscii(character); };
    return name.find_first_not_of("0123456789") == 0 && std::ranges::all_of(name, isPart);
}

/// Whether a line of Python has `name` as a word before its first `=`, and before any call.
bool namesAsTarget(std::string_view line, std::string_view name)
{
    const std::size_t equals = line.find_first_of("=(");
    if (equals == std::string_view::npos || line[equals] != '=' || line.substr(equals).starts_with("=="))
        return false;
    for (std::size_t at = line.find(name); at < equals; at = line.find(name, at + 1)) {
        const bool beginsWord = at == 0 || line[at - 1] == ' ' || line[at - 1] == ',' || line[at - 1] == '\t';
        if (beginsWord && std::string_view(" ,=").find(line[at + name.size()]) != std::string_view::npos)
            return true;
    }
    return false;
}

Instance movedTo(const decltype(rolling::Moves::nodes)& moves, int id)
{
    return id >= 0 && id < countOf(moves) ? Instance{moves[id].id, moves[id].trips} : Instance();
}

/// The bodies of the loops around a node, outermost first.
std::vector<const Block*> bodiesAround(const Node& node)
{
    std::vector<const Block*> bodies;
    for (const Block* block = node.block(); block->owner(); block = block->owner()->block()) {
        if (block->owner()->op() == op::While)
            bodies.insert(bodies.begin(), &bodyOf(*block->owner()));
    }
    return bodies;
}

/// The start of the outermost trip that begins between two nodes, or else the later node.
Instance firstPointBetween(const Graph& graph, const Instance& previous, const Instance& next)
{
    const std::vector<const Block*> left =
        previous.id < 0 ? std::vector<const Block*>() : bodiesAround(*graph.node(previous.id));
    const std::vector<const Block*> entered = bodiesAround(*graph.node(next.id));
    Dims trips;
    for (std::size_t depth = 0; depth < std::min(entered.size(), next.trips.size()); ++depth) {
        trips.push_back(next.trips[depth]);
        // The trips around a backward block began in the forward pass.
        if (isInBackwardBlock(*graph.node(next.id)->block()) && !isInBackwardBlock(*entered[depth]))
            continue;
        if (depth >= left.size() || left[depth] != entered[depth] || previous.trips[depth] != next.trips[depth])
            return {entered[depth]->paramNode()->id(), trips};
    }
    return next;
}

} // namespace

void PythonVariables::bind(const Bind& bind, const Site& site)
{
    const std::shared_ptr<const StackFrame> frame = m_context.places.stackAt(site.place);
    if (!frame)
        return;
    Scope& scope = m_scopes[{frame->caller.get(), frame->file, frame->function}];
    if (std::exchange(scope.call, bind.frame) != bind.frame) {
        scope.firstNode = m_context.graph->nodeIdLimit();
        for (auto& [name, local] : scope.locals) {
            const bool isRebound = std::ranges::count(bind.names, name, &NamedArguments::value_type::first) > 0;
            if (std::exchange(local.contents, std::nullopt) && !isRebound)
                local.changes.push_back({{.kind = Assignment::Kind::Unbound}, site, scope.firstNode});
        }
    }
    std::map<ValueId, std::vector<std::string>> receivers;
    for (const auto& [name, contents] : bind.names) {
        if (!isPythonName(name))
            continue;
        Local& local = scope.locals[name];
        if (!std::exchange(local.frame, frame))
            m_locals.emplace_back(name, &local);
        const bool isFirst = !local.contents;
        assign(local, contents, site);
        Change& change = local.changes.back();
        if (change.assignment.kind != Assignment::Kind::Value)
            continue;
        const Value* value = m_context.graph->value(change.assignment.values.front().id);
        if (change.isComputedThere)
            receivers[value->id()].push_back(name);
        // The recorder reports an input only once a call has used it.
        if (isFirst && value && value->node() == m_context.graph->root()->paramNode())
            change.nextNode = scope.firstNode;
    }
    for (const auto& [value, names] : receivers) {
        if (names.size() == 1)
            m_names.try_emplace(value, names.front());
    }
}

void PythonVariables::afterWrite(int value)
{
    for (Local* local : std::exchange(m_holders[m_context.recording.values[value].storage], {})) {
        std::vector<const Argument*> tensors;
        if (local->contents)
            collectTensors(*local->contents, tensors);
        const auto isWritten = [&](const Argument* each) {
            return m_context.values.shareStorage(each->value(), value);
        };
        if (std::ranges::any_of(tensors, isWritten))
            assign(*local, Argument(*local->contents), m_context.site);
    }
}

void PythonVariables::assign(Local& local, const Argument& contents, const Site& site)
{
    local.contents = contents;
    local.changes.push_back(changeTo(contents, site));
    std::vector<const Argument*> tensors;
    collectTensors(contents, tensors);
    for (const Argument* tensor : tensors) {
        std::vector<Local*>& holders = m_holders[m_context.recording.values[tensor->value()].storage];
        if (std::ranges::count(holders, &local) == 0)
            holders.push_back(&local);
    }
}

PythonVariables::Change PythonVariables::changeTo(const Argument& contents, const Site& site) const
{
    Change change{.site = site, .nextNode = m_context.graph->nodeIdLimit()};
    Assignment& assignment = change.assignment;
    const auto addTensor = [&](const Argument& item) {
        const bool isKnown = item.kind == Argument::Kind::Tensor && m_context.values.isUpToDate(item.value());
        const Value* held = isKnown ? m_context.values.current(item.value()) : nullptr;
        assignment.values.push_back({held ? held->id() : -1});
        return held && !held->isBlockInput() && held->node() && isFromLine(held->node()->id(), site);
    };
    const auto setNumber = [&](Tensor number) {
        assignment.kind = Assignment::Kind::Number;
        assignment.number = std::move(number);
    };
    switch (contents.kind) {
    case Argument::Kind::Bool: setNumber(Tensor::scalar(contents.integer != 0)); break;
    case Argument::Kind::Int: setNumber(Tensor::scalar(contents.integer)); break;
    case Argument::Kind::Float: setNumber(Tensor::scalar(contents.real)); break;
    case Argument::Kind::Tensor:
        assignment.kind = Assignment::Kind::Value;
        change.isComputedThere = addTensor(contents);
        break;
    case Argument::Kind::List:
        assignment.kind = Assignment::Kind::Tuple;
        for (const Argument& item : contents.items)
            change.isComputedThere |= addTensor(item);
        break;
    default: break;
    }
    return change;
}

/// Whether that line made the node on that trip, itself or through the functions that it calls.
bool PythonVariables::isFromLine(NodeId node, const Site& line) const
{
    const Recording& recording = m_context.recording;
    const Site site = siteOf(node);
    if (line.place < 0)
        return false;
    const CodePlace& wanted = recording.places[line.place];
    int place = site.place;
    while (place >= 0 && recording.places[place].caller != wanted.caller)
        place = recording.places[place].caller;
    int trip = site.trip;
    while (trip > line.trip)
        trip = recording.trips[trip].outer;
    return place >= 0 && recording.places[place].line == wanted.line && trip == line.trip;
}

Site PythonVariables::siteOf(NodeId node) const
{
    if (node >= countOf(m_context.eventsOfNodes))
        return m_context.site;
    const int event = m_context.eventsOfNodes[node];
    return event < 0 ? Site() : m_context.recording.events[event].site;
}

/// The recorder sees a change only at the next call, so it may belong to the line before, or to those between, such as
/// a loop's header.
PythonVariables::Point PythonVariables::pointOf(const std::string& name, const Change& change,
                                                const rolling::Moves& moves) const
{
    const Graph& graph = *m_context.graph;
    const auto next = std::ranges::lower_bound(m_calls, change.nextNode);
    const NodeId previous = next == m_calls.begin() ? -1 : *std::prev(next);
    if (change.isComputedThere && change.assignment.kind == Assignment::Kind::Value) {
        const Instance moved = movedTo(moves.values, change.assignment.values.front().id);
        if (const Value* value = graph.value(moved.id); value && !value->isBlockInput())
            return {{value->node()->id(), moved.trips}, change.site.trip};
    }
    const bool isOfLineBefore = previous >= 0 && isFromLine(previous, change.site) &&
                                (change.isComputedThere || namesAsTarget(textAt(change.site.place), name));
    if (isOfLineBefore || next == m_calls.end())
        return {movedTo(moves.nodes, previous), change.site.trip};
    return {firstPointBetween(graph, movedTo(moves.nodes, previous), movedTo(moves.nodes, *next)), siteOf(*next).trip};
}

std::string_view PythonVariables::textAt(int place) const
{
    const auto [known, isNew] = m_texts.try_emplace(place);
    if (const std::shared_ptr<const StackFrame> frame = m_context.places.stackAt(place); isNew && frame)
        known->second = textOfLine(*m_context.graph, frame->file, frame->line);
    return known->second;
}

/// Of the user's own `for` and `while` loops.
Dims PythonVariables::sourceTripsOf(int innermost) const
{
    const Recording& recording = m_context.recording;
    Dims trips;
    for (int trip = innermost; trip >= 0; trip = recording.trips[trip].outer) {
        const PythonLoop& loop = recording.loops[recording.trips[trip].loop];
        if (!recording.files[loop.file].isFramework && loop.kind != PythonLoop::Kind::Comprehension)
            trips.insert(trips.begin(), recording.trips[trip].number);
    }
    return trips;
}

void PythonVariables::applyNames(const rolling::Moves& moves) const
{
    const Graph& graph = *m_context.graph;
    // Options and reports know the outputs by their names.
    std::set<const Value*> named(graph.root()->outputs().begin(), graph.root()->outputs().end());
    for (const auto& [id, name] : m_names) {
        Value* value = graph.value(movedTo(moves.values, id).id);
        if (!value || value->isBlockInput() || !named.insert(value).second)
            continue;
        value->setName(name);
        if (value->node()->blocks().empty() && value->node()->outputs().size() == 1)
            value->node()->setName(value->name());
    }
}

void PythonVariables::finish(const rolling::Moves& moves)
{
    Graph& graph = *m_context.graph;
    for (NodeId id = 0; id < countOf(moves.nodes); ++id) {
        const Node* node = graph.node(moves.nodes[id].id);
        if (node && !isHidden(*node) && node->blocks().empty() && node->op() != op::Constant)
            m_calls.push_back(id);
    }
    SourceVariables variables;
    for (const auto& [name, local] : m_locals) {
        SourceVariable variable{.name = name, .frame = local->frame};
        for (Change& change : local->changes) {
            Point point = pointOf(name, change, moves);
            Assignment assignment = std::move(change.assignment);
            if (point.after.trips.empty())
                assignment.sourceTrips = sourceTripsOf(point.trip);
            assignment.after = std::move(point.after);
            for (Instance& value : assignment.values)
                value = movedTo(moves.values, value.id);
            variable.append(std::move(assignment));
        }
        const auto holdsSomething = [](const Assignment& each) { return each.holdsSomething(); };
        if (std::ranges::any_of(variable.assignments, holdsSomething))
            variables.emplace(name, std::move(variable));
    }
    graph.debugInfo().variables = std::make_shared<SourceVariables>(std::move(variables));
    applyNames(moves);
}

} // namespace backstep::recorded
