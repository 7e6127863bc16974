#include "core/formats/arrays/pickle/Storage.h"

#include "core/base/Error.h"
#include "core/formats/arrays/ArrayEntry.h"
#include "core/formats/arrays/Elements.h"

#include <map>

namespace backstep::torch {

bool isStorageType(std::string_view name)
{
    return name.starts_with("torch.") && name.ends_with("Storage");
}

std::optional<DType> dtypeOfScalarName(std::string_view name)
{
    static const std::map<std::string_view, DType> dtypes{{"Bool", DType::Bool},
                                                          {"Byte", DType::UInt8},
                                                          {"Char", DType::Int8},
                                                          {"Short", DType::Int16},
                                                          {"Int", DType::Int32},
                                                          {"Long", DType::Int64},
                                                          {"Half", DType::Float16},
                                                          {"BFloat16", DType::BFloat16},
                                                          {"Float", DType::Float32},
                                                          {"Double", DType::Float64},
                                                          {"UInt16", DType::UInt16},
                                                          {"UInt32", DType::UInt32},
                                                          {"UInt64", DType::UInt64},
                                                          {"ComplexFloat", DType::Complex64},
                                                          {"ComplexDouble", DType::Complex128}};
    const auto found = dtypes.find(name);
    return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

DType dtypeOfGlobal(std::string_view global)
{
    const std::string_view name = global.substr(global.find('.') + 1);
    const std::optional<DType> dtype =
        isStorageType(global) ? dtypeOfScalarName(name.substr(0, name.rfind("Storage"))) : parseDType(name);
    if (!dtype)
        throw UnsupportedArray(fmt::format("tensors of {} are not supported", global.substr(0, 100)));
    return *dtype;
}

Tensor decodeStorage(DType dtype, const Bytes& bytes, bool isBigEndian)
{
    return decodeElements(dtype, {static_cast<std::int64_t>(bytes.size() / traitsOf(dtype).packedSize)}, bytes,
                          isBigEndian);
}

Tensor viewOfStorage(const Tensor& storage, std::int64_t offset, Dims sizes, Dims strides)
{
    // A stride of 0 lets a few bytes claim any size.
    constexpr std::int64_t largestExpansion = std::int64_t{1} << 28;
    if (sizes.size() != strides.size())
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
