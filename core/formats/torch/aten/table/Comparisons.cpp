#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

Symbol asTruth(const Symbol& result)
{
    return Symbol::ofTensor(result.value, DType::Bool, result.rank);
}

Symbol combinedTruth(const Arguments& a, const char* op, const Symbol& left, const Symbol& right)
{
    const auto rank = left.rank && right.rank ? std::max(left.rank, right.rank) : std::nullopt;
    return a.make(op, {left, right}, {DType::Bool, rank});
}

bool isKnownAsIntegers(const Symbol& x)
{
    return x.isNumber() ? x.kind != Symbol::Kind::Bool : x.dtype.value_or(DType::Bool) != DType::Bool;
}

/// &, | or ^. On integers that only the run shows, the node refuses.
Symbol combinedBits(const Arguments& a, const char* op)
{
    const Symbol& other = a["other"];
    if (!isKnownAsIntegers(a.self()) && !isKnownAsIntegers(other)) {
        const Symbol left = a.builder().atRunTime(a.self());
        return combinedTruth(a, op, left, a.builder().atRunTime(other));
    }
    // The result has the dtype and the rank that a sum would have.
    const Symbol sum = a("add", {a.self(), other});
    return a.make(fmt::format("bitwise_{}", op), {a.castLike(a.self(), sum), a.castLike(other, sum)}, factsOf(sum));
}

Symbol isAmong(const Arguments& a)
{
    const Symbol candidates = a.at(1).isTensor() ? a("reshape", {a.at(1), Dims{-1}}) : a.at(1);
    const Symbol elements = a.self().isTensor() ? a("unsqueeze", {a.self(), -1}) : a.self();
    const Symbol isFound = a("any", {a("eq", {elements, candidates}), -1});
    return a.flag("invert") ? a("logical_not", {isFound}) : isFound;
}

Symbol isCloseTo(const Arguments& a)
{
    const Symbol& x = a.self();
    const Symbol& y = a["other"];
    const Symbol distance = a("abs", {a("sub", {x, y})});
    const Symbol allowed = a("add", {a("abs", {a("mul", {y, a["rtol"]})}), a["atol"]});
    const Symbol isClose =
        a("logical_or", {a("eq", {x, y}), a("logical_and", {a("isfinite", {distance}), a("le", {distance, allowed})})});
    return a.flag("equal_nan") ? a("logical_or", {isClose, a("logical_and", {a("isnan", {x}), a("isnan", {y})})})
                               : isClose;
}

Symbol tensorsAreEqual(const Arguments& a)
{
    const auto compare = [&](const Emitter& emit) { return emit("all", {emit("eq", {a.self(), a["other"]})}); };
    const auto differ = [](const Emitter& emit) { return emit.cast(false, DType::Bool); };
    return a("Bool", {a.branch(a("eq", {a("size", {a.self()}), a("size", {a["other"]})}), compare, differ)});
}

void addClassifications(Table& table)
{
    const auto addTest = [&](const char* name, const char* op, const Attributes& attributes) {
        table.add(name, "self", [=](const Arguments& a) { return asTruth(a.same(op, {a.self()}, attributes)); });
    };
    addTest("isnan", "is_nan", {});
    addTest("isinf", "is_inf", {});
    addTest("isposinf", "is_inf", {{"detect_negative", 0}});
    addTest("isneginf", "is_inf", {{"detect_positive", 0}});
    table.add("isfinite", "self", [](const Arguments& a) {
        return a("logical_not", {a("logical_or", {a("isnan", {a.self()}), a("isinf", {a.self()})})});
    });
    table.add("signbit", "self", [](const Arguments& a) {
        return a("logical_or", {a("lt", {a.self(), 0}), a("lt", {a("reciprocal", {a.self()}), 0})});
    });
    const char* const closeness = "self other:t rtol:n=1e-05 atol:n=1e-08 equal_nan=False";
    table.add("isclose", closeness, isCloseTo);
    table.add("allclose", closeness, [](const Arguments& a) { return a("Bool", {a("all", {isCloseTo(a)})}); });
    table.add("equal", "self other:t", tensorsAreEqual);
    for (const char* operands :
         {"elements:t test_elements:t", "elements:t test_element:n", "element:n test_elements:t"})
        table.add("isin", fmt::format("{} (assume_unique=False) invert=False", operands), isAmong);
}

/// As -1e9 is. The lowest float32 is not, since it stands for `finfo(x.dtype).min`, which follows the dtype.
bool isBeyondFloat16(const Symbol& number)
{
    constexpr double largestFloat16 = 65504;
    constexpr double nearLargestFloat32 = 3e38;
    const double size = number.isNumber() && number.isConstant() ? std::abs(number.asReal()) : 0;
    return size > largestFloat16 && size < nearLargestFloat32;
}

} // namespace

void addComparisons(Table& table)
{
    for (const auto& [names, op] : {std::pair("eq", "equal"),
                                    {"lt less", "less"},
                                    {"le less_equal", "less_or_equal"},
                                    {"gt greater", "greater"},
                                    {"ge greater_equal", "greater_or_equal"}}) {
        table.add(names, "self:tn other:tn",
                  [op](const Arguments& a) { return asTruth(a.promoting(op, {a.self(), a["other"]})); });
    }
    table.add("ne not_equal", "self:tn other:tn",
              [](const Arguments& a) { return a("logical_not", {a("eq", {a.self(), a["other"]})}); });
    for (const char* op : {"and", "or", "xor"}) {
        table.add(fmt::format("logical_{}", op), "self other:t", [op](const Arguments& a) {
            const Symbol left = a.cast(a.self(), DType::Bool);
            return combinedTruth(a, op, left, a.cast(a["other"], DType::Bool));
        });
        table.add(fmt::format("bitwise_{0} __{0}__", op), "self:tn other:tn",
                  [op](const Arguments& a) { return combinedBits(a, op); });
    }
    table.add("logical_not", "self", [](const Arguments& a) { return a.same("not", {a.cast(a.self(), DType::Bool)}); });
    table.add("bitwise_not", "self", [](const Arguments& a) {
        return isKnownAsIntegers(a.self()) ? a.same("bitwise_not", {a.self()}) : asTruth(a.same("not", {a.self()}));
    });
    table.add("where", "condition:t self:tn other:tn",
              [](const Arguments& a) { return a.promoting("where", {a["condition"], a["self"], a["other"]}); });
    table.add("where nonzero_numpy", "condition:t",
              [](const Arguments& a) { return a("unbind_copy", {a("nonzero", {a.self()}), 1}); });
    table.add("masked_fill", "self mask:t value:tn", [](const Arguments& a) {
        const Symbol filled = a("where", {a["mask"], a.castLike(a["value"], a.self()), a.self()});
        if (isBeyondFloat16(a["value"]))
            checked(filled);
        return Symbol::ofTensor(filled.value, a.self().dtype, filled.rank);
    });
    addClassifications(table);
}

} // namespace backstep::aten
