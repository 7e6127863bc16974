// A group of SIDE x SIDE threads makes a square tile of the product, each thread 4 FOURS rows and columns of it in
// its registers. Those lie SIDE apart, so that neighbouring threads touch neighbouring memory.
// With SLICES of 4, the group is four such squares, which share out each round's k and then the results.
// A pass covers a range of k, and adds to what the passes before it left. Where the range is longer than a chunk,
// each chunk has groups and a result of its own. A shader holds this file only once.

const int left = 0;
const int right = 1;
const int result = 2;

const int perThread = 4 * FOURS;
const int tileWidth = SIDE * perThread;
const int foursAcross = SIDE * FOURS;
const int fetches = DEPTH * foursAcross / GROUP_SIZE;

#if IS_FLOAT32
// As two words, which is the same to a GPU. Lavapipe loads word by word, and is over half again as fast.
#define STORED4 u64vec2
STORED4 stored(vec4 four)
{
    uvec4 bits = floatBitsToUint(four);
    return STORED4(packUint2x32(bits.xy), packUint2x32(bits.zw));
}
vec4 restored(STORED4 words) { return uintBitsToFloat(uvec4(unpackUint2x32(words.x), unpackUint2x32(words.y))); }
#else
#define STORED4 ELEMENT4
#define stored(four) four
#define restored(four) four
#endif

// [k][four rows] and [k][four columns]. The spare one keeps a column of them out of a single bank.
shared STORED4 leftTile[DEPTH][foursAcross + 1];
shared STORED4 rightTile[DEPTH][foursAcross + 1];

// The k and the four of a tile that this thread fetches. Threads line up along the operand's shorter stride.
ivec2 fetchedPlace(int operand, int fetch)
{
    int slot = fetch * GROUP_SIZE + threadInGroup();
    bool alongK = abs(STEPS(operand).y) < abs(STEPS(operand).x);
    return alongK ? ivec2(slot % DEPTH, slot / DEPTH) : ivec2(slot / foursAcross, slot % foursAcross);
}

// Past the end of k both operands are zero, so no Inf meets a zero. Rows and columns past the edge are never stored.
ELEMENT4 fetchFour(int operand, int matrix, int first, int size, int firstK, int endK, ivec2 place)
{
    ELEMENT4 four = ELEMENT4(0);
    int k = firstK + place.x;
    if (k < endK) {
        ivec4 lines = first + place.y / SIDE * 4 * SIDE + place.y % SIDE + SIDE * ivec4(0, 1, 2, 3);
        ivec4 offsets = matrix + min(lines, size - 1) * STEPS(operand).x + k * STEPS(operand).y;
        LOAD(operand, offsets.x, four.x);
        LOAD(operand, offsets.y, four.y);
        LOAD(operand, offsets.z, four.z);
        LOAD(operand, offsets.w, four.w);
    }
    return four;
}

#if SLICES > 1
// Each slice gets the total of one of the four.
ELEMENT sumOverSlices(ELEMENT4 four, int x, int y, int slice)
{
    leftTile[slice * SIDE + y][x] = stored(four);
    barrier();
    four = (restored(leftTile[y][x]) + restored(leftTile[SIDE + y][x])) +
           (restored(leftTile[2 * SIDE + y][x]) + restored(leftTile[3 * SIDE + y][x]));
    barrier();
    return four[slice];
}
#endif

void OWN(run)(int group)
{
    int matrices = ARGUMENT(0);
    int m = ARGUMENT(1);
    int n = ARGUMENT(2);
    int chunkDepth = ARGUMENT(5);

    int tileRows = (m + tileWidth - 1) / tileWidth;
    int tileColumns = (n + tileWidth - 1) / tileWidth;
    int matrix = group / (tileRows * tileColumns);
    int firstRow = group / tileColumns % tileRows * tileWidth;
    int firstColumn = group % tileColumns * tileWidth;
    int firstK = ARGUMENT(3) + matrix / matrices * chunkDepth;
    int endK = min(firstK + chunkDepth, ARGUMENT(4));
    int x = threadInGroup() % SIDE;
    int y = threadInGroup() / SIDE % SIDE;
    int slice = SLICES == 1 ? 0 : threadInGroup() / (SIDE * SIDE);
    Index batch = OUTER_INDEX(matrix % matrices);
    int leftMatrix = OUTER_OFFSET(left, batch);
    int rightMatrix = OUTER_OFFSET(right, batch);

    // [row][four columns]
    ELEMENT4 sums[perThread * FOURS];
    [[unroll]] for (int i = 0; i < perThread * FOURS; ++i)
        sums[i] = ELEMENT4(0);

    // Each round fetches the next round's tiles before it multiplies, which hides the wait for them.
    for (int k = firstK - DEPTH; k < endK; k += DEPTH) {
        ELEMENT4 nextLeft[fetches];
        ELEMENT4 nextRight[fetches];
        [[unroll]] for (int i = 0; i < fetches; ++i) {
            nextLeft[i] = fetchFour(left, leftMatrix, firstRow, m, k + DEPTH, endK, fetchedPlace(left, i));
            nextRight[i] = fetchFour(right, rightMatrix, firstColumn, n, k + DEPTH, endK, fetchedPlace(right, i));
        }
        if (k >= firstK) {
            for (int step = 0; step < DEPTH / SLICES; ++step) {
                int depth = step * SLICES + slice;
                ELEMENT4 rows[FOURS];
                ELEMENT4 columns[FOURS];
                [[unroll]] for (int i = 0; i < FOURS; ++i) {
                    rows[i] = restored(leftTile[depth][y + i * SIDE]);
                    columns[i] = restored(rightTile[depth][x + i * SIDE]);
                }
                [[unroll]] for (int i = 0; i < perThread * FOURS; ++i)
                    sums[i] = MULTIPLY_ADD(ELEMENT4(rows[i / FOURS / 4][i / FOURS % 4]), columns[i % FOURS], sums[i]);
            }
        }
        barrier();
        [[unroll]] for (int i = 0; i < fetches; ++i) {
            leftTile[fetchedPlace(left, i).x][fetchedPlace(left, i).y] = stored(nextLeft[i]);
            rightTile[fetchedPlace(right, i).x][fetchedPlace(right, i).y] = stored(nextRight[i]);
        }
        barrier();
    }

    // The sums move up to one copy of the epilogue. Indexing them here would take them out of their registers.
    [[dont_unroll]] for (int i = 0; i < perThread * FOURS; ++i) {
        ELEMENT4 four = sums[0];
        [[unroll]] for (int next = 1; next < perThread * FOURS; ++next)
            sums[next - 1] = sums[next];
        int row = firstRow + y + SIDE * (i / FOURS);
        int column = firstColumn + x + 4 * SIDE * (i % FOURS);
#if SLICES > 1
        four = ELEMENT4(sumOverSlices(four, x, y, slice));
        column += slice * SIDE;
#endif
        for (int end = row < m ? min(column + 4 / SLICES * SIDE, n) : 0; column < end; column += SIDE) {
            int position = (matrix * m + row) * n + column;
            ELEMENT total = ELEMENT(0);
            if (ARGUMENT(3) > 0)
                LOAD(result, position, total);
            total = canonical(total + four.x);
            four = four.yzwx;
            STORE(result, position, total);
            EPILOGUE(position, total);
        }
    }
}
