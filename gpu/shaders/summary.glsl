// Each group summarises a chunk of a tensor in one record, and SummaryQueue.cpp joins the records.
// It is always the only stage.

const int source = 0;
const int records = 1;

// The finite elements' sum of squares is squares * 4^exponent.
struct Partial {
    ELEMENT squares;
    ELEMENT lowest;
    ELEMENT highest;
    int exponent;
    int nanCount;
    int infCount;
};

const int belowAnyExponent = -2000;

shared Partial partials[GROUP_SIZE];

Partial nothing()
{
    ELEMENT infinity = infinityLike(ELEMENT(0));
    return Partial(ELEMENT(0), infinity, negate(infinity), belowAnyExponent, 0, 0);
}

Partial single(ELEMENT x)
{
    Partial partial = nothing();
    partial.nanCount = int(isNan(x));
    partial.infCount = int(isInf(x));
    if (isFinite(x)) {
        partial.lowest = x;
        partial.highest = x;
        if (!isZero(x)) {
            ELEMENT fraction = normalized(x, partial.exponent);
            partial.squares = fraction * fraction;
        }
    }
    return partial;
}

Partial join(Partial a, Partial b)
{
    int exponent = max(a.exponent, b.exponent);
    return Partial(scale(a.squares, 2 * (a.exponent - exponent)) + scale(b.squares, 2 * (b.exponent - exponent)),
                   minimum(a.lowest, b.lowest), maximum(a.highest, b.highest), exponent, a.nanCount + b.nanCount,
                   a.infCount + b.infCount);
}

int64_t bitsOf(float x) { return int64_t(floatBitsToUint(x)); }
#if FLOAT64
int64_t bitsOf(double x) { return doubleBitsToInt64(x); }
#endif

void OWN(run)(int group)
{
    int count = ARGUMENT(0);
    int chunkLength = ARGUMENT(1);
    int thread = threadInGroup();
    int first = group * chunkLength;
    int end = min(first + chunkLength, count);
    Partial total = nothing();
    for (int position = first + thread; position < end; position += GROUP_SIZE) {
        ELEMENT x;
        LOAD(source, OUTER_OFFSET(source, OUTER_INDEX(position)), x);
        total = join(total, single(x));
    }

    for (int width = GROUP_SIZE / 2; width > 0; width /= 2) {
        if (thread >= width && thread < 2 * width)
            partials[thread] = total;
        barrier();
        if (thread < width)
            total = join(total, partials[thread + width]);
    }
    if (thread == 0) {
        int record = 6 * group;
        STORE(records, record, bitsOf(total.squares));
        STORE(records, record + 1, bitsOf(total.lowest));
        STORE(records, record + 2, bitsOf(total.highest));
        STORE(records, record + 3, int64_t(total.exponent));
        STORE(records, record + 4, int64_t(total.nanCount));
        STORE(records, record + 5, int64_t(total.infCount));
    }
}
