#include "core/formats/onnx/export/Forms.h"

#include "core/base/Error.h"
#include "core/formats/onnx/export/Decisions.h"
#include "core/formats/onnx/export/Ranks.h"
#include "core/formats/onnx/export/Signatures.h"
#include "core/formats/onnx/export/SizedTrace.h"
#include "core/ops/BeyondOnnx.h"

namespace backstep::onnx {
namespace {

/// As the operators promote: a scalar gives way to a tensor, and otherwise the wider wins.
const Form& leaderOf(const Form& left, const Form& right)
{
    if (!left.dtype || !right.dtype)
        return left.dtype ? left : right;
    const auto precedence = [](const Form& form) {
        return std::tuple(isFloat(*form.dtype), form.rank != 0, traitsOf(*form.dtype).packedSize, *form.dtype);
    };
    return precedence(right) > precedence(left) ? right : left;
}

std::optional<DType> dtypeInAttributes(const Node& node)
{
    for (const auto& [name, attribute] : node.attributes()) {
        if (const auto* tensor = std::get_if<Tensor>(&attribute))
            return tensor->dtype();
        if (const auto* text = std::get_if<std::string>(&attribute); text && namesDType(name))
            return parseDType(*text);
    }
    return std::nullopt;
}

std::optional<DType> dtypeOfResult(const Node& node, Signature::Output kind, std::optional<DType> working)
{
    switch (kind) {
    case Signature::Output::Bool: return DType::Bool;
    case Signature::Output::Int64: return DType::Int64;
    case Signature::Output::Int32: return DType::Int32;
    case Signature::Output::UInt8: return DType::UInt8;
    case Signature::Output::Working: return working;
    default: break;
    }
    if (const auto stated = dtypeInAttributes(node))
        return stated;
    if (node.op() == "multinomial")
        return DType::Int32;
    return kind == Signature::Output::Quantized && working == DType::Float32 ? DType::UInt8 : working;
}

} // namespace

Form Form::of(const Type& type)
{
    return {type.dtype, type.shape ? std::optional(countOf(*type.shape)) : std::nullopt, type.kind == Type::Kind::List};
}

Forms::Forms(const Graph& graph, std::vector<Type> inferred)
    : m_graph(graph), m_inferred(std::move(inferred)), m_forms(graph.valueIdLimit())
{
    for (const Value* input : graph.root()->inputs())
        assign(input, Form::of(m_inferred[input->id()]));
    settle();
    // What is left is a list that stays empty, for which any dtype will do.
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::List && !of(node.output()).dtype) {
            handBack(node.output(), {DType::Float32});
            settle();
        }
    });
}

void Forms::settle()
{
    // A body may swap two values of different dtypes for ever. The casts at its end then make do.
    constexpr int passLimit = 64;
    m_hasChanged = true;
    for (int pass = 0; pass < passLimit && std::exchange(m_hasChanged, false); ++pass)
        visit(*m_graph.root());
}

void Forms::assign(const Value* value, Form form)
{
    Form& known = m_forms[value->id()];
    if (const auto rank = Form::of(m_inferred[value->id()]).rank)
        form.rank = rank;
    if (!form.dtype)
        form.dtype = known.dtype;
    m_hasChanged = m_hasChanged || form != known;
    known = form;
}

void Forms::handBack(const Value* list, const Form& later)
{
    if (of(list).isList && !of(list).dtype)
        assign(list, {later.dtype, std::nullopt, true});
}

void Forms::visit(const Block& block)
{
    for (const Node* node : block.nodes()) {
        if (node->op() == op::While)
            visitLoop(*node);
        else if (node->op() == op::If)
            visitBranches(*node);
        else if (node->op() == op::Call)
            visitCall(*node);
        else if (signatureOf(node->op()))
            visitTensors(*node);
        else if (definitionOf(*node).compute)
            visitTraced(*node);
        else
            visitList(*node);
    }
}

void Forms::visitLoop(const Node& node)
{
    const Block& predicate = *node.blocks()[0];
    const Block& body = *node.blocks()[1];
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        const Form& first = of(node.input(position));
        const Form& next = of(body.outputs()[position]);
        if (first.rank && next.rank && first.rank != next.rank)
            m_unsteady.insert(node.output(position));
        Form carried{next.dtype ? next.dtype : first.dtype, first.rank, first.isList};
        if (m_unsteady.contains(node.output(position)))
            carried.rank.reset();
        else if (first.isList && !first.rank)
            carried.rank = next.rank;
        for (const Value* value : {predicate.inputs()[position], body.inputs()[position], node.output(position)})
            assign(value, carried);
        handBack(node.input(position), of(node.output(position)));
        handBack(body.outputs()[position], of(node.output(position)));
    }
    visit(predicate);
    visit(body);
}

void Forms::visitBranches(const Node& node)
{
    const Block* settled = settledBranch(node, *this);
    for (const Block* branch : node.blocks())
        visit(*branch);
    for (int position = 0; position < countOf(node.outputs()); ++position) {
        const Value* first = (settled ? settled : node.blocks()[0])->outputs()[position];
        const Value* second = (settled ? settled : node.blocks()[1])->outputs()[position];
        Form both = leaderOf(of(first), of(second));
        if (of(first).rank != of(second).rank)
            both.rank.reset();
        assign(node.output(position), both);
        handBack(first, of(node.output(position)));
        handBack(second, of(node.output(position)));
    }
}

void Forms::visitCall(const Node& node)
{
    const Block& body = *node.blocks()[0];
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        assign(body.inputs()[position], of(node.input(position)));
        handBack(node.input(position), of(body.inputs()[position]));
    }
    visit(body);
    for (int position = 0; position < countOf(node.outputs()); ++position) {
        assign(node.output(position), of(body.outputs()[position]));
        handBack(body.outputs()[position], of(node.output(position)));
    }
}

void Forms::visitList(const Node& node)
{
    if (node.op() == op::ListLength) {
        assign(node.output(), {DType::Int64, 0});
        return;
    }
    Form elements;
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        const bool isElement = position == 1 && (node.op() == op::ListInsert || node.op() == op::ListConcat);
        if ((position == 0 || isElement || node.op() == op::List) && !node.input(position)->isNone())
            elements.dtype = leaderOf(elements, {of(node.input(position)).dtype}).dtype;
    }
    elements.rank = resultRank(node, *this);
    elements.isList = node.op() != op::ListAt && node.op() != op::ListConcat;
    assign(node.output(), elements);
    if (!node.inputs().empty())
        handBack(node.input(0), of(node.output()));
}

std::optional<DType> Forms::promotedDType(const Node& node) const
{
    const Dims& pythonNumbers = std::get<Dims>(node.attributes().find(promoteAttribute)->second);
    std::vector<PromotedOperand> operands;
    for (const int position : promotedPositions(definitionOf(node), countOf(node.inputs()))) {
        if (node.input(position)->isNone())
            continue;
        const Form& input = of(node.input(position));
        if (!input.dtype)
            return std::nullopt;
        operands.push_back({*input.dtype, input.rank != 0, std::ranges::count(pythonNumbers, position) > 0});
    }
    return backstep::promotedDType(definitionOf(node).promotion, operands);
}

std::optional<DType> Forms::workingDType(const Node& node) const
{
    const Signature& signature = *signatureOf(node.op());
    if (node.attributes().contains(promoteAttribute))
        return promotedDType(node);
    Form leader;
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        const bool isScalar = signature.inputAt(position) == Signature::Input::ScalarData;
        if ((!isScalar && signature.inputAt(position) != Signature::Input::Data) || node.input(position)->isNone())
            continue;
        const Form& input = of(node.input(position));
        if (!input.dtype)
            return std::nullopt;
        leader = leaderOf(leader, isScalar ? Form{input.dtype, 0} : input);
    }
    return leader.dtype.value_or(DType::Float32);
}

void Forms::visitTensors(const Node& node)
{
    const Signature& signature = *signatureOf(node.op());
    for (const Value* output : node.outputs()) {
        const std::optional<DType> dtype =
            dtypeOfResult(node, signature.outputAt(output->position()), workingDType(node));
        assign(output, {dtype, resultRank(node, *this)});
    }
}

void Forms::visitTraced(const Node& node)
{
    if (std::ranges::any_of(node.inputs(), [&](const Value* x) { return !x->isNone() && !of(x).dtype; }))
        return;
    try {
        const SizedTrace traced(node, *this);
        for (const Value* output : node.outputs()) {
            const prim::Expr result = traced.results()[output->position()];
            assign(output,
                   {result.dtype(), definitionOf(node).isElementwise ? resultRank(node, *this) : result.rank()});
        }
    } catch (const Error&) {
        return; // A later pass may know more. If not, writing the node reports it.
    }
}

} // namespace backstep::onnx
