#pragma once

#include "core/base/Error.h"

#include <cstdint>

namespace backstep {

/// Training will not start on what it was given. The command and the window each say how to put that right.
class DataRefusal : public Error {
public:
    enum class Kind : std::uint8_t {
        /// The checkpoint had data, and there is none.
        Missing,
        /// It is not the checkpoint's.
        Different,
        /// There is none, and the model's inputs are examples.
        OnlyExamples,
    };

    DataRefusal(Kind kind, const std::string& message) : Error(message), m_kind(kind) {}

    Kind kind() const { return m_kind; }

private:
    Kind m_kind;
};

} // namespace backstep
