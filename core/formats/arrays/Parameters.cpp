#include "core/formats/arrays/Parameters.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/GivenValue.h"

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

/// In a graph without parameters any input will do, since the weights of printed IR are plain inputs.
const Value* inputForKey(const Graph& graph, std::string_view key)
{
    const Value* value = graph.findValue(key);
    if (!value || value->node() != graph.root()->paramNode())
        return nullptr;
    return value->isParameter() || std::ranges::none_of(graph.root()->inputs(), &Value::isParameter) ? value : nullptr;
}

/// The start that the keys which fit the graph have in common, such as "model.module.".
std::string bestPrefix(const Graph& graph, const NamedTensors& arrays, const std::string& chosen)
{
    std::map<std::string, int> counts;
    for (const auto& [key, array] : arrays) {
        std::size_t start = key.starts_with(chosen) ? chosen.size() : std::string::npos;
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

class ParameterMatcher {
public:
    ParameterMatcher(const Graph& graph, const NamedTensors& arrays, const std::string& prefix) : m_graph(graph)
    {
        for (const auto& [key, array] : arrays) {
            if (!key.starts_with(prefix))
                continue;
            if (const Value* input = inputForKey(graph, std::string_view(key).substr(prefix.size())))
                match(*input, array);
            else
                m_spare.push_back({key.substr(prefix.size()), array});
        }
    }

    LoadedParameters finish(const std::string& file)
    {
        std::vector<std::string> missing;
        for (const Value* input : m_graph.root()->inputs()) {
            // What a tracer captured is in no state dict.
            if (input->isParameter() && !m_matched.contains(input) && !input->name().starts_with("constant."))
                missing.push_back(input->name());
        }
        std::vector<std::string> unexpected;
        for (const NamedTensor& spare : m_spare) {
            if (!repeatsLoaded(spare.tensor))
                unexpected.push_back(spare.name);
        }
        if (!m_misfits.empty())
            fail("these do not fit the model:\n  {}", fmt::join(m_misfits, "\n  "));
        if (m_matched.empty()) {
            fail("none of its keys is a parameter of the model.\n  The file has: {}\n  The model has: {}",
                 unexpected.empty() ? "none" : listKeys(unexpected), missing.empty() ? "none" : listKeys(missing));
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
    const NamedTensors arrays = readArrays(choosesPart ? spelled.substr(0, colon) : spelled);
    try {
        const std::string prefix = bestPrefix(graph, arrays, choosesPart ? spelled.substr(colon + 1) + '.' : "");
        return ParameterMatcher(graph, arrays, prefix).finish(spelled);
    } catch (const Error& error) {
        fail("{}: {}", spelled, error.what());
    }
}

} // namespace backstep
