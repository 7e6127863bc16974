#include "core/diagnosis/precision/Lockstep.h"

#include "core/base/Notices.h"
#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/reference/Reference.h"

namespace backstep {
namespace {

class Lockstep {
public:
    Lockstep(Examination& examination, const Project& wide, Pass lastPass)
        : m_own(examination.project(), examination.session().internals().device, lastPass),
          m_wide(heldToSession(examination, wide), examination.session().internals().device, lastPass),
          m_program(m_own.program())
    {
    }

    ValueDTypes run(const std::function<void(const TwinStep&)>& visit)
    {
        while (!m_own.hasEnded() && !m_wide.hasEnded()) {
            if (m_wide.position() < m_own.position()) {
                m_wide.step();
                continue;
            }
            noteDTypes();
            if (m_own.position() < m_wide.position())
                m_own.step();
            else
                stepBoth(visit);
        }
        noteDTypes();
        return std::move(m_dtypes);
    }

private:
    /// Of what the next node reads, and what has just been defined.
    void noteDTypes()
    {
        const Machine& machine = m_own.machine();
        if (machine.localPass() == Pass::Backward)
            return;
        const Program::BlockInfo& block = machine.block();
        const auto note = [&](const std::vector<Slot>& slots) {
            for (const Slot slot : slots) {
                if (const auto* tensor = slot == noSlot ? nullptr : std::get_if<Tensor>(&machine.value(slot)))
                    m_dtypes.try_emplace(m_program.slot(slot).value->id(), tensor->dtype());
            }
        };
        note(machine.index() == 0 ? block.inputs : block.nodes[machine.index() - 1].outputs);
    }

    void addTwins(std::vector<Twins>& list, const std::vector<Slot>& slots, Pass pass) const
    {
        for (const Slot slot : slots) {
            if (slot == noSlot)
                continue;
            Twins twins{m_program.slot(slot).value, m_own.fetch(slot, pass), m_wide.fetch(slot, pass)};
            if (twins.own.defined() && twins.wide.defined())
                list.push_back(std::move(twins));
        }
    }

    void stepBoth(const std::function<void(const TwinStep&)>& visit)
    {
        const Machine& machine = m_own.machine();
        const Program::NodeInfo* node = machine.nextNode();
        const Pass pass = machine.localPass();
        const bool isForward = pass == Pass::Forward;
        if (!node || !computesElements(*node->node) || (!isForward && !node->isDifferentiated)) {
            m_own.step();
            m_wide.step();
            return;
        }
        TwinStep step{.engine = machine.engine(), .node = *node};
        addTwins(step.operands, isForward ? node->inputs : node->outputs, pass);
        const bool isReached = !step.operands.empty();
        if (!isForward)
            addTwins(step.operands, node->inputs, pass);
        for (const Slot slot : node->inputs) {
            const auto* tensor = slot == noSlot ? nullptr : std::get_if<Tensor>(&machine.value(slot));
            step.arguments.push_back(tensor ? *tensor : Tensor());
        }
        m_own.step();
        m_wide.step();
        if (!isReached || m_own.position() != m_wide.position())
            return;
        step.position = m_own.position();
        addTwins(step.results, isForward ? node->outputs : node->inputs, pass);
        visit(step);
    }

    NodeStepper m_own;
    NodeStepper m_wide;
    /// Both graphs give their values the same slots.
    const Program& m_program;
    ValueDTypes m_dtypes;
};

} // namespace

ValueDTypes runInLockstep(Examination& examination, const Project& wide, Pass lastPass,
                          const std::function<void(const TwinStep&)>& visit)
{
    ValueDTypes dtypes;
    withNotices([](const std::string&) {}, [&] { dtypes = Lockstep(examination, wide, lastPass).run(visit); });
    return dtypes;
}

} // namespace backstep
