#include "core/train/LiveTraining.h"

namespace backstep {

LiveTraining::LiveTraining(Trainer::Setup setup, TrainingCurves curves)
    : m_device(setup.devices.front()), m_trainer(std::move(setup)), m_curves(std::move(curves))
{
}

void LiveTraining::addColumn()
{
    constexpr int stepTimePerColumnTime = 30;
    const Clock::time_point start = Clock::now();
    m_curves.addColumn(m_trainer, m_device);
    const Clock::duration cost = Clock::now() - start;
    m_owed = cost * stepTimePerColumnTime;
    // By time alone a short run of a small model would get one column, so cheap columns are also due by the step.
    constexpr std::chrono::milliseconds unnoticed(10);
    const std::int64_t step = m_trainer.stepsMade();
    m_latestStepForColumn = cost < unnoticed ? step + step / 8 + 4 : std::numeric_limits<std::int64_t>::max();
}

StepReport LiveTraining::step()
{
    const bool hasColumn = m_owed <= Clock::duration::zero() || m_trainer.stepsMade() >= m_latestStepForColumn;
    if (hasColumn)
        addColumn();
    const Clock::time_point start = Clock::now();
    StepReport report = m_trainer.step({.measuresUpdates = m_curves.beginsPoint(m_trainer.stepsMade())});
    m_owed -= Clock::now() - start;
    if (!report.badReplica)
        m_curves.add(report);
    else if (!hasColumn)
        addColumn();
    return report;
}

} // namespace backstep
