#include "core/formats/jax/Table.h"

namespace backstep::jax {

void Table::add(const std::string& primitive, std::function<Value*(const Source&)> rule)
{
    m_rules[primitive] = [single = std::move(rule)](const Source& jax) { return Values{single(jax)}; };
}

void Table::addElementwise(const std::string& primitive, const std::string& op)
{
    add(primitive, [op](const Source& jax) { return jax.inItsConvention(op, jax.broadcastingInputs()); });
}

const Table::Rule* Table::find(const std::string& primitive) const
{
    const auto found = m_rules.find(primitive);
    return found == m_rules.end() ? nullptr : &found->second;
}

const Table& primitiveTable()
{
    static const Table table = [] {
        Table rules;
        for (const auto addFamily : {addControlFlow, addConversions, addElementwise, addIndexing, addLinearAlgebra,
                                     addProducts, addRandom, addReductions, addShapes, addWindows})
            addFamily(rules);
        return rules;
    }();
    return table;
}

} // namespace backstep::jax
