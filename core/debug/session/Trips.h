#pragma once

#include "core/tensor/Layout.h"

#include <array>

namespace backstep {

/// A trip of each enclosing loop, outermost first. Every sample of a curve has one, so up to two need no allocation.
class Trips {
public:
    Trips() = default;
    Trips(const Dims& trips) : m_size(trips.size())
    {
        if (m_size <= m_few.size())
            std::ranges::copy(trips, m_few.begin());
        else
            m_many = trips;
    }
    Trips(std::initializer_list<std::int64_t> trips) : Trips(Dims(trips)) {}

    operator DimsRef() const { return {m_size <= m_few.size() ? m_few.data() : m_many.data(), m_size}; }
    Dims vec() const { return DimsRef(*this).vec(); }
    bool empty() const { return m_size == 0; }
    std::int64_t operator[](std::size_t depth) const { return DimsRef(*this)[depth]; }
    std::int64_t back() const { return (*this)[m_size - 1]; }

private:
    std::size_t m_size = 0;
    std::array<std::int64_t, 2> m_few{};
    Dims m_many;
};

} // namespace backstep
