#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Kernels.h"
#include "core/ops/Convention.h"

#include <cmath>

namespace backstep::aten {
namespace {

Symbol scaledBy(const Emitter& emit, const Symbol& x, const Symbol& factor)
{
    return factor.isConstant() && factor.asReal() == 1 ? x : emit("mul", {x, factor});
}

Symbol quotientOf(const Arguments& a)
{
    if (!a.has("rounding_mode"))
        return a.promoting("div", {a.self(), a["other"]});
    if (a.text("rounding_mode") == "floor")
        return a("floor_divide", {a.self(), a["other"]});
    if (a.text("rounding_mode") != "trunc")
        a.refuseValueOf("rounding_mode");
    // Integers must stay exact, and floats must round as their plain quotient does.
    const Symbol floored = a("floor_divide", {a.self(), a["other"]});
    const auto ofFloats = [&](const Emitter& emit) {
        return emit.castLike(emit("trunc", {emit.promoting("div", {a.self(), a["other"]})}), floored);
    };
    const auto ofIntegers = [&](const Emitter& emit) {
        return emit.same("div", {emit.castLike(a.self(), floored), emit.castLike(a["other"], floored)});
    };
    return a.branch(a("is_floating_point", {floored}), ofFloats, ofIntegers);
}

/// From the nearer end, so that a weight of 1 gives `end` exactly.
Symbol interpolated(const Arguments& a)
{
    const Symbol& weight = a["weight"];
    const Symbol span = a("sub", {a["end"], a.self()});
    const Symbol isNearStart = a("lt", {a("abs", {weight}), 0.5});
    if (weight.isTensor()) {
        const Symbol step = a("mul", {span, a("where", {isNearStart, weight, a("sub", {weight, 1})})});
        return a("add", {a("where", {isNearStart, a.self(), a["end"]}), step});
    }
    return a.branch(
        isNearStart, [&](const Emitter& emit) { return emit("add", {a.self(), emit("mul", {span, weight})}); },
        [&](const Emitter& emit) { return emit("add", {a["end"], emit("mul", {span, emit("sub", {weight, 1})})}); });
}

/// At a bound that is a number, the gradient is 0. One that is a tensor shares it.
Symbol clamped(const Arguments& a)
{
    const bool hasTensorBound = a["min"].isTensor() || a["max"].isTensor();
    return a.promoting("clip", {a.self(), a["min"], a["max"]},
                       hasTensorBound ? Attributes{{conventionAttribute, pyTorchConvention}}
                                      : Attributes{{"exclusive", 1}});
}

Symbol withoutNonFinite(const Arguments& a)
{
    const Symbol& x = a.self();
    const auto replacement = [&](const char* name, double sign) {
        if (a.has(name))
            return a.castLike(a[name], x);
        if (x.dtype)
            return a.cast(sign * traitsOf(*x.dtype).largest, *x.dtype);
        Symbols largestByCode(scalarTypeCode(DType::UInt64) + 1, Symbol::ofFloat(0));
        for (const DType dtype : allDTypes())
            largestByCode[scalarTypeCode(dtype)] = Symbol::ofFloat(isFloat(dtype) ? sign * traitsOf(dtype).largest : 0);
        return a.castLike(a("__getitem__", {Symbol::ofList(largestByCode), a("dtype", {x})}), x);
    };
    Symbol y = a("where", {a("isnan", {x}), a.castLike(a.has("nan") ? Operand(a["nan"]) : Operand(0), x), x});
    y = a("where", {a("isposinf", {x}), replacement("posinf", 1), y});
    return a("where", {a("isneginf", {x}), replacement("neginf", -1), y});
}

void addRoundings(Table& table)
{
    const auto addPlain = [&](const char* names, const char* op) {
        table.add(names, "self", [op](const Arguments& a) { return a.same(op, {a.self()}); });
    };
    addPlain("neg negative", "neg");
    table.add("abs absolute", "self",
              [](const Arguments& a) { return a.make("abs", {a.self()}, realFactsOf(a.self())); });
    addPlain("sign sgn", "sign");
    addPlain("floor", "floor");
    addPlain("ceil", "ceil");
    addPlain("round", "round");
    table.add("round", "self decimals", asOneKernel([](const Arguments& a) {
                  const double scale = std::pow(10.0, std::abs(a.real("decimals")));
                  const bool keepsDigits = a.real("decimals") >= 0;
                  return a(keepsDigits ? "div" : "mul",
                           {a("round", {a(keepsDigits ? "mul" : "div", {a.self(), scale})}), scale});
              }));
    table.add("trunc fix", "self", [](const Arguments& a) {
        return a("where", {a("lt", {a.self(), 0}), a("ceil", {a.self()}), a("floor", {a.self()})});
    });
    table.add("frac", "self", [](const Arguments& a) { return a("sub", {a.self(), a("trunc", {a.self()})}); });
}

void addLimits(Table& table)
{
    table.add("clamp clip", "self min:tn=None max:tn=None", clamped);
    table.add("clamp_min", "self min:tn", [](const Arguments& a) { return a("clamp", {a.self(), a["min"]}); });
    table.add("clamp_max", "self max:tn", [](const Arguments& a) { return a("clamp", {a.self(), none, a["max"]}); });
    table.add("maximum max", "self other:t",
              [](const Arguments& a) { return a.promoting("max", {a.self(), a["other"]}); });
    table.add("minimum min", "self other:t",
              [](const Arguments& a) { return a.promoting("min", {a.self(), a["other"]}); });
    for (const auto& [name, plain] : {std::pair("fmax", "maximum"), {"fmin", "minimum"}}) {
        table.add(name, "self other:t", [plain](const Arguments& a) {
            const Symbol& other = a["other"];
            const Symbol ofNumber = a("where", {a("isnan", {a.self()}), other, a(plain, {a.self(), other})});
            return a("where", {a("isnan", {other}), a.self(), ofNumber});
        });
    }
    table.add("nan_to_num", "self nan:n=None posinf:n=None neginf:n=None", withoutNonFinite);
}

/// PyTorch refuses a negative power of integers only where the exponent is a Python number.
Symbol raisedToPower(const Arguments& a)
{
    const Symbol& exponent = a["exponent"];
    const bool mayBeNegative = exponent.kind == Symbol::Kind::Int && knownInteger(exponent).value_or(-1) < 0;
    if (mayBeNegative && a.self().isTensor() && !isFloat(a.self().dtype.value_or(DType::Int64))) {
        raiseWhere(a, a("__and__", {a("__not__", {a("is_floating_point", {a.self()})}), a("lt", {exponent, 0})}),
                   a("format", {"integers cannot be raised to the negative power {}", exponent}));
    }
    return a.promoting("pow", {a.self(), exponent});
}

} // namespace

void addArithmetic(Table& table)
{
    for (const auto& [names, op] : {std::pair("add", "add"), {"sub subtract", "sub"}}) {
        table.add(names, "self:tn other:tn alpha:n=1", asOneKernel([op](const Arguments& a) {
                      return a.promoting(op, {a.self(), scaledBy(a, a["other"], a["alpha"])});
                  }));
    }
    table.add("rsub", "self other:tn alpha:n=1",
              [](const Arguments& a) { return a("sub", {a["other"], a.self(), a["alpha"]}); });
    const auto addBinary = [&](const char* names, const char* signature, const char* op) {
        table.add(names, signature, [op](const Arguments& a) { return a.promoting(op, {a.at(0), a.at(1)}); });
    };
    addBinary("mul multiply", "self:tn other:tn", "mul");
    addBinary("floor_divide", "self:tn other:tn", "floor_div");
    addBinary("remainder", "self:tn other:tn", "mod");
    table.add("pow", "self:tn exponent:tn", raisedToPower);
    table.add("div divide true_divide", "self:tn other:tn rounding_mode:s=None", quotientOf);
    table.add("fmod", "self other:tn",
              [](const Arguments& a) { return a.promoting("mod", {a.self(), a["other"]}, {{"fmod", 1}}); });
    table.add("square", "self", [](const Arguments& a) { return a("pow", {a.self(), 2}); });
    for (const auto& [name, op] : {std::pair("addcmul", "mul"), {"addcdiv", "div"}}) {
        table.add(name, "self tensor1:t tensor2:t value:n=1", asOneKernel([op](const Arguments& a) {
                      return a("add", {a.self(), a(op, {scaledBy(a, a["tensor1"], a["value"]), a["tensor2"]})});
                  }));
    }
    table.add("lerp", "self end:t weight:tn", asOneKernel(interpolated));
    table.add("copysign", "self other:tn", [](const Arguments& a) {
        const Symbol magnitude = a("abs", {a.self()});
        const Symbol other = a["other"].isTensor() ? a["other"] : a("tensor", {a["other"]});
        return a("where", {a("signbit", {other}), a("neg", {magnitude}), magnitude});
    });
    addRoundings(table);
    addLimits(table);
}

} // namespace backstep::aten
