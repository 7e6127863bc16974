#pragma once

#include "core/ir/Graph.h"

#include <filesystem>

/// Makes and reads the files of ONNX for tests, so that only one of them needs the protobuf headers.
namespace backstep::test {

/// The bytes of a model. `graph` and the functions after it are in ONNX's text syntax; theirs is the domain "local".
std::string onnxBytes(const std::string& graph, int opset = 17);
/// `bytes` with `fields`, in protobuf's text format, merged into it.
std::string withFields(const std::string& bytes, const std::string& fields);

/// A file that holds one TensorProto.
Tensor readOnnxTensor(const std::filesystem::path& path);
/// What one of ONNX's tests expects of its model, with each sequence or optional replaced by its tensors.
std::vector<Tensor> readExpectedOutputs(const std::filesystem::path& model, const std::filesystem::path& data);
/// Whether all inputs and outputs are tensors of NumPy's own bools, integers and floats.
bool hasPlainInterface(const std::filesystem::path& model);

} // namespace backstep::test
