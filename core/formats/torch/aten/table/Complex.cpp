// PyTorch conjugates and negates lazily, by a flag on a view. Here those are views whose elements differ from their
// base's.

#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

bool isKnownAsReal(const Symbol& x)
{
    return x.dtype && !isComplex(*x.dtype);
}

/// For a result with the elements of `x` as complex numbers.
Facts complexFactsOf(const Symbol& x, int moreAxes = 0)
{
    return {x.dtype ? std::optional(complexTypeOf(*x.dtype)) : std::nullopt, rankPlus(x, moreAxes)};
}

Symbol conjugated(const Emitter& emit, const Symbol& x)
{
    return isKnownAsReal(x) ? x : emit.same("conj", {x});
}

Symbol pairsAsComplex(const Emitter& emit, const Symbol& pairs)
{
    return emit.make("view_as_complex", {pairs}, complexFactsOf(pairs, -1));
}

Symbol complexAsPairs(const Emitter& emit, const Symbol& z)
{
    return emit.make("view_as_real", {z}, {realFactsOf(z).dtype, rankPlus(z, 1)});
}

Symbol fromTwoReals(const Arguments& a, const char* op)
{
    const Symbol& first = a.at(0);
    const Symbol& second = a.at(1);
    const std::optional<int> rank = first.rank && second.rank ? std::max(first.rank, second.rank) : std::nullopt;
    return a.make(op, {first, second}, {complexFactsOf(first).dtype, rank});
}

/// Python's `complex(real, imag)`.
Symbol complexNumber(const Arguments& a)
{
    Symbol number;
    if (a.at(0).isConstant() && a.at(1).isConstant()) {
        const Tensor literal = Tensor::fromDoubles(DType::Float64, {2}, {a.real("x"), a.real("y")}).asComplex();
        number = Symbol::ofTensor(a.builder().constant(literal), DType::Complex128, 0);
    } else {
        number = a("complex", {a.cast(a.at(0), DType::Float64), a.cast(a.at(1), DType::Float64)});
    }
    number.isComplexNumber = true;
    return number;
}

Symbol withRealPart(const Arguments& a, const Symbol& written)
{
    return a.branch(
        a("is_complex", {a.self()}),
        [&](const Emitter& emit) { return emit("complex", {written, emit("imag", {a.self()})}); },
        [&](const Emitter&) { return written; });
}

void addViewsOfParts(Table& table)
{
    table.addView(
        "real", "self",
        [](const Arguments& a) {
            return isKnownAsReal(a.self()) ? a.self() : a.make("real", {a.self()}, realFactsOf(a.self()));
        },
        withRealPart);
    table.addView(
        "imag", "self", [](const Arguments& a) { return a.make("imag", {a.self()}, realFactsOf(a.self())); },
        [](const Arguments& a, const Symbol& written) { return a("complex", {a("real", {a.self()}), written}); });
    table.addView(
        "view_as_real", "self", [](const Arguments& a) { return complexAsPairs(a, a.self()); },
        [](const Arguments& a, const Symbol& written) { return pairsAsComplex(a, written); });
    table.addView(
        "view_as_complex", "self", [](const Arguments& a) { return pairsAsComplex(a, a.self()); },
        [](const Arguments& a, const Symbol& written) { return complexAsPairs(a, written); });
    table.addView(
        "conj _conj", "self", [](const Arguments& a) { return conjugated(a, a.self()); },
        [](const Arguments& a, const Symbol& written) { return conjugated(a, written); });
    table.addView(
        "_neg_view", "self", [](const Arguments& a) { return a("neg", {a.self()}); },
        [](const Arguments& a, const Symbol& written) { return a("neg", {written}); });
}

} // namespace

void addComplex(Table& table)
{
    addViewsOfParts(table);
    table.add("conj_physical _conj_physical", "self", [](const Arguments& a) { return conjugated(a, a.self()); });
    table.add("complex", "real:t imag:t", [](const Arguments& a) { return fromTwoReals(a, "complex"); });
    table.add("polar", "abs:t angle:t", [](const Arguments& a) { return fromTwoReals(a, "polar"); });
    table.add("Complex", "x:tn y:tn=0", complexNumber);
    table.add("angle", "self", [](const Arguments& a) {
        const Symbol angle = a.promoting("angle", {a.self()});
        return Symbol::ofTensor(angle.value, realFactsOf(angle).dtype, angle.rank);
    });
    table.add("isreal", "self",
              [](const Arguments& a) { return a("eq", {a.make("imag", {a.self()}, realFactsOf(a.self())), 0}); });
    table.add("is_complex", "self", [](const Arguments& a) {
        const Dims complex{scalarTypeCode(DType::Complex64), scalarTypeCode(DType::Complex128)};
        return a("__contains__", {complex, a("dtype", {a.self()})});
    });
}

} // namespace backstep::aten
