#include "core/formats/torch/aten/Emitter.h"

#include "core/formats/torch/aten/Table.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/CommonDType.h"

namespace backstep::aten {
namespace {

Symbols symbolsOf(Operands operands)
{
    Symbols symbols;
    std::ranges::transform(operands, std::back_inserter(symbols), &Operand::symbol);
    return symbols;
}

bool isAnyPythonNumber(const Symbol& operand)
{
    return operand.isNumber() || operand.isComplexNumber;
}

/// The dtype that `promotion` gives, if what is known of the operands settles it.
std::optional<DType> settledDType(Promotion promotion, ArrayRef<Symbol> operands)
{
    Symbols tensors;
    std::vector<PromotedOperand> known;
    for (const Symbol& operand : operands) {
        if (isAnyPythonNumber(operand)) {
            known.push_back({operand.isComplexNumber ? DType::Complex128 : dtypeOfNumber(operand.kind), false, true});
        } else if (!operand.isNone()) {
            if (!operand.dtype)
                return std::nullopt;
            tensors.push_back(operand);
            known.push_back({*operand.dtype, operand.rank != 0, false});
        }
    }
    const bool ranksAreKnown = std::ranges::all_of(tensors, [](const Symbol& x) { return x.rank.has_value(); });
    return ranksAreKnown || sharedFacts(tensors).dtype ? std::optional(promotedDType(promotion, known)) : std::nullopt;
}

/// The shortest that holds it.
DType literalDType(const Symbol& number)
{
    const bool isShort = number.kind == Symbol::Kind::Float && static_cast<float>(number.real) == number.real;
    return isShort ? DType::Float32 : dtypeOfNumber(number.kind);
}

/// For an operator that computes in `dtype`. One that half precision would round is left to its attribute `promote`.
DType dtypeForNumber(const Symbol& number, std::optional<DType> dtype)
{
    if (dtype && isHalf(*dtype) && Tensor::full(*dtype, {}, number.asReal()).item() != number.asReal())
        return DType::Float32;
    return dtype.value_or(literalDType(number));
}

std::optional<int> broadcastRank(const Symbols& operands)
{
    int rank = 0;
    for (const Symbol& operand : operands) {
        if (operand.isTensor() && !operand.rank)
            return std::nullopt;
        rank = std::max(rank, operand.rank.value_or(0));
    }
    return rank;
}

} // namespace

Symbol Operand::symbol() const
{
    if (m_symbol)
        return *m_symbol;
    if (m_integers)
        return Symbol::ofInts(*m_integers);
    return m_text ? Symbol::ofString(m_text) : Symbol{.kind = m_kind, .integer = m_integer, .real = m_real};
}

Facts factsOf(const Symbol& tensor)
{
    return {tensor.dtype, tensor.rank};
}

Facts realFactsOf(const Symbol& tensor)
{
    return {tensor.dtype ? std::optional(realTypeOf(*tensor.dtype)) : std::nullopt, tensor.rank};
}

Facts sharedFacts(const Symbols& tensors)
{
    Facts facts = tensors.empty() ? Facts() : factsOf(tensors.front());
    for (const Symbol& tensor : tensors) {
        if (tensor.dtype != facts.dtype)
            facts.dtype.reset();
        if (tensor.rank != facts.rank)
            facts.rank.reset();
    }
    return facts;
}

std::optional<DType> anyDType(Operands operands)
{
    std::optional<DType> widest;
    for (const Operand& operand : operands)
        widest = commonDType(widest, operand.symbol().dtype);
    return widest;
}

std::optional<int> rankPlus(const Symbol& tensor, std::optional<std::int64_t> more)
{
    return tensor.rank && more ? std::optional(std::max(0, *tensor.rank + static_cast<int>(*more))) : std::nullopt;
}

DType dtypeOfNumber(Symbol::Kind kind)
{
    if (kind == Symbol::Kind::Bool)
        return DType::Bool;
    return kind == Symbol::Kind::Int ? DType::Int64 : DType::Float64;
}

Symbol::Kind numberKindOf(DType dtype)
{
    if (dtype == DType::Bool)
        return Symbol::Kind::Bool;
    return isInteger(dtype) ? Symbol::Kind::Int : Symbol::Kind::Float;
}

std::optional<std::int64_t> lengthOf(const Symbol& sequence)
{
    return sequence.hasItems() ? std::ssize(sequence.items) : sequence.length;
}

std::optional<std::int64_t> knownInteger(const Symbol& number)
{
    const bool isKnown = (number.kind == Symbol::Kind::Int || number.kind == Symbol::Kind::Bool) && !number.value;
    return isKnown ? std::optional(number.integer) : std::nullopt;
}

Symbol listOf(Operands elements)
{
    return Symbol::ofList(symbolsOf(elements));
}

Symbol tupleOf(Operands elements)
{
    return Symbol::ofTuple(symbolsOf(elements));
}

Symbol named(Symbol symbol, std::string_view name)
{
    symbol.value->setName(name);
    return symbol;
}

Symbol Emitter::operator()(std::string_view name, Operands arguments) const
{
    return lower(m_builder, {std::string(name), symbolsOf(arguments)}).result;
}

Node* Emitter::append(std::string_view op, Operands inputs, Attributes attributes, int outputCount) const
{
    std::vector<Value*> values;
    for (const Symbol& input : symbolsOf(inputs))
        values.push_back(input.isNone() ? nullptr : m_builder.atRunTime(input, Symbol::Kind::NumberList).value);
    return m_builder.append(op, values, std::move(attributes), outputCount);
}

Symbol Emitter::make(std::string_view op, Operands inputs, Facts facts, Attributes attributes) const
{
    return Symbol::ofTensor(append(op, inputs, std::move(attributes), 1)->output(), facts.dtype, facts.rank);
}

Symbol Emitter::same(std::string_view op, Operands inputs, Attributes attributes) const
{
    return make(op, inputs, factsOf(inputs.front().symbol()), std::move(attributes));
}

Symbol Emitter::promoting(std::string_view op, Operands inputs, Attributes attributes) const
{
    const Operator& definition = *findOperator(op);
    Symbols operands = symbolsOf(inputs);
    const std::vector<int> positions = promotedPositions(definition, countOf(operands));
    const auto promoted = ArrayRef<Symbol>(operands).slice(positions.front(), positions.size());
    // Among themselves, Python's complex numbers keep their double precision.
    if (std::ranges::all_of(promoted, isAnyPythonNumber) && std::ranges::any_of(promoted, &Symbol::isComplexNumber)) {
        for (const int position : positions)
            operands[position] = cast(operands[position], DType::Complex128);
        Symbol number = promoting(op, std::vector<Operand>(operands.begin(), operands.end()), std::move(attributes));
        number.isComplexNumber = definition.kind != OperatorKind::Test && number.rank == 0;
        return number;
    }
    const std::optional<DType> dtype = settledDType(definition.promotion, promoted);
    bool isSettled = dtype && (dtype != DType::Bool || definition.promotion != Promotion::Arithmetic);
    Dims numbers;
    for (const int position : positions) {
        Symbol& operand = operands[position];
        if (isAnyPythonNumber(operand))
            numbers.push_back(position);
        if (operand.isNumber() && operand.isConstant())
            operand = cast(operand, dtypeForNumber(operand, dtype));
        isSettled = isSettled && (operand.isNone() || operand.dtype == dtype);
    }
    if (!isSettled)
        attributes.emplace(promoteAttribute, numbers);
    return make(op, std::vector<Operand>(operands.begin(), operands.end()), {dtype, broadcastRank(operands)},
                std::move(attributes));
}

Symbol Emitter::cast(const Operand& operand, DType dtype) const
{
    const Symbol given = operand.symbol();
    Symbol x = m_builder.atRunTime(given, Symbol::Kind::NumberList);
    if (given.isConstant()) {
        x.value->node()->setAttribute("value", x.value->literal()->converted(dtype));
        return Symbol::ofTensor(x.value, dtype, x.rank);
    }
    if (x.dtype == dtype)
        return Symbol::ofTensor(x.value, dtype, x.rank);
    return make("cast", {x}, {dtype, x.rank}, {{"to", std::string(dtypeName(dtype))}});
}

Symbol Emitter::castLike(const Operand& operand, const Symbol& like) const
{
    if (like.dtype)
        return cast(operand, *like.dtype);
    const Symbol given = operand.symbol();
    const Symbol x = given.isNumber() && given.isConstant() ? cast(given, literalDType(given))
                                                            : m_builder.atRunTime(given, Symbol::Kind::NumberList);
    return make("cast_like", {x, like}, {{}, x.rank});
}

Symbol Emitter::castToCode(const Operand& operand, const Symbol& code) const
{
    if (code.isNone())
        return operand.symbol();
    if (const auto known = knownInteger(code)) {
        const Symbol x = operand.symbol();
        // `x.float()` changes nothing in float32, but must be there when the model is run in half precision.
        if (x.isTensor() && x.dtype == DType::Float32 && dtypeOfScalarType(*known) == DType::Float32)
            return same("cast", {x}, {{"to", std::string(dtypeName(DType::Float32))}});
        return cast(operand, dtypeOfScalarType(*known));
    }
    const Node* origin = code.value ? code.value->node() : nullptr;
    if (!origin || origin->op() != "dtype_code")
        refuse("a dtype that the run decides is supported only as that of a tensor, x.dtype");
    return castLike(operand, Symbol::ofTensor(origin->input(0)));
}

Symbol Emitter::branch(const Symbol& condition, const Side& whenTrue, const Side& whenFalse) const
{
    if (const auto known = knownInteger(condition))
        return *known != 0 ? whenTrue(*this) : whenFalse(*this);
    const Node* node = append(op::If, {condition}, {}, 1);
    Symbols results;
    for (Block* block : node->blocks()) {
        results.push_back((results.empty() ? whenTrue : whenFalse)(Emitter(m_builder.in(block))));
        block->replaceOutput(0, results.back().value);
    }
    const Facts facts = sharedFacts(results);
    return Symbol::ofTensor(node->output(), facts.dtype, facts.rank);
}

} // namespace backstep::aten
