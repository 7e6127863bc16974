#include "app/commands/WindowProgram.h"

#include "app/common/CommandLine.h"
#include "core/base/Error.h"
#include "core/base/Files.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace backstep {
namespace {

/// The window's program and its arguments, as exec takes them.
class WindowCall {
public:
    explicit WindowCall(std::vector<std::string> arguments) : m_words(std::move(arguments))
    {
        // The one beside this program is of the same release, so it goes before any on the PATH.
        std::error_code ignored;
        const auto beside = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name);
        m_words.insert(m_words.begin(), std::filesystem::exists(beside, ignored) ? beside.string() : name);
        for (std::string& word : m_words)
            m_pointers.push_back(word.data());
        m_pointers.push_back(nullptr);
    }

    const char* program() const { return m_pointers.front(); }
    char* const* arguments() const { return m_pointers.data(); }

    [[noreturn]] static void failToStart(int reason)
    {
        if (reason == ENOENT)
            fail("this needs the program {0}; install the package {0}", name);
        fail("cannot start {}: {}", name, std::generic_category().message(reason));
    }

private:
    static constexpr const char* name = "backstep-gui";

    std::vector<std::string> m_words;
    std::vector<char*> m_pointers;
};

} // namespace

void becomeWindow(const std::vector<std::string>& arguments)
{
    const WindowCall call(arguments);
    execvp(call.program(), call.arguments());
    WindowCall::failToStart(errno);
}

int runWindow(const std::vector<std::string>& arguments)
{
    const WindowCall call(arguments);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    const int reason = posix_spawnp(&child, call.program(), &actions, nullptr, call.arguments(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (reason != 0)
        WindowCall::failToStart(reason);
    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        fail("backstep-gui ended abnormally");
    return WEXITSTATUS(status);
}

void drawOffscreen(std::vector<std::string> arguments, const std::string& option, const std::string& file)
{
    setenv("QT_QPA_PLATFORM", "offscreen", 1);
    arguments.push_back(option + '=' + file);
    if (runWindow(arguments) != exit_status::Success)
        fail("{} was not written", file);
}

void requirePictureFile(const std::string& file)
{
    const std::string extension = lowerCaseExtension(file);
    if (extension != ".svg" && extension != ".png" && extension != ".pdf")
        fail("{}: a picture's name must end in .svg, .png or .pdf", file);
}

} // namespace backstep
