#include "core/runtime/history/Ledger.h"

namespace backstep {
namespace {

/// The object around the elements, the allocator's headers, and an entry here.
constexpr std::size_t overhead = 144;

} // namespace

void Ledger::exempt(const Datum& datum)
{
    const void* shared = nullptr;
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        shared = tensor->buffer().get();
    else if (const auto* list = std::get_if<TensorList>(&datum))
        shared = list->root();
    if (!shared || !m_exempt.try_emplace(shared, datum).second)
        return;
    const std::int64_t before = m_bytes;
    add(datum);
    m_bytes = before;
}

bool Ledger::count(const void* shared, std::size_t bytes, int holds)
{
    const auto entry = m_holds.try_emplace(shared, 0).first;
    entry->second += holds;
    const bool crosses = entry->second == (holds > 0 ? 1 : 0);
    if (entry->second == 0)
        m_holds.erase(entry);
    if (crosses)
        m_bytes += holds * static_cast<std::int64_t>(bytes + overhead);
    return crosses;
}

void Ledger::change(const Datum& datum, int holds)
{
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        change(*tensor, holds);
    else if (const auto* list = std::get_if<TensorList>(&datum))
        change(list->root(), holds);
}

void Ledger::change(const Tensor& tensor, int holds)
{
    if (!tensor.hasData())
        return;
    const std::size_t bytes = tensor.buffer()->bytes();
    if (bytes < m_leastShared)
        m_bytes += holds * static_cast<std::int64_t>(bytes + overhead);
    else
        count(tensor.buffer().get(), bytes, holds);
}

void Ledger::change(const TensorList::Chunk* chunk, int holds)
{
    if (!chunk)
        return;
    const std::size_t bytes =
        chunk->elements.size() * sizeof(Tensor) + chunk->children.size() * sizeof(chunk->children[0]);
    if (!count(chunk, bytes, holds))
        return;
    for (const Tensor& element : chunk->elements)
        change(element, holds);
    for (const auto& child : chunk->children)
        change(child.get(), holds);
}

void Ledger::change(const ChunkCopy& copy, int holds)
{
    const std::size_t bytes = sizeof(Chunks::Node) + (copy.elements ? copy.elements->bytes() : 0);
    if (count(&copy, bytes, holds) && copy.left) {
        change(*copy.left, holds);
        change(*copy.right, holds);
    }
}

} // namespace backstep
