#pragma once

#include "core/base/Limits.h"
#include "core/ir/Graph.h"

#include <array>

/// An ONNX file in plain structures, so that only its reader needs the protobuf headers.
namespace backstep::onnx {

struct GraphDef;

/// In a function's body: the attribute of this name on the calling node.
struct AttributeReference {
    std::string name;
};

/// Of a kind that no operator of ours takes, such as a sparse tensor.
struct UnreadAttribute {
    std::string kind;
};

using AttributeDef = std::variant<Attribute, std::vector<std::string>, std::shared_ptr<const GraphDef>,
                                  AttributeReference, UnreadAttribute>;
using AttributeDefs = std::map<std::string, AttributeDef, std::less<>>;

struct NodeDef {
    /// With its domain, unless that is ONNX's own: "Gemm", "com.microsoft.Attention".
    std::string op;
    std::string name;
    /// An empty name leaves an optional one out.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    AttributeDefs attributes;
    Provenance provenance;
};

struct ValueDef {
    std::string name;
    Type type;
    /// The declared type, if it is one that we do not have: "float16".
    std::string unsupportedType;
};

struct GraphDef {
    std::string name;
    std::vector<ValueDef> inputs;
    NamedTensors initializers;
    /// Each after those whose results it reads or captures.
    std::vector<NodeDef> nodes;
    std::vector<ValueDef> outputs;
};

struct FunctionDef {
    GraphDef body;
    AttributeDefs defaults;
    std::int64_t opset = 0;
};

/// What a stored tensor was in the graph that Backstep exported, which ONNX has no way to say.
enum class Role : std::uint8_t { Literal, Default, Example, Parameter, FrozenParameter };
/// By `Role`: the `doc_string` that marks it.
inline constexpr std::array<std::string_view, 5> roleMarks{"Backstep: literal", "Backstep: default of an input",
                                                           "Backstep: example of an input", "Backstep: parameter",
                                                           "Backstep: frozen parameter"};
/// Of the functions in an exported file.
inline constexpr std::string_view exportDomain = "backstep";
/// With the number of its inputs, the name of the function that stands for a `raise`.
inline constexpr std::string_view raiseFunctionStem = "RaiseWhere";

struct ModelDef {
    GraphDef graph;
    /// Of ONNX's own domain.
    std::int64_t opset = 0;
    /// By `NodeDef::op`.
    std::map<std::string, FunctionDef, std::less<>> functions;
    /// By the name of an initializer of the main graph, or of the result of a Constant.
    std::map<std::string, Role, std::less<>> roles;
    /// The program that wrote the file.
    std::string producer;
};

/// How deep subgraphs and function calls may nest.
inline constexpr int nestingLimit = limits::subgraphNesting;

/// The subgraphs among the attributes of `node`.
std::vector<const GraphDef*> subgraphsOf(const NodeDef& node);
/// "node '/fc/Gemm' (Gemm)", for messages.
std::string describe(const NodeDef& node);
/// Orders the nodes, keeping the file's order where it is valid. Fails on a cycle or a name defined twice.
void sortNodes(GraphDef& graph);

} // namespace backstep::onnx
