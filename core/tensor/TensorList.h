#pragma once

#include "core/tensor/Tensor.h"

#include <functional>
#include <variant>

namespace backstep {

/// A list of tensors with value semantics. Copies share structure, so copying, appending and setting
/// cost about the same at any length. An element may be undefined, as in the gradient of a list.
class TensorList {
public:
    static constexpr int fanOutBits = 4;
    static constexpr std::size_t fanOut = std::size_t{1} << fanOutBits;

    /// A node of the tree that holds the elements: a leaf has `elements`, any other has `children`.
    struct Chunk {
        std::vector<Tensor> elements;
        std::vector<std::shared_ptr<Chunk>> children;
    };

    std::int64_t size() const { return m_size; }
    const Tensor& operator[](std::int64_t index) const;
    std::int64_t definedCount() const { return m_definedCount; }
    /// In order, at the cost of the defined elements alone.
    void forEachDefined(const std::function<void(std::int64_t, const Tensor&)>& visit) const;

    void set(std::int64_t index, Tensor element);
    /// Leaves the element undefined.
    Tensor take(std::int64_t index);
    void append(Tensor element);
    /// Costs the elements after `index`.
    void insert(std::int64_t index, Tensor element);
    Tensor erase(std::int64_t index);

    /// As long, with every element undefined.
    static TensorList undefined(std::int64_t size);

    /// For those who count shared memory. May be null.
    const Chunk* root() const { return m_root.get(); }

private:
    Tensor& writable(std::int64_t index);
    void resize(std::int64_t size);

    std::shared_ptr<Chunk> m_root;
    std::int64_t m_size = 0;
    std::int64_t m_definedCount = 0;
    /// Of the root, which covers indices of `m_shift + fanOutBits` bits.
    int m_shift = 0;
};

/// What a wire carries: nothing yet, a tensor or a list.
using Datum = std::variant<std::monostate, Tensor, TensorList>;

} // namespace backstep
