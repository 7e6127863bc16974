#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"
#include "core/ops/BeyondOnnx.h"

namespace backstep::aten {
namespace {

Symbol firstArgument(const Arguments& a)
{
    return a.self();
}

Symbol writtenItself(const Arguments& /*a*/, const Symbol& written)
{
    return written;
}

/// PyTorch copies only where it must.
Symbol convertedTo(const Arguments& a, const Symbol& result)
{
    const bool isUnchanged = result.value == a.self().value || (result.dtype && result.dtype == a.self().dtype);
    a.isView = !(a.has("copy") && a.flag("copy")) && isUnchanged;
    return result;
}

Symbol toDType(const Arguments& a)
{
    return convertedTo(a, a.castToCode(a.self(), a["dtype"]));
}

Symbol toDTypeOfOther(const Arguments& a)
{
    // A float32 may yet be run in half precision, and then the result follows it.
    const Symbol& other = a["other"];
    return convertedTo(a, other.dtype == DType::Float32
                              ? a.make("cast_like", {a.self(), other}, {other.dtype, a.self().rank})
                              : a.castLike(a.self(), other));
}

/// A write through `detach` changes the elements, and leaves their gradient where it was.
Symbol writtenPastGradient(const Arguments& a, const Symbol& written)
{
    return a.same("straight_through", {a("detach", {written}), a.self()});
}

Symbol overwritten(const Emitter& emit, const Symbol& target, const Operand& source)
{
    return emit.make("expand", {emit.castLike(source, target), emit("size", {target})}, factsOf(target));
}

/// The same bits as another dtype of the same width.
Symbol reinterpreted(const Emitter& emit, const Symbol& x, DType dtype)
{
    return emit.make("bit_cast", {x}, {dtype, x.rank}, {{"to", std::string(dtypeName(dtype))}});
}

Symbol viewedAsDType(const Arguments& a)
{
    const DType dtype = dtypeOfScalarType(a.integer("dtype"));
    if (a.self().dtype && traitsOf(*a.self().dtype).packedSize != traitsOf(dtype).packedSize)
        refuse("viewing {} as {}, which has another width, is not supported", dtypeName(*a.self().dtype),
               dtypeName(dtype));
    return reinterpreted(a, a.self(), dtype);
}

Symbol writtenAsOwnDType(const Arguments& a, const Symbol& written)
{
    if (!a.self().dtype)
        a.refuseValueOf("self");
    return reinterpreted(a, written, *a.self().dtype);
}

/// The bits of a float's magnitude count up as it grows.
Symbol nextFloatTowards(const Arguments& a)
{
    const Symbols pair = a("broadcast_tensors", {listOf({a.self(), a["other"]})}).items;
    const Symbol sum = a("add", {a.self(), a["other"]});
    if (!sum.dtype)
        refuse("operands whose dtype the run decides are not supported");
    const DType dtype = *sum.dtype;
    const DType integers = dtype == DType::Float64 ? DType::Int64 : isHalf(dtype) ? DType::Int16 : DType::Int32;
    const Symbol x = a.cast(pair[0], dtype);
    const Symbol goal = a.cast(pair[1], dtype);
    const Symbol isNegative = a("lt", {a("where", {a("eq", {x, 0}), goal, x}), 0});
    const Symbol step = a("where", {a("eq", {a("lt", {goal, x}), isNegative}), 1, -1});
    const Symbol magnitude =
        reinterpreted(a, a("add", {reinterpreted(a, a("abs", {x}), integers), a.cast(step, integers)}), dtype);
    const Symbol next = a("where", {isNegative, a("neg", {magnitude}), magnitude});
    const Symbol moved = a.same("straight_through", {a("where", {a("isnan", {goal}), goal, next}), x});
    return a("where", {a("eq", {x, goal}), a("detach", {goal}), a("where", {a("isnan", {x}), x, moved})});
}

/// Of two dtypes, as PyTorch's numbers.
Symbol promotedTypes(const Arguments& a)
{
    const auto operand = [&](const char* name) { return PromotedOperand{dtypeOfScalarType(a.integer(name))}; };
    return Symbol::ofInt(scalarTypeCode(promotedDType(Promotion::Common, {operand("type1"), operand("type2")})));
}

} // namespace

void addConversions(Table& table)
{
    const std::string rest = " (non_blocking=False) copy=False (memory_format=None)";
    table.addView("to", "self dtype:i" + rest, toDType, writtenItself);
    table.addView("to", "self other:t" + rest, toDTypeOfOther, writtenItself);
    table.addView("to", "self (device:s) dtype:i" + rest, toDType, writtenItself);
    table.addView("to", "self (device:s=None) dtype:i=None (non_blocking:b=False) copy:b=False", toDType,
                  writtenItself);
    table.addView("to", "self FACTORY" + rest, toDType, writtenItself);
    table.addView("type_as", "self other:t", toDTypeOfOther, writtenItself);
    table.add("_to_copy", "self FACTORY (non_blocking=False) (memory_format=None)", toDType);

    table.addView("alias lift_fresh cpu cuda resolve_conj resolve_neg positive", "self", firstArgument, writtenItself);
    table.addView(
        "contiguous", "self (memory_format=0)",
        [](const Arguments& a) {
            a.isView = !a.self().isStrided;
            return Symbol::ofTensor(a.self().value, a.self().dtype, a.self().rank);
        },
        writtenItself);
    table.add("clone lift_fresh_copy", "self (memory_format=None)",
              [](const Arguments& a) { return a.same("identity", {a.self()}); });
    table.addView(
        "detach data", "self", [](const Arguments& a) { return a.same("detach", {a.self()}); }, writtenPastGradient);
    table.addView("requires_grad_", "self (requires_grad=True)", firstArgument, writtenItself);

    table.add("copy", "self src:tn (non_blocking=False)", [](const Arguments& a) {
        const Symbol copied = overwritten(a, a.self(), a["src"]);
        return a["src"].isTensor() && a["src"].rank != 0 ? checked(copied) : copied;
    });
    table.add("fill", "self value:tn", [](const Arguments& a) { return overwritten(a, a.self(), a["value"]); });
    table.add("zero", "self", [](const Arguments& a) { return overwritten(a, a.self(), 0); });
    table.addView("view.dtype", "self dtype:i", viewedAsDType, writtenAsOwnDType);
    table.add("nextafter", "self other:t", nextFloatTowards);
    table.add("promote_types", "type1:i type2:i", promotedTypes);
}

} // namespace backstep::aten
