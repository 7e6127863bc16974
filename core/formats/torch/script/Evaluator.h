#pragma once

#include "core/formats/torch/script/Context.h"
#include "core/formats/torch/script/ModuleCalls.h"

namespace backstep::script {

/// Runs TorchScript on symbols, by walking its statements, expressions and calls. What is known is folded, and the rest
/// leaves nodes in the graph.
class Evaluator {
public:
    explicit Evaluator(Context& context) : m_context(context), m_heap(context.heap) {}

    const std::vector<ModuleCall>& moduleCalls() const { return m_moduleCalls; }

    /// Missing arguments have their defaults.
    Symbol invoke(const Function& function, Symbols arguments);
    /// For an expression outside any function, such as a default.
    Symbol evaluateAlone(const Expression& expression);

private:
    void execute(const Statements& statements);
    void execute(const Statement& statement);
    void executeWith(const Statement& statement);
    void assign(const Expression& target, const Symbol& value);
    void nameAfterVariable(const Symbol& value, const std::string& name);
    Symbol invokeMethod(const Symbol& object, const std::string& name, Symbols arguments);
    Symbol invokeDefinition(const std::string& name, Symbols arguments);

    Symbol evaluate(const Expression& expression);
    Symbols evaluateAll(ArrayRef<Expression> expressions);
    Symbol evaluateName(const std::string& name);
    Symbol evaluateGlobal(const std::string& name);
    Symbol evaluateCall(const Expression& call);
    std::optional<Symbol> evaluateTypedBuiltin(const Expression& call);

    Context& m_context;
    Heap& m_heap;
    std::vector<ModuleCall> m_moduleCalls;
    int m_nesting = 0;
};

} // namespace backstep::script
