#pragma once

#include "core/jit/Device.h"

/// Importers, edits and the exporter work out shapes and constants, which takes a device though no model runs.
/// `core` knows no kind of device, so a program hands in the way to get one before it opens a model.
namespace backstep {

/// Gives a CPU device with this many threads, or for 0 with one for each processor.
using HostFactory = std::shared_ptr<Device> (*)(int threads);

/// Call it once, before any other thread starts.
void provideHosts(HostFactory factory);
/// A device of the caller's own, from the factory that was provided.
std::shared_ptr<Device> requestHost(int threads = 0);

} // namespace backstep
