// Reduces each chunk of each output's elements of the generated formula with COMBINE, into a [chunks, outputs]
// result. A chunk's elements are dealt out to its lanes, which are then joined pairwise: through shared memory
// while they are in different subgroups, and then by shuffles.

shared ELEMENT OWN(partials)[GROUP_SIZE];

void OWN(run)(int group)
{
    int outputs = ARGUMENT(0);
    int count = ARGUMENT(1);
    int chunks = ARGUMENT(2);
    int chunkLength = ARGUMENT(3);
    int lanes = ARGUMENT(4); // A power of two.
    // In threads: 1 along rows, and down columns so many that neighbouring threads have neighbouring outputs.
    int laneStride = ARGUMENT(5);

    int thread = threadBySubgroup();
    int lane = (thread >> findMSB(laneStride)) & (lanes - 1);
    int itemInGroup = laneStride == 1 ? thread >> findMSB(lanes) : thread & (laneStride - 1);
    int item = group * (GROUP_SIZE >> findMSB(lanes)) + itemInGroup;
    int chunk = chunks == 1 ? int(item >= outputs) : item / outputs;

    ELEMENT total;
    LOAD_CONSTANT(IDENTITY, total);
    if (chunk < chunks) {
        Index outer = OUTER_INDEX(item - chunk * outputs);
        int first = chunk * chunkLength;
        int end = min(first + chunkLength, count);
        for (int position = first + lane; position < end; position += lanes)
            total = COMBINE(total, OWN(formula)(outer, INNER_INDEX(position)));
    }

    int width = lanes / 2;
    for (; width * laneStride >= shuffleWidth(); width /= 2) {
        if (lane >= width && lane < 2 * width)
            OWN(partials)[thread] = total;
        barrier();
        if (lane < width)
            total = COMBINE(total, OWN(partials)[thread + width * laneStride]);
    }
#if SHUFFLE
    for (; width > 0; width /= 2)
        total = COMBINE(total, fromPartner(total, width * laneStride));
#endif

    if (lane == 0 && chunk < chunks) {
        total = canonical(total);
        STORE(RESULT, item, total);
        EPILOGUE(item, total);
    }
}
