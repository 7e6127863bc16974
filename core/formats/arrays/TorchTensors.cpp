#include "core/formats/arrays/Codecs.h"
#include "core/formats/arrays/pickle/Archive.h"

namespace backstep {
namespace {

using torch::Pickled;

bool isPickledNumber(const Pickled* value)
{
    return value->kind == Pickled::Kind::Bool || value->kind == Pickled::Kind::Int ||
           value->kind == Pickled::Kind::Float;
}

Tensor tensorOfPickled(const std::vector<const Pickled*>& numbers, Dims sizes)
{
    Pickled::Kind widest = Pickled::Kind::Bool;
    Dims integers;
    std::vector<double> reals;
    for (const Pickled* number : numbers) {
        widest = std::max(widest, number->kind);
        integers.push_back(number->integer);
        reals.push_back(number->kind == Pickled::Kind::Float ? number->real : static_cast<double>(number->integer));
    }
    if (widest == Pickled::Kind::Float)
        return Tensor::fromDoubles(DType::Float64, std::move(sizes), reals);
    return Tensor::fromInts(widest == Pickled::Kind::Int ? DType::Int64 : DType::Bool, std::move(sizes), integers);
}

class TensorCollector {
public:
    NamedTensors tensors;

    void visit(const Pickled& value, const std::string& path, int depth)
    {
        constexpr int deepest = 64;
        constexpr std::size_t mostWork = 200'000'000;
        m_work += 100 + path.size() + value.items.size();
        if (depth > deepest || m_work > mostWork)
            fail("its values contain themselves, or are too many");
        if (value.kind == Pickled::Kind::Tensor) {
            tensors.push_back({path, value.tensor.contiguous()});
        } else if (isPickledNumber(&value)) {
            tensors.push_back({path, tensorOfPickled({&value}, {})});
        } else if (value.kind == Pickled::Kind::List && !value.items.empty() &&
                   std::ranges::all_of(value.items, isPickledNumber)) {
            tensors.push_back({path, tensorOfPickled(value.items, {std::ssize(value.items)})});
        } else {
            visitItems(value, path, depth);
        }
    }

private:
    void visitItems(const Pickled& value, const std::string& path, int depth)
    {
        for (std::size_t index = 0; index < value.items.size(); ++index) {
            // The numbers of a scripted module are its settings.
            if (value.kind == Pickled::Kind::Object && isPickledNumber(value.items[index]))
                continue;
            std::string key = std::to_string(index);
            if (index < value.keys.size()) {
                const Pickled& given = *value.keys[index];
                key = given.kind == Pickled::Kind::Int ? std::to_string(given.integer) : given.text;
            }
            visit(*value.items[index], path.empty() ? key : path + '.' + key, depth + 1);
        }
    }

    std::size_t m_work = 0;
};

} // namespace

NamedTensors decodeTorchTensors(const Bytes& bytes, const std::string& loneName)
{
    if (!isZip(bytes))
        fail("this is not an archive that torch.save wrote; if it is from before PyTorch 1.6, load it and save it "
             "again");
    TensorCollector collector;
    try {
        collector.visit(torch::Archive(bytes).readPickle("data").root(), {}, 0);
    } catch (const torch::UnknownGlobal& error) {
        fail("{}; save tensors and numbers alone, as with torch.save(model.state_dict(), \"weights.pt\")",
             error.what());
    }
    if (collector.tensors.size() == 1 && collector.tensors[0].name.empty())
        collector.tensors[0].name = loneName;
    return std::move(collector.tensors);
}

} // namespace backstep
