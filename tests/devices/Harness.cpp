#include "tests/devices/Harness.h"

#include <cmath>
#include <cstring>
#include <random>

namespace backstep::test {
namespace {

template <typename Distribution>
Tensor randomTensor(DType dtype, const Dims& sizes, Distribution distribution)
{
    std::seed_seq seed(sizes.begin(), sizes.end());
    std::mt19937 random(seed);
    std::vector<double> values(elementCount(sizes));
    std::ranges::generate(values, [&] { return distribution(random); });
    return Tensor::fromDoubles(dtype, sizes, values);
}

Tensor withStrides(const Tensor& tensor, const Dims& strides, std::int64_t offset, std::int64_t bufferCount)
{
    const std::shared_ptr<Buffer> buffer = Tensor::full(tensor.dtype(), {bufferCount}, 77).buffer();
    const Tensor source = tensor.contiguous();
    const std::size_t size = elementSize(tensor.dtype());
    const std::byte* next = source.bytes().data();
    forEachOffset(tensor.sizes(), strides, offset, [&](std::int64_t target) {
        std::memcpy(buffer->hostData() + target * size, std::exchange(next, next + size), size);
    });
    return {Layout{tensor.dtype(), tensor.sizes().vec(), strides}, buffer, offset};
}

template <typename T>
bool matches(T actual, T expected, double tolerance, bool signedZeros)
{
    if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(expected))
            return std::isnan(actual);
        // The smallest normal number may be a denormal rounded up, which a device can flush first.
        if (expected != 0 && std::abs(expected) <= std::numeric_limits<T>::min())
            return std::abs(actual - expected) <= std::numeric_limits<T>::min();
        if (expected == 0)
            return actual == 0 && (!signedZeros || std::signbit(actual) == std::signbit(expected));
        if (std::isfinite(expected))
            return std::abs(double{actual} - expected) <= tolerance * std::abs(expected);
    }
    return actual == expected;
}

} // namespace

Device& rowDevice()
{
    QFETCH(const QString, device);
    return *test::device(device);
}

Access accessTo(const Tensor& tensor)
{
    return {tensor.dtype(), tensor.strides().vec()};
}

ScalarOp inputStep(DType dtype, int input)
{
    return {Primitive::Input, dtype, {input, -1, -1}};
}

Formula formulaOver(const std::vector<Tensor>& inputs)
{
    Formula formula{inputs.front().sizes().vec()};
    for (const Tensor& input : inputs) {
        formula.steps.push_back(inputStep(input.dtype(), countOf(formula.inputs)));
        formula.inputs.push_back(accessTo(input));
    }
    return formula;
}

void launch(Device& device, const Kernel& kernel, const std::vector<Tensor>& bindings)
{
    const std::unique_ptr<CompiledKernel> compiled = device.compile(kernel, Precision::Exact);
    if (!compiled)
        fail("{} refused a kernel", device.name());
    std::vector<Binding> places;
    places.reserve(bindings.size());
    for (const Tensor& tensor : bindings)
        places.push_back({tensor.buffer().get(), tensor.offset()});
    compiled->launch(places);
}

Tensor compute(Device& device, const Kernel& kernel, std::vector<Tensor> inputs, DType dtype, const Dims& sizes)
{
    for (Tensor& input : inputs)
        input = device.upload(input);
    inputs.emplace_back(Layout::rowMajor(dtype, sizes), device.allocate(dtype, elementCount(sizes)));
    launch(device, kernel, inputs);
    device.checkFaults();
    return device.download(inputs.back());
}

MapKernel mapOf(const Formula& formula)
{
    return {formula, {{countOf(formula.steps) - 1, {formula.steps.back().dtype, rowMajorStrides(formula.sizes)}}}};
}

Tensor evaluate(Device& device, const Formula& formula, const std::vector<Tensor>& inputs)
{
    return compute(device, mapOf(formula), inputs, formula.steps.back().dtype, formula.sizes);
}

Tensor applyPrimitive(Device& device, Primitive primitive, DType result, const std::vector<Tensor>& operands)
{
    Formula formula = formulaOver(operands);
    formula.steps.push_back({primitive, result, {0, operands.size() > 1 ? 1 : -1, operands.size() > 2 ? 2 : -1}});
    return evaluate(device, formula, operands);
}

Tensor reduce(Device& device, Primitive primitive, const Tensor& input, const Dims& axes)
{
    Dims sizes = input.sizes().vec();
    for (const std::int64_t axis : axes)
        sizes[axis] = 1;
    return compute(device, ReduceKernel{primitive, formulaOver({input}), axes}, {input}, input.dtype(), sizes);
}

Tensor randomReals(DType dtype, const Dims& sizes, double low, double high)
{
    return randomTensor(dtype, sizes, std::uniform_real_distribution(low, high));
}

Tensor randomIntegers(DType dtype, const Dims& sizes, int low, int high)
{
    return randomTensor(dtype, sizes, std::uniform_int_distribution(low, high));
}

std::vector<Tensor> inSeveralLayouts(const Tensor& tensor)
{
    const DimsRef sizes = tensor.sizes();
    Dims columnMajor = rowMajorStrides(Dims(std::reverse_iterator(sizes.end()), std::reverse_iterator(sizes.begin())));
    std::ranges::reverse(columnMajor);
    Dims backwards = rowMajorStrides(sizes);
    for (std::int64_t& stride : backwards)
        stride *= -2;
    const std::int64_t count = tensor.count();
    return {tensor.contiguous(), withStrides(tensor, columnMajor, 1, count + 1),
            withStrides(tensor, backwards, 2 * count, 2 * count + 1)};
}

QString differences(const Tensor& actual, const Tensor& expected, double tolerance, bool signedZeros)
{
    const std::string type = formatType(expected.dtype(), expected.sizes());
    if (formatType(actual.dtype(), actual.sizes()) != type)
        return QString::fromStdString(fmt::format("{}, not {}", formatType(actual.dtype(), actual.sizes()), type));
    const Tensor left = actual.contiguous();
    const Tensor right = expected.contiguous();
    return QString::fromStdString(visitDType(expected.dtype(), [&]<typename T>(T) {
        const T* got = left.data<T>();
        const T* wanted = right.data<T>();
        for (std::int64_t index = 0, count = right.count(); index < count; ++index) {
            if (!matches(got[index], wanted[index], tolerance, signedZeros))
                return fmt::format("element {} of {} is {}, not {}", index, type, got[index], wanted[index]);
        }
        return std::string();
    }));
}

} // namespace backstep::test
