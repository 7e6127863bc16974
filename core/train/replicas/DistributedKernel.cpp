#include "core/train/replicas/DistributedKernel.h"

#include "core/jit/JitFunction.h"
#include "core/train/replicas/Division.h"
#include "core/train/replicas/IndependentMaps.h"

#include <algorithm>

namespace backstep {
namespace {

class DividedKernel : public CompiledKernel {
public:
    DividedKernel(std::shared_ptr<Replicas> replicas, Kernel kernel, Precision precision,
                  std::shared_ptr<const WriteObserver> observer)
        : m_replicas(std::move(replicas)),
          m_kernel(std::move(kernel)),
          m_space(m_kernel),
          m_precision(precision),
          m_observer(std::move(observer))
    {
    }

    void launch(std::span<const Binding> bindings) override
    {
        const Variant& variant = variantFor(divide(m_space, bindings));
        const Division& division = variant.division;
        const std::vector<DistributedBuffer::Parts> parts = provide(division, bindings);
        Replicas::Tally& tally = m_replicas->tally();
        ++tally.launches;
        tally.work += m_space.work;
        tally.repeatedWork += division.axis ? 0 : m_space.work;

        std::vector<Binding> own(bindings.size());
        for (int local = 0; local < m_replicas->localCount(); ++local) {
            if (!variant.kernels[local].kernel)
                continue;
            const Replicas::Share share = m_replicas->shareOf(local, division.rows);
            for (int position = 0; position < countOf(bindings); ++position) {
                const bool isWhole = division.distributions[position].kind == Distribution::Kind::Whole;
                const int holder = isWhole ? m_replicas->leaderOf(local) : local;
                own[position] = {parts[position].empty() ? bindings[position].buffer : parts[position][holder].get(),
                                 division.localOffset(m_space, position, bindings[position].offset, share)};
            }
            m_replicas->launch(local, variant.kernels[local], own);
            if (*m_observer && (local == 0 || !division.isRepeated()))
                show(division, local, parts, own);
        }
    }

private:
    struct Variant {
        Division division;
        /// By local replica. Empty where it has nothing to do.
        std::vector<Replicas::Compiled> kernels;
    };

    const Variant& variantFor(Division division)
    {
        if (const Variant* known =
                tryVariants(m_variants, [&](const Variant& one) { return one.division == division; }))
            return *known;
        std::vector<Replicas::Compiled> kernels;
        kernels.reserve(m_replicas->localCount());
        for (int local = 0; local < m_replicas->localCount(); ++local)
            kernels.push_back(compileFor(division, local));
        rememberVariant(m_variants, {std::move(division), std::move(kernels)});
        return m_variants.front();
    }

    Replicas::Compiled compileFor(const Division& division, int local) const
    {
        if (division.isRepeated() && m_replicas->leaderOf(local) != local)
            return {};
        if (!division.axis)
            return m_replicas->compile(local, m_kernel, m_precision);
        const Replicas::Share share = m_replicas->shareOf(local, division.rows);
        // A replica with no rows still has a term of a sum to write: zeros.
        const bool writesTerm = m_space.axes[*division.axis] == IndexSpace::Axis::Summed && !m_space.keepsOldElements;
        if (share.count == 0 && !writesTerm)
            return {};
        return m_replicas->compile(
            local, partOfKernel(m_kernel, division.localSpace(m_space, share), division.partOf(share)), m_precision);
    }

    /// By binding. Empty for one that all replicas read on the host.
    std::vector<DistributedBuffer::Parts> provide(const Division& division, std::span<const Binding> bindings) const
    {
        for (const Binding& written : bindings.subspan(m_space.firstWritten))
            static_cast<DistributedBuffer*>(written.buffer)->unshare();
        std::vector<DistributedBuffer::Parts> parts(bindings.size());
        for (int position = 0; position < countOf(bindings); ++position) {
            const Distribution& wanted = division.distributions[position];
            Buffer* given = bindings[position].buffer;
            if (given->isOnHost()) {
                const std::shared_ptr<Buffer> borrowed(std::shared_ptr<Buffer>(), given);
                if (wanted.kind != Distribution::Kind::Whole)
                    parts[position] = DistributedBuffer(m_replicas, borrowed).read(wanted);
                continue;
            }
            auto& buffer = static_cast<DistributedBuffer&>(*given);
            const bool overwritesAll = m_space.overwritesAll(position, buffer.count());
            m_replicas->tally().gathers += !overwritesAll && buffer.needsGather(wanted) ? 1 : 0;
            parts[position] =
                position < m_space.firstWritten ? buffer.read(wanted) : buffer.write(wanted, overwritesAll);
        }
        return parts;
    }

    void show(const Division& division, int local, const std::vector<DistributedBuffer::Parts>& parts,
              const std::vector<Binding>& own) const
    {
        const IndexSpace space = division.localSpace(m_space, m_replicas->shareOf(local, division.rows));
        for (int position = space.firstWritten; position < countOf(own); ++position) {
            Layout layout{space.accesses[position].dtype, space.sizes, space.accesses[position].strides};
            for (int axis = 0; axis < layout.rank(); ++axis)
                layout.sizes[axis] = layout.strides[axis] == 0 ? 1 : layout.sizes[axis];
            (*m_observer)(division.isRepeated() ? -1 : local,
                          {std::move(layout), parts[position][local], own[position].offset});
        }
    }

    std::shared_ptr<Replicas> m_replicas;
    Kernel m_kernel;
    IndexSpace m_space;
    Precision m_precision;
    std::shared_ptr<const WriteObserver> m_observer;
    std::vector<Variant> m_variants;
};

/// A map whose independent parts are divided one by one.
class MapInParts : public CompiledKernel {
public:
    struct Part {
        std::unique_ptr<CompiledKernel> kernel;
        std::vector<int> bindings;
        int writtenCount = 0;
    };

    MapInParts(std::unique_ptr<CompiledKernel> whole, std::vector<Part> parts)
        : m_whole(std::move(whole)), m_parts(std::move(parts))
    {
    }

    void launch(std::span<const Binding> bindings) override
    {
        if (overwritesALaterPartsInput(bindings)) {
            m_whole->launch(bindings);
            return;
        }
        std::vector<Binding> own;
        for (const Part& part : m_parts) {
            own.resize(part.bindings.size());
            std::ranges::transform(part.bindings, own.begin(), [&](int position) { return bindings[position]; });
            part.kernel->launch(own);
        }
    }

private:
    /// A map may write exactly where it reads, and nowhere else that it reads.
    bool overwritesALaterPartsInput(std::span<const Binding> bindings) const
    {
        std::vector<Binding> written;
        for (const Part& part : m_parts) {
            for (const int position : part.bindings) {
                const auto isThere = [&](const Binding& other) {
                    return other.buffer == bindings[position].buffer && other.offset == bindings[position].offset;
                };
                if (std::ranges::any_of(written, isThere))
                    return true;
            }
            for (const int position : std::span(part.bindings).last(part.writtenCount))
                written.push_back(bindings[position]);
        }
        return false;
    }

    std::unique_ptr<CompiledKernel> m_whole;
    std::vector<Part> m_parts;
};

/// A fused kernel in two launches, since the head's result may have to be summed over the replicas between them.
class HeadThenTail : public CompiledKernel {
public:
    HeadThenTail(const FusedKernel& kernel, std::unique_ptr<CompiledKernel> head, std::unique_ptr<CompiledKernel> tail)
        : m_head(std::move(head)),
          m_tail(std::move(tail)),
          m_fedInput(kernel.fedInput),
          m_otherInputCount(kernel.tail.formula.inputs.size() - 1),
          m_outputCount(kernel.tail.outputs.size())
    {
    }

    void launch(std::span<const Binding> bindings) override
    {
        const std::span<const Binding> outputs = bindings.last(m_outputCount);
        const Binding result = bindings[bindings.size() - m_outputCount - 1];
        const std::span<const Binding> inputs = bindings.first(bindings.size() - m_outputCount - 1);
        const auto tailInputs = inputs.last(m_otherInputCount);
        const auto headInputs = inputs.first(inputs.size() - m_otherInputCount);

        std::vector<Binding> own(headInputs.begin(), headInputs.end());
        own.push_back(result);
        m_head->launch(own);
        own.assign(tailInputs.begin(), tailInputs.end());
        own.insert(own.begin() + m_fedInput, result);
        own.insert(own.end(), outputs.begin(), outputs.end());
        m_tail->launch(own);
    }

private:
    std::unique_ptr<CompiledKernel> m_head;
    std::unique_ptr<CompiledKernel> m_tail;
    int m_fedInput;
    std::size_t m_otherInputCount;
    std::size_t m_outputCount;
};

} // namespace

std::unique_ptr<CompiledKernel> distributeKernel(const std::shared_ptr<Replicas>& replicas, const Kernel& kernel,
                                                 Precision precision,
                                                 const std::shared_ptr<const WriteObserver>& observer)
{
    const auto divided = [&](const Kernel& one) {
        return std::make_unique<DividedKernel>(replicas, one, precision, observer);
    };
    if (const auto* fused = std::get_if<FusedKernel>(&kernel)) {
        const Kernel head = std::visit([](const auto& kind) { return Kernel(kind); }, fused->head);
        return std::make_unique<HeadThenTail>(*fused, divided(head),
                                              distributeKernel(replicas, fused->tail, precision, observer));
    }
    const auto* map = std::get_if<MapKernel>(&kernel);
    const std::vector<MapPart> independent = map ? independentPartsOf(*map) : std::vector<MapPart>();
    if (independent.size() < 2)
        return divided(kernel);
    std::vector<MapInParts::Part> parts;
    parts.reserve(independent.size());
    for (const MapPart& part : independent)
        parts.push_back({divided(part.kernel), part.bindings, countOf(part.kernel.outputs)});
    return std::make_unique<MapInParts>(divided(kernel), std::move(parts));
}

} // namespace backstep
