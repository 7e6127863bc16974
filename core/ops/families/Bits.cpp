#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <bit>
#include <cmath>
#include <limits>

namespace backstep::ops {
namespace {

Expr integerOperand(Expr x)
{
    if (!isInteger(x.dtype()))
        fail("the operands must hold integers, but one is {}", typeOf(x));
    return x;
}

int bitWidth(DType dtype)
{
    return 8 * static_cast<int>(traitsOf(dtype).packedSize);
}

Expr bitShift(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = integerOperand(in[0]);
    return choice(call, "direction", {"LEFT", "RIGHT"}) == "LEFT" ? shiftLeft(x, in[1]) : shiftRight(x, in[1]);
}

/// The fields of a float type. Its bits are worked out in float64, where scaling by a power of 2 is exact.
struct FloatFields {
    explicit FloatFields(DType dtype)
        : fraction(dtype == DType::Float64   ? 52
                   : dtype == DType::Float32 ? 23
                   : dtype == DType::Float16 ? 10
                                             : 7),
          sign(bitWidth(dtype) - 1),
          bias((1 << (sign - fraction - 1)) - 1)
    {
    }

    /// The width of the fraction, the position of the sign, and what the exponent 0 is stored as.
    int fraction;
    int sign;
    int bias;

    int firstStep() const { return (bias + 1) / 2; }
};

Expr singleBit(Expr like, int position)
{
    return integer(like.trace(), static_cast<std::int64_t>(std::uint64_t{1} << position));
}

Expr bitsOfFloat(Expr given)
{
    const FloatFields fields(given.dtype());
    const Expr x = cast(detach(given), DType::Float64);
    const Expr isFinite = !(isNan(x) | isInf(x));
    Expr significand = select(isFinite, abs(x), 0);
    Expr exponent = integer(x.trace(), fields.bias - 1);
    for (int step = fields.firstStep(); step > 0; step /= 2) {
        const Expr shrinks = significand >= std::ldexp(1.0, step);
        const Expr grows = (significand < std::ldexp(2.0, -step)) & (exponent >= step);
        significand = significand *
                      select(shrinks, std::ldexp(1.0, -step), select(grows, std::ldexp(1.0, step), scalarLike(x, 1)));
        exponent = select(shrinks, exponent + step, select(grows, exponent - step, exponent));
    }
    // A normal number's leading 1 carries into the exponent.
    const Expr unit = singleBit(x, fields.fraction);
    const Expr finite = exponent * unit + cast(significand * std::ldexp(1.0, fields.fraction), DType::Int64);
    const Expr special = unit * (2 * fields.bias + 1) + select(isNan(x), singleBit(x, fields.fraction - 1), 0);
    return select(isFinite, finite, special) + select((x < 0) | (1 / x < 0), singleBit(x, fields.sign), 0);
}

Expr floatOfBits(Expr bits, DType dtype)
{
    const FloatFields fields(dtype);
    const Expr unit = singleBit(bits, fields.fraction);
    const Expr fraction = prim::bitAnd(bits, unit - 1);
    const Expr stored = prim::bitAnd((bits - fraction) / unit, scalarLike(bits, 2 * fields.bias + 1));
    const Expr exponent = maximum(stored, scalarLike(bits, 1)) - fields.bias;
    Expr value = cast(fraction + select(stored > 0, unit, 0), DType::Float64) * std::ldexp(1.0, -fields.fraction);
    for (int step = fields.firstStep(); step > 0; step /= 2) {
        const Expr factor = select(exponent < 0, std::ldexp(1.0, -step), scalarLike(value, std::ldexp(1.0, step)));
        value = select(prim::bitAnd(abs(exponent), scalarLike(bits, step)) > 0, value * factor, value);
    }
    const Expr special = select(equal(fraction, 0), std::numeric_limits<double>::infinity(),
                                scalarLike(value, std::numeric_limits<double>::quiet_NaN()));
    value = select(exponent > fields.bias, special, value);
    return cast(select(equal(prim::bitAnd(bits, singleBit(bits, fields.sign)), 0), value, -value), dtype);
}

Expr bitCast(const Call& call)
{
    const Expr x = call.input(0);
    const DType to = call.dtype("to");
    if (isComplex(to))
        fail("bits cannot be read as {}; view_as_complex makes complex numbers of pairs", dtypeName(to));
    if (bitWidth(to) != bitWidth(x.dtype()))
        fail("{} has {} bits, but the elements of {} have {}", dtypeName(to), bitWidth(to), typeOf(x),
             bitWidth(x.dtype()));
    if (to == x.dtype())
        return detach(x);
    const Expr bits = isFloat(x.dtype()) ? bitsOfFloat(x) : cast(x, DType::Int64);
    return isFloat(to) ? floatOfBits(bits, to) : cast(bits, to);
}

/// Adding a little more than half of the gap rounds to the neighbour. Tiny numbers are scaled up for that.
Expr nextFloat(Expr x, Expr goal)
{
    requireFloat(x, "a");
    const FloatFields fields(x.dtype());
    const double halfGap = std::ldexp(1.0, -fields.fraction - 1);
    const double smallest = std::ldexp(1.0, 1 - fields.bias - fields.fraction);
    const Expr isTiny = abs(x) < smallest / (halfGap * halfGap * halfGap);
    const double scale = 1 / (halfGap * halfGap);
    const Expr scaled = select(isTiny, x * scale, x);
    const Expr step =
        maximum(abs(scaled) * (halfGap * (1 + 2 * halfGap)), scalarLike(x, smallest * scale) * cast(isTiny, x.dtype()));
    const Expr moved = select(goal < x, scaled - step, scaled + step);
    const Expr next = select(isInf(x), sign(x) * traitsOf(x.dtype()).largest, select(isTiny, moved / scale, moved));
    return withGradientOf(x, select(equal(x, goal) | isNan(goal), goal, next),
                          [=](Expr gradient, Expr) { return select(equal(x, goal), 0, gradient); });
}

/// Groups of `size` digits to the base `radix`, each stored in `width` bits.
struct DigitGroups {
    explicit DigitGroups(const Call& call)
    {
        const bool isBinary = call.hasAttribute("bits");
        if (isBinary == call.hasAttribute("radix") || isBinary == call.hasAttribute("group_size"))
            fail("give either the attribute 'bits', or both 'radix' and 'group_size'");
        if (isBinary && (call.integer("bits") < 1 || call.integer("bits") > 8))
            fail("'bits' must be between 1 and 8, but is {}", call.integer("bits"));
        radix = isBinary ? std::int64_t{1} << call.integer("bits") : call.integer("radix");
        size = isBinary ? 1 : call.integer("group_size");
        if (radix < 2 || radix > 256 || size < 1)
            fail("there are no groups of {} digits to the base {}", size, radix);
        std::int64_t combinations = 1;
        for (std::int64_t digit = 0; digit < size; ++digit) {
            if (__builtin_mul_overflow(combinations, radix, &combinations))
                fail("{} digits to the base {} do not fit an int64", size, radix);
        }
        width = std::bit_width(static_cast<std::uint64_t>(combinations - 1));
    }

    std::int64_t radix = 2;
    std::int64_t size = 1;
    std::int64_t width = 1;
};

Expr placeValues(Expr like, std::int64_t radix, std::int64_t count)
{
    Dims values{1};
    while (countOf(values) < count)
        values.push_back(values.back() * radix);
    return constant(like.trace(), Tensor::fromInts(DType::Int64, {count}, values));
}

/// Each `count` digits of the last axis as one number, with the least significant first.
Expr numbersOfDigits(Expr digits, std::int64_t radix, std::int64_t count)
{
    const int last = digits.rank() - 1;
    const std::int64_t groups = (digits.size(last) + count - 1) / count;
    const Expr whole = padWith(digits, last, 0, groups * count - digits.size(last), scalarLike(digits, 0));
    const Expr grouped = reshape(whole, joined(withSize(digits.sizes(), last, groups), {count}));
    return squeeze(sum(grouped * placeValues(digits, radix, count), {-1}), -1);
}

Expr digitsOfNumbers(Expr numbers, std::int64_t radix, std::int64_t count)
{
    const Expr digits =
        rem(unsqueeze(numbers, -1) / placeValues(numbers, radix, count), integer(numbers.trace(), radix));
    return reshape(digits, withSize(numbers.sizes(), numbers.rank() - 1, numbers.size(-1) * count));
}

DType wordDType(DType dtype)
{
    if (dtype != DType::UInt8 && dtype != DType::UInt32)
        fail("packed words are uint8 or uint32, not {}", dtypeName(dtype));
    return dtype;
}

Expr packCodes(const Call& call)
{
    const DigitGroups groups(call);
    const DType word = wordDType(call.dtype("output_type"));
    const Expr codes = swapAxes(asIndices(call.input(0), "x"), call.integer("axis"), -1);
    const Expr bits = digitsOfNumbers(numbersOfDigits(codes, groups.radix, groups.size), 2, groups.width);
    return cast(swapAxes(numbersOfDigits(bits, 2, bitWidth(word)), call.integer("axis"), -1), word);
}

Expr unpackCodes(const Call& call)
{
    const DigitGroups groups(call);
    const int wordWidth = bitWidth(wordDType(call.input(0).dtype()));
    const Expr bits =
        digitsOfNumbers(swapAxes(cast(call.input(0), DType::Int64), call.integer("axis"), -1), 2, wordWidth);
    const std::int64_t count = readInteger(call.input(1), "count");
    const bool isPossible = count >= 0 && count <= bits.size(-1);
    const std::int64_t used = isPossible ? (count + groups.size - 1) / groups.size * groups.width : 0;
    if (!isPossible || used > bits.size(-1) || used <= bits.size(-1) - wordWidth)
        fail("{} does not hold {} codes along axis {}", typeOf(call.input(0)), count, call.integer("axis"));
    const Expr codes =
        digitsOfNumbers(numbersOfDigits(slice(bits, -1, 0, used), 2, groups.width), groups.radix, groups.size);
    return cast(swapAxes(slice(codes, -1, 0, count), call.integer("axis"), -1), DType::UInt8);
}

} // namespace

void addBits(Family family)
{
    family
        .add("bitwise_and", "The bits that are set in both.",
             [](Expr a, Expr b) { return prim::bitAnd(integerOperand(a), b); })
        .noGradient()
        .elementwise();
    family
        .add("bitwise_or", "The bits that are set in either.",
             [](Expr a, Expr b) { return prim::bitOr(integerOperand(a), b); })
        .noGradient()
        .elementwise();
    family
        .add("bitwise_xor", "The bits that are set in exactly one.",
             [](Expr a, Expr b) { return prim::bitXor(integerOperand(a), b); })
        .noGradient()
        .elementwise();
    family.add("bitwise_not", "Every bit flipped.", [](Expr x) { return prim::bitNot(integerOperand(x)); })
        .noGradient()
        .elementwise();
    family.add("bit_shift", {"x", "distance"}, "Shifts bits to the LEFT, or to the RIGHT keeping the sign.", bitShift)
        .required("direction", "LEFT")
        .noGradient()
        .elementwise();
    family.add("bit_cast", {"x"}, "Reads the same bits as another dtype. A NaN loses its sign and payload.", bitCast)
        .required("to", "int32")
        .noGradient();
    family.add("next_after", "The float that follows a in the direction of b.", nextFloat).elementwise();

    const auto describeCodes = [&] {
        family.attribute("axis", -1).optional("bits", 4).optional("radix", 3).optional("group_size", 5).noGradient();
    };
    family.add("pack", {"x"}, "Packs codes of a few bits each into words.", packCodes)
        .attribute("output_type", "uint8");
    describeCodes();
    family.add("unpack", {"x", "count"}, "The codes that pack put into words.", unpackCodes);
    describeCodes();
}

} // namespace backstep::ops
