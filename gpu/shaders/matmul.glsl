// A group of 8 x 8 threads makes a 32 x 32 tile of the product, each thread 4 x 4 of it.
// One pass covers a range of k, and adds to what the passes before it left.

struct Arguments {
    int m;
    int n;
    int firstK;
    int endK;
};

#include "parameters.glsl"

const int left = 0;
const int right = 1;
const int result = 2;

const int side = 8;
const int tileSize = 4 * side;

// [k][four rows] and [k][four columns]
shared ELEMENT4 leftTile[side][side];
shared ELEMENT4 rightTile[side][side];

// Four neighbours along m or n, at one k. Past the edges both operands are zero, so no Inf meets a zero.
ELEMENT4 loadFour(int operand, int matrix, int first, int size, int k)
{
    ELEMENT4 four;
    [[unroll]] for (int i = 0; i < 4; ++i) {
        ELEMENT value = ELEMENT(0);
        if (first + i < size && k < arguments.endK)
            load(operand, matrix + (first + i) * operands[operand].steps.x + k * operands[operand].steps.y, value);
        four[i] = value;
    }
    return four;
}

void main()
{
    int tileRows = (arguments.m + tileSize - 1) / tileSize;
    int tileColumns = (arguments.n + tileSize - 1) / tileSize;
    int matrix = groupNumber() / (tileRows * tileColumns);
    int firstRow = groupNumber() / tileColumns % tileRows * tileSize;
    int firstColumn = groupNumber() % tileColumns * tileSize;
    int x = threadInGroup() % side;
    int y = threadInGroup() / side;
    Index batch = unravel(outerSpace, matrix);
    int leftMatrix = OUTER_OFFSET(left, batch);
    int rightMatrix = OUTER_OFFSET(right, batch);

    ELEMENT4 sums[4] = {ELEMENT4(0), ELEMENT4(0), ELEMENT4(0), ELEMENT4(0)};
    for (int k = arguments.firstK; k < arguments.endK; k += side) {
        leftTile[x][y] = loadFour(left, leftMatrix, firstRow + 4 * y, arguments.m, k + x);
        rightTile[y][x] = loadFour(right, rightMatrix, firstColumn + 4 * x, arguments.n, k + y);
        barrier();
        [[unroll]] for (int depth = 0; depth < side; ++depth) {
            ELEMENT4 rows = leftTile[depth][y];
            ELEMENT4 columns = rightTile[depth][x];
            [[unroll]] for (int i = 0; i < 4; ++i)
                sums[i] = MULTIPLY_ADD(ELEMENT4(rows[i]), columns, sums[i]);
        }
        barrier();
    }

    for (int i = 0; i < 16; ++i) {
        int row = firstRow + 4 * y + i / 4;
        int column = firstColumn + 4 * x + i % 4;
        if (row < arguments.m && column < arguments.n) {
            int offset = (matrix * arguments.m + row) * arguments.n + column;
            ELEMENT earlier = ELEMENT(0);
            if (arguments.firstK > 0)
                load(result, offset, earlier);
            store(result, offset, canonical(earlier + sums[i / 4][i % 4]));
        }
    }
}
