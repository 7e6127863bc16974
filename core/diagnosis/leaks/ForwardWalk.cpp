#include "core/diagnosis/leaks/ForwardWalk.h"

namespace backstep {

void ForwardWalk::walk(Run& run, int end)
{
    Machine machine = run.start();
    run.drive(machine, {Pass::Forward, {{0, 0, end}}}, this);
}

void ForwardWalk::adjust(const Machine& machine, Machine::Pace& pace)
{
    m_block = &machine.block();
    m_node = machine.nextNode();
    stopAfterOneNode(machine, pace);
}

bool ForwardWalk::arrived(const Machine& machine)
{
    if (m_node && m_node->control >= 0) {
        handedOver(machine, *m_node, m_node->inputs, machine.block().inputs);
    } else if (m_node && m_node->kind != Program::NodeKind::Literal) {
        ran(machine, *m_node);
    } else if (!m_node) {
        const Program::NodeInfo& frame = machine.engine().program().ownerOf(*m_block);
        handedOver(machine, frame, m_block->role == BlockRole::Predicate ? m_block->inputs : m_block->outputs,
                   machine.depth() < m_block->depth ? frame.outputs : machine.block().inputs);
    }
    return !isOver();
}

} // namespace backstep
