// Primitives on bools and integers, under the names that real.glsl gives those on floats.

#define INTEGER_FUNCTIONS(Integer)                                       \
    Integer canonical(Integer x) { return x; }                           \
    Integer negate(Integer x) { return -x; }                             \
    Integer magnitude(Integer x) { return abs(x); }                      \
    Integer add(Integer x, Integer y) { return x + y; }                  \
    Integer multiply(Integer x, Integer y) { return x * y; }             \
    Integer maximum(Integer x, Integer y) { return max(x, y); }          \
    Integer minimum(Integer x, Integer y) { return min(x, y); }          \
    bool less(Integer x, Integer y) { return x < y; }                    \
    bool lessEqual(Integer x, Integer y) { return x <= y; }

INTEGER_FUNCTIONS(int)
INTEGER_FUNCTIONS(int64_t)

bool canonical(bool x) { return x; }
bool add(bool x, bool y) { return x || y; }
bool multiply(bool x, bool y) { return x && y; }
bool maximum(bool x, bool y) { return x || y; }
bool minimum(bool x, bool y) { return x && y; }
bool less(bool x, bool y) { return !x && y; }
bool lessEqual(bool x, bool y) { return !x || y; }

int highestBit(uint bits) { return findMSB(bits); }

int highestBit(uint64_t bits)
{
    uvec2 halves = unpackUint2x32(bits);
    return halves.y != 0 ? 32 + findMSB(halves.y) : findMSB(halves.x);
}

// As in Primitive.h.
float randomUniform(int64_t key, int64_t counter)
{
    uint64_t bits = uint64_t(key) + (uint64_t(counter) + 1) * 0x9E3779B97F4A7C15ul;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ul;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBul;
    return float(uint((bits ^ (bits >> 31)) >> 40)) * (1.0 / 16777216.0);
}
