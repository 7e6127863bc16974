#include "core/train/TrainingCurves.h"

#include <cmath>

namespace backstep {
namespace {

constexpr double noNumber = std::numeric_limits<double>::quiet_NaN();

void raiseTo(std::vector<double>& largest, const std::vector<double>& others)
{
    for (std::size_t index = 0; index < std::min(largest.size(), others.size()); ++index)
        largest[index] = std::fmax(largest[index], others[index]);
}

/// NaN counts as Inf.
void addNorm(std::vector<double>& byTrip, std::int64_t trip, double norm)
{
    byTrip.resize(std::max<std::size_t>(byTrip.size(), trip + 1));
    byTrip[trip] = std::isfinite(norm) ? std::hypot(byTrip[trip], norm) : std::numeric_limits<double>::infinity();
}

} // namespace

void TrainingCurves::append(Point point)
{
    if (m_points.empty() || m_points.back().firstStep / m_width != point.firstStep / m_width) {
        m_points.push_back(std::move(point));
        return;
    }
    Point& last = m_points.back();
    const auto share = static_cast<double>(point.lastStep - point.firstStep + 1) /
                       static_cast<double>(point.lastStep - last.firstStep + 1);
    last.loss += (point.loss - last.loss) * share;
    last.lastStep = point.lastStep;
    raiseTo(last.gradientNorms, point.gradientNorms);
    raiseTo(last.updateRatios, point.updateRatios);
}

void TrainingCurves::add(const StepReport& report)
{
    Point point{report.step, report.step, report.loss};
    for (const auto& [gradientNorm, updateRatio] : report.parameters) {
        point.gradientNorms.push_back(gradientNorm.value_or(noNumber));
        point.updateRatios.push_back(updateRatio.value_or(noNumber));
    }
    append(std::move(point));
    if (m_points.size() <= mostPoints)
        return;
    m_width *= 2;
    for (Point& narrow : std::exchange(m_points, {}))
        append(std::move(narrow));
}

void TrainingCurves::addColumn(const Trainer& trainer, const std::shared_ptr<Device>& device)
{
    const Project step = trainer.nextStep();
    Session session(step.graph, step.inputs, device, step.options);
    std::map<ValueId, std::vector<double>> norms;
    session.setSampleHandler([&](ValueId value, Pass pass, const Series::Sample& sample) {
        if (pass == Pass::Backward)
            addNorm(norms[value], sample.trips.back(), sample.norm);
    });
    session.seek(Position::end());
    if (norms.empty())
        return;
    const auto loopOf = [&](ValueId value) { return step.graph->value(value)->node()->block()->owner()->name(); };
    if (m_loopName.empty())
        m_loopName =
            loopOf(std::ranges::max_element(norms, {}, [](const auto& entry) { return entry.second.size(); })->first);
    std::erase_if(norms, [&](const auto& entry) { return loopOf(entry.first) != m_loopName; });
    // The gradient of a running total is the same on every trip, and would hide how the others change.
    const auto isConstant = [](const auto& entry) {
        return std::ranges::min(entry.second) == std::ranges::max(entry.second);
    };
    if (!std::ranges::all_of(norms, isConstant))
        std::erase_if(norms,
                      [&](const auto& entry) { return isConstant(entry) && std::isfinite(entry.second.front()); });
    std::vector<double> byTrip;
    for (const auto& [value, ofValue] : norms) {
        for (int trip = 0; trip < countOf(ofValue); ++trip)
            addNorm(byTrip, trip, ofValue[trip]);
    }

    Column column{trainer.stepsMade(), std::ssize(byTrip)};
    column.norms.resize(std::min(column.trips, mostRows));
    for (std::int64_t trip = 0; trip < column.trips; ++trip) {
        double& row = column.norms[trip * std::ssize(column.norms) / column.trips];
        row = std::max(row, byTrip[trip]);
    }
    m_columns.push_back(std::move(column));
    if (m_columns.size() <= mostColumns)
        return;
    // Drop the column whose neighbours are closest together.
    std::size_t closest = 1;
    const auto gapAround = [&](std::size_t index) { return m_columns[index + 1].step - m_columns[index - 1].step; };
    for (std::size_t index = 2; index + 1 < m_columns.size(); ++index)
        closest = gapAround(index) < gapAround(closest) ? index : closest;
    m_columns.erase(m_columns.begin() + static_cast<std::ptrdiff_t>(closest));
}

} // namespace backstep
