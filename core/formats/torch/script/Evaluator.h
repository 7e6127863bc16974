#pragma once

#include "core/formats/torch/script/Form.h"
#include "core/formats/torch/script/Library.h"
#include "core/formats/torch/script/ModuleCalls.h"

namespace backstep::script {

/// Runs TorchScript on symbols. What is known is folded, and the rest leaves nodes in the graph.
class Evaluator {
public:
    /// The path has ended in a `raise` node.
    struct Raised {};

    Evaluator(Graph& graph, Library& library);

    Graph& graph() const { return m_graph; }
    Heap& heap() { return m_heap; }
    Names& names() { return m_names; }
    Library& library() { return m_library; }
    const std::vector<ModuleCall>& moduleCalls() const { return m_moduleCalls; }

    /// Makes an input of the graph for what only the code reveals: an item of a dict, or a weight in printed IR.
    std::function<Symbol(const std::string& path, const Expression& type)> openInput;
    /// The dicts whose items are such inputs, with the type of the items.
    std::map<int, Expression> openDicts;
    /// What the code first read from each attribute, by the object's cell and the attribute's name.
    std::map<std::pair<int, std::string>, Symbol> firstReads;

    /// Missing arguments have their defaults.
    Symbol invoke(const Function& function, Symbols arguments);
    /// For an expression outside any function, such as a default.
    Symbol evaluateAlone(const Expression& expression);

private:
    using Variables = std::map<std::string, Symbol>;

    struct Frame {
        const SourceMap* origins = nullptr;
        Variables variables;
        /// The nearest line of the user's own among the callers.
        Place caller;
        std::string modulePath;
        int moduleDepth = 0;
    };

    /// What a path that fails or is abandoned goes back to.
    struct Bookmark {
        aten::Builder builder;
        std::size_t nodeCount = 0;
        int heapDepth = 0;
        Variables variables;
        bool isGradEnabled = true;
    };

    /// A variable, or else a cell, that a branch or a loop changes.
    struct Slot {
        std::string variable;
        int cell = -1;
        Form form;
        std::string doubt;
    };

    /// How a branch, or one trip of a loop, ended.
    struct Path {
        Block* block = nullptr;
        Variables variables;
        Layer layer;
        bool hasRaised = false;
    };

    /// A run-time bool that says something about the rank of a tensor.
    struct RankTest {
        ValueId tensor = -1;
        int rank = 0;
        bool holdsIfTrue = true;
    };

    class Loop;

    // Evaluator.cpp: statements and calls.
    void execute(const Statements& statements);
    void execute(const Statement& statement);
    void executeWith(const Statement& statement);
    void assign(const Expression& target, const Symbol& value);
    void nameAfterVariable(const Symbol& value, const std::string& name);
    Symbol invokeMethod(const Symbol& object, const std::string& name, Symbols arguments);
    Symbol invokeDefinition(const std::string& name, Symbols arguments);
    void moveTo(std::size_t offset);
    void moveTo(Block* block) { m_builder = m_builder.in(block); }
    /// "`add_` at model.py:12"
    std::string describeWrite(const std::string& operation) const;

    // Autocast.cpp
    bool isAutocast(const Symbol& manager) const;
    void executeUnderAutocast(const Symbol& manager, const Statements& body);
    std::optional<Symbol> applyAutocastQuery(const std::string& name, const Symbols& arguments) const;
    /// Under autocast, only the run knows the dtype of a float result.
    void forgetFloatTypes(Symbol& result) const;

    // Expressions.cpp
    Symbol evaluate(const Expression& expression);
    Symbols evaluateAll(ArrayRef<Expression> expressions);
    Symbol evaluateName(const std::string& name);
    Symbol evaluateGlobal(const std::string& name);
    Symbol evaluateCall(const Expression& call);
    std::optional<Symbol> evaluateTypedBuiltin(const Expression& call);
    Symbol printedTensor(const Expression& type, const Expression& content);
    Symbol attributeOf(const Symbol& object, const std::string& name);
    bool isInstance(const Symbol& value, const Expression& type);

    // Operators.cpp
    Symbol apply(aten::Invocation call);
    std::optional<Symbol> applyOwn(const std::string& name, const Symbols& arguments);
    std::optional<Symbol> testIdentity(const Symbol& left, const Symbol& right, bool wantsSame);
    std::optional<Symbol> knownItem(const Symbol& sequence, const Symbol& position);
    std::optional<Symbol> applyToMaybe(const aten::Invocation& call);
    Symbol applyAten(const aten::Invocation& call);
    Symbol applyOpaque(const aten::Invocation& call, const aten::Invocation& resolved, const std::string& reason);
    Symbol adoptResult(const aten::Invocation& resolved, aten::Outcome outcome);
    Symbol adoptView(const View& view, Symbol result);
    void writeTensor(int cell, Symbol value, const std::string& operation);
    /// For `x.data.mul_(2)`, which writes to x as under `no_grad`.
    void writeThroughDetach(int cell, const Symbol& value, const std::string& operation);
    Symbol detached(Symbol value);
    Symbols unpack(const Symbol& sequence, int count);
    void noteRankFacts(const aten::Invocation& resolved, const Symbol& result);

    // Dicts.cpp: dicts and the attributes of objects.
    Symbol applyToDict(const std::string& name, const Symbols& arguments);
    Symbol applyToEntry(const std::string& name, const Symbols& arguments);
    std::optional<Symbol> findEntry(int cell, const Symbol& key);
    /// Erases it if there is no `value`.
    void setEntry(int cell, const Symbol& key, const std::optional<Symbol>& value);

    // Branches.cpp
    Symbol truthOf(const Symbol& value);
    void branch(const Symbol& condition, const std::function<void()>& ifTrue, const std::function<void()>& ifFalse);
    void assume(ValueId condition, bool truth);
    void joinBranches(Node& node, std::array<Path, 2>& paths);
    Bookmark bookmark() const;
    /// Also destroys the nodes that the block has got since.
    void rollBack(const Bookmark& mark);
    /// Runs `action` in `block`, and leaves the state as it was.
    Path explore(Block* block, const std::function<void()>& action);
    /// Runs `action` in the state at the end of `path`.
    void revisit(Path& path, const std::function<void()>& action);
    /// Adds to `slots` what `path` has changed.
    void findSlots(const Path& path, std::vector<Slot>& slots) const;
    Symbol readSlot(const Slot& slot) const;
    std::vector<Value*> flattenSlots(const std::vector<Slot>& slots);
    void bindSlots(const std::vector<Slot>& slots, ArrayRef<Value*> values, Names::Strength strength,
                   const std::string& suffix = {});

    // Loops.cpp
    void executeLoop(const Statement& loop);
    /// False if that takes a decision of the run, or too many trips.
    bool unroll(const Statement& loop, const Symbol& limit);

    Graph& m_graph;
    Library& m_library;
    aten::Builder m_builder;
    Heap m_heap;
    Names m_names;
    std::vector<ModuleCall> m_moduleCalls;
    Frame m_outermost;
    Frame* m_frame = &m_outermost;
    Place m_place;
    int m_nesting = 0;
    bool m_isGradEnabled = true;
    /// The half type of the innermost `with torch.autocast`, if that is enabled.
    std::optional<DType> m_autocast;

    /// The tensor of each run-time `size()`, and of each `dim()`.
    std::map<ValueId, ValueId> m_shapes;
    std::map<ValueId, ValueId> m_ranks;
    std::map<ValueId, RankTest> m_rankTests;
    std::map<ValueId, ValueId> m_negations;
};

} // namespace backstep::script
