#pragma once

#include "core/debug/report/StyledText.h"
#include "core/diagnosis/Diagnosis.h"

#include <filesystem>

namespace backstep {

struct Reply {
    /// Whole lines, or nothing.
    StyledText text;
    /// One JSON object, with "command", and "error" if it failed. Empty for a line with no command.
    std::string json;
    /// The command was refused or could not be done. A script stops here.
    bool failed = false;
    bool quit = false;
    /// What `diagnose` or `origin` found.
    std::optional<Diagnosis> diagnosis;
};

/// The debugger's language, for the prompt, scripts and the window's console. It runs on the session's
/// thread. Breakpoints that it sets do not depend on it.
class Interpreter {
public:
    explicit Interpreter(Session& session) : m_session(session) {}

    /// Runs one line. An empty one repeats the last motion, so scripts skip those. Errors become replies.
    Reply execute(std::string_view line);

    /// The handler may throw an Error. Without one, `screenshot` is refused.
    using ScreenshotHandler = std::function<void(const std::filesystem::path&)>;
    void setScreenshotHandler(ScreenshotHandler handler) { m_screenshot = std::move(handler); }

private:
    Session& m_session;
    ScreenshotHandler m_screenshot;
    std::string m_repeated;
};

struct Completions {
    /// Where the word being typed begins, in bytes. A candidate replaces all from there on.
    std::size_t start = 0;
    /// Sorted, and quoted where they must be.
    std::vector<std::string> candidates;
};

/// For a line up to the cursor. Needs no session, so any thread may call it.
Completions completeCommand(const Graph& graph, std::string_view line);

} // namespace backstep
