#include "core/formats/importing/Builder.h"
#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/Operator.h"

namespace backstep::aten {
namespace {

Tensor literalOfNumbers(const Symbols& numbers, DType dtype, Dims sizes)
{
    Dims integers;
    std::vector<double> reals;
    for (const Symbol& number : numbers) {
        integers.push_back(number.integer);
        reals.push_back(number.asReal());
    }
    return isFloat(dtype) ? Tensor::fromDoubles(dtype, std::move(sizes), reals)
                          : Tensor::fromInts(dtype, std::move(sizes), integers);
}

Symbol packNumbers(const Builder& builder, const Symbols& numbers)
{
    DType dtype = numbers.empty() ? DType::Int64 : DType::Bool;
    for (const Symbol& number : numbers)
        dtype = std::max(dtype, dtypeOfNumber(number.kind));
    if (std::ranges::all_of(numbers, &Symbol::isConstant))
        return Symbol::ofNumberList(builder.constant(literalOfNumbers(numbers, dtype, {countOf(numbers)})), dtype,
                                    countOf(numbers));
    const Emitter emit(builder);
    std::vector<Value*> parts;
    parts.reserve(numbers.size());
    for (const Symbol& number : numbers) {
        parts.push_back(number.isConstant() ? builder.constant(literalOfNumbers({number}, dtype, {1}))
                                            : emit.make("unsqueeze", {emit.cast(number, dtype), Dims{0}}).value);
    }
    return Symbol::ofNumberList(parts.size() == 1 ? parts[0] : builder.add("concat", parts, {{"axis", 0}}), dtype,
                                countOf(numbers));
}

Symbol packTensors(const Builder& builder, const Symbols& tensors)
{
    std::vector<Value*> elements;
    std::ranges::transform(tensors, std::back_inserter(elements), &Symbol::value);
    const Facts facts = sharedFacts(tensors);
    Symbol list = Symbol::ofTensorList(builder.add(op::List, elements), facts.dtype, facts.rank);
    list.length = countOf(tensors);
    return list;
}

} // namespace

Node* Builder::append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount) const
{
    std::vector<Value*> given = inputs.vec();
    std::ranges::replace(given, nullptr, m_block->graph()->none());
    return importing::appendNode(m_block, m_provenance, op, std::move(given), std::move(attributes), outputCount);
}

Value* Builder::add(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes) const
{
    return append(op, inputs, std::move(attributes))->output();
}

Value* Builder::constant(Tensor tensor) const
{
    return add(op::Constant, {}, {{"value", std::move(tensor)}});
}

Symbol Builder::atRunTime(const Symbol& symbol, Symbol::Kind ifEmpty) const
{
    if (symbol.value)
        return symbol;
    if (symbol.isNumber())
        return Symbol::ofNumber(symbol.kind, constant(literalOfNumbers({symbol}, dtypeOfNumber(symbol.kind), {})));
    const Symbols& items = symbol.items;
    if (symbol.hasItems() && std::ranges::all_of(items, &Symbol::isNumber) &&
        (!items.empty() || ifEmpty == Symbol::Kind::NumberList))
        return packNumbers(*this, items);
    if (symbol.hasItems() && std::ranges::all_of(items, &Symbol::isTensor))
        return packTensors(*this, items);
    refuse("{} is not supported as a value at run time; only tensors, numbers and lists of either are",
           symbol.toString());
}

} // namespace backstep::aten
