#include "app/output/Progress.h"

#include "app/output/Console.h"

#include <fmt/format.h>

#include <csignal>

namespace backstep {
namespace {

constexpr std::chrono::milliseconds quietStart(700);
constexpr std::chrono::milliseconds updateInterval(100);

volatile std::sig_atomic_t wasCtrlCPressed = 0;

void noteCtrlC(int signal)
{
    wasCtrlCPressed = 1;
    std::signal(signal, SIG_DFL);
}

} // namespace

Progress::Progress(std::string stage)
    : m_stage(std::move(stage)), m_nextUpdate(m_start + quietStart), m_scope([this] {
          if (!goesOn(nullptr))
              throw Interrupted();
      })
{
}

Progress::~Progress()
{
    Console::showStatus({});
}

void Progress::follow(Session& session)
{
    std::signal(SIGINT, noteCtrlC);
    session.setProgressHandler([this, &session] { return goesOn(&session); });
}

bool Progress::goesOn(const Session* session)
{
    if (const Clock::time_point now = Clock::now(); now >= m_nextUpdate) {
        m_nextUpdate = now + updateInterval;
        const std::string place = session ? ": " + session->place().describeTrips() : "";
        Console::showStatus(
            fmt::format("{:.0f} s  {}{}", std::chrono::duration<double>(now - m_start).count(), m_stage, place));
    }
    return wasCtrlCPressed == 0;
}

} // namespace backstep
