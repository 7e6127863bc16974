#include "core/formats/jax/Table.h"

// A key is one uint64 here, with the first of JAX's two words in its high half. So keys are sliced, stacked and carried
// through loops as any other tensor is.
namespace backstep::jax {
namespace {

Value* shiftedByWord(const Source& jax, Value* pair, const char* direction)
{
    return jax("bit_shift", {pair, jax.number(32, DType::UInt64)}, {{"direction", direction}});
}

Value* joinedWords(const Source& jax, Value* high, Value* low)
{
    const auto wide = [&](Value* word) { return jax.cast(word, DType::UInt32, DType::UInt64); };
    return jax("add", {shiftedByWord(jax, wide(high), "LEFT"), wide(low)});
}

Values wordsOf(const Source& jax, Value* pair)
{
    return {jax.cast(shiftedByWord(jax, pair, "RIGHT"), DType::UInt64, DType::UInt32),
            jax.cast(pair, DType::UInt64, DType::UInt32)};
}

/// An integer of up to 32 bits fills only the low word, whatever its sign.
Value* asPair(const Source& jax, int position)
{
    const DType own = jax.type(position).dtype;
    const DType word = traitsOf(own).packedSize == 8 ? own : DType::UInt32;
    return jax.cast(jax.cast(jax.input(position), own, word), word, DType::UInt64);
}

/// Each key enciphers the positions of the elements that are made from it.
Value* encipheredPositions(const Source& jax)
{
    const Dims shape = jax.integers("shape");
    const Dims flat{elementCount(shape)};
    Value* positions = jax.reshape(jax("range", {jax.whole(0), jax.whole(flat[0]), jax.whole(1)}), flat, shape);
    Dims spread = jax.type().sizes;
    if (!spread.empty())
        spread.resize(spread.size() + shape.size(), 1);
    return jax("threefry", {jax.reshape(jax.input(), jax.type().sizes, spread), positions});
}

Value* randomBits(const Source& jax)
{
    Value* pair = encipheredPositions(jax);
    const DType dtype = jax.resultType().dtype;
    return dtype == DType::UInt64 ? pair : jax.cast(jax("bitwise_xor", wordsOf(jax, pair)), DType::UInt32, dtype);
}

Value* wrappedKey(const Source& jax)
{
    const auto word = [&](int index) { return jax("gather", {jax.input(), jax.whole(index)}, {{"axis", -1}}); };
    Value* high = word(0);
    return joinedWords(jax, high, word(1));
}

Value* unwrappedKey(const Source& jax)
{
    Values words = wordsOf(jax, jax.input());
    for (Value*& word : words)
        word = jax("unsqueeze", {word, jax.list({-1})});
    return jax("concat", words, {{"axis", -1}});
}

Values threefryOfWords(const Source& jax)
{
    Value* key = joinedWords(jax, jax.input(0), jax.input(1));
    return wordsOf(jax, jax("threefry", {key, joinedWords(jax, jax.input(2), jax.input(3))}));
}

} // namespace

void addRandom(Table& table)
{
    table.add("random_seed", [](const Source& jax) { return asPair(jax, 0); });
    table.add("random_split", encipheredPositions);
    table.add("random_fold_in", [](const Source& jax) { return jax("threefry", {jax.input(), asPair(jax, 1)}); });
    table.add("random_bits", randomBits);
    table.add("random_wrap", wrappedKey);
    table.add("random_unwrap", unwrappedKey);
    table.add("random_clone", &Source::inputs);
    table.add("threefry2x32", threefryOfWords);
}

} // namespace backstep::jax
