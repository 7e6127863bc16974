#pragma once

#include "core/formats/tensorflow/Definitions.h"

/// What TensorFlow's names say about a node.
namespace backstep::tensorflow {

/// "dense.lstm.while" for "dense/lstm/while/MatMul", also where lowering to frames has put a prefix before that.
std::string modulePathOf(std::string_view name);
/// Whether a Const of this name is what freezing made of a variable.
bool isNamedAsVariable(std::string_view name);
/// Whether it is one of the weights of Keras whose elements start all equal.
bool isNamedAsKerasWeight(std::string_view name);
/// Whether the first input of this node is the mean or the variance of tf.nn.batch_normalization.
bool readsRunningStatistic(std::string_view name);

} // namespace backstep::tensorflow
