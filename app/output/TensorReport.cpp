#include "app/output/TensorReport.h"

#include "app/output/Console.h"
#include "app/output/Table.h"
#include "core/cpu/Summarize.h"
#include "core/debug/language/Display.h"
#include "core/tensor/Digits.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

constexpr std::int64_t mostElementsPrinted = 32;
constexpr std::int64_t mostElementsInJson = 256;
/// More than this, and the table alone is easier to read.
constexpr int mostTensorsPrinted = 8;
constexpr std::size_t elementsPerLine = 8;

std::string formatResult(const Tensor& single)
{
    if (isComplex(single.dtype()))
        return joinComplex(formatResult(single.asPairs().selected(-1, 0)),
                           formatResult(single.asPairs().selected(-1, 1)));
    const DType dtype = single.dtype();
    if (!isFloat(dtype))
        return formatElement(single);
    return formatReal(isHalf(dtype) ? shortestDecimal(single.item(), dtype) : single.item(), 6);
}

std::string formatNonFinite(const Summary& summary)
{
    const std::string nans = summary.nanCount > 0 ? fmt::format("{} NaN", summary.nanCount) : "";
    const std::string infs = summary.infCount > 0 ? fmt::format("{} Inf", summary.infCount) : "";
    return nans + (nans.empty() || infs.empty() ? "" : ", ") + infs;
}

std::vector<StyledText::Span> summaryRow(const NamedTensor& entry)
{
    const Tensor& tensor = entry.tensor;
    std::vector<StyledText::Span> row{{entry.name, TextStyle::Name}, {formatType(tensor.dtype(), tensor.sizes())}};
    const Summary summary = summarizeAny(tensor);
    const TextStyle style = summary.isFinite() ? TextStyle::Plain : TextStyle::Problem;
    const bool isSingle = tensor.count() == 1;
    const bool hasRange = !isSingle && summary.min <= summary.max;
    const int digits = isFloat(tensor.dtype()) ? 4 : 16;
    row.push_back({isSingle ? formatResult(tensor) : "", style});
    row.push_back({tensor.count() > 1 ? formatReal(summary.fullNorm(), 4) : "", style});
    row.push_back({hasRange ? formatReal(summary.min, digits) : ""});
    row.push_back({hasRange ? formatReal(summary.max, digits) : ""});
    row.push_back({formatNonFinite(summary), style});
    return row;
}

} // namespace

std::string formatReal(double number, int digits)
{
    if (std::isnan(number))
        return "NaN";
    if (std::isinf(number))
        return number > 0 ? "Inf" : "-Inf";
    return fmt::format("{:.{}g}", number, digits);
}

Summary summarizeAny(const Tensor& tensor)
{
    return cpu::summaryOf(isFloat(tensor.dtype()) ? tensor : tensor.converted(DType::Float64));
}

StyledText reportTensors(const std::string& heading, const NamedTensors& tensors)
{
    constexpr auto right = Table::Align::Right;
    Table table(
        {{heading}, {"type"}, {"value", right}, {"norm", right}, {"min", right}, {"max", right}, {"non-finite"}});
    for (const NamedTensor& entry : tensors)
        table.addRow(summaryRow(entry));
    StyledText text = table.toText();

    const auto isSmall = [](const NamedTensor& entry) {
        return entry.tensor.count() > 1 && entry.tensor.count() <= mostElementsPrinted;
    };
    if (std::ranges::count_if(tensors, isSmall) > mostTensorsPrinted)
        return text;
    for (const NamedTensor& entry : tensors) {
        if (isSmall(entry))
            text.add("\n")
                .add(withControlsEscaped(entry.name), TextStyle::Name)
                .add("\n")
                .add(gridOfElements(entry.tensor, {formatResult, elementsPerLine}));
    }
    return text;
}

Json tensorToJson(const NamedTensor& entry)
{
    const Tensor& tensor = entry.tensor;
    Json json{{"name", entry.name}};
    json.update(summaryToJson(tensor, summarizeAny(tensor)));
    if (tensor.count() <= mostElementsInJson)
        json["values"] = elementsToJson(tensor);
    return json;
}

Json tensorsToJson(const NamedTensors& tensors)
{
    Json list = Json::array();
    for (const NamedTensor& entry : tensors)
        list.push_back(tensorToJson(entry));
    return list;
}

StyledText hintAtDiagnosis(const NamedTensors& tensors)
{
    if (std::ranges::all_of(tensors, [](const NamedTensor& entry) { return summarizeAny(entry.tensor).isFinite(); }))
        return {};
    return StyledText().add("\n`backstep diagnose` finds where the non-finite elements were born.\n", TextStyle::Muted);
}

} // namespace backstep
