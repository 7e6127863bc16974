#include "core/train/replicas/DistributedDevice.h"

#include "core/train/replicas/DistributedBuffer.h"

#include <algorithm>
#include <limits>

namespace backstep {
namespace {

/// Launches the steps one by one, since any of them may need a sum over the replicas.
class DistributedLoop : public CompiledLoop {
public:
    DistributedLoop(std::shared_ptr<Replicas> replicas, const LoopKernel& loop, Device& device)
        : m_replicas(std::move(replicas)), m_condition(loop.condition)
    {
        for (const auto& [kernel, operands] : loop.steps)
            m_steps.push_back({device.compile(kernel, Precision::Fast), operands});
    }

    std::int64_t launch(std::span<const Binding> bindings, std::int64_t trips) override
    {
        std::int64_t trip = 0;
        const auto bindingOf = [&](const LoopKernel::Operand& operand) {
            return Binding{bindings[operand.binding].buffer, bindings[operand.binding].offset + operand.offsetOn(trip)};
        };
        std::vector<Binding> own;
        for (bool goesOn = true; goesOn; ++trip) {
            for (const auto& [kernel, operands] : m_steps) {
                own.resize(operands.size());
                std::ranges::transform(operands, own.begin(), bindingOf);
                kernel->launch(own);
            }
            goesOn = trip + 1 < trips && (!m_condition || holds(bindingOf(*m_condition)));
        }
        return trip;
    }

private:
    struct Step {
        std::unique_ptr<CompiledKernel> kernel;
        std::vector<LoopKernel::Operand> operands;
    };

    bool holds(const Binding& condition) const
    {
        const Tensor flag(Layout::rowMajor(DType::Bool, {}),
                          static_cast<DistributedBuffer*>(condition.buffer)->read({}).front(), condition.offset);
        return m_replicas->agreed(m_replicas->device().download(flag)).item() != 0;
    }

    std::shared_ptr<Replicas> m_replicas;
    std::vector<Step> m_steps;
    std::optional<LoopKernel::Operand> m_condition;
};

/// The launches that first wrote a NaN and an Inf, counted from 1.
struct FirstNonFinite {
    std::int64_t nan = 0;
    std::int64_t inf = 0;

    /// A mask is often -Inf on purpose, so any NaN comes before it.
    auto order() const
    {
        constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
        return std::pair(nan > 0 ? nan : never, inf > 0 ? inf : never);
    }
};

} // namespace

Tensor DistributedDevice::uploadRows(const Tensor& batch)
{
    if (batch.sizes().front() < 2 || batch.count() == 0)
        return batch;
    return {Layout::rowMajor(batch.dtype(), batch.sizes().vec()),
            std::make_shared<DistributedBuffer>(m_replicas, batch.contiguous())};
}

Tensor DistributedDevice::collect(const Tensor& tensor)
{
    auto* buffer = dynamic_cast<DistributedBuffer*>(tensor.buffer().get());
    return buffer ? Tensor(tensor.sharedLayout(), buffer->read({}).front(), tensor.offset()) : tensor;
}

int DistributedDevice::firstNonFiniteReplica(const std::function<void()>& run)
{
    // The first entry is for what the replicas share, as rank 0 sees it.
    std::vector<FirstNonFinite> found(1 + m_replicas->totalCount());
    *m_observer = [&](int local, const Tensor& written) {
        if (!isFloat(written.dtype()) || (local < 0 && m_replicas->first() > 0))
            return;
        Device& device = m_replicas->device(std::max(local, 0));
        device.summarize(written);
        const Summary summary = device.takeSummaries().back();
        FirstNonFinite& first = found[local < 0 ? 0 : 1 + m_replicas->first() + local];
        first.nan = first.nan == 0 && summary.nanCount > 0 ? m_replicas->tally().launches : first.nan;
        first.inf = first.inf == 0 && summary.infCount > 0 ? m_replicas->tally().launches : first.inf;
    };
    try {
        run();
    } catch (...) {
        *m_observer = nullptr;
        throw;
    }
    *m_observer = nullptr;
    m_replicas->merge(std::as_writable_bytes(std::span(found)));
    return static_cast<int>(std::ranges::min_element(found, {}, &FirstNonFinite::order) - found.begin()) - 1;
}

std::shared_ptr<Buffer> DistributedDevice::allocate(DType dtype, std::int64_t count)
{
    return std::make_shared<DistributedBuffer>(m_replicas, dtype, count);
}

Tensor DistributedDevice::upload(const Tensor& tensor)
{
    if (dynamic_cast<const DistributedBuffer*>(tensor.buffer().get()))
        return tensor;
    const Tensor first = m_replicas->device().upload(tensor);
    return {first.sharedLayout(), std::make_shared<DistributedBuffer>(m_replicas, first.buffer()), first.offset()};
}

Tensor DistributedDevice::download(const Tensor& tensor)
{
    return tensor.isOnHost() ? tensor : m_replicas->agreed(m_replicas->device().download(collect(tensor)));
}

void DistributedDevice::write(Buffer& target, const Buffer& source)
{
    auto& buffer = static_cast<DistributedBuffer&>(target);
    buffer.unshare();
    const DistributedBuffer::Parts& parts = buffer.write({}, source.count() == target.count());
    for (int local = 0; local < countOf(parts); ++local) {
        if (parts[local])
            m_replicas->device(local).write(*parts[local], source);
    }
}

std::unique_ptr<CompiledKernel> DistributedDevice::compile(const Kernel& kernel, Precision precision)
{
    return distributeKernel(m_replicas, kernel, precision, m_observer);
}

std::unique_ptr<CompiledLoop> DistributedDevice::compileLoop(const LoopKernel& loop)
{
    return std::make_unique<DistributedLoop>(m_replicas, loop, *this);
}

void DistributedDevice::finish()
{
    for (int local = 0; local < m_replicas->localCount(); ++local)
        m_replicas->device(local).finish();
}

} // namespace backstep
