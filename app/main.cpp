#include "app/commands/Command.h"
#include "core/base/InputFiles.h"
#include "core/base/Notices.h"
#include "core/cpu/CpuDevice.h"
#include "core/jit/Host.h"

#include <span>

namespace backstep {
namespace {

struct CommandEntry {
    const char* name;
    const char* help;
    std::unique_ptr<Command> (*create)();
};

/// In the order of the help.
const std::vector<CommandEntry>& commandEntries()
{
    static const std::vector<CommandEntry> entries{
        {"open", "Open a model in the window", createOpenCommand},
        {"run", "Run a model and summarise its outputs", createRunCommand},
        {"grad", "Differentiate the loss for every float input and parameter", createGradCommand},
        {"diagnose", "Say what is wrong, where and why", createDiagnoseCommand},
        {"debug", "Step through both passes at a prompt, or with a script", createDebugCommand},
        {"compare", "Find the first position where two runs part", createCompareCommand},
        {"train", "Train the parameters, and catch the step that goes wrong", createTrainCommand},
        {"print", "Print a model as graph text", createPrintCommand},
        {"render", "Draw a model's graph, with no display", createRenderCommand},
        {"convert", "Write a model as a project, ONNX or graph text", createConvertCommand},
        {"bench", "Time whole executions", createBenchCommand},
        {"devices", "List the devices", createDevicesCommand},
        {"ops", "List the operators", createOpsCommand},
        {"examples", "List the built-in examples", createExamplesCommand},
    };
    return entries;
}

int runCommand(Command& command, const Console& console)
{
    int status = exit_status::Failure;
    withNotices(Console::notice, [&] { InputFiles::readBy([&] { status = command.run(console); }); });
    return status;
}

int runCommandLine(int argc, const char* const* argv, bool& isJson)
{
    const auto& entries = commandEntries();
    if (argc > 1 && argv[1][0] != '-' && std::ranges::none_of(entries, [&](const CommandEntry& entry) {
            return std::string_view(entry.name) == argv[1];
        }))
        fail("there is no command '{}'; see `backstep --help`", argv[1]);

    CommandLine line("backstep", "A graph editor and time-travel debugger for tensor programs with loops.");
    std::vector<std::pair<Options, std::unique_ptr<Command>>> commands;
    for (const CommandEntry& entry : entries) {
        auto& [options, command] = commands.emplace_back(line.addCommand(entry.name, entry.help), entry.create());
        command->declare(options);
        options.flag("--json", isJson, "Write one JSON document to standard output");
    }
    if (!line.parse(argc, argv))
        return exit_status::Success;
    for (const auto& [options, command] : commands) {
        if (options.isChosen())
            return runCommand(*command, Console(isJson));
    }
    fail("name a command, as in `backstep grad example:exploding_rnn`\n\n{}", line.help());
}

} // namespace
} // namespace backstep

int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    // Known before parsing, so that bad usage is reported as JSON too.
    bool isJson = std::ranges::count(std::span(argv, argc), std::string_view("--json")) > 0;
    try {
        return backstep::runCommandLine(argc, argv, isJson);
    } catch (const backstep::Interrupted& interrupted) {
        backstep::Console(isJson).error(interrupted.what());
        return backstep::exit_status::Interrupted;
    } catch (const std::bad_alloc&) {
        backstep::Console(isJson).error("out of memory");
    } catch (const std::exception& error) {
        backstep::Console(isJson).error(error.what());
    }
    return backstep::exit_status::Failure;
}
