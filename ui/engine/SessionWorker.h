#pragma once

#include "ui/engine/Engine.h"
#include "ui/engine/SessionOwner.h"

#include <atomic>
#include <chrono>

namespace backstep::ui {

/// Runs jobs on the session, on the engine's thread, and brings their results back to the window's thread.
/// Ids mean something else in another graph, so a job or a result is dropped if the graph has changed on its way.
class SessionWorker : public QObject {
    Q_OBJECT

public:
    using Kind = Engine::Kind;
    /// A job's result, as a function that is called on the window's thread.
    using Delivery = std::function<void()>;

    explicit SessionWorker(DeviceFactory devices);

    Engine& engine() { return m_engine; }
    /// The list is empty until the first run has been prepared.
    const std::vector<DeviceChoice>& devices() const { return m_devices; }
    const DeviceFactory& deviceFactory() const { return m_owner.devices(); }

    /// Cancels the work on the present session, and starts a session for `project`.
    void prepare(const Project& project, const InputRemarks& remarks);
    /// Calls `opened` if the device opens.
    void tryDevice(const QString& name, const std::function<void()>& opened);
    /// Stops whatever is taking time.
    void pause();

    // Each of these calls its function on the engine's thread.
    void submit(Kind kind, const QString& activity, std::function<void()> work);
    /// Publishes the session's state while `work` goes on, and after it.
    void submitChange(Kind kind, const QString& activity, std::function<void()> work);
    /// Looks at the session, and cancels any earlier job of the same kind.
    void read(Kind kind, std::function<Delivery(Session&)> look);
    /// Lets `work` make a run of its own, which leaves the session as it is.
    void runBeside(const QString& activity, std::function<Delivery(const RunSpec&)> work);
    /// Does `work` whatever model is open. Nothing is delivered if the user stops it.
    void load(const QString& activity, std::function<Delivery()> work);

    // Only jobs may call these.
    SessionOwner& owner() { return m_owner; }
    void deliver(Delivery delivery);
    void publishingState(const std::function<void()>& work);

signals:
    void prepared(const backstep::ui::Preparation& preparation);
    void statePublished(const backstep::ui::RunState& state);

private:
    bool onProgress();
    void deliverPreparation();
    /// If the device is lost or full, this starts a new session and gives the state of that.
    RunState stateAfterJob();

    /// The graph that the window shows, which the engine's thread may not have reached yet.
    std::shared_ptr<const Graph> m_shownGraph;
    std::vector<DeviceChoice> m_devices;
    /// While a state is on its way to the window, another would only queue up behind it.
    std::atomic<bool> m_isStateInFlight = false;
    // The rest belongs to the engine's thread, which is declared last so that it ends first.
    bool m_publishesProgress = false;
    /// The state that ends a job is wanted even if the job was cancelled.
    bool m_isConcluding = false;
    bool m_hasListedDevices = false;
    std::chrono::steady_clock::time_point m_lastPublished;
    SessionOwner m_owner;
    Engine m_engine;
};

} // namespace backstep::ui
