#include "tests/ops/NodeProgram.h"

#include "core/ops/Operator.h"

#include <numeric>

namespace backstep::test {

Tensor arrivingGradient(const Tensor& output, double factor)
{
    if (!isFloat(output.dtype()))
        return {};
    if (isComplex(output.dtype()))
        return arrivingGradient(output.asPairs(), factor).asComplex();
    std::vector<double> weights(output.count());
    for (int position = 0; position < countOf(weights); ++position)
        weights[position] = (position * 7 % 11 - 4.5) / 4 * factor;
    return Tensor::fromDoubles(output.dtype(), output.sizes().vec(), weights);
}

Value* weightedTerm(Block& block, Value* output, const Tensor& weights)
{
    if (isComplex(weights.dtype()))
        return weightedTerm(block, block.append("view_as_real", {output})->output(), weights.asPairs());
    return block.append("mul", {output, block.append(op::Constant, {}, {{"value", weights}})->output()})->output();
}

namespace {

std::string inputName(int position)
{
    return "x" + std::to_string(position);
}

Value* addLiteral(Graph& graph, const Tensor& value)
{
    return graph.root()->append(op::Constant, {}, {{"value", value}})->output();
}

Node* addCaseNode(Graph& graph, const OperatorCase& use, bool hasLiterals)
{
    std::vector<Value*> operands;
    for (const Tensor& input : use.inputs) {
        if (!input.defined())
            operands.push_back(graph.none());
        else if (hasLiterals && !isFloat(input.dtype()))
            operands.push_back(addLiteral(graph, input));
        else
            operands.push_back(graph.root()->addInput(inputName(countOf(operands))));
    }
    return graph.root()->append(use.op, operands, use.attributes, countOf(use.outputs));
}

std::shared_ptr<Graph> forwardGraph(const OperatorCase& use, bool hasLiterals)
{
    auto graph = std::make_shared<Graph>();
    for (Value* output : addCaseNode(*graph, use, hasLiterals)->outputs())
        graph->root()->registerOutput(output);
    return graph;
}

std::shared_ptr<Graph> lossGraph(const OperatorCase& use, bool hasLiterals, const Tensors& arriving)
{
    auto graph = std::make_shared<Graph>();
    const Node* node = addCaseNode(*graph, use, hasLiterals);
    std::vector<Value*> terms;
    for (int position = 0; position < countOf(arriving); ++position) {
        if (arriving[position].defined())
            terms.push_back(weightedTerm(*graph->root(), node->output(position), arriving[position]));
    }
    graph->root()->registerOutput(terms.size() == 1 ? terms[0] : graph->root()->append(op::List, terms)->output());
    return graph;
}

} // namespace

NodeProgram::NodeProgram(const OperatorCase& use, const std::shared_ptr<Device>& device, Options options)
    : m_hasLiterals(options.hasLiterals),
      m_forward(forwardGraph(use, m_hasLiterals), device, {.seed = options.seed}, options.precision)
{
    for (const Tensor& output : use.outputs)
        m_arriving.push_back(arrivingGradient(output, use.upstream));
    if (std::ranges::any_of(m_arriving, &Tensor::defined)) {
        m_backward.emplace(lossGraph(use, m_hasLiterals, m_arriving), device, RunOptions{.seed = options.seed},
                           options.precision);
    }
}

NamedTensors NodeProgram::named(const Tensors& inputs) const
{
    NamedTensors given;
    for (int position = 0; position < countOf(inputs); ++position) {
        if (inputs[position].defined() && (!m_hasLiterals || isFloat(inputs[position].dtype())))
            given.push_back({inputName(position), inputs[position]});
    }
    return given;
}

Tensors NodeProgram::run(const Tensors& inputs)
{
    Tensors outputs;
    for (const NamedTensor& output : m_forward.run(named(inputs)))
        outputs.push_back(output.tensor);
    return outputs;
}

double NodeProgram::loss(const Tensors& inputs)
{
    const Tensors outputs = run(inputs);
    double total = 0;
    for (int position = 0; position < countOf(outputs); ++position) {
        if (m_arriving[position].defined()) {
            const std::vector<double> weights = m_arriving[position].asPairs().toDoubles();
            total = std::inner_product(weights.begin(), weights.end(), outputs[position].asPairs().toDoubles().begin(),
                                       total);
        }
    }
    return total;
}

Tensors NodeProgram::differentiate(const Tensors& inputs)
{
    Tensors gradients(inputs.size());
    if (!m_backward)
        return gradients;
    const NamedTensors found = m_backward->differentiate(named(inputs)).gradients;
    for (int position = 0; position < countOf(inputs); ++position) {
        if (const Tensor* gradient = findTensor(found, inputName(position)))
            gradients[position] = *gradient;
    }
    return gradients;
}

} // namespace backstep::test
