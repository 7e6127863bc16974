#pragma once

#include "core/base/Error.h"

namespace backstep {

/// The user asked long work to stop.
class Interrupted : public Error {
public:
    Interrupted() : Error("interrupted") {}
};

} // namespace backstep
