#pragma once

#include "core/formats/torch/script/StateChanges.h"

namespace backstep::script {

/// Puts pickled modules and constants on the evaluator's heap. Their tensors become parameters of the graph.
class ModuleState {
public:
    explicit ModuleState(Context& context) : m_context(context), m_changes(context) {}

    Symbol loadModule(const torch::Pickled& module);
    /// What the tracer captured, or what freezing folded.
    Symbol loadConstant(const torch::Pickled& constant, const std::string& name);
    /// Once `forward` has been evaluated.
    void appendUpdates() { m_changes.appendUpdates(); }
    /// Removes the tensors that no node reads and no state dict lists.
    void removeUnused();

private:
    /// Two tensors with the same are one.
    using Identity = std::tuple<const Buffer*, std::int64_t, Dims, Dims>;

    void addListed(const torch::Pickled& module, const std::string& path, const std::string& list, int depth);
    Symbol addTensor(const torch::Pickled& pickled, const std::string& path, bool isListed, bool isParameter);
    Symbol load(const torch::Pickled& value, const std::string& path, const Expression& type, int depth);
    Symbol loadObject(const torch::Pickled& object, const std::string& path, int depth);

    Context& m_context;
    StateChanges m_changes;
    std::map<Identity, Symbol> m_tensors;
    std::map<const Buffer*, int> m_storageOrigins;
    std::map<const torch::Pickled*, Symbol> m_loaded;
    std::vector<Value*> m_unlisted;
};

} // namespace backstep::script
