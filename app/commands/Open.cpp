#include "app/commands/Command.h"
#include "app/commands/WindowProgram.h"
#include "app/common/ModelOptions.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class OpenCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options, Options::Need::Optional);
        options.text("-x", "FILE", m_script, "Run a script of debugger commands in the window");
    }

    int run(const Console& console) override
    {
        if (!isSet("DISPLAY") && !isSet("WAYLAND_DISPLAY") && !isSet("QT_QPA_PLATFORM"))
            fail("there is no display for the window; `backstep debug`, `diagnose` and `render` need none");
        std::vector<std::string> arguments = m_model.toArguments();
        if (!m_script.empty())
            arguments.insert(arguments.end(), {"-x", m_script});
        if (!console.isJson())
            becomeWindow(arguments);
        const int status = runWindow(arguments);
        Console::printJson({{"status", status}});
        return status;
    }

private:
    static bool isSet(const char* variable)
    {
        const char* value = std::getenv(variable);
        return value && *value != '\0';
    }

    ModelOptions m_model;
    std::string m_script;
};

} // namespace

std::unique_ptr<Command> createOpenCommand()
{
    return std::make_unique<OpenCommand>();
}

} // namespace backstep
