#include "core/train/replicas/IndexSpace.h"

#include "core/primitives/Routine.h"

#include <algorithm>
#include <cassert>

namespace backstep {
namespace {

Dims withEntry(Dims dims, std::size_t fromEnd, std::int64_t entry)
{
    dims.insert(dims.end() - static_cast<std::ptrdiff_t>(fromEnd), entry);
    return dims;
}

Dims withoutEntry(Dims dims, std::size_t fromEnd)
{
    dims.erase(dims.end() - 1 - static_cast<std::ptrdiff_t>(fromEnd));
    return dims;
}

/// Of a row-major result that has one element along the `reduced` axes.
Dims stridesOfResult(Dims sizes, DimsRef reduced)
{
    for (const std::int64_t axis : reduced)
        sizes[axis] = 1;
    Dims strides = rowMajorStrides(sizes);
    for (const std::int64_t axis : reduced)
        strides[axis] = 0;
    return strides;
}

void setLoops(IndexSpace& space, const Dims& sizes, std::vector<Access> accesses)
{
    space.sizes = sizes;
    space.axes.assign(sizes.size(), IndexSpace::Axis::Parallel);
    space.accesses = std::move(accesses);
    for (const std::int64_t size : sizes)
        space.work *= static_cast<double>(size);
}

void describeLoops(IndexSpace& space, const MapKernel& kernel)
{
    setLoops(space, kernel.formula.sizes, kernel.formula.inputs);
    for (const MapKernel::Output& output : kernel.outputs)
        space.accesses.push_back(output.access);
    space.isLinear = std::ranges::all_of(kernel.formula.steps, [](const ScalarOp& step) {
        return step.dtype != DType::Bool && (step.primitive == Primitive::Input || step.primitive == Primitive::Add);
    });
}

void describeLoops(IndexSpace& space, const ReduceKernel& kernel)
{
    setLoops(space, kernel.formula.sizes, kernel.formula.inputs);
    const DType dtype = kernel.formula.steps.back().dtype;
    space.accesses.push_back({dtype, stridesOfResult(space.sizes, kernel.axes)});
    const bool adds = kernel.primitive == Primitive::ReduceSum && dtype != DType::Bool;
    for (const std::int64_t axis : kernel.axes)
        space.axes[axis] = adds ? IndexSpace::Axis::Summed : IndexSpace::Axis::Indivisible;
}

void describeLoops(IndexSpace& space, const ScanKernel& kernel)
{
    setLoops(space, kernel.sizes, {kernel.input, {kernel.input.dtype, rowMajorStrides(kernel.sizes)}});
    space.axes[kernel.axis] = IndexSpace::Axis::Indivisible;
}

/// The loops are over the batch, m, k and n.
void describeLoops(IndexSpace& space, const MatMulKernel& kernel)
{
    Dims sizes = kernel.batch;
    sizes.insert(sizes.end(), {kernel.m, kernel.k, kernel.n});
    const DType dtype = kernel.left.dtype;
    const std::int64_t contracted = std::ssize(sizes) - 2;
    setLoops(space, sizes,
             {{dtype, withEntry(kernel.left.strides, 0, 0)},
              {dtype, withEntry(kernel.right.strides, 2, 0)},
              {dtype, stridesOfResult(sizes, {contracted})}});
    space.axes[contracted] = IndexSpace::Axis::Summed;
}

/// The indexed tensor stays in place as the index moves along the axis. One more loop covers where that may point.
void addIndexedLoop(IndexSpace& space, const Indexing& indexing, int indexed)
{
    space.sizes.push_back(indexing.axisSize);
    space.axes.push_back(IndexSpace::Axis::Indivisible);
    for (Access& access : space.accesses)
        access.strides.push_back(0);
    Dims& strides = space.accesses[indexed].strides;
    std::swap(strides[indexing.axis], strides.back());
}

void describeLoops(IndexSpace& space, const GatherKernel& kernel)
{
    const Indexing& indexing = kernel.indexing;
    setLoops(space, indexing.sizes,
             {indexing.indexed, indexing.index, {indexing.indexed.dtype, rowMajorStrides(indexing.sizes)}});
    addIndexedLoop(space, indexing, 0);
}

void describeLoops(IndexSpace& space, const ScatterKernel& kernel)
{
    const Indexing& indexing = kernel.indexing;
    setLoops(space, indexing.sizes, {indexing.index, kernel.values, indexing.indexed});
    addIndexedLoop(space, indexing, 2);
    const bool adds = kernel.combine == Combine::Add && kernel.values.dtype != DType::Bool;
    space.axes[indexing.axis] = adds ? IndexSpace::Axis::Summed : IndexSpace::Axis::Indivisible;
    space.keepsOldElements = true;
}

/// The loops are over the batch, and then over the entry of each binding in turn, while the others stay in place.
void describeLoops(IndexSpace& space, const LibraryKernel& kernel)
{
    std::vector<Dims> entries = kernel.routine->operands;
    entries.push_back({kernel.routine->resultLength()});
    std::vector<Access> accesses = kernel.operands;
    accesses.push_back({kernel.dtype, rowMajorStrides(withEntry(kernel.batch, 0, entries.back().front()))});
    setLoops(space, kernel.batch, std::move(accesses));
    space.work *= static_cast<double>(entries.back().front());

    for (std::size_t binding = 0; binding < entries.size(); ++binding) {
        Dims& strides = space.accesses[binding].strides;
        strides.insert(strides.begin() + std::ssize(kernel.batch), space.sizes.size() - kernel.batch.size(), 0);
        space.sizes.insert(space.sizes.end(), entries[binding].begin(), entries[binding].end());
    }
    space.axes.resize(space.sizes.size(), IndexSpace::Axis::Indivisible);
    for (Access& access : space.accesses)
        access.strides.resize(space.sizes.size());
}

void describeLoops(IndexSpace& /*space*/, const FusedKernel& /*kernel*/)
{
    assert(false && "the head and the tail of a fused kernel are divided one by one");
}

/// Makes each Iota count as in the whole formula. Gives the new place of each step.
std::vector<int> restrictFormula(Formula& formula, const IndexSpace& local, const AxisPart& part)
{
    formula.sizes = local.sizes;
    std::copy_n(local.accesses.begin(), formula.inputs.size(), formula.inputs.begin());
    const std::int64_t unit = elementCount(DimsRef(local.sizes).slice(part.axis + 1));
    const std::int64_t run = part.length * unit;

    std::vector<ScalarOp> steps;
    const auto append = [&](const ScalarOp& step) {
        steps.push_back(step);
        return countOf(steps) - 1;
    };
    const auto apply = [&](Primitive primitive, int left, int right) {
        return append({primitive, DType::Int64, {left, right, -1}});
    };
    const auto number = [&](std::int64_t value) {
        return append({Primitive::Constant, DType::Int64, {-1, -1, -1}, 0, value});
    };
    std::vector<int> places;
    for (ScalarOp step : formula.steps) {
        for (int& operand : step.operands)
            operand = operand >= 0 && step.primitive != Primitive::Input ? places[operand] : operand;
        int place = append(step);
        if (step.primitive == Primitive::Iota && run > 0 && part.length < part.period) {
            if (elementCount(local.sizes) > run) {
                const int earlierRuns = apply(Primitive::Div, place, number(run));
                const int skipped = apply(Primitive::Mul, earlierRuns, number(part.period * unit - run));
                place = apply(Primitive::Add, place, skipped);
            }
            place = apply(Primitive::Add, place, number(part.first * unit));
        }
        places.push_back(place);
    }
    formula.steps = std::move(steps);
    return places;
}

void restrictIndexing(Indexing& indexing, const IndexSpace& local, int indexed, int index)
{
    indexing.sizes = withoutEntry(local.sizes, 0);
    indexing.index.strides = withoutEntry(local.accesses[index].strides, 0);
    indexing.indexed.strides = withoutEntry(local.accesses[indexed].strides, 0);
    indexing.indexed.strides[indexing.axis] = local.accesses[indexed].strides.back();
}

void restrictBatch(LibraryKernel& kernel, const IndexSpace& local)
{
    const auto rank = std::ssize(kernel.batch);
    std::copy_n(local.sizes.begin(), rank, kernel.batch.begin());
    std::ptrdiff_t firstLoop = rank;
    for (std::size_t operand = 0; operand < kernel.operands.size(); ++operand) {
        const Dims& loops = local.accesses[operand].strides;
        Dims& strides = kernel.operands[operand].strides;
        std::copy_n(loops.begin(), rank, strides.begin());
        std::copy_n(loops.begin() + firstLoop, std::ssize(strides) - rank, strides.begin() + rank);
        firstLoop += std::ssize(strides) - rank;
    }
}

} // namespace

IndexSpace::IndexSpace(const Kernel& kernel)
{
    std::visit([&](const auto& kind) { describeLoops(*this, kind); }, kernel);
    firstWritten = countOf(accesses) - writtenCount(kernel);
}

bool IndexSpace::overwritesAll(int binding, std::int64_t count) const
{
    std::int64_t written = 1;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        written *= accesses[binding].strides[axis] != 0 ? sizes[axis] : 1;
    return binding >= firstWritten && !keepsOldElements && written == count;
}

Kernel partOfKernel(const Kernel& kernel, const IndexSpace& local, const AxisPart& part)
{
    Kernel result = kernel;
    if (auto* map = std::get_if<MapKernel>(&result)) {
        const std::vector<int> places = restrictFormula(map->formula, local, part);
        int binding = local.firstWritten;
        for (MapKernel::Output& output : map->outputs)
            output = {places[output.step], local.accesses[binding++]};
    } else if (auto* reduction = std::get_if<ReduceKernel>(&result)) {
        restrictFormula(reduction->formula, local, part);
    } else if (auto* scan = std::get_if<ScanKernel>(&result)) {
        *scan = {local.sizes, scan->axis, local.accesses.front()};
    } else if (auto* product = std::get_if<MatMulKernel>(&result)) {
        const std::size_t rank = product->batch.size();
        std::copy_n(local.sizes.begin(), rank, product->batch.begin());
        product->m = local.sizes[rank];
        product->k = local.sizes[rank + 1];
        product->n = local.sizes[rank + 2];
        product->left.strides = withoutEntry(local.accesses[0].strides, 0);
        product->right.strides = withoutEntry(local.accesses[1].strides, 2);
    } else if (auto* gather = std::get_if<GatherKernel>(&result)) {
        restrictIndexing(gather->indexing, local, 0, 1);
    } else if (auto* call = std::get_if<LibraryKernel>(&result)) {
        restrictBatch(*call, local);
    } else {
        auto& scatter = std::get<ScatterKernel>(result);
        restrictIndexing(scatter.indexing, local, 2, 0);
        scatter.values.strides = withoutEntry(local.accesses[1].strides, 0);
    }
    return result;
}

} // namespace backstep
