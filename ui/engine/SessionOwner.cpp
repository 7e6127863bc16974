#include "ui/engine/SessionOwner.h"

#include "core/debug/CarryOver.h"

namespace backstep::ui {

SessionOwner::SessionOwner(DeviceFactory devices, std::function<bool()> onProgress)
    : m_devices(std::move(devices)), m_onProgress(std::move(onProgress))
{
}

SessionOwner::~SessionOwner() = default;

void SessionOwner::setGraph(std::shared_ptr<const Graph> graph)
{
    m_interpreter.reset();
    m_session.reset();
    m_skippedNodes.clear();
    m_graph = std::move(graph);
}

void SessionOwner::prepare(const Setup& setup)
{
    Preparation preparation{.setup = setup};
    try {
        m_formerSession = std::exchange(m_session, startSession(preparation));
        m_interpreter = std::make_unique<Interpreter>(*m_session);
    } catch (const Error& error) {
        if (m_session)
            throw;
        preparation.problem = error.what();
    }
    m_preparation = std::move(preparation);
}

std::unique_ptr<Session> SessionOwner::startSession(Preparation& preparation)
{
    const Setup& setup = preparation.setup;
    if (!m_host)
        m_host = m_devices.open("cpu");
    const auto infer = [&](const NamedTensors& tensors) {
        preparation.inference = std::make_shared<Inference>(inferTypes(*m_graph, tensors, *m_host));
    };

    ResolvedInputs inputs;
    try {
        inputs = resolveInputs(*m_graph, setup.inputs);
    } catch (const Error&) {
        preparation.lacksInputs = true;
        infer({});
        throw;
    }
    infer(inputs.tensors);
    for (const std::string& notice : inputs.notices)
        preparation.notices.append(QString::fromStdString(notice));

    const bool isOpen = m_device && !m_preparation.device.isEmpty() && setup.device == m_preparation.setup.device;
    const std::shared_ptr<Device> device = isOpen ? m_device : m_devices.open(setup.device);
    RunOptions options = setup.run;
    if (setup.chooseGradients)
        options.withRespectTo = setup.chooseGradients(*m_graph);
    auto session = std::make_unique<Session>(m_graph, std::move(inputs.tensors), device, std::move(options));
    session->setProgressHandler(m_onProgress);
    session->setSkippedNodes(m_skippedNodes);
    m_device = device;
    preparation.device = QString::fromStdString(device->name());
    return session;
}

void SessionOwner::takeOver(Keep keep)
{
    const std::unique_ptr<Session> former = std::move(m_formerSession);
    if (!former)
        return;
    carryOverMarks(*former, *m_session);
    if (keep == Keep::MarksAndHistory)
        carryOverHistory(*former, *m_session);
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
        return {};
    RunState result{.snapshot = std::make_shared<Snapshot>(m_session->snapshot(!isUnderWay)),
                    .isUnderWay = isUnderWay,
                    .breakpoints = m_session->breakpoints(),
                    .watches = m_session->watches(),
                    .whatIfs = m_session->whatIfs()};
    for (auto& entry : result.breakpoints)
        entry.second.condition = nullptr;
    return result;
}

} // namespace backstep::ui
