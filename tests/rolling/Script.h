#pragma once

#include "core/formats/rolling/Rolling.h"

#include <random>
#include <source_location>

namespace backstep::test {

/// Runs C++ as a recorder runs Python: each call adds a node, and notes its place and its trip.
class Script {
public:
    using Here = std::source_location;

    Script();

    Graph& graph() const { return *m_graph; }
    rolling::SourceLoops& source() { return m_source; }

    /// Filled with waves.
    Value* input(const std::string& name, Dims sizes, bool isParameter = false);
    Value* integer(std::int64_t number);
    Value* integers(const Dims& numbers);
    Value* real(double number);
    Value* call(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}, Here here = Here::current());
    Node* callAt(int place, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {},
                 int outputCount = 1);
    /// As PyTorch's `stack` is imported.
    Value* stack(const std::vector<Value*>& values, int place = 0);
    /// The loop is known by its name.
    void loop(const std::string& name, std::int64_t count, const std::function<void(std::int64_t)>& trip);
    /// Until it is set again.
    void setModule(std::string path) { m_module = std::move(path); }
    void setBlock(Block* block) { m_block = block; }
    Block* block() const { return m_block; }
    void output(Value* value) const { m_graph->root()->registerOutput(value); }

private:
    std::unique_ptr<Graph> m_graph;
    Block* m_block;
    rolling::SourceLoops m_source;
    std::string m_module;
    int m_trip = -1;
    std::int64_t m_runCount = 0;
};

/// Nested loops of varying lengths, with branches, lists, slices, numbers that depend on the trip and named blocks.
Script randomScript(std::mt19937& random);

} // namespace backstep::test
