#include "core/train/replicas/DistributedBuffer.h"

#include <algorithm>

namespace backstep {

DistributedBuffer::DistributedBuffer(std::shared_ptr<Replicas> replicas, DType dtype, std::int64_t count)
    : Buffer(dtype, count, nullptr), m_replicas(std::move(replicas))
{
}

DistributedBuffer::DistributedBuffer(std::shared_ptr<Replicas> replicas, const std::shared_ptr<Buffer>& source)
    : DistributedBuffer(std::move(replicas), source->dtype(), source->count())
{
    m_whole = copiedToAll(source);
}

DistributedBuffer::DistributedBuffer(std::shared_ptr<Replicas> replicas, const Tensor& batch)
    : DistributedBuffer(std::move(replicas), batch.dtype(), batch.count())
{
    const std::int64_t rows = batch.sizes().front();
    m_split = {count() / rows, rows};
    const std::size_t rowBytes = bytes() / rows;
    for (int local = 0; local < m_replicas->localCount(); ++local) {
        const Replicas::Share share = m_replicas->shareOf(local, rows);
        Tensor own = Tensor::uninitialized(dtype(), {share.count * m_split.stride});
        std::ranges::copy(batch.bytes().subspan(share.first * rowBytes, share.count * rowBytes),
                          own.writableBytes().begin());
        m_rows.push_back(m_replicas->device(local).upload(own).buffer());
    }
}

DistributedBuffer::Parts& DistributedBuffer::partsOf(Distribution::Kind kind)
{
    return kind == Distribution::Kind::Whole ? m_whole : kind == Distribution::Kind::Rows ? m_rows : m_terms;
}

bool DistributedBuffer::has(const Distribution& wanted)
{
    return !partsOf(wanted.kind).empty() && (wanted.kind != Distribution::Kind::Rows || wanted.split == m_split);
}

bool DistributedBuffer::needsGather(const Distribution& wanted) const
{
    return split() && m_whole.empty() && (wanted.kind != Distribution::Kind::Rows || wanted.split != m_split);
}

const DistributedBuffer::Parts& DistributedBuffer::read(const Distribution& wanted)
{
    Parts& parts = partsOf(wanted.kind);
    if (has(wanted))
        return parts;
    if (m_whole.empty() && m_rows.empty() && m_terms.empty())
        parts = allocated(wanted);
    else if (wanted.kind == Distribution::Kind::Whole)
        parts = copiedToAll(m_rows.empty() ? summed() : gathered());
    else
        parts = wanted.kind == Distribution::Kind::Rows ? cutIntoRows(wanted.split) : asTerms();
    if (wanted.kind == Distribution::Kind::Rows)
        m_split = wanted.split;
    return parts;
}

void DistributedBuffer::unshare()
{
    for (Parts* parts : {&m_whole, &m_rows, &m_terms}) {
        for (int local = 0; local < countOf(*parts); ++local) {
            if (std::shared_ptr<Buffer>& part = (*parts)[local]; part.use_count() > 1)
                part = m_replicas->added(local, dtype(), {{part.get()}}, 1, part->count(), 0);
        }
    }
}

const DistributedBuffer::Parts& DistributedBuffer::write(const Distribution& wanted, bool overwritesAll)
{
    if (overwritesAll && !has(wanted))
        m_whole = m_rows = m_terms = {};
    const Parts& written = read(wanted);
    for (Parts* parts : {&m_whole, &m_rows, &m_terms}) {
        if (parts != &written)
            parts->clear();
    }
    return written;
}

DistributedBuffer::Parts DistributedBuffer::allocated(const Distribution& wanted) const
{
    Parts parts(m_replicas->localCount());
    for (int local = 0; local < countOf(parts); ++local) {
        std::int64_t length = count();
        if (wanted.kind == Distribution::Kind::Rows)
            length = count() / wanted.split.rows * m_replicas->shareOf(local, wanted.split.rows).count;
        if (wanted.kind != Distribution::Kind::Whole || m_replicas->leaderOf(local) == local)
            parts[local] = m_replicas->device(local).allocate(dtype(), length);
    }
    return parts;
}

DistributedBuffer::Parts DistributedBuffer::copiedToAll(const std::shared_ptr<Buffer>& source) const
{
    Parts parts(m_replicas->localCount());
    Tensor elements = elementsIn(source);
    for (int local = 0; local < countOf(parts); ++local) {
        if (m_replicas->leaderOf(local) != local)
            continue;
        if (local > 0)
            elements = m_replicas->device().download(elements);
        parts[local] = m_replicas->device(local).upload(elements).buffer();
    }
    return parts;
}

std::shared_ptr<Buffer> DistributedBuffer::gathered() const
{
    Tensor all = Tensor::full(dtype(), {count()}, 0);
    const std::span<std::byte> target = all.writableBytes();
    const std::size_t rowBytes = m_split.stride * elementSize(dtype());
    for (int local = 0; local < countOf(m_rows); ++local) {
        const Replicas::Share share = m_replicas->shareOf(local, m_split.rows);
        const Tensor own = m_replicas->device(local).download(elementsIn(m_rows[local]));
        for (std::int64_t period = 0; period < count() / m_split.period(); ++period)
            std::ranges::copy(own.bytes().subspan(period * share.count * rowBytes, share.count * rowBytes),
                              target.subspan((period * m_split.rows + share.first) * rowBytes).begin());
    }
    m_replicas->merge(target);
    return all.buffer();
}

/// In the order of the replicas, so that the bits are the same on every run.
std::shared_ptr<Buffer> DistributedBuffer::summed() const
{
    std::shared_ptr<Buffer> total = m_terms.front();
    for (int local = 1; local < countOf(m_terms); ++local) {
        Tensor term = elementsIn(m_terms[local]);
        if (m_replicas->leaderOf(local) != 0)
            term = m_replicas->device().upload(m_replicas->device(local).download(term));
        total = m_replicas->added(0, dtype(), {{total.get()}, {term.buffer().get()}}, 1, count(), 0);
    }
    return m_replicas->summedOverRanks(std::move(total));
}

DistributedBuffer::Parts DistributedBuffer::cutIntoRows(RowSplit split)
{
    const Parts& whole = read({});
    Parts parts;
    for (int local = 0; local < m_replicas->localCount(); ++local) {
        const Replicas::Share share = m_replicas->shareOf(local, split.rows);
        const Binding own{whole[m_replicas->leaderOf(local)].get(), share.first * split.stride};
        parts.push_back(m_replicas->added(local, dtype(), {own}, count() / split.period(), share.count * split.stride,
                                          split.period()));
    }
    return parts;
}

/// The first replica of all has the elements, and the others zeros.
DistributedBuffer::Parts DistributedBuffer::asTerms()
{
    const Parts& whole = read({});
    Parts parts;
    for (int local = 0; local < m_replicas->localCount(); ++local) {
        std::vector<Binding> own;
        if (m_replicas->first() + local == 0)
            own.push_back({whole.front().get()});
        parts.push_back(m_replicas->added(local, dtype(), own, 1, count(), 0));
    }
    return parts;
}

} // namespace backstep
