// The places of each line along the axis are dealt out to `parts` threads, and each thread does the writes to its own.
// No two threads meet, so repeated indices need no atomics, and are always added up in the same order.
// One pass covers a range of the index.

void OWN(run)(int group)
{
    const int indices = 0;
    const int values = 1;
    const int indexed = 2;
    int lines = ARGUMENT(0);
    int parts = ARGUMENT(1); // A power of two.
    int axis = ARGUMENT(2);
    int axisSize = ARGUMENT(3);
    int first = ARGUMENT(4);
    int end = ARGUMENT(5);
    int combine = ARGUMENT(6); // As in Primitive.h.

    int part = threadNumber(group) / lines;
    if (part >= parts)
        return;
    Index line = OUTER_INDEX(threadNumber(group) - part * lines);
    for (int step = first; step < end; ++step) {
        INDEX index;
        LOAD(indices, OUTER_OFFSET(indices, line) + step * STEPS(indices).x, index);
        int position = checkedIndex(index, axis, axisSize);
        if (position < 0 || (position & (parts - 1)) != part)
            continue;
        int target = OUTER_OFFSET(indexed, line) + position * STEPS(indexed).x;
        ELEMENT value;
        LOAD(values, OUTER_OFFSET(values, line) + step * STEPS(values).x, value);
        if (combine != 0) {
            ELEMENT earlier;
            LOAD(indexed, target, earlier);
            value = canonical(combine == 1   ? add(earlier, value)
                              : combine == 2 ? multiply(earlier, value)
                              : combine == 3 ? maximum(earlier, value)
                                             : minimum(earlier, value));
        }
        STORE(indexed, target, value);
    }
}
