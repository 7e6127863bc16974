#include "core/formats/arrays/Parameters.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/GivenValue.h"
#include "core/formats/arrays/Shards.h"

#include <fmt/format.h>

#include <set>

namespace backstep {
namespace {

std::string listKeys(const std::vector<std::string>& keys)
{
    constexpr std::size_t limit = 20;
    const std::string more = keys.size() > limit ? fmt::format(" and {} more", keys.size() - limit) : "";
    return fmt::format("{}{}", fmt::join(std::span(keys).first(std::min(limit, keys.size())), ", "), more);
}

/// An exporter may have transposed a weight as it renamed it.
Dims sortedSizes(const Tensor& tensor)
{
    Dims sizes = tensor.sizes().vec();
    std::ranges::sort(sizes);
    return sizes;
}

/// torch.compile wraps a module, at any depth, in one that the model's own code does not have.
void dropCompileWrappers(ArrayEntries& entries, const Graph& graph)
{
    constexpr std::string_view wrapper = "_orig_mod.";
    const auto isWrapped = [&](const Value* input) { return input->name().find(wrapper) != std::string::npos; };
    if (std::ranges::any_of(graph.root()->inputs(), isWrapped))
        return;
    for (ArrayEntry& entry : entries) {
        if (const std::size_t found = entry.name.find(wrapper); found != std::string::npos && found > 0)
            entry.name.erase(found, wrapper.size());
    }
}

/// In a graph without parameters any input will do, since the weights of printed IR are plain inputs.
const Value* inputForKey(const Graph& graph, std::string_view key)
{
    const Value* value = graph.findValue(key);
    if (!value || value->node() != graph.root()->paramNode())
        return nullptr;
    return value->isParameter() || std::ranges::none_of(graph.root()->inputs(), &Value::isParameter) ? value : nullptr;
}

/// The start that the keys which fit the graph have in common, such as "model.module.".
std::string bestPrefix(const Graph& graph, const ArrayEntries& arrays, const std::string& chosen)
{
    std::map<std::string, int> counts;
    for (const auto& [key, kind, array, reason] : arrays) {
        // A setting called `bias` is no parameter.
        const bool isCandidate = kind != ArrayEntry::Kind::None && kind != ArrayEntry::Kind::Text;
        std::size_t start = isCandidate && key.starts_with(chosen) ? chosen.size() : std::string::npos;
        for (; start < key.size(); start = std::min(key.find('.', start), key.size()) + 1) {
            if (inputForKey(graph, std::string_view(key).substr(start)))
                ++counts[key.substr(0, start)];
        }
    }
    int most = 0;
    for (const auto& [prefix, count] : counts)
        most = std::max(most, count);
    if (most == 0 || (counts.contains(chosen) && counts.at(chosen) == most))
        return chosen;
    std::vector<std::string> best;
    for (const auto& [prefix, count] : counts) {
        if (count == most)
            best.push_back(prefix.substr(0, prefix.size() - 1));
    }
    if (best.size() > 1)
        fail("it holds the model's parameters more than once, under {}; choose by adding ':{}' to the file's name",
             listKeys(best), best[0]);
    return best[0] + '.';
}

/// A model is often exported inside a module that adds its loss, so that its keys are under, say, "model.".
/// Nothing unless just one such module fits best.
std::string wrapperInGraph(const Graph& graph, const ArrayEntries& arrays, const std::string& prefix)
{
    std::set<std::string_view> keys;
    for (const ArrayEntry& entry : arrays) {
        if (entry.name.starts_with(prefix))
            keys.insert(std::string_view(entry.name).substr(prefix.size()));
    }
    if (std::ranges::any_of(keys, [&](std::string_view key) { return inputForKey(graph, key); }))
        return {};
    std::map<std::string, std::size_t> counts;
    for (const Value* input : graph.root()->inputs()) {
        const std::string_view name = input->name();
        for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
            if (input->isParameter() && keys.contains(name.substr(dot + 1)))
                ++counts[std::string(name.substr(0, dot + 1))];
        }
    }
    const auto best = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
    const auto isAsGood = [&](const auto& each) { return each.second == best->second; };
    return std::ranges::count_if(counts, isAsGood) == 1 ? best->first : "";
}

class ParameterMatcher {
public:
    ParameterMatcher(const Graph& graph, const ArrayEntries& arrays, const std::string& prefix) : m_graph(graph)
    {
        const std::string wrapper = wrapperInGraph(graph, arrays, prefix);
        for (const ArrayEntry& entry : arrays) {
            if (!entry.name.starts_with(prefix))
                continue;
            const std::string key = entry.name.substr(prefix.size());
            if (const Value* input = inputForKey(graph, wrapper + key))
                match(*input, entry.requireTensor());
            else if (entry.tensor.defined())
                m_spare.push_back({key, entry.tensor});
        }
    }

    LoadedParameters finish(const std::string& file)
    {
        std::vector<std::string> unexpected;
        std::map<Dims, std::string> unexpectedBySizes;
        for (const NamedTensor& spare : m_spare) {
            if (repeatsLoaded(spare.tensor))
                continue;
            unexpected.push_back(spare.name);
            if (isFloat(spare.tensor.dtype()) && spare.tensor.rank() > 0)
                unexpectedBySizes.emplace(sortedSizes(spare.tensor), spare.name);
        }
        std::vector<std::string> missing;
        for (const Value* input : m_graph.root()->inputs()) {
            // What a tracer captured is in no state dict.
            if (!input->isParameter() || m_matched.contains(input) || input->name().starts_with("constant."))
                continue;
            missing.push_back(input->name());
            // An ONNX `Constant` is named after its node, and is no weight either.
            if (!input->isFrozen() && !input->uses().empty() && !input->name().starts_with('/'))
                m_loaded.missingWeights.push_back(input->name());
            const auto alike = unexpectedBySizes.find(sortedSizes(input->stored()->tensor));
            if (alike != unexpectedBySizes.end() && !input->isFrozen())
                m_loaded.lookalikes.emplace(input->name(), alike->second);
        }
        if (!m_misfits.empty())
            fail("these do not fit the model:\n  {}", fmt::join(m_misfits, "\n  "));
        if (m_matched.empty()) {
            fail("none of its keys is a parameter of the model.\n  The file has: {}\n  The model has: {}",
                 unexpected.empty() ? "no tensor" : listKeys(unexpected), missing.empty() ? "none" : listKeys(missing));
        }
        if (!missing.empty())
            m_loaded.notices.push_back(
                fmt::format("{} lacks {}, which the model keeps as it has them", file, listKeys(missing)));
        if (!unexpected.empty())
            m_loaded.notices.push_back(fmt::format("{} has {}, which the model does not", file, listKeys(unexpected)));
        return std::move(m_loaded);
    }

private:
    void match(const Value& input, const Tensor& array)
    {
        m_matched.insert(&input);
        m_originals.push_back(array);
        const std::optional<Stored>& stored = input.stored();
        const Type type =
            input.isParameter() ? Type::tensor(stored->tensor.dtype(), stored->tensor.sizes()) : input.type();
        if (input.isParameter() && array.sizes() != stored->tensor.sizes()) {
            m_misfits.push_back(fmt::format("{} is {} in the file and {} in the model", input.name(),
                                            formatDims(array.sizes()), formatDims(stored->tensor.sizes())));
            return;
        }
        try {
            const GivenValue fitted = fitArray(array, input.name(), type);
            m_loaded.tensors.push_back({input.name(), fitted.tensor});
            m_loaded.notices.insert(m_loaded.notices.end(), fitted.notices.begin(), fitted.notices.end());
        } catch (const Error& error) {
            m_misfits.emplace_back(error.what());
        }
    }

    /// A state dict lists tied weights under each of their names, and the graph has them once.
    bool repeatsLoaded(const Tensor& tensor) const
    {
        return std::ranges::any_of(m_originals, [&](const Tensor& original) {
            return original.buffer() == tensor.buffer() && original.offset() == tensor.offset();
        });
    }

    const Graph& m_graph;
    LoadedParameters m_loaded;
    std::set<const Value*> m_matched;
    std::vector<Tensor> m_originals;
    NamedTensors m_spare;
    std::vector<std::string> m_misfits;
};

} // namespace

LoadedParameters readParameters(const Graph& graph, const std::filesystem::path& file)
{
    const std::string spelled = file.string();
    const std::size_t colon = spelled.rfind(':');
    std::error_code ignored;
    const bool choosesPart = colon != std::string::npos && !std::filesystem::exists(file, ignored);
    const std::string path = choosesPart ? spelled.substr(0, colon) : spelled;
    ArrayEntries arrays;
    // Shards are protected as any input is. What a single file is, is known only once it has been matched.
    if (isSharded(path))
        arrays = readArrayEntries(path);
    else
        InputFiles::readBy([&] { arrays = readArrayEntries(path); });
    dropCompileWrappers(arrays, graph);
    try {
        const std::string prefix = bestPrefix(graph, arrays, choosesPart ? spelled.substr(colon + 1) + '.' : "");
        LoadedParameters loaded = ParameterMatcher(graph, arrays, prefix).finish(spelled);
        InputFiles::note(path, "parameters",
                         loaded.tensors.size() == arrays.size() ? Content::Parameters : Content::Other);
        if (const std::optional<std::string> notice = describeSkipped(path, arrays))
            loaded.notices.push_back(*notice);
        return loaded;
    } catch (const Error& error) {
        fail("{}: {}", spelled, error.what());
    }
}

} // namespace backstep
