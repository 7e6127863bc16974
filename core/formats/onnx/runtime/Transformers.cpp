// Attention and embeddings. The importer knows no ranks, so where an operand may have several, one formula serves all.

#include "core/formats/onnx/runtime/RuntimeOperators.h"

namespace backstep::onnx {
namespace {

Value* asInt64(const Builder& build, std::string_view role, Value* x)
{
    return build.add(role, "cast", {x}, {{"to", std::string("int64")}});
}

/// 0, 1, ..., count - 1
Value* positionsUpTo(const Builder& build, std::string_view role, Value* count)
{
    return build.add(role, "range", {build.integer("zero", 0), count, build.integer("one", 1)});
}

/// Each size is a number, or a scalar of the run.
Value* reshapedTo(const Builder& build, std::string_view role, Value* x,
                  const std::vector<std::variant<std::int64_t, Value*>>& sizes)
{
    Values parts;
    for (const auto& size : sizes) {
        const auto* number = std::get_if<std::int64_t>(&size);
        parts.push_back(number ? build.integers("size", {*number})
                               : build.add("size", "reshape", {std::get<Value*>(size), build.integers("axes", {1})}));
    }
    return build.add(role, "reshape", {x, build.add("sizes", "concat", parts, {{"axis", std::int64_t{0}}})});
}

/// From [batch, position, heads × features] to [batch, heads, position, features].
Value* byHeads(const Builder& build, std::string_view role, Value* x, std::int64_t heads)
{
    return transposed(build, role, build.add("heads", "reshape", {x, build.integers("sizes", {0, 0, heads, -1})}),
                      {0, 2, 1, 3});
}

Value* headsJoined(const Builder& build, Value* x)
{
    return build.add("joined", "reshape",
                     {transposed(build, "by_position", x, {0, 2, 1, 3}), build.integers("sizes", {0, 0, -1})});
}

std::int64_t takeHeadCount(Source& source, std::string_view name)
{
    const std::int64_t heads = source.takeInteger(name, 0);
    if (heads < 1)
        fail("the attribute '{}' must be 1 or more", name);
    return heads;
}

struct AttentionOperands {
    Value* query = nullptr;
    Value* key = nullptr;
    Value* value = nullptr;
    /// A length for each row of the batch, or 0 for each hidden key: [batch, key] or [batch, query, key].
    Value* padding = nullptr;
    Value* bias = nullptr;
    Value* pastKey = nullptr;
    Value* pastValue = nullptr;
};

Value* biasOfPadding(const Builder& build, const AttentionOperands& operands, double hidden)
{
    Value* keyCount = build.sizeOf("key_count", operands.key, -2);
    if (!operands.pastKey->isNone())
        keyCount = build.add("key_count", "add", {keyCount, build.sizeOf("past_count", operands.pastKey, -2)});
    Value* rows = build.add("mask_rows", "flatten", {asInt64(build, "mask", operands.padding)});
    Value* width = build.add("mask_width", "min", {build.sizeOf("row_size", rows, 1), keyCount});
    Value* mask = reshapedTo(build, "mask_by_query", rows, {0, 1, -1, width});
    // A length is compared with each key's position, and a flag with 0.
    Value* holdsLengths = build.add("holds_lengths", "equal", {width, build.integer("one", 1)});
    Value* bound =
        build.add("bound", "where", {holdsLengths, positionsUpTo(build, "keys", keyCount), build.integer("zero", 0)});
    return build.add("padding_bias", "where",
                     {build.add("is_visible", "less", {bound, mask}), build.real("zero", 0, operands.query),
                      build.real("hidden", hidden, operands.query)});
}

/// The result, and the keys and values with their past.
Values attend(Source& source, const AttentionOperands& operands)
{
    const Builder& build = source.builder;
    const std::int64_t heads = takeHeadCount(source, "num_heads");
    Attributes attributes{
        {"q_num_heads", heads}, {"kv_num_heads", heads}, {"is_causal", source.takeInteger("unidirectional", 0)}};
    if (const double scale = source.take<double>("scale").value_or(0); scale != 0)
        attributes["scale"] = scale;
    const double hidden = source.take<double>("mask_filter_value").value_or(-10000);
    Value* bias = operands.padding->isNone()
                      ? operands.bias
                      : plusOptional(build, "bias", biasOfPadding(build, operands, hidden), operands.bias);
    const Values inputs{operands.query, operands.key, operands.value, bias, operands.pastKey, operands.pastValue};
    const Node* node = build.principal("attention", inputs, attributes, source.wantsOutput(1) ? 3 : 1);
    for (Value* output : node->outputs())
        build.named(output, "attended");
    return node->outputs();
}

/// For the operators that project their input to queries, keys and values at once, and stack the two caches.
Values attendToProjection(Source& source, Value* projection, Value* padding, Value* past, Value* bias)
{
    const Builder& build = source.builder;
    refuseIfSet(source, "do_rotary");
    refuseIfSet(source, "past_present_share_buffer");
    source.attributes.erase("rotary_embedding_dim");
    Values parts;
    if (const auto sizes = source.take<Dims>("qkv_hidden_sizes"); sizes && sizes->size() == 3) {
        std::int64_t start = 0;
        for (const char* role : {"query", "key", "value"}) {
            const std::int64_t end = start + std::clamp<std::int64_t>((*sizes)[parts.size()], 0, 1 << 30);
            parts.push_back(build.add(role, "slice",
                                      {projection, build.integers("start", {start}), build.integers("end", {end}),
                                       build.integers("axes", {-1})}));
            start = end;
        }
    } else {
        parts = build.split(projection, -1, {"query", "key", "value"});
    }
    const auto cache = [&](std::string_view role, std::int64_t index) {
        return past->isNone() ? past : build.select(role, past, 0, build.integer("index", index));
    };
    Values results =
        attend(source, {parts[0], parts[1], parts[2], padding, bias, cache("past_key", 0), cache("past_value", 1)});
    if (results.size() == 1)
        return results;
    Values caches;
    for (Value* part : {results[1], results[2]})
        caches.push_back(build.add("cache", "unsqueeze", {part, build.integers("axes", {0})}));
    return {results[0], build.add("present", "concat", caches, {{"axis", std::int64_t{0}}})};
}

Values lowerSelfAttention(Source& source)
{
    refuseInput(source, 6, "past_sequence_length");
    Value* product = source.builder.add("product", "matmul", {source.input(0), source.input(1)});
    return attendToProjection(source, plusOptional(source.builder, "projection", product, source.optionalInput(2)),
                              source.optionalInput(3), source.optionalInput(4), source.optionalInput(5));
}

Values lowerQuantizedAttention(Source& source)
{
    const Builder& build = source.builder;
    Value* product = scaledIntegerProduct(
        build, {source.input(0), source.input(1), source.optionalInput(6), source.optionalInput(7)}, source.input(3),
        source.input(4));
    return attendToProjection(source, build.add("projection", "add", {product, source.input(2)}),
                              source.optionalInput(5), source.optionalInput(8), build.none());
}

Values lowerMultiHeadAttention(Source& source)
{
    const Builder& build = source.builder;
    if (source.optionalInput(2)->isNone())
        fail("packed queries, keys and values are not supported");
    refuseInput(source, 8, "past_sequence_length");
    refuseInput(source, 9, "cache_indirection");
    Values parts{source.input(0), source.input(1), source.input(2)};
    if (Value* bias = source.optionalInput(3); !bias->isNone()) {
        Value* start = build.integers("start", {0});
        for (Value*& part : parts) {
            Value* end = build.add("end", "add", {start, build.sizeOf("width", part, -1)});
            part = build.add("biased", "add", {part, build.add("bias", "slice", {bias, start, end})});
            start = end;
        }
    }
    return attend(source, {parts[0], parts[1], parts[2], source.optionalInput(4), source.optionalInput(5),
                           source.optionalInput(6), source.optionalInput(7)});
}

/// Its caches have room for every row's longest sequence, and `seqlens_k` is the last position of each row.
Values lowerGroupQueryAttention(Source& source)
{
    enum : std::uint8_t { Query, Key, Content, PastKey, PastValue, LastPositions, Total, Cosines, Sines, Ids, Bias };
    const Builder& build = source.builder;
    for (int position = Bias; position < countOf(source.inputs); ++position)
        refuseInput(source, position, position == Bias ? "attention_bias" : "head_sink");
    if (source.takeInteger("smooth_softmax", 0) == 1)
        fail("the attribute 'smooth_softmax' is not supported");
    refuseIfSet(source, "qk_output");
    const std::int64_t heads = takeHeadCount(source, "num_heads");
    const std::int64_t keyHeads = takeHeadCount(source, "kv_num_heads");

    Values parts;
    if (source.optionalInput(Key)->isNone()) {
        Value* all = byHeads(build, "packed", source.input(Query), heads + 2 * keyHeads);
        parts = build.part("packed")
                    .principal("split", {all, build.integers("heads", {heads, keyHeads, keyHeads})},
                               {{"axis", std::int64_t{1}}}, 3)
                    ->outputs();
        for (Value* part : parts)
            build.named(part, "heads");
    } else {
        parts = {byHeads(build, "query", source.input(Query), heads),
                 byHeads(build, "key", source.input(Key), keyHeads),
                 byHeads(build, "value", source.input(Content), keyHeads)};
    }

    Value* length = build.sizeOf("length", parts[0], 2);
    Value* last = reshapedTo(build, "last", asInt64(build, "last", source.input(LastPositions)), {-1, 1});
    Value* before = build.add("before", "sub", {build.add("total", "add", {last, build.integer("one", 1)}), length});
    Value* start = build.add("start", "max", {before, build.integer("zero", 0)});
    Value* positions = build.add("positions", "add", {start, positionsUpTo(build, "queries", length)});

    const Attributes rotation{{"interleaved", source.takeInteger("rotary_interleaved", 0)}};
    if (source.takeInteger("do_rotary", 0) != 0) {
        Value* ids = source.optionalInput(Ids)->isNone() ? positions : source.input(Ids);
        for (int part : {Query, Key})
            parts[part] = build.add("rotated", "rotary_embedding",
                                    {parts[part], source.input(Cosines), source.input(Sines), ids}, rotation);
    }
    for (int part : {Key, Content}) {
        Value* past = source.optionalInput(PastKey + part - Key);
        if (past->isNone())
            continue;
        Value* total = reshapedTo(build, "total", asInt64(build, "total", source.input(Total)), {1});
        Value* lacking = build.add("lacking", "sub", {total, build.sizeOf("room", past, 2)});
        Value* none = build.integers("none", {0});
        Value* pads = build.add("pads", "concat", {none, build.add("added", "max", {lacking, none})},
                                {{"axis", std::int64_t{0}}});
        Value* cache = build.add("cache", "pad", {past, pads, build.none(), build.integers("axes", {2})});
        parts[part] =
            build.add("present", "tensor_scatter", {cache, parts[part], reshapedTo(build, "starts", start, {-1})});
    }

    Value* keys = positionsUpTo(build, "keys", build.sizeOf("key_count", parts[Key], 2));
    Value* newest = reshapedTo(build, "newest", build.add("newest", "min", {positions, last}), {0, 1, -1, 1});
    Value* mask = build.add("is_visible", "less_or_equal", {keys, newest});
    if (const std::int64_t window = source.takeInteger("local_window_size", -1); window >= 0) {
        Value* tooOld = build.add("too_old", "sub", {newest, build.integer("window", window)});
        mask = build.add("is_in_window", "and", {mask, build.add("is_recent", "greater", {keys, tooOld})});
    }
    Attributes attributes{{"softcap", source.take<double>("softcap").value_or(0)}};
    if (const double scale = source.take<double>("scale").value_or(0); scale != 0)
        attributes["scale"] = scale;
    Value* y = build.principal("attention", {parts[Query], parts[Key], parts[Content], mask}, attributes)->output();
    return {headsJoined(build, build.named(y, "attended")), parts[Key], parts[Content]};
}

Values lowerRotaryEmbedding(Source& source)
{
    const Builder& build = source.builder;
    refuseIfSet(source, "is_packed_batching");
    if (source.take<double>("scale").value_or(1) != 1)
        fail("the attribute 'scale' is not supported");
    Value* x = source.input(0);
    Value* cosines = source.input(2);
    Value* length = build.sizeOf("length", x, -2);
    // A single position is that of the first element, and holds for the whole batch.
    Value* ids = build.add("ids", "flatten", {asInt64(build, "ids", source.input(1))});
    Value* isStart = build.add("is_start", "equal", {build.add("id_count", "size", {ids}), build.integer("one", 1)});
    Value* offsets =
        build.add("offsets", "where", {isStart, positionsUpTo(build, "offsets", length), build.integer("zero", 0)});
    Value* positions = build.add("positions", "add", {ids, offsets});
    if (const std::int64_t heads = source.takeInteger("num_heads", 0); heads > 0) {
        source.attributes["num_heads"] = Attribute(heads);
        return {lowerAs(source, "RotaryEmbedding", {x, cosines, source.input(3), positions})};
    }
    // A head is then twice as wide as the tables. This takes heads from their own axis and from the last alike.
    Value* width = build.add("width", "mul", {build.sizeOf("pairs", cosines, 1), build.integer("two", 2)});
    Value* packed = build.add("packed", "div", {build.sizeOf("features", x, -1), width});
    Value* heads =
        transposed(build, "heads", reshapedTo(build, "heads", x, {0, -1, length, packed, width}), {0, 1, 3, 2, 4});
    Value* y =
        lowerAs(source, "RotaryEmbedding",
                {reshapedTo(build, "heads", heads, {0, -1, length, width}), cosines, source.input(3), positions});
    y = transposed(build, "restored", reshapedTo(build, "rotated", y, {0, -1, packed, length, width}), {0, 1, 3, 2, 4});
    return {build.add("restored", "reshape", {y, build.add("shape", "shape", {x})})};
}

/// Its outputs are the result, the length of each row, and the sum that is normalised.
Values lowerEmbedding(Source& source)
{
    enum : std::uint8_t { Tokens, Segments, WordTable, PositionTable, SegmentTable, Gamma, Beta, Mask, Positions };
    const Builder& build = source.builder;
    Value* tokens = source.input(Tokens);
    Value* positions = source.optionalInput(Positions);
    if (positions->isNone())
        positions = positionsUpTo(build, "positions", build.sizeOf("length", tokens, 1));
    Value* sum = build.add("embedded", "add",
                           {build.select("words", source.input(WordTable), 0, tokens),
                            build.select("places", source.input(PositionTable), 0, positions)});
    if (Value* segments = source.optionalInput(Segments); !segments->isNone())
        sum = build.add("embedded", "add", {sum, build.select("segments", source.input(SegmentTable), 0, segments)});

    Value* mask = source.optionalInput(Mask);
    if (mask->isNone())
        mask = build.add("no_mask", "mul", {tokens, build.real("zero", 0, tokens)});
    Value* lengths =
        build.add("lengths", "reduce_sum", {mask, build.integers("axes", {1})}, {{"keepdims", std::int64_t{0}}});
    source.attributes.erase("mask_index_type");
    source.attributes.try_emplace("epsilon", Attribute(1e-12));
    return {lowerAs(source, "LayerNormalization", {sum, source.input(Gamma), source.input(Beta)}), lengths, sum};
}

/// The five tables and weights are followed by the mask, their scales, and their zero points.
Values lowerQuantizedEmbedding(Source& source)
{
    constexpr int firstTable = 2;
    constexpr int tableCount = 5;
    for (int table = firstTable; table < firstTable + tableCount; ++table) {
        if (Value* levels = source.optionalInput(table); !levels->isNone()) {
            const Values operands{levels, source.input(table + tableCount + 1),
                                  source.input(table + 2 * tableCount + 1)};
            source.setInput(table, source.builder.add("table", "dequantize_linear", operands));
        }
    }
    source.inputs.resize(firstTable + tableCount + 1, source.builder.none());
    return lowerEmbedding(source);
}

} // namespace

std::vector<NamedLowering> transformerLowerings()
{
    return {
        {"Attention", lowerSelfAttention},
        {"EmbedLayerNormalization", lowerEmbedding},
        {"GroupQueryAttention", lowerGroupQueryAttention},
        {"MultiHeadAttention", lowerMultiHeadAttention},
        {"QAttention", lowerQuantizedAttention},
        {"QEmbedLayerNormalization", lowerQuantizedEmbedding},
        {"RotaryEmbedding", lowerRotaryEmbedding},
    };
}

} // namespace backstep::onnx
