#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/BeyondOnnx.h"

namespace backstep::aten {

Symbol Symbol::ofInts(DimsRef numbers)
{
    Symbols elements;
    std::ranges::transform(numbers, std::back_inserter(elements), ofInt);
    return ofList(std::move(elements));
}

Symbol Symbol::ofNumber(Kind kind, Value* scalar)
{
    return {.kind = kind, .value = scalar, .dtype = dtypeOfNumber(kind), .rank = 0};
}

Symbol Symbol::ofTensor(Value* tensor, std::optional<DType> dtype, std::optional<int> rank)
{
    return {.kind = Kind::Tensor, .value = tensor, .dtype = dtype, .rank = rank};
}

Symbol Symbol::ofNumberList(Value* numbers, DType dtype, std::optional<std::int64_t> length)
{
    return {.kind = Kind::NumberList, .value = numbers, .dtype = dtype, .rank = 1, .length = length};
}

Symbol Symbol::ofTensorList(Value* list, std::optional<DType> dtype, std::optional<int> rank)
{
    return {.kind = Kind::TensorList, .value = list, .dtype = dtype, .rank = rank};
}

bool Symbol::isConstant() const
{
    return !value && std::ranges::all_of(items, &Symbol::isConstant);
}

std::string Symbol::toString() const
{
    if (value)
        return "?";
    switch (kind) {
    case Kind::None: return "None";
    case Kind::Bool: return integer != 0 ? "True" : "False";
    case Kind::Int: return std::to_string(integer);
    case Kind::Float: {
        const std::string digits = fmt::format("{}", real);
        return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
    }
    case Kind::String: return text;
    case Kind::List:
    case Kind::Tuple: break;
    default: return "?";
    }
    std::string elements;
    for (const Symbol& item : items)
        elements += (elements.empty() ? "" : ", ") + item.toString();
    return kind == Kind::List ? '[' + elements + ']' : '(' + elements + ')';
}

std::int64_t scalarTypeCode(DType dtype)
{
    return dtypeCode(dtype);
}

DType dtypeOfScalarType(std::int64_t code)
{
    for (const DType dtype : allDTypes()) {
        if (dtypeCode(dtype) == code)
            return dtype;
    }
    static const std::map<std::int64_t, std::string_view> names{
        {8, "complex32"}, {12, "qint8"}, {13, "quint8"}, {14, "qint32"}, {23, "float8_e5m2"}, {24, "float8_e4m3fn"}};
    const auto found = names.find(code);
    refuse("the dtype {} is not supported",
           found == names.end() ? fmt::format("number {}", code) : std::string(found->second));
}

} // namespace backstep::aten
