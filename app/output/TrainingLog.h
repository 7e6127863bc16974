#pragma once

#include "core/train/Trainer.h"

#include <chrono>
#include <filesystem>
#include <fstream>

namespace backstep {

/// A row of CSV for each step, written as training goes.
class TrainingLog {
public:
    /// Keeps the rows of the file that come before the trainer's next step.
    TrainingLog(std::filesystem::path path, const Trainer& trainer);

    void add(const StepReport& report);
    /// Fails if any of it could not be written.
    void flush();

private:
    std::filesystem::path m_path;
    std::int64_t m_stepsPerEpoch;
    std::ofstream m_file;
};

/// On standard error: a bar on a terminal, and elsewhere a line now and then.
class ProgressBar {
public:
    ProgressBar(std::int64_t firstStep, std::int64_t endStep);
    ProgressBar(const ProgressBar&) = delete;
    /// Clears the bar.
    ~ProgressBar();

    /// Gives whether it has shown this step.
    bool show(const StepReport& report);

private:
    using Clock = std::chrono::steady_clock;

    std::int64_t m_firstStep;
    std::int64_t m_endStep;
    bool m_isTerminal;
    bool m_isShown = false;
    Clock::time_point m_start = Clock::now();
    Clock::time_point m_lastShown = m_start;
};

} // namespace backstep
