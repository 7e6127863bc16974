#pragma once

#include "core/base/Error.h"

namespace backstep {

/// The device and all that was on it are gone. It stays so, and its `finish` fails like this from then on.
class DeviceLost : public Error {
public:
    using Error::Error;
};

} // namespace backstep
