#include "core/formats/torch/script/SourceMap.h"

#include "core/base/Ascii.h"

#include <charconv>

namespace backstep::script {
namespace {

using torch::Pickled;

constexpr int lastLineNumber = 1'000'000;

const Pickled& itemOf(const Pickled& tuple, std::int64_t position)
{
    if (position < 0 || position >= std::ssize(tuple.items))
        fail("its source ranges are damaged");
    return *tuple.items[position];
}

std::string_view takeLine(std::string_view& text)
{
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

/// Reads "model.py(12): forward".
Place parseTracedFrame(std::string_view frame)
{
    const std::size_t end = frame.rfind("): ");
    const std::size_t start = frame.rfind('(', end);
    Place place;
    if (end != std::string_view::npos && start != std::string_view::npos &&
        std::from_chars(&frame[start + 1], &frame[end], place.line).ptr == &frame[end])
        place.file = frame.substr(0, start);
    return place.line > 0 ? place : Place();
}

bool mentionsWord(std::string_view text, std::string_view word)
{
    const auto isPartOfName = [&](std::size_t position) {
        return position < text.size() && isIdentifierCharacter(text[position]);
    };
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        if (!isPartOfName(at - 1) && !isPartOfName(at + word.size()))
            return true;
    }
    return false;
}

} // namespace

bool Place::isUsers() const
{
    std::string path = '/' + file;
    std::ranges::replace(path, '\\', '/');
    const auto isUnder = [&](std::string_view folder) { return path.find(folder) != std::string::npos; };
    return line > 0 && !file.starts_with("<string>") && !isUnder("-packages/torch/") && !isUnder("/torch/nn/") &&
           !isUnder("/torch/functional.py") && !isUnder("/torch/_") && !isUnder("/torch/autograd/") &&
           !isUnder("/torch/jit/");
}

SourceMap::Source SourceMap::readSource(const Pickled& record, const Pickled* strings)
{
    constexpr std::size_t longestText = 1U << 24U;
    Source source;
    source.first.line = static_cast<int>(std::clamp<std::int64_t>(itemOf(record, 2).integer, 0, lastLineNumber));
    source.first.file = strings ? itemOf(*strings, itemOf(record, 1).integer).text : itemOf(record, 1).text;
    source.text = itemOf(record, 0).text;
    for (const Pickled* piece : itemOf(record, 0).items) {
        if (strings && source.text.size() < longestText)
            source.text += itemOf(*strings, piece->integer).text;
    }

    std::string_view frames = source.text;
    source.isTraced = parseTracedFrame(frames.substr(0, frames.find('\n'))).line > 0;
    while (source.isTraced && !source.first.isUsers() && !frames.empty()) {
        if (const Place frame = parseTracedFrame(takeLine(frames)); frame.isUsers())
            source.first = frame;
    }
    return source;
}

void SourceMap::addRanges(const Pickled& debugInfo)
{
    const bool hasTable = !debugInfo.items.empty() && debugInfo.items[0]->text == "FORMAT_WITH_STRING_TABLE";
    std::map<const Pickled*, const Source*> known;
    for (const Pickled* entry : (hasTable ? itemOf(debugInfo, 2) : debugInfo).items) {
        const Pickled& range = itemOf(*entry, 1);
        const Source*& source = known[&itemOf(range, 0)];
        if (!source)
            source = &m_sources.emplace_back(readSource(itemOf(range, 0), hasTable ? &itemOf(debugInfo, 1) : nullptr));
        Place place = source->first;
        if (!source->isTraced && !place.file.empty()) {
            place.function = source->text;
            const std::string_view before = place.function.substr(0, itemOf(range, 1).integer);
            std::string_view rest = place.function.substr(before.rfind('\n') + 1);
            place.line += static_cast<int>(std::ranges::count(before, '\n'));
            place.text = takeLine(rest);
        }
        add(itemOf(*entry, 0).integer, place.file.empty() ? Place() : place);
    }
}

const Place& SourceMap::at(std::size_t offset) const
{
    static const Place nowhere;
    const auto after = m_places.upper_bound(offset);
    if (after == m_places.begin())
        return nowhere;
    // The compiler writes some operators, such as `1 - x`, in a text of its own. The code that uses the result follows.
    const auto isReal = [](const auto& entry) { return entry.second.line > 0 && entry.second.file != "<string>"; };
    if (std::prev(after)->second.file != "<string>")
        return std::prev(after)->second;
    const auto next = std::find_if(after, m_places.end(), isReal);
    return next == m_places.end() ? nowhere : next->second;
}

void SourceMap::collectLines(Files& files) const
{
    for (const Source& source : m_sources) {
        std::string_view rest = source.isTraced ? std::string_view() : source.text;
        for (int line = source.first.line; !rest.empty(); ++line)
            files[source.first.file][line] = takeLine(rest);
    }
}

std::string pythonName(std::string_view variable, const Place& assignment)
{
    constexpr std::string_view digits = "0123456789";
    const bool isPrinted = variable.starts_with('%');
    if (isPrinted)
        variable = variable.substr(1, variable.find('.') - 1);
    const std::string_view stem = variable.substr(0, variable.find_last_not_of(digits) + 1);
    if (stem.empty() || stem == "_" || stem.starts_with("_%"))
        return {};
    if (isPrinted)
        return std::string(variable);
    // The digits may be the user's, the printer's, or some of each.
    for (const std::string_view text : {assignment.text.substr(0, assignment.text.find('=')), assignment.function}) {
        for (std::string_view name = variable; name.size() >= stem.size(); name.remove_suffix(1)) {
            if (mentionsWord(text, name))
                return std::string(name);
        }
    }
    return std::string(variable);
}

} // namespace backstep::script
