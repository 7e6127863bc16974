#include "core/cpu/Arithmetic.h"
#include "core/cpu/Evaluator.h"

#include <cstring>

namespace backstep::cpu {
namespace {

/// Float32 sums are kept in double, and rounded (or overflow) once at the end.
template <typename T>
using SumOf = std::conditional_t<std::is_same_v<T, float>, double, T>;

/// Folds a run into independent lanes, which compilers turn into vectors, and then folds those.
template <typename T, typename Fold>
T foldRun(const T* values, std::int64_t length, T total, Fold fold)
{
    constexpr std::int64_t lanes = 16;
    std::int64_t i = 0;
    if (length >= lanes) {
        std::array<T, lanes> partial{};
        std::copy_n(values, lanes, partial.begin());
        for (i = lanes; i + lanes <= length; i += lanes) {
            for (std::int64_t lane = 0; lane < lanes; ++lane)
                partial[lane] = fold(partial[lane], values[i + lane]);
        }
        for (std::int64_t half = lanes / 2; half > 0; half /= 2) {
            for (std::int64_t lane = 0; lane < half; ++lane)
                partial[lane] = fold(partial[lane], partial[lane + half]);
        }
        total = fold(total, partial[0]);
    }
    for (; i < length; ++i)
        total = fold(total, values[i]);
    return total;
}

template <typename T, typename Fold>
void foldEach(T* totals, const T* values, std::int64_t length, Fold fold)
{
    for (std::int64_t i = 0; i < length; ++i)
        totals[i] = fold(totals[i], values[i]);
}

// Float32 sums and maxima are the common cases, and have vector code.
double foldRun(const float* values, std::int64_t length, double total, decltype(add) /*fold*/)
{
    return total + sumOf(values, length);
}

void foldEach(double* totals, const float* values, std::int64_t length, decltype(add) /*fold*/)
{
    addEach(totals, values, length);
}

float foldRun(const float* values, std::int64_t length, float total, decltype(maximum) fold)
{
    return fold(total, maximumOf(values, length));
}

void foldEach(float* totals, const float* values, std::int64_t length, decltype(maximum) /*fold*/)
{
    raiseEach(totals, values, length);
}

// Compilers vectorise loops over bytes, but not over bools, and a diagnosis reduces many masks.
bool foldRun(const bool* values, std::int64_t length, bool total, decltype(maximum) /*fold*/)
{
    return total || std::memchr(values, 1, length) != nullptr;
}

void foldEach(bool* totals, const bool* values, std::int64_t length, decltype(maximum) fold)
{
    foldEach(reinterpret_cast<std::uint8_t*>(totals), reinterpret_cast<const std::uint8_t*>(values), length, fold);
}

Dims keptSizes(const ReduceKernel& kernel)
{
    Dims sizes = kernel.formula.sizes;
    for (const std::int64_t axis : kernel.axes)
        sizes[axis] = 1;
    return sizes;
}

/// Leads from each element of the formula to the result that it goes into.
Walk walkToResults(const ReduceKernel& kernel)
{
    Dims strides = rowMajorStrides(keptSizes(kernel));
    for (const std::int64_t axis : kernel.axes)
        strides[axis] = 0;
    return {kernel.formula.steps.back().dtype, kernel.formula.sizes, strides};
}

/// A reduction is cut along its first axis. The cuts decide how it rounds, so they follow from its sizes alone.
struct Cuts {
    explicit Cuts(const ReduceKernel& kernel)
    {
        constexpr std::int64_t leastPerPart = 16384;
        constexpr std::int64_t mostParts = 16;
        const Dims& sizes = kernel.formula.sizes;
        const std::int64_t count = elementCount(sizes);
        const auto first = std::ranges::find_if(sizes, [](std::int64_t size) { return size > 1; });
        if (count < 2 * leastPerPart)
            return;
        unit = count / *first;
        sharesResults = std::ranges::count(kernel.axes, first - sizes.begin()) > 0;
        // Partial results must be few beside the elements.
        const std::int64_t most = sharesResults ? count / (8 * elementCount(keptSizes(kernel))) : mostParts;
        parts = static_cast<int>(std::max<std::int64_t>(1, std::min({count / leastPerPart, *first, mostParts, most})));
    }

    int parts = 1;
    std::int64_t unit = 1;
    /// Whether every part contributes to every result.
    bool sharesResults = false;
};

/// Tiles follow the row-major order of the sizes, so the order of folding owes nothing to strides.
class Reduction : public CpuKernel {
public:
    Reduction(const Context& context, const ReduceKernel& kernel)
        : CpuKernel(context),
          m_primitive(kernel.primitive),
          m_dtype(kernel.formula.steps.back().dtype),
          m_step(countOf(kernel.formula.steps) - 1),
          m_cuts(kernel),
          m_evaluators(m_cuts.parts > 1 ? context.workers->count() : 1, Evaluator(kernel.formula, {m_step})),
          m_results(walkToResults(kernel)),
          m_resultCount(elementCount(keptSizes(kernel)))
    {
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        visitDType(m_dtype, [&]<typename T>(T) {
            using Limits = std::numeric_limits<T>;
            if (m_primitive == Primitive::ReduceMax)
                reduce<T, T>(bindings, workers, Limits::has_infinity ? negate(Limits::infinity()) : Limits::lowest(),
                             maximum);
            else if (m_primitive == Primitive::ReduceMin)
                reduce<T, T>(bindings, workers, Limits::has_infinity ? Limits::infinity() : Limits::max(), minimum);
            else if (m_primitive == Primitive::ReduceProduct)
                reduce<T, T>(bindings, workers, T{1}, multiply);
            else
                reduce<T, SumOf<T>>(bindings, workers, {}, add);
        });
    }

private:
    template <typename T, typename Total, typename Fold>
    void reduce(std::span<const Binding> bindings, Workers& workers, Total identity, Fold function)
    {
        const int copies = m_cuts.sharesResults ? m_cuts.parts : 1;
        Total* totals = workers.workspace().totals<Total>(copies * m_resultCount);
        std::fill_n(totals, copies * m_resultCount, identity);
        const auto foldPart = [&](int part, int worker) {
            Evaluator& evaluator = m_evaluators[worker];
            evaluator.bind(bindings, workers.workspace(worker));
            fold<T>(evaluator, shareOf(evaluator.count(), m_cuts.unit, part, m_cuts.parts),
                    totals + (m_cuts.sharesResults ? part * m_resultCount : 0), function);
        };
        workers.run(m_cuts.parts, std::cref(foldPart));
        for (int copy = 1; copy < copies; ++copy)
            foldEach(totals, totals + copy * m_resultCount, m_resultCount, function);
        std::transform(totals, totals + m_resultCount, elementsOf<T>(bindings.back()),
                       [](Total total) { return static_cast<T>(total); });
    }

    template <typename T, typename Total, typename Fold>
    void fold(Evaluator& evaluator, Tile range, Total* totals, Fold function) const
    {
        forEachTile(range, [&](Tile tile) {
            evaluator.evaluate(tile);
            const auto* values = reinterpret_cast<const T*>(evaluator.values(m_step));
            m_results.forEachRun(tile, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
                if (m_results.stride() == 0)
                    totals[offset] = foldRun(values + done, length, totals[offset], function);
                else
                    foldEach(totals + offset, values + done, length, function);
            });
        });
    }

    Primitive m_primitive;
    DType m_dtype;
    int m_step;
    Cuts m_cuts;
    /// One for each worker.
    std::vector<Evaluator> m_evaluators;
    Walk m_results;
    std::int64_t m_resultCount;
};

class RunningSum : public CpuKernel {
public:
    RunningSum(Context context, const ScanKernel& kernel)
        : CpuKernel(std::move(context)),
          m_dtype(kernel.input.dtype),
          m_input(m_dtype, kernel.sizes, kernel.input.strides),
          m_count(elementCount(kernel.sizes)),
          m_length(kernel.sizes[kernel.axis]),
          m_inner(elementCount(DimsRef(kernel.sizes).slice(kernel.axis + 1)))
    {
    }

private:
    void run(std::span<const Binding> bindings, Workers& /*workers*/) override
    {
        m_input.read(bytesOf(bindings[0], m_input), {0, m_count}, bytesOf(bindings[1], m_input));
        visitDType(m_dtype, [&]<typename T>(T) {
            for (std::int64_t start = 0; start < m_count; start += m_length * m_inner)
                accumulate(elementsOf<T>(bindings[1]) + start);
        });
    }

    /// Down the columns of one [length, inner] matrix, a cache line or two of them at a time.
    template <typename T>
    void accumulate(T* matrix) const
    {
        constexpr std::int64_t width = 16;
        for (std::int64_t column = 0; column < m_inner; column += width) {
            const std::int64_t columns = std::min(width, m_inner - column);
            std::array<SumOf<T>, width> sums{};
            for (std::int64_t row = 0; row < m_length; ++row) {
                T* values = matrix + row * m_inner + column;
                for (std::int64_t i = 0; i < columns; ++i) {
                    sums[i] = add(sums[i], static_cast<SumOf<T>>(values[i]));
                    values[i] = static_cast<T>(sums[i]);
                }
            }
        }
    }

    DType m_dtype;
    Walk m_input;
    std::int64_t m_count;
    std::int64_t m_length;
    std::int64_t m_inner;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ReduceKernel& kernel)
{
    return std::make_unique<Reduction>(context, kernel);
}

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ScanKernel& kernel)
{
    return std::make_unique<RunningSum>(context, kernel);
}

} // namespace backstep::cpu
