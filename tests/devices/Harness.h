#pragma once

#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// The device of a row from `addDeviceRows`.
Device& rowDevice();

Access accessTo(const Tensor& tensor);
ScalarOp inputStep(DType dtype, int input);
/// Steps that read each input, and nothing more.
Formula formulaOver(const std::vector<Tensor>& inputs);

/// Compiles exactly and launches once, on the tensors where they are.
void launch(Device& device, const Kernel& kernel, const std::vector<Tensor>& bindings);
/// Uploads the inputs, launches with a row-major result after them, checks for faults, and downloads it.
Tensor compute(Device& device, const Kernel& kernel, std::vector<Tensor> inputs, DType dtype, const Dims& sizes);
/// The formula's last step.
MapKernel mapOf(const Formula& formula);
Tensor evaluate(Device& device, const Formula& formula, const std::vector<Tensor>& inputs);
Tensor applyPrimitive(Device& device, Primitive primitive, DType result, const std::vector<Tensor>& operands);
Tensor reduce(Device& device, Primitive primitive, const Tensor& input, const Dims& axes);

template <typename T>
Tensor tensorOf(const std::vector<T>& values)
{
    Tensor tensor = Tensor::uninitialized(dtypeOf<T>(), {std::ssize(values)});
    std::ranges::copy(values, tensor.writable<T>().begin());
    return tensor;
}

/// Seeded by its arguments.
Tensor randomReals(DType dtype, const Dims& sizes, double low = -1, double high = 1);
/// In [low, high]. Small ones add up exactly in any order and any dtype.
Tensor randomIntegers(DType dtype, const Dims& sizes, int low = -3, int high = 3);
/// The same elements: row-major, column-major, and backwards with gaps.
std::vector<Tensor> inSeveralLayouts(const Tensor& tensor);

/// Empty if every element is within `tolerance`, relatively. NaN, Inf and integers must match. Zeros
/// must match in sign only if `signedZeros`. A denormal may have been flushed.
QString differences(const Tensor& actual, const Tensor& expected, double tolerance = 0, bool signedZeros = false);

} // namespace backstep::test

#define VERIFY_MATCH(...)                                                                                              \
    do {                                                                                                               \
        const QString found = backstep::test::differences(__VA_ARGS__);                                                \
        QVERIFY2(found.isEmpty(), qPrintable(found));                                                                  \
    } while (false)
