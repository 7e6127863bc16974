#include "tests/formats/OnnxFiles.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/onnx/Tensors.h"

#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>
#include <onnx/onnx-data_pb.h>

namespace backstep::test {
namespace {

template <typename Proto>
Proto readMessage(const std::filesystem::path& path)
{
    Proto proto;
    if (!proto.ParseFromString(readFile(path)))
        throw std::logic_error(path.string() + " is no " + proto.GetTypeName());
    return proto;
}

Tensor decodeAlone(const ::onnx::TensorProto& proto)
{
    onnx::TensorSources none{onnx::ExternalData({})};
    return onnx::decodeTensor(proto, none);
}

} // namespace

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
    return decodeAlone(readMessage<::onnx::TensorProto>(path));
}

std::vector<Tensor> readExpectedOutputs(const std::filesystem::path& model, const std::filesystem::path& data)
{
    const auto graph = readMessage<::onnx::ModelProto>(model).graph();
    std::vector<Tensor> tensors;
    for (int index = 0; index < graph.output_size(); ++index) {
        const auto path = data / fmt::format("output_{}.pb", index);
        const auto& type = graph.output(index).type();
        if (type.has_tensor_type()) {
            tensors.push_back(readOnnxTensor(path));
            continue;
        }
        const auto sequence = type.has_sequence_type() ? readMessage<::onnx::SequenceProto>(path)
                                                       : readMessage<::onnx::OptionalProto>(path).sequence_value();
        for (const auto& element : sequence.tensor_values())
            tensors.push_back(decodeAlone(element));
    }
    return tensors;
}

bool hasPlainInterface(const std::filesystem::path& model)
{
    const auto isPlain = [](const ::onnx::ValueInfoProto& value) {
        const int code = value.type().tensor_type().elem_type();
        return code > 0 && code <= ::onnx::TensorProto::UINT64 && code != ::onnx::TensorProto::STRING;
    };
    const auto graph = readMessage<::onnx::ModelProto>(model).graph();
    return std::ranges::all_of(graph.input(), isPlain) && std::ranges::all_of(graph.output(), isPlain);
}

} // namespace backstep::test
