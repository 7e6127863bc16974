#include "core/formats/jax/Table.h"

namespace backstep::jax {
namespace {

/// The dtype to multiply in. `preferred_element_type` may make the result's wider than the operands', or narrower.
DType productDType(const Source& jax)
{
    const DType result = jax.resultType().dtype;
    if (result == DType::Bool)
        return DType::Int32;
    const DType left = jax.type(0).dtype;
    return isFloat(left) && traitsOf(left).packedSize > traitsOf(result).packedSize ? left : result;
}

Value* factor(const Source& jax, int position)
{
    return jax.cast(jax.input(position), jax.type(position).dtype, productDType(jax));
}

struct Contraction {
    explicit Contraction(const Source& jax, int side)
        : summed(jax.setting("dimension_numbers").at(0).at(side).get<Dims>()),
          batch(jax.setting("dimension_numbers").at(1).at(side).get<Dims>()),
          rank(jax.type(side).rank())
    {
        Dims bound = batch;
        bound.insert(bound.end(), summed.begin(), summed.end());
        free = otherAxes(rank, bound);
    }

    /// The axes as a matrix product wants them on its left, or on its right.
    Dims order(bool isLeft) const
    {
        Dims axes = batch;
        for (const Dims* part : {isLeft ? &free : &summed, isLeft ? &summed : &free})
            axes.insert(axes.end(), part->begin(), part->end());
        return axes;
    }

    Dims summed;
    Dims batch;
    Dims free;
    int rank;
};

std::string einsumEquation(const Contraction& left, const Contraction& right)
{
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (left.rank + right.rank > countOf(letters))
        throw Unsupported("its operands have too many axes");
    const std::string first(letters.substr(0, left.rank));
    std::string second(letters.substr(left.rank, right.rank));
    std::string result;
    for (std::size_t index = 0; index < left.batch.size(); ++index)
        result += second.at(right.batch.at(index)) = first.at(left.batch[index]);
    for (std::size_t index = 0; index < left.summed.size(); ++index)
        second.at(right.summed.at(index)) = first.at(left.summed[index]);
    for (const std::int64_t axis : left.free)
        result += first[axis];
    for (const std::int64_t axis : right.free)
        result += second[axis];
    return first + ',' + second + "->" + result;
}

Value* generalProduct(const Source& jax)
{
    const Contraction left(jax, 0);
    const Contraction right(jax, 1);
    const bool isOfMatrices =
        left.batch.empty() ? right.free.size() <= 1 : left.free.size() == 1 && right.free.size() == 1;
    Value* a = factor(jax, 0);
    Value* b = factor(jax, 1);
    Value* product = left.summed.size() == 1 && isOfMatrices
                         ? jax("matmul", {jax.transpose(a, left.order(true)), jax.transpose(b, right.order(false))})
                         : jax("einsum", {a, b}, {{"equation", einsumEquation(left, right)}});
    return jax.cast(product, productDType(jax), jax.resultType().dtype);
}

/// The gradient of a grouped convolution has groups of samples, which become groups of channels here.
Value* withBatchGroupsAsChannels(const Source& jax, Value* x, Dims& sizes, std::int64_t groups)
{
    Dims split = sizes;
    split.at(0) /= groups;
    split.insert(split.begin(), groups);
    Dims order = otherAxes(countOf(split), {});
    std::swap(order[0], order[1]);
    x = jax.transpose(jax.reshape(x, sizes, split), order);
    sizes[0] /= groups;
    sizes.at(1) = elementCount({sizes.at(1), groups});
    return jax.reshape(x, split, sizes);
}

Value* generalConvolution(const Source& jax)
{
    const Dims order = jax.integers("dimension_numbers", 0);
    Dims sizes = picked(jax.type().sizes, order);
    Value* x = jax.transpose(factor(jax, 0), order);
    const std::int64_t batchGroups = jax.integer("batch_group_count");
    if (batchGroups > 1)
        x = withBatchGroupsAsChannels(jax, x, sizes, batchGroups);

    // `conv` pads by itself, but neither crops nor spreads its input.
    Dims pads;
    std::array<Dims, 2> crops{Dims{0, 0}, Dims{0, 0}};
    for (const int end : {0, 1}) {
        for (const std::int64_t width : jax.column("padding", end)) {
            pads.push_back(std::max<std::int64_t>(width, 0));
            crops.at(end).push_back(std::min<std::int64_t>(width, 0));
        }
    }
    Dims gaps{0, 0};
    for (const std::int64_t dilation : jax.integers("lhs_dilation"))
        gaps.push_back(dilation - 1);
    x = jax.pad(x, sizes, jax.number(0, productDType(jax)), crops[0], crops[1], gaps);
    if (elementCount(jax.resultType().sizes) == 0)
        return jax.zeroResults().front();
    if (countOf(sizes) < 3 || !isFloat(productDType(jax)))
        throw Unsupported("it needs floats with a spatial axis");

    Value* y = jax("conv", {x, jax.transpose(factor(jax, 1), jax.integers("dimension_numbers", 1))},
                   {{"strides", jax.integers("window_strides")},
                    {"dilations", jax.integers("rhs_dilation")},
                    {"pads", pads},
                    {"group", jax.integer("feature_group_count") * batchGroups}});
    y = jax.transpose(y, inversePermutation(jax.integers("dimension_numbers", 2)));
    return jax.cast(y, productDType(jax), jax.resultType().dtype);
}

} // namespace

void addProducts(Table& table)
{
    table.add("dot_general", generalProduct);
    table.add("conv_general_dilated", generalConvolution);
}

} // namespace backstep::jax
