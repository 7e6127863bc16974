#pragma once

#include <cstdint>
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

} // namespace backstep::tensorflow
