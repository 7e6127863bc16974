#include "core/formats/torch/aten/Kernels.h"

#include <cmath>

namespace backstep::aten {
namespace {

/// A mask of bools says what may be seen, and one of floats is added.
Symbol maskedScores(const Arguments& a, const Symbol& scores)
{
    const Symbol& mask = a["attn_mask"];
    const auto ofBools = [&](const Emitter& emit) {
        return emit.castLike(emit("where", {emit.cast(mask, DType::Bool), 0.0, -HUGE_VAL}), scores);
    };
    const auto ofFloats = [&](const Emitter& emit) { return emit.castLike(mask, scores); };
    return a("add", {scores, a.branch(a("is_floating_point", {mask}), ofFloats, ofBools)});
}

Symbol scaledDotProductAttention(const Arguments& a)
{
    const Symbol& query = a["query"];
    const auto forEachHead = [&](const Symbol& x) {
        if (!a.flag("enable_gqa"))
            return x;
        return a("repeat_interleave", {x, a("floordiv", {a("size", {query, -3}), a("size", {x, -3})}), -3});
    };
    const Symbol scale = a.has("scale") ? a["scale"] : a("div", {1, a("sqrt", {a("size", {query, -1})})});
    Symbol scores = named(a("matmul", {a("mul", {query, scale}), a("mT", {forEachHead(a["key"])})}), "scores");
    if (a.flag("is_causal")) {
        const Symbol everywhere = a("ones", {a("slice", {a("size", {scores}), -2}), scalarTypeCode(DType::Bool)});
        scores = a("masked_fill", {scores, a("triu", {everywhere, 1}), -HUGE_VAL});
    }
    const Symbol weights =
        a.has("attn_mask") ? a("_safe_softmax", {maskedScores(a, scores), -1}) : a("softmax", {scores, -1});
    return a("matmul", {a("dropout", {named(weights, "attention"), a["dropout_p"], true}), forEachHead(a["value"])});
}

/// What nn.MultiheadAttention calls when it need not record gradients. Its operands are [batch, time, features].
Symbol fusedMultiHeadAttention(const Arguments& a)
{
    const Symbols weights = unpack(a.builder(), a("chunk", {a["qkv_weight"], 3}), 3);
    const Symbols biases = unpack(a.builder(), a("chunk", {a["qkv_bias"], 3}), 3);
    const auto heads = [&](int which) {
        const Symbol projected = a("linear", {a.at(which), weights[which], biases[which]});
        return a("permute", {a("unflatten", {projected, -1, listOf({a["num_head"], -1})}), Dims{0, 2, 1, 3}});
    };
    const Symbol scale = a("sqrt", {a("div", {a["num_head"], a["embed_dim"]})});
    Symbol scores = named(a("matmul", {a("mul", {heads(0), scale}), a("mT", {heads(1)})}), "scores");
    if (a.has("mask")) {
        // Type 1 is a mask of padded keys, [batch, time]. The others broadcast as they are.
        Symbol isHidden = a.cast(a["mask"], DType::Bool);
        if (a.has("mask_type") && a.integer("mask_type") == 1)
            isHidden = a("unsqueeze", {a("unsqueeze", {isHidden, 1}), 1});
        scores = a("masked_fill", {scores, isHidden, -HUGE_VAL});
    }
    const Symbol attention = named(a("softmax", {scores, -1}), "attention");
    const Symbol mixed = a("flatten", {a("permute", {a("matmul", {attention, heads(2)}), Dims{0, 2, 1, 3}}), 2});
    const Symbol y = a("linear", {mixed, a["proj_weight"], a["proj_bias"]});
    if (!a.flag("need_weights"))
        return tupleOf({y, none});
    return tupleOf({y, a.flag("average_attn_weights") ? a("mean", {attention, Dims{1}}) : attention});
}

Symbol fusedEncoderLayer(const Arguments& a)
{
    const auto attend = [&](const Symbol& x) {
        return a("_native_multi_head_attention",
                 {x, x, x, a["embed_dim"], a["num_heads"], a["qkv_weight"], a["qkv_bias"], a["proj_weight"],
                  a["proj_bias"], a["mask"], false, true, a["mask_type"]})
            .items[0];
    };
    const auto feedForward = [&](const Symbol& x) {
        const Symbol hidden =
            a(a.flag("use_gelu") ? "gelu" : "relu", {a("linear", {x, a["ffn_weight_1"], a["ffn_bias_1"]})});
        return a("linear", {hidden, a["ffn_weight_2"], a["ffn_bias_2"]});
    };
    const auto withResidual = [&](const Symbol& x, const std::function<Symbol(const Symbol&)>& block,
                                  const std::string& which) {
        const auto normalized = [&](const Symbol& y) {
            return a("layer_norm", {y, a["embed_dim"], a["norm_weight_" + which], a["norm_bias_" + which], a["eps"]});
        };
        return a.flag("norm_first") ? a("add", {x, block(normalized(x))}) : normalized(a("add", {x, block(x)}));
    };
    return withResidual(withResidual(a["src"], attend, "1"), feedForward, "2");
}

} // namespace

void addAttention(Table& table)
{
    table.add("scaled_dot_product_attention",
              "query:t key:t value:t attn_mask:t=None dropout_p:n=0.0 is_causal=False scale:n=None enable_gqa=False",
              asOneKernel(scaledDotProductAttention));
    table.add(
        "_native_multi_head_attention",
        "query:t key:t value:t embed_dim:i num_head:i qkv_weight:t qkv_bias:t proj_weight:t proj_bias:t mask:t=None "
        "need_weights=True (average_attn_weights=True) (mask_type:i=None)",
        fusedMultiHeadAttention);
    table.add("_transformer_encoder_layer_fwd",
              "src:t embed_dim:i num_heads:i qkv_weight:t qkv_bias:t proj_weight:t proj_bias:t use_gelu norm_first eps "
              "norm_weight_1:t norm_bias_1:t norm_weight_2:t norm_bias_2:t ffn_weight_1:t ffn_bias_1:t ffn_weight_2:t "
              "ffn_bias_2:t mask:t=None mask_type:i=None",
              fusedEncoderLayer);
}

} // namespace backstep::aten
