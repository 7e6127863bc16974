#pragma once

#include <span>
#include <string>
#include <string_view>

namespace backstep::test {

/// One way in for untrusted bytes, as the fuzzer and the tests of its findings call it.
struct Reader {
    enum class Syntax { Plain, Protobuf };

    std::string_view name;
    void (*read)(std::string_view bytes);
    Syntax syntax = Syntax::Plain;

    /// The message of the refusal, or nothing. Any other end is a bug: a crash, or an exception that is no Error.
    std::string refusalOf(std::string_view bytes) const;
};

std::span<const Reader> readers();
/// Fails if there is none.
const Reader& readerNamed(std::string_view name);

} // namespace backstep::test
