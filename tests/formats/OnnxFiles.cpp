#include "tests/formats/OnnxFiles.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/onnx/Tensors.h"

#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>

namespace backstep::test {

std::string onnxBytes(const std::string& graph, int opset)
{
    const std::string text = fmt::format(R"(<ir_version: 8, opset_import: ["": {}, "local": 1]> {})", opset, graph);
    ::onnx::ModelProto model;
    if (const auto status = ::onnx::OnnxParser::Parse(model, text.c_str()); !status.IsOK())
        throw std::logic_error(status.ErrorMessage());
    return model.SerializeAsString();
}

std::string withFields(const std::string& bytes, const std::string& fields)
{
    ::onnx::ModelProto added;
    if (!google::protobuf::TextFormat::ParseFromString(fields, &added))
        throw std::logic_error("not a ModelProto: " + fields);
    // Protobuf merges messages that follow each other.
    return bytes + added.SerializeAsString();
}

Tensor readOnnxTensor(const std::filesystem::path& path)
{
    ::onnx::TensorProto proto;
    if (!proto.ParseFromString(readFile(path)))
        throw std::logic_error("not a TensorProto: " + path.string());
    return onnx::decodeTensor(proto, path.parent_path());
}

} // namespace backstep::test
