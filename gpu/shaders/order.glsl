// One thread follows one place back through the exchanges of rows, to the row that ends up there.

void OWN(run)(int group)
{
    const int pivots = 0;
    const int result = 1;
    int steps = ARGUMENT(1);
    int rows = ARGUMENT(2);

    int entry = threadNumber(group) / rows;
    if (entry >= ARGUMENT(0))
        return;
    int start = OUTER_OFFSET(pivots, OUTER_INDEX(entry));
    int row = threadNumber(group) - entry * rows;
    for (int step = steps - 1; step >= 0; --step) {
        ELEMENT pivot;
        LOAD(pivots, start + step * STEPS(pivots).x, pivot);
        int other = pivot >= 0 && pivot < rows ? int(pivot) : step;
        row = row == step ? other : row == other ? step : row;
    }
    STORE(result, threadNumber(group), int64_t(row));
}
