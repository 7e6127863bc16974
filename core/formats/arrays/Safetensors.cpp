#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/Limits.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Elements.h"
#include "core/tensor/Packing.h"

#include <nlohmann/json.hpp>

#include <unordered_set>

namespace backstep {
namespace {

using Json = nlohmann::ordered_json;

constexpr int lengthFieldSize = 8;
constexpr std::string_view metadataKey = "__metadata__";

/// "BF16"
std::string safetensorsNameOf(DType dtype)
{
    std::string name(traitsOf(dtype).shortName);
    std::ranges::transform(name, name.begin(), upperLetter);
    return name;
}

Dims integersAt(const nlohmann::json& entry, const char* key)
{
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, &nlohmann::json::is_number_unsigned))
        fail("its {} is missing or malformed", key);
    return list->get<Dims>();
}

Tensor decodeEntry(const nlohmann::json& entry, const Bytes& data)
{
    const auto dtype = entry.find("dtype");
    if (dtype == entry.end() || !dtype->is_string())
        fail("its dtype is missing or malformed");
    const auto typeName = dtype->get<std::string>();
    const auto type = std::ranges::find(allDTypes(), typeName, safetensorsNameOf);
    if (type == allDTypes().end())
        fail("the element type {} is not supported", typeName);
    const Dims span = integersAt(entry, "data_offsets");
    if (span.size() != 2 || span[0] < 0 || span[0] > span[1] || std::cmp_greater(span[1], data.size()))
        fail("its data, at {}, lies outside the {} bytes that the file holds", formatDims(span), data.size());
    return decodeElements(*type, integersAt(entry, "shape"), data.part(span[0], span[1] - span[0]));
}

/// Of a valid JSON object, in its order, each once.
std::vector<std::string> outermostKeysOf(const std::string& text)
{
    using Event = nlohmann::json::parse_event_t;
    std::vector<std::string> keys;
    std::unordered_set<std::string> seen;
    // Every entry is dropped, since the parser looks through all that were kept whenever one ends.
    std::ignore = nlohmann::json::parse(text, [&](int depth, Event event, const nlohmann::json& parsed) {
        if (depth == 1 && event == Event::key && seen.insert(parsed.get<std::string>()).second)
            keys.push_back(parsed);
        return depth == 0;
    });
    return keys;
}

} // namespace

NamedTensors decodeSafetensors(const Bytes& bytes)
{
    const std::uint64_t headerSize = decodeUnsigned(bytes.part(0, lengthFieldSize).read());
    if (bytes.size() < lengthFieldSize || headerSize > bytes.size() - lengthFieldSize)
        fail("this is not a safetensors file, or it is cut short");
    const std::string text = bytes.part(lengthFieldSize, headerSize).read();
    limits::requireShallowJson(text);
    // The kind of JSON that keeps the order of keys takes quadratic time, so the order is read on its own.
    const nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
    if (!header.is_object())
        fail("the header is not a JSON object");
    NamedTensors arrays;
    for (const std::string& name : outermostKeysOf(text)) {
        try {
            if (name != metadataKey)
                arrays.push_back({name, decodeEntry(header.at(name), bytes.part(lengthFieldSize + headerSize))});
        } catch (const Error& error) {
            fail("array '{}': {}", name, error.what());
        }
    }
    return arrays;
}

std::string encodeSafetensors(const NamedTensors& arrays)
{
    // Widest elements first, so that every array is aligned for readers that map the file.
    NamedTensors byWidth = arrays;
    std::ranges::stable_sort(byWidth, std::greater(),
                             [](const auto& each) { return traitsOf(each.tensor.dtype()).packedSize; });
    std::map<std::string_view, Json> offsets;
    std::size_t end = 0;
    for (const auto& [name, tensor] : byWidth) {
        const std::size_t start = std::exchange(end, end + tensor.count() * traitsOf(tensor.dtype()).packedSize);
        offsets[name] = {start, end};
    }
    // Setting a key would look through all the others.
    Json::object_t entries;
    entries.reserve(arrays.size());
    for (const auto& [name, tensor] : arrays) {
        if (name == metadataKey)
            fail("safetensors reserves the name '{}'", name);
        if (auto span = offsets.extract(name))
            entries.emplace_back(name, Json{{"dtype", safetensorsNameOf(tensor.dtype())},
                                            {"shape", tensor.sizes().vec()},
                                            {"data_offsets", span.mapped()}});
    }
    const Json header(std::move(entries));

    std::string text;
    try {
        text = header.dump();
    } catch (const Json::type_error&) {
        fail("the name of an array is not valid UTF-8");
    }
    text.append((lengthFieldSize - text.size() % lengthFieldSize) % lengthFieldSize, ' ');
    std::string bytes;
    bytes.reserve(lengthFieldSize + text.size() + end);
    appendLittleEndian(bytes, text.size(), lengthFieldSize);
    bytes += text;
    for (const NamedTensor& array : byWidth)
        bytes += packElements(array.tensor);
    return bytes;
}

} // namespace backstep
