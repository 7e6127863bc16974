#include "ui/engine/Engine.h"

#include "core/debug/session/Session.h"
#include "ui/canvas/Handover.h"

#include <algorithm>
#include <mutex>

namespace backstep::ui {

Engine::Engine() : m_thread([this] { serve(); })
{
    // Shorter work is not announced, since the status bar would only flicker.
    m_activityDelay.setInterval(std::chrono::milliseconds(150));
    m_activityDelay.setSingleShot(true);
    m_activityDelay.callOnTimeout([this] { setActivity(m_startedActivity); });
}

Engine::~Engine()
{
    {
        const std::scoped_lock lock(m_mutex);
        m_closing = true;
        m_isCancelled = true;
    }
    m_wake.notify_one();
    m_thread.join();
}

void Engine::submit(Kind kind, QString activity, std::function<void()> work)
{
    {
        const std::scoped_lock lock(m_mutex);
        m_waiting.push_back({kind, std::move(activity), std::move(work)});
    }
    m_wake.notify_one();
    if (m_unfinished++ == 0)
        emit idleChanged();
}

void Engine::cancel(Kinds kinds)
{
    const auto isAmong = [&](Kind kind) { return std::ranges::find(kinds, kind) != kinds.end(); };
    const std::scoped_lock lock(m_mutex);
    const auto dropped = static_cast<int>(std::erase_if(m_waiting, [&](const Job& job) { return isAmong(job.kind); }));
    if (dropped > 0)
        post([this, dropped] { retire(dropped); });
    if (m_running && isAmong(m_running->kind))
        m_isCancelled = true;
}

void Engine::interrupt(Kind kind)
{
    const std::scoped_lock lock(m_mutex);
    m_isCancelled = m_isCancelled || (m_running && m_running->kind == kind);
}

bool Engine::isInterrupted() const
{
    const std::scoped_lock lock(m_mutex);
    const auto isBrief = [](const Job& job) { return job.kind >= Kind::Edit; };
    return m_isCancelled || (m_running && m_running->kind == Kind::Continue && std::ranges::any_of(m_waiting, isBrief));
}

void Engine::resumeLater()
{
    const std::scoped_lock lock(m_mutex);
    if (m_isCancelled || !m_running)
        return;
    m_waiting.push_back(*m_running);
    post([this] { ++m_unfinished; });
}

int Engine::waitingCount(Kind kind) const
{
    const std::scoped_lock lock(m_mutex);
    return static_cast<int>(std::ranges::count(m_waiting, kind, &Job::kind));
}

void Engine::post(std::function<void()> deliver)
{
    handover::to(this, std::move(deliver));
}

void Engine::serve()
{
    while (const std::optional<Job> job = takeJob()) {
        post([this, activity = job->activity] {
            m_startedActivity = activity;
            m_activityDelay.start();
        });
        run(*job);
        post([this] {
            m_activityDelay.stop();
            retire(1);
        });
    }
}

std::optional<Engine::Job> Engine::takeJob()
{
    std::unique_lock lock(m_mutex);
    m_running.reset();
    m_wake.wait(lock, [this] { return m_closing || !m_waiting.empty(); });
    if (m_closing)
        return {};
    m_running = std::move(m_waiting.front());
    m_waiting.pop_front();
    m_isCancelled = false;
    return m_running;
}

void Engine::run(const Job& job)
{
    try {
        job.work();
    } catch (const Interrupted&) {
        return; // The user asked for it.
    } catch (const std::bad_alloc&) {
        post([this] { emit failed(tr("out of memory")); });
    } catch (const std::exception& error) {
        post([this, message = QString::fromUtf8(error.what())] { emit failed(message); });
    }
}

void Engine::retire(int count)
{
    m_unfinished -= count;
    if (m_unfinished == 0) {
        setActivity({});
        emit idleChanged();
    }
}

void Engine::setActivity(const QString& activity)
{
    if (std::exchange(m_activity, activity) != activity)
        emit activityChanged();
}

} // namespace backstep::ui
