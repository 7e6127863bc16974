#pragma once

#include "core/diagnosis/Dependence.h"
#include "core/diagnosis/Examination.h"

namespace backstep {

/// Every value and every gradient of the run in a few numbers, which the device computes while the diagnosis runs the
/// model. Its memory does not grow with the trips.
///
/// All that lies outside loops is measured. Inside one, at first only some trips are: the first few, every power of
/// two, and the first on which a value or a gradient appears. A detector with a suspicion asks for the rest.
class Survey : private Observer {
public:
    /// Of the float elements of one value, or of its gradient, over the trips that were measured.
    struct Measure {
        /// The range and the counts cover all those trips. The norm is the largest on any of them.
        Summary summary;
        /// Where the norm is largest.
        Dims trips;
        /// How often it was measured. It is 0 for what is no float, and for a gradient that never arrived.
        std::int64_t visits = 0;

        bool isZero() const { return visits > 0 && summary.norm == 0 && summary.isFinite(); }
        bool isNonZero() const { return visits > 0 && !isZero(); }
        /// Whether all its elements are one number.
        bool isUniform() const { return visits > 0 && summary.min == summary.max && summary.isFinite(); }
    };

    /// A gradient that is `leastLeap` times that of everything computed from the value, on the same trip.
    struct Leap {
        double norm = 0;
        /// The largest of those others.
        double incoming = 0;
        Dims trips;
    };
    static constexpr double leastLeap = 1e4;

    struct Entry {
        /// False in a branch that was never taken.
        bool isComputed = false;
        /// The dtype and the sizes that it first had. Null for a list, and for what was never computed.
        std::shared_ptr<const Layout> layout;
        Measure value;
        Measure gradient;
        /// The one with the largest norm.
        std::optional<Leap> leap;
    };

    explicit Survey(Examination& examination);

    /// Runs the debuggee from its start until it ends, fails, or is stopped by `watcher`.
    void run(Observer* watcher = nullptr);
    /// Measures every trip, which costs another run if some were left out. The debuggee is then at the end.
    void coverEveryTrip();

    const Entry& operator[](Slot slot) const { return m_entries[slot]; }
    /// As of a scalar where it has no layout.
    const Dims& sizesOf(Slot slot) const;
    const Dependence& dependence() const { return m_dependence; }

private:
    void adjust(const Machine& machine, Machine::Pace& pace) override;
    bool arrived(const Machine& machine) override;

    void measureLiterals();
    void measureGaps(const Machine& machine, int first, int last);
    void noteLeap(Slot slot, double norm, const Dims& trips);

    Debuggee& m_debuggee;
    Dependence m_dependence;
    std::vector<Entry> m_entries;
    /// By slot: the norm of its gradient when that was last measured.
    std::vector<double> m_latest;
    Observer* m_watcher = nullptr;
    Crossing m_crossing;
    bool m_coversEveryTrip = false;
    bool m_hasLeftOutTrips = false;
};

} // namespace backstep
