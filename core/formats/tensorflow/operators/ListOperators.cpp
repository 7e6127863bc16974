#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Lists.h"
#include "core/formats/tensorflow/Tensors.h"
#include "core/ops/Operator.h"

#include <ranges>

// A TensorArray is a handle and a `flow` that orders its uses. Here the flow is the list, and the handle is not read.
namespace backstep::tensorflow {
namespace {

DType elementDType(const Source& tf)
{
    return tf.dtype("element_dtype", tf.dtype("dtype", tf.dtype()));
}

/// Null for the scalar -1, which stands for an unknown rank.
Value* shapeOrNull(const Source& tf, Value* shape)
{
    const Tensor known = tf.folder.valueOf(shape);
    return known.defined() && known.rank() == 0 ? nullptr : shape;
}

Value* shapeInAttribute(const Source& tf)
{
    const auto& shape = tf.attribute("element_shape").shape;
    const auto sizes = shape ? decodeShape(*shape) : std::nullopt;
    return sizes ? tf.indices(*sizes) : nullptr;
}

Value* emptyList(const Source& tf, Value* reserved, Value* elementShape)
{
    const bool reserves = reserved && !tf.folder.is(reserved, 0) && !tf.folder.is(reserved, -1);
    return tf.lists.note(tf(op::List, {}), {reserves ? tf.cast(reserved) : nullptr, elementShape});
}

Value* listOfRows(const Source& tf, Value* rows, Value* reserved = nullptr)
{
    return tf.lists.note(tf(op::ListSplit, {rows}, {{"keepdims", whole(0)}}), {reserved, tf.shapeOf(rows, 1), rows});
}

/// With zeros after its rows, so that it has at least `count`.
Value* withRows(const Source& tf, Value* rows, Value* count)
{
    Value* missing = tf("relu", {tf("sub", {count, tf.shapeOf(rows, 0, 1)})});
    return tf("pad", {rows, tf.join({tf.indices({0}), missing}), tf.none(), tf.indices({0})});
}

/// What an empty list stacks to. Without a shape that is an error, as in TensorFlow.
Value* noRows(const Source& tf, Value* elementShape)
{
    if (!elementShape)
        return tf.none();
    Value* sizes = tf.join({tf.indices({0}), tf("relu", {tf.vector(elementShape)})});
    return tf.filled(tf.folder.valueOf(sizes).defined() ? tf.vector(sizes) : sizes, 0, elementDType(tf));
}

Value* stackRows(const Source& tf, Value* list, Value* ofNothing)
{
    const ListFacts facts = tf.lists.of(list);
    Value* rows = facts.stacked ? facts.stacked : tf(op::ListConcat, {list, ofNothing}, {{"new_axis", whole(1)}});
    return facts.reserved ? withRows(tf, rows, facts.reserved) : rows;
}

Value* stackList(const Source& tf, Value* list, Value* elementShape)
{
    return stackRows(tf, list, noRows(tf, elementShape ? elementShape : tf.lists.of(list).elementShape));
}

Value* readElement(const Source& tf, Value* list, Value* index)
{
    const ListFacts facts = tf.lists.of(list);
    return facts.stacked ? tf.builder.select("element", facts.stacked, 0, index) : tf(op::ListAt, {list, index});
}

Value* writeElement(const Source& tf, Value* list, Value* index, Value* element)
{
    // Keras keeps only the last output of a recurrent layer in this way.
    const ListFacts facts = tf.lists.of(list);
    const bool isSingle = tf.op() == "TensorListSetItem" && !tf.flag("resize_if_index_out_of_bounds") &&
                          facts.reserved && tf.folder.is(facts.reserved, 1) && tf.folder.is(index, 0);
    return isSingle ? tf.lists.note(tf(op::List, {element}), {facts.reserved, facts.elementShape})
                    : tf.lists.write(tf, list, index, element);
}

bool countsFromZero(const Source& tf, const Value* places)
{
    if (const Tensor* known = places->literal())
        return std::ranges::equal(known->toInts(), std::views::iota(std::int64_t{0}, known->count()));
    const Node* node = places->node();
    return node->op() == "range" && node->inputs().size() == 3 && tf.folder.is(node->input(0), 0) &&
           tf.folder.is(node->input(2), 1);
}

Value* scatterRows(const Source& tf, Value* list, Value* places, Value* rows)
{
    Value* reserved = tf.lists.of(list).reserved;
    if (list->node()->op() == op::List && list->node()->inputs().empty() && countsFromZero(tf, places))
        return listOfRows(tf, rows, reserved);
    Value* before = stackRows(tf, list, tf("slice", {rows, tf.indices({0}), tf.indices({0})}));
    Value* needed = tf("add", {tf("reduce_max", {tf.join({tf.cast(places), tf.indices({-1})})}), tf.index(1)});
    return listOfRows(tf, tf("scatter_nd", {withRows(tf, before, needed), tf.unsqueeze(places, -1), rows}), reserved);
}

Value* lengthOf(const Source& tf, Value* list)
{
    const ListFacts facts = tf.lists.of(list);
    Value* written = facts.stacked ? tf.builder.sizeOf("length", facts.stacked, 0) : tf(op::ListLength, {list});
    return tf.cast(facts.reserved ? tf("max", {written, facts.reserved}) : written, DType::Int32);
}

/// Pushing and popping work at the end of the places, so none may be unwritten.
ListFacts factsOfStack(const Source& tf)
{
    const ListFacts facts = tf.lists.of(tf.input(0));
    if (facts.reserved)
        throw Unsupported("with a list of reserved size");
    return {nullptr, facts.elementShape};
}

Values popBack(const Source& tf)
{
    return {tf.lists.note(tf(op::ListErase, {tf.input(0)}), factsOfStack(tf)),
            tf(op::ListAt, {tf.input(0), tf.index(-1)})};
}

void addTensorArrays(Table& table)
{
    table.add({"TensorArrayV3"},
              [](const Source& tf) { return Values(2, emptyList(tf, tf.input(0), shapeInAttribute(tf))); });
    table.add({"TensorArrayWriteV3"},
              [](const Source& tf) { return writeElement(tf, tf.input(3), tf.input(1), tf.input(2)); });
    table.add({"TensorArrayReadV3"}, [](const Source& tf) { return readElement(tf, tf.input(2), tf.input(1)); });
    table.add({"TensorArraySizeV3"}, [](const Source& tf) { return lengthOf(tf, tf.input(1)); });
    table.add({"TensorArrayGatherV3"}, [](const Source& tf) {
        return tf("gather", {stackList(tf, tf.input(2), shapeInAttribute(tf)), tf.input(1)});
    });
    table.add({"TensorArrayScatterV3"},
              [](const Source& tf) { return scatterRows(tf, tf.input(3), tf.input(1), tf.input(2)); });
    table.add({"TensorArrayConcatV3"}, [](const Source& tf) { return tf(op::ListConcat, {tf.input(1)}); });
    table.add({"TensorArraySplitV3"}, [](const Source& tf) { return tf(op::ListSplit, {tf.input(1), tf.input(2)}); });
}

} // namespace

void addLists(Table& table)
{
    addTensorArrays(table);
    table.add({"EmptyTensorList"},
              [](const Source& tf) { return emptyList(tf, nullptr, shapeOrNull(tf, tf.input(0))); });
    table.add({"TensorListReserve"},
              [](const Source& tf) { return emptyList(tf, tf.input(1), shapeOrNull(tf, tf.input(0))); });
    table.add({"TensorListFromTensor"}, [](const Source& tf) { return listOfRows(tf, tf.input(0)); });
    table.add({"TensorListSplit"}, [](const Source& tf) { return tf(op::ListSplit, {tf.input(0), tf.input(2)}); });
    table.add({"TensorListSetItem"},
              [](const Source& tf) { return writeElement(tf, tf.input(0), tf.input(1), tf.input(2)); });
    table.add({"TensorListGetItem"}, [](const Source& tf) { return readElement(tf, tf.input(0), tf.input(1)); });
    table.add({"TensorListPushBack"}, [](const Source& tf) {
        return tf.lists.note(tf(op::ListInsert, {tf.input(0), tf.input(1)}), factsOfStack(tf));
    });
    table.add({"TensorListPopBack"}, popBack);
    table.add({"TensorListLength"}, [](const Source& tf) { return lengthOf(tf, tf.input(0)); });
    table.add({"TensorListStack"},
              [](const Source& tf) { return stackList(tf, tf.input(0), shapeOrNull(tf, tf.input(1))); });
    table.add({"TensorListGather"}, [](const Source& tf) {
        return tf("gather", {stackList(tf, tf.input(0), shapeOrNull(tf, tf.input(2))), tf.input(1)});
    });
    table.add({"TensorListConcat", "TensorListConcatV2"},
              [](const Source& tf) { return tf(op::ListConcat, {tf.input(0)}); });
    table.add({"TensorListScatterIntoExistingList"},
              [](const Source& tf) { return scatterRows(tf, tf.input(0), tf.input(2), tf.input(1)); });
    table.add({"TensorListScatter", "TensorListScatterV2"}, [](const Source& tf) {
        return scatterRows(tf, emptyList(tf, tf.inputs.size() > 3 ? tf.input(3) : nullptr, nullptr), tf.input(1),
                           tf.input(0));
    });
}

} // namespace backstep::tensorflow
