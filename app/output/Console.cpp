#include "app/output/Console.h"

#include "core/ir/RecordedRun.h"
#include "core/ops/Recorded.h"

#include <nlohmann/json.hpp>

#include <unistd.h>

#include <utility>

namespace backstep {
namespace {

std::string_view colourOf(TextStyle style)
{
    switch (style) {
    case TextStyle::Name: return "\033[36m";
    case TextStyle::Muted: return "\033[2m";
    case TextStyle::Heading: return "\033[1m";
    case TextStyle::Forward: return "\033[34m";
    case TextStyle::Backward: return "\033[33m";
    case TextStyle::Problem: return "\033[1;31m";
    case TextStyle::Plain: break;
    }
    return {};
}

bool showsColour(std::FILE* stream)
{
    const char* terminal = std::getenv("TERM");
    return isatty(fileno(stream)) != 0 && !std::getenv("NO_COLOR") && terminal && std::string_view(terminal) != "dumb";
}

bool isStatusShown = false;

bool writeBytes(std::FILE* stream, std::string_view bytes)
{
    if (std::exchange(isStatusShown, false))
        std::fputs("\r\033[K", stderr);
    return std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() && std::fflush(stream) == 0;
}

bool writeStyled(std::FILE* stream, const StyledText& text)
{
    const bool coloured = showsColour(stream);
    std::string bytes;
    for (const StyledText::Span& span : text.spans) {
        const std::string_view colour = coloured ? colourOf(span.style) : "";
        bytes.append(colour).append(withControlsEscaped(span.text, "\n\t")).append(colour.empty() ? "" : "\033[0m");
    }
    return writeBytes(stream, bytes);
}

/// All the notices so far. A process runs only one command.
std::vector<std::string>& noticesSoFar()
{
    static std::vector<std::string> notices;
    return notices;
}

std::optional<std::vector<std::string>>& replayedInModel()
{
    static std::optional<std::vector<std::string>> operators;
    return operators;
}

std::string documentWithNotices(Json document)
{
    if (replayedInModel())
        document["replayed"] = *replayedInModel();
    document["notices"] = noticesSoFar();
    return writeJson(document, 2) + '\n';
}

void requireWritten(bool written)
{
    if (!written)
        fail("cannot write to standard output: {}", std::generic_category().message(errno));
}

} // namespace

std::string withControlsEscaped(std::string_view text, std::string_view kept)
{
    std::string escaped;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if ((byte < ' ' || byte == 0x7f) && kept.find(letter) == std::string_view::npos)
            escaped += fmt::format("\\x{:02x}", byte);
        else
            escaped += letter;
    }
    return escaped;
}

void Console::print(const StyledText& text)
{
    requireWritten(writeStyled(stdout, text));
}

void Console::printJson(const Json& document)
{
    requireWritten(writeBytes(stdout, documentWithNotices(document)));
}

void Console::notice(std::string_view message)
{
    if (std::ranges::count(noticesSoFar(), message) > 0)
        return;
    noticesSoFar().emplace_back(message);
    writeStyled(stderr, StyledText().add("note: ", TextStyle::Muted).add(std::string(message) + '\n'));
}

void Console::showStatus(std::string_view status)
{
    if (isatty(STDERR_FILENO) == 0)
        return;
    // Wrapping is turned off meanwhile, since only the last line of the terminal can be replaced.
    writeBytes(stderr, status.empty() ? "" : fmt::format("\033[?7l{}\033[?7h", withControlsEscaped(status)));
    isStatusShown = !status.empty();
}

void Console::noteModel(const Graph& graph)
{
    if (std::vector<std::string> replayed = replayedOperators(graph); !replayed.empty() || recordedRunOf(graph))
        replayedInModel() = std::move(replayed);
}

void Console::error(std::string_view message) const
{
    writeStyled(stderr, StyledText().add("error: ", TextStyle::Problem).add(std::string(message) + '\n'));
    if (m_isJson)
        writeBytes(stdout, documentWithNotices({{"error", message}}));
}

} // namespace backstep
