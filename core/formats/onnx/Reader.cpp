#include "core/formats/onnx/Reader.h"

#include "core/base/Error.h"
#include "core/formats/onnx/Provenances.h"
#include "core/formats/onnx/Roles.h"
#include "core/formats/onnx/Skeleton.h"
#include "core/formats/onnx/Tensors.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

namespace backstep::onnx {
namespace {

// Fields that are newer than the protobuf classes we build against, which keep them as unknown fields.
constexpr int nodeOverloadField = 8;
constexpr int nodeMetadataField = 9;
constexpr int graphMetadataField = 16;
constexpr int functionDefaultsField = 11;
constexpr int functionOverloadField = 13;

std::vector<std::string> newerField(const google::protobuf::UnknownFieldSet& fields, int number)
{
    std::vector<std::string> found;
    for (int index = 0; index < fields.field_count(); ++index) {
        const auto& field = fields.field(index);
        if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
            found.push_back(field.length_delimited());
    }
    return found;
}

bool isOwnDomain(const std::string& domain)
{
    return domain.empty() || domain == "ai.onnx";
}

std::string qualifiedName(const std::string& domain, const std::string& op, const std::vector<std::string>& overload)
{
    std::string name = isOwnDomain(domain) ? op : domain + '.' + op;
    return overload.empty() || overload.front().empty() ? name : name + ':' + overload.front();
}

template <typename Imports>
std::int64_t ownOpset(const Imports& imports, std::int64_t otherwise)
{
    const auto found = std::ranges::find_if(imports, [](const auto& entry) { return isOwnDomain(entry.domain()); });
    return found == imports.end() ? otherwise : found->version();
}

Provenance provenanceOf(const ::onnx::NodeProto& proto)
{
    Provenance provenance{proto.op_type(), modulePathOfNodeName(proto.name())};
    locateInStackTrace(proto.doc_string(), provenance);
    for (const std::string& bytes : newerField(proto.unknown_fields(), nodeMetadataField)) {
        ::onnx::StringStringEntryProto entry;
        if (!entry.ParseFromString(bytes))
            continue;
        if (entry.key() == "pkg.torch.onnx.name_scopes")
            provenance.modulePath = modulePathOfScopes(entry.value());
        else if (entry.key() == "pkg.torch.onnx.stack_trace")
            locateInStackTrace(entry.value(), provenance);
    }
    return provenance;
}

/// What PyTorch's dynamo exporter says of the inputs of the program. Empty for other files.
std::string signatureOfExport(const ::onnx::GraphProto& proto)
{
    for (const std::string& bytes : newerField(proto.unknown_fields(), graphMetadataField)) {
        ::onnx::StringStringEntryProto entry;
        if (entry.ParseFromString(bytes) && entry.key() == "pkg.torch.export.ExportedProgram.graph_signature")
            return entry.value();
    }
    return {};
}

std::vector<Dim> readShape(const ::onnx::TensorShapeProto& proto)
{
    std::vector<Dim> shape;
    for (const auto& dim : proto.dim()) {
        // Some exporters write -1 for a size that they do not know.
        const bool known = dim.has_dim_value() && dim.dim_value() >= 0;
        shape.push_back(known ? Dim{dim.dim_value()} : Dim{std::nullopt, dim.dim_param()});
    }
    return shape;
}

ValueDef readValue(const ::onnx::ValueInfoProto& proto)
{
    ValueDef value{proto.name()};
    const auto& type = proto.type();
    if (type.has_tensor_type()) {
        const auto& tensor = type.tensor_type();
        value.type.kind = Type::Kind::Tensor;
        value.type.dtype = dtypeOfCode(tensor.elem_type());
        if (!value.type.dtype)
            value.unsupportedType = elementTypeName(tensor.elem_type());
        if (tensor.has_shape())
            value.type.shape = readShape(tensor.shape());
    } else if (type.has_sequence_type()) {
        value.unsupportedType = "a sequence";
    } else if (type.has_optional_type()) {
        value.unsupportedType = "an optional";
    } else if (type.value_case() != ::onnx::TypeProto::VALUE_NOT_SET) {
        value.unsupportedType = "a map or a sparse tensor";
    }
    return value;
}

class ModelReader {
public:
    explicit ModelReader(TensorSources sources) : m_sources(std::move(sources)) {}

    ModelDef read(const ::onnx::ModelProto& proto)
    {
        ModelDef model{readGraph(proto.graph()), ownOpset(proto.opset_import(), 0)};
        model.producer = proto.producer_name();
        for (const auto& function : proto.functions()) {
            const auto overload = newerField(function.unknown_fields(), functionOverloadField);
            model.functions[qualifiedName(function.domain(), function.name(), overload)] =
                readFunction(function, model.opset);
        }
        model.roles = std::move(m_roles);
        if (proto.producer_name() == "pytorch")
            separateEqualWeights(model.graph);
        model.roles.merge(rolesByExporter(model.graph, proto.producer_name(), signatureOfExport(proto.graph())));
        return model;
    }

private:
    void noteRole(const std::string& name, const ::onnx::TensorProto& tensor)
    {
        if (const auto* mark = std::ranges::find(roleMarks, tensor.doc_string()); mark != roleMarks.end())
            m_roles[name] = static_cast<Role>(mark - roleMarks.begin());
    }

    GraphDef readGraph(const ::onnx::GraphProto& proto)
    {
        if (++m_depth > nestingLimit)
            fail("subgraphs are nested more than {} deep", nestingLimit);
        if (proto.sparse_initializer_size() > 0)
            fail("the sparse initializer '{}' is not supported", proto.sparse_initializer(0).values().name());
        GraphDef graph{proto.name()};
        for (const auto& input : proto.input())
            graph.inputs.push_back(readValue(input));
        for (const auto& tensor : proto.initializer()) {
            graph.initializers.push_back({tensor.name(), readTensor(tensor, "initializer '" + tensor.name() + "'")});
            noteRole(tensor.name(), tensor);
        }
        std::set<int> unplaced;
        for (const auto& node : proto.node()) {
            graph.nodes.push_back(readNode(node));
            // The older exporter has the scope in the name, and "/Add" is placed in the model itself.
            const bool isNamedByScope = node.name().starts_with('/');
            m_hasScopes |= isNamedByScope;
            if (!isNamedByScope && graph.nodes.back().provenance.modulePath.empty() &&
                newerField(node.unknown_fields(), nodeMetadataField).empty())
                unplaced.insert(countOf(graph.nodes) - 1);
        }
        if (m_hasScopes)
            inferModules(graph.nodes, unplaced);
        for (const auto& output : proto.output())
            graph.outputs.push_back(readValue(output));
        sortNodes(graph);
        --m_depth;
        return graph;
    }

    FunctionDef readFunction(const ::onnx::FunctionProto& proto, std::int64_t modelOpset)
    {
        FunctionDef function{.body = {proto.name()}, .opset = ownOpset(proto.opset_import(), modelOpset)};
        for (const std::string& input : proto.input())
            function.body.inputs.push_back({input});
        for (const auto& node : proto.node())
            function.body.nodes.push_back(readNode(node));
        for (const std::string& output : proto.output())
            function.body.outputs.push_back({output});
        sortNodes(function.body);
        for (const std::string& bytes : newerField(proto.unknown_fields(), functionDefaultsField)) {
            ::onnx::AttributeProto attribute;
            if (!attribute.ParseFromString(bytes))
                fail("an attribute of the function '{}' is damaged", proto.name());
            function.defaults[attribute.name()] = readAttribute(attribute, "function '" + proto.name() + "'");
        }
        return function;
    }

    NodeDef readNode(const ::onnx::NodeProto& proto)
    {
        const auto overload = newerField(proto.unknown_fields(), nodeOverloadField);
        NodeDef node{.op = qualifiedName(proto.domain(), proto.op_type(), overload),
                     .name = proto.name(),
                     .inputs = {proto.input().begin(), proto.input().end()},
                     .outputs = {proto.output().begin(), proto.output().end()},
                     .provenance = provenanceOf(proto)};
        m_hasScopes = m_hasScopes || !newerField(proto.unknown_fields(), nodeMetadataField).empty();
        for (const auto& attribute : proto.attribute()) {
            node.attributes[attribute.name()] = readAttribute(attribute, describe(node));
            if (attribute.has_t() && !node.outputs.empty())
                noteRole(node.outputs.front(), attribute.t());
        }
        return node;
    }

    AttributeDef readAttribute(const ::onnx::AttributeProto& proto, const std::string& owner)
    {
        using Proto = ::onnx::AttributeProto;
        if (!proto.ref_attr_name().empty())
            return AttributeReference{proto.ref_attr_name()};
        switch (proto.type()) {
        case Proto::INT: return Attribute(proto.i());
        case Proto::FLOAT: return Attribute(static_cast<double>(proto.f()));
        case Proto::STRING: return Attribute(proto.s());
        case Proto::TENSOR: return Attribute(readTensor(proto.t(), owner));
        case Proto::INTS: return Attribute(Dims(proto.ints().begin(), proto.ints().end()));
        case Proto::FLOATS: return Attribute(std::vector<double>(proto.floats().begin(), proto.floats().end()));
        case Proto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
        case Proto::GRAPH: return std::make_shared<const GraphDef>(readGraph(proto.g()));
        default: return UnreadAttribute{Proto::AttributeType_Name(proto.type())};
        }
    }

    Tensor readTensor(const ::onnx::TensorProto& proto, const std::string& owner)
    {
        try {
            return decodeTensor(proto, m_sources);
        } catch (const Error& error) {
            fail("{}: {}", owner, error.what());
        }
    }

    TensorSources m_sources;
    std::map<std::string, Role, std::less<>> m_roles;
    int m_depth = 0;
    /// Whether nodes say which module they are in, by name or in metadata.
    bool m_hasScopes = false;
};

} // namespace

ModelDef readModel(const Bytes& bytes, const std::filesystem::path& path)
{
    constexpr std::string_view notWhole = "not a whole ONNX model: it is damaged, cut short, or of another format";
    if (bytes.size() > static_cast<std::size_t>(std::numeric_limits<int>::max()))
        fail("an ONNX file cannot be larger than 2 GiB; export it with external data");
    std::optional<Skeleton> skeleton = skeletonOf(bytes);
    if (!skeleton)
        fail("{}", notWhole);
    const std::string_view message = skeleton->message.view();
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(message.data()),
                                                  countOf(message));
    // Well past our own limit, so that a file which is only too deep is told so.
    stream.SetRecursionLimit(20 * nestingLimit);
    ::onnx::ModelProto proto;
    if (!proto.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() || !proto.has_graph())
        fail("{}", notWhole);
    if (proto.opset_import_size() == 0)
        fail("the model names no opset, so it may be cut short");
    return ModelReader({ExternalData(path), std::move(skeleton->elements)}).read(proto);
}

} // namespace backstep::onnx
