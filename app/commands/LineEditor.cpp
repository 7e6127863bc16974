#include "app/commands/LineEditor.h"

#include "app/output/Console.h"

#include <clocale>

namespace backstep {
namespace {

/// Empty if the user has no home. A folder that cannot be made only means that nothing is kept.
std::filesystem::path historyFile()
{
    const char* state = std::getenv("XDG_STATE_HOME");
    const char* home = std::getenv("HOME");
    std::filesystem::path folder;
    if (state && *state != '\0')
        folder = std::filesystem::path(state) / "backstep";
    else if (home)
        folder = std::filesystem::path(home) / ".local/state/backstep";
    else
        return {};
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    return folder / "history";
}

bool continuesCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// Of sorted words, in whole UTF-8 characters.
std::string commonStart(const std::vector<std::string>& words)
{
    const std::string& first = words.front();
    auto end = std::ranges::mismatch(first, words.back()).in1;
    while (end != first.begin() && end != first.end() && continuesCharacter(*end))
        --end;
    return {first.begin(), end};
}

} // namespace

LineEditor::LineEditor(std::string prompt, std::FILE* output, Completer completer)
    : m_prompt(std::move(prompt)),
      m_output(output),
      m_completer(std::move(completer)),
      m_historyFile(historyFile()),
      m_history(history_init())
{
    constexpr int linesKept = 1000;
    HistEvent event{};
    history(m_history, &event, H_SETSIZE, linesKept);
    history(m_history, &event, H_SETUNIQUE, 1);
    history(m_history, &event, H_LOAD, m_historyFile.c_str());

    std::ignore = std::setlocale(LC_CTYPE, "");
    m_editor = el_init("backstep", stdin, output, stderr);
    el_set(m_editor, EL_CLIENTDATA, this);
    el_set(m_editor, EL_PROMPT, promptOf);
    el_set(m_editor, EL_EDITOR, "emacs");
    el_set(m_editor, EL_SIGNAL, 1);
    el_set(m_editor, EL_HIST, history, m_history);
    el_set(m_editor, EL_ADDFN, "complete", "Complete a command or a name", complete);
    el_set(m_editor, EL_BIND, "^I", "complete", nullptr);
    el_set(m_editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(m_editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(m_editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    el_source(m_editor, nullptr);
}

LineEditor::~LineEditor()
{
    el_end(m_editor);
    history_end(m_history);
}

std::optional<std::string> LineEditor::readLine()
{
    while (true) {
        int count = 0;
        if (const char* line = el_gets(m_editor, &count)) {
            std::string text(line);
            text.erase(text.find_last_not_of(" \t\r\n") + 1);
            if (!text.empty()) {
                HistEvent event{};
                history(m_history, &event, H_ENTER, text.c_str());
                history(m_history, &event, H_SAVE, m_historyFile.c_str());
            }
            return text;
        }
        const bool wasInterrupted = count < 0 && errno == EINTR;
        fmt::print(m_output, "\n");
        if (!wasInterrupted)
            return std::nullopt;
    }
}

LineEditor& LineEditor::of(EditLine* editor)
{
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<LineEditor*>(self);
}

char* LineEditor::promptOf(EditLine* editor)
{
    return of(editor).m_prompt.data();
}

unsigned char LineEditor::complete(EditLine* editor, int /*key*/)
{
    const LineInfo* info = el_line(editor);
    const std::string line(info->buffer, info->cursor);
    const auto [start, candidates] = of(editor).m_completer(line);
    if (candidates.empty())
        return CC_ERROR;
    const std::string typed = line.substr(start);
    const std::string common = commonStart(candidates);
    if (candidates.size() > 1 && common.size() <= typed.size()) {
        of(editor).list(candidates);
        return CC_REDISPLAY;
    }
    el_deletestr(editor, static_cast<int>(std::ranges::count_if(typed, std::not_fn(continuesCharacter))));
    el_insertstr(editor, withControlsEscaped(common).c_str());
    if (candidates.size() == 1 && start == 0)
        el_insertstr(editor, " ");
    return CC_REFRESH;
}

void LineEditor::list(const std::vector<std::string>& candidates) const
{
    constexpr std::size_t mostListed = 100;
    std::string text;
    for (const std::string& candidate : std::span(candidates).first(std::min(candidates.size(), mostListed)))
        text += withControlsEscaped(candidate) + "  ";
    if (candidates.size() > mostListed)
        text += fmt::format("and {} more", candidates.size() - mostListed);
    fmt::print(m_output, "\n{}\n", text);
}

} // namespace backstep
