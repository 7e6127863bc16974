#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <stdexcept>
#include <vector>

namespace backstep {

/// A borrowed, read-only list. Editing or destroying its owner invalidates it.
/// Slices, `at`, `front` and `back` throw std::out_of_range; indexing is not checked.
template <typename T>
class ArrayRef {
public:
    using value_type = T;

    ArrayRef() = default;
    ArrayRef(const T* data, std::size_t size) : m_items(data, size) {}
    ArrayRef(const std::vector<T>& owner) : m_items(owner) {}
    ArrayRef(std::initializer_list<T> owner) : m_items(std::data(owner), owner.size()) {}

    auto begin() const { return m_items.begin(); }
    auto end() const { return m_items.end(); }
    std::size_t size() const { return m_items.size(); }
    bool empty() const { return m_items.empty(); }
    const T* data() const { return m_items.data(); }

    const T& operator[](std::size_t index) const { return m_items[index]; }
    const T& at(std::size_t index) const { return slice(index, 1)[0]; }
    const T& front() const { return at(0); }
    const T& back() const { return at(size() - 1); }

    /// `count` elements from `first` on.
    ArrayRef slice(std::size_t first, std::size_t count) const
    {
        if (first > size() || count > size() - first)
            throw std::out_of_range("slice beyond the end of a list");
        return {data() + first, count};
    }
    ArrayRef slice(std::size_t first) const { return slice(first, size() - first); }

    bool equals(ArrayRef other) const { return std::ranges::equal(m_items, other.m_items); }
    std::vector<T> vec() const { return {begin(), end()}; }

    friend bool operator==(ArrayRef left, ArrayRef right) { return left.equals(right); }

private:
    std::span<const T> m_items;
};

} // namespace backstep
