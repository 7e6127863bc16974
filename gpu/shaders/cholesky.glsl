// A Cholesky factor, column by column. Each member of a team has rows of its own, and works out the diagonal for itself.

#include "teams.glsl"

void OWN(run)(int group)
{
    Team team = teamOf(group, ARGUMENT(0), ARGUMENT(1));
    int size = ARGUMENT(2);
    int source = OUTER_OFFSET(0, OUTER_INDEX(team.entry));
    int start = team.entry * size * size;

    for (int column = 0; column < size; ++column) {
        for (int row = team.hasWork ? team.member : size; row < size; row += team.size) {
            ELEMENT value = ELEMENT(0);
            if (row >= column) {
                ELEMENT square = OWN(given)(source, column, column);
                ELEMENT rest = OWN(given)(source, row, column);
                for (int earlier = 0; earlier < column; ++earlier) {
                    ELEMENT factor = OWN(get)(start + column * size + earlier);
                    square -= factor * factor;
                    rest -= OWN(get)(start + row * size + earlier) * factor;
                }
                ELEMENT root = square > 0 ? squareRoot(square) : nanLike(square);
                value = row == column ? root : divide(rest, root);
            }
            OWN(set)(start + row * size + column, value);
        }
        waitForTeam();
    }
}
