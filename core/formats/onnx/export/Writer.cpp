#include "core/formats/onnx/export/Writer.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/tensor/Packing.h"

#include <onnx/onnx_pb.h>

namespace backstep::onnx {
namespace {

/// The version that came with opset 21.
constexpr int irVersion = 10;

void writeTensor(const Tensor& tensor, ::onnx::TensorProto& proto)
{
    proto.set_data_type(static_cast<int>(codeOfDType(tensor.dtype())));
    proto.mutable_dims()->Add(tensor.sizes().begin(), tensor.sizes().end());
    proto.set_raw_data(packElements(tensor));
}

void markRole(Role role, ::onnx::TensorProto& proto)
{
    proto.set_doc_string(std::string(roleMarks.at(static_cast<std::size_t>(role))));
}

void writeValue(const ValueDef& value, ::onnx::ValueInfoProto& proto)
{
    proto.set_name(value.name);
    auto* type = proto.mutable_type();
    DType dtype = value.type.dtype.value_or(DType::Float32);
    if (value.type.kind == Type::Kind::List) {
        type = type->mutable_sequence_type()->mutable_elem_type();
        dtype = dtypeInSequence(dtype);
    }
    type->mutable_tensor_type()->set_elem_type(static_cast<int>(codeOfDType(dtype)));
    if (!value.type.shape)
        return;
    auto* shape = type->mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : *value.type.shape) {
        auto* size = shape->add_dim();
        if (!dim.symbol.empty())
            size->set_dim_param(dim.symbol);
        else if (dim.size)
            size->set_dim_value(*dim.size);
    }
}

void writeGraph(const GraphDef& graph, ::onnx::GraphProto& proto);

void writeAttribute(const AttributeDef& attribute, ::onnx::AttributeProto& proto)
{
    using Proto = ::onnx::AttributeProto;
    if (const auto* graph = std::get_if<std::shared_ptr<const GraphDef>>(&attribute)) {
        proto.set_type(Proto::GRAPH);
        writeGraph(**graph, *proto.mutable_g());
        return;
    }
    const Overloaded write{
        [&](std::int64_t value) {
            proto.set_i(value);
            return Proto::INT;
        },
        [&](double value) {
            proto.set_f(static_cast<float>(value));
            return Proto::FLOAT;
        },
        [&](const std::string& value) {
            proto.set_s(value);
            return Proto::STRING;
        },
        [&](const Dims& values) {
            proto.mutable_ints()->Add(values.begin(), values.end());
            return Proto::INTS;
        },
        [&](const std::vector<double>& values) {
            for (const double value : values)
                proto.add_floats(static_cast<float>(value));
            return Proto::FLOATS;
        },
        [&](const Tensor& value) {
            writeTensor(value, *proto.mutable_t());
            if (isFloat(value.dtype()) && value.rank() > 0)
                markRole(Role::Literal, *proto.mutable_t());
            return Proto::TENSOR;
        },
    };
    proto.set_type(std::visit(write, std::get<Attribute>(attribute)));
}

/// A path that begins outside the project tells of the user's machine, so only the file's own name is kept of it.
std::string_view withoutPrivateFolders(std::string_view file)
{
    const bool isPrivate = file.find_first_of("/\\~") == 0 || file.find(':') != std::string_view::npos ||
                           file.find("..") != std::string_view::npos;
    return isPrivate ? file.substr(file.find_last_of("/\\") + 1) : file;
}

void writeNode(const NodeDef& node, ::onnx::NodeProto& proto)
{
    const std::size_t dot = node.op.rfind('.');
    proto.set_op_type(node.op.substr(dot + 1));
    if (dot != std::string::npos)
        proto.set_domain(node.op.substr(0, dot));
    proto.set_name(node.name);
    proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
    if (node.provenance.line > 0)
        proto.set_doc_string(
            fmt::format("File \"{}\", line {}", withoutPrivateFolders(node.provenance.file), node.provenance.line));
    for (const auto& [name, attribute] : node.attributes) {
        auto* written = proto.add_attribute();
        written->set_name(name);
        writeAttribute(attribute, *written);
    }
}

void writeGraph(const GraphDef& graph, ::onnx::GraphProto& proto)
{
    proto.set_name(graph.name);
    for (const ValueDef& input : graph.inputs)
        writeValue(input, *proto.add_input());
    for (const auto& [name, tensor] : graph.initializers) {
        auto* written = proto.add_initializer();
        written->set_name(name);
        writeTensor(tensor, *written);
    }
    for (const NodeDef& node : graph.nodes)
        writeNode(node, *proto.add_node());
    for (const ValueDef& output : graph.outputs)
        writeValue(output, *proto.add_output());
}

template <typename Proto>
void importOpsets(const ModelDef& model, Proto& proto)
{
    proto.add_opset_import()->set_version(model.opset);
    if (model.functions.empty())
        return;
    auto* own = proto.add_opset_import();
    own->set_domain(std::string(exportDomain));
    own->set_version(1);
}

void writeFunction(const GraphDef& body, ::onnx::FunctionProto& proto)
{
    proto.set_name(body.name);
    proto.set_domain(std::string(exportDomain));
    for (const ValueDef& input : body.inputs)
        proto.add_input(input.name);
    for (const NodeDef& node : body.nodes)
        writeNode(node, *proto.add_node());
    for (const ValueDef& output : body.outputs)
        proto.add_output(output.name);
}

} // namespace

std::string writeModel(const ModelDef& model)
{
    ::onnx::ModelProto proto;
    proto.set_ir_version(irVersion);
    proto.set_producer_name("Backstep");
    importOpsets(model, proto);
    writeGraph(model.graph, *proto.mutable_graph());
    for (auto& initializer : *proto.mutable_graph()->mutable_initializer())
        markRole(model.roles.at(initializer.name()), initializer);
    for (const auto& [op, function] : model.functions) {
        auto* written = proto.add_functions();
        writeFunction(function.body, *written);
        for (const auto& [name, example] : function.defaults)
            written->add_attribute(name);
        importOpsets(model, *written);
    }
    if (proto.ByteSizeLong() > static_cast<std::size_t>(std::numeric_limits<int>::max()))
        fail("the model is larger than the 2 GiB that an ONNX file holds");
    return proto.SerializeAsString();
}

} // namespace backstep::onnx
