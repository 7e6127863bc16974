#include "core/formats/torch/aten/Kernels.h"
#include "core/ops/Recorded.h"

#include <cmath>

namespace backstep::aten {
namespace {

/// A mask of bools says what may be seen, and one of floats is added.
Symbol maskedScores(const Arguments& a, const Symbol& scores, const Symbol& mask)
{
    const auto ofBools = [&](const Emitter& emit) {
        return emit.castLike(emit("where", {emit.cast(mask, DType::Bool), 0.0, -HUGE_VAL}), scores);
    };
    const auto ofFloats = [&](const Emitter& emit) { return emit.castLike(mask, scores); };
    return a("add", {scores, a.branch(a("is_floating_point", {mask}), ofFloats, ofBools)});
}

Symbol scaledQuery(const Arguments& a)
{
    const Symbol scale = a.has("scale") ? a["scale"] : a("div", {1, a("sqrt", {a("size", {a["query"], -1})})});
    return a("mul", {a["query"], scale});
}

/// Query i sees the keys before i + `firstHidden`.
Symbol causalScores(const Emitter& emit, const Symbol& scores, const Operand& firstHidden)
{
    const Symbol everywhere = emit("ones", {emit("slice", {emit("size", {scores}), -2}), scalarTypeCode(DType::Bool)});
    return emit("masked_fill", {scores, emit("triu", {everywhere, firstHidden}), -HUGE_VAL});
}

Symbol scaledDotProductAttention(const Arguments& a)
{
    const Symbol& query = a["query"];
    const auto forEachHead = [&](const Symbol& x) {
        if (!a.flag("enable_gqa"))
            return x;
        return a("repeat_interleave", {x, a("floordiv", {a("size", {query, -3}), a("size", {x, -3})}), -3});
    };
    Symbol scores = named(a("matmul", {scaledQuery(a), a("mT", {forEachHead(a["key"])})}), "scores");
    if (a.flag("is_causal"))
        scores = causalScores(a, scores, 1);
    const Symbol weights = a.has("attn_mask") ? a("_safe_softmax", {maskedScores(a, scores, a["attn_mask"]), -1})
                                              : a("softmax", {scores, -1});
    return a("matmul", {a("dropout", {named(weights, "attention"), a["dropout_p"], true}), forEachHead(a["value"])});
}

/// How the kernels behind `scaled_dot_product_attention` differ.
struct AttentionKernel {
    /// The name of its mask, if it takes one.
    const char* mask = "";
    /// Its causal mask lets the last query see the last key, and not the first query the first key alone.
    bool alignsEnds = false;
    /// Its second result is the log-sum-exp of each query's scores, in a layout that a program can rely on.
    bool givesLogSumExp = false;
    int resultCount = 2;
};

/// `kept` is no argument of PyTorch's. It is the mask that a recorded call drew.
Symbol droppedWeights(const Arguments& a, const Symbol& weights)
{
    if (!a.has("kept"))
        return a("dropout", {weights, a["dropout_p"], true});
    const double keptShare = 1 - a.real("dropout_p");
    const Symbol fresh = a("native_dropout", {a("ones_like", {weights}), a["dropout_p"], true}).items[1];
    const Symbol kept = a.same(op::RecordedDraw, {a["kept"], fresh});
    return a("mul", {a("mul", {weights, kept}), keptShare > 0 ? 1 / keptShare : 0});
}

/// The operands are [batch, heads, time, features], and several heads of the query may share one of the keys.
Symbol fusedAttention(const Arguments& a, const AttentionKernel& kernel)
{
    const auto productByHeads = [&](const Symbol& left, const Symbol& right) {
        const Symbol batch = a("size", {left, 0});
        const Symbol grouped = a("reshape", {left, listOf({batch, a("size", {right, 1}), -1, a("size", {left, 3})})});
        return a("reshape",
                 {a("matmul", {grouped, right}), listOf({batch, a("size", {left, 1}), a("size", {left, 2}), -1})});
    };
    Symbol scores = named(productByHeads(scaledQuery(a), a("mT", {a["key"]})), "scores");
    const bool alignsEnds = a.flag("is_causal") && kernel.alignsEnds;
    if (alignsEnds)
        scores = causalScores(a, scores, a("add", {a("sub", {a("size", {scores, 3}), a("size", {scores, 2})}), 1}));
    else if (a.flag("is_causal"))
        scores = causalScores(a, scores, 1);
    if (a.has(kernel.mask))
        scores = maskedScores(a, scores, a[kernel.mask]);
    const Symbol weights =
        named(a(alignsEnds || a.has(kernel.mask) ? "_safe_softmax" : "softmax", {scores, -1}), "attention");
    Symbols results(kernel.resultCount);
    results[0] = productByHeads(droppedWeights(a, weights), a["value"]);
    if (kernel.givesLogSumExp) {
        const DType dtype = scores.dtype == DType::Float64 ? DType::Float64 : DType::Float32;
        results[1] = a("logsumexp", {a.cast(a("detach", {scores}), dtype), -1});
    }
    return Symbol::ofTuple(results);
}

void addAttentionKernels(Table& table)
{
    const auto add = [&](const char* name, const char* middle, const AttentionKernel& kernel) {
        table.add(fmt::format("_scaled_dot_product_{}", name),
                  fmt::format("query:t key:t value:t {} scale:n=None kept:t=None", middle),
                  asOneKernel([kernel](const Arguments& a) { return fusedAttention(a, kernel); }));
    };
    add("flash_attention_for_cpu", "dropout_p:n=0.0 is_causal=False attn_mask:t=None",
        {.mask = "attn_mask", .givesLogSumExp = true});
    add("flash_attention", "dropout_p:n=0.0 is_causal=False return_debug_mask=False",
        {.alignsEnds = true, .givesLogSumExp = true, .resultCount = 9});
    add("efficient_attention", "attn_bias:t- (compute_log_sumexp) dropout_p:n=0.0 is_causal=False",
        {.mask = "attn_bias", .resultCount = 4});
    add("cudnn_attention", "attn_bias:t- (compute_log_sumexp) dropout_p:n=0.0 is_causal=False return_debug_mask=False",
        {.mask = "attn_bias", .resultCount = 9});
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
    addAttentionKernels(table);
}

} // namespace backstep::aten
