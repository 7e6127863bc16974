#include "core/tensor/Chunks.h"

#include "core/tensor/Reach.h"

#include <numeric>

namespace backstep {
namespace {

constexpr std::int64_t elementsPerChunk = 4096;

/// As the deleter of a second pointer to a buffer, it goes wherever the buffer goes, and costs other buffers nothing.
struct ChunksHolder {
    std::shared_ptr<Buffer> buffer;
    Chunks chunks;

    void operator()(const Buffer* /*same*/) { buffer.reset(); }
};

/// The columns that a view reaches in a matrix with so many.
Chunks::Range columnsReached(std::int64_t columns, const Layout& view, std::int64_t offset)
{
    Dims strides = view.strides;
    std::ranges::replace_if(strides, [&](std::int64_t stride) { return stride % columns == 0; }, 0);
    const Reach reach = Reach::of(view.sizes, strides);
    const std::int64_t first = (offset + reach.first) % columns;
    return first >= 0 && first + reach.count <= columns ? Chunks::Range{first, first + reach.count}
                                                        : Chunks::Range{0, columns};
}

/// The columns of the matrix in which a view reaches the smallest share of a buffer.
std::int64_t columnsSuiting(std::int64_t count, const Layout& view, std::int64_t offset)
{
    const auto elementsReached = [&](std::int64_t columns) {
        return columnsReached(columns, view, offset).size() * (count / columns);
    };
    std::int64_t best = count;
    for (const std::int64_t stride : view.strides) {
        if (stride > 0 && count % stride == 0 && elementsReached(stride) < elementsReached(best))
            best = stride;
    }
    return best;
}

/// A tree over `columns` with new nodes above `written`, and elsewhere those of `old`, if there is one.
std::shared_ptr<Chunks::Node> renewed(const std::shared_ptr<Chunks::Node>& old, Chunks::Range columns,
                                      Chunks::Range written, std::int64_t width)
{
    if (old && (written.end <= columns.first || written.first >= columns.end))
        return old;
    auto node = std::make_shared<Chunks::Node>();
    node->columns = columns;
    if (columns.size() > width) {
        const std::int64_t middle = columns.first + (columns.size() + width - 1) / width / 2 * width;
        node->left = renewed(old ? old->left : old, {columns.first, middle}, written, width);
        node->right = renewed(old ? old->right : old, {middle, columns.end}, written, width);
    }
    return node;
}

/// The first or the last chunk that two different trees of one cut do not share.
const Chunks::Node* outermostChange(const Chunks::Node& node, const Chunks::Node& other, bool isFirst)
{
    if (!node.left)
        return &node;
    const bool goesLeft = isFirst ? node.left != other.left : node.right == other.right;
    return goesLeft ? outermostChange(*node.left, *other.left, isFirst)
                    : outermostChange(*node.right, *other.right, isFirst);
}

} // namespace

Chunks Chunks::uncut(std::int64_t count)
{
    Chunks chunks;
    chunks.m_width = count;
    chunks.m_root = renewed(nullptr, {0, count}, {0, count}, count);
    return chunks;
}

bool Chunks::isCutLike(const Chunks& other) const
{
    return m_root && other.m_root && m_rows == other.m_rows && m_width == other.m_width && columns() == other.columns();
}

Tensor Chunks::partOf(const Tensor& tensor, Range columns) const
{
    return {Layout{tensor.dtype(), {m_rows, columns.size()}, {this->columns(), 1}}, tensor.buffer(), columns.first};
}

std::optional<Chunks::Range> Chunks::changedSince(const Chunks& earlier) const
{
    if (!isCutLike(earlier))
        return std::nullopt;
    if (m_root == earlier.m_root)
        return Range();
    return Range{outermostChange(*m_root, *earlier.m_root, true)->columns.first,
                 outermostChange(*m_root, *earlier.m_root, false)->columns.end};
}

void Chunks::noteWrite(std::int64_t count, const Layout& written, std::int64_t offset)
{
    if (elementCount(written.sizes) == 0)
        return;
    if (m_root && 2 * columnsReached(columns(), written, offset).size() > columns())
        m_root.reset();
    const std::int64_t length = m_root ? columns() : columnsSuiting(count, written, offset);
    m_rows = count / length;
    m_width = std::max<std::int64_t>(1, elementsPerChunk / m_rows);
    m_root = renewed(m_root, {0, length}, columnsReached(length, written, offset), width());
}

std::shared_ptr<Buffer> withChunks(std::shared_ptr<Buffer> buffer, Chunks chunks)
{
    assert(buffer.use_count() == 1);
    Buffer* same = buffer.get();
    return {same, ChunksHolder{std::move(buffer), std::move(chunks)}};
}

Chunks* chunksOf(const std::shared_ptr<Buffer>& buffer)
{
    auto* holder = buffer && buffer->count() >= Chunks::leastCount ? std::get_deleter<ChunksHolder>(buffer) : nullptr;
    return holder ? &holder->chunks : nullptr;
}

bool fillsBuffer(const Tensor& tensor)
{
    if (tensor.offset() != 0 || tensor.count() * partCount(tensor.dtype()) != tensor.buffer()->count())
        return false;
    if (tensor.layout().isRowMajor())
        return true;
    Dims order(tensor.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](std::int64_t axis) { return tensor.strides()[axis]; });
    return tensor.layout().permuted(order).isRowMajor();
}

bool isLargeAndWhole(const Tensor& tensor)
{
    return tensor.hasData() && tensor.count() >= Chunks::leastCount && !isComplex(tensor.dtype()) &&
           fillsBuffer(tensor);
}

Chunks BufferStates::of(const Tensor& tensor)
{
    if (const Chunks* chunks = chunksOf(tensor.buffer()))
        return chunks->root() ? *chunks : Chunks::uncut(tensor.count());
    if (m_unwritten.size() > 2 * m_sizeAfterSweep) {
        std::erase_if(m_unwritten, [](const auto& entry) { return entry.first.expired(); });
        m_sizeAfterSweep = m_unwritten.size();
    }
    return m_unwritten.try_emplace(tensor.buffer(), Chunks::uncut(tensor.count())).first->second;
}

} // namespace backstep
