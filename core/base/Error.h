#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace backstep {

/// Something the user can put right: bad input, an unsupported feature, a run that failed.
/// The message is written for them. Our own bugs are `assert`s instead.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... arguments)
{
    throw Error(fmt::format(message, std::forward<Args>(arguments)...));
}

} // namespace backstep
