#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace backstep::tensorflow {

/// One field of an encoded protobuf message.
struct Field {
    int number = 0;
    /// For a scalar: an integer, or the bits of a float.
    std::uint64_t bits = 0;
    /// For a string, a message or packed scalars.
    std::string_view bytes;
    bool isScalar = false;

    /// A repeated scalar may be packed or not.
    void appendIntegers(std::vector<std::int64_t>& values) const;
    /// `width` is that of a float or a double.
    void appendReals(std::vector<double>& values, std::size_t width) const;
};

/// In the order of the file. Fails if the message is damaged.
std::vector<Field> fieldsOf(std::string_view message);
/// The strings or messages of a repeated field.
std::vector<std::string_view> fieldsOf(std::string_view message, int number);
/// A string or a message, which is empty if it is left out.
std::string_view fieldOf(std::string_view message, int number);
/// A scalar, which is 0 if it is left out.
std::uint64_t numberOf(std::string_view message, int number);
/// A map from strings to strings or messages.
std::map<std::string_view, std::string_view> entriesOf(std::string_view message, int number);

} // namespace backstep::tensorflow
