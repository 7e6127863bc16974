#include "core/formats/onnx/runtime/RuntimeOperators.h"

#include <utility>

namespace backstep::onnx {

Lowering runtimeLowering(std::string_view op)
{
    static const auto lowerings = [] {
        std::map<std::string, Lowering, std::less<>> all;
        for (const auto& group : {fusedLayerLowerings(), transformerLowerings(), quantizedLowerings()}) {
            for (const NamedLowering& entry : group)
                all["com.microsoft." + std::string(entry.op)] = entry.lower;
        }
        // It writes this one into ONNX's own domain.
        all["SimplifiedLayerNormalization"] = [](Source& source) {
            return Values{lowerAs(source, "RMSNormalization", source.inputs)};
        };
        return all;
    }();
    const auto found = lowerings.find(op);
    return found == lowerings.end() ? nullptr : found->second;
}

Value* lowerAs(Source& source, std::string_view op, Values inputs)
{
    Source plain = source;
    plain.op = op;
    plain.inputs = std::move(inputs);
    plain.outputs = {"y"};
    Value* result = lowerPlain(plain).front();
    source.attributes = plain.attributes;
    return result;
}

Value* plusOptional(const Builder& build, std::string_view role, Value* x, Value* term)
{
    return term->isNone() ? x : build.add(role, "add", {x, term});
}

Value* transposed(const Builder& build, std::string_view role, Value* x, Dims order)
{
    return build.add(role, "transpose", {x}, {{"perm", std::move(order)}});
}

void refuseIfSet(Source& source, std::string_view attribute)
{
    if (source.takeInteger(attribute, 0) != 0)
        fail("the attribute '{}' is not supported", attribute);
}

void refuseInput(const Source& source, int position, std::string_view name)
{
    if (!source.optionalInput(position)->isNone())
        fail("the input '{}' is not supported", name);
}

Value* scaledIntegerProduct(const Builder& build, const Values& operandsAndZeroPoints, Value* leftScale,
                            Value* rightScale)
{
    Value* sums = build.add("sums", "matmul_integer", operandsAndZeroPoints);
    Value* scale = build.add("scale", "mul", {leftScale, rightScale});
    return build.add("product", "mul", {build.add("float_sums", "cast_like", {sums, scale}), scale});
}

} // namespace backstep::onnx
