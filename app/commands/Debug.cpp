#include "app/commands/Command.h"
#include "app/commands/LineEditor.h"
#include "app/commands/Workload.h"
#include "core/base/Files.h"
#include "core/diagnosis/DataRows.h"

#include <nlohmann/json.hpp>

#include <atomic>
#include <csignal>
#include <iostream>
#include <sstream>
#include <unistd.h>

namespace backstep {
namespace {

constexpr std::string_view debuggerPrompt = "(backstep) ";

std::atomic<bool>& interruptFlag()
{
    static std::atomic<bool> flag = false;
    return flag;
}

void catchInterrupts()
{
    // Without SA_RESTART, so that Ctrl-C also ends the wait for a line.
    struct sigaction action{};
    action.sa_handler = [](int) { interruptFlag() = true; };
    sigaction(SIGINT, &action, nullptr);
}

/// Feeds lines to the interpreter, and shows or collects the replies.
class Dialogue {
public:
    Dialogue(Session& session, bool isJson) : m_session(session), m_interpreter(session), m_isJson(isJson) {}

    int runPrompt()
    {
        catchInterrupts();
        m_session.setProgressHandler([] { return !interruptFlag().exchange(false); });
        LineEditor editor(std::string(debuggerPrompt), m_isJson ? stderr : stdout,
                          [&](std::string_view line) { return completeCommand(m_session.graph(), line); });
        Console::notice("'help' lists the commands, Tab completes names, and Ctrl-C interrupts a run");
        while (const std::optional<std::string> line = editor.readLine()) {
            interruptFlag() = false;
            if (execute(*line).quit)
                break;
        }
        return exit_status::Success;
    }

    /// As at the prompt, a mistake does not end it, and an empty line repeats.
    int runPipe()
    {
        bool hasFailed = false;
        for (std::string line; std::getline(std::cin, line);) {
            const Reply reply = execute(line);
            hasFailed = hasFailed || reply.failed;
            if (reply.quit)
                break;
        }
        return hasFailed ? exit_status::Failure : statusOfRun();
    }

    int runScript(const std::string& file, std::string_view script)
    {
        constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
        std::istringstream lines(
            std::string(script.substr(script.starts_with(byteOrderMark) ? byteOrderMark.size() : 0)));
        int number = 0;
        for (std::string line; std::getline(lines, line);) {
            ++number;
            line.erase(line.find_last_not_of(" \t\r") + 1);
            if (line.empty())
                continue;
            if (!m_isJson)
                Console::print(StyledText().add(std::string(debuggerPrompt), TextStyle::Muted).add(line + "\n"));
            const Reply reply = execute(line, /*showsErrors=*/false);
            if (reply.failed) {
                m_error = fmt::format("{}:{}: {}", file, number, Json::parse(reply.json)["error"].get<std::string>());
                Console(false).error(m_error);
                return exit_status::Failure;
            }
            if (reply.quit)
                break;
        }
        return statusOfRun();
    }

    Json transcript() const
    {
        Json json;
        json["results"] = m_results;
        if (!m_error.empty())
            json["error"] = m_error;
        return json;
    }

private:
    Reply execute(std::string_view line, bool showsErrors = true)
    {
        Reply reply = m_interpreter.execute(line);
        if (!m_isJson && (showsErrors || !reply.failed))
            Console::print(reply.text);
        if (m_isJson && !reply.json.empty())
            m_results.push_back(Json::parse(reply.json));
        const StopReason reason = m_session.lastStop().reason;
        m_runHasFailed = m_runHasFailed || reason == StopReason::Failed || reason == StopReason::Runaway;
        return reply;
    }

    int statusOfRun() const { return m_runHasFailed ? exit_status::Failure : exit_status::Success; }

    Session& m_session;
    Interpreter m_interpreter;
    bool m_isJson;
    bool m_runHasFailed = false;
    Json m_results = Json::array();
    std::string m_error;
};

class DebugCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text("-x,--script", "FILE", m_script, "Run the commands in this file, and exit");
    }

    int run(const Console& console) override
    {
        const std::string script = m_script.empty() ? "" : readFile(m_script);
        InputFiles::note(m_script, "the script");
        const Workload workload = Workload::load(m_model);
        Session session(workload.graph, workload.inputs, workload.device, workload.options);
        session.setMadeUpInputs(workload.madeUpInputs);
        setDataRows(session, workload.dataRows);
        for (const std::string& notice : applyMarks(workload.marks, session))
            Console::notice(notice);
        Dialogue dialogue(session, console.isJson());
        int status = exit_status::Success;
        if (!m_script.empty())
            status = dialogue.runScript(m_script, script);
        else
            status = isatty(STDIN_FILENO) != 0 ? dialogue.runPrompt() : dialogue.runPipe();
        workload.noticeFallbacks();
        if (console.isJson())
            Console::printJson(dialogue.transcript());
        return status;
    }

private:
    ModelOptions m_model{.rollsLoops = true};
    std::string m_script;
};

} // namespace

std::unique_ptr<Command> createDebugCommand()
{
    return std::make_unique<DebugCommand>();
}

} // namespace backstep
