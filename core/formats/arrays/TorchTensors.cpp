#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/Literal.h"
#include "core/formats/arrays/pickle/Archive.h"

namespace backstep {
namespace {

using torch::Pickled;

bool isPickledNumber(const Pickled* value)
{
    return value->kind == Pickled::Kind::Bool || value->kind == Pickled::Kind::Int ||
           value->kind == Pickled::Kind::Float;
}

Tensor tensorOfPickled(const std::vector<const Pickled*>& pickled, const Dims& sizes)
{
    std::vector<TypedNumber> numbers;
    for (const Pickled* number : pickled) {
        const TypedNumber whole =
            number->kind == Pickled::Kind::Bool ? TypedNumber(number->integer != 0) : number->integer;
        numbers.push_back(number->kind == Pickled::Kind::Float ? number->real : whole);
    }
    return tensorOfNumbers(numbers, sizes);
}

class TensorCollector {
public:
    ArrayEntries entries;

    void visit(const Pickled& value, const std::string& path, int depth)
    {
        using Kind = ArrayEntry::Kind;
        constexpr int deepest = 64;
        constexpr std::size_t mostWork = 200'000'000;
        m_work += 100 + path.size() + value.items.size() + value.text.size();
        if (depth > deepest || m_work > mostWork)
            fail("its values contain themselves, or are too many");
        if (value.kind == Pickled::Kind::Tensor) {
            entries.push_back({path, Kind::Tensor, value.tensor.contiguous()});
        } else if (isPickledNumber(&value)) {
            entries.push_back({path, Kind::Numbers, tensorOfPickled({&value}, {})});
        } else if (value.kind == Pickled::Kind::List && !value.items.empty() &&
                   std::ranges::all_of(value.items, isPickledNumber)) {
            entries.push_back({path, Kind::Numbers, tensorOfPickled(value.items, {std::ssize(value.items)})});
        } else if (value.kind == Pickled::Kind::None || value.kind == Pickled::Kind::String) {
            const Kind kind = value.kind == Pickled::Kind::None ? Kind::None : Kind::Text;
            entries.push_back({path, kind, {}, fmt::format("it is {}", value.describe())});
        } else if (value.isForeign && value.kind == Pickled::Kind::Object) {
            visitForeign(value, path, depth);
        } else {
            visitItems(value, path, depth);
        }
    }

private:
    static std::string childPath(const std::string& path, const std::string& key)
    {
        return path.empty() ? key : path + '.' + key;
    }

    /// What its other attributes mean is for its class to say, and they may lead anywhere, or back to it.
    void visitForeign(const Pickled& value, const std::string& path, int depth)
    {
        // A UserDict, such as a tokenizer's result, keeps its items there.
        if (const Pickled* items = value.find("data"); items && items->kind == Pickled::Kind::Dict)
            return visit(*items, path, depth + 1);
        const std::size_t before = entries.size();
        for (std::size_t index = 0; index < value.keys.size(); ++index) {
            if (value.items[index]->kind == Pickled::Kind::Tensor)
                visit(*value.items[index], childPath(path, value.keys[index]->text), depth + 1);
        }
        if (entries.size() == before)
            entries.push_back({path, ArrayEntry::Kind::Unsupported, {}, value.text});
    }

    void visitItems(const Pickled& value, const std::string& path, int depth)
    {
        for (std::size_t index = 0; index < value.items.size(); ++index) {
            // The numbers of a scripted module are its settings.
            if (value.kind == Pickled::Kind::Object && isPickledNumber(value.items[index]))
                continue;
            std::string key = std::to_string(index);
            if (index < value.keys.size()) {
                const Pickled& given = *value.keys[index];
                if (given.kind == Pickled::Kind::Int)
                    key = std::to_string(given.integer);
                else
                    key = given.kind == Pickled::Kind::String ? given.text : fmt::format("<key {}>", index);
            }
            visit(*value.items[index], childPath(path, key), depth + 1);
        }
    }

    std::size_t m_work = 0;
};

} // namespace

ArrayEntries decodeTorchTensors(const Bytes& bytes, const std::string& loneName)
{
    if (!isZip(bytes))
        fail("this is not an archive that torch.save wrote; if it is from before PyTorch 1.6, load it and save it "
             "again");
    TensorCollector collector;
    collector.visit(torch::Archive(bytes).readPickle("data", torch::ForeignObjects::Keep).root(), {}, 0);
    if (ArrayEntries& entries = collector.entries; entries.size() == 1 && entries[0].name.empty()) {
        if (entries[0].kind == ArrayEntry::Kind::Unsupported)
            fail("{}; save tensors and numbers, as with torch.save(model.state_dict(), \"weights.pt\")",
                 entries[0].reason);
        entries[0].name = loneName;
    }
    return std::move(collector.entries);
}

} // namespace backstep
