#include "ui/engine/Workspace.h"

namespace backstep::ui {
namespace {

Selection whatIsLeftOf(const Selection& selection, const Graph& graph)
{
    std::vector<NodeId> nodes = selection.nodes();
    std::erase_if(nodes, [&](NodeId node) { return !graph.node(node); });
    Selection left = Selection::ofNodes(nodes);
    if (selection.value && graph.value(*selection.value))
        left.value = selection.value;
    return left;
}

bool isSameWhatIf(const WhatIf& left, const WhatIf& right)
{
    return left.position == right.position && left.value == right.value &&
           left.tensor.buffer() == right.tensor.buffer();
}

} // namespace

Selection Selection::ofNodes(const std::vector<NodeId>& nodes)
{
    return nodes.empty() ? Selection() : Selection{.node = nodes.front(), .others = {nodes.begin() + 1, nodes.end()}};
}

std::vector<NodeId> Selection::nodes() const
{
    std::vector<NodeId> all = others;
    if (node)
        all.insert(all.begin(), *node);
    return all;
}

Workspace::Workspace(DeviceFactory devices)
    : m_debugger(*this, worker()), m_analyses(worker()), m_worker(std::move(devices))
{
    connect(&engine(), &Engine::failed, this, &Workspace::failed);
    connect(&m_worker, &SessionWorker::statePublished, this, &Workspace::adopt);
    connect(&m_worker, &SessionWorker::prepared, this, [this](const Preparation& preparation) {
        m_preparation = preparation;
        m_analyses.clear();
        emit m_analyses.diagnosisChanged();
        emit m_analyses.profileChanged();
        emit preparationChanged();
    });
}

void Workspace::begin(const Project& project, const InputRemarks& remarks)
{
    m_formerRun.reset();
    m_selection = {};
    m_project = project;
    m_worker.prepare(project, remarks);
    m_skippedNodes.clear();
    showGraph(project, false);
    setSkippedNodes({});
}

void Workspace::follow(const Project& project, const InputRemarks& remarks)
{
    if (runAlike(project, m_project) && !m_preparation.refusesInputs)
        return;
    const bool isNewGraph = project.graph != m_document.graph;
    if (snapshot() && snapshot()->frontier != Position() && (isNewGraph || !haveSameInputs(project, m_project)))
        m_formerRun = FormerRun{m_document.graph, m_state.snapshot};
    m_project = project;
    m_worker.prepare(project, remarks);
    if (isNewGraph) {
        m_selection = whatIsLeftOf(m_selection, *project.graph);
        showGraph(project, true);
    }
}

void Workspace::showGraph(const Project& project, bool isEdited)
{
    // Panels point into the old graph until they have heard of the new one.
    const Document former = std::exchange(m_document, {project.graph, DisplayNames(*project.graph), isEdited});
    m_preparation = {.device = m_preparation.device};
    m_state = RunState::of(project.marks);
    m_analyses.clear();
    emit documentChanged();
}

void Workspace::adopt(RunState state)
{
    if (!graph())
        return;
    const RunState former = std::exchange(m_state, std::move(state));
    if (!std::ranges::equal(former.whatIfs, m_state.whatIfs, isSameWhatIf))
        m_analyses.setDiagnosis({});
    if (snapshot() && !m_state.isUnderWay && snapshot()->stop.node) {
        const bool isNewStop =
            !former.snapshot || former.isUnderWay || former.snapshot->position != snapshot()->position;
        if (isNewStop || !former.snapshot->stop.node)
            select({});
    }
    emit stateChanged();
}

const Node* Workspace::currentNode() const
{
    if (!snapshot())
        return nullptr;
    const std::optional<NodeId>& culprit = snapshot()->stop.node;
    if (culprit && !m_state.isUnderWay)
        return graph()->node(*culprit);
    const Node* node = placeOf(*graph(), snapshot()->position).node;
    return node && node->op() != op::Constant && snapshot()->position != Position::end() ? node : nullptr;
}

std::map<NodeId, QString> Workspace::faults() const
{
    std::map<NodeId, QString> titles;
    if (const Snapshot* run = snapshot(); run && run->stop.node && !m_state.isUnderWay)
        titles.emplace(*run->stop.node, QString::fromStdString(run->stop.message));
    if (!m_analyses.diagnosis())
        return titles;
    for (const Finding& finding : m_analyses.diagnosis()->findings) {
        if (finding.node)
            titles.emplace(*finding.node, QString::fromStdString(finding.title));
    }
    return titles;
}

void Workspace::select(const Selection& selection)
{
    if (std::exchange(m_selection, selection) != selection)
        emit selectionChanged();
}

void Workspace::setSkippedNodes(const std::set<NodeId>& nodes)
{
    m_skippedNodes = nodes;
    engine().submit(Engine::Kind::Edit, {}, [this, nodes] { m_worker.owner().setSkippedNodes(nodes); });
    emit skippedNodesChanged();
}

void Workspace::attempt(const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        reportFailure(error.what());
    }
}

} // namespace backstep::ui
