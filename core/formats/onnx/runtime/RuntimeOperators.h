#pragma once

#include "core/formats/onnx/Source.h"

/// ONNX Runtime's own operators, which its optimiser and its quantisers write. Each becomes a few of ours.
namespace backstep::onnx {

/// Null for any other operator.
Lowering runtimeLowering(std::string_view op);

struct NamedLowering {
    /// Without the domain com.microsoft.
    std::string_view op;
    Lowering lower;
};

std::vector<NamedLowering> fusedLayerLowerings();
std::vector<NamedLowering> transformerLowerings();
std::vector<NamedLowering> quantizedLowerings();

/// The first result of ONNX's own operator `op` on `inputs`. It takes what is left of the source's attributes, and
/// stands for the source.
Value* lowerAs(Source& source, std::string_view op, Values inputs);
/// `x` itself if `term` is left out.
Value* plusOptional(const Builder& build, std::string_view role, Value* x, Value* term);
Value* transposed(const Builder& build, std::string_view role, Value* x, Dims order);
/// Fails unless the integer attribute is 0 or absent.
void refuseIfSet(Source& source, std::string_view attribute);
/// Fails unless that input is left out.
void refuseInput(const Source& source, int position, std::string_view name);
/// The product of quantized matrices, as floats. A zero point may be left out.
Value* scaledIntegerProduct(const Builder& build, const Values& operandsAndZeroPoints, Value* leftScale,
                            Value* rightScale);

} // namespace backstep::onnx
