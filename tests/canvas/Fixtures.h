#pragma once

#include "ui/canvas/diagram/Subject.h"

#include <random>

namespace backstep::test {

/// A loop with a module in it, a counter, and a shape as its limit.
std::shared_ptr<const Graph> trackerGraph();
/// Frames in frames, modules, dead ends and unwired inputs. It need not be able to run.
std::shared_ptr<const Graph> randomGraph(std::mt19937& random, int nodeCount);
/// `name` is a folder of tests/data/cases/programs.
std::shared_ptr<const Graph> programCase(const std::string& name);

} // namespace backstep::test
