#include "core/ops/Family.h"

#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

std::vector<Port> parsePorts(PortNames names)
{
    std::vector<Port> ports;
    for (const std::string_view name : names) {
        Port& port = ports.emplace_back(Port{std::string(name.substr(0, name.find_first_of("?.")))});
        if (name.ends_with('?'))
            port.arity = Port::Arity::Optional;
        else if (name.ends_with("..."))
            port.arity = Port::Arity::Variadic;
    }
    return ports;
}

} // namespace

Family& Family::declare(std::string_view name, PortNames inputs, const char* help)
{
    m_registry.push_back({std::string(name), m_name, help, parsePorts(inputs), parsePorts({"y"})});
    return *this;
}

Family& Family::add(std::string_view name, PortNames inputs, const char* help, Exprs (*compute)(const Call&))
{
    declare(name, inputs, help);
    m_registry.back().compute = compute;
    return *this;
}

Family& Family::add(std::string_view name, PortNames inputs, const char* help, Expr (*compute)(const Call&))
{
    declare(name, inputs, help);
    m_registry.back().compute = [compute](const Call& call) { return Exprs{compute(call)}; };
    return *this;
}

Family& Family::add(std::string_view name, const char* help, Expr (*compute)(Expr))
{
    declare(name, {"x"}, help);
    m_registry.back().compute = [compute](const Call& call) { return Exprs{compute(call.input(0))}; };
    return *this;
}

Family& Family::add(std::string_view name, const char* help, Expr (*compute)(Expr, Expr))
{
    declare(name, {"a", "b"}, help);
    m_registry.back().compute = [compute](const Call& call) {
        const Exprs operands = promoted(call.inputs());
        return Exprs{compute(operands[0], operands[1])};
    };
    return *this;
}

Family& Family::outputs(PortNames names)
{
    m_registry.back().outputs = parsePorts(names);
    return *this;
}

Family& Family::attribute(const char* name, Attribute byDefault)
{
    m_registry.back().attributes.push_back({name, std::move(byDefault)});
    return *this;
}

Family& Family::required(const char* name, Attribute example)
{
    m_registry.back().attributes.push_back({name, std::move(example), AttributeSpec::Presence::Required});
    return *this;
}

Family& Family::optional(const char* name, Attribute example)
{
    m_registry.back().attributes.push_back({name, std::move(example), AttributeSpec::Presence::Optional});
    return *this;
}

Family& Family::noGradient()
{
    m_registry.back().passesGradient = false;
    return *this;
}

Family& Family::stepwise()
{
    m_registry.back().isStepwise = true;
    return *this;
}

Family& Family::autocastsToHalf()
{
    m_registry.back().autocast = AutocastPolicy::Half;
    return *this;
}

Family& Family::autocastsToFloat32()
{
    m_registry.back().autocast = AutocastPolicy::Float32;
    return *this;
}

Family& Family::random()
{
    m_registry.back().isRandom = true;
    return *this;
}

} // namespace backstep::ops
