#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// By how much the carried value at `position` of a loop grows on each trip, if it is a counter:
/// an integer to which the body adds a positive literal.
std::optional<std::int64_t> counterStep(const Node& loop, int position);

/// A comparison `counter < bound` in a loop, whose bound is the same on every trip.
struct CounterTest {
    /// Among the carried values.
    int position = 0;
    std::int64_t step = 1;
    const Value* bound = nullptr;
};

/// Also recognises a test of the counter's successor.
std::optional<CounterTest> asCounterTest(const Node& loop, const Node& comparison);

} // namespace backstep
