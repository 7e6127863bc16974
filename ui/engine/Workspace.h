#pragma once

#include "core/debug/language/Interpreter.h"
#include "ui/engine/Engine.h"
#include "ui/engine/SessionOwner.h"

#include <QTimer>

#include <atomic>
#include <chrono>

namespace backstep::ui {

/// A node, a value, or a node with one of its operands or results.
struct Selection {
    std::optional<NodeId> node;
    std::optional<ValueId> value;
    /// Those that are selected along with `node`.
    std::vector<NodeId> others;

    static Selection ofNodes(const std::vector<NodeId>& nodes);
    std::vector<NodeId> nodes() const;

    bool operator==(const Selection&) const = default;
};

/// What the window shows: one model, its run, one position and one selection, which every panel follows.
/// Each request returns at once, and its outcome arrives as a signal. The model is the Editor's to change.
class Workspace : public QObject {
    Q_OBJECT

public:
    explicit Workspace(DeviceFactory devices, QObject* parent = nullptr);

    // The model.
    /// Shows another model. Nothing of the one before stays.
    void begin(const Project& project, const InputRemarks& remarks);
    /// Shows a later state of the same model, and starts a new run if the change calls for one.
    void follow(const Project& project, const InputRemarks& remarks = {});
    /// Null until a model is open.
    const Graph* graph() const { return m_document.graph.get(); }
    const Document& document() const { return m_document; }
    const DisplayNames& names() const { return m_document.names; }

    // The run's set-up.
    /// Calls `opened` if the device opens.
    void tryDevice(const QString& name, const std::function<void()>& opened);
    const Preparation& preparation() const { return m_preparation; }
    const std::vector<DeviceChoice>& devices() const { return m_devices; }
    /// For work on a thread and a device of its own.
    const DeviceFactory& deviceFactory() const { return m_owner.devices(); }

    // The position.
    void move(Motion motion, Direction direction);
    void seek(const Position& position);
    /// To where a trip, counted as Series does, has all its values or all its gradients.
    void seekTrip(NodeId loop, std::int64_t ordinal, Pass pass);
    void runTo(NodeId node);
    void restart();
    /// Goes to where the former run was, or as near as the edited graph allows.
    void rerun();
    const std::optional<FormerRun>& formerRun() const { return m_formerRun; }
    /// Stops whatever is taking time.
    void pause();
    void setSkippedNodes(const std::set<NodeId>& nodes);
    const std::set<NodeId>& skippedNodes() const { return m_skippedNodes; }
    const RunState& state() const { return m_state; }
    /// Null where there is no run.
    const Snapshot* snapshot() const { return m_state.snapshot.get(); }
    /// The node that has just run, or that cannot. May be null.
    const Node* currentNode() const;

    void select(const Selection& selection);
    const Selection& selection() const { return m_selection; }

    // Breakpoints, watches and what-ifs. They take effect in the middle of a Continue too.
    void edit(std::function<void(Session&)> change);
    void toggleBreakpoint(NodeId node);
    void toggleWatch(ValueId value);

    /// Runs a line of the debugger's language.
    void execute(const QString& line);

    void diagnose();
    /// Empty until it is asked for, and again once the run changes.
    const std::optional<Diagnosis>& diagnosis() const { return m_diagnosis; }
    /// The nodes that the diagnosis blames or that cannot run, each with what is wrong.
    std::map<NodeId, QString> faults() const;
    void goTo(const Finding& finding);
    void checkGradients();
    /// Empty until it is asked for, and again once the run changes.
    const std::optional<GradientReport>& gradientReport() const { return m_gradientReport; }
    void profile();
    const std::vector<NodeProfile>& nodeProfiles() const { return m_profiles; }

    /// What is left to do on the window's thread once the session has been looked at.
    using Delivery = std::function<void()>;
    /// Calls `look` on the engine's thread, in place of any earlier one of its kind.
    void read(Engine::Kind kind, std::function<Delivery(Session&)> look);
    /// Calls `work` on the engine's thread, for a run of its own.
    void runBeside(const QString& activity, std::function<Delivery(const RunRecipe&)> work);
    /// Calls `work` on the engine's thread, whatever model is open. Nothing is delivered if the user stops it.
    void load(const QString& activity, std::function<Delivery()> work);
    /// Calls `write` on the engine's thread.
    void save(std::function<void()> write);
    /// Calls `action` here and now, and reports an Error that it throws.
    void attempt(const std::function<void()>& action);
    void reportFailure(const QString& message);

    bool isIdle() const { return m_engine.isIdle(); }
    /// What the engine has been at for long enough to notice: "Running". Else empty.
    const QString& activity() const { return m_activity; }

signals:
    void documentChanged();
    void preparationChanged();
    void stateChanged();
    void skippedNodesChanged();
    void selectionChanged();
    void diagnosisChanged();
    void gradientReportChanged();
    void profileChanged();
    void activityChanged();
    void idleChanged();
    void failed(const QString& message);
    void commandStarted(const QString& line);
    void commandFinished(const backstep::Reply& reply);
    void screenshotRequested(const QString& path);
    void quitRequested();

private:
    using Kind = Engine::Kind;

    /// Skipped if the engine is at another graph by then, whose ids may mean something else.
    void submit(Kind kind, const QString& activity, std::function<void()> work);
    /// Shows the session's state while `work` goes on, and after it.
    void submitChange(Kind kind, const QString& activity, std::function<void()> work);
    void submitSeek(std::function<Position(Session&)> target);
    void showGraph(const Project& project, bool isEdited);
    void prepare(const Project& project, const InputRemarks& remarks);
    void adopt(RunState state);
    void setDiagnosis(std::optional<Diagnosis> diagnosis);
    void setActivity(const QString& activity);

    // On the engine's thread.
    bool onProgress();
    void showing(const std::function<void()>& work);
    /// Dropped if the window is at another graph by then.
    void deliver(Delivery delivery);
    void deliverPreparation();
    /// Where the session can no longer even describe itself, that of a new one.
    RunState stateAfterJob();
    void listDevices();

    Document m_document;
    /// What the latest run was set up for.
    Project m_project;
    Preparation m_preparation;
    std::vector<DeviceChoice> m_devices;
    RunState m_state;
    std::set<NodeId> m_skippedNodes;
    Selection m_selection;
    std::optional<Diagnosis> m_diagnosis;
    std::optional<GradientReport> m_gradientReport;
    std::optional<FormerRun> m_formerRun;
    std::vector<NodeProfile> m_profiles;
    QString m_activity;
    QString m_startedActivity;
    QTimer m_activityDelay;

    /// A state is on its way to the window, so another would only queue up behind it.
    std::atomic<bool> m_isStateInFlight = false;
    // These belong to the engine's thread, which is declared last so that it ends first.
    bool m_showsProgress = false;
    /// The state that ends a job is wanted even if the job was cancelled.
    bool m_isConcluding = false;
    bool m_hasListedDevices = false;
    std::chrono::steady_clock::time_point m_lastShown;
    SessionOwner m_owner;
    Engine m_engine;
};

} // namespace backstep::ui
