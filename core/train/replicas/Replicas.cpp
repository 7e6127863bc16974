#include "core/train/replicas/Replicas.h"

#include "core/base/DeviceLost.h"
#include "core/base/Fault.h"
#include "core/base/OutOfMemory.h"

#include <algorithm>
#include <array>

namespace backstep {
namespace {

MapKernel kernelThatAdds(DType dtype, int termCount, std::int64_t rows, std::int64_t length, std::int64_t stride)
{
    Formula formula{{rows, length}, std::vector<Access>(termCount, {dtype, {stride, 1}}), {}};
    if (termCount == 0)
        formula.steps.push_back({Primitive::Constant, dtype});
    for (int term = 0; term < termCount; ++term) {
        const int loaded = countOf(formula.steps);
        formula.steps.push_back({Primitive::Input, dtype, {term, -1, -1}});
        if (term > 0)
            formula.steps.push_back({Primitive::Add, dtype, {loaded - 1, loaded, -1}});
    }
    const int last = countOf(formula.steps) - 1;
    return {std::move(formula), {{last, {dtype, {length, 1}}}}};
}

Tensor hostCopyOf(const Tensor& tensor)
{
    Tensor copy = Tensor::uninitialized(tensor.dtype(), tensor.sizes().vec());
    const Tensor source = tensor.contiguous();
    std::ranges::copy(source.bytes(), copy.writableBytes().begin());
    return copy;
}

} // namespace

Tensor elementsIn(const std::shared_ptr<Buffer>& buffer)
{
    return {Layout::rowMajor(buffer->dtype(), {buffer->count()}), buffer};
}

Replicas::Replicas(std::vector<std::shared_ptr<Device>> devices, Cluster* cluster)
    : m_devices(std::move(devices)), m_cluster(cluster && cluster->size() > 1 ? cluster : nullptr)
{
    std::vector<std::size_t> memories(totalCount());
    for (int local = 0; local < localCount(); ++local) {
        m_leaders.push_back(static_cast<int>(std::ranges::find(m_devices, m_devices[local]) - m_devices.begin()));
        memories[first() + local] = device(local).memoryBytes();
    }
    merge(std::as_writable_bytes(std::span(memories)));
    m_memoryBytes = std::ranges::min(memories);
}

std::string Replicas::nameOf(int replica) const
{
    if (!m_cluster)
        return localCount() == 1 ? "" : fmt::format("replica {}", replica);
    const std::string rank = fmt::format("rank {}", replica / localCount());
    return localCount() == 1 ? rank : fmt::format("{}, replica {}", rank, replica % localCount());
}

Replicas::Share Replicas::shareOf(int local, std::int64_t rows) const
{
    const std::int64_t replica = first() + local;
    const std::int64_t each = rows / totalCount();
    const std::int64_t rest = rows % totalCount();
    return {replica * each + std::min(replica, rest), each + (replica < rest ? 1 : 0)};
}

Replicas::Compiled Replicas::compile(int local, const Kernel& kernel, Precision precision) const
{
    if (std::unique_ptr<CompiledKernel> own = device(local).compile(kernel, precision))
        return {std::move(own), false, writtenCount(kernel)};
    return {device(local).host().compile(kernel, precision), true, writtenCount(kernel)};
}

/// Unless `isItsOwn`, the fault may be that of any replica on the same device.
template <typename Action>
void Replicas::noteFaultOf(int local, bool isItsOwn, Action action)
{
    try {
        action();
    } catch (const DeviceLost&) {
        throw;
    } catch (const OutOfMemory&) {
        throw;
    } catch (const Error& error) {
        const std::string where = isItsOwn    ? nameOf(first() + local)
                                  : m_cluster ? fmt::format("rank {}", m_cluster->rank())
                                              : "";
        const std::string fault = where.empty() ? error.what() : fmt::format("{}, in {}", error.what(), where);
        if (!m_cluster)
            throw Fault(Fault::Kind::Operand, fault);
        m_fault = m_fault.empty() ? fault : m_fault;
    }
}

void Replicas::launch(int local, const Compiled& compiled, std::span<const Binding> bindings)
{
    noteFaultOf(local, true, [&] {
        if (compiled.isForHost)
            launchOnHost(local, compiled, bindings);
        else
            compiled.kernel->launch(bindings);
    });
}

void Replicas::launchOnHost(int local, const Compiled& compiled, std::span<const Binding> bindings) const
{
    std::map<Buffer*, Tensor> copies;
    std::vector<Binding> onHost;
    for (const auto& [buffer, offset] : bindings) {
        const std::shared_ptr<Buffer> borrowed(std::shared_ptr<Buffer>(), buffer);
        Tensor& copy = copies[buffer];
        copy = copy.defined() ? copy : device(local).download(elementsIn(borrowed));
        onHost.push_back({copy.buffer().get(), copy.offset() + offset});
    }
    compiled.kernel->launch(onHost);
    for (const Binding& written : bindings.last(compiled.writtenCount))
        device(local).write(*written.buffer, *copies.at(written.buffer).buffer());
}

std::shared_ptr<Buffer> Replicas::added(int local, DType dtype, const std::vector<Binding>& terms, std::int64_t rows,
                                        std::int64_t length, std::int64_t stride)
{
    std::shared_ptr<Buffer> sum = device(local).allocate(dtype, rows * length);
    if (sum->count() == 0)
        return sum;
    // Shapes that depend on the data may never repeat.
    constexpr std::size_t mostKernels = 4096;
    if (m_sums.size() == mostKernels)
        m_sums.clear();
    Compiled& compiled =
        m_sums[{leaderOf(local), static_cast<std::int64_t>(dtype), std::ssize(terms), rows, length, stride}];
    if (!compiled.kernel)
        compiled = compile(local, kernelThatAdds(dtype, countOf(terms), rows, length, stride), Precision::Exact);
    std::vector<Binding> bindings = terms;
    bindings.push_back({sum.get()});
    launch(local, compiled, bindings);
    return sum;
}

/// Comes before every exchange, and has a fixed size. So ranks that have come apart find out, and neither wait for ever
/// nor add what does not belong together. Gives whether any rank `says` so.
bool Replicas::synchronize(Exchange exchange, std::size_t size, bool says, std::string_view context)
{
    if (!m_cluster)
        return says;
    const std::array<std::uint64_t, 3> place{static_cast<std::uint64_t>(exchange), size,
                                             static_cast<std::uint64_t>(m_tally.launches)};
    // A bit on which ranks differ ends up set both in a word and in its complement.
    std::array<std::uint64_t, 7> words{place[0], ~place[0], place[1], ~place[1], place[2], ~place[2], says ? 1U : 0U};
    m_cluster->merge(std::as_writable_bytes(std::span(words)));
    if (((words[0] & words[1]) | (words[2] & words[3]) | (words[4] & words[5])) != 0)
        throw std::runtime_error(!context.empty()
                                     ? std::string(context)
                                     : "the ranks no longer make the same step: one has run out of memory, "
                                       "has lost its device, or was given other files or options");
    return words.back() != 0;
}

void Replicas::checkFaults()
{
    for (int local = 0; local < localCount(); ++local) {
        if (leaderOf(local) == local)
            noteFaultOf(local, std::ranges::count(m_leaders, local) == 1, [&] { device(local).checkFaults(); });
    }
    const std::string own = std::exchange(m_fault, {});
    if (!synchronize(Exchange::Faults, 0, !own.empty()))
        return;
    constexpr std::size_t longestMessage = 512;
    std::string messages(longestMessage * m_cluster->size(), '\0');
    own.copy(&messages[longestMessage * m_cluster->rank()], longestMessage - 1);
    merge(std::as_writable_bytes(std::span(messages)));
    throw Fault(Fault::Kind::Operand, &messages[messages.find_first_not_of('\0')]);
}

bool Replicas::anyRank(bool says)
{
    return synchronize(Exchange::Vote, 0, says);
}

bool Replicas::areSameOnAllRanks(const NamedTensors& tensors)
{
    if (!m_cluster)
        return true;
    std::size_t hash = 0;
    for (const NamedTensor& named : tensors) {
        const Tensor tensor = device().download(named.tensor).contiguous();
        const std::span<const std::byte> bytes = tensor.bytes();
        hash = 31 * hash + std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }
    std::array<std::size_t, 2> words{hash, ~hash};
    merge(std::as_writable_bytes(std::span(words)));
    return (words[0] & words[1]) == 0;
}

void Replicas::merge(std::span<std::byte> bytes)
{
    synchronize(Exchange::Merge, bytes.size(), false);
    if (m_cluster)
        m_cluster->merge(bytes);
}

std::shared_ptr<Buffer> Replicas::summedOverRanks(std::shared_ptr<Buffer> own)
{
    if (!m_cluster)
        return own;
    const Tensor numbers = hostCopyOf(device().download(elementsIn(own)));
    synchronize(Exchange::Sum, own->bytes(), false);
    m_cluster->sum(*numbers.buffer());
    return device().upload(numbers).buffer();
}

Tensor Replicas::agreed(const Tensor& own)
{
    if (!m_cluster)
        return own;
    Tensor copy = m_cluster->rank() == 0 ? hostCopyOf(own) : Tensor::full(own.dtype(), own.sizes().vec(), 0);
    merge(copy.writableBytes());
    return copy;
}

void Replicas::requireSharedFailure(const Error& error)
{
    synchronize(Exchange::Failure, 0, false, error.what());
}

} // namespace backstep
