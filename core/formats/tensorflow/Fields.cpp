#include "core/formats/tensorflow/Fields.h"

#include "core/base/Error.h"

#include <google/protobuf/io/coded_stream.h>

#include <bit>
#include <cstring>
#include <limits>

namespace backstep::tensorflow {
namespace {

using google::protobuf::io::CodedInputStream;

void requireWhole(bool isWhole)
{
    if (!isWhole)
        fail("not a whole TensorFlow graph: it is damaged or cut short");
}

CodedInputStream streamOver(std::string_view bytes)
{
    if (bytes.size() > static_cast<std::size_t>(std::numeric_limits<int>::max()))
        fail("a GraphDef cannot be larger than 2 GiB");
    return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

bool readPayload(CodedInputStream& stream, std::string_view message, std::uint32_t wireType, Field& field)
{
    enum WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };
    field.isScalar = wireType != Delimited;
    std::uint32_t narrow = 0;
    int size = 0;
    switch (wireType) {
    case Varint: return stream.ReadVarint64(&field.bits);
    case Fixed64: return stream.ReadLittleEndian64(&field.bits);
    case Fixed32:
        if (!stream.ReadLittleEndian32(&narrow))
            return false;
        field.bits = narrow;
        return true;
    case Delimited:
        if (!stream.ReadVarintSizeAsInt(&size) || size < 0)
            return false;
        field.bytes = message.substr(stream.CurrentPosition(), size);
        return stream.Skip(size);
    default: return false;
    }
}

} // namespace

void Field::appendIntegers(std::vector<std::int64_t>& values) const
{
    if (isScalar)
        values.push_back(static_cast<std::int64_t>(bits));
    CodedInputStream stream = streamOver(bytes);
    while (stream.CurrentPosition() < std::ssize(bytes)) {
        std::uint64_t value = 0;
        requireWhole(stream.ReadVarint64(&value));
        values.push_back(static_cast<std::int64_t>(value));
    }
}

void Field::appendReals(std::vector<double>& values, std::size_t width) const
{
    const auto append = [&](std::uint64_t word) {
        values.push_back(width == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(word))
                                                : std::bit_cast<double>(word));
    };
    if (isScalar)
        append(bits);
    requireWhole(bytes.size() % width == 0);
    for (std::size_t offset = 0; offset < bytes.size(); offset += width) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + offset, width);
        append(word);
    }
}

std::vector<Field> fieldsOf(std::string_view message)
{
    std::vector<Field> fields;
    CodedInputStream stream = streamOver(message);
    while (stream.CurrentPosition() < std::ssize(message)) {
        const std::uint32_t tag = stream.ReadTag();
        Field& field = fields.emplace_back(Field{static_cast<int>(tag >> 3)});
        requireWhole(field.number > 0 && readPayload(stream, message, tag & 7, field));
    }
    return fields;
}

std::vector<std::string_view> fieldsOf(std::string_view message, int number)
{
    std::vector<std::string_view> found;
    for (const Field& field : fieldsOf(message)) {
        if (field.number == number)
            found.push_back(field.bytes);
    }
    return found;
}

std::string_view fieldOf(std::string_view message, int number)
{
    const std::vector<std::string_view> found = fieldsOf(message, number);
    return found.empty() ? std::string_view() : found.back();
}

std::uint64_t numberOf(std::string_view message, int number)
{
    std::uint64_t bits = 0;
    for (const Field& field : fieldsOf(message))
        bits = field.number == number ? field.bits : bits;
    return bits;
}

std::map<std::string_view, std::string_view> entriesOf(std::string_view message, int number)
{
    constexpr int keyField = 1;
    constexpr int valueField = 2;
    std::map<std::string_view, std::string_view> entries;
    for (const std::string_view entry : fieldsOf(message, number))
        entries[fieldOf(entry, keyField)] = fieldOf(entry, valueField);
    return entries;
}

} // namespace backstep::tensorflow
