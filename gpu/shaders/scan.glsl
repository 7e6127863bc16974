// One thread sums one chunk of one line. A long line takes two visits: the first stores each chunk's
// total, and once those have been scanned, the second starts each chunk from the total before it.

void OWN(run)(int group)
{
    const int source = 0;
    const int totals = 1; // [chunks, lines]
    const int result = 2;
    int lines = ARGUMENT(0);
    int count = ARGUMENT(1);
    int chunks = ARGUMENT(2);
    int chunkLength = ARGUMENT(3);
    bool storesTotals = ARGUMENT(4) != 0;

    int item = threadNumber(group);
    int chunk = item / lines;
    if (chunk >= chunks)
        return;
    Index line = OUTER_INDEX(item - chunk * lines);
    int from = OUTER_OFFSET(source, line);
    int to = OUTER_OFFSET(result, line);

    ELEMENT sum;
    LOAD_CONSTANT(0, sum);
    if (chunk > 0 && !storesTotals)
        LOAD(totals, item - lines, sum);
    int first = chunk * chunkLength;
    int end = min(first + chunkLength, count);
    for (int position = first; position < end; ++position) {
        ELEMENT value;
        LOAD(source, from + position * STEPS(source).x, value);
        sum = add(sum, value);
        if (!storesTotals)
            STORE(result, to + position * STEPS(result).x, canonical(sum));
    }
    if (storesTotals)
        STORE(totals, item, sum);
}
