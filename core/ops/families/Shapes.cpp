#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"

namespace backstep::ops {
namespace {

Expr reshapeTo(const Call& call)
{
    const Expr x = call.input(0);
    const Dims wanted = readIntegers(call.input(1), "shape");
    const auto refuse = [&] { fail("cannot reshape {} to {}", typeOf(x), formatDims(wanted)); };
    Dims sizes = wanted;
    std::optional<int> inferred;
    for (int axis = 0; axis < countOf(sizes); ++axis) {
        if (sizes[axis] == -1 && !inferred) {
            inferred = axis;
            sizes[axis] = 1;
        } else if (sizes[axis] == 0 && !call.flag("allowzero")) {
            sizes[axis] = axis < x.rank() ? x.size(axis) : -1;
        }
        if (sizes[axis] < 0)
            refuse();
    }
    if (inferred) {
        // Where all other axes are copied it is a flattening, which an empty tensor can have too.
        const bool flattens =
            !call.flag("allowzero") && std::ranges::count(wanted, 0) == *inferred && *inferred == countOf(sizes) - 1;
        const std::int64_t known = elementCount(sizes);
        if (known == 0 && !flattens)
            refuse();
        sizes[*inferred] = flattens ? elementCount(DimsRef(x.sizes()).slice(*inferred)) : x.count() / known;
    }
    if (elementCount(sizes) != x.count())
        refuse();
    return reshape(x, sizes);
}

Expr flatten(const Call& call)
{
    const Expr x = call.input(0);
    const std::int64_t given = call.integer("axis");
    const int axis = given == x.rank() ? x.rank() : normalizeAxis(given, x.rank());
    const DimsRef sizes = x.sizes();
    return reshape(x, {elementCount(sizes.slice(0, axis)), elementCount(sizes.slice(axis))});
}

Expr squeezeAxes(const Call& call)
{
    const Expr x = call.input(0);
    if (call.flag("where_one") && x.rank() == 0)
        return x;
    Dims axes = call.hasInput(1) ? normalizeAxes(readIntegers(call.input(1), "axes"), x.rank()) : allAxes(x);
    if (!call.hasInput(1) || call.flag("where_one"))
        std::erase_if(axes, [x](std::int64_t axis) { return x.size(axis) != 1; });
    for (const std::int64_t axis : axes) {
        if (x.size(axis) != 1)
            fail("cannot squeeze axis {} of {}: its size is not 1", axis, typeOf(x));
    }
    return withoutAxes(x, axes);
}

Expr unsqueezeAxes(const Call& call)
{
    const Expr x = call.input(0);
    const Dims given = readIntegers(call.input(1), "axes");
    Dims axes = normalizeAxes(given, x.rank() + countOf(given));
    std::ranges::sort(axes);
    Dims sizes = x.sizes();
    for (const std::int64_t axis : axes)
        sizes.insert(sizes.begin() + axis, 1);
    return reshape(x, sizes);
}

Expr transpose(const Call& call)
{
    const Expr x = call.input(0);
    Dims order = allAxes(x);
    std::ranges::reverse(order);
    if (call.hasAttribute("perm"))
        order = call.integers("perm");
    if (countOf(order) != x.rank())
        fail("perm must list all {} axes of {}, but is {}", x.rank(), typeOf(x), formatDims(order));
    return permute(x, normalizeAxes(order, x.rank()));
}

Expr expand(const Call& call)
{
    const Expr x = call.input(0);
    const Dims sizes = readIntegers(call.input(1), "shape");
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
        fail("cannot expand {} to {}: a size is negative", typeOf(x), formatDims(sizes));
    const Dims reached = broadcastSizes(x.sizes(), sizes);
    Dims exact = sizes;
    for (const std::int64_t axis :
         call.hasAttribute("kept") ? normalizeAxes(call.integers("kept"), countOf(sizes)) : Dims())
        exact[axis] = reached[axis + reached.size() - sizes.size()];
    if ((call.flag(checkedAttribute) && elementCount(reached) != elementCount(sizes)) ||
        (call.hasAttribute("kept") && reached != exact))
        failForOperand("cannot expand {} to {}", typeOf(x), formatDims(sizes));
    return broadcast(x, reached);
}

Expr tile(const Call& call)
{
    const Expr x = call.input(0);
    const Dims repeats = readIntegers(call.input(1), "repeats");
    if (countOf(repeats) != x.rank() || std::ranges::any_of(repeats, [](std::int64_t count) { return count < 0; }))
        fail("'repeats' must give a count for each axis of {}, but is {}", typeOf(x), formatDims(repeats));
    Dims spread;
    Dims repeated;
    Dims sizes;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (repeats[axis] != 1) {
            spread.push_back(1);
            repeated.push_back(repeats[axis]);
        }
        spread.push_back(x.size(axis));
        repeated.push_back(x.size(axis));
        sizes.push_back(elementCount({repeats[axis], x.size(axis)}));
    }
    return reshape(broadcast(reshape(x, spread), repeated), sizes);
}

Expr shapeOf(const Call& call)
{
    const DimsRef sizes = call.input(0).sizes();
    const std::int64_t rank = countOf(sizes);
    const auto position = [rank](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t first = position(call.integer("start"));
    const std::int64_t length =
        std::max(first, call.hasAttribute("end") ? position(call.integer("end")) : rank) - first;
    return constant(call.trace(), Tensor::fromInts(DType::Int64, {length}, sizes.slice(first, length)));
}

Expr castTo(const Call& call)
{
    const Expr x = call.input(0);
    if (call.flag(checkedAttribute) && isComplex(x.dtype()) && !isComplex(call.dtype("to")))
        fail("cannot make a real number of {}", typeOf(x));
    if (call.flag(checkedAttribute) && isFloat(x.dtype()) && !isFloat(call.dtype("to"))) {
        stopWhere(isNan(x) | isInf(x), Fault::Kind::Operand, {x},
                  [](const auto& quoted) { return "cannot make an integer of " + quoted.front(); });
    }
    return cast(x, call.dtype("to"));
}

Expr castLike(const Call& call)
{
    return cast(call.input(0), call.input(1).dtype());
}

} // namespace

void addShapes(Family family)
{
    family.fromHereOn().kind(OperatorKind::View);
    family.add("reshape", {"x", "shape"}, "The same elements in another shape. A size of -1 is worked out.", reshapeTo)
        .attribute("allowzero", 0);
    family.add("flatten", {"x"}, "A matrix whose columns are the axes from `axis` on.", flatten).attribute("axis", 1);
    family
        .add("squeeze", {"x", "axes?"}, "Drops axes of size 1, by default all. With where_one, other sizes stay.",
             squeezeAxes)
        .attribute("where_one", 0);
    family.add("unsqueeze", {"x", "axes"}, "Inserts axes of size 1.", unsqueezeAxes);
    family.add("transpose", {"x"}, "Reorders the axes, by default in reverse.", transpose).optional("perm", Dims{1, 0});
    family
        .add("swap_axes", {"x"}, "Exchanges two axes.",
             [](const Call& call) { return swapAxes(call.input(0), call.integer("first"), call.integer("second")); })
        .attribute("first", -2)
        .attribute("second", -1);
    family
        .add("expand", {"x", "shape"}, "Broadcasts x with a shape. With kept, only those axes may come out larger.",
             expand)
        .attribute(checkedAttribute, 0)
        .optional("kept", Dims{0});
    family.add("tile", {"x", "repeats"}, "Repeats x along each axis.", tile);

    family.fromHereOn();
    family.add("shape", {"x"}, "The sizes of x.", shapeOf)
        .attribute("start", 0)
        .optional("end", -1)
        .noGradient()
        .readsOnlyTypeOf("x")
        .kind(OperatorKind::Measure);
    family.add("size", "The number of elements.", [](Expr x) { return integer(x.trace(), x.count()); })
        .noGradient()
        .readsOnlyTypeOf("x")
        .kind(OperatorKind::Measure);
    family
        .add("dtype_code", "PyTorch's number for the dtype of x.",
             [](Expr x) { return integer(x.trace(), dtypeCode(x.dtype())); })
        .noGradient()
        .readsOnlyTypeOf("x");
    // `saturate` and `round_mode` concern only 8-bit floats, which `to` refuses.
    family.add("cast", {"x"}, "Converts to another dtype.", castTo)
        .required("to", "float32")
        .attribute(checkedAttribute, 0)
        .attribute("saturate", 1)
        .attribute("round_mode", "up")
        .elementwise()
        .kind(OperatorKind::View);
    family.add("cast_like", {"x", "like"}, "Converts to the dtype of another tensor.", castLike)
        .attribute("saturate", 1)
        .attribute("round_mode", "up")
        .readsOnlyTypeOf("like")
        .kind(OperatorKind::View);
}

} // namespace backstep::ops
