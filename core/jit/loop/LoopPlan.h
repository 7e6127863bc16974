#pragma once

#include "core/jit/JitFunction.h"
#include "core/jit/loop/LoopCore.h"
#include "core/jit/loop/Stages.h"

namespace backstep {

/// Runs any number of trips of a recurrence, in its three `Stages`, with no return to the caller between trips.
/// It rounds as `Precision::Fast`.
class LoopPlan {
public:
    /// In the order of the Recurrence.
    struct Arguments {
        std::vector<Tensor> carried;
        std::vector<Tensor> perTrip;
        std::vector<Tensor> fixed;
        /// What each sum starts from. One that nobody else holds may be written into.
        std::vector<Tensor> sums;
    };

    struct Results {
        std::int64_t trips = 0;
        std::vector<Tensor> carried;
        std::vector<Tensor> stacked;
        std::vector<Tensor> sums;
    };

    /// What the latest run launched.
    struct Launches {
        std::vector<const Schedule::Launch*> before;
        std::vector<const Schedule::Launch*> everyTrip;
        std::vector<const Schedule::Launch*> after;
    };

    LoopPlan(const prim::Trace& trip, const Recurrence& recurrence, Device& device);
    LoopPlan(const LoopPlan&) = delete;
    LoopPlan& operator=(const LoopPlan&) = delete;

    /// Makes `trips` trips, at least one, or fewer if the condition says so.
    Results run(Arguments arguments, std::int64_t trips);

    const Stages& stages() const { return m_stages; }
    Launches latestLaunches() const;

private:
    std::vector<Tensor> runCore(const std::vector<Tensor>& handed, Results& results);

    Device& m_device;
    Trip m_trip;
    Stages m_stages;
    /// By the number of trips.
    std::map<std::int64_t, JitFunction> m_before;
    std::map<std::int64_t, JitFunction> m_after;
    std::vector<std::unique_ptr<LoopCore>> m_cores;
    const JitFunction* m_latestBefore = nullptr;
    const JitFunction* m_latestAfter = nullptr;
};

} // namespace backstep
