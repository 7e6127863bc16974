#include "gpu/codegen/FormulaSource.h"
#include "gpu/codegen/ProgramBuilder.h"

namespace backstep::gpu {
namespace {

/// A product with fewer rows or columns would leave most of a tile empty.
constexpr std::int64_t narrowestTiledProduct = 8;
/// How much of k a thread takes between two barriers, and how much one workgroup covers.
constexpr std::int64_t depthPerRound = 16;
constexpr std::int64_t depthPerGroup = 2048;
/// They need no memory, so a GPU does them several times as fast as the operations that work counts.
constexpr std::int64_t multiplyAddsPerWork = 4;
/// Splitting k costs a second dispatch, which only a long k repays.
constexpr std::int64_t shortestSplitDepth = 1024;
constexpr std::int64_t shortestChunkDepth = 128;

/// A square of `side` x `side` threads, each with a square of 4 * `fours` rows and columns in its registers.
struct Tile {
    std::int64_t side = 0;
    std::int64_t fours = 0;
    /// 1, or 4 such squares that share out k.
    std::int64_t slices = 1;

    std::int64_t width() const { return 4 * fours * side; }
    std::int64_t depth() const { return depthPerRound * slices; }
    std::int64_t threads() const { return side * side * slices; }
    std::int64_t resultsPerThread() const { return 16 * fours * fours / slices; }

    std::int64_t sharedBytes(DType dtype) const
    {
        return 2 * depth() * (width() + 4) * static_cast<std::int64_t>(elementSize(dtype));
    }

    bool fits(const Tuning& tuning, DType dtype) const
    {
        const bool fitsRegisters = fours == 1 || elementSize(dtype) == 4;
        return fitsRegisters && threads() <= tuning.largeGroup && sharedBytes(dtype) <= tuning.sharedBytes;
    }

    std::int64_t groups(const MatMulKernel& kernel) const
    {
        return elementCount(kernel.batch) * divideUp(kernel.m, width()) * divideUp(kernel.n, width());
    }

    /// With the part that hangs over the edges.
    std::int64_t area(const MatMulKernel& kernel) const { return groups(kernel) * width() * width(); }
};

/// A larger tile reads less for each product. It is taken if it fits the device, leaves no core idle, and does not
/// hang far over the edges. Where even the smallest leaves cores idle, slices shorten each thread's way along k.
/// Only slices change bits: without them every thread adds in the order of k.
Tile tileFor(const MatMulKernel& kernel, const Tuning& tuning, Precision precision, std::int64_t mostChunks)
{
    constexpr Tile smallest{8, 1};
    constexpr Tile sliced{8, 1, 4};
    const DType dtype = kernel.left.dtype;
    for (const Tile tile : {Tile{16, 2}, Tile{16, 1}}) {
        if (tile.fits(tuning, dtype) && tile.groups(kernel) * mostChunks >= tuning.cores &&
            3 * tile.area(kernel) <= 4 * smallest.area(kernel))
            return tile;
    }
    const bool isSliced = precision == Precision::Fast && sliced.fits(tuning, dtype) && kernel.k >= sliced.depth() &&
                          sliced.groups(kernel) <= tuning.cores;
    return isSliced ? sliced : smallest;
}

Dims extended(Dims values, DimsRef more)
{
    values.insert(values.end(), more.begin(), more.end());
    return values;
}

std::string_view glslVectorType(DType dtype)
{
    switch (dtype) {
    case DType::Int32: return "ivec4";
    case DType::Int64: return "i64vec4";
    case DType::Float32: return "vec4";
    default: return "dvec4";
    }
}

/// The sum over k of products in the space [batch..., m, k, n].
ReduceKernel asReduction(const MatMulKernel& kernel)
{
    const DType dtype = kernel.left.dtype;
    const int batchRank = countOf(kernel.batch);
    Formula products{extended(kernel.batch, {kernel.m, kernel.k, kernel.n}),
                     {kernel.left, kernel.right},
                     {inputStep(dtype, 0), inputStep(dtype, 1), {Primitive::Mul, dtype, {0, 1, -1}}}};
    products.inputs[0].strides.push_back(0);
    products.inputs[1].strides.insert(products.inputs[1].strides.begin() + batchRank, 0);
    return {Primitive::ReduceSum, std::move(products), {batchRank + 1}};
}

/// For groups that cover `depth` of k each. It lacks its result and its arguments.
Stage tiledStage(const MatMulKernel& kernel, const std::vector<int>& inputs, Tile tile, std::int64_t depth)
{
    const DType dtype = kernel.left.dtype;
    const std::size_t rank = kernel.batch.size();
    const DimsRef left = kernel.left.strides;
    const DimsRef right = kernel.right.strides;
    // An operand's steps are along m or n, then along k.
    Stage stage{.shader = "matmul.glsl",
                .outerSizes = kernel.batch,
                .operands = {{inputs[0], left.slice(0, rank).vec(), {}, {left[rank], left[rank + 1]}},
                             {inputs[1], right.slice(0, rank).vec(), {}, {right[rank + 1], right[rank]}}},
                .groups = tile.groups(kernel),
                .sharedBytes = tile.sharedBytes(dtype),
                .work = (depth / multiplyAddsPerWork + workOfMemoryAccess) * tile.resultsPerThread(),
                .loopIterations = 2 * (depth + tile.depth() + tile.resultsPerThread())};
    stage.define("ELEMENT", dtype);
    stage.define("ELEMENT4", std::string(glslVectorType(dtype)));
    stage.define("MULTIPLY_ADD(x, y, z)", isFloat(dtype) ? "fma(x, y, z)" : "(x * y + z)");
    stage.define("IS_FLOAT32", dtype == DType::Float32 ? "1" : "0");
    stage.define("SIDE", std::to_string(tile.side));
    stage.define("FOURS", std::to_string(tile.fours));
    stage.define("SLICES", std::to_string(tile.slices));
    stage.define("DEPTH", std::to_string(tile.depth()));
    return stage;
}

} // namespace

void ProgramBuilder::addHead(const MatMulKernel& kernel, const FusedKernel* fused)
{
    const Slots inputs{bind(extended(kernel.batch, {kernel.m, kernel.k}), kernel.left.strides),
                       bind(extended(kernel.batch, {kernel.k, kernel.n}), kernel.right.strides)};
    Destination destination = bindDestination(extended(kernel.batch, {kernel.m, kernel.n}), fused);
    if (m_soleGroup || std::min(kernel.m, kernel.n) < narrowestTiledProduct || kernel.k == 0)
        addReduction(asReduction(kernel), inputs, std::move(destination));
    else
        addTiledProduct(kernel, inputs, std::move(destination));
}

void ProgramBuilder::addTiledProduct(const MatMulKernel& kernel, const Slots& inputs, Destination destination)
{
    require(kernel.k <= largestCount);
    const DType dtype = kernel.left.dtype;
    const std::int64_t matrices = elementCount(kernel.batch);
    const bool maySplit = m_precision == Precision::Fast && kernel.k >= shortestSplitDepth;
    const std::int64_t mostChunks = maySplit ? kernel.k / shortestChunkDepth : 1;
    const Tile tile = tileFor(kernel, m_tuning, m_precision, mostChunks);

    // Too few tiles for the device: each chunk of k gets groups of its own, and a reduction adds them up.
    if (maySplit && tile.groups(kernel) < m_tuning.cores) {
        const std::int64_t wanted = std::min(divideUp(2 * m_tuning.cores, tile.groups(kernel)), mostChunks);
        const std::int64_t depth = std::min(divideUp(kernel.k, wanted * tile.depth()) * tile.depth(), depthPerGroup);
        const Dims sizes{divideUp(kernel.k, depth), matrices * kernel.m * kernel.n};
        const int partials = addScratch(dtype, elementCount(sizes));
        Stage stage = tiledStage(kernel, inputs, tile, depth);
        stage.operands.push_back({.slot = partials, .isWritten = true});
        stage.arguments = {matrices, kernel.m, kernel.n, 0, kernel.k, depth};
        stage.groups *= sizes[0];
        append(std::move(stage), tile.threads());
        addJoin(Primitive::ReduceSum, dtype, sizes, partials, std::move(destination));
        return;
    }

    Stage stage = tiledStage(kernel, inputs, tile, std::min(kernel.k, depthPerGroup));
    stage.operands.push_back({.slot = destination.slot, .isWritten = true});
    for (std::int64_t first = 0; first < kernel.k && m_isPossible; first += depthPerGroup) {
        const std::int64_t end = std::min(first + depthPerGroup, kernel.k);
        stage.arguments = {matrices, kernel.m, kernel.n, first, end, depthPerGroup};
        append(stage, tile.threads(), end == kernel.k ? destination.epilogue : std::nullopt, tile.resultsPerThread());
    }
}

} // namespace backstep::gpu
