#pragma once

#include "core/formats/importing/Names.h"

namespace backstep::importing {

using Values = std::vector<Value*>;

/// Appends the nodes that one node of the file turns into. They all have its provenance, and are named after it.
class Builder {
public:
    Builder(Block* block, Names& names, std::string owner, Provenance provenance);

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
    /// Equal parts of `whole` along `axis`, one for each name.
    Values split(Value* whole, std::int64_t axis, const std::vector<std::string>& names) const;
    Value* named(Value* value, std::string_view name) const;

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
    Node* append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const;

    Block* m_block;
    Names* m_names;
    std::string m_owner;
    Provenance m_provenance;
};

/// The importer's only use of types: whether a value is a list.
bool isList(const Value* value);
void markAsList(Value* value);

} // namespace backstep::importing
