// The machine's state, and how it runs plans. MachineForward.cpp and MachineBackward.cpp have the control flow.

#include "core/runtime/machine/Machine.h"

#include "core/tensor/Chunks.h"

#include <utility>

namespace backstep {
namespace {

using Source = Segment::Argument::Source;

/// FNV-1a, so that a key is the same in every build.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t word)
{
    constexpr std::uint64_t prime = 0x100000001B3U;
    hash = (hash ^ word) * prime;
    return hash ^ (hash >> 29U);
}

} // namespace

std::optional<Position::Level> Execution::lastPass(const Program& program, const Program::NodeInfo& node) const
{
    if (node.kind != Program::NodeKind::While)
        return Position::Level{0, branch, program.block(node.blocks[branch]).size()};
    return trips > 0 ? std::optional(Position::Level{trips - 1, 1, program.block(node.blocks[1]).size()})
                     : std::nullopt;
}

Machine::Machine(Engine& engine, std::vector<Datum> inputs)
    : m_engine(&engine),
      m_frames(1),
      m_values(engine.program().machineSlotCount()),
      m_kept(m_values.size()),
      m_executions(engine.program().controlCount())
{
    std::ranges::move(inputs, m_values.begin());
}

void Machine::advance(Pace pace, Tape& tape)
{
    constexpr std::int64_t bookkeeping = 1024;
    m_work = bookkeeping;
    const Program::NodeInfo* node = nextNode();
    if (node && node->isTraced()) {
        runSegment(pace);
        return;
    }
    if (localPass() == Pass::Forward)
        advanceForward(tape);
    else
        advanceBackward(pace, tape);
    ++m_clock;
}

Dims Machine::trips() const
{
    Dims result;
    for (int at = 1; at <= depth(); ++at) {
        if (blockAt(at).loopDepth > countOf(result))
            result.push_back(m_position.levels[at].trip);
    }
    return result;
}

const Program::NodeInfo* Machine::nextNode() const
{
    const int next = localPass() == Pass::Forward ? index() : index() - 1;
    return next >= 0 && next < block().size() ? &block().nodes[next] : nullptr;
}

const Datum& Machine::gradient(Slot slot) const
{
    static const Datum absent;
    return slot < countOf(m_gradients) ? m_gradients[slot] : absent;
}

Tensor Machine::randomKey(const Program::NodeInfo& node) const
{
    return Tensor::scalar(randomKey(node, trips()));
}

std::int64_t Machine::randomKey(const Program::NodeInfo& node, DimsRef trips) const
{
    std::uint64_t key = mixed(0xCBF29CE484222325U, m_engine->options().seed);
    for (const char letter : node.node->name())
        key = mixed(key, static_cast<unsigned char>(letter));
    for (const std::int64_t trip : trips)
        key = mixed(mixed(key, 0xFF), trip);
    return static_cast<std::int64_t>(key);
}

Datum Machine::replace(Slot slot, Datum datum, Pass pass)
{
    return std::exchange((pass == Pass::Forward ? m_values : m_gradients)[slot], std::move(datum));
}

void Machine::keepOnlyResults()
{
    const Program::BlockInfo& root = program().block(0);
    const auto letGo = [&](Datum& datum) {
        if (auto* tensor = std::get_if<Tensor>(&datum); tensor && !isWorthShowing(datum))
            tensor->dropData();
    };
    for (Slot slot = root.firstSlot + countOf(root.inputs); slot < root.endSlot; ++slot) {
        letGo(m_gradients[slot]);
        if (slot != program().loss() && program().slot(slot).lastUse < root.size())
            letGo(m_values[slot]);
    }
}

Datum& Machine::holderOf(const Segment::Argument& argument)
{
    return (argument.source == Source::Gradient ? m_gradients : m_values)[argument.slot];
}

void Machine::runSegment(Pace pace)
{
    const bool isForward = localPass() == Pass::Forward;
    const int reach = m_engine->reach(localPass(), m_frames.back().block, index());
    const int limit = isForward ? std::min(pace.limit, reach) : std::max(pace.limit, reach);
    std::vector<Segment>& variants = m_engine->segments(localPass(), m_frames.back().block, index(), limit);

    thread_local std::vector<Tensor> results;
    const Segment* segment = tryVariants(variants, [&](const Segment& known) { return tryRun(known, pace, results); });
    if (!segment) {
        rememberVariant(variants, isForward ? traceForward(*this, limit) : traceBackward(*this, limit));
        segment = &variants.front();
        if (!tryRun(*segment, pace, results))
            throw std::logic_error("a plan turned down the arguments that it was traced for");
    }

    std::vector<Datum>& target = isForward ? m_values : m_gradients;
    for (std::size_t position = 0; position < segment->results.size(); ++position)
        target[segment->results[position]] = std::move(results[position]);
    results.clear(); // The guards of checks come last, and belong to no slot.
    for (const auto& [slot, shape] : segment->shapes)
        m_values[slot] = shape;
    for (const Slot slot : segment->kept)
        m_kept[slot] = true;
    m_work += segment->plan->work();
    m_clock += std::abs(segment->destination - index());
    level().index = segment->destination;
}

bool Machine::tryRun(const Segment& segment, Pace pace, std::vector<Tensor>& results)
{
    const auto isPresent = [&](Slot slot) { return !std::holds_alternative<std::monostate>(m_gradients[slot]); };
    const auto isTensor = [&](const Segment::Argument& argument) {
        return argument.source == Source::RandomKey || std::holds_alternative<Tensor>(holderOf(argument));
    };
    if (std::ranges::any_of(segment.absent, isPresent) || !std::ranges::all_of(segment.arguments, isTensor))
        return false;

    std::vector<Tensor> arguments;
    arguments.reserve(segment.arguments.size());
    for (const Segment::Argument& argument : segment.arguments) {
        if (argument.source == Source::RandomKey) {
            arguments.push_back(randomKey(block().nodes[argument.slot]));
            continue;
        }
        auto& held = std::get<Tensor>(holderOf(argument));
        arguments.push_back(held);
        if (!argument.isConsumed || isHostValue(held))
            continue;
        const Program::SlotInfo& info = program().slot(argument.slot);
        const bool isSpared =
            argument.source == Source::Value
                ? m_kept[argument.slot]
                : pace.sparesGradients && info.block == m_frames.back().block && held.count() < Chunks::leastCount;
        if (!isSpared)
            held.dropData();
    }
    if (segment.plan->run(arguments, results))
        return true;
    for (std::size_t position = 0; position < arguments.size(); ++position) {
        if (segment.arguments[position].isConsumed)
            holderOf(segment.arguments[position]) = std::move(arguments[position]);
    }
    return false;
}

/// A large value is let go even while debugging, and recomputed when asked for: holding on to every
/// trip's `out` would make `out[t] = h` copy it.
bool Machine::isWorthShowing(const Datum& datum) const
{
    constexpr std::size_t largestShown = 4096;
    const auto* tensor = std::get_if<Tensor>(&datum);
    if (!m_engine->isDebugging())
        return tensor && isHostValue(*tensor);
    return !tensor || !tensor->hasData() || tensor->buffer()->bytes() <= largestShown;
}

} // namespace backstep
