#include "core/debug/language/Display.h"

#include "core/tensor/Digits.h"
#include "core/tensor/Statistics.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// A tensor with more elements shows only the ends of its long axes.
constexpr std::int64_t mostShownWhole = 200;
constexpr std::int64_t shownAtEachEnd = 3;
constexpr std::int64_t mostShownInline = 6;
constexpr std::size_t lineWidth = 100;

/// Calls `show(index)` for the positions that are shown, and `skip()` for the gap between them.
template <typename Show, typename Skip>
void forEachShown(std::int64_t size, bool abridges, Show show, Skip skip)
{
    for (std::int64_t index = 0; index < size; ++index) {
        if (abridges && index == shownAtEachEnd && size > 2 * shownAtEachEnd) {
            skip();
            index = size - shownAtEachEnd;
        }
        show(index);
    }
}

std::string formatScalar(const Tensor& scalar)
{
    if (isComplex(scalar.dtype()))
        return joinComplex(formatScalar(scalar.asPairs().selected(-1, 0)),
                           formatScalar(scalar.asPairs().selected(-1, 1)));
    return isInteger(scalar.dtype()) ? formatElement(scalar) : formatNumber(scalar.item(), scalar.dtype());
}

/// Lays a tensor out in nested brackets, with its columns aligned.
class ElementGrid {
public:
    ElementGrid(const Tensor& tensor, GridStyle style) : m_style(style), m_abridges(tensor.count() > mostShownWhole)
    {
        // The first layout only measures the columns.
        addBlock(tensor, 2);
        m_text = StyledText().add("  ");
        addBlock(tensor, 2);
        m_text.add("\n");
    }

    const StyledText& text() const { return m_text; }

private:
    void addBlock(const Tensor& tensor, std::size_t indent)
    {
        if (tensor.rank() == 0) {
            const std::string element = m_style.format(tensor);
            m_width = std::max(m_width, element.size());
            m_text.add(fmt::format("{:>{}}", element, m_width),
                       std::isfinite(tensor.magnitudesIfComplex().item()) ? TextStyle::Plain : TextStyle::Problem);
            return;
        }
        const std::size_t fitting = std::max<std::size_t>(1, lineWidth / (m_width + 2));
        const std::size_t perLine = tensor.rank() > 1 ? 1 : m_style.perLine.value_or(fitting);
        std::size_t shown = 0;
        const auto separate = [&] {
            if (shown > 0)
                m_text.add(shown % perLine == 0 ? ",\n" + std::string(indent + 1, ' ') : ", ");
            ++shown;
        };
        m_text.add("[");
        forEachShown(
            tensor.sizes()[0], m_abridges,
            [&](std::int64_t index) {
                separate();
                addBlock(tensor.selected(0, index), indent + 1);
            },
            [&] {
                separate();
                m_text.add("...", TextStyle::Muted);
            });
        m_text.add("]");
    }

    GridStyle m_style;
    bool m_abridges;
    std::size_t m_width = 0;
    StyledText m_text;
};

bool fitsInline(const Tensor& tensor)
{
    return tensor.count() <= mostShownInline;
}

std::string inlineElements(const Tensor& tensor)
{
    if (tensor.rank() == 0)
        return formatScalar(tensor);
    std::string text;
    for (std::int64_t index = 0; tensor.count() > 0 && index < tensor.sizes()[0]; ++index)
        text += (index > 0 ? ", " : "") + inlineElements(tensor.selected(0, index));
    return "[" + text + "]";
}

StyledText describeTensor(const Tensor& tensor)
{
    const Summary summary = summarizeOnHost(tensor);
    const std::string type = formatType(tensor.dtype(), tensor.sizes());
    StyledText text;
    if (fitsInline(tensor)) {
        text.add(inlineElements(tensor), summary.isFinite() ? TextStyle::Plain : TextStyle::Problem);
        return tensor.rank() == 0 ? text : text.add("  " + type, TextStyle::Muted);
    }
    text.add(type, TextStyle::Muted);
    if (isFloat(tensor.dtype()))
        text.add(fmt::format("  norm {:.6g}", summary.fullNorm()));
    if (summary.min <= summary.max)
        text.add(fmt::format("  {0}min {1:.6g}  {0}max {2:.6g}", isComplex(tensor.dtype()) ? "abs " : "", summary.min,
                             summary.max));
    if (summary.nanCount > 0)
        text.add(fmt::format("  {} NaN", summary.nanCount), TextStyle::Problem);
    if (summary.infCount > 0)
        text.add(fmt::format("  {} Inf", summary.infCount), TextStyle::Problem);
    return text;
}

Datum elementOf(const TensorList& list, std::int64_t index)
{
    return list[index].defined() ? Datum(list[index]) : Datum();
}

} // namespace

StyledText gridOfElements(const Tensor& tensor, GridStyle style)
{
    return ElementGrid(tensor, style).text();
}

Json summaryToJson(const Tensor& tensor, const Summary& summary)
{
    const bool hasRange = summary.min <= summary.max;
    Json json;
    json["dtype"] = dtypeName(tensor.dtype());
    json["shape"] = tensor.sizes().vec();
    json["norm"] = numberToJson(summary.fullNorm());
    json["min"] = hasRange ? Json(summary.min) : Json();
    json["max"] = hasRange ? Json(summary.max) : Json();
    json["nan_count"] = summary.nanCount;
    json["inf_count"] = summary.infCount;
    return json;
}

StyledText briefText(std::string_view label, const Datum& datum)
{
    StyledText text;
    text.add(std::string(label), TextStyle::Name).add(" = ");
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        text.add(describeTensor(*tensor));
    else if (const auto* list = std::get_if<TensorList>(&datum))
        text.add(fmt::format("list of {}", list->size()));
    else
        text.add("none", TextStyle::Muted);
    return text.add("\n");
}

StyledText fullText(std::string_view label, const Datum& datum)
{
    StyledText text = briefText(label, datum);
    if (const auto* tensor = std::get_if<Tensor>(&datum); tensor && !fitsInline(*tensor))
        text.add(gridOfElements(*tensor, {formatScalar}));
    if (const auto* list = std::get_if<TensorList>(&datum)) {
        forEachShown(
            list->size(), true,
            [&](std::int64_t index) { text.add(briefText(fmt::format("  [{}]", index), elementOf(*list, index))); },
            [&] { text.add("  ...\n", TextStyle::Muted); });
    }
    return text;
}

Json briefJson(const Datum& datum)
{
    Json json;
    if (const auto* list = std::get_if<TensorList>(&datum))
        json["length"] = list->size();
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        json = summaryToJson(*tensor, summarizeOnHost(*tensor));
    return json;
}

Json fullJson(const Datum& datum)
{
    Json json = briefJson(datum);
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        json["values"] = elementsToJson(*tensor);
    if (const auto* list = std::get_if<TensorList>(&datum)) {
        json["elements"] = Json::array();
        for (std::int64_t index = 0; index < list->size(); ++index)
            json["elements"].push_back(fullJson(elementOf(*list, index)));
    }
    return json;
}

} // namespace backstep
