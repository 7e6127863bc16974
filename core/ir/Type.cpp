#include "core/ir/Type.h"

#include <fmt/format.h>

namespace backstep {
namespace {

Dim mergeDims(const Dim& left, const Dim& right)
{
    return {left.size == right.size ? left.size : std::nullopt, left.symbol == right.symbol ? left.symbol : ""};
}

std::string describeDim(const Dim& dim)
{
    if (dim.size)
        return fmt::to_string(*dim.size);
    return dim.symbol.empty() ? "?" : dim.symbol;
}

} // namespace

Type Type::tensor(DType dtype, DimsRef sizes)
{
    std::vector<Dim> dims;
    for (const std::int64_t size : sizes)
        dims.push_back({size});
    return {Kind::Tensor, dtype, std::move(dims)};
}

Type Type::listOf(Type element)
{
    element.kind = Kind::List;
    return element;
}

Type Type::of(const Layout& layout)
{
    Type type = tensor(layout.dtype, layout.sizes);
    type.strides = StrideProperties::of(layout.sizes, layout.strides);
    return type;
}

std::optional<Dims> Type::sizes() const
{
    if (!shape)
        return std::nullopt;
    Dims known;
    for (const Dim& dim : *shape) {
        if (!dim.size)
            return std::nullopt;
        known.push_back(*dim.size);
    }
    return known;
}

Type Type::merged(const Type& other) const
{
    if (kind != other.kind)
        return {};
    Type result{kind, dtype == other.dtype ? dtype : std::nullopt, std::nullopt, strides.merged(other.strides)};
    if (shape && other.shape && shape->size() == other.shape->size())
        std::ranges::transform(*shape, *other.shape, std::back_inserter(result.shape.emplace()), mergeDims);
    return result;
}

std::string Type::toString() const
{
    std::string text(dtype ? traitsOf(*dtype).shortName : "?");
    if (shape) {
        std::vector<std::string> dims;
        std::ranges::transform(*shape, std::back_inserter(dims), describeDim);
        text += fmt::format("[{}]", fmt::join(dims, ","));
    } else if (dtype || kind == Kind::Tensor) {
        text += "[...]";
    }
    return kind == Kind::List ? "list<" + text + ">" : text;
}

} // namespace backstep
