#pragma once

#include "core/ir/Attributes.h"
#include "core/ir/Type.h"

#include <functional>
#include <memory>

namespace backstep {

class Block;
class Graph;
class Node;
struct DebugInfo;
struct StackFrame;

/// Ids are never reused within a graph, and a clone of a graph keeps them.
using NodeId = int;
using ValueId = int;

/// The operators that the graph's own structure depends on. The others are known by name alone.
namespace op {
/// Inputs: the initial carried values. Block 0, the predicate, maps the carried values to one boolean
/// scalar; block 1, the body, maps them to their successors. Outputs: the final carried values.
inline constexpr std::string_view While = "while";
/// Input: a boolean of one element. Blocks 0 (then) and 1 (else) take nothing and give the outputs.
inline constexpr std::string_view If = "if";
/// A named block: the inputs go in, and its outputs come out.
inline constexpr std::string_view Call = "call";
/// Block 0 maps the inputs to the outputs. Block 1 runs in the backward pass, in place of the derivative of block 0.
inline constexpr std::string_view CustomGradient = "custom_gradient";
/// A literal, in the tensor attribute "value".
inline constexpr std::string_view Constant = "constant";
} // namespace op

struct Use {
    Node* user = nullptr;
    int position = 0;

    bool operator==(const Use&) const = default;
};

/// What a graph's input holds when the user gives nothing.
struct Stored {
    /// On the host.
    Tensor tensor;
    /// A weight, named by key path, as opposed to an input with a default.
    bool isParameter = false;
    bool isFrozen = false;
};

/// Where a node came from. Any of it may be empty.
struct Provenance {
    /// The operator's name in the source format: "Gemm".
    std::string sourceOp;
    /// "encoder.layers.3"
    std::string modulePath;
    std::string file;
    int line = 0;
    /// The innermost frame of the source program's stack, where the file has one.
    std::shared_ptr<const StackFrame> stack;

    /// "model.py:12", or nothing.
    std::string location() const;

    bool operator==(const Provenance& other) const;
};

class Value {
public:
    ValueId id() const { return m_id; }
    /// Unique among the graph's values, and never empty.
    const std::string& name() const { return m_name; }
    /// A name that is taken, or all digits, is changed to fit.
    void setName(std::string_view name);
    /// Keeps a name of digits, and takes one from a value that did not import it, since users look
    /// values up as their file spells them.
    void setImportedName(std::string_view name);

    /// As declared. The shapes for given inputs come from `inferTypes`.
    const Type& type() const { return m_type; }
    void setType(Type type) { m_type = std::move(type); }

    /// The defining node, which is the hidden param node for a block's input.
    /// Null for `Graph::missing` and `Graph::none`.
    Node* node() const { return m_node; }
    /// Among the outputs of `node`.
    int position() const { return m_position; }
    bool isBlockInput() const;
    bool isMissing() const;
    bool isNone() const;
    /// The tensor of a `constant`, else null.
    const Tensor* literal() const;

    const std::vector<Use>& uses() const { return m_uses; }
    void replaceAllUsesWith(Value* other);

    /// Only inputs of the root block have one.
    const std::optional<Stored>& stored() const { return m_stored; }
    void setStored(std::optional<Stored> stored) { m_stored = std::move(stored); }
    bool isParameter() const { return m_stored && m_stored->isParameter; }
    bool isFrozen() const { return m_stored && m_stored->isFrozen; }

private:
    friend class Block;
    friend class Graph;
    friend class Node;

    Graph* m_graph = nullptr;
    ValueId m_id = 0;
    std::string m_name;
    Type m_type;
    Node* m_node = nullptr;
    int m_position = 0;
    std::vector<Use> m_uses;
    std::optional<Stored> m_stored;
};

class Node {
public:
    NodeId id() const { return m_id; }
    const std::string& op() const { return m_op; }
    /// Unique among the graph's nodes, and never empty.
    const std::string& name() const { return m_name; }
    void setName(std::string_view name);
    const Provenance& provenance() const { return m_provenance; }
    void setProvenance(Provenance provenance) { m_provenance = std::move(provenance); }
    const Attributes& attributes() const { return m_attributes; }
    void setAttribute(std::string_view name, Attribute value);
    void removeAttribute(std::string_view name);

    Graph* graph() const { return m_graph; }
    /// Null while the node is unattached.
    Block* block() const { return m_block; }

    /// Never null: see `Graph::missing` and `Graph::none`.
    const std::vector<Value*>& inputs() const { return m_inputs; }
    const std::vector<Value*>& outputs() const { return m_outputs; }
    const std::vector<Block*>& blocks() const { return m_blocks; }
    Value* input(int position) const { return m_inputs.at(position); }
    Value* output(int position = 0) const { return m_outputs.at(position); }

    void addInput(Value* value);
    void replaceInput(int position, Value* value);
    void eraseInput(int position);
    /// `replaceInput` for an editor: re-sorts the block as needed, and refuses a cycle or a value out of scope.
    void connect(int position, Value* value);
    Value* addOutput(std::string_view name = {});
    /// Refused while the output has uses.
    void eraseOutput(int position);

    /// Places this unattached node.
    void insertBefore(Node* other);
    void insertAfter(Node* other);
    /// Takes it out of its block, with its id and its wires, to be placed again.
    void detach();
    /// Refused while an output has uses.
    void destroy();

private:
    friend class Block;
    friend class Graph;
    friend class Value;

    Graph* m_graph = nullptr;
    Block* m_block = nullptr;
    NodeId m_id = 0;
    std::string m_op;
    std::string m_name;
    Provenance m_provenance;
    Attributes m_attributes;
    std::vector<Value*> m_inputs;
    std::vector<Value*> m_outputs;
    std::vector<Block*> m_blocks;
};

/// Shared by all who asked the block for it, and emptied when the block is destroyed.
struct BlockHandle {
    Block* block = nullptr;
};

/// An ordered list of nodes between a hidden param node, whose outputs are the block's inputs, and
/// a hidden return node, whose inputs are its outputs.
///
/// A change of signature also changes the owning node and its other blocks, or is refused whole.
/// What it adds there is wired to `Graph::missing`. So `addInput` on a loop's body adds a carried
/// value, to be completed with `Node::replaceInput` and `replaceOutput`; and `registerOutput` on
/// one branch of an `if` adds a result, to be completed with `replaceOutput` on the other.
class Block {
public:
    Graph* graph() const { return m_graph; }
    /// Null for the root.
    Node* owner() const { return m_owner; }
    const std::vector<Node*>& nodes() const { return m_nodes; }
    Node* paramNode() const { return m_param; }
    Node* returnNode() const { return m_return; }
    const std::vector<Value*>& inputs() const { return m_param->outputs(); }
    const std::vector<Value*>& outputs() const { return m_return->inputs(); }

    Value* addInput(std::string_view name = {});
    Value* insertInput(int position, std::string_view name = {});
    void eraseInput(int position);
    void removeAllInputs();
    /// new[i] = old[order[i]]
    void permuteInputs(ArrayRef<int> order);

    int registerOutput(Value* value);
    int insertOutput(int position, Value* value);
    void replaceOutput(int position, Value* value);
    void eraseOutput(int position);
    void removeAllOutputs();
    void permuteOutputs(ArrayRef<int> order);

    Node* appendNode(Node* node);
    Node* prependNode(Node* node);
    /// `Graph::create` and `appendNode` in one.
    Node* append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}, int outputCount = 1);

    /// Appends copies of the inputs, nodes and outputs of `source`. `captured` resolves what it reads from outside.
    void cloneFrom(const Block& source, const std::function<Value*(Value*)>& captured);
    void remapTypes(const std::function<Type(const Type&)>& retype);
    void clear();
    std::shared_ptr<BlockHandle> wrap();

private:
    friend class Graph;
    friend class Node;

    Graph* m_graph = nullptr;
    Node* m_owner = nullptr;
    Node* m_param = nullptr;
    Node* m_return = nullptr;
    std::vector<Node*> m_nodes;
    std::shared_ptr<BlockHandle> m_handle;
};

/// A program in SSA form. It owns its blocks, nodes and values, and holds no state of a run.
/// The root block's inputs are the model's inputs and parameters.
class Graph {
public:
    explicit Graph(std::string name = {});
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    /// With the same ids and names.
    std::unique_ptr<Graph> clone() const;

    const std::string& name() const { return m_name; }
    void setName(std::string name) { m_name = std::move(name); }
    Block* root() const { return m_root; }
    /// The texts of the files that `Provenance` points into, by name, where the model has them.
    const std::map<std::string, std::string>& sources() const { return m_sources; }
    void setSource(const std::string& file, std::string text) { m_sources[file] = std::move(text); }
    const DebugInfo& debugInfo() const;
    DebugInfo& debugInfo();

    /// Stands for an input that is not wired yet.
    Value* missing() const { return m_missing; }
    /// Stands for an optional input that is left out.
    Value* none() const { return m_none; }

    /// An unattached node. `while`, `if` and `call` come with their blocks and matching signatures,
    /// every block output `missing`; a `while` has an output per input, whatever `outputCount` says.
    Node* create(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}, int outputCount = 1);

    // Null where there is none.
    Node* node(NodeId id) const;
    Value* value(ValueId id) const;
    Node* findNode(std::string_view name) const;
    Value* findValue(std::string_view name) const;
    /// Every id is below these.
    int nodeIdLimit() const;
    int valueIdLimit() const;

private:
    friend class Block;
    friend class Node;
    friend class Value;

    struct Storage;

    std::string m_name;
    std::map<std::string, std::string> m_sources;
    std::unique_ptr<Storage> m_storage;
    Block* m_root = nullptr;
    Value* m_missing = nullptr;
    Value* m_none = nullptr;
};

/// Visits the nodes of `block` and of the blocks nested in it, each owner before its contents.
void forEachNode(const Block& block, const std::function<void(Node&)>& visit);
/// What the blocks of `node` read from outside it, in order of first use.
std::vector<Value*> capturesOf(const Node& node);

} // namespace backstep
