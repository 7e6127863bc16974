#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Scalars.h"
#include "core/formats/torch/aten/Table.h"
#include "core/ops/BeyondOnnx.h"

namespace backstep::aten {
namespace {

/// "aten::add_.Tensor" gives "add_".
std::string_view bareOperatorName(std::string_view name)
{
    if (name.starts_with("aten::") || name.starts_with("prim::"))
        name.remove_prefix(name.find("::") + 2);
    return name.find("::") == std::string_view::npos ? name.substr(0, name.find('.')) : name;
}

std::string qualifiedOperatorName(std::string_view name)
{
    return (name.find("::") == std::string_view::npos ? "aten::" : "") + std::string(name.substr(0, name.find('.')));
}

/// An entry, and how the name varies it.
struct Variant {
    ArrayRef<Overload> overloads;
    bool isInPlace = false;
    /// `select_copy`
    bool copiesView = false;
};

Variant findVariant(std::string_view spelled)
{
    const auto find = [](std::string_view name) {
        const auto found = Table::instance().entries().find(name);
        return found == Table::instance().entries().end() ? ArrayRef<Overload>() : found->second;
    };
    const std::string_view name = bareOperatorName(spelled);
    // Where the arguments cannot tell two overloads apart, an entry has the overload's name: "addmm.dtype".
    if (const auto named = find(spelled.substr(spelled.find(name))); !named.empty())
        return {named};
    if (!find(name).empty())
        return {find(name)};
    if (name.starts_with("__i"))
        return {find("__" + std::string(name.substr(3))), true};
    if (name.ends_with('_'))
        return {find(name.substr(0, name.size() - 1)), true};
    if (const auto view = find(name.substr(0, name.rfind("_copy")));
        name.ends_with("_copy") && std::ranges::any_of(view, &Overload::mayGiveView))
        return {view, false, true};
    return {};
}

std::string describeArguments(const Invocation& invocation)
{
    const auto describe = [](const Symbol& symbol) { return symbol.isTensor() ? "Tensor" : symbol.toString(); };
    std::string text;
    for (const Symbol& argument : invocation.positional)
        text += (text.empty() ? "" : ", ") + describe(argument);
    for (const auto& [name, argument] : invocation.keywords)
        text += (text.empty() ? "" : ", ") + name + '=' + describe(argument);
    return text;
}

std::pair<const Overload*, Arguments> bindOverload(const Builder& builder, const Variant& variant,
                                                   const Invocation& invocation)
{
    for (const Overload& overload : variant.overloads) {
        if (std::optional<Symbols> values = overload.signature.bind(invocation))
            return {&overload, Arguments(builder, overload.signature, std::move(*values))};
    }
    const std::string name = qualifiedOperatorName(invocation.name);
    if (variant.overloads.empty())
        refuse("the operator {} is not supported", name);
    refuse("{}({}) is not supported with these arguments", name, describeArguments(invocation));
}

/// In place, a tensor keeps its dtype. Only another tensor can promote it without PyTorch refusing the call.
Symbol inPlaceOf(const Emitter& emit, const Symbol& target, const Symbol& result)
{
    if (!target.isTensor() || !result.isTensor())
        return result;
    if (result.value != target.value)
        checkInPlace(target, result);
    const Node& node = *result.value->node();
    const auto numbers = node.attributes().find(promoteAttribute);
    const bool mayWiden =
        numbers != node.attributes().end() && node.inputs().size() > std::get<Dims>(numbers->second).size() + 1;
    const bool mayDiffer = mayWiden || result.dtype == DType::Bool || (result.dtype && target.dtype);
    Symbol stored = mayDiffer && result.value != target.value ? emit.castLike(result, target) : result;
    stored.isStrided = target.isStrided;
    return stored;
}

Builder builderForCall(const Builder& builder, const Invocation& invocation)
{
    Provenance provenance = builder.provenance();
    provenance.sourceOp = qualifiedOperatorName(invocation.name);
    return Builder(builder.block(), provenance);
}

void collectRunTimeValues(const Symbol& symbol, std::vector<Value*>& values)
{
    if (symbol.value)
        values.push_back(symbol.value);
    for (const Symbol& item : symbol.items)
        collectRunTimeValues(item, values);
}

} // namespace

Outcome lower(const Builder& builder, const Invocation& invocation)
{
    const Variant variant = findVariant(invocation.name);
    const auto [overload, a] = bindOverload(builder, variant, invocation);
    a.isView = overload->mayGiveView;
    const std::optional<Symbol> ofScalar = loweredAlongScalar(*overload, a);
    const Symbol result = ofScalar ? *ofScalar : overload->lowering(a);
    a.refuseUnread();
    if (!variant.isInPlace)
        return {result, a.changed, a.isView && !variant.copiesView};
    const Symbol stored = inPlaceOf(a, a.self(), result);
    return {stored, stored};
}

Outcome call(const Builder& builder, const Invocation& invocation)
{
    try {
        Outcome outcome = lower(builderForCall(builder, invocation), invocation);
        // An element that comes out of a list is no new result.
        if (bareOperatorName(invocation.name) != "__getitem__" && bareOperatorName(invocation.name) != "pop")
            outcome.result.tag = -1;
        return outcome;
    } catch (const Unsupported& reason) {
        const std::string name = qualifiedOperatorName(invocation.name);
        if (std::string_view(reason.what()).find(name) != std::string_view::npos)
            throw;
        refuse("{}: {}", name, reason.what());
    }
}

bool mayGiveView(std::string_view name)
{
    const Variant variant = findVariant(name);
    return !variant.isInPlace && !variant.copiesView && std::ranges::any_of(variant.overloads, &Overload::mayGiveView);
}

Symbol writeThrough(const Builder& builder, const Invocation& view, const Symbol& written, const Symbol& element)
{
    const auto [overload, a] = bindOverload(builderForCall(builder, view), findVariant(view.name), view);
    const Symbol& base = a.self();
    Symbol result;
    if (overload->inverse) {
        result = overload->inverse(a, written);
    } else {
        Invocation ofPositions = view;
        const Symbol positions = a("reshape_as", {a("arange", {a("numel", {base})}), base});
        if (ofPositions.positional.empty()) {
            const std::string& first = overload->signature.parameters().front().name;
            std::ranges::find(ofPositions.keywords, first, &std::pair<std::string, Symbol>::first)->second = positions;
        } else {
            ofPositions.positional.front() = positions;
        }
        Symbol viewed = lower(a.builder(), ofPositions).result;
        if (viewed.isSequence())
            viewed = a("__getitem__", {viewed, element});
        result = a("reshape_as", {a("index_put", {a("reshape", {base, Dims{-1}}), listOf({viewed}), written}), base});
    }
    Symbol changed = Symbol::ofTensor(result.value, base.dtype, base.rank);
    changed.isStrided = base.isStrided;
    return changed;
}

Symbols unpack(const Builder& builder, const Symbol& sequence, int count)
{
    if (!sequence.isSequence())
        refuse("unpacking {} is not supported", sequence.isTensor() ? "a tensor" : sequence.toString());
    if (const auto length = lengthOf(sequence); length && length != count)
        refuse("cannot unpack {} values into {}", *length, count);
    if (sequence.hasItems())
        return sequence.items;
    if (sequence.parts && count > 0)
        return sequence.parts(builder, count);
    Symbols elements;
    for (int position = 0; position < count; ++position)
        elements.push_back(Emitter(builder)("__getitem__", {sequence, position}));
    return elements;
}

Symbols opaque(const Builder& builder, const Invocation& invocation, const Unsupported& reason, int outputCount)
{
    std::vector<Value*> inputs;
    for (const Symbol& argument : invocation.positional)
        collectRunTimeValues(argument, inputs);
    for (const auto& [name, argument] : invocation.keywords)
        collectRunTimeValues(argument, inputs);
    const std::string name = qualifiedOperatorName(invocation.name);
    Attributes attributes;
    if (!findVariant(invocation.name).overloads.empty())
        attributes.emplace(unsupportedAttribute, reason.what());
    Symbols results;
    for (Value* output : builderForCall(builder, invocation).append(name, inputs, attributes, outputCount)->outputs())
        results.push_back(Symbol::ofTensor(output));
    return results;
}

} // namespace backstep::aten
