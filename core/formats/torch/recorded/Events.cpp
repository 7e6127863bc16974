#include "core/base/Error.h"
#include "core/formats/recording/Fields.h"
#include "core/formats/torch/recorded/Recording.h"

namespace backstep::recorded {
namespace {

/// PyTorch's MemoryFormat.
Argument memoryFormatNamed(const std::string& name)
{
    constexpr auto names =
        std::to_array<std::string_view>({"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"});
    return {.kind = Argument::Kind::Int, .integer = std::ranges::find(names, name) - names.begin()};
}

class EventReader {
public:
    EventReader(const Json& json, Recording& recording) : m_json(json), m_recording(recording) {}

    Event read() const
    {
        const Site site{optionalIndexOf(field("place"), m_recording.places.size(), "place"),
                        optionalIndexOf(field("trip"), m_recording.trips.size(), "trip"),
                        optionalIndexOf(field("module"), m_recording.modulePaths.size(), "module")};
        const auto& kind = m_json.at("is").get_ref<const std::string&>();
        if (kind == "call")
            return {site, readCall()};
        if (kind == "check")
            return {site, Check{valueAt("value"), numberOf(m_json.at("norm"))}};
        if (kind == "bind")
            return {site, Bind{integerOf(m_json.at("frame")), namedArguments(m_json.at("names"))}};
        if (kind == "outside")
            return {site, FirstUse{}};
        if (kind == "alias")
            return {site, Alias{valueAt("value"), valueAt("of"), flag("attached")}};
        if (kind == "fill")
            return {site, Fill{contentsOf(m_json.at("value"), m_json.at("data"))}};
        if (kind == "read")
            return {site, Read{contentsOf(m_json.at("value"), m_json.at("data"))}};
        if (kind == "backward")
            return {site, readBackward()};
        if (kind == "function")
            return {site, Function{integerOf(m_json.at("function")), m_json.at("name"), arguments(field("args"))}};
        if (kind == "hook")
            return {site, Hook{integerOf(m_json.at("hook")), valueAt("value"), m_json.value("name", "")}};
        if (kind == "gradient")
            return {site, readGradient()};
        if (kind == "end")
            return {site, End{valuesOrNulls(field("out")), arguments(field("as")), flag("raised")}};
        if (kind == "accumulate")
            return {site, Accumulate{valueAt("value"), valueAt("gradient")}};
        fail("the kind of event '{}' is not known", kind);
    }

private:
    const Json& field(const char* key) const { return fieldOf(m_json, key); }
    bool flag(const char* key) const { return m_json.value(key, false); }
    int value(const Json& json) const { return indexOf(json, m_recording.values.size(), "value"); }
    int valueAt(const char* key) const { return value(m_json.at(key)); }

    std::vector<int> values(const Json& list) const
    {
        std::vector<int> numbers;
        for (const Json& item : itemsOf(list))
            numbers.push_back(value(item));
        return numbers;
    }

    std::vector<int> valuesOrNulls(const Json& list) const
    {
        std::vector<int> numbers;
        for (const Json& item : itemsOf(list))
            numbers.push_back(item.is_null() ? -1 : value(item));
        return numbers;
    }

    Contents contentsOf(const Json& number, const Json& data) const
    {
        return {value(number), indexOf(data, m_recording.tensors.size(), "stored tensor")};
    }

    void appendPairs(const Json& list, std::vector<Contents>& pairs) const
    {
        for (const Json& pair : itemsOf(list))
            pairs.push_back(contentsOf(pair.at(0), pair.at(1)));
    }

    Argument taggedArgument(const std::string& tag, const Json& content) const
    {
        using Kind = Argument::Kind;
        if (tag == "t" || tag == "g")
            return {.kind = Kind::Tensor, .requiresGradient = tag == "g", .integer = value(content)};
        if (tag == "f")
            return {.kind = Kind::Float, .real = numberOf(content)};
        if (tag == "complex")
            return {.kind = Kind::Complex, .real = numberOf(content.at(0)), .imaginary = numberOf(content.at(1))};
        const std::string name = content;
        if (tag == "dtype")
            return {.kind = Kind::DTypeName, .text = name};
        if (tag == "format")
            return memoryFormatNamed(name);
        if (tag == "device") {
            m_recording.usedAccelerator = m_recording.usedAccelerator || name != "cpu";
            return {.kind = Kind::Text, .text = name};
        }
        // What a generator drew is in the recording.
        if ((tag == "layout" && name == "strided") || (tag == "opaque" && name == "Generator"))
            return {};
        return {.kind = Kind::Unsupported, .text = "the argument " + name};
    }

    Argument argument(const Json& json) const
    {
        using Kind = Argument::Kind;
        if (json.is_null())
            return {};
        if (json.is_boolean())
            return {.kind = Kind::Bool, .integer = json.get<bool>() ? 1 : 0};
        if (json.is_number())
            return {.kind = Kind::Int, .integer = integerOf(json)};
        if (json.is_string())
            return {.kind = Kind::Text, .text = json};
        if (json.is_array())
            return {.kind = Kind::List, .items = arguments(json)};
        if (json.size() != 1)
            fail("an argument has {} keys, and must have one", json.size());
        return taggedArgument(json.begin().key(), json.front());
    }

    std::vector<Argument> arguments(const Json& list) const
    {
        std::vector<Argument> items;
        items.reserve(list.size());
        for (const Json& item : itemsOf(list))
            items.push_back(argument(item));
        return items;
    }

    NamedArguments namedArguments(const Json& object) const
    {
        NamedArguments named;
        for (const auto& item : object.items())
            named.emplace_back(item.key(), argument(item.value()));
        return named;
    }

    Call readCall() const
    {
        Call call{.op = indexOf(m_json.at("op"), m_recording.operators.size(), "operator"),
                  .arguments = arguments(field("args")),
                  .keywords = namedArguments(field("kwargs")),
                  .out = argument(field("out")),
                  .recordsGradients = !flag("no_grad"),
                  .hasRaised = flag("raised"),
                  .writes = values(field("writes")),
                  .kept = optionalIndexOf(field("kept"), m_recording.tensors.size(), "stored tensor")};
        call.differentiates = optionalIndexOf(field("differentiates"), m_recording.events.size(), "earlier event");
        // A second derivative belongs to the same call as the first.
        const Call* origin =
            call.differentiates < 0 ? nullptr : std::get_if<Call>(&m_recording.events[call.differentiates].what);
        if (origin && origin->differentiates >= 0)
            call.differentiates = origin->differentiates;
        appendPairs(field("drew"), call.drew);
        if (m_json.contains("operands"))
            appendPairs(field("operands"), call.operands.emplace());
        if (m_json.contains("results"))
            appendPairs(field("results"), call.results.emplace());
        for (const Json& pass : itemsOf(field("gradients"))) {
            appendPairs(pass.at("in"), call.resultGradients);
            appendPairs(pass.at("out"), call.operandGradients);
        }
        return call;
    }

    Backward readBackward() const
    {
        Backward backward;
        for (const Json& loss : itemsOf(m_json.at("losses")))
            backward.losses.push_back({contentsOf(loss.at("value"), loss.at("data")), value(loss.at("seed"))});
        if (!field("only").is_null())
            backward.only = values(field("only"));
        return backward;
    }

    Gradient readGradient() const
    {
        Gradient gradient{.in = valuesOrNulls(field("in")), .isAfter = flag("after"), .isUnchanged = flag("unchanged")};
        if (m_json.contains("function"))
            gradient.function = integerOf(field("function"));
        else
            gradient.hook = integerOf(m_json.at("hook"));
        return gradient;
    }

    const Json& m_json;
    Recording& m_recording;
};

} // namespace

Event readEvent(const Json& json, Recording& recording)
{
    return EventReader(json, recording).read();
}

} // namespace backstep::recorded
