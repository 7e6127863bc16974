#include "core/formats/torch/exported/Samples.h"

namespace backstep::exported {
namespace {

using torch::Pickled;

/// In the order of PyTorch's `tree_leaves`.
std::vector<const Pickled*> sampleLeaves(const Pickled& root)
{
    // A pickle may contain itself.
    constexpr int mostVisits = 1 << 16;
    std::vector<const Pickled*> leaves;
    std::vector<const Pickled*> pending{&root};
    for (int visits = 0; !pending.empty(); ++visits) {
        const Pickled* item = pending.back();
        pending.pop_back();
        if (visits + pending.size() > mostVisits)
            return {};
        if (item->kind == Pickled::Kind::List || item->kind == Pickled::Kind::Tuple ||
            item->kind == Pickled::Kind::Dict)
            pending.insert(pending.end(), item->items.rbegin(), item->items.rend());
        else
            leaves.push_back(item);
    }
    return leaves;
}

Tensor tensorOfSample(const Pickled& sample)
{
    switch (sample.kind) {
    case Pickled::Kind::Tensor: return sample.tensor.contiguous();
    case Pickled::Kind::Bool: return Tensor::scalar(sample.integer != 0);
    case Pickled::Kind::Int: return Tensor::scalar(sample.integer);
    case Pickled::Kind::Float: return Tensor::scalar(sample.real);
    default: return {};
    }
}

} // namespace

void addSamples(ExportedProgram& program, const Bytes& bytes)
{
    if (bytes.size() == 0)
        return;
    std::optional<torch::Pickle> pickle;
    try {
        pickle.emplace(torch::Archive(bytes).readPickle("data"));
    } catch (const torch::UnknownGlobal&) {
        return;
    }
    const std::vector<const Pickled*> leaves = sampleLeaves(pickle->root());
    if (std::ranges::count(program.roles, InputRole::Kind::User, &InputRole::kind) != std::ssize(leaves))
        return;
    auto next = leaves.begin();
    for (InputRole& role : program.roles) {
        if (role.kind == InputRole::Kind::User)
            role.tensor = tensorOfSample(**next++);
    }
}

} // namespace backstep::exported
