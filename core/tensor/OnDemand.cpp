#include "core/tensor/OnDemand.h"

#include "core/base/Error.h"
#include "core/tensor/Packing.h"

namespace backstep {
namespace {

void unpackFromFile(DType dtype, const Bytes& packed, std::span<std::byte> held)
{
    packed.verify();
    if (packed.size() == held.size() && dtype != DType::Bool) {
        packed.readInto({reinterpret_cast<char*>(held.data()), held.size()});
        return;
    }
    constexpr std::uint64_t elementsAtOnce = std::uint64_t{1} << 18U;
    for (std::uint64_t first = 0; first * traitsOf(dtype).packedSize < packed.size(); first += elementsAtOnce) {
        const std::string piece =
            packed.part(first * traitsOf(dtype).packedSize, elementsAtOnce * traitsOf(dtype).packedSize).read();
        unpackElements(
            dtype, piece,
            held.subspan(first * elementSize(dtype), piece.size() / traitsOf(dtype).packedSize * elementSize(dtype)));
    }
}

/// A deferred buffer that knows where its elements are.
class FileBackedBuffer : public Buffer {
public:
    FileBackedBuffer(DType dtype, std::int64_t count, const Bytes& packed)
        : Buffer(dtype, count, nullptr, true),
          m_packed(packed),
          m_elements(deferOnHost(dtype, count, std::bind_front(unpackFromFile, dtype, packed)))
    {
    }

    const Bytes& packed() const { return m_packed; }
    bool isLoaded() const override { return m_elements->isLoaded(); }

private:
    std::byte* load() const override { return m_elements->hostData(); }

    Bytes m_packed;
    std::shared_ptr<Buffer> m_elements;
};

} // namespace

Tensor unpackOnDemand(DType dtype, Dims sizes, const Bytes& packed)
{
    if (!packed.isOnDemand())
        return unpackElements(dtype, std::move(sizes), packed.view());
    const std::int64_t count = elementCount(sizes);
    if (const std::uint64_t needed = count * traitsOf(dtype).packedSize; needed != packed.size())
        fail("shape {} needs {} bytes of data, but there are {}", formatDims(sizes), needed, packed.size());
    if (packed.size() < fewestBytesOnDemand)
        return unpackElements(dtype, std::move(sizes), packed.read());
    return {Layout::rowMajor(dtype, std::move(sizes)), std::make_shared<FileBackedBuffer>(dtype, count, packed)};
}

Tensor sampleOf(const Tensor& tensor)
{
    constexpr std::int64_t stretches = 8;
    constexpr std::int64_t numbersEach = 256;
    static_assert(stretches * numbersEach * sizeof(double) <= fewestBytesOnDemand);
    const auto* buffer = dynamic_cast<const FileBackedBuffer*>(tensor.buffer().get());
    if (!buffer)
        return tensor;
    const std::int64_t length = numbersEach / partCount(tensor.dtype());
    const std::size_t size = traitsOf(tensor.dtype()).packedSize;
    std::string packed;
    for (std::int64_t stretch = 0; stretch < stretches; ++stretch) {
        const std::int64_t first = (buffer->count() / partCount(tensor.dtype()) - length) * stretch / (stretches - 1);
        packed += buffer->packed().part(first * size, length * size).read();
    }
    return unpackElements(tensor.dtype(), {stretches * length}, packed);
}

} // namespace backstep
