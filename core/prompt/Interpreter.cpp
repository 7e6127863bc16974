#include "core/prompt/Commands.h"

#include <nlohmann/json.hpp>

namespace backstep {

Reply Interpreter::execute(std::string_view line)
{
    const std::string text = Scanner(line).atEnd() ? m_repeated : std::string(line);
    Scanner scanner(text);
    Reply reply;
    if (scanner.atEnd() || scanner.startsWith("#"))
        return reply;

    const std::string_view word = scanner.take(std::max<std::size_t>(1, scanner.rest().find_first_of(" \t(")));
    const language::Command* command = language::findCommand(word);
    Json json;
    json["command"] = command ? command->name : word;
    m_repeated.clear();
    try {
        if (!command)
            fail("there is no command '{}'; 'help' lists them", word);
        language::Invocation call{m_session, scanner, m_screenshot, reply, json};
        command->run(call);
        if (command->repeats)
            m_repeated = text;
    } catch (const Error& error) {
        reply.failed = true;
        reply.text.add(fmt::format("{}\n", error.what()), TextStyle::Problem);
        json["error"] = error.what();
    }
    reply.json = writeJson(json);
    return reply;
}

} // namespace backstep
