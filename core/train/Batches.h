#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// Cuts arrays along their first axis. Which rows a step gets follows from the seed and its number alone.
class Batches {
public:
    struct Options {
        /// By default the one that the model declares. Where it declares one, another is refused.
        std::optional<std::int64_t> size;
        bool shuffles = false;
        std::uint64_t seed = 0;
    };

    /// Converts each array to the type of the input of its name. With no arrays, an epoch is one empty batch.
    Batches(const NamedTensors& data, const Graph& graph, Options options, std::vector<std::string>& notices);

    const NamedTensors& arrays() const { return m_arrays; }
    std::int64_t size() const { return m_size; }
    bool hasData() const { return !m_arrays.empty(); }
    bool has(std::string_view name) const { return findTensor(m_arrays, name) != nullptr; }
    std::int64_t stepsPerEpoch() const { return m_stepsPerEpoch; }
    /// The last batch of an epoch may be short.
    Dims rowsOf(std::int64_t step);
    NamedTensors take(DimsRef rows) const;

private:
    void divide(const Graph& graph, std::vector<std::string>& notices);

    NamedTensors m_arrays;
    Options m_options;
    std::int64_t m_size = 1;
    std::int64_t m_stepsPerEpoch = 1;
    /// Of the rows, in the epoch `m_epoch`.
    Dims m_order;
    std::int64_t m_epoch = -1;
};

/// Unrelated for any two streams or positions.
std::uint64_t derivedSeed(std::uint64_t seed, std::uint64_t stream, std::uint64_t position);

} // namespace backstep
