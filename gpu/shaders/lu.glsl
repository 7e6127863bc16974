// LU factors, as Routine.h describes them. Each member of a team has columns of its own.

#include "teams.glsl"

void OWN(run)(int group)
{
    Team team = teamOf(group, ARGUMENT(0), ARGUMENT(1));
    int rows = ARGUMENT(2);
    int columns = ARGUMENT(3);
    int steps = min(rows, columns);
    int source = OUTER_OFFSET(0, OUTER_INDEX(team.entry));
    int start = team.entry * (rows * columns + steps);
    int ownFirst = team.hasWork ? team.member : columns;

    for (int column = ownFirst; column < columns; column += team.size) {
        for (int row = 0; row < rows; ++row)
            OWN(set)(start + row * columns + column, OWN(given)(source, row, column));
    }
    for (int step = 0; step < steps; ++step) {
        // The owner of the step's column finds the pivot, and makes the column into multipliers.
        if (team.hasWork && step % team.size == team.member) {
            int best = step;
            ELEMENT first = OWN(get)(start + step * columns + step);
            ELEMENT pivot = first;
            for (int row = step + 1; row < rows; ++row) {
                ELEMENT candidate = OWN(get)(start + row * columns + step);
                if (magnitude(pivot) < magnitude(candidate)) {
                    best = row;
                    pivot = candidate;
                }
            }
            OWN(set)(start + best * columns + step, first);
            OWN(set)(start + step * columns + step, pivot);
            OWN(set)(start + rows * columns + step, ELEMENT(best));
            for (int row = step + 1; row < rows && !isZero(pivot); ++row)
                OWN(set)(start + row * columns + step, divide(OWN(get)(start + row * columns + step), pivot));
        }
        waitForTeam();
        for (int column = ownFirst; column < columns; column += team.size) {
            if (column == step)
                continue;
            int top = start + step * columns + column;
            int other = start + int(OWN(get)(start + rows * columns + step)) * columns + column;
            ELEMENT factor = OWN(get)(other);
            OWN(set)(other, OWN(get)(top));
            OWN(set)(top, factor);
            for (int row = step + 1; row < rows && column > step; ++row) {
                int place = start + row * columns;
                OWN(set)(place + column, OWN(get)(place + column) - OWN(get)(place + step) * factor);
            }
        }
        waitForTeam();
    }
}
