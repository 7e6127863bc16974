// One thread for each element of the index.

struct Arguments {
    int count;
    int axis;
    int axisSize;
};

#include "parameters.glsl"

const int indexed = 0;
const int indices = 1;
const int result = 2;

void main()
{
    if (threadNumber() >= arguments.count)
        return;
    Index element = unravel(outerSpace, threadNumber());
    INDEX index;
    load(indices, OUTER_OFFSET(indices, element), index);
    int position = checkedIndex(index, arguments.axis, arguments.axisSize);
    ELEMENT value = ELEMENT(0);
    if (position >= 0)
        load(indexed, OUTER_OFFSET(indexed, element) + position * operands[indexed].steps.x, value);
    store(result, threadNumber(), value);
}
