#include "core/train/ReplicaGroup.h"

namespace backstep {

ReplicaGroup::ReplicaGroup(std::shared_ptr<Replicas> replicas, const std::shared_ptr<const Program>& program,
                           const RunOptions& options, const NamedTensors& constants, std::vector<const Value*> fetched)
    : m_replicas(std::move(replicas)),
      m_device(m_replicas->totalCount() > 1 ? std::make_shared<DistributedDevice>(m_replicas) : nullptr),
      m_model(program, options, m_device ? m_device : m_replicas->firstDevice(), constants, std::move(fetched))
{
}

NamedTensors ReplicaGroup::splitByRows(NamedTensors batch) const
{
    for (NamedTensor& array : batch)
        array.tensor = m_device->uploadRows(array.tensor);
    return batch;
}

/// Each rank reads its own files. Weights are compared only at first, as different devices round their updates
/// differently.
void ReplicaGroup::requireSameOnAllRanks(const NamedTensors& weights, const NamedTensors& batch)
{
    m_beganAlike = m_beganAlike || m_replicas->areSameOnAllRanks(weights);
    if (!m_beganAlike)
        fail("the ranks begin with different weights: each needs the same model, and to resume the same checkpoint");
    if (!m_replicas->areSameOnAllRanks(batch))
        fail("the ranks have different batches: each needs all of the same data, and the same --seed");
}

Replica::Result ReplicaGroup::run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed)
{
    if (!m_device)
        return m_model.run(weights, batch, seed);
    requireSameOnAllRanks(weights, batch);
    try {
        Replica::Result result = m_model.run(weights, splitByRows(batch), seed);
        for (Tensor& gradient : result.gradients)
            gradient = m_device->collect(gradient);
        return result;
    } catch (const Error& error) {
        m_replicas->requireSharedFailure(error);
        throw;
    }
}

int ReplicaGroup::findBadReplica(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed)
{
    return m_device ? m_device->firstNonFiniteReplica([&] { run(weights, batch, seed); }) : 0;
}

std::optional<std::string> ReplicaGroup::describeUnsplitWork(const NamedTensors& weights, const NamedTensors& batch,
                                                             std::uint64_t seed)
{
    if (!m_device)
        return std::nullopt;
    const Replicas::Tally& tally = m_replicas->tally();
    const Replicas::Tally before = tally;
    try {
        run(weights, batch, seed);
    } catch (const Error&) {
        return std::nullopt; // The step itself will report it.
    }
    const Replicas::Tally after = tally;
    if (after.gathers == before.gathers)
        return std::nullopt;
    const Node* node =
        m_model.runUntil(weights, splitByRows(batch), seed, [&] { return tally.gathers > after.gathers; });
    return fmt::format(
        "{} is not split among the replicas, since it needs the rows of others: they are gathered there. "
        "Every replica repeats {:.0f}% of a step's work",
        node ? fmt::format("the node {} ({})", node->name(), node->op()) : "a part of the model",
        100 * (after.repeatedWork - before.repeatedWork) / (after.work - before.work));
}

} // namespace backstep
