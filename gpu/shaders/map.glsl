// One thread for each element.

struct Arguments {
    int count;
};

#include "parameters.glsl"

// Generated: loads the inputs, evaluates the formula, and only then stores the outputs.
void mapElement(Index outer);

void main()
{
    if (threadNumber() < arguments.count)
        mapElement(unravel(outerSpace, threadNumber()));
}
