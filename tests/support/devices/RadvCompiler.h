#pragma once

#include <string>

namespace backstep::test {

/// Compiles a pass with Debian's driver for AMD GPUs, whose null device needs no card. Fails as `Device::compile`
/// does. Does nothing unless BACKSTEP_TEST_RADV names a family of GPUs, as it does under CTest.
void compileForRadv(const std::string& source);

} // namespace backstep::test
