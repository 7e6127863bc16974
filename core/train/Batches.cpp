#include "core/train/Batches.h"

#include "core/base/Error.h"
#include "core/formats/arrays/GivenValue.h"
#include "core/project/Training.h"
#include "core/train/Data.h"

#include <numeric>
#include <random>

namespace backstep {
namespace {

/// The batch size that a model was exported with, if it has one.
std::optional<std::int64_t> fixedRowCount(const Type& type)
{
    return type.shape && !type.shape->empty() ? type.shape->front().size : std::nullopt;
}

} // namespace

std::uint64_t derivedSeed(std::uint64_t seed, std::uint64_t stream, std::uint64_t position)
{
    std::seed_seq mixer{seed & 0xFFFFFFFFU, seed >> 32U, stream, position & 0xFFFFFFFFU, position >> 32U};
    std::array<std::uint32_t, 2> words{};
    mixer.generate(words.begin(), words.end());
    // A project and --seed hold 63 bits.
    return std::uint64_t{words[0]} << 31U ^ words[1];
}

Batches::Batches(const NamedTensors& data, const Graph& graph, Options options, std::vector<std::string>& notices)
    : m_options(options)
{
    for (const auto& [name, array] : data) {
        const Value* input = graph.findValue(name);
        if (!input || input->node() != graph.root()->paramNode() || input->isParameter()) {
            notices.push_back(fmt::format("the data's array {} is no input, and is not used; the inputs are {}", name,
                                          listOfInputs(graph)));
            continue;
        }
        if (array.rank() == 0 || array.sizes().front() == 0)
            fail("the data's array {} has no rows; --input gives a value that is the same on every step", name);
        Type type = input->type();
        if (fixedRowCount(type))
            type.shape->front() = {};
        const GivenValue fitted = fitArray(array, name, type);
        notices.insert(notices.end(), fitted.notices.begin(), fitted.notices.end());
        const NamedTensor first = m_arrays.empty() ? NamedTensor{name, array} : m_arrays.front();
        if (array.sizes().front() != first.tensor.sizes().front())
            fail("the data's array {} has {} rows, but {} has {}", name, array.sizes().front(), first.name,
                 first.tensor.sizes().front());
        m_arrays.push_back({name, fitted.tensor.contiguous()});
    }
    if (data.empty())
        return;
    if (m_arrays.empty())
        fail("no array of the data is named after an input; the inputs are {}", listOfInputs(graph));
    divide(graph, notices);
}

void Batches::divide(const Graph& graph, std::vector<std::string>& notices)
{
    // An export may have turned the number of rows into constants, as in a mean, so any other would be computed
    // wrongly.
    const Value* fixed = nullptr;
    m_size = m_options.size.value_or(TrainingOptions::usualBatchSize);
    for (const NamedTensor& array : m_arrays) {
        const Value* input = graph.findValue(array.name);
        const std::optional<std::int64_t> declared = fixedRowCount(input->type());
        if (declared && fixed && declared != m_size)
            fail("the model takes {} rows of {} and {} of {}, so they cannot be cut into the same batches", m_size,
                 fixed->name(), *declared, input->name());
        if (declared) {
            fixed = input;
            m_size = *declared;
        }
    }
    m_order.resize(m_arrays.front().tensor.sizes().front());
    if (fixed && m_options.size.value_or(m_size) != m_size)
        fail("the model takes exactly {} rows at a time, since {} is {}, so the batch size cannot be {}. For another, "
             "export "
             "it with a dynamic batch size",
             m_size, fixed->name(), fixed->type().toString(), *m_options.size);
    if (fixed && (m_size == 0 || m_size > std::ssize(m_order)))
        fail("the model takes exactly {} rows at a time, since {} is {}, but the data has {}", m_size, fixed->name(),
             fixed->type().toString(), m_order.size());
    if (fixed && !m_options.size)
        notices.push_back(fmt::format("the batch size is {}, as the model declares for {}", m_size, fixed->name()));

    const std::int64_t rest = std::ssize(m_order) % m_size;
    m_stepsPerEpoch = std::ssize(m_order) / m_size;
    if (rest > 0 && fixed)
        notices.push_back(
            fmt::format("the model takes {} rows at a time, so each epoch leaves out its last {}", m_size, rest));
    else if (rest > 0)
        ++m_stepsPerEpoch;
}

Dims Batches::rowsOf(std::int64_t step)
{
    if (const std::int64_t epoch = step / m_stepsPerEpoch; epoch != std::exchange(m_epoch, epoch)) {
        std::iota(m_order.begin(), m_order.end(), 0);
        // Written out, as std::shuffle may differ between libraries, and a checkpoint must resume anywhere.
        std::mt19937_64 random(derivedSeed(m_options.seed, 0, epoch));
        for (std::size_t left = m_order.size(); m_options.shuffles && left > 1; --left)
            std::swap(m_order[left - 1], m_order[random() % left]);
    }
    const std::int64_t first = step % m_stepsPerEpoch * m_size;
    return DimsRef(m_order).slice(first, std::min(m_size, std::ssize(m_order) - first)).vec();
}

NamedTensors Batches::take(DimsRef rows) const
{
    NamedTensors batch;
    for (const auto& [name, array] : m_arrays) {
        Dims sizes = array.sizes().vec();
        const std::size_t rowBytes = array.bytes().size() / std::exchange(sizes.front(), std::ssize(rows));
        Tensor part = Tensor::uninitialized(array.dtype(), sizes);
        const std::byte* source = array.bytes().data();
        std::byte* target = part.writableBytes().data();
        for (const std::int64_t row : rows)
            target = std::copy_n(source + row * rowBytes, rowBytes, target);
        batch.push_back({name, std::move(part)});
    }
    return batch;
}

} // namespace backstep
