#include "core/runtime/PlanReport.h"

#include "core/primitives/Routine.h"

#include "core/runtime/history/Run.h"
#include "core/runtime/loop/StretchPlan.h"
#include "core/runtime/loop/Stretches.h"

#include <fmt/format.h>

namespace backstep {
namespace {

std::string describeSteps(const Formula& formula)
{
    std::vector<std::string_view> names;
    for (const ScalarOp& step : formula.steps) {
        if (isElementwise(step.primitive))
            names.push_back(primitiveName(step.primitive));
    }
    return fmt::format("{}", fmt::join(names, " "));
}

struct KernelDescriber {
    std::string operator()(const MapKernel& map) const
    {
        const std::string steps = describeSteps(map.formula);
        return fmt::format("{} {}", steps.empty() ? "copy" : "map", formatDims(map.formula.sizes)) +
               (steps.empty() ? "" : ": " + steps);
    }
    std::string operator()(const ReduceKernel& reduction) const
    {
        const std::string steps = describeSteps(reduction.formula);
        return fmt::format("{} {} over {}{}", primitiveName(reduction.primitive), formatDims(reduction.formula.sizes),
                           formatDims(reduction.axes), steps.empty() ? "" : " of " + steps);
    }
    std::string operator()(const ScanKernel& scan) const { return "cumulative_sum " + formatDims(scan.sizes); }
    std::string operator()(const MatMulKernel& product) const
    {
        return fmt::format("matmul {}[{},{}] x [{},{}]",
                           product.batch.empty() ? "" : formatDims(product.batch) + " of ", product.m, product.k,
                           product.k, product.n);
    }
    std::string operator()(const GatherKernel& gather) const { return "gather " + formatDims(gather.indexing.sizes); }
    std::string operator()(const ScatterKernel& scatter) const
    {
        return "scatter " + formatDims(scatter.indexing.sizes);
    }
    std::string operator()(const LibraryKernel& call) const
    {
        return fmt::format("{} {}{}", call.routine->name(), call.batch.empty() ? "" : formatDims(call.batch) + " of ",
                           formatDims(call.routine->operands.front()));
    }
    std::string operator()(const FusedKernel& fused) const
    {
        const std::string steps = describeSteps(fused.tail.formula);
        return fmt::format("{}, then {}", std::visit(*this, fused.head), steps.empty() ? "copy" : steps);
    }
};

class PlanReporter {
public:
    explicit PlanReporter(const Engine& engine) : m_engine(engine), m_program(engine.program()) {}

    void addBlock(Pass pass, int index, const std::string& title)
    {
        const Program::BlockInfo& block = m_program.block(index);
        const Pass local = block.localPass(pass);
        const auto segments = m_engine.knownSegments(local, index);
        for (int step = 0; step <= block.size(); ++step) {
            const int gap = local == Pass::Forward ? step : block.size() - step;
            for (const auto& [from, segment] : segments) {
                if (from == gap)
                    add(pass, title, segment->plan->launches());
            }
            if (step < block.size())
                addOwner(pass, local, block.nodes[local == Pass::Forward ? gap : gap - 1]);
        }
    }

    std::vector<PlanSection> sections;

private:
    void addOwner(Pass pass, Pass local, const Program::NodeInfo& node)
    {
        const std::string& name = node.node->name();
        const Stretches* stretches = node.blocks.empty() ? nullptr : m_engine.stretches(node);
        if (const LoopPlan* plan =
                stretches && stretches->latest() ? stretches->latest()->latestPlan(local) : nullptr) {
            const LoopPlan::Launches launches = plan->latestLaunches();
            add(pass, name + ", before a stretch of trips", launches.before);
            add(pass, name + ", on every trip of it", launches.everyTrip);
            add(pass, name + ", after it", launches.after);
        } else if (node.kind == Program::NodeKind::While) {
            addBlock(pass, node.blocks[0], name + ", predicate");
            addBlock(pass, node.blocks[1],
                     fmt::format("{}, trip by trip, as {}", name,
                                 stretches ? stretches->refusal() : "it holds another loop"));
        } else if (node.kind == Program::NodeKind::If) {
            addBlock(pass, node.blocks[0], name + ", then");
            addBlock(pass, node.blocks[1], name + ", else");
        } else if (node.kind == Program::NodeKind::Call) {
            addBlock(pass, node.blocks[0], name);
        } else if (node.kind == Program::NodeKind::CustomGradient) {
            addBlock(pass, node.blocks[local == Pass::Forward ? 0 : 1], name);
        }
    }

    void add(Pass pass, const std::string& title, const std::vector<const Schedule::Launch*>& launches)
    {
        const bool isBackward = pass == Pass::Backward;
        for (const Schedule::Launch* launch : launches) {
            if (launch->mayTakeOver)
                continue;
            if (sections.empty() || sections.back().title != title || sections.back().isBackward != isBackward)
                sections.push_back({title, isBackward});
            PlannedKernel kernel{std::visit(KernelDescriber(), launch->kernel)};
            for (const int origin : launch->origins) {
                if (origin >= 0 && std::ranges::count(kernel.nodes, origin) == 0)
                    kernel.nodes.push_back(origin);
            }
            sections.back().kernels.push_back(std::move(kernel));
        }
    }

    const Engine& m_engine;
    const Program& m_program;
};

} // namespace

std::vector<PlanSection> reportPlans(std::shared_ptr<const Graph> graph, const NamedTensors& inputs,
                                     std::shared_ptr<Device> device, const RunOptions& options, bool withGradient)
{
    const auto program = std::make_shared<const Program>(std::move(graph), options);
    Engine engine(program, std::move(device), options, withGradient ? Engine::Mode::Gradient : Engine::Mode::Forward,
                  Precision::Fast);
    runThrough(engine, inputs);
    PlanReporter reporter(engine);
    reporter.addBlock(Pass::Forward, 0, "top level");
    reporter.addBlock(Pass::Backward, 0, "top level");
    return std::move(reporter.sections);
}

} // namespace backstep
