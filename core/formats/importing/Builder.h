#pragma once

#include "core/formats/importing/Names.h"

namespace backstep::importing {

using Values = std::vector<Value*>;

/// Appends a node, less the absent inputs at the end of `inputs`, and marks its result if that is a list.
Node* appendNode(Block* block, const Provenance& provenance, std::string_view op, Values inputs, Attributes attributes,
                 int outputCount);

/// Appends the nodes that one node of the file turns into. They all have its provenance, and are named after it.
class Builder {
public:
    Builder(Block* block, Names& names, std::string owner, Provenance provenance);
    /// For an importer that has no `Names`. The principal and what is `named` get their names at once, and the rest
    /// keep those that the graph makes up.
    Builder(Block* block, std::string owner, Provenance provenance);

    Block* block() const { return m_block; }
    Value* none() const { return m_block->graph()->none(); }
    Builder in(Block* block) const;
    /// For one of several parts of the owner, such as a direction.
    Builder part(std::string_view role) const;

    /// The node that stands for the owner, and has its name.
    Node* principal(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {},
                    int outputCount = 1) const;
    /// A node named "owner/role", whose result is named "role".
    Value* add(std::string_view role, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}) const;
    /// For a result that users look for by name, whichever importer made it.
    Value* addNamed(std::string_view role, std::string_view op, ArrayRef<Value*> inputs) const;
    /// Equal parts of `whole` along `axis`, one for each name.
    Values split(Value* whole, std::int64_t axis, const std::vector<std::string>& names) const;
    Value* named(Value* value, std::string_view name) const;
    /// Like `named`, but without `Names` the value keeps the name that it has.
    Value* claimed(Value* value, std::string_view name) const;

    Value* constant(std::string_view role, Tensor tensor) const;
    Value* integer(std::string_view role, std::int64_t value) const;
    Value* integers(std::string_view role, const Dims& values) const;
    /// A scalar of the dtype that `like` will have.
    Value* real(std::string_view role, double value, Value* like) const;

    /// The size of `tensor` along `axis`, as a scalar.
    Value* sizeOf(std::string_view role, Value* tensor, std::int64_t axis) const;
    Value* select(std::string_view role, Value* tensor, std::int64_t axis, Value* index) const;
    Value* flip(std::string_view role, Value* tensor, std::int64_t axis) const;

private:
    Node* addNode(std::string_view role, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes,
                  int outputCount) const;

    Block* m_block;
    Names* m_names = nullptr;
    std::string m_owner;
    Provenance m_provenance;
};

/// The importer's only use of types: whether a value is a list.
bool isList(const Value* value);
void markAsList(Value* value);

} // namespace backstep::importing
