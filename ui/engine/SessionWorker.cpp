#include "ui/engine/SessionWorker.h"

#include "core/runtime/PollScope.h"

#include <QScopedValueRollback>

namespace backstep::ui {
namespace {

constexpr std::chrono::milliseconds refreshInterval{33};

} // namespace

SessionWorker::SessionWorker(DeviceFactory devices) : m_owner(std::move(devices), [this] { return onProgress(); }) {}

void SessionWorker::prepare(const Project& project, const InputRemarks& remarks)
{
    m_shownGraph = project.graph;
    m_engine.cancel({Kind::Prepare, Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    m_engine.submit(Kind::Prepare, tr("Preparing"), [this, project, remarks] {
        publishingState([&] {
            m_owner.prepare(project, remarks);
            deliverPreparation();
            m_owner.takeOverHistory();
        });
        if (!std::exchange(m_hasListedDevices, true))
            m_engine.post([this, listed = m_owner.devices().list()] { m_devices = listed; });
    });
}

void SessionWorker::tryDevice(const QString& name, const std::function<void()>& opened)
{
    load(tr("Preparing"), [this, name, opened] {
        m_owner.openDevice(name.toStdString());
        return opened;
    });
}

void SessionWorker::pause()
{
    m_engine.cancel({Kind::Open, Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    m_engine.interrupt(Kind::Prepare);
    m_engine.interrupt(Kind::Edit);
    // A cancelled Continue may have left the state marked as under way, so an empty job publishes it again.
    submitChange(Kind::Edit, {}, [] {});
}

void SessionWorker::submit(Kind kind, const QString& activity, std::function<void()> work)
{
    m_engine.submit(kind, activity, [this, meant = m_shownGraph, doWork = std::move(work)] {
        if (m_owner.graph() == meant)
            doWork();
    });
}

void SessionWorker::submitChange(Kind kind, const QString& activity, std::function<void()> work)
{
    submit(kind, activity, [this, kind, doWork = std::move(work)] {
        // A device that was lost may be usable again, so each command of the user tries it.
        if (kind < Kind::Edit && m_owner.awaitsDevice()) {
            m_owner.startOver({});
            deliverPreparation();
        }
        publishingState(doWork);
    });
}

void SessionWorker::read(Kind kind, std::function<Delivery(Session&)> look)
{
    m_engine.cancel({kind});
    submit(kind, tr("Reading"), [this, lookAt = std::move(look)] { deliver(lookAt(m_owner.session())); });
}

void SessionWorker::runBeside(const QString& activity, std::function<Delivery(const RunSpec&)> work)
{
    submit(Kind::Analysis, activity, [this, doWork = std::move(work)] {
        const PollScope stoppable([this] {
            if (m_engine.isInterrupted())
                throw Interrupted();
        });
        deliver(doWork(m_owner.runSpec()));
    });
}

void SessionWorker::load(const QString& activity, std::function<Delivery()> work)
{
    m_engine.cancel({Kind::Move, Kind::Continue, Kind::Command, Kind::Analysis});
    // A cancelled Continue may have left the state marked as under way, so an empty job publishes it again.
    submitChange(Kind::Edit, {}, [] {});
    m_engine.submit(Kind::Open, activity, [this, doWork = std::move(work)] {
        Delivery delivery = doWork();
        if (!m_engine.isInterrupted())
            m_engine.post(std::move(delivery));
    });
}

void SessionWorker::deliver(Delivery delivery)
{
    m_engine.post([this, meant = m_owner.graph(), doDelivery = std::move(delivery)] {
        if (m_shownGraph == meant)
            doDelivery();
    });
}

void SessionWorker::deliverPreparation()
{
    deliver([this, preparation = m_owner.preparation()] { emit prepared(preparation); });
}

void SessionWorker::publishingState(const std::function<void()>& work)
{
    const auto publish = [this] {
        m_publishesProgress = false;
        const QScopedValueRollback concluding(m_isConcluding, true);
        deliver([this, result = stateAfterJob()] { emit statePublished(result); });
    };
    m_publishesProgress = true;
    m_lastPublished = std::chrono::steady_clock::now();
    try {
        work();
    } catch (...) {
        publish();
        throw;
    }
    publish();
}

RunState SessionWorker::stateAfterJob()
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

bool SessionWorker::onProgress()
{
    const auto now = std::chrono::steady_clock::now();
    if (m_publishesProgress && now - m_lastPublished >= refreshInterval && !m_isStateInFlight.exchange(true)) {
        m_lastPublished = now;
        deliver([this, underWay = m_owner.state(true)] { emit statePublished(underWay); });
        m_engine.post([this] { m_isStateInFlight = false; });
    }
    return m_isConcluding || !m_engine.isInterrupted();
}

} // namespace backstep::ui
