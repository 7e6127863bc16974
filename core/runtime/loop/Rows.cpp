#include "core/runtime/loop/Rows.h"

#include "core/jit/loop/Batching.h"

namespace backstep {
namespace {

using prim::Expr;

/// What the functions of a RowWriter know of the Update.
struct SliceShape {
    Dims whole;
    Dims part;
    int axis = 0;

    Expr indexFrom(Expr starts) const
    {
        Dims line(part.size(), 1);
        const Expr firsts = reshape(starts, batching::withTrips(starts.count(), line));
        line[axis] = part[axis];
        return broadcast(firsts + prim::iota(starts.trace(), line), batching::withTrips(starts.count(), part));
    }

    Expr written(Expr base, Expr index, Expr rows) const
    {
        return reshape(batching::scatterAll(reshape(base, whole), axis, index, rows, Combine::Replace), base.sizes());
    }
};

SliceShape sliceShapeOf(const prim::Trace& trip, int write)
{
    return {trip[write].sizes, trip[trip[write].operands[2]].sizes, trip[write].axis()};
}

} // namespace

Tensor evenlySpacedRun(const TensorList& list, std::int64_t first)
{
    const Tensor& head = list[first];
    const auto isAlike = [&](std::int64_t index) {
        return index < list.size() && list[index].buffer() == head.buffer() && list[index].layout() == head.layout();
    };
    const std::int64_t stride = isAlike(first + 1) ? list[first + 1].offset() - head.offset() : 0;
    std::int64_t count = 1;
    while (isAlike(first + count) && list[first + count].offset() == head.offset() + count * stride)
        ++count;
    Layout layout = head.layout();
    layout.sizes.insert(layout.sizes.begin(), count);
    layout.strides.insert(layout.strides.begin(), stride);
    return {std::move(layout), head.buffer(), head.offset()};
}

Tensor stackRows(Engine& engine, const TensorList& rows)
{
    Tensor run = evenlySpacedRun(rows, 0);
    if (run.sizes().front() == rows.size())
        return engine.place(run);
    const Dims sizes = batching::withTrips(rows.size(), rows[0].sizes());
    Tensor stacked(Layout::rowMajor(run.dtype(), sizes), engine.device().allocate(run.dtype(), elementCount(sizes)));
    for (std::int64_t row = 0; row < rows.size(); row += run.sizes().front()) {
        run = evenlySpacedRun(rows, row);
        stacked = engine.write(std::move(stacked), 0, row, run, Combine::Replace);
    }
    return stacked;
}

std::vector<Tensor> unstackRows(const Tensor& stacked)
{
    const Tensor first = stacked.selected(0, 0);
    std::vector<Tensor> rows;
    rows.reserve(stacked.sizes().front());
    for (std::int64_t row = 0; row < stacked.sizes().front(); ++row)
        rows.emplace_back(first.sharedLayout(), first.buffer(), first.offset() + row * stacked.strides().front());
    return rows;
}

RowWriter::RowWriter(const prim::Trace& trip, int write, Device& device)
    : m_write(device,
              [shape = sliceShapeOf(trip, write)](prim::Trace&, const std::vector<Expr>& x) {
                  return std::vector{shape.written(x[0], shape.indexFrom(x[1]), x[2])};
              }),
      m_takeOut(device, [shape = sliceShapeOf(trip, write)](prim::Trace&, const std::vector<Expr>& x) {
          const Expr index = shape.indexFrom(x[1]);
          const Expr repeats = broadcast(reshape(x[0], shape.whole), batching::withTrips(x[1].count(), shape.whole));
          const Expr rows = gather(repeats, shape.axis + 1, index);
          return std::vector{rows, shape.written(x[0], index, zerosLike(rows))};
      })
{
}

Tensor RowWriter::write(Tensor whole, Tensor starts, Tensor rows)
{
    return m_write(argumentsOf(std::move(whole), std::move(starts), std::move(rows))).front();
}

Tensor RowWriter::takeOut(Tensor& whole, Tensor starts)
{
    std::vector<Tensor> results = m_takeOut(argumentsOf(std::move(whole), std::move(starts)));
    whole = std::move(results[1]);
    return results[0];
}

} // namespace backstep
