#include "core/formats/arrays/Elements.h"

#include "core/base/Error.h"
#include "core/tensor/OnDemand.h"
#include "core/tensor/Packing.h"

#include <utility>

namespace backstep {

Tensor decodeElements(DType dtype, const Dims& sizes, const Bytes& bytes, bool isBigEndian)
{
    const auto width = static_cast<std::int64_t>(traitsOf(dtype).packedSize);
    const std::int64_t needed = elementCount(sizes) * width;
    if (std::cmp_not_equal(needed, bytes.size()))
        fail("shape {} needs {} bytes of data, but there are {}", formatDims(sizes), needed, bytes.size());
    if (!isBigEndian)
        return unpackOnDemand(dtype, sizes, bytes);
    bytes.verify();
    std::string swapped = bytes.read();
    const std::int64_t partWidth = width / partCount(dtype);
    for (auto part = swapped.begin(); part != swapped.end(); part += partWidth)
        std::reverse(part, part + partWidth);
    return unpackElements(dtype, sizes, swapped);
}

std::uint64_t decodeUnsigned(std::string_view bytes, bool isBigEndian)
{
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < bytes.size(); ++index)
        value = value << 8U | static_cast<unsigned char>(bytes[isBigEndian ? index : bytes.size() - 1 - index]);
    return value;
}

void appendLittleEndian(std::string& bytes, std::uint64_t value, int size)
{
    for (int index = 0; index < size; ++index, value >>= 8U)
        bytes += static_cast<char>(value & 0xffU);
}

} // namespace backstep
