// The Workspace's model and set-up, and how the engine's results reach it. Its commands are in WorkspaceCommands.cpp.
#include "ui/engine/Workspace.h"

#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"

#include <QFileInfo>
#include <QScopedValueRollback>

namespace backstep::ui {
namespace {

constexpr std::chrono::milliseconds refreshInterval{33};
/// Shorter work is not announced, which would only flicker.
constexpr std::chrono::milliseconds noticeableDelay{150};

void forgetAssignment(InputRequest& inputs, const std::string& name)
{
    std::erase_if(inputs.assignments,
                  [&](const std::string& assignment) { return assignment.starts_with(name + '='); });
}

bool isSameWhatIf(const WhatIf& left, const WhatIf& right)
{
    return left.position == right.position && left.value == right.value &&
           left.tensor.buffer() == right.tensor.buffer();
}

} // namespace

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

void Workspace::open(const QString& source, const Setup& setup)
{
    pause();
    const QString path =
        source.toStdString().starts_with(examplePrefix) ? source : QFileInfo(source).absoluteFilePath();
    m_engine.submit(Kind::Open, tr("Opening"), [this, path, setup] {
        const std::shared_ptr<const Graph> loaded = loadModel(path.toStdString());
        if (m_engine.isInterrupted())
            return;
        m_owner.setGraph(loaded);
        m_engine.post([this, opened = Document{path, loaded, DisplayNames(*loaded)}] {
            // Panels point into the old graph until they have heard of the new one.
            const Document former = std::exchange(m_document, opened);
            m_preparation = {};
            m_state = {};
            m_skippedNodes.clear();
            m_selection = {};
            m_diagnosis.reset();
            m_profiles.clear();
            emit documentChanged();
        });
        showing([&] { prepare(setup, SessionOwner::Keep::Marks); });
        listDevices();
    });
}

void Workspace::prepare(const Setup& setup, SessionOwner::Keep keep)
{
    m_owner.prepare(setup);
    m_engine.post([this, prepared = m_owner.preparation()] {
        m_preparation = prepared;
        m_profiles.clear();
        setDiagnosis({});
        emit profileChanged();
        emit preparationChanged();
    });
    m_owner.takeOver(keep);
}

void Workspace::listDevices()
{
    if (!std::exchange(m_hasListedDevices, true))
        m_engine.post([this, listed = m_owner.devices().list()] { m_devices = listed; });
}

void Workspace::reconfigure(SessionOwner::Keep keep, std::function<void(Setup&)> change)
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    submitChange(Kind::Open, tr("Preparing"), [this, keep, changeSetup = std::move(change)] {
        Setup setup = m_owner.preparation().setup;
        changeSetup(setup);
        prepare(setup, keep);
    });
}

void Workspace::loadInputs(const QString& path)
{
    reconfigure(SessionOwner::Keep::Marks, [this, file = std::filesystem::path(path.toStdString())](Setup& setup) {
        for (const NamedTensor& array : readArrays(file))
            forgetAssignment(setup.inputs, array.name);
        // Files that led to no run are not worth keeping.
        if (m_owner.preparation().lacksInputs)
            setup.inputs.files.clear();
        std::erase(setup.inputs.files, file);
        setup.inputs.files.push_back(file);
    });
}

void Workspace::assignInputs(const QStringList& assignments)
{
    reconfigure(SessionOwner::Keep::Marks, [assignments](Setup& setup) {
        for (const QString& assignment : assignments) {
            forgetAssignment(setup.inputs, assignment.section('=', 0, 0).toStdString());
            setup.inputs.assignments.push_back(assignment.toStdString());
        }
    });
}

void Workspace::setLoss(const QString& valueName)
{
    reconfigure(SessionOwner::Keep::MarksAndHistory,
                [valueName](Setup& setup) { setup.run.loss = valueName.toStdString(); });
}

void Workspace::setDevice(const QString& name)
{
    reconfigure(SessionOwner::Keep::MarksAndHistory, [name](Setup& setup) { setup.device = name.toStdString(); });
}

void Workspace::submit(Kind kind, const QString& activity, std::function<void()> work)
{
    m_engine.submit(kind, activity, [this, meant = m_document.graph, doWork = std::move(work)] {
        if (m_owner.graph() == meant.get())
            doWork();
    });
}

void Workspace::submitChange(Kind kind, const QString& activity, std::function<void()> work)
{
    submit(kind, activity, [this, doWork = std::move(work)] { showing(doWork); });
}

void Workspace::showing(const std::function<void()>& work)
{
    const auto showResult = [this] {
        m_showsProgress = false;
        const QScopedValueRollback concluding(m_isConcluding, true);
        const bool goesOn = m_engine.waitingCount(Kind::Continue) > 0;
        m_engine.post([this, result = m_owner.state(goesOn)] { adopt(result); });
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

bool Workspace::onProgress()
{
    const auto now = std::chrono::steady_clock::now();
    if (m_showsProgress && now - m_lastShown >= refreshInterval && !m_isStateInFlight.exchange(true)) {
        m_lastShown = now;
        m_engine.post([this, underWay = m_owner.state(true)] {
            adopt(underWay);
            m_isStateInFlight = false;
        });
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
