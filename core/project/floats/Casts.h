#pragma once

#include "core/ir/Graph.h"

/// What a program meant by a cast from float32 to float32, which is all that is left of `x.float()` and of
/// `x.to(y.dtype)` once it has been recorded in float32.
namespace backstep {

/// What the line of source says about the type that a cast goes to.
enum class CastWording : std::uint8_t {
    /// There is no line, or it has several casts.
    Unclear,
    /// `x.float()`, `x.to(torch.float32)`
    NamesType,
    /// `x.to(y.dtype)`, `x.to(input_dtype)`, `x.type_as(y)`
    CopiesType,
    /// `x.to(device)`
    MovesOnly,
};

CastWording wordingOf(const Node& cast);

/// Whether its line of source calls a factory with no dtype or with a named one, as in `torch.zeros(n)`. Such a tensor
/// does not follow the model's type.
bool isFactoryOfFixedType(const Node& node);

/// In float32, `x.float()` is `x` itself, so PyTorch records every later use of `x` as a use of the cast.
/// These are the uses that meant `x`: as a type to copy, outside the cast's module, or after the result was cast back.
std::vector<Use> usesMeantForOperand(const Node& upcast);

} // namespace backstep
