#include "app/commands/Command.h"
#include "app/output/Table.h"
#include "core/formats/OperatorTable.h"
#include "core/ops/Operator.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// "x", "axes?", "inputs..."
std::vector<std::string> spellPorts(const std::vector<Port>& ports)
{
    std::vector<std::string> names;
    for (const Port& port : ports) {
        names.push_back(port.name);
        if (port.arity != Port::Arity::Required)
            names.back() += port.arity == Port::Arity::Optional ? "?" : "...";
    }
    return names;
}

/// "axis=0", "to", "dtype?"
std::string spellAttribute(const AttributeSpec& spec)
{
    if (spec.presence == AttributeSpec::Presence::Defaulted)
        return spec.name + '=' + formatAttribute(spec.value);
    return spec.presence == AttributeSpec::Presence::Optional ? spec.name + '?' : spec.name;
}

Json operatorToJson(const Operator& definition)
{
    Json attributes = Json::array();
    for (const AttributeSpec& spec : definition.attributes) {
        const bool hasDefault = spec.presence == AttributeSpec::Presence::Defaulted;
        attributes.push_back({{"name", spec.name},
                              {"required", spec.presence == AttributeSpec::Presence::Required},
                              {"default", hasDefault ? Json(formatAttribute(spec.value)) : Json()}});
    }
    return {{"name", definition.name},
            {"family", definition.family},
            {"help", definition.help},
            {"inputs", spellPorts(definition.inputs)},
            {"outputs", spellPorts(definition.outputs)},
            {"attributes", attributes},
            {"passes_gradient", definition.passesGradient}};
}

StyledText describeOperator(const Operator& definition)
{
    StyledText text;
    text.add(definition.name, TextStyle::Name)
        .add(fmt::format("({}) -> {}\n", fmt::join(spellPorts(definition.inputs), ", "),
                         fmt::join(spellPorts(definition.outputs), ", ")));
    text.add(fmt::format("    {}{}\n", definition.help, definition.passesGradient ? "" : " Passes no gradient."));
    std::vector<std::string> attributes;
    std::ranges::transform(definition.attributes, std::back_inserter(attributes), spellAttribute);
    if (!attributes.empty())
        text.add("    attributes: ", TextStyle::Muted).add(fmt::format("{}\n", fmt::join(attributes, ", ")));
    return text;
}

class OpsCommand : public Command {
public:
    void declare(Options options) override
    {
        options.positional("NAME", m_name, "An operator or a family, to show in full", Options::Need::Optional);
        options.flag("--markdown", m_isMarkdown, "Write the table of all operators, with what each format supports");
        options.flag("--aten", m_listsAten,
                     "List the operators of PyTorch that a recording computes, and does not replay");
    }

    int run(const Console& console) override
    {
        if (m_isMarkdown || m_listsAten) {
            if (m_isMarkdown && m_listsAten)
                fail("give either --markdown or --aten");
            if (console.isJson() || !m_name.empty())
                fail("{} writes the whole table, and takes neither a NAME nor --json",
                     m_listsAten ? "--aten" : "--markdown");
            Console::print(StyledText().add(m_listsAten ? knownAtenOperators() : operatorTable()));
            return exit_status::Success;
        }
        Json list = Json::array();
        Table table({{"family"}, {"operator"}, {"help"}});
        StyledText details;
        for (const Operator& definition : allOperators()) {
            if (!m_name.empty() && definition.name != m_name && definition.family != m_name)
                continue;
            details.add(list.empty() ? "" : "\n").add(describeOperator(definition));
            table.addRow(
                {{definition.family, TextStyle::Muted}, {definition.name, TextStyle::Name}, {definition.help}});
            list.push_back(operatorToJson(definition));
        }
        if (list.empty())
            fail("there is no operator or family '{}'; `backstep ops` lists them", m_name);
        if (console.isJson())
            Console::printJson({{"ops", list}});
        else
            Console::print(m_name.empty() ? table.toText() : details);
        return exit_status::Success;
    }

private:
    std::string m_name;
    bool m_isMarkdown = false;
    bool m_listsAten = false;
};

} // namespace

std::unique_ptr<Command> createOpsCommand()
{
    return std::make_unique<OpsCommand>();
}

} // namespace backstep
