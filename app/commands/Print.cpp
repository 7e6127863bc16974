#include "app/commands/Command.h"
#include "app/common/ModelOptions.h"
#include "core/formats/Model.h"
#include "core/ir/Text.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

Json inputToJson(const Value& input)
{
    return {{"name", input.name()},
            {"type", input.type().toString()},
            {"stored", input.stored().has_value()},
            {"parameter", input.isParameter()},
            {"frozen", input.stored().value_or(Stored{}).isFrozen}};
}

class PrintCommand : public Command {
public:
    /// It takes the others' options, so that one command line serves all; the text does not depend on them.
    void declare(Options options) override { m_model.declare(options); }

    int run(const Console& console) override
    {
        const auto graph = loadModel(m_model.model);
        if (!console.isJson()) {
            Console::print(StyledText().add(printGraph(*graph)));
            return exit_status::Success;
        }
        Json json{{"name", graph->name()}, {"inputs", Json::array()}, {"outputs", Json::array()}};
        for (const Value* input : graph->root()->inputs())
            json["inputs"].push_back(inputToJson(*input));
        for (const Value* output : graph->root()->outputs())
            json["outputs"].push_back({{"name", output->name()}});
        json["text"] = printGraph(*graph);
        Console::printJson(json);
        return exit_status::Success;
    }

private:
    ModelOptions m_model;
};

} // namespace

std::unique_ptr<Command> createPrintCommand()
{
    return std::make_unique<PrintCommand>();
}

} // namespace backstep
