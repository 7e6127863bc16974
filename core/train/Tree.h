#pragma once

#include "core/jit/Device.h"

#include <functional>

namespace backstep {

/// Tensors in nested records. A key path, such as `cell.weight`, leads to each tensor and each record.
/// Copies are cheap, since tensors are shared.
class Tree {
public:
    enum class Kind : std::uint8_t { Tensor, Record };
    enum class Depth : std::uint8_t { Direct, Recursive };

    struct Filter {
        std::optional<Kind> kind;
        /// Also leaves out what lies under a part that is read-only.
        bool onlyWritable = false;
        /// Any of these; empty for all.
        std::vector<std::string> globs;
    };

    /// An empty record.
    Tree();
    /// Records that follow the dots in the names, so that each name is the key path of its tensor.
    static Tree fromKeyPaths(const NamedTensors& tensors);

    const Tensor& tensor() const { return m_tensor; }

    /// In pre-order, interior parts included.
    std::vector<std::string> keyPaths(Depth depth, const Filter& filter) const;
    /// They fail where the key path leads nowhere.
    const Tree& at(std::string_view keyPath) const;
    void setReadOnly(std::string_view keyPath, bool isReadOnly);
    /// The tensors that pass the filter, under the same key paths.
    Tree selected(Filter filter) const;

    /// In pre-order.
    std::vector<Tensor> tensors() const;
    NamedTensors named() const;
    /// The same tree with other tensors, of which there must be as many.
    Tree rebuilt(ArrayRef<Tensor> tensors) const;
    /// Takes the tensors from the host or from `source`.
    Tree copiedTo(Device& target, Device& source) const;
    /// Replaces the tensors. Fails, and changes nothing, if one is read-only.
    void assign(ArrayRef<Tensor> tensors);

private:
    struct Child;
    using Visitor = std::function<void(const std::string& keyPath, const Tree& part, bool isWritable)>;

    void visit(const std::string& keyPath, bool isWritable, Depth depth, const Visitor& visitor) const;
    void collect(std::vector<Tensor>& tensors) const;
    void refill(const Tensor*& next);
    void insert(std::string_view keyPath, const Tensor& tensor);

    Kind m_kind = Kind::Record;
    Tensor m_tensor;
    /// A tensor may have some too, as where a file has both `w` and `w.1`.
    std::vector<Child> m_children;
    bool m_isReadOnly = false;
};

struct Tree::Child {
    std::string key;
    Tree tree;
};

} // namespace backstep
