#include "core/formats/rolling/Dataflow.h"

#include "core/formats/rolling/Joins.h"

#include <limits>
#include <set>

namespace backstep::rolling {
namespace {

/// One result of one statement.
struct Writer {
    int statement = 0;
    int output = 0;

    auto operator<=>(const Writer&) const = default;
};

/// The moment at which a value is made. Moments are ordered by time.
struct Moment {
    std::int64_t trip = 0;
    Writer writer;

    auto operator<=>(const Moment&) const = default;
};

bool areInterchangeable(const Value* first, const Value* second)
{
    return first == second ||
           (first->literal() && second->literal() && sameBits(*first->literal(), *second->literal()));
}

bool areLikeConstants(const std::vector<Value*>& values)
{
    const Tensor* first = values.front()->literal();
    return first && first->count() > 0 && std::ranges::all_of(values, [&](const Value* value) {
               const Tensor* literal = value->literal();
               return literal && literal->dtype() == first->dtype() && literal->sizes() == first->sizes();
           });
}

bool areDifferentWeights(const std::vector<Value*>& values)
{
    const auto first = std::ranges::find_if(values, &Value::isParameter);
    return std::any_of(first, values.end(),
                       [&](const Value* value) { return value->isParameter() && value != *first; });
}

bool holdsAnyList(const std::vector<Value*>& values)
{
    return std::ranges::any_of(values, [](const Value* value) { return holdsList(*value); });
}

class DataflowPlanner {
public:
    DataflowPlanner(const std::vector<Statement>& body, const Rewrite& rewrite) : m_body(body), m_rewrite(rewrite)
    {
        m_flow.reads.resize(body.size());
        m_flow.writes.resize(body.size());
        for (int statement = 0; statement < countOf(body); ++statement) {
            for (int instance = 0; instance < countOf(body[statement].trips); ++instance) {
                for (Value* output : body[statement].node(instance).outputs()) {
                    m_moments[output] = {body[statement].trips[instance], {statement, output->position()}};
                    m_made.push_back(output);
                }
                for (const Node* part : body[statement].parts[instance])
                    m_inside.insert(part);
            }
        }
    }

    std::optional<Dataflow> plan()
    {
        for (int statement = 0; statement < countOf(m_body); ++statement) {
            for (const Operand operand : operandsOf(m_body[statement].parts.front())) {
                Read read{operand};
                for (const std::vector<Node*>& parts : m_body[statement].parts)
                    read.values.push_back(parts[operand.part]->input(operand.position));
                if (!planRead(statement, read))
                    return std::nullopt;
                m_flow.reads[statement].push_back(std::move(read));
            }
        }
        planJoins();
        return planExits() ? std::optional(std::move(m_flow)) : std::nullopt;
    }

private:
    using Writers = std::set<Writer>;

    struct JoinedValue {
        JoinedUse use;
        Value* value = nullptr;
    };

    const Moment* momentOf(const Value* value) const
    {
        const auto found = m_moments.find(value);
        return found == m_moments.end() ? nullptr : &found->second;
    }

    Value* exampleOf(Writer writer) const { return m_body[writer.statement].node().output(writer.output); }

    int addVariable(Variable variable, const Writers& writers)
    {
        variable.example = writers.empty() ? variable.initial.front() : exampleOf(*writers.rbegin());
        for (const Writer writer : writers)
            m_flow.writes[writer.statement].push_back({writer.output, countOf(m_flow.variables)});
        m_flow.variables.push_back(std::move(variable));
        return countOf(m_flow.variables) - 1;
    }

    /// The last write before `statement` runs on `trip`.
    std::optional<Moment> lastWriteBefore(const Writers& writers, std::int64_t trip, int statement) const
    {
        std::optional<Moment> last;
        for (const Writer writer : writers) {
            const Dims& trips = m_body[writer.statement].trips;
            const auto after = std::ranges::upper_bound(trips, writer.statement < statement ? trip : trip - 1);
            if (after != trips.begin())
                last = std::max(last, std::optional(Moment{*std::prev(after), writer}));
        }
        return last;
    }

    bool planRead(int statement, Read& read)
    {
        Writers writers;
        for (const Value* value : read.values) {
            if (const Moment* moment = momentOf(value))
                writers.insert(moment->writer);
        }
        const auto isLikeFirst = [&](const Value* value) { return areInterchangeable(value, read.values.front()); };
        if (writers.empty() && std::ranges::all_of(read.values, isLikeFirst))
            return true;
        if (areLikeConstants(read.values)) {
            read.kind = Read::Kind::Numbers;
            // Unless they may be draws, such constants are the weights of a frozen model's layers.
            const Tensor& first = *read.values.front()->literal();
            return m_rewrite.source.replaysDraws || !isFloat(first.dtype()) || first.count() == 1;
        }
        if (!readAsVariable(statement, writers, read)) {
            if (areDifferentWeights(read.values) || holdsAnyList(read.values))
                return false;
            readAsElement(writers, read);
        }
        m_flow.variables[read.variable].lastReader = statement;
        return true;
    }

    /// False unless the operand is always what one of the writers made last, or one initial value before that.
    bool readAsVariable(int statement, const Writers& writers, Read& read)
    {
        const Dims& trips = m_body[statement].trips;
        Value* initial = nullptr;
        bool isCarried = false;
        for (int instance = 0; instance < countOf(trips); ++instance) {
            Value* value = read.values[instance];
            const Moment* wanted = momentOf(value);
            const std::optional<Moment> last = lastWriteBefore(writers, trips[instance], statement);
            if (wanted ? last != *wanted : last || (initial && !areInterchangeable(initial, value)))
                return false;
            if (!wanted && !initial)
                initial = value;
            isCarried = isCarried || !wanted || wanted->trip != trips[instance];
        }

        std::vector<int>& known = m_variablesOfWriters[writers];
        const auto found = std::ranges::find_if(known, [&](int other) {
            const std::vector<Value*>& held = m_flow.variables[other].initial;
            return !initial || held.empty() || areInterchangeable(held.front(), initial);
        });
        read.kind = Read::Kind::Variable;
        read.variable = found != known.end() ? *found : known.emplace_back(addVariable({}, writers));
        Variable& variable = m_flow.variables[read.variable];
        variable.isCarried = variable.isCarried || isCarried;
        if (initial && variable.initial.empty())
            variable.initial = {initial};
        return true;
    }

    void readAsElement(const Writers& writers, Read& read)
    {
        std::vector<Value*> initial;
        std::unordered_map<const Value*, std::int64_t> positions;
        for (Value* value : read.values) {
            if (!momentOf(value) && positions.try_emplace(value, countOf(initial)).second)
                initial.push_back(value);
        }
        for (const Value* value : read.values) {
            const Moment* moment = momentOf(value);
            read.positions.push_back(moment ? countOf(initial) + writesBefore(writers, *moment) : positions.at(value));
        }
        const auto [known, isNew] = m_histories.try_emplace({writers, initial});
        if (isNew)
            known->second =
                addVariable({.isHistory = true, .initial = initial, .isCarried = !writers.empty()}, writers);
        read.kind = Read::Kind::Element;
        read.variable = known->second;
    }

    std::int64_t writesBefore(const Writers& writers, const Moment& moment) const
    {
        std::int64_t count = 0;
        for (const Writer writer : writers) {
            const Dims& trips = m_body[writer.statement].trips;
            count += std::ranges::upper_bound(trips, moment.trip - (writer < moment.writer ? 0 : 1)) - trips.begin();
        }
        return count;
    }

    std::vector<Use> usesAfterLoop(const Value& value) const
    {
        std::vector<Use> uses;
        std::ranges::copy_if(value.uses(), std::back_inserter(uses), [&](const Use& use) {
            return !m_inside.contains(use.user) && m_rewrite.isLive(use) &&
                   !m_joined.contains({use.user->id(), use.position});
        });
        return uses;
    }

    /// A history of just these values, which are in the order in which they are made.
    int addHistoryOf(const std::vector<Value*>& values, const std::vector<Node*>& unsqueezes = {})
    {
        std::map<Writer, Write> writes;
        for (int index = 0; index < countOf(values); ++index) {
            const Moment& moment = *momentOf(values[index]);
            Write& write = writes[moment.writer];
            write.trips.push_back(moment.trip);
            if (m_rewrite.source.keepsEveryValue && !unsqueezes.empty())
                write.unsqueezes.push_back(unsqueezes[index]);
        }
        for (auto& [writer, write] : writes) {
            write.output = writer.output;
            write.variable = countOf(m_flow.variables);
            m_flow.writes[writer.statement].push_back(std::move(write));
        }
        m_flow.variables.push_back(
            {.isHistory = true, .isCarried = true, .example = exampleOf(writes.rbegin()->first)});
        return countOf(m_flow.variables) - 1;
    }

    void planJoins()
    {
        std::vector<JoinedValue> joined;
        for (Value* value : m_made) {
            for (const Use& use : usesAfterLoop(*value)) {
                if (const std::optional<JoinedUse> found = asJoinedUse(use, m_rewrite))
                    joined.push_back({*found, value});
            }
        }
        std::ranges::sort(joined, {},
                          [](const JoinedValue& one) { return std::pair(one.use.concat->id(), one.use.position); });
        const auto orderAt = [&](int index) {
            return *momentOf(joined[index - 1].value) <=> *momentOf(joined[index].value);
        };
        for (int first = 0, end = 1; first < countOf(joined); first = end++) {
            while (end < countOf(joined) && isNextOperand(joined[end - 1].use, joined[end].use, m_rewrite) &&
                   std::is_neq(orderAt(end)) && orderAt(end) == orderAt(first + 1))
                ++end;
            if (end - first > 1)
                addJoin(ArrayRef<JoinedValue>(joined).slice(first, end - first), std::is_gt(orderAt(first + 1)));
        }
    }

    void addJoin(ArrayRef<JoinedValue> operands, bool isReversed)
    {
        Join join{operands.front().use.concat};
        std::vector<Value*> values;
        for (const auto& [use, value] : operands) {
            join.positions.push_back(use.position);
            values.push_back(value);
            if (use.unsqueeze)
                join.unsqueezes.push_back(use.unsqueeze);
            m_joined.insert(use.unsqueeze ? std::pair(use.unsqueeze->id(), 0)
                                          : std::pair(use.concat->id(), use.position));
        }
        if (isReversed) {
            std::ranges::reverse(values);
            std::ranges::reverse(join.unsqueezes);
        }
        join.variable = addHistoryOf(values, join.unsqueezes);
        m_flow.variables[join.variable].isReversed = isReversed;
        m_flow.joins.push_back(std::move(join));
    }

    /// The carried variables, by the write that they hold when the loop ends.
    std::map<Moment, int> finalWrites() const
    {
        std::map<Moment, int> variables;
        for (const auto& [writers, known] : m_variablesOfWriters) {
            const std::optional<Moment> last = lastWriteBefore(writers, std::numeric_limits<std::int64_t>::max(), 0);
            for (const int variable : known) {
                if (last && m_flow.variables[variable].isCarried)
                    variables.try_emplace(*last, variable);
            }
        }
        return variables;
    }

    bool planExits()
    {
        const std::map<Moment, int> finals = finalWrites();
        std::map<Writer, std::vector<Exit>> collected;
        for (Value* value : m_made) {
            Exit exit{value, usesAfterLoop(*value)};
            if (exit.uses.empty())
                continue;
            if (const auto found = finals.find(*momentOf(value)); found != finals.end()) {
                exit.variable = found->second;
                m_flow.exits.push_back(std::move(exit));
            } else {
                collected[momentOf(value)->writer].push_back(std::move(exit));
            }
        }
        for (auto& [writer, exits] : collected) {
            std::vector<Value*> values;
            std::ranges::transform(exits, std::back_inserter(values), &Exit::value);
            if (holdsAnyList(values))
                return false;
            const int history = addHistoryOf(values);
            for (int position = 0; position < countOf(exits); ++position)
                m_flow.exits.push_back({values[position], std::move(exits[position].uses), history, position});
        }
        return true;
    }

    const std::vector<Statement>& m_body;
    const Rewrite& m_rewrite;
    Dataflow m_flow;
    /// The results of all trips, by statement and then by trip.
    std::vector<Value*> m_made;
    std::unordered_map<const Value*, Moment> m_moments;
    std::unordered_set<const Node*> m_inside;
    std::map<Writers, std::vector<int>> m_variablesOfWriters;
    std::map<std::pair<Writers, std::vector<Value*>>, int> m_histories;
    /// The uses that joins take care of, by node and position.
    std::set<std::pair<NodeId, int>> m_joined;
};

} // namespace

std::optional<Dataflow> planDataflow(const std::vector<Statement>& body, const Rewrite& rewrite)
{
    return DataflowPlanner(body, rewrite).plan();
}

} // namespace backstep::rolling
