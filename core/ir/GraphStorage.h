#pragma once

#include "core/ir/DebugInfo.h"
#include "core/ir/NameTable.h"
#include "core/ir/Ports.h"

namespace backstep {

/// Owns the parts of a graph, and makes the edits that the public ones are composed of. Internal to core/ir.
struct Graph::Storage {
    Graph* graph = nullptr;
    /// By id; null once destroyed.
    std::vector<std::unique_ptr<Node>> nodes;
    std::vector<std::unique_ptr<Value>> values;
    /// By the id of their param node.
    std::unordered_map<NodeId, std::unique_ptr<Block>> blocks;
    NameTable nodeNames;
    NameTable valueNames;
    DebugInfo debugInfo;

    Node* newNode(std::string_view op, std::string_view name);
    /// Without a name or a node.
    Value* newValue();
    Block* newBlock(Node* owner);
    /// Frees the node and all inside it. Whatever still reads its values reads `missing` afterwards.
    void release(Node* node);
    void release(Value* value);
    void release(Block* block);

    void requireOwn(const Value* value) const;
    /// Puts an unattached node into `block`, as its `index`th.
    void attach(Node* node, Block* block, std::ptrdiff_t index) const;

    /// Sets the inputs of one node, whatever corresponds to them elsewhere.
    static void rewire(Node& user, std::vector<Value*> inputs);
    static void dropUse(Node& user, int position);
    static void renumberOutputs(Node& definer, int first);

    /// The new inputs read `missing`. The new outputs are named after `name`, that of `namedFirst` exactly so.
    void insertPort(Ports ports, int position, std::string_view name = {}, Node* namedFirst = nullptr);
    /// Ports [first, last), or none of them.
    void erasePorts(const Ports& ports, int first, int last);
    static void permutePorts(const Ports& ports, ArrayRef<int> order);
};

} // namespace backstep
