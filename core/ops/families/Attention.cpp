#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"

#include <cmath>
#include <limits>

namespace backstep::ops {
namespace {

constexpr double Masked = -std::numeric_limits<double>::infinity();

// Of [batch, heads, position, features].
constexpr int PositionAxis = 2;
constexpr int FeatureAxis = 3;

/// [batch, heads, position, features], also from [batch, position, heads × features].
Expr byHead(const Call& call, Expr x, std::string_view what, std::string_view headsAttribute)
{
    requireFloat(x, what);
    if (x.rank() != 3) {
        requireRank(x, 4, what);
        return x;
    }
    const std::int64_t heads = call.hasAttribute(headsAttribute) ? call.integer(headsAttribute) : 0;
    if (heads < 1 || x.size(2) % heads != 0)
        fail("'{}' is {}, so the attribute '{}' must divide its last axis", what, typeOf(x), headsAttribute);
    return swapAxes(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

/// Undoes `byHead` of `original`.
Expr packedLike(Expr x, Expr original)
{
    return original.rank() == 4 ? x : reshape(swapAxes(x, 1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

/// Each head of `right` serves a group of neighbouring heads of `left`, and is not copied for them.
Expr productByHeadGroup(Expr left, Expr right)
{
    const std::int64_t rows = left.size(1) / right.size(1) * left.size(2);
    return reshape(matmul(reshape(left, {left.size(0), right.size(1), rows, left.size(3)}), right),
                   withSize(left.sizes(), 3, right.size(3)));
}

class AttentionLayer {
public:
    explicit AttentionLayer(const Call& call)
        : m_call(call),
          m_query(byHead(call, call.input(Query), "query", "q_num_heads")),
          m_key(withPast(byHead(call, call.input(Key), "key", "kv_num_heads"), PastKey)),
          m_value(withPast(byHead(call, call.input(Values), "value", "kv_num_heads"), PastValues))
    {
        const std::int64_t heads = m_key.size(1);
        if (heads < 1 || m_query.size(1) % heads != 0)
            fail("the {} heads of the keys do not divide the {} of the queries", heads, m_query.size(1));
        requireSizes(m_key, {m_query.size(0), heads, m_key.size(PositionAxis), m_query.size(FeatureAxis)}, "key");
        requireSizes(m_value, withSize(m_key.sizes(), FeatureAxis, m_value.size(FeatureAxis)), "value");
        if (call.hasInput(PastKey) != call.hasInput(PastValues) || (call.hasInput(PastKey) && call.hasInput(Lengths)))
            fail("'past_key' and 'past_value' go together, and neither goes with 'lengths'");
    }

    Exprs results() const
    {
        Exprs stages{scores()};
        const Expr bias = biasOf(stages.front().sizes());
        const auto masked = [bias](Expr x) { return bias.defined() ? x + bias : x; };
        const bool masksFirst = m_call.flag("mask_before_softcap");
        stages.push_back(masksFirst ? masked(stages.back()) : capped(stages.back()));
        stages.push_back(masksFirst ? capped(stages.back()) : masked(stages.back()));
        stages.push_back(weightsOf(stages.back(), bias));
        const std::int64_t shown = m_call.integer("qk_matmul_output_mode");
        if (shown < 0 || shown >= countOf(stages))
            fail("qk_matmul_output_mode must be 0, 1, 2 or 3, but is {}", shown);
        const Expr y = productByHeadGroup(stages.back(), storableIn(m_query, m_value));
        return {packedLike(y, m_call.input(Query)), m_key, m_value, stages[shown]};
    }

private:
    enum Operand : std::uint8_t { Query, Key, Values, Mask, PastKey, PastValues, Lengths };

    Expr withPast(Expr present, Operand past) const
    {
        return m_call.hasInput(past) ? prim::concat({storableIn(present, m_call.input(past)), present}, PositionAxis)
                                     : present;
    }

    /// Each side takes the root of the scale, so that the product does not overflow before it is scaled.
    Expr scores() const
    {
        const double scale = m_call.hasAttribute("scale")
                                 ? m_call.real("scale")
                                 : 1 / std::sqrt(static_cast<double>(m_query.size(FeatureAxis)));
        const double root = std::sqrt(std::abs(scale));
        return productByHeadGroup(m_query * std::copysign(root, scale),
                                  swapAxes(storableIn(m_query, m_key) * root, 2, 3));
    }

    Expr capped(Expr x) const
    {
        const double cap = m_call.real("softcap");
        return cap > 0 ? tanh(x / cap) * cap : x;
    }

    Expr biasWhere(Expr isVisible) const { return select(isVisible, scalarLike(m_query, 0), Masked); }

    /// A mask that is too short hides the keys past its end.
    Expr givenBias(DimsRef sizes) const
    {
        const Expr mask = m_call.input(Mask);
        Expr bias = mask.dtype() == DType::Bool ? biasWhere(mask) : cast(mask, m_query.dtype());
        if (bias.rank() > 0)
            bias = padWith(bias, bias.rank() - 1, 0, sizes.back() - bias.size(-1), scalarLike(bias, Masked));
        requireBroadcastsTo(bias, sizes, "mask");
        return bias;
    }

    /// What lengths, causality and the window ask of a key, for each query.
    Exprs visibility() const
    {
        const auto number = [&](std::int64_t value) { return integer(m_call.trace(), value); };
        const Expr keys = swapAxes(positionsAlong(m_key, PositionAxis), 2, 3);
        Exprs conditions;
        Expr keysBefore = number(m_call.hasInput(PastKey) ? m_call.input(PastKey).size(PositionAxis) : 0);
        if (m_call.hasInput(Lengths)) {
            requireSizes(m_call.input(Lengths), {m_query.size(0)}, "lengths");
            const Expr lengths = alongAxis(asIndices(m_call.input(Lengths), "lengths"), 0, 4);
            conditions.push_back(keys < lengths);
            keysBefore = lengths - number(m_query.size(PositionAxis));
        }
        const Expr ahead = keys - (positionsAlong(m_query, PositionAxis) + keysBefore);
        if (m_call.flag("is_causal"))
            conditions.push_back(ahead <= 0);
        if (const std::int64_t reach = m_call.integer("left_window_size"); reach >= 0)
            conditions.push_back(ahead >= number(-reach));
        if (const std::int64_t reach = m_call.integer("right_window_size"); reach >= 0)
            conditions.push_back(ahead <= number(reach));
        return conditions;
    }

    /// Undefined where every query sees every key.
    Expr biasOf(DimsRef sizes) const
    {
        Expr bias = m_call.hasInput(Mask) ? givenBias(sizes) : Expr();
        for (const Expr condition : visibility())
            bias = bias.defined() ? bias + biasWhere(condition) : biasWhere(condition);
        return bias;
    }

    /// A query that sees no key has weights of 0, and passes no gradient.
    Expr weightsOf(Expr logits, Expr bias) const
    {
        const DType precision =
            m_call.hasAttribute("softmax_precision") ? m_call.dtype("softmax_precision") : logits.dtype();
        const auto normalized = [&](Expr x) {
            return cast(applied("softmax", {precision == x.dtype() ? x : narrowed(cast(x, precision))}), x.dtype());
        };
        if (!bias.defined() || bias.rank() == 0)
            return normalized(logits);
        const Expr isBlind = equal(reduce(Primitive::ReduceMax, detach(bias), {-1}), Masked);
        return select(isBlind, 0, normalized(select(isBlind, 0, logits)));
    }

    const Call& m_call;
    Expr m_query;
    Expr m_key;
    Expr m_value;
};

/// The cosines or sines for `x`, as [batch, 1, position, pairs].
Expr anglesFor(const Call& call, Expr x, int operand, std::string_view what, std::int64_t pairs)
{
    Expr table = storableIn(x, call.input(operand));
    if (call.hasInput(3)) {
        const Expr positions = asIndices(call.input(3), "positions");
        requireRank(table, 2, what);
        table =
            reshape(take(table, 0, fromTheFront(positions, table.size(0))), joined(positions.sizes(), {table.size(1)}));
    }
    requireRank(table, 3, what);
    requireBroadcastsTo(table, {x.size(0), x.size(PositionAxis), pairs}, what);
    return unsqueeze(table, 1);
}

Expr rotaryEmbedding(const Call& call)
{
    const Expr x = byHead(call, call.input(0), "x", "num_heads");
    const std::int64_t features = x.size(FeatureAxis);
    const std::int64_t turned = call.flag("rotary_embedding_dim") ? call.integer("rotary_embedding_dim") : features;
    if (turned < 0 || turned > features || turned % 2 != 0)
        fail("cannot rotate {} of the {} features of a head in pairs", turned, features);
    const std::int64_t pairs = turned / 2;
    const Expr cosines = anglesFor(call, x, 1, "cosines", pairs);
    const Expr sines = anglesFor(call, x, 2, "sines", pairs);

    const bool interleaves = call.flag("interleaved");
    const Expr real = slice(x, FeatureAxis, 0, pairs, interleaves ? 2 : 1);
    const Expr imaginary = slice(x, FeatureAxis, interleaves ? 1 : pairs, pairs, interleaves ? 2 : 1);
    const int partAxis = interleaves ? FeatureAxis + 1 : FeatureAxis;
    const Expr parts = prim::concat({unsqueeze(cosines * real - sines * imaginary, partAxis),
                                     unsqueeze(sines * real + cosines * imaginary, partAxis)},
                                    partAxis);
    Exprs whole{reshape(parts, withSize(x.sizes(), FeatureAxis, turned))};
    if (turned < features)
        whole.push_back(slice(x, FeatureAxis, turned, features - turned));
    return packedLike(prim::concat(whole, FeatureAxis), call.input(0));
}

} // namespace

void addAttention(Family family)
{
    family
        .add("attention", {"query", "key", "value", "mask?", "past_key?", "past_value?", "lengths?"},
             "softmax(query @ transposed key * scale + mask) @ value, for each head.",
             [](const Call& call) { return AttentionLayer(call).results(); })
        .autocastsToHalf()
        .outputs({"y", "present_key?", "present_value?", "scores?"})
        .attribute("is_causal", 0)
        .optional("q_num_heads", 1)
        .optional("kv_num_heads", 1)
        .optional("scale", 1.0)
        .attribute("softcap", 0.0)
        .attribute("mask_before_softcap", 0)
        .attribute("left_window_size", -1)
        .attribute("right_window_size", -1)
        .optional("softmax_precision", "float32")
        .attribute("qk_matmul_output_mode", 0);
    family
        .add("rotary_embedding", {"x", "cosines", "sines", "positions?"},
             "Rotates pairs of features by the angles of their position.", rotaryEmbedding)
        .attribute("interleaved", 0)
        .optional("num_heads", 1)
        .attribute("rotary_embedding_dim", 0);
}

} // namespace backstep::ops
