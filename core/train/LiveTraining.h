#pragma once

#include "core/train/TrainingCurves.h"

#include <chrono>

namespace backstep {

/// Makes steps and records their curves, within a small share of the time.
class LiveTraining {
public:
    /// `curves` are those of the steps before.
    explicit LiveTraining(Trainer::Setup setup, TrainingCurves curves = {});

    StepReport step();
    void forgetCurves() { m_curves = {}; }

    Trainer& trainer() { return m_trainer; }
    const TrainingCurves& curves() const { return m_curves; }

private:
    using Clock = std::chrono::steady_clock;

    void addColumn();

    std::shared_ptr<Device> m_device;
    Trainer m_trainer;
    TrainingCurves m_curves;
    /// How long steps must take before the next column of the heat map.
    Clock::duration m_owed{};
    std::int64_t m_latestStepForColumn = 0;
};

} // namespace backstep
