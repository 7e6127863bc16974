// The Workspace's model and set-up, and how the engine's results reach it. Its commands are in WorkspaceCommands.cpp.
#include "ui/engine/Workspace.h"

#include <QScopedValueRollback>

namespace backstep::ui {
namespace {

constexpr std::chrono::milliseconds refreshInterval{33};
/// Shorter work is not announced, which would only flicker.
constexpr std::chrono::milliseconds noticeableDelay{150};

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

Workspace::Workspace(DeviceFactory devices, QObject* parent)
    : QObject(parent), m_owner(std::move(devices), [this] { return onProgress(); })
{
    m_activityDelay.setSingleShot(true);
    m_activityDelay.setInterval(noticeableDelay);
    connect(&m_activityDelay, &QTimer::timeout, this, [this] { setActivity(m_startedActivity); });
    connect(&m_engine, &Engine::started, this, [this](const QString& activity) {
        m_startedActivity = activity;
        m_activityDelay.start();
    });
    connect(&m_engine, &Engine::finished, &m_activityDelay, &QTimer::stop);
    connect(&m_engine, &Engine::failed, this, &Workspace::failed);
    connect(&m_engine, &Engine::idleChanged, this, [this] {
        if (isIdle())
            setActivity({});
        emit idleChanged();
    });
}

void Workspace::begin(const Project& project, const InputRemarks& remarks)
{
    m_formerRun.reset();
    m_selection = {};
    prepare(project, remarks);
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
    prepare(project, remarks);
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
    m_diagnosis.reset();
    m_gradientReport.reset();
    m_profiles.clear();
    emit documentChanged();
}

void Workspace::prepare(const Project& project, const InputRemarks& remarks)
{
    m_project = project;
    m_engine.cancel({Kind::Prepare, Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    m_engine.submit(Kind::Prepare, tr("Preparing"), [this, project, remarks] {
        showing([&] {
            m_owner.prepare(project, remarks);
            deliverPreparation();
            m_owner.takeOverHistory();
        });
        listDevices();
    });
}

void Workspace::deliverPreparation()
{
    deliver([this, prepared = m_owner.preparation()] {
        m_preparation = prepared;
        m_gradientReport.reset();
        m_profiles.clear();
        setDiagnosis({});
        emit profileChanged();
        emit preparationChanged();
    });
}

void Workspace::listDevices()
{
    if (!std::exchange(m_hasListedDevices, true))
        m_engine.post([this, listed = m_owner.devices().list()] { m_devices = listed; });
}

void Workspace::tryDevice(const QString& name, const std::function<void()>& opened)
{
    load(tr("Preparing"), [this, name, opened] {
        m_owner.openDevice(name.toStdString());
        return opened;
    });
}

void Workspace::load(const QString& activity, std::function<Delivery()> work)
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    // A Continue that was waiting for its turn has left the state marked as under way.
    submitChange(Kind::Edit, {}, [] {});
    m_engine.submit(Kind::Open, activity, [this, doWork = std::move(work)] {
        Delivery delivery = doWork();
        if (!m_engine.isInterrupted())
            m_engine.post(std::move(delivery));
    });
}

void Workspace::submit(Kind kind, const QString& activity, std::function<void()> work)
{
    m_engine.submit(kind, activity, [this, meant = m_document.graph, doWork = std::move(work)] {
        if (m_owner.graph() == meant)
            doWork();
    });
}

void Workspace::deliver(Delivery delivery)
{
    m_engine.post([this, meant = m_owner.graph(), doDelivery = std::move(delivery)] {
        if (m_document.graph == meant)
            doDelivery();
    });
}

void Workspace::submitChange(Kind kind, const QString& activity, std::function<void()> work)
{
    submit(kind, activity, [this, kind, doWork = std::move(work)] {
        // The device may be back.
        if (kind < Kind::Edit && m_owner.awaitsDevice()) {
            m_owner.startOver({});
            deliverPreparation();
        }
        showing(doWork);
    });
}

void Workspace::showing(const std::function<void()>& work)
{
    const auto showResult = [this] {
        m_showsProgress = false;
        const QScopedValueRollback concluding(m_isConcluding, true);
        deliver([this, result = stateAfterJob()] { adopt(result); });
    };
    m_showsProgress = true;
    m_lastShown = std::chrono::steady_clock::now();
    try {
        work();
    } catch (...) {
        showResult();
        throw;
    }
    showResult();
}

RunState Workspace::stateAfterJob()
{
    std::string reason;
    try {
        return m_owner.state(m_engine.waitingCount(Kind::Continue) > 0);
    } catch (const Error& error) {
        reason = error.what();
    } catch (const std::bad_alloc&) {
        reason = "out of memory";
    }
    m_owner.startOver(reason);
    deliverPreparation();
    RunState state = m_owner.state(true);
    state.isUnderWay = false;
    return state;
}

bool Workspace::onProgress()
{
    const auto now = std::chrono::steady_clock::now();
    if (m_showsProgress && now - m_lastShown >= refreshInterval && !m_isStateInFlight.exchange(true)) {
        m_lastShown = now;
        deliver([this, underWay = m_owner.state(true)] { adopt(underWay); });
        m_engine.post([this] { m_isStateInFlight = false; });
    }
    return m_isConcluding || !m_engine.isInterrupted();
}

void Workspace::adopt(RunState state)
{
    if (!graph())
        return;
    const RunState former = std::exchange(m_state, std::move(state));
    if (!std::ranges::equal(former.whatIfs, m_state.whatIfs, isSameWhatIf))
        setDiagnosis({});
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
    if (!m_diagnosis)
        return titles;
    for (const Finding& finding : m_diagnosis->findings) {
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

void Workspace::setDiagnosis(std::optional<Diagnosis> diagnosis)
{
    m_diagnosis = std::move(diagnosis);
    emit diagnosisChanged();
}

void Workspace::setActivity(const QString& activity)
{
    if (std::exchange(m_activity, activity) != activity)
        emit activityChanged();
}

void Workspace::attempt(const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        reportFailure(error.what());
    }
}

void Workspace::reportFailure(const QString& message)
{
    emit failed(message);
}

} // namespace backstep::ui
