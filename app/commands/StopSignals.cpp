#include "app/commands/StopSignals.h"

#include <csignal>
#include <initializer_list>

namespace backstep {
namespace {

volatile std::sig_atomic_t hasStopSignalCome = 0;

void noteStopSignal(int signal)
{
    hasStopSignalCome = 1;
    if (signal == SIGINT || signal == SIGTERM)
        std::signal(signal, SIG_DFL);
}

} // namespace

void catchStopSignals()
{
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
        // A run under nohup is meant to outlive its terminal.
        if (std::signal(signal, noteStopSignal) == SIG_IGN && signal == SIGHUP)
            std::signal(signal, SIG_IGN);
    }
    // The write that passes the limit on a file's size then fails, like one to a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
}

bool isAskedToStop()
{
    return hasStopSignalCome != 0;
}

} // namespace backstep
