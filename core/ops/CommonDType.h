#pragma once

#include "core/tensor/DType.h"

namespace backstep {

/// What PyTorch computes a tensor of each dtype in: of the higher kind, and within a kind the narrowest that holds
/// both.
inline DType commonDType(DType left, DType right)
{
    if (isComplex(left) || isComplex(right))
        return complexTypeOf(commonDType(realTypeOf(left), realTypeOf(right)));
    if (left == right || right == DType::Bool || (isFloat(left) && !isFloat(right)))
        return left;
    if (left == DType::Bool || (isFloat(right) && !isFloat(left)))
        return right;
    if (isHalf(left) && isHalf(right))
        return DType::Float32;
    const bool isLeftWider = std::pair(traitsOf(left).packedSize, isUnsigned(left)) >
                             std::pair(traitsOf(right).packedSize, isUnsigned(right));
    const DType wider = isLeftWider ? left : right;
    if (!isUnsigned(wider) || isUnsigned(isLeftWider ? right : left))
        return wider;
    return wider == DType::UInt8 ? DType::Int16 : heldAs(wider);
}

inline std::optional<DType> commonDType(std::optional<DType> left, std::optional<DType> right)
{
    if (!left || !right)
        return left ? left : right;
    return commonDType(*left, *right);
}

} // namespace backstep
