#include "core/base/Error.h"
#include "core/ops/MixedPrecision.h"
#include "core/ops/Operator.h"

#include <array>

namespace backstep {
namespace {

const AttributeSpec* findSpec(const Operator& definition, std::string_view name)
{
    const auto found = std::ranges::find(definition.attributes, name, &AttributeSpec::name);
    return found == definition.attributes.end() ? findPrecisionAttribute(name) : &*found;
}

std::string_view kindOf(const Attribute& attribute)
{
    static constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds{
        "an integer", "a number", "a string", "a list of integers", "a list of numbers", "a tensor"};
    return kinds.at(attribute.index());
}

bool fits(const Attribute& given, const Attribute& expected)
{
    return given.index() == expected.index() ||
           (std::holds_alternative<std::int64_t>(given) && std::holds_alternative<double>(expected));
}

void checkAttributes(const Operator& definition, const Attributes& attributes)
{
    for (const auto& [name, value] : attributes) {
        const AttributeSpec* spec = findSpec(definition, name);
        if (!spec)
            fail("{} has no attribute '{}'", definition.name, name);
        if (!fits(value, spec->value))
            fail("attribute '{}' must be {}, but is {}", name, kindOf(spec->value), kindOf(value));
    }
    for (const AttributeSpec& spec : definition.attributes) {
        if (spec.presence == AttributeSpec::Presence::Required && !attributes.contains(spec.name))
            fail("{} needs the attribute '{}'", definition.name, spec.name);
    }
}

void checkCount(const Operator& definition, const std::vector<Port>& ports, int count, std::string_view noun)
{
    const bool isOpenEnded = !ports.empty() && ports.back().arity == Port::Arity::Variadic;
    if (!isOpenEnded && count > countOf(ports))
        fail("{} has {} {}{}, but the node has {}", definition.name, ports.size(), noun, ports.size() == 1 ? "" : "s",
             count);
}

void checkInputs(const Operator& definition, const std::vector<prim::Expr>& inputs)
{
    const std::vector<Port>& ports = definition.inputs;
    checkCount(definition, ports, countOf(inputs), "input");
    const bool takesComplex =
        definition.takesComplex || definition.kind == OperatorKind::View || definition.kind == OperatorKind::Selection;
    // What follows an optional input may be left out with it.
    const bool isAllOptional = !ports.empty() && ports.front().arity == Port::Arity::Optional;
    for (std::size_t position = 0; position < std::max(isAllOptional ? 0 : ports.size(), inputs.size()); ++position) {
        const Port& port = ports[std::min(position, ports.size() - 1)];
        if (port.arity != Port::Arity::Optional && (position >= inputs.size() || !inputs[position].defined()))
            fail("{} needs its input '{}'", definition.name, port.name);
        const bool holdsComplex =
            position < inputs.size() && inputs[position].defined() && isComplex(inputs[position].dtype());
        if (holdsComplex && !takesComplex && port.role != Port::Role::Type)
            fail("{} does not take complex numbers, but '{}' is {}", definition.name, port.name,
                 formatType(inputs[position].dtype(), inputs[position].sizes()));
    }
}

} // namespace

Call::Call(const Operator& definition, const Attributes& attributes, prim::Trace& trace, std::vector<prim::Expr> inputs,
           int outputCount, prim::Expr randomKey)
    : m_definition(definition),
      m_attributes(attributes),
      m_trace(trace),
      m_inputs(std::move(inputs)),
      m_outputCount(outputCount),
      m_randomKey(randomKey)
{
    checkInputs(definition, m_inputs);
    checkCount(definition, definition.outputs, outputCount, "output");
    checkAttributes(definition, attributes);
    m_inputs.resize(std::max(m_inputs.size(), definition.inputs.size()));
}

Call Call::withInputs(std::vector<prim::Expr> inputs) const
{
    Call changed = *this;
    changed.m_inputs = std::move(inputs);
    return changed;
}

bool Call::hasAttribute(std::string_view name) const
{
    return m_attributes.contains(name);
}

const Attribute& Call::attribute(std::string_view name) const
{
    if (const auto given = m_attributes.find(name); given != m_attributes.end())
        return given->second;
    const AttributeSpec* spec = findSpec(m_definition, name);
    assert(spec);
    return spec->value;
}

std::int64_t Call::integer(std::string_view name) const
{
    return std::get<std::int64_t>(attribute(name));
}

double Call::real(std::string_view name) const
{
    const auto* value = std::get_if<double>(&attribute(name));
    return value ? *value : static_cast<double>(integer(name));
}

const std::string& Call::text(std::string_view name) const
{
    return std::get<std::string>(attribute(name));
}

const Dims& Call::integers(std::string_view name) const
{
    return std::get<Dims>(attribute(name));
}

const Tensor& Call::tensor(std::string_view name) const
{
    const auto& value = std::get<Tensor>(attribute(name));
    if (!value.hasData())
        fail("attribute '{}' holds no data", name);
    return value;
}

DType Call::dtype(std::string_view name) const
{
    const std::optional<DType> parsed = parseDType(text(name));
    if (!parsed)
        fail("attribute '{}' must be a dtype such as float32, int64 or bool, but is '{}'", name, text(name));
    return *parsed;
}

} // namespace backstep
