#include "core/formats/onnx/Source.h"
#include "core/ir/Frames.h"
#include "core/ops/Operator.h"

// An optional tensor is a list of at most one, so that branches and loops hand it on as they do any list.
namespace backstep::onnx {
namespace {

/// Whether the list `value` began as an Optional. The operators also take a tensor or a sequence, which is always
/// there.
bool beganAsOptional(const Value* value)
{
    if (!isList(value))
        return false;
    const std::vector<Value*> passed = valuesPassedTo(*value);
    return passed.empty() ? value->node()->provenance().sourceOp == "Optional" : beganAsOptional(passed.front());
}

} // namespace

Values lowerOptional(Source& source)
{
    const Builder& build = source.builder;
    Value* given = source.optionalInput(0);
    if (source.op == "Optional") {
        source.attributes.erase("type");
        if (isList(given))
            fail("an optional sequence is not supported");
        return build.principal(op::List, {given})->outputs();
    }
    const bool isOptional = beganAsOptional(given);
    if (source.op == "OptionalGetElement")
        return {isOptional ? build.principal(op::ListAt, {given, build.integer("only", 0)})->output()
                           : source.input(0)};
    if (!isOptional)
        return build.principal(op::Constant, {}, {{"value", Tensor::scalar(!given->isNone())}})->outputs();
    return build.principal("cast", {build.add("count", op::ListLength, {given})}, {{"to", "bool"}})->outputs();
}

} // namespace backstep::onnx
