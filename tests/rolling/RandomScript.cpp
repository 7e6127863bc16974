#include "tests/rolling/Script.h"

#include <array>

namespace backstep::test {
namespace {

constexpr int rowCount = 12;

/// Makes a program of closures, and then runs it. All its variables are f32[3].
class ScriptWriter {
public:
    explicit ScriptWriter(std::mt19937& random) : m_random(random) {}

    Script run()
    {
        m_rows = m_script.input("xs", {rowCount, 3});
        m_weight = m_script.input("w", {3}, true);
        for (Value*& variable : m_variables)
            variable = m_script.input("x", {3});
        for (std::vector<Value*>& list : m_lists)
            list.assign(below(2), m_variables[0]);
        const std::array program{loop(0), block(0), loop(0)};
        for (const Step& step : program)
            step();

        Value* loss = sumOf(m_variables[0]);
        for (const std::vector<Value*>& list : m_lists)
            loss = list.empty() ? loss : m_script.call("add", {loss, sumOf(m_script.stack(list))});
        m_script.output(loss);
        m_script.output(m_variables[1]);
        m_script.output(m_variables[2]);
        if (!m_lists[0].empty())
            m_script.output(m_script.call("concat", m_lists[0], {{"axis", std::int64_t{0}}}));
        return std::move(m_script);
    }

private:
    using Step = std::function<void()>;
    using Number = std::function<std::int64_t()>;
    using Formula = std::function<Value*()>;

    int below(int limit) { return static_cast<int>(m_random() % limit); }
    Value* sumOf(Value* value) { return m_script.call("reduce_sum", {value}, {{"keepdims", std::int64_t{0}}}); }
    Value* at(int place, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {})
    {
        return m_script.callAt(place, op, inputs, std::move(attributes))->output();
    }
    std::int64_t trip(int outwards) const
    {
        return outwards < countOf(m_trips) ? m_trips[m_trips.size() - 1 - outwards] : 0;
    }

    /// Below `limit`: constant, affine in the counters as long as that fits, or neither.
    Number number(int limit)
    {
        const std::array factors{below(3), below(3), below(2), below(4) / 3};
        return [=, this] {
            return (factors[0] + factors[1] * trip(0) + factors[2] * trip(1) + factors[3] * trip(0) * trip(0)) % limit;
        };
    }

    Formula formula()
    {
        const int place = ++m_places;
        Value** a = &m_variables[below(3)];
        Value** b = &m_variables[below(3)];
        const Number n = number(rowCount);
        const std::vector<Value*>* list = &m_lists[below(2)];
        const int back = 1 + below(3);
        const std::vector<Formula> choices{
            [=, this] { return at(place, "tanh", {at(place, "add", {*a, *b})}); },
            [=, this] { return at(place, "mul", {*a, m_weight}); },
            [=, this] { return at(place, "mul", {*a, m_script.real(0.9 - 0.1 * static_cast<double>(n()))}); },
            [=, this] {
                return at(place, "pow", {at(place, "sigmoid", {*a}), m_script.real(0.5 * static_cast<double>(n()))});
            },
            [=, this] { return at(place, "sub", {*a, at(place, "gather", {m_rows, m_script.integer(n())})}); },
            [=, this] { return at(place, "add", {*a, meanOfFirstRows(place, n() + 1)}); },
            [=, this] { return at(place, "sub", {countOf(*list) < back ? *b : list->end()[-back], *a}); },
            [=] { return list->empty() ? *b : (*list)[n() % countOf(*list)]; },
            [=, this] {
                return at(place, "add", {*a, m_unbound.empty() ? *b : m_unbound[trip(0) % m_unbound.size()]});
            },
            [=, this] { return namedBlock(place, *a, *b, n()); },
            [=] { return *a; }};
        return choices[below(countOf(choices))];
    }

    Value* meanOfFirstRows(int place, std::int64_t count)
    {
        Value* rows = at(place, "slice", {m_rows, m_script.integers({0}), m_script.integers({count})});
        return at(place, "reduce_mean", {rows, m_script.integers({0})}, {{"keepdims", std::int64_t{0}}});
    }

    Value* namedBlock(int place, Value* given, Value* captured, std::int64_t row)
    {
        Block* outer = m_script.block();
        const Node* node = m_script.callAt(place, op::Call, {given});
        Block* body = node->blocks().front();
        m_script.setBlock(body);
        Value* product = at(place, "mul", {body->inputs()[0], at(place, "gather", {m_rows, m_script.integer(row)})});
        body->replaceOutput(0, at(place, "sin", {at(place, "add", {product, captured})}));
        m_script.setBlock(outer);
        return node->output();
    }

    Step statement(int depth)
    {
        Value** target = &m_variables[below(3)];
        std::vector<Value*>* list = &m_lists[below(2)];
        const int place = ++m_places;
        switch (below(depth < 3 ? 14 : 10)) {
        case 0: return [=] { list->push_back(*target); };
        case 1: return [=] { list->insert(place % 3 == 0 ? list->begin() : list->end(), *target); };
        case 2:
            return [=, this] {
                if (list->size() > 1 && place % 2 == 0)
                    *target = at(place, "reduce_mean",
                                 {m_script.stack(std::exchange(*list, {}), place), m_script.integers({0})},
                                 {{"keepdims", std::int64_t{0}}});
            };
        case 10:
        case 11: return branch(depth + 1);
        case 12:
        case 13: return loop(depth + 1);
        default: return [target, value = formula()] { *target = value(); };
        }
    }

    Step block(int depth)
    {
        std::vector<Step> steps(1 + below(4));
        for (Step& step : steps)
            step = statement(depth);
        return [steps] {
            for (const Step& step : steps)
                step();
        };
    }

    Step branch(int depth)
    {
        const Number n = number(2 + below(6));
        const Step whenZero = block(depth);
        const Step otherwise = below(2) == 0 ? block(depth) : Step([] {});
        return [=] { (n() == 0 ? whenZero : otherwise)(); };
    }

    Step loop(int depth)
    {
        const int place = ++m_places;
        const int least = depth == 0 ? 3 + below(4) : below(4);
        const Number more = number(3);
        const bool unbinds = below(3) == 0;
        const Step body = block(depth);
        return [=, this] {
            const std::int64_t count = least + more();
            if (unbinds)
                m_unbound.clear();
            for (std::int64_t row = 0; unbinds && row < count; ++row)
                m_unbound.push_back(at(place, "gather", {m_rows, m_script.integer(row)}));
            m_script.loop("loop" + std::to_string(place), count, [&](std::int64_t current) {
                m_trips.push_back(current);
                body();
                m_trips.pop_back();
            });
        };
    }

    std::mt19937& m_random;
    Script m_script;
    int m_places = 1000;
    Value* m_rows = nullptr;
    Value* m_weight = nullptr;
    std::array<Value*, 3> m_variables{};
    std::array<std::vector<Value*>, 2> m_lists;
    std::vector<Value*> m_unbound;
    Dims m_trips;
};

} // namespace

Script randomScript(std::mt19937& random)
{
    return ScriptWriter(random).run();
}

} // namespace backstep::test
