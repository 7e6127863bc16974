// A shader's run-time data, as Pass.cpp packs it, and how its stages reach their share. A shader may hold a file
// several times, so a stage writes its global names as OWN(name).
// Axes come in fours, the fastest first, and are padded with size 1.

// The outer space holds independent items of work, and the inner one what each of them runs over.
struct Operand {
    uint64_t address;
    int64_t tripBytes;
    int64_t tripMask;
    ivec2 steps; // Strides that the stage applies itself.
    ivec4 outerStrides[QUADS];
    ivec4 innerStrides[QUADS];
};

struct Space {
    uvec4 sizes[QUADS];
    uvec4 multipliers[QUADS];
    uvec4 shifts[QUADS];
};

layout(std140, binding = 0) uniform Parameters {
    Operand operands[OPERANDS];
    Space spaces[2 * STAGES];
    ivec4 arguments[2 * STAGES]; // Seven for each stage, and how many groups it has.
    // Constants are data, or the driver would fold x * 0 and hide a NaN.
    uvec4 constants[CONSTANTS];
};

layout(buffer_reference, buffer_reference_align = 8) buffer FaultRecord {
    uint kind;
    int axis;
    int64_t index;
    int64_t size;
};

layout(push_constant) uniform Dispatch {
    FaultRecord fault;
    uint64_t previousCondition;
    uint64_t firstCondition;
    int64_t conditionStride;
    uint firstGroup;
    int trips;
};

// Within the dispatch.
int trip = 0;

#define ARGUMENT(number) arguments[2 * STAGE + (number) / 4][(number) % 4]
#define GROUPS_OF(stage) arguments[2 * (stage) + 1].w
#define STEPS(operand) operands[FIRST_OPERAND + (operand)].steps
#define OUTER_INDEX(position) unravel(2 * STAGE, OUTER_RANK, position)
#define INNER_INDEX(position) unravel(2 * STAGE + 1, INNER_RANK, position)
#define OUTER_OFFSET(operand, index) offsetOf(operands[FIRST_OPERAND + (operand)].outerStrides, index)
#define INNER_OFFSET(operand, index) offsetOf(operands[FIRST_OPERAND + (operand)].innerStrides, index)
#define LOAD(operand, offset, value) load(FIRST_OPERAND + (operand), offset, value)
#define STORE(operand, offset, value) store(FIRST_OPERAND + (operand), offset, value)
#define LOAD_CONSTANT(number, value) loadConstant(FIRST_CONSTANT + (number), value)

struct Index {
    ivec4 at[QUADS];
};

// Takes the index on one axis out of `rest`.
int peel(int space, int rank, int quad, int axis, inout uint rest)
{
    uint whole = rest;
    if (4 * quad + axis + 1 >= rank) {
        rest = 0;
        return int(whole);
    }
    uint high, low;
    umulExtended(whole, spaces[space].multipliers[quad][axis], high, low);
    rest = (high + whole) >> spaces[space].shifts[quad][axis];
    return int(whole - rest * spaces[space].sizes[quad][axis]);
}

// These two have no loops, which would count against a thread's budget.
Index unravel(int space, int rank, int position)
{
    Index index;
    uint rest = uint(position);
#define PEEL_QUAD(quad)                                                                         \
    index.at[quad] = ivec4(peel(space, rank, quad, 0, rest), peel(space, rank, quad, 1, rest),  \
                           peel(space, rank, quad, 2, rest), peel(space, rank, quad, 3, rest))
    FOR_EACH_QUAD(PEEL_QUAD)
    return index;
}

int offsetOf(ivec4 strides[QUADS], Index index)
{
    ivec4 parts = ivec4(0);
#define ADD_QUAD(quad) parts += strides[quad] * index.at[quad]
    FOR_EACH_QUAD(ADD_QUAD)
    return parts.x + parts.y + parts.z + parts.w;
}

uint64_t addressOf(int operand, int offset, int size)
{
    uint64_t address = operands[operand].address;
#if LOOPS
    address += operands[operand].tripBytes * (trip & int(operands[operand].tripMask));
#endif
    return address + int64_t(offset) * size;
}

#define ELEMENT_ACCESS(Pointer, Type, Stored, size)                                                       \
    layout(buffer_reference, buffer_reference_align = size) buffer Pointer { Stored value; };             \
    layout(buffer_reference, buffer_reference_align = size) coherent buffer Coherent##Pointer { Stored value; }; \
    void load(int operand, int offset, out Type value)                                                    \
    {                                                                                                     \
        uint64_t address = addressOf(operand, offset, size);                                              \
        if (IS_COHERENT(operand))                                                                         \
            value = Type(Coherent##Pointer(address).value);                                               \
        else                                                                                              \
            value = Type(Pointer(address).value);                                                         \
    }                                                                                                     \
    void store(int operand, int offset, Type value)                                                       \
    {                                                                                                     \
        uint64_t address = addressOf(operand, offset, size);                                              \
        if (IS_COHERENT(operand))                                                                         \
            Coherent##Pointer(address).value = Stored(value);                                             \
        else                                                                                              \
            Pointer(address).value = Stored(value);                                                       \
    }

ELEMENT_ACCESS(BoolPointer, bool, uint8_t, 1)
ELEMENT_ACCESS(Int32Pointer, int, int, 4)
ELEMENT_ACCESS(Int64Pointer, int64_t, int64_t, 8)
ELEMENT_ACCESS(Float32Pointer, float, float, 4)
#if FLOAT64
ELEMENT_ACCESS(Float64Pointer, double, double, 8)
#endif

void loadConstant(int slot, out bool value) { value = constants[slot].x != 0; }
void loadConstant(int slot, out int value) { value = int(constants[slot].x); }
void loadConstant(int slot, out int64_t value) { value = packInt2x32(ivec2(constants[slot].xy)); }
void loadConstant(int slot, out float value) { value = uintBitsToFloat(constants[slot].x); }
#if FLOAT64
void loadConstant(int slot, out double value) { value = packDouble2x32(constants[slot].xy); }
#endif
