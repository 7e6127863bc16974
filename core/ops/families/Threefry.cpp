#include "core/ops/Operands.h"
#include "core/ops/Xla.h"

#include <array>

namespace backstep::ops {
namespace {

/// Words of 32 bits are held in int64, where their sums and shifts do not overflow.
constexpr double wordRange = 0x1p32;

Expr lowWord(Expr x)
{
    return prim::bitAnd(x, scalarLike(x, wordRange - 1));
}

Expr highWord(Expr x)
{
    return lowWord((x - lowWord(x)) / wordRange);
}

Expr rotatedWord(Expr word, int places)
{
    const Expr shifted = word * static_cast<double>(std::int64_t{1} << places);
    return lowWord(shifted) + shifted / wordRange;
}

/// Threefry-2x32 with 20 rounds, by Salmon, Moraes, Dror and Shaw (2011).
Expr threefry(const Call& call)
{
    constexpr std::array<std::array<int, 4>, 2> rotations{{{13, 15, 26, 6}, {17, 29, 16, 24}}};
    constexpr double parity = 0x1BD11BDA;
    constexpr int injections = 5;
    if (!isInteger(call.input(0).dtype()) || !isInteger(call.input(1).dtype()))
        fail("the operands must hold integers, but are {} and {}", typeOf(call.input(0)), typeOf(call.input(1)));
    const Expr key = cast(call.input(0), DType::Int64);
    const Expr counter = cast(call.input(1), DType::Int64);
    const std::array keys{highWord(key), lowWord(key),
                          bitXor(bitXor(highWord(key), lowWord(key)), scalarLike(key, parity))};
    Expr high = lowWord(highWord(counter) + keys[0]);
    Expr low = lowWord(counter + keys[1]);
    for (int injection = 1; injection <= injections; ++injection) {
        for (const int places : rotations.at((injection - 1) % 2)) {
            high = lowWord(high + low);
            low = bitXor(high, rotatedWord(low, places));
        }
        high = lowWord(high + keys.at(injection % 3));
        low = lowWord(low + keys.at((injection + 1) % 3) + injection);
    }
    return cast(high * wordRange + low, DType::UInt64);
}

} // namespace

void addThreefry(Family family)
{
    family
        .add("threefry", {"key", "counter"},
             "64 random bits that depend only on those of the key and the counter, as JAX's do.", threefry)
        .elementwise()
        .noGradient();
}

} // namespace backstep::ops
