#include "tests/engine/RandomProgram.h"

#include <fmt/core.h>

#include <vector>

namespace backstep::test {
namespace {

class ProgramWriter {
public:
    ProgramWriter(std::mt19937& random, int width) : m_random(random), m_width(width) {}

    std::string write()
    {
        m_text = fmt::format("graph random(%x: f32[{0}], %xs: f32[4,{0}], %w: f32[{0},{0}]) {{\n", m_width);
        const std::string first = loop({"%x"}, 0);
        const std::string result = statements({"%x", first}, "0", 0);
        return m_text + fmt::format("return mul({}, {}) }}\n", result, first);
    }

private:
    /// The vectors that can be read.
    using Scope = std::vector<std::string>;

    std::string pick(const Scope& scope)
    {
        return m_random() % 2 == 0 ? scope.back() : scope[m_random() % scope.size()];
    }
    std::string fresh() { return fmt::format("%v{}", m_names++); }

    std::string define(const std::string& expression)
    {
        std::string name = fresh();
        m_text += fmt::format("{} = {}\n", name, expression);
        return name;
    }

    std::string statements(Scope scope, const std::string& counter, int depth)
    {
        for (auto count = 2 + m_random() % 3; count > 0; --count)
            scope.push_back(statement(scope, counter, depth));
        return scope.back();
    }

    std::string statement(const Scope& scope, const std::string& counter, int depth)
    {
        const std::string a = pick(scope);
        const std::string b = pick(scope);
        switch (m_random() % (depth < 3 ? 11 : 7)) {
        case 0: return define(fmt::format("tanh(matmul({}, %w))", a));
        case 1: return define(fmt::format("add(mul({}, {}), sin({}))", a, b, b));
        case 2: return define(fmt::format("mul({}, gather(%xs, {}))", a, counter));
        case 3: return define(fmt::format("sub({}, softmax({}))", a, b));
        case 4: return define(fmt::format("mul({0}, random_uniform_like({0}))", a));
        case 5: return define(fmt::format("mul({}, exp(div(cast({}, to=float32), 7.0)))", a, counter));
        case 6: return define(fmt::format("sigmoid(add({}, reduce_mean({})))", a, b));
        case 7: return branch(scope, counter, depth);
        case 8: return customGradient(scope, counter, depth);
        default: return loop(scope, depth);
        }
    }

    std::string branch(const Scope& scope, const std::string& counter, int depth)
    {
        std::string name = fresh();
        m_text += fmt::format("{} = if(greater(gather({}, 0), 0.1)) {{ then {{\n", name, pick(scope));
        const std::string taken = statements(scope, counter, depth + 1);
        m_text += fmt::format("return {} }} else {{ return {} }} }}\n", taken, pick(scope));
        return name;
    }

    /// Its backward block reads its gradients, the forward block's values and those around it.
    std::string customGradient(Scope scope, const std::string& counter, int depth)
    {
        std::string id = fresh();
        const std::string first = pick(scope);
        m_text += fmt::format("{0}, {0}unused = custom_gradient({1}, {2}) {{ forward({0}a, {0}b) {{\n", id, first,
                              pick(scope));
        scope.insert(scope.end(), {id + "a", id + "b"});
        scope.push_back(statements(scope, counter, depth + 1));
        m_text += fmt::format("return {1}, {0}a }} backward({0}g, {0}zeros) {{\n", id, scope.back());
        scope.push_back(define(fmt::format("add(mul({0}g, {1}), {0}zeros)", id, scope.back())));
        const std::string gradient = statements(scope, counter, depth + 1);
        m_text += fmt::format("return {}, {} }} }}\n", gradient, m_random() % 2 == 0 ? "none" : id + "g");
        return id;
    }

    std::string loop(Scope scope, int depth)
    {
        const std::string id = fresh();
        const std::string first = pick(scope);
        const auto most = depth == 0 ? 2 + m_random() % 3 : m_random() % 4;
        m_text += fmt::format("{0}n, {0}last, {0}rows, {0}all = while(0, {1}, %xs, list({1})) {{\n"
                              "cond({0}i, {0}h, {0}out, {0}list) {{\n"
                              "return and(less({0}i, {2}), less(gather({0}h, 1), 0.9)) }}\n"
                              "body({0}i, {0}h, {0}out, {0}list) {{\n",
                              id, first, most);
        scope.push_back(define(fmt::format("add(gather({0}out, sub({0}i, 1)), list_at({0}list, -1))", id)));
        scope.push_back(id + "h");
        const std::string next = statements(scope, id + "i", depth + 1);
        m_text +=
            fmt::format("return add({0}i, 1), {1}, scatter_nd({0}out, reshape({0}i, [1, 1]), unsqueeze({1}, [0])), "
                        "list_insert({0}list, {1}) }} }}\n",
                        id, next);
        return define(fmt::format("add({0}last, reduce_mean(concat({0}rows, list_concat({0}all, axis=0, new_axis=1), "
                                  "axis=0), [0], keepdims=0))",
                                  id));
    }

    std::mt19937& m_random;
    int m_width;
    std::string m_text;
    int m_names = 0;
};

} // namespace

std::string randomProgram(std::mt19937& random, int width)
{
    return ProgramWriter(random, width).write();
}

} // namespace backstep::test
