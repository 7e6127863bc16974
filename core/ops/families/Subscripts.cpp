#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"

// NumPy's and PyTorch's indexing by tensors: x[:, i, mask].
namespace backstep::ops {
namespace {

struct Subscript {
    Expr index;
    /// The first axis of x that it covers.
    int axis = 0;

    bool isMask() const { return index.dtype() == DType::Bool; }
};

std::vector<Subscript> subscriptsOf(const Call& call, int firstInput)
{
    const Expr x = call.input(0);
    const Dims& places = call.integers("axes");
    if (countOf(places) != countOf(call.inputs()) - firstInput ||
        std::ranges::adjacent_find(places, std::greater_equal()) != places.end() || places.front() < 0 ||
        places.back() >= x.rank())
        fail("axes must give each index its own place in {}, in order, but is {}", typeOf(x), formatDims(places));
    std::vector<Subscript> subscripts;
    int shift = 0;
    for (int i = 0; i < countOf(places); ++i) {
        const Subscript subscript{withBytesAsMask(call.input(firstInput + i)), static_cast<int>(places[i]) + shift};
        const int covered = subscript.isMask() ? subscript.index.rank() : 1;
        if (covered == 0)
            fail("a mask without axes is not supported");
        if (subscript.axis + covered > x.rank())
            fail("there are too many indices for {}", typeOf(x));
        if (subscript.isMask())
            requireSizes(subscript.index, DimsRef(x.sizes()).slice(subscript.axis, covered), "mask");
        subscripts.push_back(subscript);
        shift += covered - 1;
    }
    return subscripts;
}

/// x as [before, addressed, after], with the positions that the subscripts pick on the middle axis.
struct Addressing {
    Addressing(Expr x, const std::vector<Subscript>& subscripts)
    {
        Exprs indices;
        Dims axes;
        for (const Subscript& subscript : subscripts) {
            const Expr found = subscript.isMask() ? nonZero(subscript.index) : Expr();
            for (int row = 0; row < (found.defined() ? found.size(0) : 1); ++row) {
                indices.push_back(found.defined() ? squeeze(slice(found, 0, row, 1), 0)
                                                  : asIndices(subscript.index, "indices"));
                axes.push_back(subscript.axis + row);
            }
        }
        Dims picked;
        for (const Expr index : indices)
            picked = broadcastSizes(picked, index.sizes());
        for (Expr& index : indices)
            index = unsqueeze(broadcast(index, picked), -1);

        // Indices that a slice separates put their axes first.
        const std::int64_t first = axes.back() - axes.front() < countOf(axes) ? axes.front() : 0;
        order = allAxes(x);
        std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
        order.insert(order.begin() + first, axes.begin(), axes.end());
        arranged = permute(x, order);
        const DimsRef sizes = arranged.sizes();
        const DimsRef addressed = sizes.slice(first, axes.size());
        const DimsRef after = sizes.slice(first + axes.size());
        rows = reshape(arranged, {elementCount(sizes.slice(0, first)), elementCount(addressed), elementCount(after)});
        positions = flatPositions(prim::concat(indices, -1), addressed);
        resultSizes = joined(sizes.slice(0, first), picked, after);
    }

    Dims order;
    Expr arranged;
    Expr rows;
    Expr positions;
    Dims resultSizes;
};

Expr readSubscripts(const Call& call)
{
    const Addressing at(call.input(0), subscriptsOf(call, 1));
    return reshape(take(at.rows, 1, at.positions), at.resultSizes);
}

Expr writeSubscripts(const Call& call)
{
    const Expr x = call.input(0);
    const std::vector<Subscript> subscripts = subscriptsOf(call, 2);
    const Combine combine = call.flag("accumulate") ? Combine::Add : Combine::Replace;
    // x[mask] = 0 need not count the mask, so it costs no wait and no new plan.
    if (const Subscript& only = subscripts.front();
        subscripts.size() == 1 && only.isMask() && call.input(1).count() == 1 && combine == Combine::Replace) {
        const Dims sizes = joined(only.index.sizes(), Dims(x.rank() - only.axis - only.index.rank(), 1));
        return select(reshape(only.index, sizes), assignable(call.input(1), x.dtype(), {}), x);
    }
    const Addressing at(x, subscripts);
    if (call.flag(checkedAttribute) && call.input(1).count() != elementCount(at.resultSizes))
        failForOperand("the source {} does not have the shape of what it is written to, {}", typeOf(call.input(1)),
                       formatDims(at.resultSizes));
    const Expr values = reshape(assignable(call.input(1), x.dtype(), at.resultSizes),
                                withSize(at.rows.sizes(), 1, at.positions.count()));
    Dims back = allAxes(x);
    std::ranges::sort(back, {}, [&](std::int64_t axis) { return at.order[axis]; });
    return permute(reshape(put(at.rows, 1, at.positions, values, combine), at.arranged.sizes()), back);
}

} // namespace

void addSubscripts(Family family)
{
    family
        .add("index", {"x", "indices..."}, "x[:, i, j] for axes [1, 2]. An index holds integers, or is a mask.",
             readSubscripts)
        .required("axes", Dims{0})
        .takesComplex();
    family
        .add("index_put", {"x", "values", "indices..."}, "x after x[:, i, j] = values, or += with accumulate.",
             writeSubscripts)
        .required("axes", Dims{0})
        .attribute("accumulate", 0)
        .attribute(checkedAttribute, 0)
        .takesComplex();
}

} // namespace backstep::ops
