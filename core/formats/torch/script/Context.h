#pragma once

#include "core/formats/torch/script/Library.h"
#include "core/formats/torch/script/Names.h"
#include "core/formats/torch/script/RankFacts.h"

namespace backstep::script {

/// Thrown when the path that is being evaluated has ended in a `raise` node.
struct Raised {};

/// Gives a variable another value until the end of the scope.
template <typename T>
class Temporarily {
public:
    Temporarily(T& target, T value) : m_target(target), m_before(std::exchange(target, std::move(value))) {}
    Temporarily(const Temporarily&) = delete;
    ~Temporarily() { m_target = std::move(m_before); }

private:
    T& m_target;
    T m_before;
};

using Variables = std::map<std::string, Symbol>;

/// One call of a function.
struct Frame {
    const SourceMap* origins = nullptr;
    Variables variables;
    /// The nearest line of the user's own among the callers.
    Place caller;
    std::string modulePath;
    int moduleDepth = 0;
};

/// The state of an evaluation: where it stands in the program and in the graph, and what it knows.
struct Context {
    Graph& graph;
    Library& library;
    aten::Builder builder{graph.root()};
    Heap heap{builder};
    Names names;
    RankFacts ranks;
    Frame outermost;
    Frame* frame = &outermost;
    Place place;
    bool isGradEnabled = true;
    /// The half type of the innermost `with torch.autocast`, if that is enabled.
    std::optional<DType> autocast;

    /// Makes an input of the graph for what only the code reveals: an item of a dict, or a weight in printed IR.
    std::function<Symbol(const std::string& path, const Expression& type)> openInput;
    /// The dicts whose items are such inputs, with the type of the items.
    std::map<int, Expression> openDicts;
    /// What the code first read from each attribute, by the object's cell and the attribute's name.
    std::map<std::pair<int, std::string>, Symbol> firstReads;

    /// New nodes get the source line of this offset into the current function's code.
    void moveTo(std::size_t offset);
    void moveTo(Block* block) { builder = builder.in(block); }
    /// "`add_` at model.py:12"
    std::string describeWrite(const std::string& operation) const;
    /// Asks for a name on behalf of the code that is being evaluated.
    void wishName(const Value* value, const std::string& name, Names::Strength strength)
    {
        names.wish(value, name, strength, frame->moduleDepth);
    }
};

} // namespace backstep::script
