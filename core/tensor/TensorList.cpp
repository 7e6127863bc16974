#include "core/tensor/TensorList.h"

#include <utility>

namespace backstep {
namespace {

std::size_t digitOf(std::int64_t index, int shift)
{
    return (static_cast<std::size_t>(index) >> shift) % TensorList::fanOut;
}

void visitDefined(const TensorList::Chunk* chunk, std::int64_t prefix,
                  const std::function<void(std::int64_t, const Tensor&)>& visit)
{
    if (!chunk)
        return;
    std::int64_t index = prefix << TensorList::fanOutBits;
    for (const auto& child : chunk->children)
        visitDefined(child.get(), index++, visit);
    for (const Tensor& element : chunk->elements) {
        if (element.defined())
            visit(index, element);
        ++index;
    }
}

} // namespace

void TensorList::forEachDefined(const std::function<void(std::int64_t, const Tensor&)>& visit) const
{
    visitDefined(m_root.get(), 0, visit);
}

const Tensor& TensorList::operator[](std::int64_t index) const
{
    assert(index >= 0 && index < m_size);
    static const Tensor absent;
    const Chunk* chunk = m_root.get();
    for (int shift = m_shift; chunk && shift > 0; shift -= fanOutBits)
        chunk = chunk->children[digitOf(index, shift)].get();
    return chunk ? chunk->elements[digitOf(index, 0)] : absent;
}

Tensor& TensorList::writable(std::int64_t index)
{
    assert(index >= 0 && index < m_size);
    std::shared_ptr<Chunk>* link = &m_root;
    for (int shift = m_shift;; shift -= fanOutBits) {
        if (!*link)
            *link = std::make_shared<Chunk>();
        else if (link->use_count() > 1)
            *link = std::make_shared<Chunk>(**link);
        Chunk& chunk = **link;
        if (shift == 0) {
            chunk.elements.resize(fanOut);
            return chunk.elements[digitOf(index, 0)];
        }
        chunk.children.resize(fanOut);
        link = &chunk.children[digitOf(index, shift)];
    }
}

void TensorList::resize(std::int64_t size)
{
    m_size = size;
    while (m_size > std::int64_t{1} << (m_shift + fanOutBits)) {
        m_shift += fanOutBits;
        if (m_root) {
            auto parent = std::make_shared<Chunk>();
            parent->children.resize(fanOut);
            parent->children[0] = std::move(m_root);
            m_root = std::move(parent);
        }
    }
}

void TensorList::set(std::int64_t index, Tensor element)
{
    Tensor& held = writable(index);
    m_definedCount += (element.defined() ? 1 : 0) - (held.defined() ? 1 : 0);
    held = std::move(element);
}

Tensor TensorList::take(std::int64_t index)
{
    if (!(*this)[index].defined())
        return {};
    --m_definedCount;
    return std::exchange(writable(index), {});
}

void TensorList::append(Tensor element)
{
    insert(m_size, std::move(element));
}

void TensorList::insert(std::int64_t index, Tensor element)
{
    resize(m_size + 1);
    for (std::int64_t later = m_size - 1; later > index; --later)
        set(later, take(later - 1));
    set(index, std::move(element));
}

Tensor TensorList::erase(std::int64_t index)
{
    Tensor erased = take(index);
    for (std::int64_t later = index + 1; later < m_size; ++later)
        set(later - 1, take(later));
    --m_size;
    return erased;
}

TensorList TensorList::undefined(std::int64_t size)
{
    TensorList list;
    list.resize(size);
    return list;
}

} // namespace backstep
