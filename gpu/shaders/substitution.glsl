// One thread solves a triangular system for one right side.

void OWN(run)(int group)
{
    const int triangle = 0;
    const int sides = 1;
    const int result = 2;
    int size = ARGUMENT(1);
    int columns = ARGUMENT(2);
    bool isUpper = ARGUMENT(3) != 0;
    bool hasUnitDiagonal = ARGUMENT(4) != 0;

    int entry = threadNumber(group) / columns;
    if (entry >= ARGUMENT(0))
        return;
    int column = threadNumber(group) - entry * columns;
    Index batch = OUTER_INDEX(entry);
    int from = OUTER_OFFSET(sides, batch) + column * STEPS(sides).y;
    int to = entry * size * columns + column;
    for (int step = 0; step < size; ++step) {
        int row = isUpper ? size - 1 - step : step;
        int line = OUTER_OFFSET(triangle, batch) + row * STEPS(triangle).x;
        ELEMENT rest, factor, known;
        LOAD(sides, from + row * STEPS(sides).x, rest);
        for (int earlier = 0; earlier < step; ++earlier) {
            int other = isUpper ? size - 1 - earlier : earlier;
            LOAD(triangle, line + other * STEPS(triangle).y, factor);
            LOAD(result, to + other * columns, known);
            rest -= factor * known;
        }
        LOAD(triangle, line + row * STEPS(triangle).y, factor);
        STORE(result, to + row * columns, canonical(hasUnitDiagonal ? rest : divide(rest, factor)));
    }
}
