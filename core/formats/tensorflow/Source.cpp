#include "core/formats/tensorflow/Source.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Assignments.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/Folder.h"
#include "core/formats/tensorflow/Tensors.h"
#include "core/ops/Convention.h"

namespace backstep::tensorflow {

Value* Source::input(int position) const
{
    if (position < 0 || position >= countOf(inputs))
        fail("it has too few inputs: {}", inputs.size());
    return inputs[position];
}

Values Source::inputsBetween(int first, int end) const
{
    Values values;
    for (int position = first; position < end; ++position)
        values.push_back(input(position));
    return values;
}

Dims Source::knownIntegers(int position, std::string_view what) const
{
    const Tensor known = folder.valueOf(input(position));
    if (!known.defined() || !isInteger(known.dtype()))
        throw Unsupported(fmt::format("with {} that is not constant", what));
    return known.toInts();
}

std::int64_t Source::knownInteger(int position, std::string_view what) const
{
    const Dims values = knownIntegers(position, what);
    if (values.size() != 1)
        throw Unsupported(fmt::format("with {} that is not one number", what));
    return values.front();
}

const AttributeDef& Source::attribute(std::string_view name) const
{
    static const AttributeDef absent;
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? absent : found->second;
}

std::int64_t Source::integer(std::string_view name, std::int64_t otherwise) const
{
    return attribute(name).integers.empty() ? otherwise : attribute(name).integers.front();
}

double Source::real(std::string_view name, double otherwise) const
{
    return attribute(name).reals.empty() ? otherwise : attribute(name).reals.front();
}

std::string Source::text(std::string_view name, std::string_view otherwise) const
{
    return std::string(attribute(name).texts.empty() ? otherwise : attribute(name).texts.front());
}

DType Source::dtype(std::string_view name, DType otherwise) const
{
    return attribute(name).types.empty() ? otherwise : requiredDType(attribute(name).types.front());
}

Value* Source::operator()(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes) const
{
    return builder.add(ours, ours, operands, std::move(attributes));
}

Value* Source::inItsConvention(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes) const
{
    // The conventions agree on integers, and a counter is easier to read without one.
    if (hasConventions(*findOperator(ours)) && isFloat(dtype()))
        attributes[conventionAttribute] = tensorFlowConvention;
    return (*this)(ours, operands, std::move(attributes));
}

Values Source::several(std::string_view ours, ArrayRef<Value*> operands, Attributes attributes, int count) const
{
    const Values results = builder.part(ours).principal(ours, operands, std::move(attributes), count)->outputs();
    for (Value* result : results)
        builder.named(result, ours);
    return results;
}

Value* Source::number(double value, DType type) const
{
    return builder.constant("number", Tensor::full(type, {}, value));
}

Value* Source::cast(Value* value, DType type) const
{
    if (const Tensor* literal = value->literal())
        return literal->dtype() == type ? value : builder.constant("number", literal->converted(type));
    return (*this)("cast", {value}, {{"to", std::string(dtypeName(type))}});
}

Value* Source::conjugate(Value* value) const
{
    return isComplex(dtype(attribute("T").types.empty() ? "Tout" : "T")) ? (*this)("conj", {value}) : value;
}

Value* Source::vector(Value* value) const
{
    const Tensor known = folder.valueOf(value);
    return known.defined() ? indices(known.toInts()) : (*this)("reshape", {cast(value), indices({-1})});
}

Value* Source::join(ArrayRef<Value*> vectors) const
{
    return (*this)("concat", vectors, {{"axis", whole(0)}});
}

Value* Source::shapeOf(Value* tensor, std::int64_t start, std::optional<std::int64_t> end) const
{
    Attributes attributes;
    if (start != 0)
        attributes["start"] = start;
    if (end)
        attributes["end"] = *end;
    return (*this)("shape", {tensor}, attributes);
}

Value* Source::filled(Value* sizes, double value, DType type) const
{
    return (*this)("constant_of_shape", {sizes}, {{"value", Tensor::full(type, {}, value)}});
}

Value* Source::reshape(Value* tensor, Value* sizes) const
{
    return (*this)("reshape", {tensor, sizes}, {{"allowzero", whole(1)}});
}

Value* Source::unsqueeze(Value* tensor, std::int64_t axis) const
{
    return (*this)("unsqueeze", {tensor, indices({axis})});
}

Value* Source::transpose(Value* tensor, Dims order) const
{
    return (*this)("transpose", {tensor}, {{"perm", std::move(order)}});
}

Value* Source::swapAxes(Value* tensor, std::int64_t first, std::int64_t second) const
{
    return first == second ? tensor : (*this)("swap_axes", {tensor}, {{"first", first}, {"second", second}});
}

Value* Source::iota(Value* count) const
{
    return (*this)("range", {index(0), count, index(1)});
}

Value* Source::total(Value* tensor, const Dims& axes) const
{
    return (*this)("reduce_sum", {tensor, axes.empty() ? none() : indices(axes)}, {{"keepdims", whole(0)}});
}

void Table::add(Names theirs, Value* (*lowering)(const Source&))
{
    for (const std::string_view name : theirs)
        m_lowerings[name] = [lowering](const Source& source) { return Values{lowering(source)}; };
}

void Table::add(Names theirs, Values (*lowering)(const Source&))
{
    for (const std::string_view name : theirs)
        m_lowerings[name] = lowering;
}

void Table::rename(Names theirs, std::string_view ours, const Attributes& attributes)
{
    for (const std::string_view name : theirs)
        m_lowerings[name] = [=](const Source& source) {
            return Values{source.inItsConvention(ours, source.inputs, attributes)};
        };
}

const Table& Table::instance()
{
    static const Table table = [] {
        Table all;
        for (const auto add :
             {addAssignments, addChecks, addElementwise, addFusedCells, addImages, addIndexing, addLayers, addLists,
              addMatrices, addReductions, addSegments, addShapes, addSlices, addSpectra})
            add(all);
        return all;
    }();
    return table;
}

const Lowering* Table::find(std::string_view op)
{
    const auto found = instance().m_lowerings.find(op);
    return found == instance().m_lowerings.end() ? nullptr : &found->second;
}

std::vector<std::string> Table::names()
{
    std::vector<std::string> all;
    for (const auto& [name, lowering] : instance().m_lowerings)
        all.emplace_back(name);
    return all;
}

} // namespace backstep::tensorflow
