#include "core/diagnosis/detectors/StallWatcher.h"

#include "core/diagnosis/Dependence.h"

#include <bit>

namespace backstep {
namespace {

bool haveSameBits(const Datum& left, const Datum& right)
{
    const auto* tensor = std::get_if<Tensor>(&left);
    return tensor && std::holds_alternative<Tensor>(right) && sameBits(*tensor, std::get<Tensor>(right));
}

bool blockLiesIn(const Program& program, int block, const Program::NodeInfo& owner)
{
    while (block != 0 && std::ranges::count(owner.blocks, block) == 0)
        block = program.block(block).parent;
    return block != 0;
}

} // namespace

StallWatcher::StallWatcher(Debuggee& debuggee) : m_debuggee(debuggee)
{
    const Program& program = debuggee.program();
    const Dependence dependence(program);
    for (int control = 0; control < program.controlCount(); ++control) {
        const Program::NodeInfo& node = program.control(control);
        if (node.kind != Program::NodeKind::While)
            continue;
        Loop& loop = m_loops[node.blocks.back()];
        const Program::BlockInfo& predicate = program.block(node.blocks.front());
        const auto isInside = [&](Slot slot) { return blockLiesIn(program, program.slot(slot).block, node); };
        const std::vector<bool> decides =
            dependence.upstreamOf(predicate.outputs.front(), [&](const Dependence::Edge& edge) {
                const auto test =
                    edge.node && isInside(edge.to) ? asCounterTest(*node.node, *edge.node->node) : std::nullopt;
                if (test)
                    loop.counterTests.push_back(*test);
                return !test && isInside(edge.from);
            });
        for (std::size_t position = 0; position < predicate.inputs.size(); ++position) {
            const Slot carried = program.block(node.blocks.back()).inputs[position];
            if (decides[predicate.inputs[position]] || decides[carried])
                loop.deciding.push_back(carried);
        }
        for (Slot slot = 0; slot < program.machineSlotCount(); ++slot) {
            const Operator* definition = decides[slot] ? findOperator(program.slot(slot).value->node()->op()) : nullptr;
            loop.isRandom = loop.isRandom || (definition && definition->isRandom && isInside(slot));
        }
    }
}

bool StallWatcher::arrived(const Machine& machine)
{
    // Looking at two neighbouring trips each time their number doubles costs next to nothing.
    constexpr std::int64_t firstLook = 16;
    const auto found = m_loops.find(machine.blockIndexAt(machine.depth()));
    const std::int64_t trip = machine.position().levels.back().trip;
    if (machine.localPass() != Pass::Forward || machine.index() != 0 || found == m_loops.end() || trip < firstLook)
        return true;
    Loop& loop = found->second;
    const bool isSecondLook = loop.earlierOrdinal + 1 == ordinalOf(machine);
    if (loop.isRandom || (!isSecondLook && !std::has_single_bit(static_cast<std::uint64_t>(trip))) ||
        !countersOutlastLimit(loop, machine))
        return true;

    std::vector<Datum> now;
    now.reserve(loop.deciding.size());
    for (const Slot slot : loop.deciding)
        now.push_back(machine.engine().download(machine.value(slot)));
    if (!isSecondLook) {
        loop.earlier = std::move(now);
        loop.earlierOrdinal = ordinalOf(machine);
        return true;
    }
    const std::vector<Run::Edit>& edits = m_debuggee.run().edits();
    const bool isEditedLater = !edits.empty() && edits.back().position >= machine.position();
    if (!isEditedLater && std::ranges::equal(now, loop.earlier, haveSameBits))
        m_stalled = loop.deciding;
    return !m_stalled;
}

bool StallWatcher::countersOutlastLimit(const Loop& loop, const Machine& machine)
{
    const auto numberIn = [&](Slot slot) {
        const Tensor tensor = machine.engine().device().download(std::get<Tensor>(m_debuggee.value(slot)));
        return tensor.count() == 1 && !isComplex(tensor.dtype()) ? tensor.item()
                                                                 : std::numeric_limits<double>::quiet_NaN();
    };
    const std::int64_t tripsLeft = machine.engine().options().maxTrips - machine.position().levels.back().trip;
    return std::ranges::all_of(loop.counterTests, [&](const CounterTest& test) {
        const double room =
            numberIn(m_debuggee.program().slotOf(*test.bound)) - numberIn(machine.block().inputs[test.position]);
        return room / static_cast<double>(test.step) > static_cast<double>(tripsLeft) + 1;
    });
}

} // namespace backstep
