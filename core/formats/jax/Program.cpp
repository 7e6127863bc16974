#include "core/formats/jax/Program.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

namespace backstep::jax {
namespace {

using recorded::fieldOf;
using recorded::itemsOf;
using recorded::Json;

class EquationReader {
public:
    explicit EquationReader(const recorded::Header& header) : m_header(header) {}

    int value(const Json& json) const { return recorded::indexOf(json, m_header.values.size(), "value"); }

    Equation equation(const Json& json, int depth) const
    {
        if (depth > limits::subgraphNesting)
            fail("its blocks nest more than {} deep", limits::subgraphNesting);
        Equation read{
            .primitive = json.at("primitive"),
            .name = json.value("name", ""),
            .operands = values(json.at("in")),
            .results = values(json.at("out")),
            .site = {.place = recorded::optionalIndexOf(fieldOf(json, "place"), m_header.places.size(), "place"),
                     .module =
                         recorded::optionalIndexOf(fieldOf(json, "module"), m_header.modulePaths.size(), "module")},
            .settings = fieldOf(json, "settings"),
            .parts = equations(json, depth + 1)};
        for (const Json& block : itemsOf(fieldOf(json, "blocks")))
            read.blocks.push_back({values(block.at("in")), equations(block, depth + 1),
                                   optionalIndices(block.at("out"), m_header.values.size(), "value")});
        if (json.contains("results")) {
            const Json& gradients = fieldOf(json, "gradients");
            read.replayed = {tensors(json.at("operands")), tensors(json.at("results")),
                             tensors(fieldOf(gradients, "out")), tensors(fieldOf(gradients, "in"))};
        }
        return read;
    }

private:
    static std::vector<int> optionalIndices(const Json& list, std::size_t count, std::string_view table)
    {
        std::vector<int> indices;
        for (const Json& item : itemsOf(list))
            indices.push_back(recorded::optionalIndexOf(item, count, table));
        return indices;
    }

    std::vector<int> tensors(const Json& list) const
    {
        return optionalIndices(list, m_header.tensors.size(), "stored tensor");
    }

    std::vector<int> values(const Json& list) const
    {
        std::vector<int> indices;
        for (const Json& item : itemsOf(list))
            indices.push_back(value(item));
        return indices;
    }

    std::vector<Equation> equations(const Json& owner, int depth) const
    {
        std::vector<Equation> read;
        for (const Json& item : itemsOf(fieldOf(owner, "equations")))
            read.push_back(equation(item, depth));
        return read;
    }

    const recorded::Header& m_header;
};

void readResults(const Json& header, Program& program)
{
    const EquationReader reader(program.header);
    for (const Json& entry : itemsOf(header.at("outputs")))
        program.outputs.emplace_back(reader.value(entry.at(0)), entry.at(1));
    for (const Json& entry : itemsOf(fieldOf(header, "variables")))
        program.variables[reader.value(entry.at(0))] = entry.at(1);
    for (const Json& entry : itemsOf(fieldOf(header, "checks")))
        program.checks[reader.value(entry.at(0))] = recorded::numberOf(entry.at(1));
    if (header.contains("loss"))
        program.loss = recorded::numberOf(header.at("loss"));
    program.tolerance = program.header.tolerance(header.value("platform", "cpu") != "cpu");
}

} // namespace

Program readProgram(recorded::Header header, const recorded::RecordingMembers& members)
{
    Program program{.header = std::move(header)};
    recorded::within([] { return "the recording's header"; },
                     [&] { readResults(recorded::parseShallow(members.header), program); });
    const EquationReader reader(program.header);
    recorded::forEachEvent(members.events, [&](const Json& event) {
        if (const std::string kind = event.at("is"); kind != "equation")
            fail("the kind '{}' is not known", kind);
        program.equations.push_back(reader.equation(event, 0));
    });
    return program;
}

} // namespace backstep::jax
