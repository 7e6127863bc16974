#include "core/formats/recording/Fields.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <limits>

namespace backstep::recorded {

Json parseShallow(std::string_view text)
{
    limits::requireShallowJson(text);
    return Json::parse(text);
}

void within(const std::function<std::string()>& place, const std::function<void()>& read)
{
    try {
        read();
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        fail("{}: {}", place(), message.substr(message.find("] ") + 2));
    } catch (const Error& error) {
        fail("{}: {}", place(), error.what());
    }
}

std::int64_t integerOf(const Json& json)
{
    if (!json.is_number_integer())
        fail("a whole number is expected, but there is {}", json.is_number() ? "a fraction" : json.type_name());
    return json.get<std::int64_t>();
}

int indexOf(const Json& json, std::size_t count, std::string_view table)
{
    const std::int64_t index = integerOf(json);
    if (index < 0 || std::cmp_greater_equal(index, count))
        fail("there is no {} {}", table, index);
    return static_cast<int>(index);
}

int optionalIndexOf(const Json& json, std::size_t count, std::string_view table)
{
    return json.is_null() || integerOf(json) == -1 ? -1 : indexOf(json, count, table);
}

double numberOf(const Json& json)
{
    if (!json.is_string())
        return json.get<double>();
    const auto& text = json.get_ref<const std::string&>();
    if (text == "nan")
        return std::numeric_limits<double>::quiet_NaN();
    if (text != "inf" && text != "-inf")
        fail("'{}' is no number", text);
    return text == "inf" ? std::numeric_limits<double>::infinity() : -std::numeric_limits<double>::infinity();
}

const Json& fieldOf(const Json& object, const char* key)
{
    static const Json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

const Json::array_t& itemsOf(const Json& list)
{
    static const Json::array_t empty;
    if (!list.is_null() && !list.is_array())
        fail("a list is expected, but there is {}", list.type_name());
    return list.is_null() ? empty : list.get_ref<const Json::array_t&>();
}

void forEachEvent(std::string_view lines, const std::function<void(const Json&)>& read)
{
    constexpr std::ptrdiff_t mostEvents = 4'000'000;
    if (std::ranges::count(lines, '\n') > mostEvents)
        fail("the recording has more than {} events", mostEvents);
    // The events of a long loop compress so well that the file's size says little about the graph's.
    constexpr std::uint64_t eventBytesPerEarnedByte = 4;
    limits::countMoreInput(lines.size() / eventBytesPerEarnedByte);
    int number = 1;
    within([&] { return fmt::format("line {} of the recording's events", number); },
           [&] {
               for (; !lines.empty(); ++number) {
                   const std::string_view line = lines.substr(0, lines.find('\n'));
                   read(parseShallow(line));
                   lines.remove_prefix(std::min(lines.size(), line.size() + 1));
               }
           });
}

} // namespace backstep::recorded
