#pragma once

#include <QTimer>

#include <condition_variable>
#include <deque>
#include <functional>
#include <optional>
#include <thread>

namespace backstep::ui {

/// The thread that does all of the window's computing, one job after another.
/// Its methods are for the window's thread, unless they say otherwise.
class Engine : public QObject {
    Q_OBJECT

public:
    enum class Kind : std::uint8_t {
        Open,     ///< Reads a model or its inputs.
        Prepare,  ///< Starts a run anew.
        Move,     ///< A step or a seek.
        Continue, ///< A move that lets edits and reads go ahead of the rest of it.
        Command,  ///< A line of the debugger's language.
        Analysis,
        // The kinds from here on are brief, and a Continue gives way to them.
        Edit,
        // Of each of these, only the newest is wanted.
        ReadTensor,
        ReadSlice,
    };
    using Kinds = std::initializer_list<Kind>;

    Engine();
    /// Interrupts the running job, and waits for it.
    ~Engine() override;

    /// `activity` is what the status bar calls it; empty for a job that is not worth a word.
    void submit(Kind kind, QString activity, std::function<void()> work);
    /// Drops the waiting jobs of these kinds, and interrupts the running one if it is of them.
    void cancel(Kinds kinds);
    /// Interrupts the running job if it is of this kind, and drops none.
    void interrupt(Kind kind);
    /// For either thread.
    int waitingCount(Kind kind) const;
    /// No job is left, and all that jobs have posted has been delivered.
    bool isIdle() const { return m_unfinished == 0; }
    /// What the engine has been doing for long enough to notice, such as "Running". It is empty otherwise.
    const QString& activity() const { return m_activity; }

    // For jobs.
    /// Whether the running job is cancelled, or is a Continue that should give way.
    bool isInterrupted() const;
    /// Queues the running job again, unless it is cancelled.
    void resumeLater();
    /// Calls `deliver` on the window's thread, after what was posted before.
    void post(std::function<void()> deliver);

signals:
    void activityChanged();
    void failed(const QString& message);
    void idleChanged();

private:
    struct Job {
        Kind kind = Kind::Edit;
        QString activity;
        std::function<void()> work;
    };

    void serve();
    std::optional<Job> takeJob();
    void run(const Job& job);
    void retire(int count);
    void setActivity(const QString& activity);

    mutable std::mutex m_mutex;
    std::condition_variable m_wake;
    std::deque<Job> m_waiting;
    std::optional<Job> m_running;
    bool m_closing = false;
    bool m_isCancelled = false;
    int m_unfinished = 0;
    QString m_activity;
    QString m_startedActivity;
    QTimer m_activityDelay;
    std::thread m_thread;
};

} // namespace backstep::ui
