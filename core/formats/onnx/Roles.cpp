#include "core/formats/onnx/Roles.h"

#include "core/base/Ascii.h"

#include <cmath>
#include <set>
#include <sstream>

namespace backstep::onnx {
namespace {

/// Whether each key path is a parameter, from lines such as "b_bn_running_mean: BUFFER target='bn.running_mean'".
std::map<std::string, bool> parametersInSignature(std::string_view signature)
{
    constexpr std::string_view opening = " target='";
    std::map<std::string, bool> found;
    std::istringstream lines{std::string(signature)};
    for (std::string line; std::getline(lines, line);) {
        if (const std::size_t mark = line.find(opening); mark != std::string::npos) {
            const std::size_t start = mark + opening.size();
            found.emplace(line.substr(start, line.find('\'', start) - start),
                          line.substr(0, mark).ends_with(": PARAMETER"));
        }
    }
    return found;
}

/// "encoder.scale", but not what exporters and optimisers make up: "onnx::Mul_7", "/Constant_output_0", "val_3", "12".
bool isKeyPathOfPyTorch(std::string_view name)
{
    const auto belongs = [](char letter) { return isIdentifierCharacter(letter) || letter == '.'; };
    return std::ranges::all_of(name, belongs) && name.find_first_not_of("0123456789") != std::string_view::npos &&
           !name.starts_with("val_") && !name.starts_with("_v_") && !name.starts_with("_val_") &&
           !name.starts_with("scalar_tensor") && !name.starts_with("ortshared_") && !name.starts_with("const");
}

/// tf2onnx names a variable after the node that reads it.
bool isNamedAsWeight(const std::string& name)
{
    static const std::set<std::string> words{"w", "b", "weight", "bias", "gain", "slope", "temperature", "logit_scale"};
    return name.find("ReadVariableOp") != std::string::npos ||
           words.contains(lowerCased(name.substr(name.find_last_of("./") + 1)));
}

/// Buffers are named as parameters are, but these settings are never learned.
bool isNamedAsSetting(const std::string& name)
{
    static const std::set<std::string> words{"eps",     "epsilon", "momentum",   "decay",
                                             "min_val", "max_val", "masked_bias"};
    return words.contains(lowerCased(name.substr(name.rfind('.') + 1)));
}

} // namespace

void separateEqualWeights(GraphDef& graph)
{
    std::map<std::string, Tensor> stored;
    for (const auto& [name, tensor] : graph.initializers)
        stored[name] = tensor;
    const auto isCopy = [&](const NodeDef& node) {
        if (node.op != "Identity" || !node.name.starts_with("Identity_") || node.inputs.size() != 1 ||
            node.outputs.size() != 1)
            return false;
        const std::string& name = node.outputs.front();
        const auto source = stored.find(node.inputs.front());
        return source != stored.end() && isFloat(source->second.dtype()) && isKeyPathOfPyTorch(name) &&
               std::ranges::count(graph.outputs, name, &ValueDef::name) == 0;
    };
    for (const NodeDef& node : graph.nodes) {
        if (isCopy(node))
            graph.initializers.push_back({node.outputs.front(), stored.at(node.inputs.front())});
    }
    std::erase_if(graph.nodes, isCopy);
}

std::map<std::string, Role, std::less<>> rolesByExporter(const GraphDef& graph, std::string_view producer,
                                                         std::string_view signature)
{
    const std::map<std::string, bool> declared = parametersInSignature(signature);
    std::map<std::string, Role, std::less<>> roles;
    for (const auto& [name, tensor] : graph.initializers) {
        if (!isFloat(tensor.dtype()))
            continue;
        const auto found = declared.find(name);
        const bool isLearned = !signature.empty()      ? found != declared.end() && found->second
                               : producer == "pytorch" ? isKeyPathOfPyTorch(name) && !isNamedAsSetting(name)
                                                       : isNamedAsWeight(name);
        if (found != declared.end() && !found->second)
            roles[name] = Role::FrozenParameter;
        else if (isLearned && tensor.rank() == 0 && std::isfinite(tensor.magnitudesIfComplex().item()))
            roles[name] = Role::Parameter;
    }
    return roles;
}

} // namespace backstep::onnx
