#include "core/formats/onnx/export/SizedTrace.h"

#include "core/base/Error.h"
#include "core/jit/Host.h"
#include "core/jit/Plan.h"
#include "core/ops/Checks.h"

#include <array>

namespace backstep::onnx {
namespace {

/// The two lie on either side of a power of two, so that an algorithm that halves an axis shows it in its trace.
constexpr auto firstPrimes = std::to_array<std::int64_t>({37, 41, 43, 47, 53, 59});
constexpr auto secondPrimes = std::to_array<std::int64_t>({67, 71, 73, 79, 83, 89});

Tensor withoutElements(DType dtype, Dims sizes)
{
    return {Layout::rowMajor(dtype, std::move(sizes)), nullptr};
}

Tensor sampleOf(const Value& operand, const Forms& forms, bool isElementwise)
{
    const Form& form = forms.of(&operand);
    if (form.isList)
        fail("'{}' is a list, where a tensor is needed", operand.name());
    const DType dtype = form.dtype.value_or(DType::Float32);
    if (isElementwise)
        return withoutElements(dtype, form.rank == 0 ? Dims() : Dims{2});
    if (const Tensor* literal = operand.literal())
        return *literal;
    const std::optional<Dims> sizes = forms.inferred(&operand).sizes();
    if (!sizes)
        fail("it can be exported only where the shape of '{}' does not depend on the data or the trip", operand.name());
    return withoutElements(dtype, *sizes);
}

} // namespace

SizedTrace::SizedTrace(const Node& node, const Forms& forms) : m_node(node), m_host(requestHost(1))
{
    for (const Value* input : node.inputs())
        m_samples.push_back(input->isNone() ? Tensor() : sampleOf(*input, forms, definitionOf(node).isElementwise));
    m_traced = traceWith({});
}

SizedTrace::Traced SizedTrace::traceWith(std::span<const std::int64_t> primes) const
{
    std::vector<Tensor> samples = m_samples;
    for (int group = 0; group < countOf(m_openGroups); ++group) {
        for (const Axis& axis : m_openGroups[group]) {
            Dims sizes = samples[axis.operand].sizes().vec();
            sizes[axis.position] = primes[group];
            samples[axis.operand] = withoutElements(samples[axis.operand].dtype(), std::move(sizes));
        }
    }
    Traced traced{std::make_unique<prim::Trace>(Plan::evaluator(*m_host))};
    for (const Tensor& sample : samples)
        traced.operands.push_back(sample.defined() ? traced.trace->addArgument(sample, true) : prim::Expr());
    // That check is of shapes, which the samples of an elementwise operator do not have.
    Attributes attributes = m_node.attributes();
    attributes.erase(inPlaceAttribute);
    const Operator& definition = definitionOf(m_node);
    const int outputCount = countOf(m_node.outputs());
    const prim::Expr randomKey = prim::integer(*traced.trace, 0);
    try {
        traced.results =
            definition.compute(Call(definition, attributes, *traced.trace, traced.operands, outputCount, randomKey));
    } catch (const MissingData&) {
        fail("it can be exported only where constants decide the shape of its result");
    }
    if (countOf(traced.results) < outputCount)
        fail("it has {} results, but {} are asked for", traced.results.size(), outputCount);
    traced.results.resize(outputCount);
    return traced;
}

void SizedTrace::openAxes()
{
    std::map<std::int64_t, std::vector<Axis>> closedBySize;
    for (int operand = 0; operand < countOf(m_samples); ++operand) {
        const Tensor& sample = m_samples[operand];
        for (int position = 0; sample.defined() && !sample.hasData() && position < sample.rank(); ++position) {
            if (!tryToOpen({{operand, position}}))
                closedBySize[sample.sizes()[position]].push_back({operand, position});
        }
    }
    for (const auto& [size, axes] : closedBySize) {
        if (axes.size() == 1 || tryToOpen(axes))
            continue;
        // A batch may have the size of another axis by chance.
        std::vector<Axis> leading = axes;
        std::erase_if(leading, [](const Axis& axis) { return axis.position > 0; });
        if (leading.size() > 1 && leading.size() < axes.size())
            tryToOpen(leading);
    }
}

bool SizedTrace::tryToOpen(std::vector<Axis> group)
{
    if (m_openGroups.size() == firstPrimes.size())
        return false;
    m_openGroups.push_back(std::move(group));
    try {
        Traced first = traceWith(firstPrimes);
        const Traced second = traceWith(secondPrimes);
        bool isSame = first.trace->size() == second.trace->size() &&
                      std::ranges::equal(first.results, second.results, {}, &prim::Expr::id, &prim::Expr::id);
        for (int id = 0; isSame && id < first.trace->size(); ++id)
            isSame = isSameButForPrimes((*first.trace)[id], (*second.trace)[id]);
        if (isSame)
            m_traced = std::move(first);
        else
            m_openGroups.pop_back();
        return isSame;
    } catch (const Error&) {
        m_openGroups.pop_back();
        return false;
    }
}

bool SizedTrace::isSameButForPrimes(const prim::Instruction& first, const prim::Instruction& second) const
{
    const auto corresponds = [&](std::int64_t size, std::int64_t other) {
        for (int group = 0; group < countOf(m_openGroups); ++group) {
            while (size > 0 && size % firstPrimes.at(group) == 0)
                size = size / firstPrimes.at(group) * secondPrimes.at(group);
        }
        return size == other;
    };
    const auto action = [](const prim::Instruction& x) {
        return std::tie(x.primitive, x.dtype, x.operands, x.axes, x.step, x.combine);
    };
    return action(first) == action(second) && std::ranges::equal(first.sizes, second.sizes, corresponds) &&
           (first.primitive != Primitive::Constant ||
            (first.sizes == second.sizes && sameBits(first.value, second.value)));
}

SizedTrace::Size SizedTrace::meaningOf(std::int64_t size) const
{
    Size meaning{size};
    for (int group = 0; group < countOf(m_openGroups); ++group) {
        for (; meaning.factor > 0 && meaning.factor % firstPrimes.at(group) == 0;
             meaning.factor /= firstPrimes.at(group))
            meaning.axes.push_back(m_openGroups[group].front());
    }
    return meaning;
}

} // namespace backstep::onnx
