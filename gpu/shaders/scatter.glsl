// One thread for each line along the axis. No two lines meet, so repeated indices need no atomics,
// and are always added up in the same order. One pass covers a range of the line.

struct Arguments {
    int lines;
    int axis;
    int axisSize;
    int first;
    int end;
    int adds;
};

#include "parameters.glsl"

const int indices = 0;
const int values = 1;
const int indexed = 2;

void main()
{
    if (threadNumber() >= arguments.lines)
        return;
    Index line = unravel(outerSpace, threadNumber());
    for (int step = arguments.first; step < arguments.end; ++step) {
        INDEX index;
        load(indices, OUTER_OFFSET(indices, line) + step * operands[indices].steps.x, index);
        int position = checkedIndex(index, arguments.axis, arguments.axisSize);
        if (position < 0)
            continue;
        int target = OUTER_OFFSET(indexed, line) + position * operands[indexed].steps.x;
        ELEMENT value;
        load(values, OUTER_OFFSET(values, line) + step * operands[values].steps.x, value);
        if (arguments.adds != 0) {
            ELEMENT earlier;
            load(indexed, target, earlier);
            value = canonical(add(earlier, value));
        }
        store(indexed, target, value);
    }
}
