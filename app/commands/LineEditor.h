#pragma once

#include "core/prompt/Interpreter.h"

#include <histedit.h>

namespace backstep {

/// A prompt on a terminal, with editing, completion on Tab, and a history that is kept between runs.
class LineEditor {
public:
    using Completer = std::function<Completions(std::string_view)>;

    /// `output` is where the prompt and the typing show.
    LineEditor(std::string prompt, std::FILE* output, Completer completer);
    LineEditor(const LineEditor&) = delete;
    LineEditor& operator=(const LineEditor&) = delete;
    ~LineEditor();

    /// Nothing at the end of input. Ctrl-C drops the line and asks again.
    std::optional<std::string> readLine();

private:
    static LineEditor& of(EditLine* editor);
    static char* promptOf(EditLine* editor);
    static unsigned char complete(EditLine* editor, int key);
    void list(const std::vector<std::string>& candidates) const;

    std::string m_prompt;
    std::FILE* m_output;
    Completer m_completer;
    std::filesystem::path m_historyFile;
    ::History* m_history = nullptr;
    EditLine* m_editor = nullptr;
};

} // namespace backstep
