#pragma once

#include "core/diagnosis/report/Verdict.h"

namespace backstep {

/// Results go to standard output, as text or as one JSON document. All else goes to standard error.
class Console {
public:
    explicit Console(bool isJson) : m_isJson(isJson) {}

    bool isJson() const { return m_isJson; }

    /// In colour on a terminal, unless NO_COLOR is set. Control characters in users' names are escaped.
    static void print(const StyledText& text);
    /// Adds "notices": all that there have been.
    static void printJson(const Json& document);
    /// Says each thing once.
    static void notice(std::string_view message);
    /// On a terminal, one line that the next status or any other output replaces. Empty text removes it.
    static void showStatus(std::string_view status);
    /// For the model that the command works on. The JSON of a recording then has "replayed".
    static void noteModel(const Graph& graph);
    /// With --json, also writes the document {"error": message, "notices": [...]}.
    void error(std::string_view message) const;

private:
    bool m_isJson;
};

/// "\x1b" for an escape character, so that a name cannot drive the terminal. `kept` ones stay as they are.
std::string withControlsEscaped(std::string_view text, std::string_view kept = {});

} // namespace backstep
