#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"
#include "core/ops/BeyondOnnx.h"

#include <array>

// Strings, identity, exceptions, and what Python can ask about a tensor.
namespace backstep::aten {
namespace {

/// Appends `str(symbol)`, with a gap for each value that only the run knows.
void appendPrinted(Symbol& message, const Symbol& symbol)
{
    if (symbol.kind == Symbol::Kind::String) {
        message.text += symbol.text;
        message.items.insert(message.items.end(), symbol.items.begin(), symbol.items.end());
    } else if (symbol.value && symbol.kind != Symbol::Kind::TensorList) {
        message.text += "{}";
        message.items.push_back(symbol);
    } else {
        message.text += symbol.toString();
    }
}

Symbol formatMessage(const Arguments& a, int count)
{
    Symbol message = Symbol::ofString("");
    std::string_view rest = a.self().text;
    for (int position = 1; position <= count; ++position) {
        const Symbol& argument = a.at(position);
        if (const std::size_t gap = rest.find("{}"); gap != std::string_view::npos) {
            message.text += rest.substr(0, gap);
            appendPrinted(message, argument);
            rest.remove_prefix(gap + 2);
        }
    }
    message.text += rest;
    return message;
}

void addStrings(Table& table)
{
    constexpr int mostFormatted = 12;
    std::string signature = "self:s";
    for (int count = 0; count <= mostFormatted; ++count) {
        table.add("format", signature, [count](const Arguments& a) { return formatMessage(a, count); });
        signature += " value";
    }
    table.add("str", "elem", [](const Arguments& a) { return a("format", {"{}", a.self()}); });
    table.add("add", "a:s b:s", [](const Arguments& a) { return a("format", {"{}{}", a["a"], a["b"]}); });
    table.add("eq", "a:s b:s", [](const Arguments& a) { return Symbol::ofBool(a.text("a") == a.text("b")); });
    table.add("len", "s:s", [](const Arguments& a) { return Symbol::ofInt(std::ssize(a.text("s"))); });
    table.add("startswith", "self:s substr:s start=0 end=-1",
              [](const Arguments& a) { return Symbol::ofBool(a.text("self").starts_with(a.text("substr"))); });
    table.add("endswith", "self:s substr:s start=0 end=-1",
              [](const Arguments& a) { return Symbol::ofBool(a.text("self").ends_with(a.text("substr"))); });
}

Symbol raiseException(const Arguments& a)
{
    if (a.flag("refusal")) {
        a.append(op::Raise, {}, {{"message", a.text("msg")}, {"refusal", 1}}, 0);
        return {};
    }
    const std::string type = a.has("cls") ? a.text("cls").substr(a.text("cls").rfind('.') + 1) : "";
    const bool saysType = type.empty() || a.self().text.starts_with(type);
    raiseWhere(a, Symbol::ofBool(true), a("format", {"{}{}", Symbol::ofString(saysType ? "" : type + ": "), a.self()}));
    return {};
}

Symbol isSameObject(const Arguments& a)
{
    const Symbol& left = a["self"];
    const Symbol& right = a["obj"];
    if (left.kind == Symbol::Kind::Bool && right.kind == Symbol::Kind::Bool)
        return a("eq", {left, right});
    return Symbol::ofBool(left.kind == right.kind && left.value == right.value && left.integer == right.integer &&
                          !left.hasItems());
}

void addControlCalls(Table& table)
{
    table.add("RaiseException", "msg cls:s=None refusal=False", raiseException);
    const auto assertion = [](const Arguments& a) {
        raiseWhere(a, a("__not__", {a("Bool", {a.self()})}), a("str", {a["assert_msg"]}));
        return Symbol();
    };
    table.add("_assert_scalar _assert_async", "self:tn assert_msg:s='AssertionError'", assertion);
    const auto nothing = [](const Arguments&) { return Symbol(); };
    table.add("warn", "message (stacklevel=2)", nothing);
    for (const bool isSize : {false, true}) {
        table.add(isSize ? "sym_constrain_range_for_size" : "sym_constrain_range", "size min=None max=None",
                  [isSize](const Arguments& a) {
                      const Symbol least = isSize && !a.has("min") ? Symbol::ofInt(0) : a["min"];
                      requiredWithin(a, a.self(), least, a["max"], isSize ? "the size" : "the number");
                      return Symbol();
                  });
    }
    table.add("_assert_tensor_metadata", "a (size=None) (stride=None) (dtype=None) (device=None) (layout=None)",
              nothing);
    table.add("__is__", "self:tnsl- obj", isSameObject);
    table.add("__is__", "other obj", [](const Arguments& a) {
        return Symbol::ofBool(a["obj"].kind == Symbol::Kind::Other && a["obj"].integer == a.self().integer);
    });
    table.add("__isnot__", "other obj",
              [](const Arguments& a) { return a("__not__", {a("__is__", {a.self(), a["obj"]})}); });
    // As on a CPU, while gradients are recorded.
    table.add("is_grad_enabled", "", [](const Arguments&) { return Symbol::ofBool(true); });
    table.add("is_autocast_enabled is_autocast_cpu_enabled has_torch_function", "(a=None)",
              [](const Arguments&) { return Symbol::ofBool(false); });
    table.add("is_cuda is_nested is_sparse is_quantized is_mkldnn is_meta", "a:t",
              [](const Arguments&) { return Symbol::ofBool(false); });
    table.add("is_cpu", "a:t", [](const Arguments&) { return Symbol::ofBool(true); });
    table.add("device", "a:ts (index=0)", [](const Arguments&) { return Symbol::ofString("cpu"); });
    table.add("type", "self:s", [](const Arguments& a) { return a.self(); });
    table.add("layout", "a:t", [](const Arguments&) { return Symbol::ofInt(0); });
}

/// The sizes of a weight or a literal, which no run changes.
std::optional<Dims> fixedSizes(const Symbol& x)
{
    if (const Tensor* literal = x.value->literal())
        return literal->sizes().vec();
    return x.value->isParameter() ? std::optional(x.value->stored()->tensor.sizes().vec()) : std::nullopt;
}

Symbol sizesOf(const Arguments& a)
{
    if (const auto sizes = fixedSizes(a.self()))
        return Symbol::ofInts(*sizes);
    return Symbol::ofNumberList(a.make("shape", {a.self()}).value, DType::Int64, a.self().rank);
}

Symbol dtypeOfTensor(const Arguments& a)
{
    return a.self().dtype ? Symbol::ofInt(scalarTypeCode(*a.self().dtype))
                          : Symbol::ofNumber(Symbol::Kind::Int, a.make("dtype_code", {a.self()}).value);
}

void addTensorQueries(Table& table)
{
    table.add("size sym_size shape", "self", sizesOf);
    table.add("size sym_size", "self dim:i",
              [](const Arguments& a) { return a("__getitem__", {sizesOf(a), a["dim"]}); });
    table.add("len", "t:t", [](const Arguments& a) { return a("size", {a.self(), 0}); });
    table.add("dim", "self", [](const Arguments& a) {
        return a.self().rank ? Symbol::ofInt(*a.self().rank) : a("len", {sizesOf(a)});
    });
    table.add("numel sym_numel", "self", [](const Arguments& a) {
        const auto sizes = fixedSizes(a.self());
        return sizes ? Symbol::ofInt(elementCount(*sizes))
                     : Symbol::ofNumber(Symbol::Kind::Int, a.make("size", {a.self()}).value);
    });
    table.add("dtype", "a:t", dtypeOfTensor);
    table.add("is_floating_point", "self", [](const Arguments& a) {
        const Dims floats{scalarTypeCode(DType::Float32), scalarTypeCode(DType::Float64),
                          scalarTypeCode(DType::Float16), scalarTypeCode(DType::BFloat16)};
        return a("__contains__", {floats, dtypeOfTensor(a)});
    });
    table.add("requires_grad", "a:t", [](const Arguments& a) {
        const Value& value = *a.self().value;
        return Symbol::ofBool(value.stored() ? value.isParameter() && !value.isFrozen()
                                             : isFloat(a.self().dtype.value_or(DType::Float32)));
    });
    table.add("is_contiguous", "self memory_format=0",
              [](const Arguments& a) { return Symbol::ofBool(!a.self().isStrided); });
    table.add("tolist", "self dim:i=1 element:i", [](const Arguments& a) {
        const DType dtype = std::array{DType::Int64, DType::Float64, DType::Bool}.at(
            std::clamp<std::int64_t>(a.integer("element"), 0, 2));
        return Symbol::ofNumberList(a.cast(a("detach", {a.self()}), dtype).value, dtype);
    });
}

} // namespace

void addPythonObjects(Table& table)
{
    addStrings(table);
    addControlCalls(table);
    addTensorQueries(table);
}

} // namespace backstep::aten
