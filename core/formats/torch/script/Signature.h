#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// Turns the arguments of `forward` into inputs of the graph, and its result into outputs.
class Signature {
public:
    explicit Signature(Context& context) : m_context(context) {}

    Symbol addArgument(const std::string& name, const Expression& type, const std::optional<Symbol>& fallback = {});
    /// For what the code turns out to read. It gives the same each time.
    Symbol addLateArgument(const std::string& name, const Expression& type);
    /// Flattens it as PyTorch's `tree_leaves` does, but for None.
    void addResult(const Symbol& result, const std::string& name = {}, int depth = 0);

private:
    Value* addInput(const std::string& name, Type type, const std::optional<Symbol>& fallback);
    Symbol addOptional(const std::string& name, const Expression& payload);
    Symbol addList(const std::string& name, const Expression& element, const std::optional<Symbol>& fallback);
    Symbol addTuple(const std::string& name, const Expression& type, const std::optional<Symbol>& fallback);
    void addOutput(Value* value, const std::string& name);

    Context& m_context;
    /// They come before the parameters.
    int m_inputCount = 0;
    int m_depth = 0;
    std::map<std::string, Symbol> m_late;
};

} // namespace backstep::script
