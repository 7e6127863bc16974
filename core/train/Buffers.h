#pragma once

#include "core/project/Project.h"
#include "core/project/Training.h"

namespace backstep {

/// What the forward pass of a step writes: running statistics, counters, averages, and now and then a weight.
class Buffers {
public:
    /// Fails on a write that the graph cannot follow, unless the options freeze what it writes.
    Buffers(const Project& project, const TrainingOptions& options, std::vector<std::string>& notices);

    /// The project's, with further outputs.
    const std::shared_ptr<const Graph>& graph() const { return m_graph; }
    /// Those outputs, in the order of `contents`.
    const std::vector<const Value*>& outputs() const { return m_outputs; }
    /// On the host.
    const NamedTensors& contents() const { return m_contents; }

    /// The contents after a step that gave `results` for the outputs. Fails on one that does not fit its buffer.
    NamedTensors next(ArrayRef<Tensor> results) const;
    void assign(NamedTensors contents) { m_contents = std::move(contents); }

private:
    std::shared_ptr<const Graph> m_graph;
    std::vector<const Value*> m_outputs;
    NamedTensors m_contents;
};

/// The attributes that the forward pass changes although they are no parameters. `--freeze` may name them.
std::vector<std::string> changedAttributes(const Graph& graph);

} // namespace backstep
