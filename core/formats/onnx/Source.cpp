#include "core/formats/onnx/Source.h"

namespace backstep::onnx {

Value* Source::optionalInput(int position) const
{
    return position < countOf(inputs) ? inputs[position] : builder.none();
}

Value* Source::input(int position) const
{
    Value* value = optionalInput(position);
    if (value->isNone())
        fail("input {} is left out, and is required", position);
    return value;
}

void Source::setInput(int position, Value* value)
{
    inputs.resize(std::max(countOf(inputs), position + 1), builder.none());
    inputs[position] = value;
}

std::int64_t Source::takeInteger(std::string_view name, std::int64_t otherwise)
{
    return take<std::int64_t>(name).value_or(otherwise);
}

std::shared_ptr<const GraphDef> Source::takeGraph(std::string_view name)
{
    auto graph = take<std::shared_ptr<const GraphDef>>(name);
    if (!graph)
        fail("the attribute '{}' is missing", name);
    return *graph;
}

} // namespace backstep::onnx
