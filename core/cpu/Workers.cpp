#include "core/cpu/Workers.h"

#include <hwy/cache_control.h>

#include <chrono>
#include <utility>

namespace backstep::cpu {
namespace {

/// Waking a sleeping thread takes longer than a kernel of a loop, so a worker stays up between them.
constexpr std::chrono::microseconds vigil(200);

/// False if `isOver` has not come true within the vigil.
template <typename Condition>
bool spinUntil(Condition isOver)
{
    constexpr int pausesPerLook = 64;
    const auto end = std::chrono::steady_clock::now() + vigil;
    do {
        for (int pause = 0; pause < pausesPerLook; ++pause) {
            if (isOver())
                return true;
            hwy::Pause();
        }
    } while (std::chrono::steady_clock::now() < end);
    return false;
}

} // namespace

Workers::~Workers()
{
    m_isEnding = true;
    ++m_round;
    m_round.notify_all();
    for (std::thread& thread : m_threads)
        thread.join();
}

void Workers::run(int taskCount, const Task& task)
{
    if (taskCount == 1 || count() == 1) {
        for (int index = 0; index < taskCount; ++index)
            task(index, 0);
        return;
    }
    while (countOf(m_threads) + 1 < count())
        m_threads.emplace_back(&Workers::serve, this, countOf(m_threads) + 1);

    const std::uint32_t round = std::max(m_round + 1, 1U);
    m_task = &task;
    m_taskCount = taskCount;
    m_unfinished = taskCount;
    for (int index = 0; index < taskCount; ++index) {
        m_tickets[index].failure = nullptr;
        m_tickets[index].round.store(round, std::memory_order_release);
    }
    m_round = round;
    m_round.notify_all();
    takeTasks(round, 0);
    while (!spinUntil([&] { return m_unfinished == 0; }))
        std::this_thread::yield();
    for (int index = 0; index < taskCount; ++index) {
        if (m_tickets[index].failure)
            std::rethrow_exception(m_tickets[index].failure);
    }
}

void Workers::serve(int worker)
{
    std::uint32_t seen = 0;
    while (!m_isEnding) {
        if (!spinUntil([&] { return m_round != seen; }))
            m_round.wait(seen);
        seen = m_round;
        takeTasks(seen, worker);
    }
}

/// Each worker starts at its own share, whose data it has in its cache from the kernel before.
void Workers::takeTasks(std::uint32_t round, int worker)
{
    const int taskCount = m_taskCount;
    for (int step = 0; step < taskCount; ++step) {
        const int index = (worker * taskCount / count() + step) % taskCount;
        std::uint32_t open = round;
        if (!m_tickets[index].round.compare_exchange_strong(open, 0))
            continue;
        try {
            (*m_task)(index, worker);
        } catch (...) {
            m_tickets[index].failure = std::current_exception();
        }
        --m_unfinished;
    }
}

Tile shareOf(std::int64_t count, std::int64_t unit, int part, int parts)
{
    const std::int64_t units = (count + unit - 1) / unit;
    const std::int64_t start = std::min(count, units * part / parts * unit);
    return {start, std::min(count, units * (part + 1) / parts * unit) - start};
}

} // namespace backstep::cpu
