#include "core/formats/jax/Source.h"

#include "core/ops/Convention.h"

#include <limits>

namespace backstep::jax {
namespace {

/// Settings within this can be added and multiplied in pairs without overflow.
std::int64_t boundedSetting(const recorded::Json& json)
{
    const std::int64_t number = recorded::integerOf(json);
    if (number < std::numeric_limits<std::int32_t>::min() || number > std::numeric_limits<std::int32_t>::max())
        throw Unsupported(fmt::format("the setting {} is too large", number));
    return number;
}

} // namespace

Source::Source(Lowering& lowering, const Equation& equation)
    : m_lowering(lowering), m_equation(equation), m_provenance(lowering.provenanceOf(equation))
{
}

Values Source::broadcastingInputs() const
{
    Values narrow;
    Dims reached;
    for (const int operand : m_equation.operands) {
        const Lowering::Unbroadcast source = m_lowering.unbroadcast(operand);
        narrow.push_back(source.value);
        reached = broadcastSizes(reached, source.sizes);
    }
    return reached == resultType().sizes ? narrow : inputs();
}

const Layout& Source::type(int position) const
{
    return m_lowering.program().header.layoutOf(m_equation.operands.at(position));
}

const Layout& Source::resultType(int position) const
{
    return m_lowering.program().header.layoutOf(m_equation.results.at(position));
}

std::int64_t Source::integer(const char* name) const
{
    if (setting(name).is_null())
        fail("it lacks the setting '{}'", name);
    return boundedSetting(setting(name));
}

Dims Source::integersOf(const recorded::Json& list)
{
    Dims values;
    std::ranges::transform(recorded::itemsOf(list), std::back_inserter(values), boundedSetting);
    return values;
}

Dims Source::column(const char* name, int entry) const
{
    Dims values;
    for (const recorded::Json& item : recorded::itemsOf(setting(name)))
        values.push_back(boundedSetting(item.at(entry)));
    return values;
}

Node* Source::node(std::string_view op, const Values& operands, Attributes attributes, int outputCount) const
{
    return m_lowering.append(m_lowering.block(), m_provenance, op, operands, std::move(attributes), outputCount);
}

Value* Source::operator()(std::string_view op, const Values& operands, Attributes attributes) const
{
    return node(op, operands, std::move(attributes), 1)->output();
}

Value* Source::inItsConvention(std::string_view op, const Values& operands, Attributes attributes) const
{
    const Operator* definition = findOperator(op);
    if (definition && hasConventions(*definition) && isRealFloat(type().dtype) && isFloat(resultType().dtype))
        attributes[conventionAttribute] = jaxConvention;
    return (*this)(op, operands, std::move(attributes));
}

Value* Source::constant(Tensor tensor) const
{
    return (*this)(op::Constant, {}, {{"value", std::move(tensor)}});
}

Value* Source::list(const Dims& values) const
{
    return constant(Tensor::fromInts(DType::Int64, {countOf(values)}, values));
}

Value* Source::expand(Value* x, const Dims& sizes) const
{
    return sizes.empty() ? x : (*this)("expand", {x, list(sizes)});
}

Values Source::zeroResults() const
{
    Values zeros;
    for (int position = 0; position < countOf(m_equation.results); ++position)
        zeros.push_back(expand(number(0, resultType(position).dtype), resultType(position).sizes));
    return zeros;
}

Value* Source::cast(Value* x, DType from, DType to) const
{
    if (from == to)
        return x;
    if (const Tensor* literal = x->literal(); literal && literal->rank() == 0)
        return constant(literal->converted(to));
    return (*this)("cast", {x}, {{"to", std::string(dtypeName(to))}});
}

Value* Source::transpose(Value* x, const Dims& order) const
{
    return std::ranges::is_sorted(order) ? x : (*this)("transpose", {x}, {{"perm", order}});
}

Value* Source::reshape(Value* x, const Dims& from, const Dims& to) const
{
    if (from == to)
        return x;
    return (*this)("reshape", {x, list(to)}, elementCount(to) == 0 ? Attributes{{"allowzero", 1}} : Attributes());
}

Value* Source::flip(Value* x, const Dims& axes) const
{
    if (axes.empty())
        return x;
    Value* back = list(Dims(axes.size(), -1));
    return (*this)("slice",
                   {x, back, list(Dims(axes.size(), std::numeric_limits<std::int64_t>::min())), list(axes), back});
}

Value* Source::pad(Value* x, Dims& sizes, Value* fill, const Dims& low, const Dims& high, const Dims& gaps) const
{
    for (int axis = 0; axis < countOf(sizes); ++axis) {
        if (gaps.at(axis) == 0 || sizes[axis] < 2)
            continue;
        sizes[axis] = elementCount({sizes[axis] - 1, gaps[axis] + 1}) + 1;
        x = (*this)("set_slice", {expand(fill, sizes), x, whole(0), whole(sizes[axis]), whole(gaps[axis] + 1)},
                    {{"axis", axis}});
    }
    Dims widths = low;
    widths.insert(widths.end(), high.begin(), high.end());
    for (int axis = 0; axis < countOf(sizes); ++axis)
        sizes[axis] += low.at(axis) + high.at(axis);
    return std::ranges::count(widths, 0) == countOf(widths) ? x : (*this)("pad", {x, list(widths), fill});
}

Dims picked(const Dims& values, const Dims& order)
{
    Dims result;
    for (const std::int64_t position : order)
        result.push_back(values.at(position));
    return result;
}

Dims otherAxes(int rank, const Dims& listed)
{
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
        if (std::ranges::count(listed, axis) == 0)
            axes.push_back(axis);
    }
    return axes;
}

Dims inversePermutation(const Dims& order)
{
    Dims inverse(order.size());
    for (int position = 0; position < countOf(order); ++position)
        inverse.at(order[position]) = position;
    return inverse;
}

} // namespace backstep::jax
