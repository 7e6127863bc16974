// Reduces each chunk of each output's elements with COMBINE, into a [chunks, outputs] result.
// A chunk's elements are dealt out to its lanes, which are then joined pairwise.

struct Arguments {
    int outputs;
    int count;
    int chunks;
    int chunkLength;
    int lanes; // A power of two.
};

#include "parameters.glsl"

const int result = OPERANDS - 1;
const int identity = CONSTANTS - 1;

// Generated.
ELEMENT formula(Index outer, Index inner);

shared ELEMENT partials[GROUP_SIZE];

void main()
{
    int thread = threadInGroup();
    int lane = thread & (arguments.lanes - 1);
    int item = threadNumber() >> findMSB(arguments.lanes);
    int chunk = item / arguments.outputs;

    ELEMENT total;
    loadConstant(identity, total);
    if (chunk < arguments.chunks) {
        Index outer = unravel(outerSpace, item - chunk * arguments.outputs);
        int first = chunk * arguments.chunkLength;
        int end = min(first + arguments.chunkLength, arguments.count);
        for (int position = first + lane; position < end; position += arguments.lanes)
            total = COMBINE(total, formula(outer, unravel(innerSpace, position)));
    }

    for (int width = arguments.lanes / 2; width > 0; width /= 2) {
        if (lane >= width && lane < 2 * width)
            partials[thread] = total;
        barrier();
        if (lane < width)
            total = COMBINE(total, partials[thread + width]);
    }
    if (lane == 0 && chunk < arguments.chunks)
        store(result, item, canonical(total));
}
