#include "core/train/Parameters.h"

#include "core/base/Error.h"
#include "core/base/Glob.h"
#include "core/train/Buffers.h"

namespace backstep {
namespace {

/// A glob may also cover one of `attributes` alone.
void setFrozen(Tree& tree, const std::vector<std::string>& globs, bool isFrozen,
               const std::vector<std::string>& attributes = {})
{
    for (const std::string& glob : globs) {
        const std::vector<std::string> paths =
            tree.keyPaths(Tree::Depth::Recursive, {Tree::Kind::Tensor, false, {glob, glob + ".*"}});
        if (paths.empty() &&
            std::ranges::none_of(attributes, [&](const std::string& path) { return coversKeyPath(glob, path); })) {
            std::string known;
            for (const std::string& path : tree.keyPaths(Tree::Depth::Direct, {}))
                known += known.size() > 200 ? "" : (known.empty() ? "" : ", ") + path;
            fail("'{}' matches no parameter; their key paths begin with {}", glob, known);
        }
        for (const std::string& path : paths)
            tree.setReadOnly(path, isFrozen || !isFloat(tree.at(path).tensor().dtype()));
    }
}

} // namespace

bool coversKeyPath(const std::string& glob, const std::string& keyPath)
{
    return matchesGlob(keyPath, glob) || matchesGlob(keyPath, glob + ".*");
}

Tree parameterTreeOf(const Project& project, const TrainingOptions& options)
{
    NamedTensors parameters;
    for (const Value* input : project.graph->root()->inputs()) {
        const Tensor* given = findTensor(project.inputs, input->name());
        if (input->isParameter())
            parameters.push_back({input->name(), given ? *given : input->stored()->tensor});
    }
    Tree tree = Tree::fromKeyPaths(parameters);
    for (const auto& [name, tensor] : parameters) {
        if (!isFloat(tensor.dtype()) || project.graph->findValue(name)->isFrozen())
            tree.setReadOnly(name, true);
    }
    setFrozen(tree, options.unfrozen, false);
    setFrozen(tree, options.frozen, true, changedAttributes(*project.graph));
    return tree;
}

Project withWeights(Project project, const NamedTensors& weights)
{
    const std::shared_ptr<Graph> graph = project.graph->clone();
    for (const auto& [name, tensor] : weights) {
        Value& parameter = *graph->findValue(name);
        parameter.setStored(Stored{tensor, true, parameter.isFrozen()});
    }
    std::erase_if(project.inputs, [&](const NamedTensor& input) { return findTensor(weights, input.name) != nullptr; });
    project.graph = graph;
    return project;
}

} // namespace backstep
