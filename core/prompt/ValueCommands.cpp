#include "core/debug/language/Display.h"
#include "core/debug/language/Expression.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/arrays/GivenValue.h"
#include "core/formats/arrays/Literal.h"
#include "core/prompt/Commands.h"

#include <nlohmann/json.hpp>

namespace backstep::language {
namespace {

void addNotice(Invocation& call, const std::string& notice)
{
    call.text().add(notice + "\n", TextStyle::Muted);
    call.json["notices"].push_back(notice);
}

Datum evaluateText(Invocation& call, std::string_view text)
{
    const Expression expression = parseExpression(text, call.graph());
    Datum datum = expression.evaluate(call.session);
    for (const std::string& number : expression.ambiguousNumbers)
        addNotice(call, fmt::format("{0} is read as a number; write \"{0}\" for the value of that name", number));
    if (std::holds_alternative<std::monostate>(datum) && !expression.readsGradient())
        fail("there is no trip here, outside the loop");
    return datum;
}

/// Where the file's name begins in `EXPRESSION FILE`. It is found from the end, since "h /tmp/h.npy" reads as a
/// division.
std::size_t startOfPath(std::string_view text)
{
    if (text.size() > 1 && (text.ends_with('"') || text.ends_with('\'')))
        return text.rfind(text.back(), text.size() - 2);
    return text.find_last_of(" \t");
}

/// Whether it is in one of the forms of `--input` that are not expressions, or that keep more digits.
bool isGivenValue(std::string_view text)
{
    const std::filesystem::path path(text);
    const std::string_view callee = trimmed(text.substr(0, text.find('(')));
    const bool isGenerator =
        callee != text && (callee == "normal" || callee == "uniform" || callee == "zeros" || callee == "ones");
    const bool isNumber =
        text.find_first_not_of("0123456789.", text.starts_with('-') ? 1 : 0) == std::string_view::npos;
    return text.starts_with('[') || isGenerator || isNumber || holdsInputs(path);
}

Tensor parseReplacement(Invocation& call, const Value& value, DType dtype)
{
    const std::string_view text = call.arguments.takeRest();
    if (text.empty())
        call.arguments.failExpecting("a value after '='");
    const Type anyShape{.kind = Type::Kind::Tensor, .dtype = dtype};
    if (!isGivenValue(text)) {
        // An expression is in float64 by our choice, so rounding it is worth no notice.
        const Tensor result = tensorOf(evaluateText(call, text));
        return isFloat(dtype) ? result.converted(dtype) : fitArray(result, value.name(), anyShape).tensor;
    }
    GivenValue given;
    // The file is no input of the run, so `save` may write it again.
    InputFiles::readBy([&] { given = parseValue(text, value.name(), anyShape, call.session.options().seed); });
    for (const std::string& notice : given.notices)
        addNotice(call, notice);
    return given.tensor;
}

Tensor withSliceReplaced(const Tensor& whole, ArrayRef<SliceIndex> indices, const Tensor& part)
{
    Tensor copy = Tensor::uninitialized(whole.dtype(), whole.sizes().vec());
    const std::span<std::byte> target = copy.writableBytes();
    const Tensor original = whole.contiguous();
    std::ranges::copy(original.bytes(), target.begin());

    const Tensor slice = tensorOf(subscripted(copy, indices));
    if (DimsRef(broadcastSizes(part.sizes(), slice.sizes())) != slice.sizes())
        fail("a value of shape {} does not fit a slice of shape {}", formatDims(part.sizes()),
             formatDims(slice.sizes()));
    const Tensor packed = part.broadcastTo(slice.sizes()).contiguous();
    const auto width = static_cast<std::int64_t>(elementSize(whole.dtype()));
    auto source = packed.bytes().begin();
    forEachOffset(slice.sizes(), slice.strides(), slice.offset(), [&](std::int64_t offset) {
        source = std::ranges::copy_n(source, width, target.begin() + offset * width).in;
    });
    return copy;
}

} // namespace

void showBriefly(Invocation& call, const char* key, const Value& value, Pass pass)
{
    if (value.node())
        showBriefly(call, key, {value.name(), &value, value.node(), pass});
}

void showBriefly(Invocation& call, const char* key, const ValueReference& reference)
{
    showBriefly(call, key, reference, [&] { return reference.read(call.session); });
}

void showBriefly(Invocation& call, const char* key, const ValueReference& reference, const std::function<Datum()>& read)
{
    Datum datum;
    try {
        datum = read();
    } catch (const Interrupted&) {
        throw;
    } catch (const Error&) {
        return;
    }
    if (std::holds_alternative<std::monostate>(datum))
        return;
    call.text().add("  ").add(briefText(reference.toString(), datum));
    Json json;
    json["name"] = reference.name;
    json["gradient"] = reference.pass == Pass::Backward;
    json.update(briefJson(datum));
    call.json[key].push_back(std::move(json));
}

void print(Invocation& call)
{
    const std::string_view text = call.arguments.takeRest();
    call.json["expression"] = text;
    const Datum datum = evaluateText(call, text);
    call.text().add(fullText(text, datum));
    call.json["value"] = fullJson(datum);
    if (std::holds_alternative<std::monostate>(datum)) {
        const bool isEarly = call.session.position().pass == Pass::Forward && text.find('@') == std::string_view::npos;
        addNotice(call, isEarly ? "gradients arrive in the backward pass: 'goto grad NAME' goes there"
                                : "no gradient has arrived, which is not the same as zero");
    }
}

void save(Invocation& call)
{
    const std::size_t start = startOfPath(call.arguments.rest());
    if (start == std::string_view::npos)
        fail("save takes a value and a file, as in: save h h.npy");
    const std::string name(trimmed(call.arguments.take(start)));
    const std::string path = call.arguments.takePath();
    requireArrayFile(path);

    const Datum datum = evaluateText(call, name);
    NamedTensors arrays;
    if (const auto* list = std::get_if<TensorList>(&datum)) {
        for (std::int64_t index = 0; index < list->size(); ++index) {
            if ((*list)[index].defined())
                arrays.push_back({fmt::format("{}.{}", name, index), (*list)[index]});
        }
    } else {
        arrays.push_back({name, tensorOf(datum)});
    }
    writeArrays(path, arrays);
    call.text().add(fmt::format("Wrote {}.\n", path));
    call.json["file"] = path;
}

void set(Invocation& call)
{
    const ValueReference typed = parseReference(call.arguments, call.graph());
    refuseTrips(typed, "'goto' it first");
    const ValueReference reference = typed.resolvedIn(call.session);
    if (reference.trips)
        fail("{} is out of scope here; 'goto {}' to change it where it is computed", typed.toString(),
             reference.toString());
    if (reference.pass == Pass::Backward)
        fail("a gradient cannot be set, only a value");
    const Value& value = reference.requireValue();
    const Subscript subscript = call.arguments.accept("[") ? parseSubscript(call.arguments, call.graph()) : Subscript();
    call.arguments.expect("=");

    const Datum current = reference.read(call.session);
    if (!std::holds_alternative<Tensor>(current))
        fail("{} is a list, and only a tensor can be set", reference.toString());
    const Tensor given = parseReplacement(call, value, tensorOf(current).dtype());
    call.session.set(value.id(),
                     subscript ? withSliceReplaced(tensorOf(current), subscript(call.session), given) : given);
    showBriefly(call, "values", reference);
}

void unset(Invocation& call)
{
    const int count = countOf(call.session.whatIfs());
    if (call.arguments.atEnd()) {
        for (int index = count; index-- > 0;)
            call.session.removeWhatIf(index);
        return;
    }
    const std::int64_t number = call.arguments.takeWholeNumber("a number from 'info whatifs'");
    call.arguments.expectEnd();
    if (number < 1 || number > count)
        fail("there is no what-if {}; 'info whatifs' lists them", number);
    call.session.removeWhatIf(static_cast<int>(number) - 1);
}

void listWhatIfs(Invocation& call)
{
    Json list = Json::array();
    for (const WhatIf& whatIf : call.session.whatIfs()) {
        const std::string& name = call.graph().value(whatIf.value)->name();
        const Place place = placeOf(call.graph(), whatIf.position);
        Json json;
        json["number"] = list.size() + 1;
        json["name"] = name;
        json["position"] = toJson(call.graph(), whatIf.position, place.node);
        json["value"] = briefJson(whatIf.tensor);
        list.push_back(std::move(json));
        call.text().add(fmt::format("What-if {} at {}\n  ", list.size(), place.toString()));
        call.text().add(briefText(quoteName(name), whatIf.tensor));
    }
    if (list.empty())
        call.text().add("No what-ifs.\n");
    call.json["whatifs"] = std::move(list);
}

} // namespace backstep::language
