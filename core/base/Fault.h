#pragma once

#include "core/base/Error.h"

#include <cstdint>

namespace backstep {

/// A run has stopped where the model's own framework raises for the operands, such as at an index out of range.
/// Unlike other errors it says something about the model or its data, so a diagnosis makes a finding of it.
class Fault : public Error {
public:
    enum class Kind : std::uint8_t {
        /// An operand is outside what its operator takes.
        Operand,
        /// One of the model's own assertions.
        Assertion,
        /// A matrix is singular or has no Cholesky factor, so the result would be Inf or NaN.
        NoSolution,
    };

    Fault(Kind kind, const std::string& reason) : Error(reason), m_kind(kind) {}

    Kind kind() const { return m_kind; }

private:
    Kind m_kind;
};

template <typename... Args>
[[noreturn]] void failForOperand(fmt::format_string<Args...> message, Args&&... arguments)
{
    throw Fault(Fault::Kind::Operand, fmt::format(message, std::forward<Args>(arguments)...));
}

} // namespace backstep
