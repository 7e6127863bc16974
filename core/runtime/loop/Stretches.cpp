#include "core/runtime/loop/Stretches.h"

#include "core/base/OutOfMemory.h"
#include "core/runtime/loop/StretchPlan.h"

namespace backstep {
namespace {

/// The machine makes fewer trips than this one by one in less time than it takes to start a stretch.
constexpr std::int64_t fewestStretchTrips = 4;
constexpr int mostStretchVariants = 16;

bool holdsLoop(const Program& program, const Program::NodeInfo& node)
{
    return std::ranges::any_of(node.blocks, [&](int block) {
        return std::ranges::any_of(program.block(block).nodes, [&](const Program::NodeInfo& inner) {
            return inner.kind == Program::NodeKind::While || holdsLoop(program, inner);
        });
    });
}

void appendShape(const Datum& datum, Dims& shapes)
{
    const auto* tensor = std::get_if<Tensor>(&datum);
    shapes.push_back(static_cast<std::int64_t>(datum.index()));
    if (!tensor)
        return;
    const bool isIndex = !isFloat(tensor->dtype()) && isHostValue(*tensor);
    shapes.insert(shapes.end(), {static_cast<std::int64_t>(tensor->dtype()), isIndex, tensor->rank()});
    shapes.insert(shapes.end(), tensor->sizes().begin(), tensor->sizes().end());
}

std::optional<TripPredictor::Prediction> tryLookingAhead(StretchPlan& plan, const Machine& machine,
                                                         const std::vector<Datum>& carried)
{
    try {
        return plan.lookAhead(machine, carried);
    } catch (const OutOfMemory&) {
        throw;
    } catch (const Error&) {
        // Perhaps on a trip that the loop never reaches.
        return std::nullopt;
    }
}

} // namespace

bool canStretch(const Program& program, const Program::NodeInfo& node)
{
    return node.kind == Program::NodeKind::While && !holdsLoop(program, node);
}

Stretches::Stretches() = default;
Stretches::~Stretches() = default;

std::optional<Activation> Stretches::run(const Machine& machine, std::vector<Datum>& carried)
{
    Dims shapes;
    for (const Datum& datum : carried)
        appendShape(datum, shapes);
    for (const Slot slot : machine.engine().program().ownerOf(machine.block()).captures)
        appendShape(machine.value(slot), shapes);

    const int known = countOf(m_variants);
    for (int index = 0; index <= known && index < mostStretchVariants; ++index) {
        if (index == known)
            addVariant(machine, carried, shapes);
        if (m_variants[index].shapes != shapes)
            continue;
        StretchPlan* plan = m_variants[index].plan.get();
        const std::optional<TripPredictor::Prediction> prediction =
            plan ? tryLookingAhead(*plan, machine, carried) : std::nullopt;
        if (prediction && prediction->trips == 0)
            continue;
        if (!prediction || prediction->trips < fewestStretchTrips)
            return std::nullopt;
        m_latest = plan;
        return plan->forward(machine, *prediction, carried);
    }
    return std::nullopt;
}

void Stretches::addVariant(const Machine& machine, const std::vector<Datum>& carried, Dims shapes)
{
    std::unique_ptr<StretchPlan> plan;
    try {
        plan = std::make_unique<StretchPlan>(machine, carried);
    } catch (const NoStretch& reason) {
        m_refusal = reason.what();
    }
    m_variants.push_back({std::move(shapes), std::move(plan)});
}

} // namespace backstep
