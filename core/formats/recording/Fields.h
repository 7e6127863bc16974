#pragma once

#include <nlohmann/json.hpp>

#include <functional>

/// Reading the JSON of a recording.
namespace backstep::recorded {

using Json = nlohmann::json;

Json parseShallow(std::string_view text);
/// Calls `read`, and says in its errors that they are about `place()`.
void within(const std::function<std::string()>& place, const std::function<void()>& read);

std::int64_t integerOf(const Json& json);
/// An index into a table of `count` entries.
int indexOf(const Json& json, std::size_t count, std::string_view table);
/// The same, or -1 for -1 and null.
int optionalIndexOf(const Json& json, std::size_t count, std::string_view table);
/// A number, "nan", "inf" or "-inf".
double numberOf(const Json& json);
/// Null if the key is absent.
const Json& fieldOf(const Json& object, const char* key);
/// An absent list is empty.
const Json::array_t& itemsOf(const Json& list);

/// Gives `read` the object on each line, and says in its errors which line they are about.
void forEachEvent(std::string_view lines, const std::function<void(const Json&)>& read);

} // namespace backstep::recorded
