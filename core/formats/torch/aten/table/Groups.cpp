#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"
#include "core/formats/torch/aten/Trips.h"

// Operators on runs of rows that offsets or lengths mark out.
namespace backstep::aten {
namespace {

Symbol reducedSegments(const Arguments& a)
{
    if (!a.has("offsets") && !a.has("lengths"))
        a.refuseValueOf("lengths");
    const Symbol offsets =
        a.has("offsets") ? a["offsets"]
                         : a("constant_pad_nd",
                             {a("cumsum", {requiredWithin(a, a["lengths"], 0, none, "the length"), -1}), Dims{1, 0}});
    Attributes attributes{{"reduction", a.text("reduce")}};
    if (a.has("initial"))
        attributes.emplace("initial", a.real("initial"));
    return a.same("segment_reduce", {a["data"], offsets}, attributes);
}

/// The first of a bag's largest rows gets the gradient, and an empty bag gives 0. `bags` has the bag of each row.
Symbol largestInBags(const Emitter& emit, const Symbol& rows, const Symbol& bags, const Symbol& zeros)
{
    const Symbol count = emit("size", {rows, 0});
    const Symbol largest = emit("index_reduce", {zeros, 0, bags, emit("detach", {rows}), "amax", false});
    const Symbol isLargest =
        emit("logical_or", {emit("eq", {rows, emit("index_select", {largest, 0, bags})}), emit("isnan", {rows})});
    const Symbol places = emit("where", {isLargest, emit("unsqueeze", {emit("arange", {count}), 1}), count});
    const Symbol nowhere = emit("full_like", {zeros, count, scalarTypeCode(DType::Int64)});
    const Symbol first = emit("index_reduce", {nowhere, 0, bags, places, "amin"});
    return emit("gather", {emit("constant_pad_nd", {rows, Dims{0, 0, 0, 1}}), 0, first});
}

/// `padding` is the row to leave out, or None. The other results are for the kernel's own gradient.
Symbol embeddedBags(const Arguments& a, const Symbol& padding)
{
    enum class Mode : std::uint8_t { Sum, Mean, Max };
    if (a.integer("mode") < 0 || a.integer("mode") > static_cast<int>(Mode::Max))
        a.refuseValueOf("mode");
    const auto mode = static_cast<Mode>(a.integer("mode"));
    const Symbol& indices = a["indices"];
    const Symbol count = a("sub", {a("numel", {a["offsets"]}), a.flag("include_last_offset") ? 1 : 0});
    // Padding, and what follows the last offset, lands in a spare bag.
    Symbol bags = a("sub", {a("searchsorted", {a["offsets"], a("arange", {a("numel", {indices})}), false, true}), 1});
    if (!padding.isNone())
        bags = a("where", {a("eq", {indices, padding}), count, bags});
    Symbol rows = a("embedding", {a["weight"], indices, -1, a["scale_grad_by_freq"]});
    if (a.has("per_sample_weights"))
        rows = a("mul", {rows, a("unsqueeze", {a["per_sample_weights"], 1})});
    const Symbol zeros = a("new_zeros", {rows, listOf({a("add", {count, 1}), a("size", {rows, 1})})});
    const Symbol reduced = mode == Mode::Sum    ? a("index_add", {zeros, 0, bags, rows})
                           : mode == Mode::Mean ? a("index_reduce", {zeros, 0, bags, rows, "mean", false})
                                                : largestInBags(a, rows, bags, zeros);
    return tupleOf({a("slice", {reduced, 0, 0, count}), none, none, none});
}

/// The product of a mixture of experts. A matrix is cut at the offsets, and a stack has an element for each group.
Symbol groupedProducts(const Arguments& a)
{
    const Symbol& left = a.self();
    const Symbol& right = a["mat2"];
    if (!a.has("offs"))
        return a.castToCode(a("bmm", {left, right}), a["out_dtype"]);
    if (!left.rank || !right.rank)
        refuse("ranks that the run decides are not supported");
    const bool isInnerCut = left.rank == 2 && right.rank == 2;
    const Symbol offsets = a("constant_pad_nd", {a["offs"], Dims{1, 0}});
    const auto trip = [&](const Emitter& body, const Symbol& group, const Symbols&) {
        const auto offset = [&](const Symbol& at) { return body("Int", {body("select", {offsets, 0, at})}); };
        const Symbol start = offset(group);
        const Symbol end = offset(body("add", {group, 1}));
        const auto part = [&](const Symbol& x, int axis) {
            return x.rank == 2 ? body("slice", {x, axis, start, end}) : body("select", {x, 0, group});
        };
        const Symbol rows = part(left, isInnerCut ? 1 : 0);
        return Trip{{}, {named(body("mm", {rows, part(right, isInnerCut ? 0 : 1)}), "product")}};
    };
    const Symbol products = repeatTrips(a, "groups", a("numel", {a["offs"]}), {}, trip).collected.front();
    if (isInnerCut)
        return a.castToCode(a("stack", {products}), a["out_dtype"]);
    // PyTorch leaves what follows the last group uninitialized.
    const int axis = left.rank == 2 ? 0 : 1;
    const Symbol joined = a("cat", {products, axis});
    const Symbol rest = a("sub", {a("size", {axis == 0 ? left : right, axis}), a("size", {joined, axis})});
    return a.castToCode(a("constant_pad_nd", {joined, axis == 0 ? listOf({0, 0, 0, rest}) : listOf({0, rest})}),
                        a["out_dtype"]);
}

} // namespace

void addGroups(Table& table)
{
    table.add("segment_reduce",
              "data:t reduce:s lengths:t=None indices=None offsets:t=None (axis=0) (unsafe=False) initial:n=None",
              reducedSegments);
    const std::string ofBags = "weight:t indices:t offsets:t scale_grad_by_freq=False mode=0 (sparse=False) "
                               "per_sample_weights:t=None include_last_offset=False ";
    // A padding row of -1 is the last one to a program, and none to the kernels.
    table.add("embedding_bag", ofBags + "padding_idx:i=None", [](const Arguments& a) {
        const Symbol& row = a["padding_idx"];
        return embeddedBags(a, row.isNone() ? row : a("remainder", {row, a("size", {a["weight"], 0})}));
    });
    table.add("_embedding_bag _embedding_bag_forward_only", ofBags + "padding_idx:i=-1", [](const Arguments& a) {
        return embeddedBags(a, a.integer("padding_idx") < 0 ? Symbol() : a["padding_idx"]);
    });
    table.add("_grouped_mm", "self mat2:t offs:t=None bias=None out_dtype:i=None", groupedProducts);
}

} // namespace backstep::aten
