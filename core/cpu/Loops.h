#pragma once

#include "core/primitives/Primitive.h"
#include "core/tensor/DType.h"

namespace backstep::cpu {

/// One elementwise primitive over packed elements. The result may be the memory of an operand.
using Loop = void (*)(void* result, const void* first, const void* second, const void* third, std::int64_t count);

/// `operand` is the type of the primitive's last operand. Null if it does not take that type.
Loop plainLoop(Primitive primitive, DType operand, DType result);

/// A vector loop may read and write up to the next multiple of this many elements. Having no code for
/// tails is what keeps an element's bits independent of where it lies.
constexpr std::int64_t vectorPadding = 16;

/// Null where the plain loop is all there is on this processor.
Loop vectorLoop(Primitive primitive, DType operand);

/// Not finite in `squares` if an element is not, and then the range means nothing.
struct Moments {
    double squares = 0;
    double min = 0;
    double max = 0;
};

/// Of one element or more. Needs no padding.
Moments momentsOf(const float* data, std::int64_t count);
Moments momentsOf(const double* data, std::int64_t count);

/// Sums of float32 are kept in double. These need no padding.
double sumOf(const float* values, std::int64_t count);
void addEach(double* sums, const float* values, std::int64_t count);
/// These pass a NaN on, and need no padding either.
float maximumOf(const float* values, std::int64_t count);
void raiseEach(float* maxima, const float* values, std::int64_t count);

/// "AVX2"
const char* vectorInstructions();

} // namespace backstep::cpu
