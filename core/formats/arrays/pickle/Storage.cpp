#include "core/formats/arrays/pickle/Storage.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Elements.h"

#include <map>

namespace backstep::torch {

bool isStorageType(std::string_view name)
{
    return name.starts_with("torch.") && name.ends_with("Storage");
}

Tensor decodeStorage(std::string_view type, std::string_view bytes, bool isBigEndian)
{
    using Kind = ElementFormat::Kind;
    static const std::map<std::string_view, ElementFormat> formats{
        {"torch.DoubleStorage", {Kind::Float, 8}},  {"torch.FloatStorage", {Kind::Float, 4}},
        {"torch.HalfStorage", {Kind::Float, 2}},    {"torch.BFloat16Storage", {Kind::BrainFloat, 2}},
        {"torch.LongStorage", {Kind::Signed, 8}},   {"torch.IntStorage", {Kind::Signed, 4}},
        {"torch.ShortStorage", {Kind::Signed, 2}},  {"torch.CharStorage", {Kind::Signed, 1}},
        {"torch.ByteStorage", {Kind::Unsigned, 1}}, {"torch.BoolStorage", {Kind::Bool, 1}},
    };
    const auto found = formats.find(type);
    if (found == formats.end())
        fail("tensors of {} are not supported", type);
    ElementFormat format = found->second;
    format.isBigEndian = isBigEndian;
    return decodeElements(format, {std::ssize(bytes) / format.size}, bytes);
}

Tensor viewOfStorage(const Tensor& storage, std::int64_t offset, Dims sizes, Dims strides)
{
    // A stride of 0 lets a few bytes claim any size.
    constexpr std::int64_t largestExpansion = std::int64_t{1} << 28;
    constexpr std::size_t largestRank = 64;
    if (sizes.size() != strides.size() || sizes.size() > largestRank)
        fail("a tensor has {} sizes and {} strides", sizes.size(), strides.size());
    const std::int64_t count = elementCount(sizes);
    if (count == 0)
        return Tensor::uninitialized(storage.dtype(), std::move(sizes));

    bool fits = offset >= 0 && offset < storage.count() && count <= std::max(storage.count(), largestExpansion);
    std::int64_t room = fits ? storage.count() - 1 - offset : 0;
    for (std::size_t axis = 0; fits && axis < sizes.size(); ++axis) {
        const std::int64_t steps = sizes[axis] - 1;
        fits = strides[axis] >= 0 && (steps == 0 || strides[axis] <= room / steps);
        room -= fits ? steps * strides[axis] : 0;
    }
    if (!fits) {
        fail("a tensor of shape {}, strides {} and offset {} does not fit its storage of {} elements",
             formatDims(sizes), formatDims(strides), offset, storage.count());
    }
    return {Layout{storage.dtype(), std::move(sizes), std::move(strides)}, storage.buffer(), offset};
}

} // namespace backstep::torch
