#include "core/formats/onnx/Source.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

/// A loop over the tokens, which carries a matrix [key features, value features] for each head.
class LinearAttentionLowering {
public:
    explicit LinearAttentionLowering(Source& source) : m_source(source), m_build(source.builder)
    {
        const std::int64_t queryHeads = source.takeInteger("q_num_heads", 0);
        const std::int64_t keyHeads = source.takeInteger("kv_num_heads", 0);
        const std::int64_t valueHeads = source.takeInteger("v_num_heads", 0);
        m_heads = valueHeads == 0 ? keyHeads : valueHeads;
        if (keyHeads < 1 || queryHeads < 1 || m_heads < 1 || queryHeads % keyHeads != 0 || m_heads % keyHeads != 0 ||
            (valueHeads != 0 && queryHeads != keyHeads))
            fail("{} heads of queries, {} of keys and {} of values do not go together", queryHeads, keyHeads, m_heads);
        source.attributes.erase("chunk_size");

        m_queries = forEachHead("queries", reshaped("query", Query, {keyHeads, queryHeads / keyHeads, -1}), keyHeads);
        m_keys = forEachHead("keys", reshaped("key", Key, {keyHeads, 1, -1}), keyHeads);
        m_values = reshaped("value", Content, {m_heads, 1, -1});
        const std::string rule = source.take<std::string>("update_rule").value_or("gated_delta");
        if (rule != "linear" && rule != "gated" && rule != "delta" && rule != "gated_delta")
            fail("the update rule '{}' is not supported", rule);
        if (rule.starts_with("gated"))
            m_logDecays = reshaped("decay", Decay, {m_heads, -1, 1});
        if (rule.ends_with("delta"))
            m_rates = reshaped("beta", Rate, {-1, 1, 1});
    }

    Values lower()
    {
        Value* past = m_source.optionalInput(PastState);
        std::vector<std::string> collected{"y"};
        if (m_source.wantsOutput(2))
            collected.emplace_back("states");
        Value* length = m_build.sizeOf("length", m_keys, 1);
        const CountedLoop loop(m_build, {past->isNone() ? zeroState() : inFloat32("past_state", past)}, collected);
        lowerTrip(loop);
        loop.repeat(length);

        const auto stacked = [&](int index) {
            return m_build.add(collected[index] + "_stacked", op::ListConcat, {loop.collected(index)},
                               {{"axis", std::int64_t{1}}, {"new_axis", std::int64_t{1}}});
        };
        Value* query = m_source.input(Query);
        Value* y = m_build.add("packed", "reshape", {stacked(0), m_build.integers("packed_shape", {0, 0, -1})});
        Value* stateLike = past->isNone() ? query : past;
        return {m_build.add("output", "cast_like", {m_build.add("scaled", "mul", {y, scale()}), query}),
                m_build.add("present_state", "cast_like", {loop.finalState().front(), stateLike}),
                m_source.wantsOutput(2) ? m_build.add("states", "cast_like", {stacked(1), stateLike}) : nullptr};
    }

private:
    enum Operand : std::uint8_t { Query, Key, Content, PastState, Decay, Rate };

    Value* inFloat32(const std::string& role, Value* x) const
    {
        return m_build.add(role + "_float32", "cast", {x}, {{"to", std::string("float32")}});
    }

    /// [batch, token, `sizes`...]
    Value* reshaped(const std::string& role, Operand operand, Dims sizes) const
    {
        sizes.insert(sizes.begin(), {0, 0});
        return m_build.add(role + "_by_head", "reshape",
                           {inFloat32(role, m_source.input(operand)), m_build.integers("shape", sizes)});
    }

    /// Repeats each of the `given` heads for the neighbouring heads of the state that share it.
    Value* forEachHead(const std::string& role, Value* x, std::int64_t given) const
    {
        if (given == m_heads)
            return x;
        Value* tiled =
            m_build.add(role + "_tiled", "tile", {x, m_build.integers("repeats", {1, 1, 1, m_heads / given, 1})});
        return m_build.add(role, "reshape", {tiled, m_build.integers("shape", {0, 0, m_heads, 1, 0})});
    }

    Value* zeroState() const
    {
        const auto sizeAlong = [&](Value* tensor, std::int64_t axis) {
            return m_build.add("size", "shape", {tensor}, {{"start", axis}, {"end", axis + 1}});
        };
        const Values sizes{sizeAlong(m_keys, 0), sizeAlong(m_keys, 2), sizeAlong(m_keys, 4), sizeAlong(m_values, 4)};
        return m_build.add("zero_state", "constant_of_shape",
                           {m_build.add("state_shape", "concat", sizes, {{"axis", std::int64_t{0}}})});
    }

    Value* scale() const
    {
        if (const double given = m_source.take<double>("scale").value_or(0); given != 0)
            return m_build.real("scale", given, m_keys);
        return m_build.add("scale", "rsqrt", {inFloat32("key_size", m_build.sizeOf("key_size", m_keys, 4))});
    }

    void lowerTrip(const CountedLoop& loop) const
    {
        const Builder& body = loop.body();
        const auto now = [&](std::string_view role, Value* sequence) {
            return body.select(role, sequence, 1, loop.counter());
        };
        Value* state = body.named(loop.state().front(), "state");
        Value* key = now("k_t", m_keys);
        Value* written = now("v_t", m_values);
        if (m_logDecays)
            state = body.add("kept", "mul", {body.add("decay", "exp", {now("log_decay", m_logDecays)}), state});
        if (m_rates) {
            Value* error = body.add("error", "sub", {written, body.add("recalled", "matmul", {key, state})});
            written = body.add("correction", "mul", {now("beta_t", m_rates), error});
        }
        Value* column = body.add("k_column", "transpose", {key}, {{"perm", Dims{0, 1, 3, 2}}});
        Value* next = body.add("state_next", "add", {state, body.add("written", "mul", {column, written})});
        Values collected{body.add("y_t", "matmul", {now("q_t", m_queries), next})};
        if (m_source.wantsOutput(2))
            collected.push_back(next);
        loop.finishTrip({next}, collected);
    }

    Source& m_source;
    const Builder& m_build;
    /// Of the state.
    std::int64_t m_heads = 0;
    // All are [batch, token, head, rows, columns]. The last two are null where the rule has no use for them.
    Value* m_queries = nullptr;
    Value* m_keys = nullptr;
    Value* m_values = nullptr;
    Value* m_logDecays = nullptr;
    Value* m_rates = nullptr;
};

} // namespace

Values lowerLinearAttention(Source& source)
{
    return LinearAttentionLowering(source).lower();
}

} // namespace backstep::onnx
