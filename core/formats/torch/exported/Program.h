#pragma once

#include "core/formats/arrays/pickle/Archive.h"
#include "core/formats/torch/aten/Symbol.h"
#include "core/formats/torch/exported/Sizes.h"

/// What `torch.export.save` writes, as plain data.
namespace backstep::exported {

struct FxGraph;

struct FxArgument {
    enum class Kind : std::uint8_t { Constant, Complex, Reference, List, Graph, Unsupported };

    Kind kind = Kind::Constant;
    /// Of a Reference, only the kind: a tensor or a number. Of a Complex, the tuple of its parts.
    aten::Symbol symbol;
    /// What a Reference refers to, or what is Unsupported.
    std::string name;
    std::vector<FxArgument> items;
    std::shared_ptr<const FxGraph> graph;
};

struct FxNode {
    /// "torch.ops.aten.add.Tensor", "torch.ops.higher_order.cond", "_operator.mul"
    std::string target;
    /// The keywords are empty where the target has no schema.
    std::vector<std::pair<std::string, FxArgument>> inputs;
    std::vector<FxArgument> outputs;
    std::string stackTrace;
    std::string moduleStack;
};

struct FxTensor {
    /// Without a dtype where we have none that holds it.
    Type type;
    /// As it was for the sample inputs, if that is known.
    std::optional<Layout> layout;
    /// By axis.
    std::map<int, DynamicSize> dynamicSizes;
};

struct FxGraph {
    std::vector<FxArgument> inputs;
    std::vector<FxArgument> outputs;
    std::vector<FxNode> nodes;
    std::map<std::string, FxTensor> tensors;
};

/// What one input of the outermost graph is.
struct InputRole {
    enum class Kind : std::uint8_t { User, Parameter, Buffer, Constant, Other };

    Kind kind = Kind::Other;
    /// Of what the model holds: "encoder.weight".
    std::string keyPath;
    /// What the model holds, or a user's sample. Tied weights share a buffer.
    Tensor tensor;
    bool requiresGradient = false;
};

struct ExportedProgram {
    FxGraph graph;
    /// One for each input of the graph.
    std::vector<InputRole> roles;
    /// By the symbol of a dynamic size.
    std::map<std::string, SizeRange> ranges;
    /// Python's conditions on the inputs' sizes, without which the graph is not the model's.
    std::vector<std::string> guards;
    /// The model's own.
    std::vector<FxArgument> outputs;
    /// The graph's other outputs: the new contents of buffers and parameters, by key path.
    std::vector<std::pair<std::string, FxArgument>> mutations;
};

/// Checks the shape of everything that it reads, but not that names are defined.
ExportedProgram readProgram(const torch::Archive& archive);

} // namespace backstep::exported
