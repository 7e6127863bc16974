#pragma once

#include "core/formats/torch/script/Symbols.h"

#include <deque>
#include <set>

namespace backstep::script {

/// The allocations that something may be. Two cells may be one object at run time only if theirs meet.
using Origins = std::set<int>;

/// How a tensor, or a list of them, follows from the tensor whose memory it shares.
struct View {
    int parent = -1;
    aten::Invocation call;
    /// Which part, if the call gives several and this is one.
    Symbol element;
    /// Of how many, where the program says so.
    int count = 0;
    /// It was taken under `no_grad`.
    bool isDetached = false;
};

struct Cell {
    enum class Role : std::uint8_t { Data, List, Dict, Object };

    Role role = Role::Data;
    /// Data: a Tensor or a TensorList, with its Value.
    /// List: a List of values and references, a NumberList, or a reference to a TensorList.
    /// Dict and Object: a List of pairs.
    Symbol content;
    /// Empty for a view.
    Origins origins;
    /// Why `content` cannot be trusted: there was a write to something that may or may not be this.
    std::string doubt;
    std::optional<View> view;
    /// What the parent held when `content` was taken from it.
    ValueId viewedValue = -1;

    /// The first variable that held it, or the key path of a module.
    std::string name;
    std::string className;
    bool isModule = false;
    /// Known to be row-major in PyTorch, so that it is known whether `reshape` copies.
    bool isDense = false;
    /// A buffer, which has no gradient to keep.
    bool isBuffer = false;
    /// A parameter or a buffer of a module.
    bool isState = false;
    /// The parameter or buffer that this is the `detach()` or the `data` of.
    int detachedState = -1;
};

/// The changes and findings of one path through the program.
struct Layer {
    std::map<int, Cell> cells;
    std::map<ValueId, int> ranks;
    std::map<ValueId, bool> truths;
};

/// Turns mutation into pure values. A write gives a cell a new Value; a view is taken again when its parent has
/// changed, and a write to it goes through to the parent. Where aliasing is possible but not certain, a write
/// casts doubt on the other cells, and reading one of those fails.
class Heap {
public:
    /// Whether the elements matter, or only the shape and the dtype.
    enum class Need : std::uint8_t { Elements, Shape };

    /// `builder` always says where new nodes go.
    explicit Heap(const aten::Builder& builder) : m_builder(builder), m_layers(1) {}

    const aten::Builder& builder() const { return m_builder; }
    /// For a cell or an origin. They rise, and are never reused.
    int newId() { return m_nextId++; }
    /// Counts work, and throws Exhausted after too much.
    void spend(std::size_t steps = 1);

    /// Gives a reference. The cell is its own origin too. A lasting one belongs to no path.
    Symbol add(Cell cell, bool isLasting = false);
    Symbol addList(Symbol content) { return add({.role = Cell::Role::List, .content = std::move(content)}); }
    Symbol addView(View view, Symbol content);
    const Cell* find(int id) const;
    const Cell& at(int id) const { return *find(id); }
    /// Without the consequences of a write.
    Cell& edit(int id);
    /// Null unless `symbol` refers to a container of that role.
    const Cell* container(const Symbol& symbol, Cell::Role role) const;

    /// Of a container. Fails if it is in doubt.
    const Symbol& contentOf(int id) const;
    /// What `symbol` is now, in ATen's terms. Tensors and lists keep their cells as tags.
    Symbol resolve(const Symbol& symbol, Need need = Need::Elements);
    /// The reverse: new cells, with these origins besides their own, for the tensors and lists that have no tag.
    Symbol adopt(Symbol value, const Origins& shared = {});
    /// The same, for what a list holds.
    Symbol adoptContent(Symbol list, const Origins& shared);

    /// The cell whose memory a view shares, or `id` itself.
    int baseOf(int id) const;
    std::string doubtOf(int id) const;
    /// Of all the tensors in a resolved value.
    Origins originsIn(const Symbol& value) const;

    /// Writes to any cell. `writer` words the doubt.
    void write(int id, Symbol content, const std::string& writer);
    /// For a change of shape in place, which the tensor's views do not follow.
    void doubtViewsOf(int id, const std::string& writer);

    Layer& top() { return m_layers.back(); }
    int depth() const { return countOf(m_layers); }
    void push(Layer layer = {}) { m_layers.push_back(std::move(layer)); }
    Layer pop();
    /// Makes a layer that was popped part of the current one.
    void absorb(Layer layer);
    /// `symbol`, given what is known on this path.
    Symbol settle(const Symbol& symbol) const;

private:
    Symbol current(int id);
    Symbol resolve(const Symbol& symbol, Need need, int depth);
    Symbol takeView(const View& view, Symbol parent) const;
    void castDoubt(int id, const std::string& writer);

    const aten::Builder& m_builder;
    std::deque<Layer> m_layers;
    /// The cells that have each origin, and the views of each cell. Those of abandoned paths stay listed.
    std::map<int, std::vector<int>> m_holders;
    std::map<int, std::vector<int>> m_views;
    int m_nextId = 0;
    std::size_t m_steps = 0;
};

} // namespace backstep::script
