#include "app/output/TrainingLog.h"

#include "core/base/Files.h"
#include "core/formats/arrays/Csv.h"

#include <unistd.h>

#include <sstream>

namespace backstep {
namespace {

/// The rows of an earlier log with the same header, up to the step that training goes on from.
std::string rowsBefore(const std::filesystem::path& path, const std::string& header, std::int64_t step)
{
    if (std::error_code ignored; step == 0 || !std::filesystem::is_regular_file(path, ignored))
        return {};
    const std::string text = readFile(path);
    if (!text.starts_with(header))
        fail("{} is the log of other parameters; name another file to go on with", path.string());
    std::istringstream lines(text.substr(header.size()));
    std::string kept;
    for (std::string line; std::getline(lines, line) && !lines.eof() && std::strtoll(line.c_str(), nullptr, 10) < step;)
        kept += line + "\n";
    return kept;
}

std::string formatTimeLeft(double seconds)
{
    const auto whole = static_cast<std::int64_t>(seconds + 1);
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

} // namespace

TrainingLog::TrainingLog(std::filesystem::path path, const Trainer& trainer)
    : m_path(std::move(path)), m_stepsPerEpoch(trainer.stepsPerEpoch())
{
    std::string header = "step,epoch,loss,gradient_norm";
    for (const std::string& keyPath : trainer.trained())
        header += fmt::format(",{},{}", csvText("gradient_norm:" + keyPath), csvText("update_ratio:" + keyPath));
    header += "\n";
    writeFileAtomically(m_path, header + rowsBefore(m_path, header, trainer.stepsMade()));
    m_file.open(m_path, std::ios::app);
}

void TrainingLog::add(const StepReport& report)
{
    m_file << fmt::format("{},{},{},{}", report.step, report.step / m_stepsPerEpoch, csvNumber(report.loss),
                          csvNumber(report.gradientNorm));
    for (const auto& [gradientNorm, updateRatio] : report.parameters)
        m_file << ',' << csvNumber(gradientNorm) << ',' << csvNumber(updateRatio);
    if (!(m_file << '\n'))
        flush();
}

void TrainingLog::flush()
{
    if (!m_file.flush())
        fail("cannot write {}: {}", m_path.string(), std::generic_category().message(errno));
}

ProgressBar::ProgressBar(std::int64_t firstStep, std::int64_t endStep)
    : m_firstStep(firstStep), m_endStep(endStep), m_isTerminal(isatty(STDERR_FILENO) != 0)
{
}

bool ProgressBar::show(const StepReport& report)
{
    using namespace std::chrono_literals;
    const Clock::time_point now = Clock::now();
    if (now - m_lastShown < (m_isTerminal ? 100ms : 5000ms))
        return false;
    m_lastShown = now;
    const std::int64_t made = report.step + 1;
    const double each = std::chrono::duration<double>(now - m_start).count() / static_cast<double>(made - m_firstStep);
    const std::string status = fmt::format("step {} of {}  loss {:.5g}  {} left", made, m_endStep, report.loss,
                                           formatTimeLeft(each * static_cast<double>(m_endStep - made)));
    constexpr std::int64_t width = 24;
    const auto filled = static_cast<std::size_t>(static_cast<double>(made) / static_cast<double>(m_endStep) * width);
    // A terminal that is gone is no failure of the run, so whether this is written does not matter.
    const std::string line =
        m_isTerminal ? fmt::format("\r[{:<{}}] {}\x1b[K", std::string(filled, '='), width, status) : status + "\n";
    std::fputs(line.c_str(), stderr);
    m_isShown = m_isTerminal;
    return true;
}

ProgressBar::~ProgressBar()
{
    if (m_isShown)
        std::fputs("\r\x1b[K", stderr);
}

} // namespace backstep
