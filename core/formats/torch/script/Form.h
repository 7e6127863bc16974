#pragma once

#include "core/formats/torch/script/Heap.h"

namespace backstep::script {

/// What several paths have in common in a variable or a cell, and so which Values an `if` or a `while` must carry
/// for it: one for each leaf that is not the same on all of them.
struct Form {
    enum class Kind : std::uint8_t {
        Undefined,
        /// None, a string, a function or a module, which no Value can hold.
        Fixed,
        /// `facts.text` says why.
        Lost,
        /// A number, a tensor, or a list at run time. `facts` is its Symbol without the Value.
        Leaf,
        /// A tuple, or what a container of known length holds. `facts` is its Symbol without the items.
        Items,
        /// A reference. The one part is the content.
        Container,
        /// Whether it is present, and the payload.
        Maybe,
    };

    Kind kind = Kind::Undefined;
    /// Set while every path has the very same.
    std::optional<Symbol> same;
    Symbol facts;
    std::vector<Form> parts;
    Origins origins;
    std::string doubt;
    Cell::Role role = Cell::Role::Data;

    /// On the heap's current path.
    static Form of(Heap& heap, const Symbol& symbol, int depth = 0);
    /// The narrowest that fits both.
    static Form unify(const Form& left, const Form& right);

    /// Appends the Values that stand for `symbol` on the current path.
    void flatten(Heap& heap, const Symbol& symbol, std::vector<Value*>& values) const;
    /// The reverse, with new cells. `next` hands out the Values, and is told where each is: "", ".0", ".1.0".
    Symbol rebuild(Heap& heap, const std::function<Value*(const std::string&)>& next,
                   const std::string& path = {}) const;
    /// The parts, at any depth, for which `rebuild` makes a cell.
    void collectCells(std::vector<Form*>& cells);

    bool operator==(const Form& other) const;
};

} // namespace backstep::script
