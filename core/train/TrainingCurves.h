#pragma once

#include "core/train/Trainer.h"

namespace backstep {

/// What the plots of a training run show, in bounded memory. When there are too many steps, neighbours share a point.
class TrainingCurves {
public:
    /// Numbers are NaN where there is none.
    struct Point {
        std::int64_t firstStep = 0;
        std::int64_t lastStep = 0;
        /// The mean.
        double loss = 0;
        /// By trained parameter: the largest, so that thinning hides no spike.
        std::vector<double> gradientNorms;
        std::vector<double> updateRatios;
    };

    /// The norm of the gradient of what a loop carries, by trip, on one step.
    struct Column {
        std::int64_t step = 0;
        std::int64_t trips = 0;
        /// Over at most `mostRows` equal stretches of trips, the largest.
        std::vector<double> norms;
    };

    static constexpr std::size_t mostPoints = 512;
    static constexpr std::size_t mostColumns = 128;
    static constexpr std::int64_t mostRows = 128;

    void add(const StepReport& report);
    /// Whether the next step begins a point, and so should measure its updates.
    bool beginsPoint(std::int64_t step) const { return m_points.empty() || step % m_width == 0; }
    /// Replays the trainer's next step in the debugger, and adds a column for the loop that makes most trips.
    void addColumn(const Trainer& trainer, const std::shared_ptr<Device>& device);

    const std::vector<Point>& points() const { return m_points; }
    const std::vector<Column>& columns() const { return m_columns; }
    /// Empty while there is no column.
    const std::string& loopName() const { return m_loopName; }

private:
    void append(Point point);

    std::vector<Point> m_points;
    std::int64_t m_width = 1;
    std::vector<Column> m_columns;
    std::string m_loopName;
};

} // namespace backstep
