#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

#include <cmath>

// Python's bool, int and float. Constants fold, and the rest is computed on scalars of the host.
namespace backstep::aten {
namespace {

using Kind = Symbol::Kind;

Symbol numberNode(const Emitter& emit, std::string_view op, Kind kind, Operands operands)
{
    Symbols inputs;
    for (const Operand& operand : operands)
        inputs.push_back(emit.cast(operand, dtypeOfNumber(kind)));
    return Symbol::ofNumber(kind, emit.make(op, std::vector<Operand>(inputs.begin(), inputs.end())).value);
}

Kind kindOfArithmetic(const Symbol& left, const Symbol& right)
{
    return left.kind == Kind::Float || right.kind == Kind::Float ? Kind::Float : Kind::Int;
}

/// `x` is a number or a tensor of one element.
Symbol toNumber(const Emitter& emit, const Symbol& x, Kind kind)
{
    if (kind != Kind::Bool && isComplex(x.dtype.value_or(DType::Bool)))
        refuse("a complex number is not supported where a real one is needed");
    if (!x.isConstant()) {
        constexpr double largestInt = 9e18;
        if (kind == Kind::Int && (x.kind == Kind::Float || isFloat(x.dtype.value_or(DType::Int64))))
            requiredWithin(emit, x, -largestInt, largestInt, "the float to make an int of");
        const Symbol scalar = x.rank == 0 ? x : emit("reshape", {x, Dims{}});
        const Symbol cut = x.isTensor() && kind == Kind::Float ? emit("detach", {scalar}) : scalar;
        const Symbol converted = emit.cast(cut, dtypeOfNumber(kind));
        // Only the run shows whether this is a float or complex, and an integer needs no check.
        if (kind != Kind::Bool && x.isTensor() && !x.dtype)
            checked(converted);
        return Symbol::ofNumber(kind, converted.value);
    }
    if (kind == Kind::Float)
        return Symbol::ofFloat(x.asReal());
    if (kind == Kind::Bool)
        return Symbol::ofBool(x.asReal() != 0);
    if (x.kind == Kind::Float && !(std::abs(x.real) < 0x1p63))
        refuse("{} has no value as an int", x.toString());
    return Symbol::ofInt(x.kind == Kind::Float ? static_cast<std::int64_t>(x.real) : x.integer);
}

/// Wide enough that no int64 overflows it, so that a fold wraps as the run would.
__extension__ using WideInt = __int128;

template <typename Number>
Number moduloOf(Number left, Number right)
{
    Number rest = 0;
    if constexpr (std::is_same_v<Number, double>)
        rest = std::fmod(left, right);
    else
        rest = left % right;
    return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

template <typename Number>
Number foldArithmetic(std::string_view op, Number left, Number right)
{
    if (op == "add" || op == "sub")
        return op == "add" ? left + right : left - right;
    if (op == "max" || op == "min")
        return op == "max" ? std::max(left, right) : std::min(left, right);
    if (op == "mod")
        return moduloOf(left, right);
    return op == "mul" ? left * right : (left - moduloOf(left, right)) / right;
}

Symbol numberArithmetic(const Arguments& a, std::string_view op)
{
    const Symbol& left = a["a"];
    const Symbol& right = a["b"];
    const Kind kind = kindOfArithmetic(left, right);
    const bool divides = op == "mod" || op == "floor_div";
    if (!left.isConstant() || !right.isConstant() || (divides && right.asReal() == 0)) {
        const bool isNeutral = (op == "mul" || op == "floor_div")
                                   ? knownInteger(right) == 1
                                   : (op == "add" || op == "sub") && knownInteger(right) == 0;
        return isNeutral && left.kind == kind ? left : numberNode(a, op, kind, {left, right});
    }
    if (kind == Kind::Int)
        return Symbol::ofInt(static_cast<std::int64_t>(foldArithmetic<WideInt>(op, left.integer, right.integer)));
    const double result = foldArithmetic(op, left.asReal(), right.asReal());
    return Symbol::ofFloat(op == "floor_div" ? std::round(result) : result);
}

Symbol numberComparison(const Arguments& a, std::string_view op, bool (*holds)(std::partial_ordering))
{
    const Symbol& left = a["a"];
    const Symbol& right = a["b"];
    const Kind kind = kindOfArithmetic(left, right);
    if (!left.isConstant() || !right.isConstant())
        return Symbol::ofNumber(Kind::Bool, numberNode(a, op, kind, {left, right}).value);
    return Symbol::ofBool(holds(kind == Kind::Int ? std::partial_ordering(left.integer <=> right.integer)
                                                  : left.asReal() <=> right.asReal()));
}

/// `settling` is the value of one operand that decides the result.
Symbol truthOfBoth(const Arguments& a, std::string_view op, int settling)
{
    const Symbol& left = a["a"];
    const Symbol& right = a["b"];
    if (left.isConstant() || right.isConstant()) {
        const Symbol& known = left.isConstant() ? left : right;
        const Symbol& other = left.isConstant() ? right : left;
        return known.integer == settling ? known : other;
    }
    return numberNode(a, op, Kind::Bool, {left, right});
}

void addMathModule(Table& table)
{
    const auto addUnary = [&](const char* name, double (*fold)(double)) {
        table.add(name, "a:r", [=](const Arguments& a) {
            return a.self().isConstant() ? Symbol::ofFloat(fold(a.self().asReal()))
                                         : numberNode(a, name, Kind::Float, {a.self()});
        });
    };
    addUnary("sqrt", std::sqrt);
    addUnary("exp", std::exp);
    addUnary("expm1", std::expm1);
    addUnary("log", std::log);
    addUnary("log1p", std::log1p);
    addUnary("sin", std::sin);
    addUnary("cos", std::cos);
    addUnary("tan", std::tan);
    addUnary("asin", std::asin);
    addUnary("acos", std::acos);
    addUnary("atan", std::atan);
    addUnary("tanh", std::tanh);
    addUnary("erf", std::erf);
    addUnary("round", std::nearbyint);
    const auto addRounding = [&](const char* name, double (*fold)(double)) {
        table.add(name, "a:r", [=](const Arguments& a) {
            const Symbol& x = a.self();
            if (x.kind != Kind::Float)
                return x;
            return toNumber(a, x.isConstant() ? Symbol::ofFloat(fold(x.real)) : numberNode(a, name, Kind::Float, {x}),
                            Kind::Int);
        });
    };
    addRounding("floor", std::floor);
    addRounding("ceil", std::ceil);
    const auto addBinary = [&](const char* name, double (*fold)(double, double)) {
        table.add(name, "a:r b:r", [=](const Arguments& a) {
            return a["a"].isConstant() && a["b"].isConstant() ? Symbol::ofFloat(fold(a["a"].asReal(), a["b"].asReal()))
                                                              : numberNode(a, name, Kind::Float, {a["a"], a["b"]});
        });
    };
    addBinary("div", [](double left, double right) { return left / right; });
    addBinary("pow", std::pow);
    addBinary("atan2", std::atan2);
    table.add("log", "a:r b:r", [](const Arguments& a) { return a("div", {a("log", {a["a"]}), a("log", {a["b"]})}); });
    table.add("log10", "a:r", [](const Arguments& a) { return a("log", {a.self(), 10}); });
    table.add("fabs", "a:r", [](const Arguments& a) { return a("Float", {a("abs", {a.self()})}); });
    table.add("isnan", "a:r", [](const Arguments& a) { return a("ne", {a.self(), a.self()}); });
    table.add("isinf", "a:r", [](const Arguments& a) { return a("eq", {a("abs", {a.self()}), HUGE_VAL}); });
    table.add("isfinite", "a:r", [](const Arguments& a) { return a("lt", {a("abs", {a.self()}), HUGE_VAL}); });
}

void addNumberLogic(Table& table)
{
    const auto addComparison = [&](const char* name, const char* op, bool (*holds)(std::partial_ordering)) {
        table.add(name, "a:r b:r", [=](const Arguments& a) { return numberComparison(a, op, holds); });
    };
    addComparison("eq", "equal", [](std::partial_ordering order) { return std::is_eq(order); });
    addComparison("lt", "less", [](std::partial_ordering order) { return std::is_lt(order); });
    addComparison("le", "less_or_equal", [](std::partial_ordering order) { return std::is_lteq(order); });
    addComparison("gt", "greater", [](std::partial_ordering order) { return std::is_gt(order); });
    addComparison("ge", "greater_or_equal", [](std::partial_ordering order) { return std::is_gteq(order); });
    table.add("ne", "a:rsl b:rsl", [](const Arguments& a) { return a("__not__", {a("eq", {a["a"], a["b"]})}); });
    table.add("__not__", "self:b", [](const Arguments& a) {
        return a.self().isConstant() ? Symbol::ofBool(a.self().integer == 0)
                                     : numberNode(a, "not", Kind::Bool, {a.self()});
    });
    table.add("__and__", "a:b b:b", [](const Arguments& a) { return truthOfBoth(a, "and", 0); });
    table.add("__or__", "a:b b:b", [](const Arguments& a) { return truthOfBoth(a, "or", 1); });
    table.add("__xor__", "a:b b:b", [](const Arguments& a) { return a("ne", {a["a"], a["b"]}); });
    table.add("__and__", "a:i b:i", [](const Arguments& a) {
        const std::int64_t mask = a.anyInteger("b");
        const bool keepsLowBits = mask >= 0 && mask < (std::int64_t{1} << 62) && (mask & (mask + 1)) == 0;
        return keepsLowBits ? a("remainder", {a["a"], mask + 1}) : Symbol::ofInt(a.anyInteger("a") & mask);
    });
    table.add("__or__", "a:i b:i",
              [](const Arguments& a) { return Symbol::ofInt(a.anyInteger("a") | a.anyInteger("b")); });
    table.add("__lshift__", "a:i b:i",
              [](const Arguments& a) { return a("mul", {a["a"], a("Int", {a("pow", {2, a["b"]})})}); });
    table.add("__rshift__", "a:i b:i",
              [](const Arguments& a) { return a("floordiv", {a["a"], a("Int", {a("pow", {2, a["b"]})})}); });
}

/// TorchScript's `item` is an int or a float as the tensor is. Unless we know which, a float stands for both.
Symbol onlyElement(const Arguments& a)
{
    if (isComplex(a.self().dtype.value_or(DType::Bool))) {
        Symbol number = a.cast(a("detach", {a("reshape", {a.self(), Dims{}})}), DType::Complex128);
        number.isComplexNumber = true;
        return number;
    }
    return toNumber(a, a.self(), a.self().dtype ? numberKindOf(*a.self().dtype) : Kind::Float);
}

} // namespace

void addPythonNumbers(Table& table)
{
    for (const auto& [name, op] : {std::pair("add", "add"),
                                   {"sub", "sub"},
                                   {"mul", "mul"},
                                   {"floordiv", "floor_div"},
                                   {"remainder", "mod"},
                                   {"max", "max"},
                                   {"min", "min"}})
        table.add(name, "a:r b:r", [op](const Arguments& a) { return numberArithmetic(a, op); });
    table.add("neg", "a:r", [](const Arguments& a) {
        return a.self().isConstant() ? a("mul", {a.self(), -1}) : numberNode(a, "neg", a.self().kind, {a.self()});
    });
    table.add("abs", "a:r", [](const Arguments& a) {
        return a.self().isConstant() ? a("max", {a.self(), a("neg", {a.self()})})
                                     : numberNode(a, "abs", a.self().kind, {a.self()});
    });
    table.add("Int IntImplicit", "a:tn", [](const Arguments& a) { return toNumber(a, a.self(), Kind::Int); });
    table.add("Float FloatImplicit", "a:tn", [](const Arguments& a) { return toNumber(a, a.self(), Kind::Float); });
    table.add("Bool", "a:tn", [](const Arguments& a) { return toNumber(a, a.self(), Kind::Bool); });
    table.add("is_nonzero", "self", [](const Arguments& a) { return toNumber(a, a.self(), Kind::Bool); });
    table.add("Float", "a:s", [](const Arguments& a) {
        char* end = nullptr;
        const double number = std::strtod(a.text("a").c_str(), &end);
        if (*end != '\0')
            a.refuseValueOf("a");
        return Symbol::ofFloat(number);
    });
    table.add("item _local_scalar_dense", "self", onlyElement);
    table.add("ScalarImplicit", "a:t", onlyElement);
    table.add("__range_length", "lo:i hi:i step:i", [](const Arguments& a) {
        const Symbol& step = a["step"];
        const Symbol steps = knownInteger(step) == 1 ? a("sub", {a["hi"], a["lo"]})
                                                     : a("neg", {a("floordiv", {a("sub", {a["lo"], a["hi"]}), step})});
        return a("max", {steps, 0});
    });
    table.add("__derive_index", "index:i start:i step:i",
              [](const Arguments& a) { return a("add", {a("mul", {a["index"], a["step"]}), a["start"]}); });
    addMathModule(table);
    addNumberLogic(table);
}

} // namespace backstep::aten
