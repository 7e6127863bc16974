#include "core/tensor/Tensor.h"

#include "core/base/Error.h"
#include "core/tensor/Convert.h"
#include "core/tensor/Halves.h"

#include <cmath>

namespace backstep {
namespace {

/// `value`, of the dtype `from`, as an element that holds a `to` and may yet be out of its range.
template <typename To, typename From>
To convertHeld(From value, DType from, DType to)
{
    if constexpr (std::is_same_v<From, std::int64_t> && std::is_floating_point_v<To>) {
        if (from == DType::UInt64)
            return static_cast<To>(static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, std::int64_t>) {
        if (to == DType::UInt64 && value >= From(0x1p63))
            return convertElement<To>(value - From(0x1p64));
    }
    return convertElement<To>(value);
}

template <typename To>
void copyElements(const Tensor& source, To* target, DType dtype = dtypeOf<To>())
{
    visitDType(source.dtype(), [&]<typename From>(From) {
        const From* first = source.data<From>();
        const DType from = source.dtype();
        forEachOffset(source.sizes(), source.strides(), 0,
                      [&](std::int64_t offset) { *target++ = convertHeld<To>(first[offset], from, dtype); });
    });
}

Tensor withZeroImaginaryParts(const Tensor& real, DType dtype)
{
    Tensor pairs = Tensor::uninitialized(dtype, real.sizes().vec()).asPairs();
    const std::vector<double> values = real.toDoubles();
    visitDType(pairs.dtype(), [&]<typename T>(T) {
        T* target = pairs.writable<T>().data();
        for (const double value : values) {
            *target++ = convertElement<T>(value);
            *target++ = T{};
        }
    });
    return pairs.asComplex();
}

Tensor copyAs(const Tensor& source, DType dtype)
{
    if (isComplex(dtype)) {
        return isComplex(source.dtype()) ? copyAs(source.asPairs(), realTypeOf(dtype)).asComplex()
                                         : withZeroImaginaryParts(source, dtype);
    }
    Tensor result = Tensor::uninitialized(dtype, source.sizes().vec());
    visitDType(dtype, [&]<typename To>(To) { copyElements(source, result.writable<To>().data(), dtype); });
    return result;
}

template <typename Held, typename Narrow>
void wrapEach(Tensor& tensor)
{
    for (Held& element : tensor.writable<Held>())
        element = static_cast<Narrow>(element); // NOLINT(bugprone-signed-char-misuse): the sign is meant.
}

/// Takes a new tensor.
Tensor broughtIntoRange(Tensor tensor)
{
    switch (tensor.dtype()) {
    case DType::Float16:
    case DType::BFloat16: {
        const std::span<float> all = tensor.writable<float>();
        std::ranges::transform(all, all.begin(), tensor.dtype() == DType::Float16 ? roundToFloat16 : roundToBFloat16);
        break;
    }
    case DType::Int8: wrapEach<std::int32_t, std::int8_t>(tensor); break;
    case DType::UInt8: wrapEach<std::int32_t, std::uint8_t>(tensor); break;
    case DType::Int16: wrapEach<std::int32_t, std::int16_t>(tensor); break;
    case DType::UInt16: wrapEach<std::int32_t, std::uint16_t>(tensor); break;
    case DType::UInt32: wrapEach<std::int64_t, std::uint32_t>(tensor); break;
    default: break;
    }
    return tensor;
}

template <typename From>
Tensor fromValues(DType dtype, Dims sizes, ArrayRef<From> values)
{
    if (elementCount(sizes) != std::ssize(values))
        fail("{} values do not fill shape {}", values.size(), formatDims(sizes));
    if (isComplex(dtype))
        return fromValues(realTypeOf(dtype), std::move(sizes), values).converted(dtype);
    Tensor result = Tensor::uninitialized(dtype, std::move(sizes));
    visitDType(dtype, [&]<typename To>(To) {
        std::ranges::transform(values, result.writable<To>().begin(),
                               [&](From value) { return convertHeld<To>(value, dtypeOf<From>(), dtype); });
    });
    return broughtIntoRange(std::move(result));
}

double elementAsDouble(const Tensor& tensor, std::int64_t offset)
{
    return visitDType(tensor.dtype(), [&]<typename T>(T) {
        return convertHeld<double>(tensor.data<T>()[offset], tensor.dtype(), DType::Float64);
    });
}

} // namespace

Tensor::Tensor(Layout layout, std::shared_ptr<Buffer> buffer, std::int64_t offset)
    : Tensor(std::make_shared<const Layout>(std::move(layout)), std::move(buffer), offset)
{
}

Tensor Tensor::uninitialized(DType dtype, Dims sizes)
{
    auto buffer = allocateOnHost(dtype, elementCount(sizes));
    return {Layout::rowMajor(dtype, std::move(sizes)), std::move(buffer)};
}

Tensor Tensor::full(DType dtype, Dims sizes, double value)
{
    if (isComplex(dtype))
        return full(realTypeOf(dtype), std::move(sizes), value).converted(dtype);
    Tensor result = uninitialized(dtype, std::move(sizes));
    visitDType(dtype, [&]<typename T>(T) {
        std::ranges::fill(result.writable<T>(), convertHeld<T>(value, DType::Float64, dtype));
    });
    return broughtIntoRange(std::move(result));
}

Tensor Tensor::fromDoubles(DType dtype, Dims sizes, ArrayRef<double> values)
{
    return fromValues(dtype, std::move(sizes), values);
}

Tensor Tensor::fromInts(DType dtype, Dims sizes, DimsRef values)
{
    return fromValues(dtype, std::move(sizes), values);
}

Tensor Tensor::permuted(DimsRef order) const
{
    return {m_layout->permuted(order), m_buffer, m_offset};
}

Tensor Tensor::broadcastTo(DimsRef newSizes) const
{
    return {m_layout->broadcastTo(newSizes), m_buffer, m_offset};
}

Tensor Tensor::sliced(int axis, std::int64_t start, std::int64_t length, std::int64_t step) const
{
    axis = normalizeAxis(axis, rank());
    if (length == 0)
        return {m_layout->sliced(axis, 0, 1), m_buffer, m_offset};
    const std::int64_t last = start + (length - 1) * step;
    if (length < 0 || std::min(start, last) < 0 || std::max(start, last) >= sizes()[axis])
        fail("index {} is out of range for axis {} of shape {}", start < 0 ? start : last, axis, formatDims(sizes()));
    return {m_layout->sliced(axis, length, step), m_buffer, m_offset + start * strides()[axis]};
}

Tensor Tensor::relabeled(DType newDType) const
{
    assert(heldAs(newDType) == heldAs(dtype()));
    return newDType == dtype() ? *this
                               : Tensor(Layout{newDType, m_layout->sizes, m_layout->strides}, m_buffer, m_offset);
}

Tensor Tensor::asPairs() const
{
    return isComplex(dtype()) ? Tensor(m_layout->asPairs(), m_buffer, 2 * m_offset) : *this;
}

Tensor Tensor::asComplex() const
{
    return {m_layout->asComplex(), m_buffer, m_offset / 2};
}

Tensor Tensor::selected(int axis, std::int64_t index) const
{
    axis = normalizeAxis(axis, rank());
    const Tensor slice = sliced(axis, index, 1);
    Layout dropped = slice.layout();
    dropped.sizes.erase(dropped.sizes.begin() + axis);
    dropped.strides.erase(dropped.strides.begin() + axis);
    return {std::move(dropped), m_buffer, slice.m_offset};
}

Tensor Tensor::reshaped(DimsRef newSizes) const
{
    if (std::optional<Layout> view = m_layout->reshaped(newSizes))
        return {std::move(*view), m_buffer, m_offset};
    return contiguous().reshaped(newSizes);
}

Tensor Tensor::contiguous() const
{
    return m_layout->isRowMajor() ? *this : copyAs(*this, dtype());
}

Tensor Tensor::converted(DType newDType) const
{
    return newDType == dtype() ? *this : broughtIntoRange(copyAs(*this, newDType));
}

Tensor Tensor::magnitudesIfComplex() const
{
    if (!isComplex(dtype()))
        return *this;
    const std::vector<double> parts = asPairs().toDoubles();
    Tensor result = uninitialized(DType::Float64, sizes().vec());
    const double* pair = parts.data();
    for (double& magnitude : result.writable<double>()) {
        magnitude = std::isnan(pair[0]) || std::isnan(pair[1]) ? pair[0] + pair[1] : std::hypot(pair[0], pair[1]);
        pair += 2;
    }
    return result;
}

double Tensor::at(DimsRef index) const
{
    assert(countOf(index) == rank());
    std::int64_t offset = 0;
    for (int axis = 0; axis < rank(); ++axis)
        offset += index[axis] * strides()[axis];
    return elementAsDouble(*this, offset);
}

double Tensor::item() const
{
    if (count() != 1)
        fail("expected one element, but got {}", formatType(dtype(), sizes()));
    return elementAsDouble(*this, 0);
}

std::vector<double> Tensor::toDoubles() const
{
    std::vector<double> values(count());
    copyElements(*this, values.data());
    return values;
}

Dims Tensor::toInts() const
{
    Dims values(count());
    copyElements(*this, values.data());
    return values;
}

std::span<const std::byte> Tensor::bytes() const
{
    assert(isOnHost() && m_layout->isRowMajor());
    const std::size_t size = elementSize(dtype());
    return {m_buffer->hostData() + m_offset * size, count() * size};
}

std::span<std::byte> Tensor::writableBytes()
{
    return {m_buffer->hostData() + m_offset * elementSize(dtype()), bytes().size()};
}

bool sameBits(const Tensor& left, const Tensor& right)
{
    if (left.dtype() != right.dtype() || left.sizes() != right.sizes())
        return false;
    return std::ranges::equal(left.contiguous().bytes(), right.contiguous().bytes());
}

std::string formatType(DType dtype, DimsRef sizes)
{
    return std::string(traitsOf(dtype).shortName) + formatDims(sizes);
}

const Tensor* findTensor(const NamedTensors& tensors, std::string_view name)
{
    const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
    return found == tensors.end() ? nullptr : &found->tensor;
}

} // namespace backstep
