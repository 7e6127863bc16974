#include "core/formats/torch/aten/Scalars.h"

#include <set>

namespace backstep::aten {
namespace {

bool takesScalarAsVector(const Overload& overload, const Arguments& a)
{
    static const std::set<std::string_view> families{"activation", "indexing", "norm and distance", "reduction",
                                                     "sorting"};
    const auto& parameters = overload.signature.parameters();
    return !parameters.empty() && parameters.front().name == "self" && a.self().isTensor() && a.self().rank == 0 &&
           families.contains(overload.family) && a.has("dim") && lengthOf(a["dim"]) != 0;
}

Symbol withoutLastAxis(const Emitter& emit, Symbol result)
{
    for (Symbol& item : result.items)
        item = withoutLastAxis(emit, item);
    if (!result.isTensor() || result.rank == 0)
        return result;
    return emit.make("squeeze", {result, Dims{-1}}, {result.dtype, rankPlus(result, -1)});
}

} // namespace

std::optional<Symbol> loweredAlongScalar(const Overload& overload, const Arguments& a)
{
    if (!takesScalarAsVector(overload, a))
        return std::nullopt;
    static const std::set<std::string_view> alongDim{"self", "index", "indices", "src", "source"};
    Symbols values;
    for (const Signature::Parameter& parameter : overload.signature.parameters()) {
        const Symbol& given = a[parameter.name];
        const bool gainsAxis = given.isTensor() && given.rank == 0 && alongDim.contains(parameter.name);
        values.push_back(gainsAxis ? a("unsqueeze", {given, 0}) : given);
    }
    const Arguments ofVector(a.builder(), overload.signature, std::move(values));
    const Symbol result = overload.lowering(ofVector);
    ofVector.refuseUnread();
    // What `gather` gives has the shape of its index. It alone has `sparse_grad`.
    const bool keepsIndexAxis = a.has("sparse_grad") && a["index"].rank != 0;
    const bool hasLostAxis = a.has("keepdim") && !a.flag("keepdim");
    return keepsIndexAxis || hasLostAxis ? result : withoutLastAxis(a, result);
}

} // namespace backstep::aten
