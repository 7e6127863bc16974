#include "core/formats/torch/aten/Trips.h"

#include "core/formats/importing/CountedLoop.h"

namespace backstep::aten {
namespace {

/// `values`, each with what is known of its counterpart in `initial`.
Symbols carriedIn(const importing::Values& values, const Symbols& initial)
{
    Symbols carried;
    for (const Symbol& like : initial) {
        Value* value = values[carried.size()];
        if (like.kind == Symbol::Kind::TensorList)
            importing::markAsList(value);
        carried.push_back({.kind = like.kind, .value = value, .dtype = like.dtype, .rank = like.rank});
    }
    return carried;
}

} // namespace

Trip repeatTrips(const Emitter& emit, std::string_view name, const Symbol& count, const Symbols& initial,
                 const TripFunction& trip, bool collectsBackwards)
{
    const Builder& outside = emit.builder();
    importing::Values initialState;
    for (const Symbol& part : initial)
        initialState.push_back(outside.atRunTime(part, Symbol::Kind::NumberList).value);
    const importing::CountedLoop loop({outside.block(), std::string(name), outside.provenance()}, initialState);
    loop.predicate().block()->inputs().front()->setName("t.test");
    loop.continueWhile(nullptr, Emitter(outside.in(loop.predicate().block())).cast(count, DType::Int64).value);

    const Emitter body(outside.in(loop.body().block()));
    const Trip one = trip(body, Symbol::ofNumber(Symbol::Kind::Int, loop.counter()), carriedIn(loop.state(), initial));
    importing::Values nextState;
    for (int index = 0; index < countOf(initial); ++index)
        nextState.push_back(one.state.at(index).value);
    loop.finishTrip(nextState);
    Trip result{carriedIn(loop.finalState(), initial)};
    for (const Symbol& element : one.collected) {
        const int index = countOf(result.collected);
        loop.addList(element.value->name());
        loop.collect(index, element.value, collectsBackwards);
        result.collected.push_back(Symbol::ofTensorList(loop.collected(index), element.dtype, element.rank));
    }
    loop.advanceCounter();
    return result;
}

} // namespace backstep::aten
