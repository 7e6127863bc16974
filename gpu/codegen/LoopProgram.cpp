#include "gpu/codegen/LoopProgram.h"

#include "gpu/codegen/ElementFlow.h"
#include "gpu/codegen/ProgramBuilder.h"

#include <fmt/core.h>

#include <set>

namespace backstep::gpu {
namespace {

/// A dispatch and its barrier take a GPU a few microseconds: as long as one thread takes for this much work.
constexpr std::int64_t workOfDispatch = 4096;
/// What a lone workgroup waits for memory and a barrier, with no other group to fill the time.
constexpr std::int64_t workOfRound = 200;
/// A body with so little work for each pass has no use for a large group.
constexpr std::int64_t workOfTinyPass = 3 * workOfRound;
/// Drivers take too long over a shader with more.
constexpr int mostPassesInShader = 48;
/// A dispatch of more threads than this is cut by groups, and not into fewer trips.
constexpr std::int64_t threadsThatFillAnyGpu = std::int64_t{1} << 18U;

LoopSchedule scheduleOf(const LoopKernel& loop, std::int64_t tripsPerDispatch)
{
    assert(!loop.condition || (loop.condition->stride != 0 && !loop.condition->alternates));
    LoopSchedule schedule{.condition = loop.condition, .tripsPerDispatch = tripsPerDispatch};
    for (const LoopKernel::Step& step : loop.steps)
        schedule.operands.insert(schedule.operands.end(), step.operands.begin(), step.operands.end());
    return schedule;
}

std::optional<LoopProgram> finishLoop(const LoopKernel& loop, ProgramBuilder& builder, std::int64_t tripsPerDispatch)
{
    for (Pass& pass : builder.passes())
        pass.isGuarded = loop.condition.has_value();
    std::optional<Program> body = builder.finish();
    if (!body)
        return std::nullopt;
    return LoopProgram{std::move(*body), scheduleOf(loop, tripsPerDispatch)};
}

/// Replaces the builder's passes by one that loops over trips, each of which takes a thread `iterations` of loops.
std::optional<LoopProgram> finishAsOnePass(const LoopKernel& loop, ProgramBuilder& builder, Pass whole,
                                           std::int64_t iterations)
{
    const std::int64_t threads =
        std::clamp(whole.groups * whole.groupSize, fewestThreadsCharged, threadsThatFillAnyGpu);
    // The loop over trips counts too, and the iteration that leaves it.
    const std::int64_t trips = std::min(loopBudget / (iterations + 1) - 1, workPerSubmit / (threads * whole.work));
    if (trips < 2 || countOf(builder.passes()) > mostPassesInShader)
        return std::nullopt;
    whole.loops = true;
    builder.passes() = {std::move(whole)};
    return finishLoop(loop, builder, trips);
}

std::optional<LoopProgram> lowerByElement(const LoopKernel& loop, const Tuning& tuning)
{
    const std::optional<std::vector<KeptInput>> kept = loop.condition ? std::nullopt : traceElementFlow(loop);
    if (!kept)
        return std::nullopt;
    Pass whole;
    std::vector<Registers> registers(loop.steps.size());
    std::string handOver;
    for (int number = 0; number < countOf(*kept); ++number) {
        const auto& [input, dtype, output] = (*kept)[number];
        whole.variables += fmt::format("{0} kept{1}, next{1};\n", glslType(dtype), number);
        registers[input.step].inputs.emplace(input.index, fmt::format("kept{}", number));
        if (output) {
            registers[output->step].outputs.emplace(output->index, fmt::format("next{}", number));
            handOver += fmt::format("    kept{0} = next{0};\n", number);
        }
    }

    ProgramBuilder builder(tuning, Precision::Fast);
    std::int64_t iterations = 0;
    for (int step = 0; step < countOf(loop.steps); ++step) {
        builder.addMap(std::get<MapKernel>(loop.steps[step].kernel), registers[step]);
        const Stage& stage = whole.stages.emplace_back(builder.passes().back().stages.back());
        whole.trip += fmt::format("    run{}(groupNumber());\n", step);
        whole.groups = std::max(whole.groups, stage.groups);
        whole.work += stage.work;
        iterations += stage.loopIterations;
    }
    whole.trip += handOver;
    return finishAsOnePass(loop, builder, std::move(whole), iterations);
}

/// Marks the operands whose memory some step writes. The others may stay in a cache that is not coherent.
void markCoherent(std::vector<Stage>& stages, const LoopKernel& loop, const std::vector<Program::Slot>& slots)
{
    std::set<int> writtenBindings;
    for (const LoopKernel::Step& step : loop.steps) {
        for (const LoopKernel::Operand& operand : std::span(step.operands).last(writtenCount(step.kernel)))
            writtenBindings.insert(operand.binding);
    }
    const LoopSchedule schedule = scheduleOf(loop, 1);
    auto next = schedule.operands.begin();
    std::vector<bool> changes;
    changes.reserve(slots.size());
    for (const Program::Slot& slot : slots)
        changes.push_back(slot.scratch || writtenBindings.contains((next++)->binding));
    for (Stage& stage : stages) {
        for (Stage::Operand& operand : stage.operands)
            operand.isCoherent = operand.slot != Stage::Operand::noMemory && changes[operand.slot];
    }
}

std::optional<LoopProgram> lowerInOneGroup(const LoopKernel& loop, const Tuning& tuning, std::int64_t groupSize,
                                           std::int64_t mostWorkPerStep)
{
    ProgramBuilder builder(tuning, Precision::Fast, groupSize);
    for (const LoopKernel::Step& step : loop.steps)
        builder.add(step.kernel);
    if (!builder.isPossible())
        return std::nullopt;
    Pass whole{.groupSize = groupSize, .groups = 1};
    std::int64_t iterations = 0;
    std::int64_t sharedBytes = 0;
    for (const Pass& pass : builder.passes()) {
        whole.stages.insert(whole.stages.end(), pass.stages.begin(), pass.stages.end());
        const Stage& stage = whole.stages.back();
        whole.trip += fmt::format("    RUN_EVERY_GROUP(run{0}, {0});\n", whole.stages.size() - 1);
        whole.work += stage.groups * (stage.work + workOfRound);
        iterations += (stage.groups + 1) * (stage.loopIterations + 1);
        sharedBytes += stage.sharedBytes;
    }
    if (whole.work > mostWorkPerStep * countOf(loop.steps) || sharedBytes > tuning.sharedBytes)
        return std::nullopt;
    markCoherent(whole.stages, loop, builder.memory());
    return finishAsOnePass(loop, builder, std::move(whole), iterations);
}

} // namespace

std::optional<LoopProgram> lowerLoop(const LoopKernel& loop, const Tuning& tuning)
{
    if (loop.steps.empty())
        return LoopProgram{{}, scheduleOf(loop, largestCount)};
    if (auto program = lowerByElement(loop, tuning))
        return program;
    if (auto program = lowerInOneGroup(loop, tuning, smallGroup, workOfTinyPass))
        return program;
    if (auto program = lowerInOneGroup(loop, tuning, tuning.largeGroup, workOfDispatch))
        return program;
    ProgramBuilder builder(tuning, Precision::Fast);
    for (const LoopKernel::Step& step : loop.steps)
        builder.add(step.kernel);
    return finishLoop(loop, builder, 1);
}

} // namespace backstep::gpu
