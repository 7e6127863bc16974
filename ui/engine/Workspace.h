#pragma once

#include "ui/engine/Analyses.h"
#include "ui/engine/Debugger.h"

namespace backstep::ui {

/// A node, a value, or a node with one of its operands or results.
struct Selection {
    std::optional<NodeId> node;
    std::optional<ValueId> value;
    /// The other nodes that are selected along with `node`.
    std::vector<NodeId> others;

    static Selection ofNodes(const std::vector<NodeId>& nodes);
    std::vector<NodeId> nodes() const;

    bool operator==(const Selection&) const = default;
};

/// What the window shows: one model, its run, one position and one selection, which every panel follows.
/// The Editor changes the model, and the Debugger moves the position.
class Workspace : public QObject {
    Q_OBJECT

public:
    explicit Workspace(DeviceFactory devices);

    Debugger& debugger() { return m_debugger; }
    Analyses& analyses() { return m_analyses; }
    SessionWorker& worker() { return m_worker; }
    Engine& engine() { return m_worker.engine(); }

    /// Shows another model. Nothing of the one before stays.
    void begin(const Project& project, const InputRemarks& remarks);
    /// Shows a later state of the same model, and starts a new run if the change calls for one.
    void follow(const Project& project, const InputRemarks& remarks = {});
    /// Null until a model is open.
    const Graph* graph() const { return m_document.graph.get(); }
    const Document& document() const { return m_document; }
    const DisplayNames& names() const { return m_document.names; }

    const Preparation& preparation() const { return m_preparation; }
    const RunState& state() const { return m_state; }
    /// Null where there is no run.
    const Snapshot* snapshot() const { return m_state.snapshot.get(); }
    const std::optional<FormerRun>& formerRun() const { return m_formerRun; }
    /// The node that has just run, or that cannot. May be null.
    const Node* currentNode() const;
    /// The nodes that the diagnosis blames or that cannot run, each with what is wrong.
    std::map<NodeId, QString> faults() const;

    void select(const Selection& selection);
    const Selection& selection() const { return m_selection; }
    /// Stepping and the panels pass over these nodes, since the canvas folds them away.
    void setSkippedNodes(const std::set<NodeId>& nodes);
    const std::set<NodeId>& skippedNodes() const { return m_skippedNodes; }

    /// Calls `action` at once, and shows the user an Error that it throws.
    void attempt(const std::function<void()>& action);
    void reportFailure(const QString& message) { emit failed(message); }

signals:
    void documentChanged();
    void preparationChanged();
    void stateChanged();
    void skippedNodesChanged();
    void selectionChanged();
    void failed(const QString& message);

private:
    void showGraph(const Project& project, bool isEdited);
    void adopt(RunState state);

    Document m_document;
    /// The project that the latest run was set up for.
    Project m_project;
    Preparation m_preparation;
    RunState m_state;
    std::optional<FormerRun> m_formerRun;
    std::set<NodeId> m_skippedNodes;
    Selection m_selection;
    Debugger m_debugger;
    Analyses m_analyses;
    /// It is declared last so that its thread ends before what its jobs refer to.
    SessionWorker m_worker;
};

} // namespace backstep::ui
