#pragma once

#include "core/debug/session/Session.h"

namespace backstep {

/// Runs both passes of a fresh session, and gives as CSV the norm of each carried float value and of its gradient,
/// on every trip.
std::string recordTripsAsCsv(Session& session);

} // namespace backstep
