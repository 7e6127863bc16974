#pragma once

#include "core/base/Error.h"

namespace backstep {

/// Unlike other failures of a run, this one need not happen again.
class OutOfMemory : public Error {
public:
    using Error::Error;
};

} // namespace backstep
