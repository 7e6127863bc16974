#pragma once

#include <functional>
#include <utility>

namespace backstep {

/// While it lives, each run that this thread makes straight through calls `poll` between advances.
/// That may throw Interrupted, which is how work that is made of whole runs is stopped.
class PollScope {
public:
    explicit PollScope(std::function<void()> poll) : m_outer(std::exchange(current(), std::move(poll))) {}
    PollScope(const PollScope&) = delete;
    PollScope& operator=(const PollScope&) = delete;
    ~PollScope() { current() = std::move(m_outer); }

    /// Empty outside every scope.
    static std::function<void()>& current()
    {
        thread_local std::function<void()> poll;
        return poll;
    }

private:
    std::function<void()> m_outer;
};

} // namespace backstep
