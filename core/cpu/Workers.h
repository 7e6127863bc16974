#pragma once

#include "core/cpu/Workspace.h"

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

namespace backstep::cpu {

/// The threads of a CPU device. The caller's is worker 0, and the others start when they are first needed.
class Workers {
public:
    static constexpr int mostTasks = 64;
    using Task = std::function<void(int task, int worker)>;

    explicit Workers(int count) : m_workspaces(static_cast<std::size_t>(count)) {}
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    int count() const { return countOf(m_workspaces); }
    Workspace& workspace(int worker = 0) { return m_workspaces[worker]; }

    /// Returns when all tasks have run, and throws what the first to fail threw. It never waits for a worker
    /// that has not begun, so on a busy machine the caller simply does more itself.
    void run(int taskCount, const Task& task);

private:
    struct alignas(64) Ticket {
        /// The round for which the task is still to be taken, else 0.
        std::atomic<std::uint32_t> round = 0;
        std::exception_ptr failure;
    };

    void serve(int worker);
    void takeTasks(std::uint32_t round, int worker);

    std::array<Ticket, mostTasks> m_tickets;
    std::vector<Workspace> m_workspaces;
    std::vector<std::thread> m_threads;
    const Task* m_task = nullptr;
    std::atomic<int> m_taskCount = 0;
    std::atomic<int> m_unfinished = 0;
    std::atomic<std::uint32_t> m_round = 0;
    std::atomic<bool> m_isEnding = false;
};

/// The `part`th of `parts` stretches of `count`, each but the last a multiple of `unit`. It may be empty.
Tile shareOf(std::int64_t count, std::int64_t unit, int part, int parts);

} // namespace backstep::cpu
