#include "core/formats/torch/aten/Table.h"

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
    table.add("clone", "self (memory_format=None)", [](const Arguments& a) { return a.same("identity", {a.self()}); });
    table.addView(
        "detach data", "self", [](const Arguments& a) { return a.same("detach", {a.self()}); }, writtenPastGradient);
    table.addView("requires_grad_", "self (requires_grad=True)", firstArgument, writtenItself);

    table.add("copy", "self src:tn (non_blocking=False)",
              [](const Arguments& a) { return overwritten(a, a.self(), a["src"]); });
    table.add("fill", "self value:tn", [](const Arguments& a) { return overwritten(a, a.self(), a["value"]); });
    table.add("zero", "self", [](const Arguments& a) { return overwritten(a, a.self(), 0); });
}

} // namespace backstep::aten
