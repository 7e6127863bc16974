#include "tests/engine/RandomLoop.h"

#include <fmt/format.h>

#include <vector>

namespace backstep::test {
namespace {

/// Each makes a [2,4] of two others, and is smooth, so that rounding moves no result far.
const std::vector<std::string> loopStatements{
    "tanh(matmul({0}, %w))",
    "tanh(add(matmul({0}, transpose(%w)), %b))",
    "sin(transpose(matmul(mul(%w, 0.5), transpose({0}))))",
    "tanh(mul(matmul(matmul({0}, transpose({1})), {1}), 0.1))",
    "mul(add({0}, {1}), 0.5)",
    "mul({0}, sigmoid({1}))",
    "gather(%xs, %t)",
    "tanh(matmul({0}, div(relu(%w), reduce_l2(%w, [0]))))",
    "mul({0}, reduce_mean(gather(%xs, argmax(gather({1}, 0))), [0], keepdims=0))",
    "matmul(gather(mul(%xs, 0.5), sub(-1, %t)), %w)",
    "gather(%xs, mod(mul(%t, 5), 7))",
    "mul({0}, reduce_mean(slice(%xs, unsqueeze(%t, [0]), unsqueeze(add(%t, 2), [0]), [0]), [0], keepdims=0))",
    "mul({0}, list_at(%parts, div(%t, 2)))",
    "mul({0}, gather(%w, [3, 1]))",
    "softmax(add({0}, {1}), axis=0)",
    "sub({0}, reduce_log_sum_exp(add({1}, %b), [1]))",
    "mul({0}, cos(reduce_sum({1})))",
    "concat(sin(slice({0}, [2], [4], [1])), tanh(slice({0}, [0], [2], [1])), axis=1)",
    "mul({0}, random_uniform_like({1}))",
    "mul({0}, exp(div(cast(%t, to=float32), -9.0)))",
    "mul({0}, detach({1}))",
    "mul(cumsum({0}, 1), 0.3)",
    "scatter_nd({0}, reshape(mod(%t, 2), [1, 1]), unsqueeze(%b, [0]))",
    "if(less(%t, 2)) {{ then {{ return cos({0}) }} else {{ return {1} }} }}",
    "call({0}) {{ body(%inner) {{ return mul(sin(%inner), {1}) }} }}",
};

const std::vector<std::string> loopPredicates{
    "less(%t, {0})",
    "%goes",
    "and(less(%t, {0}), less(%total, 11.3))",
    "less(%total, {0}.37)",
};

const std::vector<std::string> writtenRows{"%t", "sub(-1, %t)", "mod(%t, 6)"};

const std::vector<std::string> loopLosses{
    "%lastH",
    "sin(%lastC)",
    "mul(%lastTotal, 0.1)",
    "reduce_mean(mul(%lastOut, %xs), [0], keepdims=0)",
    "reduce_mean(sin(list_concat(%lastRows, axis=0, new_axis=1)), [0], keepdims=0)",
    "list_at(%lastRows, 3)",
};

} // namespace

std::string randomLoop(std::mt19937& random)
{
    const auto oneOf = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    std::vector<std::string> scope{"%x", "%c", "%h"};
    const auto value = [&] { return random() % 2 == 0 ? scope.back() : oneOf(scope); };
    const auto filled = [](const std::string& pattern, const auto&... parts) {
        return fmt::format(fmt::runtime(pattern), parts...);
    };

    const auto trips = 5 + random() % 16;
    std::string text = "graph random(%x: f32[2,4], %xs: f32[24,2,4], %w: f32[4,4], %b: f32[4]) {\n"
                       "%parts = list_split(%xs, keepdims=0)\n"
                       "%n, %went, %lastH, %lastC, %lastTotal, %lastOut, %lastRows = "
                       "while(0, true, %x, cos(%x), 0.0, %xs, list(%x)) {\n";
    const std::string signature = "(%t, %goes, %h, %c, %total, %out, %rows) {\n";
    text += "cond" + signature + "return " + filled(oneOf(loopPredicates), trips) + " }\nbody" + signature;
    for (auto count = 2 + random() % 6; count > 0; --count) {
        const std::string first = value();
        const std::string second = value();
        scope.push_back(fmt::format("%v{}", count));
        text += scope.back() + " = " + filled(oneOf(loopStatements), first, second) + "\n";
    }
    text += fmt::format("%later = add(%t, 1)\nreturn %later, less(%later, {}), ", trips);
    text += value() + ", ";
    text += oneOf(scope) + ", ";
    text += filled("add(%total, add(mul(sin(reduce_mean({}, keepdims=0)), 0.02), 1.0)), ", value());
    text += filled("scatter_nd(%out, reshape({}, [1, 1]), ", oneOf(writtenRows));
    text += filled("unsqueeze({}, [0])), ", value());
    const std::string rows = random() % 4 == 0 ? "list_insert(%rows, %h)" : "%rows";
    text += filled("list_insert({}, {}) }} }}\n", rows, value());
    const std::string loss = oneOf(loopLosses);
    return text + fmt::format("return add({}, {}) }}\n", loss, oneOf(loopLosses));
}

} // namespace backstep::test
