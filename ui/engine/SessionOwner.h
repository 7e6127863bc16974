#pragma once

#include "core/debug/session/CarryOver.h"
#include "core/project/FloatMode.h"
#include "core/prompt/Interpreter.h"
#include "ui/engine/State.h"

namespace backstep::ui {

/// The model, its device and its session. It belongs to the engine's thread.
class SessionOwner {
public:
    /// `onProgress` is the progress handler of every session.
    SessionOwner(DeviceFactory devices, std::function<bool()> onProgress);
    ~SessionOwner();

    /// Null until the first `prepare`.
    const std::shared_ptr<const Graph>& graph() const { return m_graph; }
    const DeviceFactory& devices() const { return m_devices; }
    /// Opens the device for the next `prepare`, or fails and changes nothing.
    void openDevice(const std::string& target);

    /// Ends the session and starts one for `project`. If that cannot be done, the preparation says why.
    void prepare(const Project& project, const InputRemarks& remarks);
    /// Gives the new session the position and the what-ifs of the one before, if both have the same graph and inputs.
    void takeOverHistory();
    /// Starts a new session with the marks and what-ifs of this one, if there is one, and on a new device if that is
    /// lost. `reason` becomes the preparation's restartReason.
    void startOver(const std::string& reason);
    /// Whether `startOver` has failed, or the new session's device was lost too, so that it is worth trying again.
    bool awaitsDevice();
    const Preparation& preparation() const { return m_preparation; }

    /// Fails where there is none.
    Session& session();
    Interpreter& interpreter();
    void setSkippedNodes(std::set<NodeId> nodes);
    /// Fails if the device is lost or full. The session is of no more use then.
    RunState state(bool isUnderWay);
    /// Fails where there is no session.
    RunSpec runSpec();

private:
    std::unique_ptr<Session> startSession(const InputRemarks& remarks);
    void closeDeviceIfLost();

    DeviceFactory m_devices;
    std::function<bool()> m_onProgress;
    std::shared_ptr<Device> m_host;
    std::shared_ptr<Device> m_device;
    /// The name that the device was asked for by, which may be "auto".
    std::string m_deviceName;
    std::vector<std::string> m_deviceNotices;
    std::shared_ptr<const Graph> m_graph;
    Project m_project;
    /// What the session runs: the graph in the project's float mode. Null until a session has needed it.
    ConvertedModel m_converted;
    InputRemarks m_remarks;
    /// The breakpoints, watches and what-ifs of a session that had to end, until another takes them over.
    std::optional<SessionBackup> m_backup;
    Preparation m_preparation;
    std::set<NodeId> m_skippedNodes;
    std::unique_ptr<Session> m_session;
    std::unique_ptr<Session> m_formerSession;
    std::unique_ptr<Interpreter> m_interpreter;
};

/// Whether both hold the very same tensors.
bool haveSameInputs(const Project& left, const Project& right);
/// Whether both have the same graph, inputs, device and options, so that one session can serve both.
bool runAlike(const Project& left, const Project& right);

} // namespace backstep::ui
