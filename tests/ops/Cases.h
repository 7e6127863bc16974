#pragma once

#include "core/ir/Attributes.h"

namespace backstep::test {

/// An undefined one stands for an input that is left out, or a gradient that is not known.
using Tensors = std::vector<Tensor>;

/// One use of an operator, with what others say it gives. tests/ops/record/record.py writes them.
struct OperatorCase {
    std::string op;
    Tensors inputs;
    Attributes attributes;
    Tensors outputs;
    /// By input, from PyTorch. None where it has no equal.
    Tensors gradients;
    /// Away from kinks, so that finite differences hold.
    bool isSmooth = false;
    /// A factor on the gradient that arrives at the outputs.
    double upstream = 1;
    /// For a random result, in place of its elements: the mean and the standard deviation.
    std::optional<std::pair<double, double>> moments;
    std::string file;
    int line = 0;
};

/// Of every tests/data/operators*.jsonl.
const std::vector<OperatorCase>& recordedCases();
/// "f32[2,1] 0.5 nan". One value stands for all.
Tensor parseTensor(const std::string& text);

} // namespace backstep::test
