// A kernel's run-time data, as Pass.cpp packs it. The kernel declares `Arguments`, of eight ints at most.
// Axes come in fours, the fastest first, and are padded with size 1.

// The outer space holds independent items of work, and the inner one what each of them runs over.
struct Operand {
    uint64_t address;
    ivec2 steps; // Strides that the kernel applies itself.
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
    Space outerSpace;
    Space innerSpace;
    // Constants are data, or the driver would fold x * 0 and hide a NaN.
    uvec4 constants[CONSTANTS];
    Arguments arguments;
};

layout(buffer_reference, buffer_reference_align = 8) buffer FaultRecord {
    uint kind;
    int axis;
    int64_t index;
    int64_t size;
};

layout(push_constant) uniform Dispatch {
    FaultRecord fault;
    uint firstGroup;
};

int groupNumber() { return int(firstGroup + gl_WorkGroupID.x); }
int threadInGroup() { return int(gl_LocalInvocationID.x); }
int threadNumber() { return groupNumber() * GROUP_SIZE + threadInGroup(); }

struct Index {
    ivec4 at[QUADS];
};

Index unravel(Space space, int position)
{
    Index index;
    uint rest = uint(position);
    [[unroll]] for (int quad = 0; quad < QUADS; ++quad) {
        [[unroll]] for (int axis = 0; axis < 4; ++axis) {
            uint high, low;
            umulExtended(rest, space.multipliers[quad][axis], high, low);
            uint quotient = (high + rest) >> space.shifts[quad][axis];
            index.at[quad][axis] = int(rest - quotient * space.sizes[quad][axis]);
            rest = quotient;
        }
    }
    return index;
}

int offsetOf(ivec4 strides[QUADS], Index index)
{
    ivec4 parts = ivec4(0);
    [[unroll]] for (int quad = 0; quad < QUADS; ++quad)
        parts += strides[quad] * index.at[quad];
    return parts.x + parts.y + parts.z + parts.w;
}

#define OUTER_OFFSET(operand, index) offsetOf(operands[operand].outerStrides, index)
#define INNER_OFFSET(operand, index) offsetOf(operands[operand].innerStrides, index)

#define ELEMENT_ACCESS(Pointer, Type, Stored, size, fromStored, toStored)                     \
    layout(buffer_reference, buffer_reference_align = size) buffer Pointer { Stored value; }; \
    void load(int operand, int offset, out Type value)                                        \
    {                                                                                         \
        value = fromStored(Pointer(operands[operand].address + int64_t(offset) * size).value);\
    }                                                                                         \
    void store(int operand, int offset, Type value)                                           \
    {                                                                                         \
        Pointer(operands[operand].address + int64_t(offset) * size).value = toStored(value);  \
    }

ELEMENT_ACCESS(BoolPointer, bool, uint8_t, 1, bool, uint8_t)
ELEMENT_ACCESS(Int32Pointer, int, int, 4, int, int)
ELEMENT_ACCESS(Int64Pointer, int64_t, int64_t, 8, int64_t, int64_t)
ELEMENT_ACCESS(Float32Pointer, float, float, 4, float, float)
#if FLOAT64
ELEMENT_ACCESS(Float64Pointer, double, double, 8, double, double)
#endif

void loadConstant(int slot, out bool value) { value = constants[slot].x != 0; }
void loadConstant(int slot, out int value) { value = int(constants[slot].x); }
void loadConstant(int slot, out int64_t value) { value = packInt2x32(ivec2(constants[slot].xy)); }
void loadConstant(int slot, out float value) { value = uintBitsToFloat(constants[slot].x); }
#if FLOAT64
void loadConstant(int slot, out double value) { value = packDouble2x32(constants[slot].xy); }
#endif

#include "faults.glsl"
