#pragma once

#include "core/debug/session/Session.h"
#include "core/ir/Text.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

/// From tests/data/programs.
std::shared_ptr<const Graph> program(std::string_view name);
/// For a test with `addDeviceRows`.
std::shared_ptr<Device> rowDevice();
Tensor floats(const std::vector<double>& values);
/// For lookup.bir: a table of 10, and 100 ids of which the one at `badTrip` is out of range.
NamedTensors lookupInputs(std::int64_t count, std::int64_t badTrip = -1);

ValueId idOf(const Session& session, std::string_view name);
double valueOf(Session& session, std::string_view name);
double gradientOf(Session& session, std::string_view name);
/// Just after the value's node.
Position after(const Session& session, std::string_view name, DimsRef trips, Pass pass);

} // namespace backstep::test
