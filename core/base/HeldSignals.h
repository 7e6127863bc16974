#pragma once

#include <mutex>

namespace backstep {

/// While this lives, Ctrl-C, SIGTERM and SIGHUP wait before they end the program, on whichever thread they arrive.
/// A signal that the program handles or ignores is left alone.
class HeldSignals {
public:
    HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    ~HeldSignals();

private:
    /// Handlers belong to the whole process, so threads take turns.
    std::unique_lock<std::mutex> m_turn;
};

} // namespace backstep
