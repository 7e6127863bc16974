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

Family& Family::fromHereOn()
{
    m_shared = {};
    m_describesShared = true;
    return *this;
}

Family& Family::declare(std::string_view name, PortNames inputs, const char* help)
{
    Operator& added = m_registry.emplace_back(m_shared);
    added.name = name;
    added.family = m_name;
    added.help = help;
    added.inputs = parsePorts(inputs);
    added.outputs = parsePorts({"y"});
    m_describesShared = false;
    return *this;
}

Family& Family::add(std::string_view name, PortNames inputs, const char* help, Exprs (*compute)(const Call&))
{
    declare(name, inputs, help);
    described().compute = compute;
    return *this;
}

Family& Family::add(std::string_view name, PortNames inputs, const char* help, Expr (*compute)(const Call&))
{
    declare(name, inputs, help);
    described().compute = [compute](const Call& call) { return Exprs{compute(call)}; };
    return *this;
}

Family& Family::add(std::string_view name, const char* help, Expr (*compute)(Expr))
{
    declare(name, {"x"}, help);
    described().compute = [compute](const Call& call) { return Exprs{compute(call.input(0))}; };
    return *this;
}

Family& Family::add(std::string_view name, const char* help, Expr (*compute)(Expr, Expr))
{
    declare(name, {"a", "b"}, help);
    described().compute = [compute](const Call& call) {
        const Exprs operands = promoted(call.inputs());
        return Exprs{compute(operands[0], operands[1])};
    };
    return *this;
}

Family& Family::outputs(PortNames names)
{
    described().outputs = parsePorts(names);
    return *this;
}

Family& Family::attribute(const char* name, Attribute byDefault)
{
    described().attributes.push_back({name, std::move(byDefault)});
    return *this;
}

Family& Family::required(const char* name, Attribute example)
{
    described().attributes.push_back({name, std::move(example), AttributeSpec::Presence::Required});
    return *this;
}

Family& Family::optional(const char* name, Attribute example)
{
    described().attributes.push_back({name, std::move(example), AttributeSpec::Presence::Optional});
    return *this;
}

Family& Family::noGradient()
{
    described().passesGradient = false;
    return *this;
}

Family& Family::stepwise()
{
    described().isStepwise = true;
    return *this;
}

Family& Family::autocastsToHalf()
{
    described().autocast = AutocastPolicy::Half;
    return *this;
}

Family& Family::autocastsToFloat32()
{
    described().autocast = AutocastPolicy::Float32;
    return *this;
}

Family& Family::random()
{
    described().isRandom = true;
    return *this;
}

Family& Family::elementwise()
{
    described().isElementwise = true;
    return *this;
}

Family& Family::takesComplex()
{
    described().takesComplex = true;
    return *this;
}

Family& Family::promotes(Promotion promotion)
{
    described().promotion = promotion;
    return *this;
}

Family& Family::domain(Domain domain)
{
    described().domain = domain;
    return *this;
}

Family& Family::explainedBy(Explainer explain)
{
    described().explain = explain;
    return *this;
}

Family& Family::kind(OperatorKind kind)
{
    described().kind = kind;
    return *this;
}

Family& Family::controlledBy(PortNames names)
{
    for (const char* name : names)
        input(name).role = Port::Role::Control;
    return *this;
}

Family& Family::readsOnlyTypeOf(const char* name)
{
    input(name).role = Port::Role::Type;
    return *this;
}

Port& Family::input(std::string_view name)
{
    std::vector<Port>& ports = described().inputs;
    return ports.at(std::ranges::find(ports, name, &Port::name) - ports.begin());
}

} // namespace backstep::ops
