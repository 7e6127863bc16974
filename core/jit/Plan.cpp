#include "core/jit/Plan.h"

#include "core/base/Error.h"
#include "core/jit/Scheduler.h"
#include "core/jit/Writes.h"
#include "core/tensor/Reach.h"

#include <cstring>

namespace backstep {
namespace {

std::int64_t workOf(const Schedule::Launch& launch)
{
    constexpr std::int64_t perLaunch = 2048;
    constexpr std::int64_t productsPerByte = 4;
    std::int64_t work = perLaunch;
    if (launch.mayTakeOver)
        return work;
    const auto bytesOf = [](const Schedule::View& view) {
        return elementCount(view.layout.sizes) * static_cast<std::int64_t>(elementSize(view.layout.dtype));
    };
    if (std::holds_alternative<GatherKernel>(launch.kernel) || std::holds_alternative<ScatterKernel>(launch.kernel))
        return work + 2 * bytesOf(launch.bindings[1]);
    for (const Schedule::View& view : launch.bindings)
        work += bytesOf(view);
    const auto* fused = std::get_if<FusedKernel>(&launch.kernel);
    if (const auto* product =
            fused ? std::get_if<MatMulKernel>(&fused->head) : std::get_if<MatMulKernel>(&launch.kernel))
        work += elementCount(product->batch) * product->m * product->n * product->k / productsPerByte;
    return work;
}

Tensor placeConstant(const Schedule::Storage& storage, Device& device)
{
    return storage.phase == Schedule::Phase::Device ? device.upload(storage.constant) : storage.constant;
}

/// The storage that a launch is the first to touch, which is then marked as provided.
std::vector<int> provide(const Schedule::Launch& launch, std::vector<bool>& provided)
{
    std::vector<int> fresh;
    for (const Schedule::View& view : launch.bindings) {
        if (!provided[view.storage])
            fresh.push_back(view.storage);
        provided[view.storage] = true;
    }
    return fresh;
}

/// A copy of a whole buffer is in the same state.
Chunks chunksOfCopy(const std::shared_ptr<Buffer>& source, const Buffer& copy)
{
    const Chunks* chunks = chunksOf(source);
    return chunks && source->count() == copy.count() ? *chunks : Chunks();
}

} // namespace

Plan::Plan(prim::Trace& trace, ArrayRef<int> results, Device& device, Precision precision)
    : Plan(trace,
           precision == Precision::Fast ? fastSchedule(trace, results) : schedule(trace, results, trace.expectations()),
           device, precision)
{
}

Plan::Plan(const prim::Trace& trace, Schedule schedule, Device& device, Precision precision)
    : m_device(device),
      m_cutsIntoChunks(precision == Precision::Exact),
      m_storages(std::move(schedule.storages)),
      m_results(std::move(schedule.results)),
      m_memory(m_storages.size()),
      m_shifts(schedule.shiftCount)
{
    for (const prim::Trace::Argument& argument : trace.arguments())
        m_arguments.push_back({argument.sample.sharedLayout(), isHostValue(argument.sample)});
    for (const Schedule::View& result : m_results)
        m_resultLayouts.push_back(std::make_shared<const Layout>(result.layout));

    std::vector<Step> once = compile(std::move(schedule.stepsOf(Schedule::Phase::Once)), device.host(), precision);
    m_work = 0;
    m_hostSteps = compile(std::move(schedule.stepsOf(Schedule::Phase::Host)), device.host(), precision);
    m_deviceSteps = compile(std::move(schedule.stepsOf(Schedule::Phase::Device)), device, precision);
    planMemory(once);
    runOnHost(once, {});
}

std::vector<Plan::Step> Plan::compile(std::vector<Schedule::Step> steps, Device& device, Precision precision)
{
    std::vector<Step> compiled;
    for (Schedule::Step& what : steps) {
        Step& step = compiled.emplace_back(Step{std::move(what)});
        if (const auto* launch = std::get_if<Schedule::Launch>(&step.what)) {
            m_work += workOf(*launch);
            step.kernel = device.compile(launch->kernel, precision);
            step.fallsBack = !step.kernel;
            if (step.fallsBack)
                step.kernel = device.host().compile(launch->kernel, precision);
        }
    }
    return compiled;
}

void Plan::planMemory(std::vector<Step>& once)
{
    std::vector<bool> provided(m_storages.size());
    std::vector<bool> isConstant(m_storages.size());
    for (int id = 0; id < countOf(m_storages); ++id) {
        const Schedule::Storage& storage = m_storages[id];
        if (storage.argument >= 0) {
            m_arguments[storage.argument].storage = id;
        } else if (storage.constant.defined()) {
            const Tensor placed = placeConstant(storage, m_device);
            m_memory[id] = {placed.buffer(), placed.offset()};
        } else if (storage.count == 0) {
            allocate(id);
        }
        provided[id] = storage.argument >= 0 || m_memory[id].buffer;
        isConstant[id] = m_memory[id].buffer || storage.phase == Schedule::Phase::Once;
        if (!isConstant[id])
            m_transient.push_back(id);
    }

    std::vector<Step*> lastUse(m_storages.size());
    std::vector<bool> isTakenOver(m_storages.size());
    for (std::vector<Step>* steps : {&once, &m_hostSteps, &m_deviceSteps}) {
        for (Step& step : *steps) {
            if (const auto* fetch = std::get_if<Schedule::Fetch>(&step.what))
                provided[fetch->storage] = true;
            auto* launch = std::get_if<Schedule::Launch>(&step.what);
            if (!launch)
                continue;
            step.allocates = provide(*launch, provided);
            for (const Schedule::View& view : launch->bindings)
                lastUse[view.storage] = &step;
            const int source = launch->bindings.front().storage;
            launch->mayTakeOver = launch->mayTakeOver && !isConstant[source];
            isTakenOver[source] = launch->mayTakeOver; // That is always its last use.
        }
    }
    for (Argument& argument : m_arguments)
        argument.mayBeOverwritten = argument.storage >= 0 && isTakenOver[argument.storage];
    for (const Schedule::View& result : m_results)
        lastUse[result.storage] = nullptr;
    for (const int id : m_transient) {
        if (lastUse[id] && m_storages[id].phase == Schedule::Phase::Device)
            lastUse[id]->releases.push_back(id);
    }
}

std::vector<const Schedule::Launch*> Plan::launches() const
{
    std::vector<const Schedule::Launch*> all;
    all.reserve(m_deviceSteps.size());
    for (const Step& step : m_deviceSteps)
        all.push_back(&std::get<Schedule::Launch>(step.what));
    return all;
}

prim::Trace::Evaluator Plan::evaluator(Device& device)
{
    return [&device](const prim::Trace& trace, int id) {
        Plan plan(trace, schedule(trace, {id}, {}), device, Precision::Exact);
        std::vector<Tensor> arguments;
        for (const prim::Trace::Argument& argument : trace.arguments())
            arguments.push_back(argument.sample);
        std::vector<Tensor> results;
        plan.run(arguments, results);
        return results.front();
    };
}

bool Plan::serves(const std::vector<Tensor>& arguments)
{
    if (arguments.size() != m_arguments.size())
        return false;
    for (std::size_t position = 0; position < arguments.size(); ++position) {
        const Tensor& given = arguments[position];
        Argument& expected = m_arguments[position];
        if (given.sharedLayout() != expected.layout) {
            if (given.layout() != *expected.layout)
                return false;
            expected.layout = given.sharedLayout(); // The next trip then compares pointers alone.
        }
        if (isHostValue(given) != expected.onHost)
            return false;
    }
    return true;
}

bool Plan::run(std::vector<Tensor>& arguments, std::vector<Tensor>& results)
{
    if (!serves(arguments))
        return false;
    try {
        for (std::size_t position = 0; position < arguments.size(); ++position) {
            if (const int storage = m_arguments[position].storage; storage >= 0)
                m_memory[storage] = {arguments[position].buffer(),
                                     arguments[position].offset() * partCount(arguments[position].dtype())};
        }
        if (!runOnHost(m_hostSteps, arguments)) {
            releaseAll();
            return false;
        }
        arguments.clear();
        for (Step& step : m_deviceSteps)
            launch(step, std::get<Schedule::Launch>(step.what));
    } catch (...) {
        releaseAll();
        throw;
    }
    results.clear();
    for (std::size_t position = 0; position < m_results.size(); ++position) {
        const Schedule::View& view = m_results[position];
        results.emplace_back(m_resultLayouts[position], m_memory[view.storage].buffer,
                             offsetOf(view) / partCount(view.layout.dtype));
    }
    releaseAll();
    return true;
}

bool Plan::runOnHost(std::vector<Step>& steps, const std::vector<Tensor>& arguments)
{
    for (Step& step : steps) {
        if (const auto* kernel = std::get_if<Schedule::Launch>(&step.what)) {
            launch(step, *kernel);
        } else if (const auto* shift = std::get_if<Schedule::Shift>(&step.what)) {
            m_shifts[shift->result] = (shift->base < 0 ? 0 : m_shifts[shift->base]) +
                                      sliceOffset(shift->sliced, shift->axis, integerAt(shift->start), shift->span);
        } else if (const auto* fetch = std::get_if<Schedule::Fetch>(&step.what)) {
            if (!arguments[fetch->argument].hasData())
                throw MissingData();
            const Tensor fetched = m_device.download(arguments[fetch->argument].asPairs()).contiguous();
            m_memory[fetch->storage] = {fetched.buffer(), fetched.offset()};
        } else if (const auto& expect = std::get<Schedule::Expect>(step.what); !holds(expect.actual, expect.expected)) {
            return false;
        }
    }
    return true;
}

void Plan::launch(Step& step, const Schedule::Launch& launch)
{
    if (launch.mayTakeOver && takeOver(launch))
        return;
    for (const int storage : step.allocates)
        allocate(storage);
    m_bindings.clear();
    for (const Schedule::View& view : launch.bindings) {
        if (!m_memory[view.storage].buffer)
            throw MissingData();
        m_bindings.push_back({m_memory[view.storage].buffer.get(), offsetOf(view)});
    }
    if (chunksOf(m_memory[launch.bindings.back().storage].buffer)) {
        const auto tensorOf = [this](const Schedule::View& view) {
            return Tensor(view.layout, m_memory[view.storage].buffer, offsetOf(view));
        };
        noteWrites(launch.kernel, tensorOf(launch.bindings.front()), tensorOf(launch.bindings.back()), m_device);
    }
    if (step.fallsBack)
        launchOnHost(step, launch);
    else
        step.kernel->launch(m_bindings);
    // A copy that stands in for a write in place gets chunks too, or each checkpoint that held it would cause another.
    if (std::shared_ptr<Buffer>& copy = m_memory[launch.bindings.back().storage].buffer;
        launch.mayTakeOver && m_cutsIntoChunks && copy->count() >= Chunks::leastCount) {
        Chunks chunks = chunksOfCopy(m_memory[launch.bindings.front().storage].buffer, *copy);
        copy = withChunks(std::move(copy), std::move(chunks));
    }
    for (const int storage : step.releases)
        m_memory[storage].buffer.reset();
}

bool Plan::takeOver(const Schedule::Launch& copy)
{
    Memory& source = m_memory[copy.bindings.front().storage];
    const int target = copy.bindings.back().storage;
    if (source.buffer.use_count() != 1 || source.buffer->count() != m_storages[target].count)
        return false;
    if (m_cutsIntoChunks && source.buffer->count() >= Chunks::leastCount && !chunksOf(source.buffer))
        source.buffer = withChunks(std::move(source.buffer));
    m_memory[target] = {std::move(source.buffer)};
    return true;
}

void Plan::launchOnHost(Step& step, const Schedule::Launch& launch)
{
    ++m_device.counters().cpuFallbacks;
    const int firstWritten = countOf(launch.bindings) - writtenCount(launch.kernel);
    std::vector<Tensor> copies;
    for (int position = 0; position < countOf(launch.bindings); ++position) {
        const Schedule::View& view = launch.bindings[position];
        const std::shared_ptr<Buffer>& buffer = m_memory[view.storage].buffer;
        Binding& binding = m_bindings[position];
        auto [first, count] = Reach::of(view.layout.sizes, view.layout.strides);
        first += binding.offset;
        if (position >= firstWritten || count == 0) {
            first = 0;
            count = buffer->count();
        }
        const Tensor part(Layout::rowMajor(buffer->dtype(), {count}), buffer, first);
        const Tensor& copy = copies.emplace_back(m_device.download(part));
        binding = {copy.buffer().get(), copy.offset() + binding.offset - first};
    }
    step.kernel->launch(m_bindings);
    for (int position = firstWritten; position < countOf(launch.bindings); ++position)
        m_device.write(*m_memory[launch.bindings[position].storage].buffer, *copies[position].buffer());
}

void Plan::allocate(int storage)
{
    const Schedule::Storage& wanted = m_storages[storage];
    Device& device = wanted.phase == Schedule::Phase::Device ? m_device : m_device.host();
    m_memory[storage] = {device.allocate(wanted.dtype, wanted.count)};
}

void Plan::releaseAll()
{
    for (const int storage : m_transient)
        m_memory[storage].buffer.reset();
}

std::int64_t Plan::offsetOf(const Schedule::View& view) const
{
    return m_memory[view.storage].offset + view.offset + (view.shift < 0 ? 0 : m_shifts[view.shift]);
}

bool Plan::holds(const Schedule::View& view, const Tensor& expected) const
{
    const std::shared_ptr<Buffer>& buffer = m_memory[view.storage].buffer;
    if (!view.layout.isRowMajor())
        return sameBits({view.layout, buffer, offsetOf(view)}, expected);
    const std::span<const std::byte> bytes = expected.bytes();
    const std::byte* actual = buffer->hostData() + offsetOf(view) * elementSize(buffer->dtype());
    return bytes.empty() || std::memcmp(actual, bytes.data(), bytes.size()) == 0;
}

std::int64_t Plan::integerAt(const Schedule::View& view) const
{
    const std::byte* data = m_memory[view.storage].buffer->hostData();
    if (view.layout.dtype == DType::Int32)
        return reinterpret_cast<const std::int32_t*>(data)[offsetOf(view)];
    return reinterpret_cast<const std::int64_t*>(data)[offsetOf(view)];
}

} // namespace backstep
