#include "app/commands/Command.h"
#include "core/formats/Model.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// Indents `text`, and breaks it between words.
std::string asParagraph(std::string_view text)
{
    constexpr std::size_t width = 76;
    std::string lines;
    while (!text.empty()) {
        const std::size_t end = text.size() <= width ? std::string_view::npos : text.rfind(' ', width);
        lines.append("    ").append(text.substr(0, end)).append("\n");
        text = end == std::string_view::npos ? std::string_view() : text.substr(end + 1);
    }
    return lines;
}

class ExamplesCommand : public Command {
public:
    void declare(Options /*options*/) override {}

    int run(const Console& console) override
    {
        Json list = Json::array();
        StyledText text;
        for (const Example& example : listExamples()) {
            const std::string model = std::string(examplePrefix) + example.name;
            list.push_back({{"name", example.name}, {"model", model}, {"description", example.description}});
            text.add(text.spans.empty() ? "" : "\n")
                .add(model, TextStyle::Name)
                .add("\n" + asParagraph(example.description));
        }
        if (console.isJson())
            Console::printJson({{"examples", list}});
        else
            Console::print(text);
        return exit_status::Success;
    }
};

} // namespace

std::unique_ptr<Command> createExamplesCommand()
{
    return std::make_unique<ExamplesCommand>();
}

} // namespace backstep
