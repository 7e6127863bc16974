#pragma once

#include "tests/ops/NodeProgram.h"

#include <QString>

#include <functional>

/// The checks that every operator goes through. Each throws an Error that says what differs.
namespace backstep::test {

/// For a `_data` function: the QString column "op", and a row for each operator that has a `compute`.
void addOperatorRows();
/// Runs `check` on each case of the current row's operator, and fails the test if there is none.
void checkEachCase(const std::function<void(const OperatorCase&)>& check);

/// Of the same type, and equal but for rounding, with NaN and Inf in the same places.
void requireRecorded(const Tensor& actual, const Tensor& expected, const std::string& what);
/// A random sample has the type of `like`, and this mean and standard deviation.
void requireMoments(const Tensor& sample, const Tensor& like, std::pair<double, double> moments);

/// Values and gradients are the recorded ones, and NaN and Inf are in the same places.
void checkAgainstRecord(const OperatorCase& use, const std::shared_ptr<Device>& device, NodeProgram::Options options);
/// Transposed, reversed, spaced-out and broadcast inputs give exactly what their row-major copies give.
void checkLayouts(const OperatorCase& use, const std::shared_ptr<Device>& device);
/// In float64, for a smooth case.
void checkAgainstFiniteDifferences(const OperatorCase& use, const std::shared_ptr<Device>& device);
/// For the gradients that PyTorch has no word on, and for random numbers.
void checkDevicesAgree(const OperatorCase& use, const std::shared_ptr<Device>& device,
                       const std::shared_ptr<Device>& reference);

} // namespace backstep::test
