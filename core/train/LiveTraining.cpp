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
    m_owed = (Clock::now() - start) * stepTimePerColumnTime;
}

StepReport LiveTraining::step()
{
    const bool hasColumn = m_owed <= Clock::duration::zero();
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
