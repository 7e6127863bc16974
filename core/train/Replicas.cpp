#include "core/train/Replicas.h"

#include "core/base/Error.h"

namespace backstep {
namespace {

/// Of the scale and the terms.
std::vector<prim::Expr> scaledSum(prim::Trace& /*trace*/, const std::vector<prim::Expr>& x)
{
    prim::Expr total = x[1];
    for (std::size_t term = 2; term < x.size(); ++term)
        total = total + x[term];
    return {total * x[0]};
}

} // namespace

Replicas::Replicas(std::vector<std::shared_ptr<Device>> devices, Cluster* cluster)
    : m_devices(std::move(devices)), m_cluster(cluster)
{
}

std::string Replicas::nameOf(int replica) const
{
    if (!m_cluster)
        return localCount() == 1 ? "" : fmt::format("replica {}", replica);
    const std::string rank = fmt::format("rank {}", replica / localCount());
    return localCount() == 1 ? rank : fmt::format("{}, replica {}", rank, replica % localCount());
}

void Replicas::crossReplicaSum(std::vector<Tree>& trees, double scale, std::span<double> extras)
{
    Device& home = *device();
    std::vector<std::vector<Tensor>> terms;
    for (int local = 0; local < localCount(); ++local) {
        terms.push_back(trees.at(local).copiedTo(home, *device(local)).tensors());
        if (trees[local].dtypes() != trees.front().dtypes())
            fail("replica {} has other tensors than the first", local);
    }
    std::vector<Tensor> totals = terms.front();
    for (std::size_t index = 0; index < totals.size(); ++index) {
        if (m_sums.size() == index)
            m_sums.emplace_back(home, scaledSum);
        if (!isFloat(totals[index].dtype()))
            continue;
        std::vector<Tensor> arguments{Tensor::full(totals[index].dtype(), {}, scale)};
        for (const std::vector<Tensor>& ofReplica : terms)
            arguments.push_back(ofReplica[index]);
        totals[index] = m_sums[index](std::move(arguments)).front();
    }
    if (m_cluster)
        sumOverRanks(totals, extras);

    const Tree result = trees.front().rebuilt(totals);
    for (int local = 0; local < localCount(); ++local) {
        std::vector<Tensor> tensors = result.copiedTo(*device(local), home).tensors();
        const std::vector<Tensor> own = trees[local].tensors();
        for (std::size_t index = 0; index < tensors.size(); ++index)
            tensors[index] = isFloat(own[index].dtype()) ? tensors[index] : own[index];
        trees[local].assign(tensors);
    }
}

void Replicas::sumOverRanks(std::vector<Tensor>& tensors, std::span<double> extras)
{
    std::vector<double> numbers(extras.begin(), extras.end());
    for (const Tensor& tensor : tensors) {
        if (isFloat(tensor.dtype()))
            std::ranges::copy(device()->download(tensor).toDoubles(), std::back_inserter(numbers));
    }
    m_cluster->sum(numbers);
    std::copy_n(numbers.begin(), extras.size(), extras.begin());
    std::size_t first = extras.size();
    for (Tensor& tensor : tensors) {
        if (!isFloat(tensor.dtype()))
            continue;
        const auto count = static_cast<std::size_t>(tensor.count());
        tensor = device()->upload(
            Tensor::fromDoubles(tensor.dtype(), tensor.sizes().vec(), ArrayRef<double>(numbers).slice(first, count)));
        first += count;
    }
}

} // namespace backstep
