#include "core/primitives/Primitive.h"

#include <array>

namespace backstep {

std::string_view primitiveName(Primitive primitive)
{
    static constexpr auto names = std::to_array<std::string_view>({
        "input",      "constant",      "iota",
        "cast",       "neg",           "abs",
        "not",        "floor",         "ceil",
        "round",      "round_float16", "round_bfloat16",
        "sqrt",       "exp",           "expm1",
        "log",        "log1p",         "sin",
        "cos",        "tan",           "asin",
        "acos",       "atan",          "tanh",
        "erf",        "add",           "sub",
        "mul",        "div",           "rem",
        "bit_and",    "pow",           "max",
        "min",        "equal",         "less",
        "less_equal", "random",        "select",
        "complex",    "real",          "imag",
        "conj",       "reduce_sum",    "reduce_product",
        "reduce_max", "reduce_min",    "cumulative_sum",
        "matmul",     "gather",        "scatter",
        "concat",     "update",        "library",
        "reshape",    "permute",       "broadcast",
        "slice",      "detach",        "custom",
        "fetch",
    });
    static_assert(names.size() == static_cast<std::size_t>(Primitive::Fetch) + 1);
    return names.at(static_cast<std::size_t>(primitive));
}

} // namespace backstep
