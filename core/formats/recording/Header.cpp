#include "core/formats/recording/Header.h"

#include "core/base/Limits.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/recording/Fields.h"

#include <cmath>
#include <limits>
#include <unordered_map>

namespace backstep::recorded {
namespace {

constexpr std::int64_t recordingVersion = 1;

/// Sizes, strides and offsets within this can be multiplied by a size that fits in memory, and not overflow a double.
std::int64_t extentOf(const Json& json)
{
    constexpr std::int64_t largest = std::int64_t{1} << 48;
    const std::int64_t number = integerOf(json);
    if (number < 0 || number > largest)
        fail("{} is no size, stride or offset", number);
    return number;
}

int lineOf(const Json& json)
{
    constexpr std::int64_t mostLines = 100'000'000;
    return json.is_null() ? 0 : static_cast<int>(std::clamp<std::int64_t>(integerOf(json), 0, mostLines));
}

template <typename Kind>
Kind kindNamed(const Json& name, ArrayRef<std::string_view> names)
{
    const auto found = std::ranges::find(names, name.get<std::string>());
    if (found == names.end())
        fail("the kind '{}' is not known", name.get<std::string>());
    return static_cast<Kind>(found - names.begin());
}

Window readWindow(const Json& entry)
{
    Window window;
    Layout& layout = window.layout;
    std::ranges::transform(itemsOf(entry.at("shape")), std::back_inserter(layout.sizes), extentOf);
    std::ranges::transform(itemsOf(fieldOf(entry, "strides")), std::back_inserter(layout.strides), extentOf);
    if (layout.rank() > limits::rank)
        fail("a tensor has {} axes, and the limit is {}", layout.rank(), limits::rank);
    elementCount(layout.sizes);
    const std::string dtype = entry.at("dtype");
    const auto found = std::ranges::find(allDTypes(), dtype, dtypeName);
    if (found == allDTypes().end())
        window.unsupported = "the dtype " + dtype;
    else if (!entry.contains("strides"))
        layout = Layout::rowMajor(*found, layout.sizes);
    else if (entry.at("strides").is_null())
        window.unsupported = "a sparse tensor";
    else if (layout.strides.size() != layout.sizes.size())
        fail("it has {} sizes and {} strides", layout.sizes.size(), layout.strides.size());
    else
        layout.dtype = *found;
    window.isConjugated = entry.value("conjugate", false);
    window.isNegated = entry.value("negative", false);
    if (!window.unsupported.empty())
        layout = Layout::rowMajor(layout.dtype, layout.sizes);
    return window;
}

class HeaderReader {
public:
    HeaderReader(const Json& json, Header& header) : m_json(json), m_header(header) {}

    void read()
    {
        if (const std::int64_t version = integerOf(m_json.at("version")); version != recordingVersion)
            fail("this is a version {} recording, and this Backstep reads version {}; open it with a newer one",
                 version, recordingVersion);
        m_header.framework = m_json.at("framework");
        if (const Json& raised = fieldOf(m_json, "exception"); !raised.is_null())
            m_header.exception = {raised.at("type").get<std::string>() + ": " + raised.value("message", ""),
                                  optionalIndexOf(fieldOf(raised, "event"), std::numeric_limits<int>::max(), "event")};
        if (const Json& scale = fieldOf(m_json, "loss_scale"); !scale.is_null()) {
            if (const double factor = numberOf(scale); std::isfinite(factor) && factor > 0)
                m_header.lossScale = factor;
        }
        const auto text = [](const Json& entry) { return entry.get<std::string>(); };
        readTable("gaps", m_header.gaps, text);
        readTable("operators", m_header.operators, text);
        readTable("modules", m_header.modulePaths, [&](const Json& entry) { return text(entry.at("path")); });
        readTensors();
        readCode();
    }

private:
    template <typename Entry, typename Reader>
    void readTable(const char* key, std::vector<Entry>& table, const Reader& reader)
    {
        within([&] { return fmt::format("{}[{}]", key, table.size()); },
               [&] {
                   for (const Json& entry : itemsOf(fieldOf(m_json, key)))
                       table.push_back(reader(entry));
               });
    }

    int valueAt(const Json& entry) const { return indexOf(entry.at("value"), m_header.values.size(), "value"); }

    void readTensors()
    {
        readTable("layouts", m_header.windows, readWindow);
        std::unordered_map<std::int64_t, int> storages;
        readTable("values", m_header.values, [&](const Json& entry) {
            const int storage = storages.try_emplace(integerOf(entry.at(1)), countOf(storages)).first->second;
            return RecordedValue{indexOf(entry.at(0), m_header.windows.size(), "layout"), storage,
                                 extentOf(entry.at(2))};
        });
        m_header.storageCount = countOf(storages);
        readTable("outside", m_header.outside, [&](const Json& entry) {
            const Json& name = fieldOf(entry, "name");
            return OutsideTensor{
                kindNamed<OutsideTensor::Kind>(entry.at("kind"), {"input", "parameter", "buffer", "literal"}),
                valueAt(entry), indexOf(entry.at("data"), m_header.tensors.size(), "stored tensor"),
                name.is_null() ? "" : name.get<std::string>(), entry.value("requires_grad", false)};
        });
        readTable("gradients", m_header.gradients, [&](const Json& entry) {
            return LeafGradient{valueAt(entry), numberOf(entry.at("norm")), integerOf(entry.at("nonfinite"))};
        });
    }

    /// A place or a trip refers only to those that have been read, so neither table has a cycle.
    void readCode()
    {
        Header& r = m_header;
        readTable("files", r.files,
                  [](const Json& entry) { return SourceFile{entry.at("name"), entry.value("framework", false)}; });
        readTable("places", r.places, [&](const Json& entry) {
            return CodePlace{optionalIndexOf(entry.at(0), r.places.size(), "earlier place"),
                             indexOf(entry.at(1), r.files.size(), "file"), lineOf(entry.at(2)), entry.at(3),
                             lineOf(entry.at(4))};
        });
        readTable("loops", r.loops, [&](const Json& entry) {
            return PythonLoop{kindNamed<PythonLoop::Kind>(entry.at("kind"), {"for", "while", "comprehension"}),
                              indexOf(entry.at("file"), r.files.size(), "file"),
                              entry.at("function"),
                              lineOf(entry.at("lines").at(0)),
                              lineOf(entry.at("lines").at(1)),
                              optionalIndexOf(fieldOf(entry, "caller"), r.places.size(), "place")};
        });
        readTable("trips", r.trips, [&](const Json& entry) {
            return LoopTrip{optionalIndexOf(entry.at(0), r.trips.size(), "earlier trip"),
                            indexOf(entry.at(1), r.loops.size(), "loop"), integerOf(entry.at(2)),
                            extentOf(entry.at(3))};
        });
    }

    const Json& m_json;
    Header& m_header;
};

std::vector<Tensor> numberedTensors(const Bytes& bytes)
{
    std::unordered_map<std::string, Tensor> byName;
    for (NamedTensor& entry : decodeSafetensors(bytes))
        byName.emplace(std::move(entry.name), std::move(entry.tensor));
    std::vector<Tensor> tensors;
    while (tensors.size() < byName.size()) {
        const auto found = byName.find(std::to_string(tensors.size()));
        if (found == byName.end())
            fail("there is no tensor '{}'", tensors.size());
        tensors.push_back(found->second);
    }
    return tensors;
}

} // namespace

Tensor Header::tensorOf(const Contents& contents) const
{
    const Tensor& tensor = tensors[contents.data];
    const Window& window = windowOf(contents.value);
    if (window.unsupported.empty() && tensor.sizes().vec() != window.layout.asPairs().sizes)
        fail("the stored tensor {} has the shape {}, but value {} has {}", contents.data, formatDims(tensor.sizes()),
             contents.value, formatDims(window.layout.asPairs().sizes));
    const DType dtype = window.layout.dtype;
    return isComplex(dtype) ? tensor.converted(realTypeOf(dtype)).asComplex() : tensor;
}

double Header::tolerance(bool usedAccelerator) const
{
    const auto isInHalf = [](const Window& window) { return isHalf(window.layout.dtype); };
    if (std::ranges::any_of(windows, isInHalf))
        return 5e-2;
    // A GPU multiplies float32 with 10 bits of mantissa where TF32 is on, as it is for convolutions by default.
    return usedAccelerator ? 1e-2 : 1e-3;
}

Header readHeader(const RecordingMembers& members)
{
    Header header;
    within([] { return "the recording's tensors"; }, [&] { header.tensors = numberedTensors(members.tensors); });
    within([] { return "the recording's header"; }, [&] { HeaderReader(parseShallow(members.header), header).read(); });
    return header;
}

} // namespace backstep::recorded
