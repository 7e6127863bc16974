#include "core/debug/session/Debuggee.h"

namespace backstep {
namespace {

/// Tells the recorder and one other observer of each advance. After a failure the run is replayed node by node, and the
/// other observer is not told of positions that it has already seen.
class RecorderAndObserver : public Observer {
public:
    RecorderAndObserver(Recorder& recorder, Observer& other, Position origin)
        : m_recorder(recorder), m_other(other), m_seen(std::move(origin))
    {
    }

    void adjust(const Machine& machine, Machine::Pace& pace) override
    {
        m_isNew = machine.position() >= m_seen;
        if (m_isNew)
            m_other.adjust(machine, pace);
        else
            stopAt(machine, m_seen, pace);
        m_recorder.adjust(machine, pace);
    }

    bool arrived(const Machine& machine) override
    {
        m_recorder.arrived(machine);
        if (!m_isNew)
            return true;
        m_seen = machine.position();
        return m_other.arrived(machine);
    }

    Position retract() override { return m_recorder.retract(); }

private:
    Recorder& m_recorder;
    Observer& m_other;
    Position m_seen;
    bool m_isNew = false;
};

std::unique_ptr<Recorder> recorderFor(const Engine& engine, const Setup& setup)
{
    engine.device().takeSummaries(); // Discards those that an earlier recorder left.
    return std::make_unique<Recorder>(engine, setup.watches, setup.watchesEverything, setup.sampleHandler);
}

bool wasLetGo(const Datum& datum)
{
    const auto* tensor = std::get_if<Tensor>(&datum);
    return tensor && !tensor->hasData();
}

} // namespace

Debuggee::Debuggee(Engine& engine, const Setup& setup)
    : m_run(engine, engine.bindInputs(setup.inputs), setup.edits),
      m_machine(m_run.start()),
      m_recorder(recorderFor(engine, setup))
{
    m_run.setPoll(setup.poll);
}

bool Debuggee::runOn(const Position& target, Observer* observer)
{
    bool hasArrived = false;
    if (observer) {
        RecorderAndObserver observers(*m_recorder, *observer, position());
        hasArrived = m_run.drive(m_machine, target, &observers);
    } else {
        hasArrived = m_run.drive(m_machine, target, m_recorder.get());
    }
    m_recorder->flush();
    return hasArrived;
}

bool Debuggee::seek(const Position& target)
{
    m_run.approach(m_machine, std::min(target, m_recorder->frontier()));
    return runOn(target);
}

void Debuggee::rewindBefore(const Position& end)
{
    m_machine = m_run.lastCheckpoint([&](const Machine& machine) { return machine.position() < end; });
}

void Debuggee::keepOnlyResults()
{
    m_run.forgetHistory();
    m_scratch.reset();
    if (position() == Position::end())
        m_machine.keepOnlyResults();
}

void Debuggee::recordAgain(const Setup& setup)
{
    const Position origin = position();
    const Position frontier = m_recorder->frontier();
    m_recorder = recorderFor(engine(), setup);
    seek(frontier);
    seek(origin);
}

bool Debuggee::isInScope(Slot slot) const
{
    const Program::BlockInfo& home = program().block(program().slot(slot).block);
    if (home.depth > m_machine.depth())
        return false;
    const Program::BlockInfo& entered = m_machine.blockAt(home.depth);
    return &entered == &home || (entered.role == BlockRole::Backward && entered.block->owner() == home.block->owner());
}

bool Debuggee::isAvailable(Slot slot) const
{
    const Program::BlockInfo& home = program().block(program().slot(slot).block);
    return isInScope(slot) && (home.localPass(m_machine.pass()) == Pass::Backward ||
                               program().slot(slot).definedAt <= position().levels[home.depth].index);
}

Position Debuggee::gap(Slot slot, int index, Pass pass) const
{
    return program().gap(program().slot(slot).block, index, pass, position());
}

const Machine& Debuggee::scratchAt(const Position& position)
{
    if (!m_scratch)
        m_scratch = m_run.start();
    m_run.seek(*m_scratch, position);
    return *m_scratch;
}

Datum Debuggee::value(Slot slot)
{
    if (!wasLetGo(m_machine.value(slot)))
        return m_machine.value(slot);
    const Program::SlotInfo& info = program().slot(slot);
    return scratchAt(gap(slot, std::max(info.definedAt, info.lastUse), Pass::Forward)).value(slot);
}

Datum Debuggee::gradient(Slot slot)
{
    if (!wasLetGo(m_machine.gradient(slot)))
        return m_machine.gradient(slot);
    return scratchAt(gap(slot, program().slot(slot).definedAt, Pass::Backward)).gradient(slot);
}

std::vector<std::optional<Summary>> Debuggee::summarize(const std::vector<Datum>& data)
{
    m_recorder->flush();
    Summarizer& summarizer = m_recorder->summarizer();
    std::vector<std::size_t> owners;
    for (std::size_t owner = 0; owner < data.size(); ++owner) {
        const auto queue = [&](std::int64_t, const Tensor& tensor) {
            if (isFloat(tensor.dtype())) {
                summarizer.add(tensor);
                owners.push_back(owner);
            }
        };
        if (const auto* tensor = std::get_if<Tensor>(&data[owner]))
            queue(0, *tensor);
        else if (const auto* list = std::get_if<TensorList>(&data[owner]))
            list->forEachDefined(queue);
    }
    std::vector<std::optional<Summary>> totals(data.size());
    const std::vector<Summary> parts = summarizer.take();
    for (std::size_t index = 0; index < parts.size(); ++index)
        totals[owners[index]] = joined(totals[owners[index]].value_or(Summary()), parts[index]);
    return totals;
}

} // namespace backstep
