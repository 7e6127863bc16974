#include "core/jit/loop/LoopPlan.h"

#include "core/primitives/Complex.h"

namespace backstep {
namespace {

using Stage = Stages::Exprs (Stages::*)(prim::Trace&, const Stages::Exprs&, std::int64_t) const;

JitFunction& functionFor(std::map<std::int64_t, JitFunction>& functions, Device& device, const Stages& stages,
                         Stage stage, std::int64_t trips)
{
    constexpr std::size_t mostKept = 64;
    if (const auto known = functions.find(trips); known != functions.end())
        return known->second;
    if (functions.size() == mostKept)
        functions.clear();
    const auto traced = [&stages, stage, trips](prim::Trace& trace, const Stages::Exprs& given) {
        return (stages.*stage)(trace, given, trips);
    };
    return functions.try_emplace(trips, device, traced, Precision::Fast).first->second;
}

void moveAll(std::vector<Tensor>& source, std::vector<Tensor>& target)
{
    std::ranges::move(source, std::back_inserter(target));
    source.clear();
}

/// The core knows real numbers only, so complex ones enter and leave it as pairs.
Stages::Exprs coreOnPairs(const Stages& stages, prim::Trace& trace, Stages::Exprs given, ArrayRef<DType> dtypes)
{
    for (int position = 0; position < countOf(given); ++position)
        given[position] = isComplex(dtypes[position]) ? fromPairs(given[position]) : given[position];
    Stages::Exprs results = stages.core(trace, given);
    for (prim::Expr& result : results)
        result = isComplex(result.dtype()) ? asPairs(result) : result;
    return results;
}

} // namespace

LoopPlan::LoopPlan(const prim::Trace& trip, const Recurrence& recurrence, Device& device)
    : m_device(device), m_trip(trip, recurrence, Plan::evaluator(device)), m_stages(m_trip)
{
}

LoopPlan::Results LoopPlan::run(Arguments arguments, std::int64_t trips)
{
    Results results{trips, arguments.carried};
    moveAll(arguments.perTrip, arguments.carried);
    moveAll(arguments.fixed, arguments.carried);
    JitFunction& before = functionFor(m_before, m_device, m_stages, &Stages::before, trips);
    m_latestBefore = &before;
    std::vector<Tensor> values = before(std::move(arguments.carried));

    std::vector<Tensor> fromCore = m_stages.hasCore() ? runCore(values, results) : std::vector<Tensor>();
    for (int position = 0; position < countOf(values) && results.trips < trips; ++position) {
        if (!m_stages.isFixed(m_stages.handedOver()[position]))
            values[position] = values[position].sliced(0, 0, results.trips);
    }
    moveAll(fromCore, values);
    moveAll(arguments.sums, values);
    JitFunction& after = functionFor(m_after, m_device, m_stages, &Stages::after, results.trips);
    m_latestAfter = &after;
    results.stacked = after(std::move(values));

    const auto firstSum = results.stacked.begin() + countOf(m_trip.recurrence.stacked);
    std::move(firstSum, results.stacked.end(), std::back_inserter(results.sums));
    results.stacked.erase(firstSum, results.stacked.end());
    return results;
}

/// Gives the exported rows, and then the accumulated sums.
std::vector<Tensor> LoopPlan::runCore(const std::vector<Tensor>& handed, Results& results)
{
    std::vector<Tensor> inputs;
    for (const int position : m_stages.looping())
        inputs.push_back(results.carried[position]);
    for (const int id : m_stages.accumulated())
        inputs.push_back(Tensor::full(m_trip.trace[id].dtype, {}, 0).broadcastTo(m_trip.trace[id].sizes));
    LoopCore::Signature signature{{}, countOf(inputs), m_trip.recurrence.condition >= 0, m_trip.recurrence.isReversed};
    for (const Tensor& carried : inputs)
        signature.inputs.push_back({carried.layout().asPairs()});
    for (const int position : m_stages.coreInputs()) {
        LoopCore::Input input{inputs.emplace_back(handed[position]).layout().asPairs(),
                              !m_stages.isFixed(m_stages.handedOver()[position])};
        if (input.hasRows)
            input.layout.sizes.front() = 0;
        signature.inputs.push_back(std::move(input));
    }

    std::vector<DType> dtypes;
    for (Tensor& input : inputs) {
        dtypes.push_back(input.dtype());
        input = input.asPairs();
    }

    const int carriedCount = signature.carriedCount;
    if (!tryVariants(m_cores, [&](const std::unique_ptr<LoopCore>& core) { return core->signature() == signature; })) {
        const auto body = [&](prim::Trace& trace, const Stages::Exprs& given) {
            return coreOnPairs(m_stages, trace, given, dtypes);
        };
        rememberVariant(m_cores, std::make_unique<LoopCore>(std::move(signature), body, m_device));
    }
    std::vector<Tensor> outputs = m_cores.front()->run(std::move(inputs), results.trips);
    const std::vector<int> computed = m_stages.coreResults();
    for (int position = 0; position < countOf(outputs); ++position) {
        if (isComplex(m_trip.trace[computed[position]].dtype))
            outputs[position] = outputs[position].asComplex();
    }

    const int loopingCount = countOf(m_stages.looping());
    for (int index = 0; index < loopingCount; ++index)
        results.carried[m_stages.looping()[index]] = std::move(outputs[index]);
    std::rotate(outputs.begin() + loopingCount, outputs.begin() + carriedCount, outputs.end());
    outputs.erase(outputs.begin(), outputs.begin() + loopingCount);
    return outputs;
}

LoopPlan::Launches LoopPlan::latestLaunches() const
{
    const auto of = [](const JitFunction* function) {
        return function && function->latestPlan() ? function->latestPlan()->launches()
                                                  : std::vector<const Schedule::Launch*>();
    };
    Launches launches{of(m_latestBefore), {}, of(m_latestAfter)};
    if (!m_cores.empty()) {
        for (const Schedule::Launch& launch : m_cores.front()->launches())
            launches.everyTrip.push_back(&launch);
    }
    return launches;
}

} // namespace backstep
