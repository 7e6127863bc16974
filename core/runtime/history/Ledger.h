#pragma once

#include "core/runtime/history/ChunkCopy.h"
#include "core/tensor/TensorList.h"

#include <unordered_map>

namespace backstep {

/// Counts the memory that a changing set of values holds, each shared buffer once.
class Ledger {
public:
    /// A buffer of fewer bytes than `leastShared` is counted for each holder, which spares looking it up.
    explicit Ledger(std::size_t leastShared = 0) : m_leastShared(leastShared) {}
    void add(const Datum& datum) { change(datum, 1); }
    void remove(const Datum& datum) { change(datum, -1); }
    void add(const ChunkCopy& copy) { change(copy, 1); }
    void remove(const ChunkCopy& copy) { change(copy, -1); }
    /// Memory that the run holds anyway costs nothing, now or later.
    void exempt(const Datum& datum);
    /// For what holds the values.
    void charge(std::int64_t bytes) { m_bytes += bytes; }

    std::size_t bytes() const { return static_cast<std::size_t>(m_bytes); }

private:
    void change(const Datum& datum, int holds);
    void change(const Tensor& tensor, int holds);
    void change(const TensorList::Chunk* chunk, int holds);
    void change(const ChunkCopy& copy, int holds);
    /// True on the first hold and on the last release.
    bool count(const void* shared, std::size_t bytes, int holds);

    std::size_t m_leastShared;
    std::unordered_map<const void*, std::int64_t> m_holds;
    /// Held, so that their addresses stay their own.
    std::unordered_map<const void*, Datum> m_exempt;
    std::int64_t m_bytes = 0;
};

} // namespace backstep
