#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"
#include "core/ops/BeyondOnnx.h"

namespace backstep::aten {
namespace {

Symbol concatenated(const Emitter& emit, const Symbol& list, std::int64_t axis)
{
    if (!list.hasItems())
        return emit.same(op::ListConcat, {list}, {{"axis", axis}});
    if (list.items.empty())
        refuse("there are no tensors to join");
    // Among tensors of another rank, only an empty vector may be, and `promote` skips that.
    Attributes attributes{{"axis", axis}};
    const std::optional<int> rank = sharedFacts(list.items).rank;
    if (!rank)
        attributes.emplace(promoteAttribute, Dims());
    const Symbol joined =
        emit.promoting("concat", std::vector<Operand>(list.items.begin(), list.items.end()), attributes);
    return Symbol::ofTensor(joined.value, joined.dtype, rank);
}

Symbol withEach(const Arguments& a, const std::function<Symbol(const Symbol&)>& change)
{
    Symbols parts;
    std::ranges::transform(a.elements("tensors"), std::back_inserter(parts), change);
    return Symbol::ofList(parts);
}

Symbol stackedAlong(const Arguments& a)
{
    const Symbol& list = a.self();
    if (!list.hasItems())
        return a.make(op::ListConcat, {list}, {list.dtype, rankPlus(list, 1)},
                      {{"axis", a.integer("dim")}, {"new_axis", 1}});
    return concatenated(a, withEach(a, [&](const Symbol& x) { return a("unsqueeze", {x, a["dim"]}); }),
                        a.integer("dim"));
}

Symbol sideBySide(const Arguments& a)
{
    const Symbol parts = withEach(a, [&](const Symbol& x) { return x.rank > 0 ? x : a("atleast_1d", {x}); });
    return a.branch(
        a("eq", {a("dim", {parts.items.at(0)}), 1}), [&](const Emitter& emit) { return concatenated(emit, parts, 0); },
        [&](const Emitter& emit) { return concatenated(emit, parts, 1); });
}

/// One `split` node. With None for `lengths`, the parts are equal but for the last.
Symbols splitInto(const Emitter& emit, const Symbol& x, std::int64_t axis, const Symbol& lengths, int count)
{
    Attributes attributes{{"axis", axis}};
    if (lengths.isNone())
        attributes.emplace("num_outputs", count);
    Symbols parts;
    for (Value* part : emit.append("split", {x, lengths}, attributes, count)->outputs()) {
        parts.push_back(Symbol::ofTensor(part, x.dtype, x.rank));
        parts.back().isStrided = x.isStrided || axis != 0;
    }
    return parts;
}

Symbol splitList(const Arguments& a, const Symbol& lengths)
{
    const Symbol& x = a.self();
    return Symbol::ofTensorList(a.make(op::ListSplit, {x, lengths}, {}, {{"axis", a.integer("dim")}}).value, x.dtype,
                                x.rank);
}

Symbol splitByLengths(const Arguments& a)
{
    const Symbol& lengths = a.at(1);
    if (const auto count = lengthOf(lengths))
        return Symbol::ofList(splitInto(a, a.self(), a.integer("dim"), lengths, static_cast<int>(*count)));
    return splitList(a, lengths);
}

Symbol splitByLength(const Arguments& a)
{
    Symbol list = splitList(a, a["split_size"]);
    list.parts = [x = a.self(), axis = a.integer("dim"), length = a["split_size"]](const Builder& builder, int count) {
        const Emitter emit(builder);
        const Symbol rest = emit("sub", {emit("size", {x, axis}), emit("mul", {length, count - 1})});
        const Symbol lengths =
            emit("add", {emit("mul", {listOf({length}), count - 1}), listOf({emit("min", {rest, length})})});
        return splitInto(emit, x, axis, lengths, count);
    };
    return list;
}

Symbol splitIntoChunks(const Arguments& a)
{
    const Symbol size = a("add", {a("size", {a.self(), a["dim"]}), a("sub", {a["chunks"], 1})});
    Symbol list = splitList(a, a("floordiv", {size, a["chunks"]}));
    list.parts = [x = a.self(), axis = a.integer("dim")](const Builder& builder, int count) {
        return splitInto(Emitter(builder), x, axis, {}, count);
    };
    return list;
}

/// The first parts are one longer than the rest.
Symbol splitIntoSections(const Arguments& a)
{
    constexpr std::int64_t mostSections = 1 << 12;
    const std::int64_t count = a.integer("sections");
    if (count < 1 || count > mostSections)
        a.refuseValueOf("sections");
    const Symbol size = a("size", {a.self(), a["dim"]});
    Symbols lengths;
    for (std::int64_t index = 0; index < count; ++index)
        lengths.push_back(a("floordiv", {a("add", {size, count - 1 - index}), count}));
    return a("split_with_sizes", {a.self(), Symbol::ofList(lengths), a["dim"]});
}

Symbol splitAtIndices(const Arguments& a)
{
    Symbols bounds = a.elements("indices");
    bounds.emplace_back();
    Symbols parts;
    for (const Symbol& end : bounds)
        parts.push_back(
            a("slice", {a.self(), a["dim"], parts.empty() ? none : Operand(bounds[parts.size() - 1]), end}));
    return Symbol::ofList(parts);
}

Symbol unboundAlong(const Arguments& a)
{
    const Symbol& x = a.self();
    const std::int64_t axis = a.integer("dim");
    Symbol list = Symbol::ofTensorList(a.make(op::ListSplit, {x}, {}, {{"axis", axis}, {"keepdims", 0}}).value, x.dtype,
                                       rankPlus(x, -1));
    list.parts = [x, axis](const Builder& builder, int count) {
        Symbols parts;
        for (int index = 0; index < count; ++index)
            parts.push_back(Emitter(builder)("select", {x, axis, index}));
        return parts;
    };
    return list;
}

} // namespace

void addJoining(Table& table)
{
    table.add("cat concat concatenate", "tensors:l dim=0",
              [](const Arguments& a) { return concatenated(a, a.self(), a.integer("dim")); });
    table.add("stack", "tensors:l dim=0", stackedAlong);
    table.add("hstack", "tensors:l", sideBySide);
    table.add("vstack row_stack", "tensors:l", [](const Arguments& a) {
        return concatenated(a, withEach(a, [&](const Symbol& x) { return a("atleast_2d", {x}); }), 0);
    });
    table.add("dstack", "tensors:l",
              [](const Arguments& a) { return concatenated(a, a("atleast_3d", {a.self()}), 2); });
    for (const char* name : {"atleast_1d", "atleast_2d", "atleast_3d"}) {
        table.add(name, "tensors:l",
                  [name](const Arguments& a) { return withEach(a, [&](const Symbol& x) { return a(name, {x}); }); });
    }
    table.add("column_stack", "tensors:l", [](const Arguments& a) {
        return concatenated(a, withEach(a, [&](const Symbol& x) { return a("t", {a("atleast_2d", {a("t", {x})})}); }),
                            1);
    });
    table.addView("split unsafe_split", "self split_size:i dim=0", splitByLength);
    table.addView("split", "self split_size:l dim=0", splitByLengths);
    table.addView("split split_with_sizes unsafe_split_with_sizes", "self split_sizes:l dim=0", splitByLengths);
    table.addView("chunk unsafe_chunk", "self chunks:i dim=0", splitIntoChunks);
    table.addView("tensor_split", "self sections:i dim=0", splitIntoSections);
    table.addView("tensor_split", "self indices:l dim=0", splitAtIndices);
    for (const auto& [name, axis] : {std::pair("vsplit", 0), {"hsplit", 1}, {"dsplit", 2}}) {
        for (const char* signature : {"self sections:i", "self indices:l"}) {
            table.addView(name, signature, [axis](const Arguments& a) {
                const int dim = axis == 1 && a.self().rank == 1 ? 0 : axis;
                if (a.has("sections"))
                    requiredWithin(a, a("remainder", {a("size", {a.self(), dim}), a.at(1)}), 0, 0, "what is left over");
                return a("tensor_split", {a.self(), a.at(1), dim});
            });
        }
    }
    table.addView("unbind", "self dim=0", unboundAlong);
}

} // namespace backstep::aten
