#pragma once

#include "core/train/Cluster.h"

#include <functional>
#include <string>
#include <vector>

namespace backstep::test {

/// Runs `rank` on a thread for each rank of a cluster. Gives what each threw, or an empty text.
std::vector<std::string> runRanksOnThreads(int size, const std::function<void(Cluster&)>& rank);

} // namespace backstep::test
