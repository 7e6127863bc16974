// What every shader starts with. The generated source defines the macros that select a variant.
// No shader says `precise`: compileShader marks all float arithmetic so, wherever it stands.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#if SHUFFLE
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

layout(local_size_x = GROUP_SIZE) in;

// SignedZeroInfNanPreserve
spirv_execution_mode(capabilities = [4466], 4461, 32);
#if FLOAT64
spirv_execution_mode(capabilities = [4466], 4461, 64);
#endif
#if PRESERVES_DENORMALS
spirv_execution_mode(capabilities = [4464], 4459, 32);
#endif
#if ROUNDS_TO_EVEN
spirv_execution_mode(capabilities = [4467], 4462, 32);
#endif

#include "integer.glsl"

#define REAL float
#define BITS uint
#define INTEGER int
#define TO_BITS floatBitsToUint
#define FROM_BITS uintBitsToFloat
#define FRACTION_BITS 23
#define BIAS 127
#include "real.glsl"
#include "halves.glsl"
#include "exponential.glsl"
#include "power.glsl"
#include "trigonometric.glsl"

#if FLOAT64
#define REAL double
#define BITS uint64_t
#define INTEGER int64_t
#define TO_BITS doubleBitsToUint64
#define FROM_BITS uint64BitsToDouble
#define FRACTION_BITS 52
#define BIAS 1023
#include "real.glsl"
#endif

#include "parameters.glsl"
#include "faults.glsl"
#include "workgroup.glsl"
