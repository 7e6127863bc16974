// One thread sums one chunk of one line. A long line takes two visits: the first stores each chunk's
// total, and once those have been scanned, the second starts each chunk from the total before it.

struct Arguments {
    int lines;
    int count;
    int chunks;
    int chunkLength;
    int storesTotals;
};

#include "parameters.glsl"

const int source = 0;
const int totals = 1; // [chunks, lines]
const int result = 2;

void main()
{
    int item = threadNumber();
    int chunk = item / arguments.lines;
    if (chunk >= arguments.chunks)
        return;
    Index line = unravel(outerSpace, item - chunk * arguments.lines);
    int from = OUTER_OFFSET(source, line);
    int to = OUTER_OFFSET(result, line);
    bool storesTotals = arguments.storesTotals != 0;

    ELEMENT sum;
    loadConstant(0, sum);
    if (chunk > 0 && !storesTotals)
        load(totals, item - arguments.lines, sum);
    int first = chunk * arguments.chunkLength;
    int end = min(first + arguments.chunkLength, arguments.count);
    for (int position = first; position < end; ++position) {
        ELEMENT value;
        load(source, from + position * operands[source].steps.x, value);
        sum = add(sum, value);
        if (!storesTotals)
            store(result, to + position * operands[result].steps.x, canonical(sum));
    }
    if (storesTotals)
        store(totals, item, sum);
}
