#include "core/formats/rolling/LoopWriter.h"

#include "core/formats/rolling/TripNumbers.h"
#include "core/ops/Operator.h"

#include <array>
#include <ranges>

namespace backstep::rolling {
namespace {

/// Statements that the same trips run.
struct Run {
    int first = 0;
    int end = 0;
};

/// What is made for a statement has its line, but is not the operator of the source.
Provenance besideNode(const Node& node)
{
    Provenance provenance = node.provenance();
    provenance.sourceOp.clear();
    return provenance;
}

bool liesWithin(const Node& node, const Node& owner)
{
    const Node* around = node.block() ? node.block()->owner() : nullptr;
    return around && (around == &owner || liesWithin(*around, owner));
}

class LoopWriter {
public:
    LoopWriter(const SourceLoops::Loop& loop, std::int64_t tripCount, const std::vector<Statement>& body,
               const Dataflow& flow, Rewrite& rewrite)
        : m_loop(loop),
          m_tripCount(tripCount),
          m_body(body),
          m_flow(flow),
          m_rewrite(rewrite),
          m_current(flow.variables.size()),
          m_final(flow.variables.size())
    {
    }

    void write(Sequence& before, Sequence& after)
    {
        Node& loop = startLoop(Appender(m_rewrite.graph, before, m_loop.provenance));
        Block& body = *loop.blocks()[1];
        const Appender inBody(body, m_loop.provenance);
        for (int next = 0; next < countOf(m_body);) {
            const Run run = runFrom(next);
            if (countOf(m_body[next].trips) == m_tripCount) {
                writeRun(run, body);
                next = run.end;
            } else {
                next = writeBranch(run, inBody);
            }
        }
        body.replaceOutput(0, inBody.add("add", {m_counter, inBody.integer(1)}));
        body.outputs()[0]->setName(m_loop.counterName + ".next");
        for (int variable = 0; variable < countOf(m_final); ++variable) {
            if (m_final[variable])
                body.replaceOutput(m_final[variable]->position(), m_current[variable]);
        }
        for (const Join& join : m_flow.joins)
            writeJoin(join, after);
        for (const Exit& exit : m_flow.exits)
            writeExit(exit, Appender(m_rewrite.graph, after, m_loop.provenance));
    }

private:
    TripNumbers numbers() const { return {m_rewrite, m_counter, m_tripCount}; }

    /// The program's own name for it, or nothing.
    std::string nameInSource(const Variable& variable) const
    {
        std::string name = m_rewrite.variableOf(*variable.example);
        return name.empty() && variable.initial.size() == 1 ? m_rewrite.variableOf(*variable.initial.front()) : name;
    }

    std::string stemOf(const Variable& variable) const
    {
        const std::string name = nameInSource(variable);
        return (name.empty() ? variable.example->name() : name) + (variable.isHistory ? ".list" : "");
    }

    static void markIfList(Value& value, const Variable& variable)
    {
        if (variable.isHistory || holdsList(*variable.example))
            value.setType(Type::listOf({}));
    }

    /// A variable that has no value yet gets one that nothing reads.
    static Value* initialValue(const Appender& at, const Variable& variable)
    {
        std::vector<Value*> initial;
        // A constant may lie in a block of one of the trips' nodes.
        for (Value* value : variable.initial)
            initial.push_back(value->literal() && value->node()->block() ? at.constant(*value->literal()) : value);
        if (!variable.isHistory && !initial.empty())
            return initial.front();
        if (variable.isHistory || holdsList(*variable.example))
            return at.add(op::List, initial);
        Value* unset = at.constant(Tensor::full(variable.example->type().dtype.value_or(DType::Float32), {}, 0));
        unset->setName("unset");
        return unset;
    }

    Node& startLoop(const Appender& outside)
    {
        std::vector<Value*> initial{outside.integer(0)};
        std::vector<int> carried;
        for (int index = 0; index < countOf(m_flow.variables); ++index) {
            const Variable& variable = m_flow.variables[index];
            if (variable.isCarried) {
                carried.push_back(index);
                initial.push_back(initialValue(outside, variable));
            } else if (variable.isHistory) {
                m_current[index] = initialValue(outside, variable);
            }
        }
        Node& loop = *outside.node(op::While, initial);
        m_rewrite.newLoops.insert(loop.id());
        loop.setName(m_loop.name);
        Block& predicate = *loop.blocks()[0];
        const Block& body = *loop.blocks()[1];
        m_counter = body.inputs()[0];
        m_counter->setName(m_loop.counterName);
        predicate.inputs()[0]->setName(m_loop.counterName + ".test");
        loop.output(0)->setName(m_loop.name + ".trips");
        for (int position = 1; position < countOf(initial); ++position) {
            const int index = carried[position - 1];
            m_current[index] = body.inputs()[position];
            m_final[index] = loop.output(position);
            nameCarried(m_flow.variables[index], *predicate.inputs()[position], *m_current[index], *m_final[index]);
        }
        const Appender test = outside.in(predicate);
        predicate.replaceOutput(0, test.add("less", {predicate.inputs()[0], test.integer(m_tripCount)}));
        return loop;
    }

    void nameCarried(const Variable& variable, Value& tested, Value& input, Value& result)
    {
        const std::string stem = stemOf(variable);
        const std::string name = nameInSource(variable);
        input.setName(variable.isHistory || !name.empty() ? stem : stem + ".previous");
        tested.setName(stem + ".test");
        result.setName(stem + ".final");
        if (!name.empty() && !variable.isHistory)
            m_rewrite.variables[result.id()] = name;
        for (Value* value : {&tested, &input, &result})
            markIfList(*value, variable);
    }

    Run runFrom(int first) const
    {
        int end = first;
        while (end < countOf(m_body) && m_body[end].trips == m_body[first].trips)
            ++end;
        return {first, end};
    }

    /// The run that follows, if it is the `else` of `run`; otherwise an empty one.
    Run oppositeOf(Run run) const
    {
        const Dims& trips = m_body[run.first].trips;
        const auto isShared = [&](std::int64_t trip) { return std::ranges::binary_search(trips, trip); };
        const bool isOpposite = run.end < countOf(m_body) &&
                                countOf(trips) + countOf(m_body[run.end].trips) == m_tripCount &&
                                std::ranges::none_of(m_body[run.end].trips, isShared);
        return isOpposite ? runFrom(run.end) : Run{run.end, run.end};
    }

    /// Gives the statement after the branch.
    int writeBranch(Run run, const Appender& inBody)
    {
        const std::array sides{run, oppositeOf(run)};
        std::map<int, Value*> earlier;
        for (int statement = run.first; statement < sides[1].end; ++statement) {
            for (const Write& write : m_flow.writes[statement])
                earlier[write.variable] = m_current[write.variable];
        }
        Node* branch = inBody.node(op::If, {numbers().isOneOf(inBody, m_body[run.first].trips)}, {}, 0);
        std::map<int, Value*> results;
        for (const auto& [index, value] : earlier) {
            const Variable& variable = m_flow.variables[index];
            if (variable.isCarried || variable.lastReader >= sides[1].end) {
                results[index] = branch->addOutput(stemOf(variable) + ".chosen");
                markIfList(*results[index], variable);
            }
        }
        for (const int side : {0, 1}) {
            Block& block = *branch->blocks()[side];
            writeRun(sides[side], block);
            for (const auto& [index, result] : results) {
                Value* value = m_current[index];
                block.replaceOutput(result->position(),
                                    value ? value : initialValue(inBody.in(block), m_flow.variables[index]));
            }
            for (const auto& [index, value] : earlier)
                m_current[index] = value;
        }
        for (const auto& [index, result] : results)
            m_current[index] = result;
        return sides[1].end;
    }

    void writeRun(Run run, Block& block)
    {
        for (int index = run.first; index < run.end; ++index) {
            const Statement& statement = m_body[index];
            const Appender beside(block, besideNode(statement.node()));
            mergeInstances(statement);
            // Constants that are left without a reader go last, as several operands may name one.
            std::vector<NodeId> replaced;
            for (const Read& read : m_flow.reads[index])
                wire(statement, read, block, replaced);
            for (const NodeId id : replaced) {
                if (Node* constant = m_rewrite.graph.node(id); constant && constant->output()->uses().empty())
                    constant->destroy();
            }
            block.appendNode(&statement.node());
            for (const Write& write : m_flow.writes[index])
                writeVariable(statement, write, beside);
        }
    }

    void mergeNode(const Node& node, const Node& kept, std::int64_t trip)
    {
        m_rewrite.nodeLog.merge(node.id(), kept.id(), trip);
        for (Value* output : kept.outputs()) {
            const Value* twin = node.output(output->position());
            m_rewrite.valueLog.merge(twin->id(), output->id(), trip);
            if (twin->type() != output->type())
                output->setType(output->type().merged(twin->type()));
        }
    }

    void mergeInstances(const Statement& statement)
    {
        for (int instance = 0; instance < countOf(statement.trips); ++instance) {
            for (int part = 0; part < countOf(statement.parts.front()); ++part)
                mergeNode(*statement.parts[instance][part], *statement.parts.front()[part], statement.trips[instance]);
            if (instance > 0)
                m_rewrite.kill(statement.node(instance));
        }
    }

    Value* valueOf(const Statement& statement, const Read& read, Block& block)
    {
        const Appender beside(block, besideNode(statement.node()));
        Value* first = read.values.front();
        switch (read.kind) {
        case Read::Kind::Fixed:
            // A constant reads best next to its only reader.
            if (first->literal() && !first->node()->block() && first->uses().size() == 1)
                block.appendNode(first->node());
            return first;
        case Read::Kind::Variable: return m_current[read.variable];
        case Read::Kind::Element:
            return beside.add(op::ListAt,
                              {m_current[read.variable], numbers().integers(beside, statement.trips, read.positions)});
        case Read::Kind::Numbers: break;
        }
        std::vector<Tensor> tensors;
        for (const Value* value : read.values)
            tensors.push_back(*value->literal());
        return numbers().tensors(beside, statement.trips, tensors);
    }

    void wire(const Statement& statement, const Read& read, Block& block, std::vector<NodeId>& replaced)
    {
        Value* first = read.values.front();
        Value* value = valueOf(statement, read, block);
        for (int instance = 0; instance < countOf(read.values); ++instance) {
            if (const Value* old = read.values[instance]; old->literal() && (instance == 0 || old != first))
                m_rewrite.valueLog.merge(old->id(), value->id(), statement.trips[instance]);
        }
        if (value == first)
            return;
        const std::vector<Node*>& parts = statement.parts.front();
        parts[read.operand.part]->replaceInput(read.operand.position, value);
        m_rewrite.release(*first);
        if (first->literal() && liesWithin(*first->node(), statement.node()))
            replaced.push_back(first->node()->id());
    }

    void writeVariable(const Statement& statement, const Write& write, const Appender& beside)
    {
        const Variable& variable = m_flow.variables[write.variable];
        Value* value = statement.node().output(write.output);
        Value*& current = m_current[write.variable];
        if (!variable.isHistory) {
            current = value;
            return;
        }
        if (write.trips.empty() || write.trips.size() == statement.trips.size()) {
            current = appended(beside, write, value);
        } else {
            const Node* branch = beside.node(op::If, {numbers().isOneOf(beside, write.trips)});
            branch->blocks()[0]->replaceOutput(0, appended(beside.in(*branch->blocks()[0]), write, value));
            branch->blocks()[1]->replaceOutput(0, current);
            current = branch->output();
            markIfList(*current, variable);
        }
        current->setName(stemOf(variable) + ".next");
    }

    Value* appended(const Appender& at, const Write& write, Value* value)
    {
        if (!write.unsqueezes.empty()) {
            const Node& model = *write.unsqueezes.front();
            Node* unsqueeze = at.node(model.op(), {value, at.constant(*model.input(1)->literal())});
            unsqueeze->setProvenance(model.provenance());
            value = unsqueeze->output();
            for (int index = 0; index < countOf(write.trips); ++index) {
                const Node& old = *write.unsqueezes[index];
                mergeNode(old, *unsqueeze, write.trips[index]);
                m_rewrite.valueLog.merge(old.input(1)->id(), unsqueeze->input(1)->id(), write.trips[index]);
            }
        }
        std::vector<Value*> inputs{m_current[write.variable], value};
        if (m_flow.variables[write.variable].isReversed)
            inputs.push_back(at.integer(0));
        return at.add(op::ListInsert, inputs);
    }

    void writeJoin(const Join& join, Sequence& after)
    {
        Node& concat = *join.concat;
        Attributes attributes{{"axis", concat.attributes().at("axis")}};
        if (!join.unsqueezes.empty() && !m_rewrite.source.keepsEveryValue)
            attributes.emplace("new_axis", std::int64_t{1});
        const Appender appender(m_rewrite.graph, after, concat.provenance());
        concat.replaceInput(join.positions.front(), appender.add(op::ListConcat, {m_final[join.variable]}, attributes));
        std::vector<bool>& dropped = m_rewrite.droppedOperands[concat.id()];
        dropped.resize(concat.inputs().size());
        for (const int position : join.positions | std::views::drop(1))
            dropped[position] = true;
        for (const Node* unsqueeze : join.unsqueezes)
            m_rewrite.kill(*unsqueeze);
    }

    void writeExit(const Exit& exit, const Appender& afterLoop)
    {
        Value* result = m_final[exit.variable];
        if (m_flow.variables[exit.variable].isHistory)
            result = afterLoop.add(op::ListAt, {result, afterLoop.integer(exit.position)});
        if (std::string name = m_rewrite.variableOf(*exit.value); !name.empty())
            m_rewrite.variables[result->id()] = std::move(name);
        const auto isOutput = [&](const Use& use) { return use.user == m_rewrite.graph.root()->returnNode(); };
        if (m_rewrite.source.keepsEveryValue || std::ranges::any_of(exit.uses, isOutput))
            passName(*exit.value, *result);
        for (const Use& use : exit.uses | std::views::reverse)
            use.user->replaceInput(use.position, result);
    }

    const SourceLoops::Loop& m_loop;
    std::int64_t m_tripCount;
    const std::vector<Statement>& m_body;
    const Dataflow& m_flow;
    Rewrite& m_rewrite;
    Value* m_counter = nullptr;
    /// By variable: its value at the point where the body is being written, and after the loop. Either may be null.
    std::vector<Value*> m_current;
    std::vector<Value*> m_final;
};

} // namespace

void writeLoop(const SourceLoops::Loop& loop, std::int64_t tripCount, const std::vector<Statement>& body,
               const Dataflow& flow, Rewrite& rewrite, Sequence& before, Sequence& after)
{
    LoopWriter(loop, tripCount, body, flow, rewrite).write(before, after);
}

} // namespace backstep::rolling
