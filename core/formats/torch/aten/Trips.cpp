#include "core/formats/torch/aten/Trips.h"

#include "core/ops/Operator.h"

namespace backstep::aten {
namespace {

Symbol carriedIn(Value* value, const Symbol& like)
{
    if (like.kind == Symbol::Kind::TensorList)
        value->setType(Type::listOf({}));
    return {.kind = like.kind, .value = value, .dtype = like.dtype, .rank = like.rank};
}

/// Gives the list after the last trip.
Symbol collectOverTrips(const Emitter& body, const Symbol& element, bool backwards)
{
    Block* block = body.builder().block();
    Node* loop = block->owner();
    const Symbol list = Symbol::ofTensorList(nullptr, element.dtype, element.rank);
    const Symbol soFar = carriedIn(block->addInput(element.value->name() + "_so_far"), list);
    const int position = soFar.value->position();
    Node* empty = body.builder().in(loop->block()).append(op::List, {});
    empty->detach();
    empty->insertBefore(loop);
    loop->replaceInput(position, empty->output());
    block->replaceOutput(position, body.make(op::ListInsert, {soFar, element, backwards ? Operand(0) : none}).value);
    return named(carriedIn(loop->output(position), list), element.value->name() + "_list");
}

} // namespace

Trip repeatTrips(const Emitter& emit, std::string_view name, const Symbol& count, const Symbols& initial,
                 const TripFunction& trip, bool collectsBackwards)
{
    std::vector<Operand> inputs{0};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    Node* loop = emit.append(op::While, inputs, {}, 0);
    loop->setName(name);
    loop->output(0)->setName("trip_count");
    Block* predicate = loop->blocks()[0];
    Block* block = loop->blocks()[1];
    const Symbol tested = named(Symbol::ofNumber(Symbol::Kind::Int, predicate->inputs()[0]), "t.test");
    predicate->replaceOutput(0, Emitter(emit.builder().in(predicate))("lt", {tested, count}).value);

    const Emitter body(emit.builder().in(block));
    const Symbol counter = named(Symbol::ofNumber(Symbol::Kind::Int, block->inputs()[0]), "t");
    Symbols state;
    Trip result;
    for (int index = 0; index < countOf(initial); ++index) {
        state.push_back(carriedIn(block->inputs()[1 + index], initial[index]));
        result.state.push_back(carriedIn(loop->output(1 + index), initial[index]));
    }
    const Trip one = trip(body, counter, state);
    for (int index = 0; index < countOf(initial); ++index)
        block->replaceOutput(1 + index, one.state.at(index).value);
    for (const Symbol& element : one.collected)
        result.collected.push_back(collectOverTrips(body, element, collectsBackwards));
    block->replaceOutput(0, named(body("add", {counter, 1}), "next_trip").value);
    return result;
}

} // namespace backstep::aten
