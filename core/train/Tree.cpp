#include "core/train/Tree.h"

#include "core/base/Error.h"
#include "core/base/Glob.h"

namespace backstep {

Tree::Tree() = default;
Tree::Tree(Tensor tensor) : m_kind(Kind::Tensor), m_tensor(std::move(tensor)) {}
Tree::Tree(double number) : m_kind(Kind::Number), m_number(number) {}

Tree Tree::record(std::vector<Child> fields)
{
    Tree tree;
    tree.m_children = std::move(fields);
    return tree;
}

Tree Tree::array(std::vector<Tree> elements)
{
    Tree tree;
    tree.m_kind = Kind::Array;
    for (Tree& element : elements)
        tree.m_children.push_back({std::to_string(tree.m_children.size()), std::move(element)});
    return tree;
}

Tree Tree::dictionary(std::vector<Child> entries)
{
    std::ranges::sort(entries, {}, &Child::key);
    Tree tree = record(std::move(entries));
    tree.m_kind = Kind::Dictionary;
    return tree;
}

Tree Tree::optional(std::optional<Tree> value)
{
    Tree tree;
    tree.m_kind = Kind::Optional;
    if (value)
        tree.m_children.push_back({{}, std::move(*value)});
    return tree;
}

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

std::string Tree::keyPathOf(const std::string& parent, const Child& child) const
{
    if (m_kind == Kind::Array)
        return fmt::format("{}[{}]", parent, child.key);
    if (m_kind == Kind::Optional)
        return parent + "?";
    return parent.empty() ? child.key : parent + "." + child.key;
}

void Tree::visit(const std::string& keyPath, bool isWritable, Depth depth, const Visitor& visitor) const
{
    for (const Child& child : m_children) {
        const std::string path = keyPathOf(keyPath, child);
        const bool isChildWritable = isWritable && !child.tree.m_isReadOnly;
        visitor(path, child.tree, isChildWritable);
        // What is named after a tensor is no part of it.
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
            if (const std::string longer = tree.keyPathOf(path, *child); keyPath.starts_with(longer))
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

std::vector<DType> Tree::dtypes() const
{
    std::vector<DType> all;
    std::ranges::transform(tensors(), std::back_inserter(all), &Tensor::dtype);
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

Tree Tree::arrayOf(const Tree& element, ArrayRef<Tensor> tensors)
{
    const auto hasVariableLength = [](const Tree& part) { return part.m_kind >= Kind::Array; };
    bool isVariable = hasVariableLength(element);
    element.visit({}, true, Depth::Recursive,
                  [&](const std::string&, const Tree& part, bool) { isVariable |= hasVariableLength(part); });
    if (isVariable)
        fail("a number of tensors does not say how long the parts of each element are");
    const std::size_t each = element.tensors().size();
    if (each == 0 || tensors.size() % each != 0)
        fail("{} tensors do not make whole elements of {}", tensors.size(), each);
    std::vector<Tree> elements;
    for (std::size_t first = 0; first < tensors.size(); first += each)
        elements.push_back(element.rebuilt(tensors.slice(first, each)));
    return array(std::move(elements));
}

Tree Tree::copiedTo(Device& target, Device& source) const
{
    std::vector<Tensor> copies = tensors();
    for (Tensor& tensor : copies)
        tensor = target.upload(&target == &source ? tensor : source.download(tensor));
    return rebuilt(copies);
}

void Tree::moveTo(Device& target, Device& source)
{
    assign(copiedTo(target, source).tensors());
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
