#include "core/tensor/DType.h"

#include <array>

namespace backstep {
namespace {

struct Spelling {
    DType dtype;
    std::string_view name;
    std::string_view shortName;
};

constexpr std::array<Spelling, 5> spellings{{
    {DType::Bool, "bool", "bool"},
    {DType::Int32, "int32", "i32"},
    {DType::Int64, "int64", "i64"},
    {DType::Float32, "float32", "f32"},
    {DType::Float64, "float64", "f64"},
}};

} // namespace

std::string_view dtypeName(DType dtype)
{
    return spellings.at(static_cast<std::size_t>(dtype)).name;
}

std::string_view shortName(DType dtype)
{
    return spellings.at(static_cast<std::size_t>(dtype)).shortName;
}

std::optional<DType> parseDType(std::string_view name)
{
    for (const Spelling& spelling : spellings) {
        if (name == spelling.name || name == spelling.shortName)
            return spelling.dtype;
    }
    return std::nullopt;
}

} // namespace backstep
