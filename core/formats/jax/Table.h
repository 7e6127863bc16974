#pragma once

#include "core/formats/jax/Source.h"

namespace backstep::jax {

/// How each of JAX's primitives becomes nodes. The recorder's known_primitives.txt lists the same names.
class Table {
public:
    using Rule = std::function<Values(const Source&)>;

    void add(const std::string& primitive, Rule rule) { m_rules[primitive] = std::move(rule); }
    void add(const std::string& primitive, std::function<Value*(const Source&)> rule);
    /// An elementwise primitive that is our operator `op`.
    void addElementwise(const std::string& primitive, const std::string& op);

    /// Null for a primitive that we do not have.
    const Rule* find(const std::string& primitive) const;

private:
    std::map<std::string, Rule> m_rules;
};

const Table& primitiveTable();

void addControlFlow(Table& table);
void addConversions(Table& table);
void addElementwise(Table& table);
void addIndexing(Table& table);
void addLinearAlgebra(Table& table);
void addProducts(Table& table);
void addRandom(Table& table);
void addReductions(Table& table);
void addShapes(Table& table);
void addWindows(Table& table);

} // namespace backstep::jax
