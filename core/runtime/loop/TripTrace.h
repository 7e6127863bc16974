#pragma once

#include "core/runtime/machine/Machine.h"

namespace backstep {

/// Why a loop must run trip by trip.
class NoStretch : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One trip of a loop in one trace: its body, and then its predicate for the next trip. It serves the values that it
/// was traced for, and any of the same shapes on the trips where `fits` holds. Each `int` is an instruction's id.
class TripTrace {
public:
    enum class Role : std::uint8_t {
        Looping,   ///< Computed from its predecessor, on the device.
        Fixed,     ///< An index or a flag that no trip changes.
        Counter,   ///< An integer that grows by a literal.
        Scheduled, ///< Follows from the counters, and the body does not read it.
        Written,   ///< Gets a slice on each trip, and is not read: `out[t] = h`.
        Appended,  ///< A list that only grows.
    };

    struct Carried {
        Role role = Role::Looping;
        int input = -1;
        int next = -1;
        /// Of a counter.
        std::int64_t step = 0;
        /// The Update of one that is written.
        int write = -1;
        /// The slice that a trip writes, or the elements that it appends.
        std::vector<int> emitted;
    };

    /// A tensor from outside the loop.
    struct Capture {
        Slot slot = 0;
        int input = 0;
    };

    /// An element of a list from outside the loop.
    struct Lookup {
        Slot list = 0;
        int position = 0;
        int input = 0;
    };

    struct Key {
        const Program::NodeInfo* node = nullptr;
        int input = 0;
    };

    /// The machine is between the predicate and the body. Throws NoStretch.
    static std::unique_ptr<TripTrace> of(const Machine& machine, const std::vector<Datum>& values);

    explicit TripTrace(Device& device) : trace(Plan::evaluator(device)) {}

    prim::Trace trace;
    std::vector<Carried> carried;
    std::vector<Capture> captures;
    std::vector<Lookup> lookups;
    std::vector<Key> keys;
    /// Whether the trip has the shapes and the branches of this trace. It follows from the counters.
    int fits = -1;
    /// The part of the predicate that follows from the counters.
    int isDue = -1;
    /// The rest of it, or -1.
    int condition = -1;

private:
    class Tracer;

    bool findCounters(std::vector<bool>& isOnHost);
    void classify(int predicate);
    void traceConditions(int predicate, const std::vector<bool>& followsData);
    void findWrite(Carried& value, const std::vector<int>& useCounts, const std::vector<bool>& followsData) const;
};

} // namespace backstep
