#include "core/runtime/loop/TripTrace.h"

#include "core/primitives/Checks.h"
#include "core/runtime/program/NodeTrace.h"

namespace backstep {

using prim::Expr;

/// What a slot holds while a trip is traced.
struct TracedValue {
    Expr tensor;
    /// Or a carried list, by its position, with what has been appended to it.
    int carriedList = -1;
    std::vector<int> appended;
    /// Or a list from outside the loop.
    Slot capturedList = noSlot;
};

namespace {

Expr tensorOf(const TracedValue& value)
{
    if (!value.tensor.defined())
        throw NoStretch("it does more with a list than append to it or look up an element");
    return value.tensor;
}

Expr everyElement(Expr flags)
{
    return reshape(reduce(Primitive::ReduceMin, flags, allAxes(flags)), {});
}

/// Past the views that leave a single element as it is.
int unwrapped(const prim::Trace& trace, int id)
{
    while (isView(trace[id].primitive) && elementCount(trace[trace[id].operands.front()].sizes) == 1 &&
           elementCount(trace[id].sizes) == 1)
        id = trace[id].operands.front();
    return id;
}

std::optional<std::int64_t> stepOfCounter(const prim::Trace& trace, int input, int next)
{
    const prim::Instruction& sum = trace[unwrapped(trace, next)];
    const bool adds = sum.primitive == Primitive::Add;
    if ((!adds && sum.primitive != Primitive::Sub) || !isInteger(sum.dtype) || elementCount(sum.sizes) != 1)
        return std::nullopt;
    for (int side = 0; side < (adds ? 2 : 1); ++side) {
        const Tensor* step = uniformLiteral(trace, sum.operands[1 - side]);
        // Larger steps could overflow where a stretch looks ahead.
        if (unwrapped(trace, sum.operands[side]) == input && step && std::abs(step->item()) < 0x1p32)
            return step->toInts().front() * (adds ? 1 : -1);
    }
    return std::nullopt;
}

void collectConjuncts(const prim::Trace& trace, int id, std::vector<int>& conjuncts)
{
    id = unwrapped(trace, id);
    if (trace[id].primitive != Primitive::Min) {
        conjuncts.push_back(id);
        return;
    }
    for (const int operand : trace[id].operands)
        collectConjuncts(trace, operand, conjuncts);
}

} // namespace

class TripTrace::Tracer {
public:
    Tracer(const Machine& machine, TripTrace& trip)
        : m_machine(machine), m_program(machine.engine().program()), m_trip(trip), m_trace(trip.trace)
    {
    }

    /// Gives the predicate.
    Expr run(const std::vector<Datum>& values, const std::vector<bool>& isOnHost)
    {
        std::vector<TracedValue> inputs;
        for (int position = 0; position < countOf(values); ++position) {
            const auto* tensor = std::get_if<Tensor>(&values[position]);
            const Expr input =
                tensor ? m_trace.addArgument(isOnHost[position] ? *tensor : tensor->withoutData()) : Expr();
            inputs.push_back({input, tensor ? -1 : position});
            m_trip.carried.push_back({tensor ? Role::Looping : Role::Appended, input.id()});
        }
        const Program::NodeInfo& loop = m_program.ownerOf(m_machine.block());
        const std::vector<TracedValue> successors = traceBlock(loop.blocks[1], inputs);
        for (int position = 0; position < countOf(values); ++position) {
            const Expr input = inputs[position].tensor;
            const Expr next = successors[position].tensor;
            if (successors[position].carriedList != inputs[position].carriedList || input.defined() != next.defined() ||
                (next.defined() && (next.dtype() != input.dtype() || next.sizes() != input.sizes())))
                throw NoStretch("a carried value changes its shape");
            m_trip.carried[position].next = next.id();
            m_trip.carried[position].emitted = successors[position].appended;
        }
        m_isInPredicate = true;
        return flagOf(traceBlock(loop.blocks[0], successors).at(0));
    }

private:
    static Expr flagOf(const TracedValue& value)
    {
        if (tensorOf(value).dtype() != DType::Bool || value.tensor.count() != 1)
            throw NoStretch("a condition is not one bool");
        return value.tensor;
    }

    const TracedValue& valueOf(Slot slot)
    {
        const auto [entry, isNew] = m_values.try_emplace(slot);
        if (!isNew || slot == noSlot)
            return entry->second;
        if (std::holds_alternative<TensorList>(m_machine.value(slot))) {
            entry->second.capturedList = slot;
            return entry->second;
        }
        const Tensor& held = tensorIn(m_program, slot, m_machine.value(slot));
        if (m_program.isLiteral(slot))
            return entry->second = {prim::constant(m_trace, *m_program.slot(slot).value->literal())};
        entry->second.tensor = m_trace.addArgument(held);
        m_trip.captures.push_back({slot, entry->second.tensor.id()});
        return entry->second;
    }

    std::vector<TracedValue> valuesOf(const std::vector<Slot>& slots)
    {
        std::vector<TracedValue> values;
        values.reserve(slots.size());
        for (const Slot slot : slots)
            values.push_back(valueOf(slot));
        return values;
    }

    std::vector<TracedValue> traceBlock(int index, const std::vector<TracedValue>& inputs)
    {
        const Program::BlockInfo& block = m_program.block(index);
        for (int position = 0; position < countOf(block.inputs); ++position)
            m_values[block.inputs[position]] = inputs.at(position);
        for (const Program::NodeInfo& node : block.nodes) {
            if (node.kind == Program::NodeKind::Literal)
                continue;
            const std::vector<TracedValue> outputs = traceNode(node, valuesOf(node.inputs));
            if (outputs.size() != node.outputs.size())
                throw NoStretch("a node has too many results");
            for (int position = 0; position < countOf(outputs); ++position)
                m_values[node.outputs[position]] = outputs[position];
        }
        return valuesOf(block.outputs);
    }

    std::vector<TracedValue> traceNode(const Program::NodeInfo& node, const std::vector<TracedValue>& inputs)
    {
        m_trace.beginNode(node.node->id());
        switch (node.kind) {
        case Program::NodeKind::CustomGradient:
            if (m_machine.engine().differentiates())
                throw NoStretch("it holds a custom gradient");
            [[fallthrough]];
        case Program::NodeKind::Call: return traceBlock(node.blocks.front(), inputs);
        case Program::NodeKind::If: return traceBlock(node.blocks[read(flagOf(inputs.at(0))).item() != 0 ? 0 : 1], {});
        case Program::NodeKind::List: return {traceListOperator(node, inputs)};
        default: return traceOperator(node, inputs);
        }
    }

    std::vector<TracedValue> traceOperator(const Program::NodeInfo& node, const std::vector<TracedValue>& inputs)
    {
        std::vector<Expr> operands;
        for (int position = 0; position < countOf(inputs); ++position)
            operands.push_back(node.inputs[position] == noSlot ? Expr() : tensorOf(inputs[position]));
        Expr key;
        if (node.definition && node.definition->isRandom) {
            if (m_isInPredicate)
                throw NoStretch("its predicate is random");
            key = m_trace.addArgument(m_machine.randomKey(node).withoutData());
            m_trip.keys.push_back({&node, key.id()});
        }
        const NodeTrace traced(node, m_trace, std::move(operands), key);
        const auto isInHalf = [](Expr x) { return x.defined() && isHalf(x.dtype()); };
        if (m_machine.engine().differentiates() && node.isDifferentiated &&
            (std::ranges::any_of(traced.inputs, isInHalf) || std::ranges::any_of(traced.outputs, isInHalf)))
            throw NoStretch("its gradients are rounded to half precision at every node");
        std::vector<TracedValue> outputs;
        for (const Expr output : traced.outputs)
            outputs.push_back({node.isDifferentiated || !isFloat(output.dtype()) ? output : detach(output)});
        return outputs;
    }

    TracedValue traceListOperator(const Program::NodeInfo& node, const std::vector<TracedValue>& inputs)
    {
        const bool hasTwoInputs = inputs.size() == 2 || (inputs.size() == 3 && node.inputs[2] == noSlot);
        if (node.node->op() == op::ListInsert && hasTwoInputs && inputs[0].carriedList >= 0) {
            TracedValue longer = inputs[0];
            longer.appended.push_back(tensorOf(inputs[1]).id());
            return longer;
        }
        const Slot list = node.node->op() == op::ListAt && hasTwoInputs ? inputs[0].capturedList : noSlot;
        const Expr position = tensorOf(list == noSlot ? TracedValue() : inputs[1]);
        const auto& elements = std::get<TensorList>(m_machine.value(list));
        if (m_isInPredicate || !isInteger(position.dtype()) || position.count() != 1)
            throw NoStretch("it looks up an element of a list in an unusual way");
        // Not read, which would tie the trace to this position.
        const std::int64_t given =
            Plan::evaluator(m_machine.engine().device())(m_trace, m_trace.toHost(position).id()).toInts().front();
        if (given < -elements.size() || given >= elements.size())
            throw NoStretch("it looks beyond the end of a list");
        const Expr element = m_trace.addArgument(elements[given < 0 ? given + elements.size() : given].withoutData());
        m_trip.lookups.push_back({list, position.id(), element.id()});
        return {element};
    }

    const Machine& m_machine;
    const Program& m_program;
    TripTrace& m_trip;
    prim::Trace& m_trace;
    std::map<Slot, TracedValue> m_values;
    bool m_isInPredicate = false;
};

std::unique_ptr<TripTrace> TripTrace::of(const Machine& machine, const std::vector<Datum>& values)
{
    // Integers and flags are first taken for the host's, and traced again if they turn out to follow the data.
    std::vector<bool> isOnHost;
    for (const Datum& value : values) {
        const auto* tensor = std::get_if<Tensor>(&value);
        isOnHost.push_back(tensor && !isFloat(tensor->dtype()) && isHostValue(*tensor));
    }
    try {
        while (true) {
            auto trip = std::make_unique<TripTrace>(machine.engine().device());
            const Expr predicate = Tracer(machine, *trip).run(values, isOnHost);
            if (trip->findCounters(isOnHost)) {
                trip->classify(predicate.id());
                return trip;
            }
        }
    } catch (const MissingData&) {
        throw NoStretch("a shape or a branch depends on a carried value");
    } catch (const prim::NeedsEarlierResult&) {
        throw NoStretch("a shape or a branch depends on computed data");
    } catch (const Error& error) {
        throw NoStretch(error.what());
    }
}

/// False if a value that was assumed to be on the host is not, so that the trip must be traced again.
bool TripTrace::findCounters(std::vector<bool>& isOnHost)
{
    std::vector<bool> isRead(trace.size());
    for (int id = 0; id < trace.size(); ++id) {
        for (const int operand : trace[id].operands)
            isRead[operand] = true;
    }
    for (const Carried& value : carried) {
        for (const int id : value.emitted)
            isRead[id] = true;
        if (value.next >= 0)
            isRead[value.next] = true;
    }
    for (const Lookup& lookup : lookups)
        isRead[lookup.position] = true;

    bool isSettled = true;
    for (int position = 0; position < countOf(carried); ++position) {
        Carried& value = carried[position];
        if (!isOnHost[position])
            continue;
        if (const std::optional<std::int64_t> step = stepOfCounter(trace, value.input, value.next)) {
            value.role = Role::Counter;
            value.step = *step;
        } else if (unwrapped(trace, value.next) == value.input) {
            value.role = Role::Fixed;
        } else if (!isRead[value.input]) {
            value.role = Role::Scheduled;
        } else {
            isOnHost[position] = false;
            isSettled = false;
        }
    }
    return isSettled;
}

void TripTrace::classify(int predicate)
{
    std::vector<int> data;
    std::vector<int> roots = guardsOf(trace);
    roots.push_back(predicate);
    for (const Carried& value : carried) {
        if (value.role == Role::Looping)
            data.push_back(value.input);
        if (value.next >= 0)
            roots.push_back(value.next);
        roots.insert(roots.end(), value.emitted.begin(), value.emitted.end());
    }
    std::ranges::transform(lookups, std::back_inserter(data), &Lookup::input);
    std::ranges::transform(keys, std::back_inserter(data), &Key::input);
    const std::vector<bool> followsData = dependantsOf(trace, data);
    const std::vector<bool> isLive = sourcesOf(trace, roots);
    std::vector<int> useCounts(trace.size());
    for (int id = 0; id < trace.size(); ++id) {
        if (isLive[id] && elementCount(trace[id].sizes) == 0)
            throw NoStretch("it computes an empty tensor");
        for (const int operand : isLive[id] ? trace[id].operands : std::vector<int>())
            ++useCounts[operand];
    }
    for (const int root : roots)
        ++useCounts[root];
    for (Carried& value : carried) {
        if (value.role == Role::Looping)
            findWrite(value, useCounts, followsData);
        else if (value.role == Role::Scheduled && (followsData[value.next] || !trace[value.next].onHost))
            value.role = Role::Looping;
    }
    if (std::ranges::any_of(lookups, [&](const Lookup& lookup) { return followsData[lookup.position]; }))
        throw NoStretch("a position in a list depends on data");
    traceConditions(predicate, followsData);
}

void TripTrace::traceConditions(int predicate, const std::vector<bool>& followsData)
{
    trace.beginNode();
    const Expr always = prim::full(trace, DType::Bool, {}, 1);
    Expr allFit = always;
    for (const prim::Trace::Expectation& expected : std::vector(trace.expectations())) {
        if (followsData[expected.instruction])
            throw NoStretch("a shape or a branch depends on data");
        if (expected.value.count() > 0)
            allFit =
                allFit & everyElement(equal(Expr(trace, expected.instruction), prim::constant(trace, expected.value)));
    }
    fits = allFit.id();

    std::vector<int> conjuncts;
    collectConjuncts(trace, predicate, conjuncts);
    Expr due = always;
    Expr rest;
    for (const int id : conjuncts) {
        const Expr flag = reshape(Expr(trace, id), {});
        Expr& all = followsData[id] || !trace[id].onHost ? rest : due;
        all = all.defined() ? all & flag : flag;
    }
    isDue = due.id();
    condition = rest.id();
}

void TripTrace::findWrite(Carried& value, const std::vector<int>& useCounts, const std::vector<bool>& followsData) const
{
    const auto pastReshapes = [&](int id) {
        while (trace[id].primitive == Primitive::Reshape && useCounts[id] == 1)
            id = trace[id].operands.front();
        return id;
    };
    const int id = pastReshapes(value.next);
    const prim::Instruction& write = trace[id];
    if (write.primitive != Primitive::Update || write.combine != Combine::Replace || write.step != 1 ||
        pastReshapes(write.operands[0]) != value.input || useCounts[id] != 1 || useCounts[value.input] != 1 ||
        followsData[write.operands[1]] || trace[write.operands[1]].isConstant)
        return;
    value.role = Role::Written;
    value.write = id;
    value.emitted = {write.operands[2]};
}

} // namespace backstep
