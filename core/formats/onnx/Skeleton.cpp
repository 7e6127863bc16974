#include "core/formats/onnx/Skeleton.h"

#include "core/formats/onnx/Definitions.h"
#include "core/tensor/OnDemand.h"

#include <google/protobuf/io/coded_stream.h>

namespace backstep::onnx {
namespace {

enum class MessageKind : std::uint8_t { Model, Function, Graph, Node, Attribute, Tensor };

/// The fields of onnx.proto that lead to tensors.
std::optional<MessageKind> kindOfField(MessageKind owner, std::uint32_t number)
{
    using Kind = MessageKind;
    static const std::map<std::pair<Kind, std::uint32_t>, Kind> kinds{
        {{Kind::Model, 7}, Kind::Graph},      {{Kind::Model, 25}, Kind::Function}, {{Kind::Function, 7}, Kind::Node},
        {{Kind::Graph, 1}, Kind::Node},       {{Kind::Graph, 5}, Kind::Tensor},    {{Kind::Node, 5}, Kind::Attribute},
        {{Kind::Attribute, 5}, Kind::Tensor}, {{Kind::Attribute, 6}, Kind::Graph},
    };
    const auto found = kinds.find({owner, number});
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

struct WireField {
    enum Type : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

    std::uint32_t number = 0;
    std::uint32_t type = 0;
    /// A varint's value, or the length of the contents.
    std::uint64_t value = 0;
    /// In the message: of the tag, and of what follows the field.
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    bool isLarge() const { return type == Delimited && value >= fewestBytesOnDemand; }
    Bytes contentsIn(const Bytes& message) const { return message.part(end - value, value); }
};

/// Reads the tags and lengths of a message, and none of what they pass over. False if they do not add up.
bool forEachWireField(const Bytes& message, const std::function<bool(const WireField&)>& visit)
{
    constexpr std::uint64_t longestHeader = 20;
    constexpr std::uint64_t windowSize = 4096;
    std::string window;
    std::uint64_t windowStart = 0;
    for (std::uint64_t at = 0; at < message.size();) {
        if (std::min(at + longestHeader, message.size()) > windowStart + window.size()) {
            window = message.part(at, windowSize).read();
            windowStart = at;
        }
        const std::string_view rest = std::string_view(window).substr(at - windowStart);
        google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                                      countOf(rest));
        const std::uint32_t tag = stream.ReadTag();
        WireField field{.number = tag >> 3U, .type = tag & 7U, .start = at};
        if (field.type == WireField::Fixed32 || field.type == WireField::Fixed64)
            field.value = field.type == WireField::Fixed32 ? 4 : 8;
        else if (field.number == 0 || field.type > WireField::Delimited || !stream.ReadVarint64(&field.value))
            return false;
        at += stream.CurrentPosition();
        const std::uint64_t length = field.type == WireField::Varint ? 0 : field.value;
        if (length > message.size() - at)
            return false;
        at += length;
        field.end = at;
        if (!visit(field))
            return false;
    }
    return true;
}

void appendWireHeader(std::string& message, std::uint32_t number, WireField::Type type, std::uint64_t value)
{
    using Stream = google::protobuf::io::CodedOutputStream;
    std::array<std::uint8_t, 15> header{};
    std::uint8_t* end = Stream::WriteTagToArray(number << 3U | type, header.data());
    message.append(header.data(), Stream::WriteVarint64ToArray(value, end));
}

class SkeletonMaker {
public:
    std::vector<Bytes> elements;

    std::optional<std::string> strip(const Bytes& message, MessageKind kind, int depth)
    {
        // Past this, the reader refuses the model anyway.
        if (depth > 4 * nestingLimit)
            return message.read();
        if (kind == MessageKind::Tensor)
            return stripTensor(message);
        std::string kept;
        std::uint64_t done = 0;
        const bool isWhole = forEachWireField(message, [&](const WireField& field) {
            const auto innerKind = field.isLarge() ? kindOfField(kind, field.number) : std::nullopt;
            if (!innerKind)
                return true;
            const std::optional<std::string> inner = strip(field.contentsIn(message), *innerKind, depth + 1);
            if (!inner)
                return false;
            kept += message.part(done, field.start - done).read();
            done = field.end;
            appendWireHeader(kept, field.number, WireField::Delimited, inner->size());
            kept += *inner;
            return true;
        });
        return isWhole ? std::optional(kept + message.part(done).read()) : std::nullopt;
    }

private:
    /// `float_data` and `double_data` in one piece have the same bytes as `raw_data`.
    std::optional<std::string> stripTensor(const Bytes& message)
    {
        enum Field : std::uint8_t { DataType = 2, FloatData = 4, RawData = 9, DoubleData = 10 };
        enum Code : std::uint8_t { Float = 1, Double = 11 };
        std::uint64_t code = 0;
        WireField data;
        int pieces = 0;
        const bool isWhole = forEachWireField(message, [&](const WireField& field) {
            if (field.number == DataType)
                code = field.value;
            if (field.number == FloatData || field.number == RawData || field.number == DoubleData) {
                data = field;
                ++pieces;
            }
            return true;
        });
        if (!isWhole)
            return std::nullopt;
        const bool isPacked = data.number == RawData || code == (data.number == FloatData ? Float : Double);
        if (pieces != 1 || !isPacked || !data.isLarge())
            return message.read();
        std::string kept = message.part(0, data.start).read() + message.part(data.end).read();
        appendWireHeader(kept, Skeleton::elementsField, WireField::Varint, elements.size());
        elements.push_back(data.contentsIn(message));
        return kept;
    }
};

} // namespace

std::optional<Skeleton> skeletonOf(const Bytes& model)
{
    if (!model.isOnDemand())
        return Skeleton{model};
    SkeletonMaker maker;
    std::optional<std::string> message = maker.strip(model, MessageKind::Model, 0);
    if (!message)
        return std::nullopt;
    return Skeleton{Bytes::owning(std::move(*message)), std::move(maker.elements)};
}

} // namespace backstep::onnx
