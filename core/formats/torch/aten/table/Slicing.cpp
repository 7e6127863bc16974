#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

#include <limits>

namespace backstep::aten {
namespace {

constexpr std::int64_t PastAnyEnd = std::numeric_limits<std::int64_t>::max();

/// Only a range of the first axis is without gaps.
Symbol partAlong(const Arguments& a, Symbol view)
{
    view.isStrided =
        a.self().isStrided || knownInteger(a["dim"]) != 0 || (a.has("step") && knownInteger(a["step"]) != 1);
    return view;
}

/// What `copy_` and `fill_` were given: `set_slice` casts and broadcasts by itself.
Symbol assignedSource(const Symbol& written)
{
    const Node& stretch = *written.value->node();
    const std::string& origin = stretch.provenance().sourceOp;
    if (stretch.op() != "expand" || (origin != "aten::copy_" && origin != "aten::fill_"))
        return written;
    const Node& cast = *stretch.input(0)->node();
    return Symbol::ofTensor(cast.op() == "cast_like" && cast.provenance() == stretch.provenance() ? cast.input(0)
                                                                                                  : stretch.input(0));
}

Symbol withSelected(const Arguments& a, const Symbol& values)
{
    return a.same("set_slice", {a.self(), values, a["index"]}, {{"axis", a.integer("dim")}});
}

struct SliceBounds {
    Symbol start;
    Symbol end;
    Symbol step;

    explicit SliceBounds(const Arguments& a)
        : start(a.has("start") ? a["start"] : Symbol::ofInt(0)),
          end(a.has("end") ? a["end"] : Symbol::ofInt(PastAnyEnd)),
          step(knownInteger(a["step"]) == 1 ? Symbol() : a["step"])
    {
        // Tensors take no negative step, but the lists that are held in them do.
        if (knownInteger(step).value_or(1) < 0) {
            start = a.has("start") ? start : Symbol::ofInt(-1);
            end = a.has("end") ? end : Symbol::ofInt(-PastAnyEnd);
        }
    }

    bool coverAll() const { return knownInteger(start) == 0 && knownInteger(end) == PastAnyEnd && step.isNone(); }
};

Symbol slicedAlong(const Arguments& a)
{
    const SliceBounds bounds(a);
    const Symbol axes = a.intList("dim");
    if (bounds.coverAll())
        return a.self();
    const Symbol steps = bounds.step.isNone() ? Symbol() : listOf({bounds.step});
    return partAlong(a, a.same("slice", {a.self(), listOf({bounds.start}), listOf({bounds.end}), axes, steps}));
}

Symbol withSliced(const Arguments& a, const Symbol& values)
{
    const SliceBounds bounds(a);
    const Attributes axis{{"axis", a.integer("dim")}};
    if (bounds.coverAll())
        return values;
    return a.same("set_slice", {a.self(), values, bounds.start, bounds.end, bounds.step}, axis);
}

Symbol narrowedStart(const Arguments& a)
{
    const Symbol start = a("Int", {a["start"]});
    return knownInteger(start) >= 0
               ? start
               : a("remainder", {start, a("add", {a("size", {a.self(), a["dim"]}), a("ge", {start, 0})})});
}

Symbol slidingWindows(const Arguments& a)
{
    const std::int64_t axis = a.integer("dimension");
    if (a.self().rank == 0)
        return a("select",
                 {a("unfold", {a("unsqueeze", {a.self(), 0}), axis, a["size"], a("add", {a["step"], 1})}), 0, 0});
    const Symbol length = a("size", {a.self(), axis});
    const Symbol last = a("sub", {length, requiredWithin(a, a["size"], 0, length, "the size of the window")});
    const Symbol starts = a("arange", {0, a("add", {last, 1}), a["step"]});
    const Symbol positions = a("add", {a("unsqueeze", {starts, 1}), a("arange", {a["size"]})});
    const Symbol windows =
        a.make("gather", {a.self(), positions}, {a.self().dtype, rankPlus(a.self(), 1)}, {{"axis", axis}});
    return a("movedim", {windows, axis < 0 ? axis : axis + 1, -1});
}

/// Of a whole storage, which is a vector in the order of memory.
Symbol stridedWindow(const Arguments& a)
{
    const Dims sizes = a.integers("size");
    const Dims strides = a.integers("stride");
    if (sizes.size() != strides.size())
        a.refuseValueOf("stride");
    Symbol positions = a.cast(a.has("storage_offset") ? Operand(a["storage_offset"]) : Operand(0), DType::Int64);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        positions = a("add", {a("unsqueeze", {positions, -1}), a("mul", {a("arange", {sizes[axis]}), strides[axis]})});
    Symbol window = a("take", {a.self(), positions});
    window.isStrided = true;
    return window;
}

Symbol diagonalOf(const Arguments& a)
{
    const std::int64_t offset = a.integer("offset");
    const std::int64_t first = a.integer("dim1");
    const std::int64_t second = a.integer("dim2");
    // Two new last axes take the places of those that are read, which then go.
    Symbol x = a("unsqueeze", {a("unsqueeze", {a.self(), -1}), -1});
    const Dims emptied{first < 0 ? first - 2 : first, second < 0 ? second - 2 : second};
    x = a("transpose", {a("transpose", {x, emptied[0], -2}), emptied[1], -1});
    x = a.make("squeeze", {x, emptied}, factsOf(a.self()));
    x = a("slice", {x, offset < 0 ? -2 : -1, std::abs(offset)});
    const Symbol stride = a("add", {a("size", {x, -1}), 1});
    const Symbol count = a("min", {a("size", {x, -2}), a("size", {x, -1})});
    Symbol diagonal = a("slice", {a("flatten", {x, -2}), -1, 0, a("mul", {count, stride}), stride});
    diagonal.isStrided = true;
    return diagonal;
}

Symbol embeddedDiagonal(const Arguments& a)
{
    const std::int64_t offset = a.integer("offset");
    const Symbol row = offset == 0
                           ? a.self()
                           : a("constant_pad_nd",
                               {a.self(), Dims{std::max<std::int64_t>(offset, 0), std::max<std::int64_t>(-offset, 0)}});
    const Symbol positions = a("arange", {a("size", {row, -1})});
    const Symbol isOn = a("eq", {a("add", {a("unsqueeze", {positions, 1}), offset}), positions});
    const Symbol matrices = a("where", {isOn, a("unsqueeze", {row, -2}), a.castLike(0, a.self())});
    const Dims last{-2, -1};
    const Dims asked{a.integer("dim1"), a.integer("dim2")};
    return asked == last ? matrices : a("movedim", {matrices, last, asked});
}

Symbol rolledAlong(const Arguments& a)
{
    const Dims axes = a.integers("dims");
    if (axes.empty())
        return a("reshape_as", {a("roll", {a("flatten", {a.self()}), a["shifts"], 0}), a.self()});
    const Symbols shifts = unpack(a.builder(), a.intList("shifts"), countOf(axes));
    Symbol x = a.self();
    for (std::size_t index = 0; index < axes.size(); ++index) {
        const Symbol cut = a("remainder", {a("neg", {shifts[index]}), a("max", {a("size", {x, axes[index]}), 1})});
        x = a("cat", {listOf({a("slice", {x, axes[index], cut}), a("slice", {x, axes[index], 0, cut})}), axes[index]});
    }
    return x;
}

} // namespace

void addSlicing(Table& table)
{
    table.addView(
        "select", "self dim index:i",
        [](const Arguments& a) {
            return partAlong(a, a.make("gather", {a.self(), a["index"]}, {a.self().dtype, rankPlus(a.self(), -1)},
                                       {{"axis", a.integer("dim")}}));
        },
        [](const Arguments& a, const Symbol& written) { return withSelected(a, assignedSource(written)); });
    table.addView("slice", "self dim:i=0 start:i=None end:i=None step:i=1", slicedAlong,
                  [](const Arguments& a, const Symbol& written) {
                      return withSliced(a, SliceBounds(a).coverAll() ? written : assignedSource(written));
                  });
    table.addView(
        "narrow", "self dim start:ti length:i",
        [](const Arguments& a) {
            const Symbol size = a("size", {a.self(), a["dim"]});
            if (knownInteger(a["start"]) != 0)
                requiredWithin(a, a("Int", {a["start"]}), a("neg", {size}), size, "the start");
            const Symbol start = narrowedStart(a);
            requiredWithin(a, a["length"], 0, a("sub", {size, start}), "the length");
            return a("slice", {a.self(), a["dim"], start, a("add", {start, a["length"]})});
        },
        [](const Arguments& a, const Symbol& written) {
            const Symbol start = narrowedStart(a);
            return a("slice_scatter", {a.self(), written, a["dim"], start, a("add", {start, a["length"]})});
        });
    table.add("select_scatter", "self src:t dim index:i", [](const Arguments& a) { return withSelected(a, a["src"]); });
    table.add("slice_scatter", "self src:t dim=0 start:i=None end:i=None step:i=1",
              [](const Arguments& a) { return withSliced(a, a["src"]); });
    // Only a recording knows where a tensor lies in its storage, so plain `as_strided` is not here.
    table.addView("as_strided.storage", "self size:l stride:l storage_offset:i=None", stridedWindow);
    table.addView("unfold", "self dimension size:i step:i", slidingWindows);
    table.addView("diagonal", "self offset=0 dim1=0 dim2=1", diagonalOf);
    table.addView("linalg_diagonal", "A:t offset=0 dim1=-2 dim2=-1", diagonalOf);
    table.add("diagonal_scatter", "self src:t offset=0 dim1=0 dim2=1", [](const Arguments& a) {
        return writeThrough(a.builder(), {"diagonal", {a.self(), a["offset"], a["dim1"], a["dim2"]}}, a["src"]);
    });
    table.add("diag_embed", "self offset=0 dim1=-2 dim2=-1", embeddedDiagonal);
    table.add("diag", "self diagonal=0", [](const Arguments& a) {
        return a.branch(
            a("eq", {a("dim", {a.self()}), 1}),
            [&](const Emitter& emit) { return emit("diag_embed", {a.self(), a["diagonal"]}); },
            [&](const Emitter& emit) { return emit("diagonal", {a.self(), a["diagonal"]}); });
    });
    table.add("fill_diagonal", "self fill_value:n wrap=False", [](const Arguments& a) {
        const Symbol isOn = a.same("eye_like", {a.self()}, {{"dtype", "bool"}});
        return a("masked_fill", {a.self(), Symbol::ofTensor(isOn.value, DType::Bool, 2), a["fill_value"]});
    });
    for (const bool isUpper : {false, true}) {
        table.add(isUpper ? "triu" : "tril", "self diagonal:i=0", [isUpper](const Arguments& a) {
            return a.same("trilu", {a.self(), a["diagonal"]}, {{"upper", isUpper}});
        });
    }
    table.add("flip", "self dims", [](const Arguments& a) {
        const Dims axes = a.integers("dims");
        return a.same("slice",
                      {a.self(), Dims(axes.size(), -1), Dims(axes.size(), -PastAnyEnd), axes, Dims(axes.size(), -1)});
    });
    table.add("flipud", "self", [](const Arguments& a) { return a("flip", {a.self(), 0}); });
    table.add("fliplr", "self", [](const Arguments& a) { return a("flip", {a.self(), 1}); });
    table.add("roll", "self shifts:li dims=[]", rolledAlong);
}

} // namespace backstep::aten
