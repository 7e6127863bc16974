#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// How often each row of `grams` comes in each row of `tokens`, with up to `mostSkipped` tokens between its members.
Expr countGrams(Expr tokens, Expr grams, std::int64_t mostSkipped)
{
    const std::int64_t length = grams.size(1);
    Expr counts = full(tokens.trace(), DType::Float32, {tokens.size(0), grams.size(0)}, 0);
    for (std::int64_t skipped = 0; skipped <= (length == 1 ? 0 : mostSkipped); ++skipped) {
        const std::int64_t starts = tokens.size(1) - (length - 1) * (skipped + 1);
        if (starts <= 0)
            break;
        Expr matches = full(tokens.trace(), DType::Bool, {}, 1);
        for (std::int64_t member = 0; member < length; ++member)
            matches = matches &
                      equal(unsqueeze(slice(tokens, 1, member * (skipped + 1), starts), 1), slice(grams, 1, member, 1));
        counts = counts + squeeze(sum(cast(matches, DType::Float32), {2}), 2);
    }
    return counts;
}

/// A column for each n-gram of the pool.
Expr countPool(const Call& call, Expr tokens)
{
    const Dims& pool = call.integers("pool_int64s");
    const Dims bounds = joined(call.integers("ngram_counts"), {countOf(pool)});
    Exprs columns{full(call.trace(), DType::Float32, {tokens.size(0), 0}, 0)};
    for (int length = 1; length < countOf(bounds); ++length) {
        const std::int64_t first = bounds[length - 1];
        if (first < 0 || first > bounds[length] || bounds[length] > countOf(pool) ||
            (bounds[length] - first) % length != 0)
            fail("ngram_counts, {}, does not divide a pool of {} into n-grams",
                 formatDims(call.integers("ngram_counts")), pool.size());
        const std::int64_t count = (bounds[length] - first) / length;
        const Tensor grams =
            Tensor::fromInts(DType::Int64, {count, length}, DimsRef(pool).slice(first, count * length));
        const bool isCounted = length >= call.integer("min_gram_length") && length <= call.integer("max_gram_length");
        columns.push_back(isCounted ? countGrams(tokens, constant(call.trace(), grams), call.integer("max_skip_count"))
                                    : full(call.trace(), DType::Float32, {tokens.size(0), count}, 0));
    }
    return prim::concat(columns, 1);
}

Expr vectorizeNgrams(const Call& call)
{
    const Expr x = asIndices(call.input(0), "x");
    if (x.rank() != 1)
        requireRank(x, 2, "x");
    const Expr counts = countPool(call, x.rank() == 1 ? unsqueeze(x, 0) : x);
    const Dims& places = call.integers("ngram_indexes");
    constexpr std::int64_t widest = std::int64_t{1} << 32;
    if (countOf(places) != counts.size(1) || places.empty() || std::ranges::min(places) < 0 ||
        std::ranges::max(places) > widest)
        fail("ngram_indexes must give a column for each of the {} n-grams", counts.size(1));

    const std::string_view mode = choice(call, "mode", {"TF", "IDF", "TFIDF"});
    Expr values = mode == "IDF" ? minimum(counts, scalarLike(counts, 1)) : counts;
    if (mode != "TF" && call.hasAttribute("weights")) {
        const Expr weights = constant(call.trace(), call.tensor("weights"));
        requireSizes(weights, {countOf(places)}, "weights");
        values = values * cast(weights, DType::Float32);
    }
    const Expr zeros = full(call.trace(), DType::Float32, {counts.size(0), std::ranges::max(places) + 1}, 0);
    const Expr columns = constant(call.trace(), Tensor::fromInts(DType::Int64, {countOf(places)}, places));
    const Expr y = scatter(zeros, 1, broadcast(columns, counts.sizes()), values, Combine::Add);
    return x.rank() == 1 ? squeeze(y, 0) : y;
}

} // namespace

void addNgrams(Family family)
{
    family
        .add("tf_idf_vectorizer", {"x"}, "Counts the n-grams of a pool in each row of integer tokens.", vectorizeNgrams)
        .required("mode", "TF")
        .required("pool_int64s", Dims{0})
        .required("ngram_counts", Dims{0})
        .required("ngram_indexes", Dims{0})
        .required("min_gram_length", 1)
        .required("max_gram_length", 1)
        .required("max_skip_count", 0)
        .optional("weights", Tensor::full(DType::Float32, {1}, 1))
        .noGradient();
}

} // namespace backstep::ops
