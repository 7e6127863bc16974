#include "core/train/Tree.h"

#include "core/base/Error.h"
#include "core/base/Glob.h"

namespace backstep {

Tree::Tree() = default;

Tree Tree::fromKeyPaths(const NamedTensors& tensors)
{
    Tree tree;
    for (const auto& [name, tensor] : tensors)
        tree.insert(name, tensor);
    return tree;
}

void Tree::insert(std::string_view keyPath, const Tensor& tensor)
{
    // A key is never empty, so a dot at either end belongs to one.
    std::size_t dot = keyPath.find('.', 1);
    dot = dot + 1 == keyPath.size() ? std::string_view::npos : dot;
    const std::string_view key = keyPath.substr(0, dot);
    const auto known = std::ranges::find(m_children.rbegin(), m_children.rend(), key, &Child::key);
    Tree& child = (known != m_children.rend() ? *known : m_children.emplace_back(Child{std::string(key), {}})).tree;
    if (dot != std::string_view::npos) {
        child.insert(keyPath.substr(dot + 1), tensor);
        return;
    }
    child.m_kind = Kind::Tensor;
    child.m_tensor = tensor;
}

void Tree::visit(const std::string& keyPath, bool isWritable, Depth depth, const Visitor& visitor) const
{
    for (const Child& child : m_children) {
        const std::string path = keyPath.empty() ? child.key : keyPath + '.' + child.key;
        const bool isChildWritable = isWritable && !child.tree.m_isReadOnly;
        visitor(path, child.tree, isChildWritable);
        // Freezing the tensor `w` does not freeze another that is called `w.1`.
        if (depth == Depth::Recursive)
            child.tree.visit(path, child.tree.m_kind == Kind::Tensor ? isWritable : isChildWritable, depth, visitor);
    }
}

std::vector<std::string> Tree::keyPaths(Depth depth, const Filter& filter) const
{
    std::vector<std::string> paths;
    visit({}, !m_isReadOnly, depth, [&](const std::string& path, const Tree& part, bool isWritable) {
        const auto matches = [&](const std::string& glob) { return matchesGlob(path, glob); };
        if (filter.kind.value_or(part.m_kind) == part.m_kind && (isWritable || !filter.onlyWritable) &&
            (filter.globs.empty() || std::ranges::any_of(filter.globs, matches)))
            paths.push_back(path);
    });
    return paths;
}

const Tree& Tree::at(std::string_view keyPath) const
{
    const std::function<const Tree*(const Tree&, const std::string&)> find = [&](const Tree& tree,
                                                                                 const std::string& path) {
        const Tree* found = !path.empty() && path == keyPath ? &tree : nullptr;
        for (auto child = tree.m_children.begin(); !found && child != tree.m_children.end(); ++child) {
            if (const std::string longer = path.empty() ? child->key : path + '.' + child->key;
                keyPath.starts_with(longer))
                found = find(child->tree, longer);
        }
        return found;
    };
    const Tree* found = find(*this, {});
    if (!found)
        fail("there is nothing at the key path {}", keyPath);
    return *found;
}

void Tree::setReadOnly(std::string_view keyPath, bool isReadOnly)
{
    const_cast<Tree&>(at(keyPath)).m_isReadOnly = isReadOnly;
}

Tree Tree::selected(Filter filter) const
{
    filter.kind = Kind::Tensor;
    NamedTensors chosen;
    for (const std::string& path : keyPaths(Depth::Recursive, filter))
        chosen.push_back({path, at(path).m_tensor});
    return fromKeyPaths(chosen);
}

void Tree::collect(std::vector<Tensor>& tensors) const
{
    if (m_kind == Kind::Tensor)
        tensors.push_back(m_tensor);
    for (const Child& child : m_children)
        child.tree.collect(tensors);
}

std::vector<Tensor> Tree::tensors() const
{
    std::vector<Tensor> all;
    collect(all);
    return all;
}

NamedTensors Tree::named() const
{
    NamedTensors all;
    visit({}, true, Depth::Recursive, [&](const std::string& path, const Tree& part, bool) {
        if (part.m_kind == Kind::Tensor)
            all.push_back({path, part.m_tensor});
    });
    return all;
}

void Tree::refill(const Tensor*& next)
{
    if (m_kind == Kind::Tensor)
        m_tensor = *next++;
    for (Child& child : m_children)
        child.tree.refill(next);
}

Tree Tree::rebuilt(ArrayRef<Tensor> tensors) const
{
    if (const std::size_t count = this->tensors().size(); count != tensors.size())
        fail("a tree of {} tensors cannot be rebuilt from {}", count, tensors.size());
    Tree copy = *this;
    const Tensor* next = tensors.data();
    copy.refill(next);
    return copy;
}

Tree Tree::copiedTo(Device& target, Device& source) const
{
    std::vector<Tensor> copies = tensors();
    for (Tensor& tensor : copies)
        tensor = target.upload(&target == &source ? tensor : source.download(tensor));
    return rebuilt(copies);
}

void Tree::assign(ArrayRef<Tensor> tensors)
{
    visit({}, !m_isReadOnly, Depth::Recursive, [](const std::string& path, const Tree& part, bool isWritable) {
        if (part.m_kind == Kind::Tensor && !isWritable)
            fail("{} is read-only", path);
    });
    *this = rebuilt(tensors);
}

} // namespace backstep
