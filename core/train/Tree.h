#pragma once

#include "core/jit/Device.h"

#include <functional>

namespace backstep {

/// Tensors and numbers in nested records, arrays, dictionaries and optionals. A key path leads to each:
/// `cell.weight`, `replicas[1]`, `bias?`. Copies are cheap, since tensors are shared.
class Tree {
public:
    enum class Kind : std::uint8_t { Tensor, Number, Record, Array, Dictionary, Optional };
    enum class Depth : std::uint8_t { Direct, Recursive };

    struct Child;

    struct Filter {
        std::optional<Kind> kind;
        /// Also leaves out what lies under a part that is read-only.
        bool onlyWritable = false;
        /// Any of these; empty for all.
        std::vector<std::string> globs;
    };

    /// An empty record.
    Tree();
    Tree(Tensor tensor);
    Tree(double number);
    static Tree record(std::vector<Child> fields);
    static Tree array(std::vector<Tree> elements);
    /// Its keys are sorted.
    static Tree dictionary(std::vector<Child> entries);
    static Tree optional(std::optional<Tree> value);
    /// Records that follow the dots in the names, so that each name is the key path of its tensor.
    static Tree fromKeyPaths(const NamedTensors& tensors);

    Kind kind() const { return m_kind; }
    const Tensor& tensor() const { return m_tensor; }
    double number() const { return m_number; }
    const std::vector<Child>& children() const { return m_children; }

    /// In pre-order, interior parts included.
    std::vector<std::string> keyPaths(Depth depth, const Filter& filter) const;
    /// They fail where the key path leads nowhere.
    const Tree& at(std::string_view keyPath) const;
    void setReadOnly(std::string_view keyPath, bool isReadOnly);
    /// The tensors that pass the filter, under the same key paths.
    Tree selected(Filter filter) const;

    /// In pre-order.
    std::vector<Tensor> tensors() const;
    std::vector<DType> dtypes() const;
    NamedTensors named() const;
    /// The same tree with other tensors, of which there must be as many.
    Tree rebuilt(ArrayRef<Tensor> tensors) const;
    /// An array of as many trees like `element` as the tensors make. Fails on a remainder, and on an element that
    /// has a part of variable length.
    static Tree arrayOf(const Tree& element, ArrayRef<Tensor> tensors);

    /// Both take the tensors from the host or from `source`. Moving fails on one that is read-only.
    void moveTo(Device& target, Device& source);
    Tree copiedTo(Device& target, Device& source) const;
    /// Replaces the tensors. Fails, and changes nothing, if one is read-only.
    void assign(ArrayRef<Tensor> tensors);

private:
    using Visitor = std::function<void(const std::string& keyPath, const Tree& part, bool isWritable)>;

    void visit(const std::string& keyPath, bool isWritable, Depth depth, const Visitor& visitor) const;
    std::string keyPathOf(const std::string& parent, const Child& child) const;
    void collect(std::vector<Tensor>& tensors) const;
    void refill(const Tensor*& next);
    void insert(std::string_view keyPath, const Tensor& tensor);

    Kind m_kind = Kind::Record;
    Tensor m_tensor;
    double m_number = 0;
    /// A tensor may have some too, as where a file has both `w` and `w.1`.
    std::vector<Child> m_children;
    bool m_isReadOnly = false;
};

struct Tree::Child {
    std::string key;
    Tree tree;
};

} // namespace backstep
