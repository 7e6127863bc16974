#include "gpu/DriverCheck.h"

#include "core/base/Error.h"
#include "gpu/DiskCache.h"
#include "gpu/codegen/FormulaSource.h"
#include "gpu/codegen/ShaderCompiler.h"

#include <cmath>
#include <functional>
#include <limits>

namespace backstep::gpu {
namespace {

/// Raise it when the trials change, so that drivers are checked again.
constexpr int checkRevision = 1;
/// Wide enough for the last digits of a function, which differ from device to device.
constexpr double allowedError = 1e-5;
constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// A kernel with its inputs. Its results are row-major, and all of one layout.
struct Trial {
    Kernel kernel;
    std::vector<Tensor> inputs;
    Layout result;
    /// Names an element of a result for the user.
    std::function<std::string(int result, std::int64_t element)> describe;
};

Access accessOfWhole(const Tensor& tensor)
{
    return {tensor.dtype(), tensor.strides().vec()};
}

/// Applies each primitive to every pair of special values.
Trial specialValuesTrial(DType dtype, const std::vector<Primitive>& unary, const std::vector<Primitive>& binary)
{
    const double largest =
        dtype == DType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    const std::vector<double> values{0, -0.0, 1, -2, 0.3, 49, 1e-4, 1e30, largest, infinite, -infinite, undefined};
    const std::int64_t count = std::ssize(values);
    const Layout pairs = Layout::rowMajor(dtype, {count, count});
    MapKernel map{{pairs.sizes, {{dtype, {1, 0}}, {dtype, {0, 1}}}, {inputStep(dtype, 0), inputStep(dtype, 1)}}};
    std::vector<Primitive> primitives = unary;
    primitives.insert(primitives.end(), binary.begin(), binary.end());
    for (int index = 0; index < countOf(primitives); ++index) {
        map.outputs.push_back({countOf(map.formula.steps), {dtype, pairs.strides}});
        map.formula.steps.push_back({primitives[index], dtype, {0, index < countOf(unary) ? -1 : 1, -1}});
    }
    const Tensor input = Tensor::fromDoubles(dtype, {count}, values);
    const auto describe = [=](int result, std::int64_t element) {
        const std::string second = result < countOf(unary) ? "" : fmt::format(", {:g}", values[element % count]);
        return fmt::format("{}({:g}{}) in {}", primitiveName(primitives[result]), values[element / count], second,
                           dtypeName(dtype));
    };
    return {std::move(map), {input, input}, pairs, describe};
}

/// Small whole numbers, which add up exactly in any order, with a NaN and both infinities among them.
Tensor matrixWithFaults(std::int64_t rows, std::int64_t columns)
{
    std::vector<double> values(rows * columns);
    for (std::int64_t index = 0; index < std::ssize(values); ++index)
        values[index] = static_cast<double>(index * index % 7 - 2);
    values[columns + 2] = undefined;
    values[3 * columns + 5] = values[4 * columns + 7] = infinite;
    values[4 * columns + 5] = -infinite;
    return Tensor::fromDoubles(DType::Float32, {rows, columns}, values);
}

Trial reductionTrial(Primitive primitive, std::int64_t axis)
{
    const Tensor input = matrixWithFaults(70, 1100);
    Dims sizes = input.sizes().vec();
    sizes[axis] = 1;
    const Formula formula{input.sizes().vec(), {accessOfWhole(input)}, {inputStep(input.dtype(), 0)}};
    const auto describe = [=](int /*result*/, std::int64_t element) {
        return fmt::format("{} of {} {}", primitiveName(primitive), axis == 0 ? "column" : "row", element);
    };
    return {ReduceKernel{primitive, formula, {axis}}, {input}, Layout::rowMajor(input.dtype(), sizes), describe};
}

/// Tiles multiply with `fma`, which a driver need not keep true to NaN and Inf.
Trial productTrial()
{
    constexpr std::int64_t m = 70;
    constexpr std::int64_t n = 45;
    constexpr std::int64_t k = 50;
    const Tensor left = matrixWithFaults(m, k);
    const Tensor right = matrixWithFaults(k, n);
    const auto describe = [](int /*result*/, std::int64_t element) {
        return fmt::format("element [{},{}] of a matrix product", element / n, element % n);
    };
    return {MatMulKernel{{}, m, n, k, accessOfWhole(left), accessOfWhole(right)},
            {left, right},
            Layout::rowMajor(left.dtype(), {m, n}),
            describe};
}

std::vector<Trial> allTrials()
{
    using enum Primitive;
    const std::vector arithmetic{Add, Sub, Mul, Div, Max, Min};
    return {specialValuesTrial(DType::Float32, {Sqrt, Exp, Log, Tanh, Floor}, arithmetic),
            specialValuesTrial(DType::Float64, {Sqrt, Floor}, arithmetic),
            reductionTrial(ReduceSum, 0),
            reductionTrial(ReduceSum, 1),
            reductionTrial(ReduceMax, 1),
            productTrial()};
}

/// Empty if the device leaves such a kernel to its host.
std::vector<std::vector<double>> resultsOn(Device& device, const Trial& trial)
{
    const std::unique_ptr<CompiledKernel> compiled = device.compile(trial.kernel, Precision::Exact);
    if (!compiled)
        return {};
    std::vector<Tensor> tensors;
    for (const Tensor& input : trial.inputs)
        tensors.push_back(device.upload(input));
    for (int result = 0; result < writtenCount(trial.kernel); ++result)
        tensors.emplace_back(trial.result, device.allocate(trial.result.dtype, elementCount(trial.result.sizes)));
    std::vector<Binding> bindings;
    for (const Tensor& tensor : tensors)
        bindings.push_back({tensor.buffer().get(), tensor.offset()});
    compiled->launch(bindings);

    std::vector<std::vector<double>> results;
    for (const Tensor& result : std::span(tensors).subspan(trial.inputs.size()))
        results.push_back(device.download(result).toDoubles());
    return results;
}

bool isAcceptable(double actual, double expected)
{
    if (!std::isfinite(expected))
        return std::isnan(expected) ? std::isnan(actual) : actual == expected;
    // A driver may flush a denormal number to zero.
    return std::abs(actual - expected) <= allowedError * std::abs(expected) + std::numeric_limits<float>::min();
}

/// The sign of a NaN means nothing.
std::string spelled(double value)
{
    return std::isnan(value) ? "nan" : fmt::format("{:g}", value);
}

/// Empty if there is none.
std::string firstWrongResult(Device& device)
{
    for (const Trial& trial : allTrials()) {
        const auto actual = resultsOn(device, trial);
        const auto expected = resultsOn(device.host(), trial);
        for (int result = 0; result < countOf(actual); ++result) {
            const auto [got, wanted] = std::ranges::mismatch(actual[result], expected[result], isAcceptable);
            if (got != actual[result].end()) {
                return fmt::format("{} is {}, and should be {}", trial.describe(result, got - actual[result].begin()),
                                   spelled(*got), spelled(*wanted));
            }
        }
    }
    return {};
}

} // namespace

void requireSoundDriver(Device& device, const std::string& driver)
{
    const DiskCache cache;
    const std::string key = fmt::format("check {} {} {}", checkRevision, shaderCompilerVersion(), driver);
    std::optional<std::string> wrongResult = cache.load(key);
    if (!wrongResult) {
        const DeviceCounters counted = device.counters();
        // An error on the way, such as a lack of memory, may not come again, and so is not kept.
        wrongResult = firstWrongResult(device);
        cache.store(key, *wrongResult);
        device.counters() = counted;
    }
    if (!wrongResult->empty())
        fail("{} computes wrongly: {}", driver, *wrongResult);
}

} // namespace backstep::gpu
