#include "ui/engine/SessionOwner.h"

#include "core/base/DeviceLost.h"
#include "core/base/Notices.h"
#include "core/diagnosis/DataRows.h"
#include "core/train/Digests.h"

namespace backstep::ui {

SessionOwner::SessionOwner(DeviceFactory devices, std::function<bool()> onProgress)
    : m_devices(std::move(devices)), m_onProgress(std::move(onProgress))
{
}

SessionOwner::~SessionOwner() = default;

void SessionOwner::openDevice(const std::string& target)
{
    const std::string name = RunTarget::parseSaved(target).device;
    closeDeviceIfLost();
    if (m_device && name == m_deviceName)
        return;
    std::vector<std::string> notices;
    withNotices([&](const std::string& notice) { notices.push_back(notice); },
                [&] { m_device = m_devices.open(name); });
    m_deviceNotices = std::move(notices);
    m_deviceName = name;
}

void SessionOwner::closeDeviceIfLost()
{
    try {
        if (m_device)
            m_device->finish();
    } catch (const DeviceLost&) {
        m_device.reset();
    }
}

void SessionOwner::prepare(const Project& project, const InputRemarks& remarks)
{
    m_interpreter.reset();
    m_formerSession = std::move(m_session);
    const bool keepsHistory = haveSameInputs(project, m_project);
    // A float mode makes a graph of its own, which depends on the inputs.
    const std::optional<FloatMode> floats = floatModeOf(project);
    const bool keepsGraph = project.graph == m_graph && floats == floatModeOf(m_project) && (!floats || keepsHistory);
    if (!keepsGraph) {
        m_formerSession.reset();
        m_converted = {};
    }
    if (!keepsGraph || !keepsHistory)
        m_backup.reset();
    m_project = project;
    m_remarks = remarks;
    m_graph = project.graph;
    m_preparation = {};
    try {
        m_session = startSession(remarks);
        m_interpreter = std::make_unique<Interpreter>(*m_session);
    } catch (const Error& error) {
        m_preparation.problem = error.what();
    }
    if (!m_session || !keepsHistory)
        m_formerSession.reset();
}

std::unique_ptr<Session> SessionOwner::startSession(const InputRemarks& remarks)
{
    if (!m_host)
        m_host = m_devices.open("cpu");
    const auto infer = [&](const Graph& model, const NamedTensors& tensors) {
        m_preparation.inference = std::make_shared<Inference>(inferTypes(model, tensors, *m_host));
    };
    const auto notify = [this](const std::vector<std::string>& notices) {
        for (const std::string& notice : notices)
            m_preparation.notices.append(QString::fromStdString(notice));
    };

    ResolvedInputs inputs;
    try {
        m_preparation.refusesInputs = !remarks.problem.empty();
        if (m_preparation.refusesInputs)
            throw Error(remarks.problem);
        inputs = resolveInputs(m_project, {.seed = m_project.options.seed});
    } catch (const Error&) {
        m_preparation.lacksInputs = true;
        infer(*m_graph, m_project.inputs);
        throw;
    }
    if (const std::optional<FloatMode> floats = floatModeOf(m_project); !floats || !m_converted.graph)
        m_converted = convertFloats(m_graph, std::move(inputs.tensors), floats);
    infer(*m_converted.graph, m_converted.inputs);
    notify(remarks.notices);
    notify(inputs.notices);
    notify(m_converted.notices);

    openDevice(m_project.device);
    notify(m_deviceNotices);
    m_preparation.device = QString::fromStdString(m_device->name());
    auto session = std::make_unique<Session>(m_converted.graph, m_converted.inputs, m_device, m_project.options);
    session->setMadeUpInputs(std::move(inputs.madeUp));
    setDataRows(*session, dataRowsOf(m_project, m_project.inputs));
    session->setSkippedNodes(m_skippedNodes);
    // An earlier session is preferred to the project, which does not hold the breakpoints' numbers.
    if (m_formerSession)
        carryOverMarks(*m_formerSession, *session);
    else if (m_backup)
        m_backup->restore(*session);
    else
        notify(applyMarks(m_project.marks, *session));
    m_backup.reset();
    session->setProgressHandler(m_onProgress);
    return session;
}

void SessionOwner::takeOverHistory()
{
    if (const std::unique_ptr<Session> former = std::move(m_formerSession))
        carryOverHistory(*former, *m_session);
}

void SessionOwner::startOver(const std::string& reason)
{
    if (m_session) {
        m_project.marks = marksOf(*m_session);
        m_backup = SessionBackup::of(*m_session);
    }
    // The old session goes first, so that its memory is free for the new one.
    m_interpreter.reset();
    m_session.reset();
    prepare(Project(m_project), InputRemarks(m_remarks));
    m_preparation.restartReason = QString::fromStdString(reason);
}

bool SessionOwner::awaitsDevice()
{
    closeDeviceIfLost();
    return m_backup || (m_session && !m_device);
}

Session& SessionOwner::session()
{
    if (!m_graph)
        fail("no model is open");
    if (!m_session)
        fail("the model cannot run: {}", m_preparation.problem.toStdString());
    return *m_session;
}

Interpreter& SessionOwner::interpreter()
{
    session();
    return *m_interpreter;
}

void SessionOwner::setSkippedNodes(std::set<NodeId> nodes)
{
    m_skippedNodes = std::move(nodes);
    if (m_session)
        m_session->setSkippedNodes(m_skippedNodes);
}

RunState SessionOwner::state(bool isUnderWay)
{
    if (!m_session)
        return RunState::of(m_project.marks);
    if (!isUnderWay)
        m_session->device().finish();
    RunState result{.snapshot = std::make_shared<Snapshot>(m_session->snapshot(!isUnderWay)),
                    .isUnderWay = isUnderWay,
                    .breakpoints = m_session->breakpoints(),
                    .watches = m_session->watches(),
                    .whatIfs = m_session->whatIfs()};
    for (auto& entry : result.breakpoints)
        entry.second.condition = nullptr;
    return result;
}

RunSpec SessionOwner::runSpec()
{
    const RunOptions& options = session().options();
    return {m_converted.graph, m_converted.inputs, m_device, m_host, options};
}

bool haveSameInputs(const Project& left, const Project& right)
{
    return left.options.seed == right.options.seed &&
           std::ranges::equal(left.inputs, right.inputs, [](const NamedTensor& first, const NamedTensor& second) {
               return first.name == second.name && first.tensor.buffer() == second.tensor.buffer();
           });
}

bool runAlike(const Project& left, const Project& right)
{
    const auto settings = [](const Project& project) {
        const RunOptions& options = project.options;
        return std::tie(project.graph, project.device, options.loss, options.withRespectTo, options.memoryBudget,
                        options.maxTrips, options.lossScale);
    };
    return settings(left) == settings(right) && haveSameInputs(left, right);
}

} // namespace backstep::ui
