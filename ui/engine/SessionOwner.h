#pragma once

#include "core/debug/language/Interpreter.h"
#include "ui/engine/State.h"

namespace backstep::ui {

/// The model, its device and its session. It belongs to the engine's thread.
class SessionOwner {
public:
    /// What a new session takes over from the one before.
    enum class Keep : std::uint8_t { Marks, MarksAndHistory };

    /// `onProgress` is the progress handler of every session.
    SessionOwner(DeviceFactory devices, std::function<bool()> onProgress);
    ~SessionOwner();

    /// Ends the session, if there is one.
    void setGraph(std::shared_ptr<const Graph> graph);
    const Graph* graph() const { return m_graph.get(); }
    const DeviceFactory& devices() const { return m_devices; }

    /// Starts a new session. If that cannot be done, the session in progress stays and this fails;
    /// with none in progress, the preparation says what is wrong.
    void prepare(const Setup& setup);
    /// Gives the session that `prepare` started what the one before had.
    void takeOver(Keep keep);
    const Preparation& preparation() const { return m_preparation; }

    /// Fails where there is none.
    Session& session();
    Interpreter& interpreter();
    void setSkippedNodes(std::set<NodeId> nodes);
    RunState state(bool isUnderWay);

private:
    std::unique_ptr<Session> startSession(Preparation& preparation);

    DeviceFactory m_devices;
    std::function<bool()> m_onProgress;
    std::shared_ptr<Device> m_host;
    std::shared_ptr<Device> m_device;
    std::shared_ptr<const Graph> m_graph;
    Preparation m_preparation;
    std::set<NodeId> m_skippedNodes;
    std::unique_ptr<Session> m_session;
    std::unique_ptr<Session> m_formerSession;
    std::unique_ptr<Interpreter> m_interpreter;
};

} // namespace backstep::ui
