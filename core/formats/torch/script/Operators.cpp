#include "core/formats/torch/script/Operators.h"

#include "core/formats/torch/script/Aliasing.h"
#include "core/formats/torch/script/AtenCalls.h"
#include "core/formats/torch/script/Autocast.h"
#include "core/formats/torch/script/Autograd.h"
#include "core/formats/torch/script/Branches.h"
#include "core/formats/torch/script/Dicts.h"

namespace backstep::script {
namespace {

std::optional<Symbol> testIdentity(Context& context, const Symbol& left, const Symbol& right, bool wantsSame)
{
    const Symbol& tested = left.isNone() ? right : left;
    const bool testsForNone = left.isNone() || right.isNone();
    if (is(tested, Special::Maybe) && testsForNone)
        return wantsSame ? applyOperator(context, {"aten::__not__", {tested.items[0]}}) : tested.items[0];
    if ((testsForNone || identical(left, right)) && !is(tested, Special::Lost))
        return Symbol::ofBool(identical(left, right) == wantsSame);
    return std::nullopt;
}

/// Reads an item without resolving the others, which may be in doubt.
std::optional<Symbol> knownItem(const Heap& heap, const Symbol& sequence, const Symbol& position)
{
    if (position.kind != Symbol::Kind::Int || position.value)
        return std::nullopt;
    const Symbol& list = heap.container(sequence, Cell::Role::List) ? heap.contentOf(sequence.tag) : sequence;
    const std::int64_t index = position.integer;
    if (!list.hasItems() || index < -countOf(list.items) || index >= countOf(list.items))
        return std::nullopt;
    return list.items[index < 0 ? index + countOf(list.items) : index];
}

std::optional<Symbol> applyOwn(Context& context, const std::string& name, const Symbols& arguments)
{
    if (name == "warn" || name == "Print")
        return Symbol();
    if (name == "is_grad_enabled")
        return Symbol::ofBool(context.isGradEnabled);
    if (std::optional<Symbol> answer = applyAutocastQuery(context, name, arguments))
        return answer;
    if (arguments.empty())
        return name == "dict" ? std::optional(addDict(context.heap)) : std::nullopt;
    const Symbol& first = arguments[0];
    if (name == "set_grad_enabled") {
        if (first.value)
            fail("set_grad_enabled of a value that is known only at run time is not supported");
        context.isGradEnabled = first.integer != 0;
        return Symbol();
    }
    if (name == "Enter" || name == "Exit" || name == "CreateObject")
        fail("printed IR does not hold the code of a `with`; save the model with torch.jit.save");
    if (name == "requires_grad_")
        return first;
    if (name == "unchecked_unwrap_optional" || name == "_unwrap_optional")
        return is(first, Special::Maybe) ? first.items[1] : first;
    if ((name == "__is__" || name == "__isnot__") && arguments.size() == 2) {
        if (std::optional<Symbol> verdict = testIdentity(context, first, arguments[1], name == "__is__"))
            return verdict;
    }
    if (context.heap.container(first, Cell::Role::Dict))
        return applyToDict(context, name, arguments);
    return name == "__getitem__" && arguments.size() == 2 ? knownItem(context.heap, first, arguments[1]) : std::nullopt;
}

/// Where an argument is an optional that the run decides, the call is made in both branches of an `if`.
std::optional<Symbol> applyToMaybe(Context& context, const aten::Invocation& call)
{
    aten::Invocation decided = call;
    Symbol* open = nullptr;
    for (Symbol& argument : decided.positional)
        open = is(argument, Special::Maybe) ? &argument : open;
    for (auto& [keyword, argument] : decided.keywords)
        open = is(argument, Special::Maybe) ? &argument : open;
    if (!open)
        return std::nullopt;
    const Symbols choices = open->items;
    const auto applyWith = [&](const Symbol& argument) {
        *open = argument;
        Symbol result = applyOperator(context, decided);
        context.frame->variables["_"] = std::move(result);
    };
    branch(context, choices[0], [&] { applyWith(choices[1]); }, [&] { applyWith({}); });
    return context.frame->variables["_"];
}

} // namespace

Symbol applyOperator(Context& context, aten::Invocation call)
{
    const std::string name(bareName(call.name));
    for (Symbol& argument : call.positional)
        argument = context.heap.settle(argument);
    if (std::optional<Symbol> result = applyOwn(context, name, call.positional))
        return std::move(*result);
    if (std::optional<Symbol> result = applyToMaybe(context, call))
        return std::move(*result);
    if (call.name == "aten::autograd.grad" || call.name == "aten::grad")
        return callAutogradGrad(context, call);
    if (!call.keywords.empty() && call.keywords.back().first == "out") {
        const Symbol out = call.keywords.back().second;
        call.keywords.pop_back();
        Symbol result = applyOperator(context, std::move(call));
        // A trace leaves `no_grad` out, but only there can `out` be a buffer, as in spectral normalisation.
        if (out.isTensor() && context.heap.at(out.tag).isBuffer)
            result = applyOperator(context, {"aten::detach", {result}});
        return applyOperator(context, {"aten::copy_", {out, result}});
    }
    return callAten(context, call);
}

} // namespace backstep::script
