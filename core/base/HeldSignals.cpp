#include "core/base/HeldSignals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace backstep {
namespace {

std::mutex heldSignalsMutex;
std::atomic<int> waitingSignal = 0;

void keepSignalWaiting(int signal)
{
    waitingSignal = signal;
}

void exchangeSignalHandlers(void (*from)(int), void (*to)(int))
{
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction action{};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == from)
            std::signal(signal, to);
    }
}

} // namespace

HeldSignals::HeldSignals() : m_turn(heldSignalsMutex)
{
    exchangeSignalHandlers(SIG_DFL, keepSignalWaiting);
}

HeldSignals::~HeldSignals()
{
    exchangeSignalHandlers(keepSignalWaiting, SIG_DFL);
    if (const int signal = waitingSignal.exchange(0); signal != 0)
        kill(getpid(), signal);
}

} // namespace backstep
