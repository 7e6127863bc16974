#pragma once

#include "core/base/Limits.h"
#include "core/ir/Graph.h"

/// A GraphDef in plain structures. Its texts and tensors are views of the file's bytes.
namespace backstep::tensorflow {

/// Values of TensorFlow's DataType that stand for no numbers.
inline constexpr std::int64_t resourceType = 20;
inline constexpr std::int64_t variantType = 21;

/// How deep loops, branches and calls may nest.
inline constexpr int nestingLimit = limits::subgraphNesting;

/// An attribute. One that is no list has one entry, among those of its kind.
struct AttributeDef {
    /// Strings, and the names of functions.
    std::vector<std::string_view> texts;
    /// Flags too.
    Dims integers;
    std::vector<double> reals;
    Dims types;
    /// Encoded messages: see `decodeShape` and `decodeTensor`.
    std::optional<std::string_view> shape;
    std::optional<std::string_view> tensor;
};

/// One output of a node of the same graph or function.
struct Ref {
    int node = 0;
    int output = 0;

    auto operator<=>(const Ref&) const = default;
};

struct Body;

struct NodeDef {
    /// Its place in the file's graph or function. Rebuilt loops and branches come after the last.
    int id = 0;
    std::string name;
    std::string_view op;
    std::vector<Ref> inputs;
    /// The nodes that it only waits for.
    std::vector<int> controls;
    std::map<std::string_view, AttributeDef> attributes;
    /// One more than the last output that is read.
    int readCount = 0;
    /// Of a rebuilt loop or branch, in place of functions: its blocks, and what the file calls its results.
    std::vector<std::shared_ptr<const Body>> bodies;
    std::vector<std::string> resultNames;
};

/// The file's graph or one of its functions. As it is read, `nodes` are by id and may form cycles. Once it is
/// structured they are in order, and may read nodes of the bodies around.
struct Body {
    /// The ids of the nodes that stand for them.
    std::vector<int> arguments;
    std::vector<NodeDef> nodes;
    std::vector<Ref> results;
};

/// A variable, and what it holds after a run.
struct Assignment {
    Ref variable;
    Ref next;
};

/// How a SavedModel's graph is called.
struct Signature {
    struct Output {
        std::string name;
        Ref value;
    };

    std::vector<Ref> inputs;
    std::vector<Output> outputs;
    /// By the ids of their nodes.
    std::map<int, Stored> variables;
    std::vector<Assignment> assignments;
};

struct GraphDef {
    /// Without results, which the format does not mark.
    Body main;
    std::map<std::string_view, Body> functions;
    /// The functions that stand in for gradients, by the `_gradient_op_type` of the nodes that they are for.
    std::map<std::string_view, std::string_view> gradients;
    /// A frozen graph has none.
    std::optional<Signature> signature;
};

inline bool declaresVariable(const NodeDef& node)
{
    return node.op == "VariableV2" || node.op == "Variable" || node.op == "VarHandleOp";
}

/// A use of an operator that we cannot express. The message, which may be empty, says how it differs: "with float16".
class Unsupported : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// "a/b" for "a/b/c", and nothing for "c".
inline std::string_view scopeOf(std::string_view name)
{
    const std::size_t slash = name.rfind('/');
    return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

} // namespace backstep::tensorflow
