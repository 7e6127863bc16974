#include "core/jit/loop/LoopCore.h"

#include "core/jit/Plan.h"
#include "core/jit/Scheduler.h"

namespace backstep {
namespace {

MapKernel copyKernel(const Layout& source)
{
    const DType dtype = heldAs(source.dtype);
    const ScalarOp load{Primitive::Input, dtype, {0, -1, -1}};
    return {{source.sizes, {{dtype, source.strides}}, {load}}, {{0, {dtype, rowMajorStrides(source.sizes)}}}};
}

Binding bindingOf(const Tensor& tensor)
{
    return {tensor.buffer().get(), tensor.offset()};
}

Layout rowOf(Layout rows)
{
    rows.sizes.erase(rows.sizes.begin());
    rows.strides.erase(rows.strides.begin());
    return rows;
}

/// The storage of the argument, or -1 if nothing reads it.
int storageOfInput(const Schedule& schedule, int input)
{
    const auto found = std::ranges::find(schedule.storages, input, &Schedule::Storage::argument);
    return found == schedule.storages.end() ? -1 : static_cast<int>(found - schedule.storages.begin());
}

bool isTemporary(const Schedule::Storage& storage)
{
    return storage.argument < 0 && !storage.constant.defined();
}

bool touches(const Schedule::Launch& launch, int storage)
{
    return std::ranges::count(launch.bindings, storage, &Schedule::View::storage) > 0;
}

/// How many of its first bindings a kernel may read for elements other than the one that it writes.
int scatteredReadCount(const Schedule::Launch& launch)
{
    if (std::holds_alternative<MapKernel>(launch.kernel))
        return 0;
    const auto* fused = std::get_if<FusedKernel>(&launch.kernel);
    if (!fused)
        return countOf(launch.bindings);
    const auto* reduction = std::get_if<ReduceKernel>(&fused->head);
    return reduction ? countOf(reduction->formula.inputs) : 2;
}

} // namespace

LoopCore::LoopCore(Signature signature, const Body& body, Device& device)
    : m_signature(std::move(signature)), m_device(device), m_runner(&device)
{
    prim::Trace trace(Plan::evaluator(device));
    std::vector<prim::Expr> inputs;
    for (const auto& [layout, hasRows] : m_signature.inputs) {
        const bool isCarried = countOf(inputs) < m_signature.carriedCount;
        const Layout seen = isCarried ? Layout::rowMajor(layout.dtype, layout.sizes) : hasRows ? rowOf(layout) : layout;
        inputs.push_back(trace.addArgument(Tensor(seen, nullptr)));
    }
    std::vector<int> results;
    for (const prim::Expr result : body(trace, inputs))
        results.push_back(result.id());
    Schedule schedule = fastSchedule(trace, results);
    assert(schedule.stepsOf(Schedule::Phase::Once).empty() && schedule.stepsOf(Schedule::Phase::Host).empty());
    for (Schedule::Step& step : schedule.stepsOf(Schedule::Phase::Device))
        m_launches.push_back(std::get<Schedule::Launch>(std::move(step)));
    m_results = schedule.results;

    takeOverTemporaries(schedule);
    giveSuccessorsOwnStorage(schedule);
    std::vector<bool> isStacked(schedule.storages.size());
    for (const Schedule::View& result : ArrayRef<Schedule::View>(m_results).slice(m_signature.carriedCount))
        isStacked[result.storage] = true;
    m_places.resize(schedule.storages.size());
    placeCarried(schedule, isStacked);
    placeOthers(schedule, isStacked);
    compile(device);
}

/// Drops the copies of temporaries that nothing reads again. A plan must check on each run that nobody else holds
/// such a buffer, but here nobody can.
void LoopCore::takeOverTemporaries(Schedule& schedule)
{
    for (auto copy = m_launches.begin(); copy != m_launches.end();) {
        const int source = copy->bindings.front().storage;
        const int target = copy->bindings.back().storage;
        if (!copy->mayTakeOver || !isTemporary(schedule.storages[source]) ||
            schedule.storages[source].count != schedule.storages[target].count) {
            ++copy;
            continue;
        }
        const auto rename = [&](std::vector<Schedule::View>& views) {
            for (Schedule::View& view : views)
                view.storage = view.storage == target ? source : view.storage;
        };
        copy = m_launches.erase(copy);
        for (Schedule::Launch& launch : m_launches)
            rename(launch.bindings);
        rename(m_results);
    }
}

void LoopCore::giveSuccessorsOwnStorage(Schedule& schedule)
{
    const auto moveToNewStorage = [&](Schedule::View& view) {
        const Schedule::View own{Layout::rowMajor(view.layout.dtype, view.layout.sizes), countOf(schedule.storages)};
        schedule.storages.push_back({view.layout.dtype, elementCount(view.layout.sizes)});
        m_launches.push_back({copyKernel(view.layout), {view, own}});
        view = own;
    };
    for (int position = 0; position < m_signature.carriedCount; ++position) {
        Schedule::View& next = m_results[position];
        const Schedule::Storage& storage = schedule.storages[next.storage];
        const auto earlier = ArrayRef<Schedule::View>(m_results).slice(0, position);
        if (!isTemporary(storage) || !next.layout.isRowMajor() || storage.count != elementCount(next.layout.sizes) ||
            std::ranges::count(earlier, next.storage, &Schedule::View::storage) > 0)
            moveToNewStorage(next);
    }
    if (m_signature.hasCondition && !isTemporary(schedule.storages[m_results.back().storage]))
        moveToNewStorage(m_results.back());
}

bool LoopCore::canUpdateInPlace(int current, int next) const
{
    const auto writer = std::ranges::find_if(m_launches, [&](const auto& launch) { return touches(launch, next); });
    if (std::any_of(writer + 1, m_launches.end(), [&](const auto& launch) { return touches(launch, current); }))
        return false;
    const Schedule::View& written = *std::ranges::find(writer->bindings, next, &Schedule::View::storage);
    const auto isSameElement = [&](const Schedule::View& view) {
        return view.layout == written.layout && view.offset == written.offset;
    };
    for (int position = 0; position < countOf(writer->bindings); ++position) {
        const Schedule::View& view = writer->bindings[position];
        const bool isRead = view.storage == current;
        if ((isRead && position < scatteredReadCount(*writer)) ||
            (touches(*writer, current) && (isRead || view.storage == next) && !isSameElement(view)))
            return false;
    }
    return true;
}

int LoopCore::addMemory(Memory memory)
{
    m_memories.push_back(std::move(memory));
    return countOf(m_memories) - 1;
}

void LoopCore::placeCarried(const Schedule& schedule, const std::vector<bool>& isStacked)
{
    // Two copies of a smaller value fit the first cache, and spare a kernel the care that overwriting takes.
    constexpr std::int64_t worthOverwriting = 4096;
    for (int position = 0; position < m_signature.carriedCount; ++position) {
        const int current = storageOfInput(schedule, position);
        const int next = m_results[position].storage;
        const std::int64_t count = schedule.storages[next].count;
        Memory memory{schedule.storages[next].dtype, count};
        Place place{position, m_signature.isReversed ? -count : count};
        if (m_signature.hasCondition || isStacked[next] || (current >= 0 && isStacked[current])) {
            memory.grows = true;
        } else if (current < 0 || (count > worthOverwriting && canUpdateInPlace(current, next))) {
            place.stride = 0;
        } else {
            memory.rows = 2;
            place = {position, count, 0, true};
        }
        addMemory(memory);
        if (current >= 0)
            m_places[current] = place;
        place.lead = place.stride != 0 ? 1 : 0;
        m_places[next] = place;
    }
}

/// A temporary takes the place of an `unused` one of its size.
LoopCore::Place LoopCore::placeFor(const Schedule::Storage& storage, bool isStacked, std::vector<int>& unused)
{
    const std::int64_t direction = m_signature.isReversed ? -1 : 1;
    if (storage.argument >= 0) {
        const auto& [layout, hasRows] = m_signature.inputs[storage.argument];
        return {addMemory({.input = storage.argument}), hasRows ? direction * layout.strides.front() : 0};
    }
    if (storage.constant.defined())
        return {addMemory({.constant = storage.constant})};
    if (isStacked)
        return {addMemory({storage.dtype, storage.count, 0, true}), direction * storage.count};
    const auto spare = std::ranges::find_if(unused, [&](int binding) {
        return m_memories[binding].dtype == storage.dtype && m_memories[binding].count == storage.count;
    });
    if (spare == unused.end())
        return {addMemory({storage.dtype, storage.count})};
    const int binding = *spare;
    unused.erase(spare);
    return {binding};
}

void LoopCore::placeOthers(const Schedule& schedule, const std::vector<bool>& isStacked)
{
    std::vector<int> unused;

    std::vector<const Schedule::Launch*> lastUse(schedule.storages.size());
    for (const Schedule::Launch& launch : m_launches) {
        for (const Schedule::View& view : launch.bindings) {
            const bool isReusable = m_places[view.storage].binding < 0 && !isStacked[view.storage];
            lastUse[view.storage] = isReusable && isTemporary(schedule.storages[view.storage]) ? &launch : nullptr;
        }
    }
    const auto placeAll = [&](const std::vector<Schedule::View>& views) {
        for (const Schedule::View& view : views) {
            if (m_places[view.storage].binding < 0)
                m_places[view.storage] = placeFor(schedule.storages[view.storage], isStacked[view.storage], unused);
        }
    };
    for (const Schedule::Launch& launch : m_launches) {
        placeAll(launch.bindings);
        for (const Schedule::View& view : launch.bindings) {
            if (lastUse[view.storage] == &launch) {
                lastUse[view.storage] = nullptr;
                unused.push_back(m_places[view.storage].binding);
            }
        }
    }
    placeAll(m_results);
}

LoopKernel::Operand LoopCore::operandOf(const Schedule::View& view) const
{
    const Place& place = m_places[view.storage];
    return {place.binding, view.offset, place.stride, place.lead, place.alternates};
}

void LoopCore::compile(Device& device)
{
    LoopKernel loop{.bindingCount = countOf(m_memories)};
    for (const Schedule::Launch& launch : m_launches) {
        LoopKernel::Step& step = loop.steps.emplace_back(LoopKernel::Step{launch.kernel});
        for (const Schedule::View& view : launch.bindings)
            step.operands.push_back(operandOf(view));
    }
    if (m_signature.hasCondition)
        loop.condition = operandOf(m_results.back());
    m_loop = device.compileLoop(loop);
    if (!m_loop) {
        m_runner = &device.host();
        m_loop = m_runner->compileLoop(loop);
    }
    for (int position = 0; position < m_signature.carriedCount; ++position) {
        m_copiesIn.push_back(m_runner->compile(copyKernel(m_signature.inputs[position].layout), Precision::Fast));
        const bool grows = m_memories[position].grows;
        m_copiesOut.push_back(grows ? m_runner->compile(copyKernel(m_results[position].layout), Precision::Fast)
                                    : nullptr);
    }
    for (Memory& memory : m_memories) {
        if (memory.constant.defined())
            memory.constant = m_runner->upload(memory.constant);
    }
}

Tensor LoopCore::placed(const Tensor& input) const
{
    if (m_runner == &m_device || input.isOnHost())
        return m_runner->upload(input);
    // The whole buffer, since the strides are compiled in.
    const Tensor whole =
        m_device.download({Layout::rowMajor(input.dtype(), {input.buffer()->count()}), input.buffer()});
    return {input.sharedLayout(), whole.buffer(), whole.offset() + input.offset()};
}

LoopCore::Start LoopCore::provide(const Memory& memory, const std::vector<Tensor>& inputs, std::int64_t trips) const
{
    if (memory.constant.defined())
        return {memory.constant.buffer(), memory.constant.offset()};
    if (memory.input >= 0) {
        const Tensor& input = inputs[memory.input];
        const bool startsAtEnd = m_signature.isReversed && m_signature.inputs[memory.input].hasRows;
        return {input.buffer(), input.offset() + (startsAtEnd ? (trips - 1) * input.strides().front() : 0)};
    }
    const std::int64_t rows = memory.rows + (memory.grows ? trips : 0);
    return {m_runner->allocate(memory.dtype, rows * memory.count),
            m_signature.isReversed && memory.grows ? (rows - 1) * memory.count : 0};
}

std::vector<Tensor> LoopCore::run(std::vector<Tensor> inputs, std::int64_t& trips)
{
    m_device.counters().cpuFallbacks += m_runner != &m_device ? 1 : 0;
    for (Tensor& input : inputs)
        input = placed(input);
    std::vector<Start> starts;
    std::vector<Binding> bindings;
    for (const Memory& memory : m_memories) {
        const Start& start = starts.emplace_back(provide(memory, inputs, trips));
        bindings.push_back({start.buffer.get(), start.offset});
    }
    for (int position = 0; position < m_signature.carriedCount; ++position)
        m_copiesIn[position]->launch(std::array{bindingOf(inputs[position]), bindings[position]});

    trips = m_loop->launch(bindings, trips);

    std::vector<Tensor> results;
    for (int position = 0; position < countOf(m_results) - (m_signature.hasCondition ? 1 : 0); ++position) {
        const Start& start = starts[operandOf(m_results[position]).binding];
        const bool isCarried = position < m_signature.carriedCount;
        results.push_back(
            m_device.upload(isCarried ? lastValue(position, start, trips) : rows(position, start, trips)));
    }
    return results;
}

Tensor LoopCore::lastValue(int position, const Start& start, std::int64_t trips) const
{
    const Schedule::View& view = m_results[position];
    Tensor last(view.layout, start.buffer, start.offset + operandOf(view).offsetOn(trips - 1));
    if (!m_copiesOut[position])
        return last;
    Tensor copy(Layout::rowMajor(last.dtype(), view.layout.sizes), m_runner->allocate(last.dtype(), last.count()));
    m_copiesOut[position]->launch(std::array{bindingOf(last), bindingOf(copy)});
    return copy;
}

Tensor LoopCore::rows(int position, const Start& start, std::int64_t trips) const
{
    const LoopKernel::Operand operand = operandOf(m_results[position]);
    Layout layout = m_results[position].layout;
    layout.sizes.insert(layout.sizes.begin(), trips);
    layout.strides.insert(layout.strides.begin(), std::abs(operand.stride));
    return {std::move(layout), start.buffer, start.offset + operand.offsetOn(m_signature.isReversed ? trips - 1 : 0)};
}

} // namespace backstep
