#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

bool isPeriodic(const Arguments& a)
{
    return !a.has("periodic") || a.flag("periodic");
}

DType windowDType(const Arguments& a)
{
    return knownInteger(a["dtype"]) == scalarTypeCode(DType::Float64) ? DType::Float64 : DType::Float32;
}

/// From -1 at the first element to 1 at the last, or for a periodic window at the one after it.
Symbol placesInWindow(const Arguments& a)
{
    const Symbol length = requiredWithin(a, a["window_length"], 0, none, "the length of the window");
    const Symbol half = a("div", {a("sub", {length, isPeriodic(a) ? 0 : 1}), 2});
    return a("sub", {a("div", {a.cast(a("arange", {length}), windowDType(a)), half}), 1});
}

Symbol windowOfCosines(const Arguments& a, const char* op)
{
    Attributes attributes{{"periodic", isPeriodic(a)}, {"output_datatype", std::string(dtypeName(windowDType(a)))}};
    for (const char* name : {"alpha", "beta"}) {
        if (a.has(name))
            attributes.emplace(name, a.real(name));
    }
    return a.make(op, {a["window_length"]}, {windowDType(a), 1}, attributes);
}

Symbol kaiserWindow(const Arguments& a)
{
    const Symbol beta = a.cast(a.has("beta") ? Operand(a["beta"]) : Operand(12), windowDType(a));
    const Symbol height = a("sqrt", {a("clamp_min", {a("rsub", {a("square", {placesInWindow(a)}), 1}), 0})});
    return a("div", {a("i0", {a("mul", {height, beta})}), a("i0", {beta})});
}

} // namespace

void addWindowFunctions(Table& table)
{
    // `options` are what the overloads add to the length, one after another.
    const auto add = [&](const char* name, ArrayRef<const char*> options, const Lowering& shape) {
        const Lowering lowering = [shape](const Arguments& a) {
            const Symbol isSingle = a("eq", {a["window_length"], 1});
            const Symbol window = shape(a);
            const bool mayBeSingle = knownInteger(isSingle) != 0;
            return a.castToCode(mayBeSingle ? a("where", {a.cast(isSingle, DType::Bool), 1, window}) : window,
                                a["dtype"]);
        };
        std::string parameters = "window_length:i";
        table.add(name, parameters + " FACTORY", lowering);
        for (const char* option : options) {
            parameters += fmt::format(" {}", option);
            table.add(name, parameters + " FACTORY", lowering);
        }
    };
    for (const char* op : {"hann_window", "blackman_window"})
        add(op, {"periodic:b"}, [op](const Arguments& a) { return windowOfCosines(a, op); });
    add("hamming_window", {"periodic:b", "alpha:n", "beta:n"},
        [](const Arguments& a) { return windowOfCosines(a, "hamming_window"); });
    add("bartlett_window", {"periodic:b"},
        [](const Arguments& a) { return a("rsub", {a("abs", {placesInWindow(a)}), 1}); });
    add("kaiser_window", {"periodic:b", "beta:n"}, kaiserWindow);
}

} // namespace backstep::aten
