#include "core/formats/arrays/Batch.h"

#include "core/base/Ascii.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Arrays.h"

#include <map>
#include <ranges>
#include <set>

namespace backstep {
namespace {

/// torch.export joins the parts of a key path with '_', in lower case, and TorchScript with '.'.
std::string flattenedKey(std::string_view name)
{
    std::string flat = lowerCased(name);
    std::ranges::replace(flat, '.', '_');
    return flat;
}

bool isPosition(std::string_view part)
{
    // numpy.savez names its positional arguments so.
    constexpr std::string_view numpyPrefix = "arr_";
    part.remove_prefix(part.starts_with(numpyPrefix) ? numpyPrefix.size() : 0);
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
}

/// "state." for "state.1.0" and "" for "2": the key path of the outermost tuple, if the name ends in a position.
std::optional<std::string> tupleOfKey(std::string_view name)
{
    std::optional<std::string> tuple;
    for (std::size_t start = 0; start <= name.size();) {
        const std::size_t end = std::min(name.find('.', start), name.size());
        if (!isPosition(name.substr(start, end - start)))
            tuple.reset();
        else if (!tuple)
            tuple = name.substr(0, start);
        start = end + 1;
    }
    return tuple;
}

class ArrayMatcher {
public:
    using Entries = std::vector<const ArrayEntry*>;
    using EntriesByKey = std::map<std::string, const ArrayEntry*>;
    using Inputs = std::vector<const Value*>;

    ArrayMatcher(const ArrayEntries& entries, const Graph& graph, const std::function<bool(const Value&)>& isLacking)
        : m_entries(entries), m_graph(graph), m_isLacking(isLacking)
    {
    }

    /// `loneName` is what the file calls an array that it holds without a name.
    Batch match(const std::string& loneName)
    {
        for (const ArrayEntry& entry : m_entries) {
            if (const Value* input = m_graph.findValue(entry.name);
                input && input->node() == m_graph.root()->paramNode())
                give(*input, entry);
        }
        if (const Inputs lacking = lackingInputs();
            lacking.size() == 1 && m_entries.size() == 1 && m_matched.empty() && m_entries[0].name == loneName)
            give(*lacking[0], m_entries[0]);
        matchByKeyPath();
        matchArguments();
        matchTuples();
        for (const ArrayEntry* entry : restOfEntries()) {
            if (entry->kind != ArrayEntry::Kind::None)
                m_batch.strangers.push_back(entry->name);
        }
        return std::move(m_batch);
    }

private:
    void give(const Value& input, const ArrayEntry& entry)
    {
        m_matched.insert(&entry);
        m_served.insert(&input);
        if (entry.kind == ArrayEntry::Kind::None)
            return;
        // A value from elsewhere overrides the file's, so that need not be readable.
        if (entry.tensor.defined() || m_isLacking(input) || input.stored())
            m_batch.tensors.push_back({input.name(), entry.requireTensor()});
    }

    void giveAndSay(const Value& input, const ArrayEntry& entry)
    {
        give(input, entry);
        m_batch.notices.push_back(fmt::format("input '{}' takes '{}'", input.name(), entry.name));
    }

    Inputs openInputs() const
    {
        Inputs open;
        std::ranges::copy_if(m_graph.root()->inputs(), std::back_inserter(open),
                             [&](const Value* input) { return !input->isParameter() && !m_served.contains(input); });
        return open;
    }

    Inputs lackingInputs() const
    {
        Inputs lacking = openInputs();
        std::erase_if(lacking, [&](const Value* input) { return !m_isLacking(*input); });
        return lacking;
    }

    Entries restOfEntries() const
    {
        Entries rest;
        for (const ArrayEntry& entry : m_entries) {
            if (!m_matched.contains(&entry))
                rest.push_back(&entry);
        }
        return rest;
    }

    /// `batch.x` is the input `batch_x`, or else `x`, where no other key would be that input too.
    void matchByKeyPath()
    {
        std::multimap<std::string, const ArrayEntry*> byPath;
        std::multimap<std::string, const ArrayEntry*> byEnd;
        for (const ArrayEntry* entry : restOfEntries()) {
            const std::string& key = entry->name;
            if (key.find('.') != std::string::npos)
                byPath.emplace(flattenedKey(key), entry);
            for (std::size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1))
                byEnd.emplace(flattenedKey(key.substr(dot + 1)), entry);
        }
        const auto only = [&](const auto& entries, const Value& input) {
            const std::string key = flattenedKey(input.name());
            const ArrayEntry* entry = entries.count(key) == 1 ? entries.find(key)->second : nullptr;
            return m_matched.contains(entry) ? nullptr : entry;
        };
        for (const Value* input : openInputs()) {
            if (const ArrayEntry* entry = only(byPath, *input))
                give(*input, *entry);
        }
        // An input that could do without takes only what lies beside the others, and not some setting of its name.
        std::set<std::string_view> places;
        const auto placeOfKey = [](std::string_view key) { return key.substr(0, key.rfind('.')); };
        for (const Inputs& inputs : {lackingInputs(), openInputs()}) {
            for (const Value* input : inputs) {
                const ArrayEntry* entry = m_served.contains(input) ? nullptr : only(byEnd, *input);
                if (entry && (m_isLacking(*input) || places.contains(placeOfKey(entry->name)))) {
                    places.insert(placeOfKey(entry->name));
                    giveAndSay(*input, *entry);
                }
            }
        }
    }

    /// A dict is one argument of the model if it is the whole file, or an item of the tuple that is.
    void matchArguments()
    {
        std::map<std::string, EntriesByKey> dicts;
        for (const ArrayEntry* entry : restOfEntries()) {
            const std::size_t dot = entry->name.find('.');
            if (dot != std::string::npos && isPosition(entry->name.substr(0, dot)))
                dicts[entry->name.substr(0, dot)].emplace(flattenedKey(entry->name.substr(dot + 1)), entry);
            else if (m_matched.empty())
                dicts[""].emplace(flattenedKey(entry->name), entry);
        }
        // No model has more arguments than inputs.
        for (const auto& [position, byKey] : dicts | std::views::take(m_graph.root()->inputs().size()))
            matchArgument(byKey);
    }

    /// The key `x` is the input `batch_x`, if `batch` is the argument that takes most of the keys.
    void matchArgument(const EntriesByKey& byKey)
    {
        std::map<std::string, std::vector<std::pair<const Value*, const ArrayEntry*>>> arguments;
        for (const Value* input : openInputs()) {
            const std::string name = flattenedKey(input->name());
            for (std::size_t cut = name.find('_'); cut != std::string::npos; cut = name.find('_', cut + 1)) {
                const auto found = byKey.find(name.substr(cut + 1));
                if (found != byKey.end() && !tupleOfKey(found->second->name))
                    arguments[name.substr(0, cut)].emplace_back(input, found->second);
            }
        }
        const auto isSmaller = [](const auto& left, const auto& right) {
            return left.second.size() < right.second.size();
        };
        const auto best = std::ranges::max_element(arguments, isSmaller);
        if (std::ranges::count_if(arguments, [&](const auto& each) { return !isSmaller(each, *best); }) != 1)
            return;
        for (const auto& [input, entry] : best->second)
            giveAndSay(*input, *entry);
    }

    void matchTuples()
    {
        std::map<std::string, Entries> tuples;
        for (const ArrayEntry* entry : restOfEntries()) {
            if (const std::optional<std::string> tuple = tupleOfKey(entry->name))
                tuples[*tuple].push_back(entry);
        }
        std::erase_if(tuples, [&](const auto& tuple) {
            Inputs own = openInputs();
            std::erase_if(own, [&](const Value* input) {
                return !flattenedKey(input->name()).starts_with(flattenedKey(tuple.first));
            });
            const auto isTensor = [](const ArrayEntry* entry) { return entry->kind == ArrayEntry::Kind::Tensor; };
            return matchInOrder(tuple.second, own, tuple.first.empty()) || std::ranges::none_of(tuple.second, isTensor);
        });
        // As in {"step": 7, "batch": (x, y)}.
        if (tuples.size() == 1 && m_matched.empty())
            matchInOrder(tuples.begin()->second, openInputs(), /*isWholeFile=*/false);
    }

    /// An item that is a list or a dict may be one input or several, so only a flat tuple may differ in length.
    bool matchInOrder(Entries items, const Inputs& inputs, bool isWholeFile)
    {
        const auto isNested = [](const ArrayEntry& entry) { return entry.name.find('.') != std::string::npos; };
        // torch.export has no input for an argument that is None, a string or a number.
        for (const ArrayEntry::Kind kind :
             {ArrayEntry::Kind::Text, ArrayEntry::Kind::None, ArrayEntry::Kind::Numbers}) {
            if (items.size() > inputs.size())
                std::erase_if(items, [&](const ArrayEntry* item) { return item->kind == kind; });
        }
        const bool isFlat = isWholeFile && m_matched.empty() && std::ranges::none_of(m_entries, isNested);
        if (items.empty() || (items.size() != inputs.size() && !isFlat))
            return false;
        for (std::size_t index = 0; index < std::min(items.size(), inputs.size()); ++index)
            isFlat ? give(*inputs[index], *items[index]) : giveAndSay(*inputs[index], *items[index]);
        return true;
    }

    const ArrayEntries& m_entries;
    const Graph& m_graph;
    const std::function<bool(const Value&)>& m_isLacking;
    std::set<const ArrayEntry*> m_matched;
    std::set<const Value*> m_served;
    Batch m_batch;
};

} // namespace

Batch readBatch(const std::filesystem::path& path, const Graph& graph,
                const std::function<bool(const Value&)>& isLacking)
{
    const ArrayEntries entries = readArrayEntries(path);
    const bool mayBeNameless = lowerCaseExtension(path) == ".npy" || hasTorchExtension(path);
    try {
        Batch batch = ArrayMatcher(entries, graph, isLacking).match(mayBeNameless ? path.stem().string() : "");
        for (std::string& notice : batch.notices)
            notice = fmt::format("{}: {}", path.string(), notice);
        return batch;
    } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
    }
}

} // namespace backstep
