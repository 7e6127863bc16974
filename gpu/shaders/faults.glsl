// The first fault stays in the record until the host has read it. The kinds are those of Launcher.cpp.

const uint badIndex = 1;
const uint divisionByZero = 2;

void reportFault(uint kind, int64_t index, int axis, int size)
{
    if (atomicCompSwap(fault.kind, 0, kind) == 0) {
        fault.index = index;
        fault.axis = axis;
        fault.size = size;
    }
}

// The position that `index` names on an axis, or -1 after a fault.
int checkedIndex(int64_t index, int axis, int size)
{
    // The sign is taken in 32 bits: Mesa 22.3 miscompiles this for an index that was widened.
    if (index >= -size && index < size)
        return int(index) < 0 ? int(index) + size : int(index);
    reportFault(badIndex, index, axis, size);
    return -1;
}

// The lowest integer over -1 wraps, which a device need not do by itself.
#define INTEGER_DIVISION(Integer)                                  \
    Integer divide(Integer x, Integer y)                           \
    {                                                              \
        if (y == 0)                                                \
            reportFault(divisionByZero, 0, 0, 0);                  \
        bool trivial = y == 0 || y == -1;                          \
        Integer quotient = x / (trivial ? Integer(1) : y);         \
        return trivial ? x * y : quotient;                         \
    }                                                              \
    Integer remainder(Integer x, Integer y)                        \
    {                                                              \
        Integer rest = x - divide(x, y) * y;                       \
        return y == 0 ? y : rest;                                  \
    }

INTEGER_DIVISION(int)
INTEGER_DIVISION(int64_t)
