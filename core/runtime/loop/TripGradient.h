#pragma once

#include "core/jit/loop/LoopPlan.h"
#include "core/runtime/loop/TripTrace.h"

namespace backstep {

/// The backward pass of a traced trip. An absent gradient is not zero, so there is a plan for each combination
/// of gradients that are present.
class TripGradient {
public:
    /// Which gradients arrive: for the successor of each carried value, and for each emitted value in order.
    struct Presence {
        std::vector<bool> carried;
        std::vector<bool> emitted;

        auto operator<=>(const Presence&) const = default;
    };

    /// It is given the present carried gradients; the saved rows, then the present emitted gradients; and the kept
    /// values. It gives the carried gradients, the rows of the `lookups`, and the sums of the `captures`.
    struct Reversal {
        std::unique_ptr<LoopPlan> plan;
        /// Which carried values have a gradient once the trip has been reversed.
        std::vector<bool> leaving;
        /// Whether those are the ones that had a gradient before. If not, the plan makes a single trip, takes the
        /// carried gradients after the kept values, and gives them after the rows of the lookups.
        bool isSteady = false;
        std::vector<int> lookups;
        std::vector<int> captures;
    };

    TripGradient(TripTrace& trip, const Program& program, const Program::NodeInfo& loop, Device& device);

    /// The instructions that the forward pass must save from every trip.
    const std::vector<int>& saved() const { return m_saved; }
    /// The inputs that it must keep, which are the same on every trip.
    const std::vector<int>& kept() const { return m_kept; }

    Reversal& reversal(const Presence& presence);
    /// The one that was last asked for, or null.
    const Reversal* latest() const { return m_latest; }

private:
    struct Traced {
        std::vector<int> arrivingCarried;
        std::vector<int> arrivingEmitted;
        /// By carried value, lookup and capture; -1 where absent.
        std::vector<int> carried;
        std::vector<int> lookups;
        std::vector<int> captures;
    };

    Traced trace(const Presence& presence);
    void chooseWhatToSave(const Traced& fullest, int forwardEnd);

    TripTrace& m_trip;
    const Program& m_program;
    const Program::NodeInfo& m_loop;
    Device& m_device;
    std::vector<int> m_saved;
    std::vector<int> m_kept;
    std::map<Presence, Reversal> m_reversals;
    const Reversal* m_latest = nullptr;
};

} // namespace backstep
