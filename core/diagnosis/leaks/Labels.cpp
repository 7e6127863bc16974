#include "core/diagnosis/leaks/Labels.h"

#include "core/diagnosis/leaks/ForwardWalk.h"
#include "core/diagnosis/search/Trail.h"
#include "core/primitives/Reads.h"

#include <utility>

namespace backstep {
namespace {

using prim::Expr;

Expr exceptWhere(Expr isKeptOut, Expr labels)
{
    return labels.defined() ? select(isKeptOut, 0.0, labels) : labels;
}

/// What a product gets from the labels of its right factor. The exact answer would be a product of its own, without a
/// fast kernel. This is the lesser of two bounds: the first is exact where each row of the right factor has one label,
/// as under a mask of attention, and the second where `left` is 0 in whole columns, as in a masked convolution.
Expr labelsFromRightFactor(Expr left, Expr labels)
{
    const auto greatest = [](Expr x, std::int64_t axis) { return reduce(Primitive::ReduceMax, x, {axis}); };
    const Expr isZero = equal(left, 0.0);
    const Expr byRow = greatest(exceptWhere(isZero, swapAxes(greatest(labels, -1), -1, -2)), -1);
    const Expr isUnused = swapAxes(reduce(Primitive::ReduceMin, isZero, {-2}), -1, -2);
    return minimum(byRow, greatest(exceptWhere(isUnused, labels), -2));
}

Expr labelsOfProduct(Expr left, Expr right, ArrayRef<Expr> labels)
{
    const auto transposed = [](Expr x) { return swapAxes(x, -1, -2); };
    const Expr fromLeft =
        labels[0].defined() ? transposed(labelsFromRightFactor(transposed(right), transposed(labels[0]))) : Expr();
    return either(fromLeft, labels[1].defined() ? labelsFromRightFactor(left, labels[1]) : Expr());
}

Expr labelsOfInstruction(Expr result, std::vector<Expr> labels)
{
    const prim::Instruction& instruction = instructionOf(result);
    const auto operand = [&](std::size_t position) { return Expr(result.trace(), instruction.operands[position]); };
    switch (instruction.primitive) {
    case Primitive::MatMul: return labelsOfProduct(operand(0), operand(1), labels);
    case Primitive::Exp: return exceptWhere(equal(result, 0.0), labels[0]);
    case Primitive::Add:
    case Primitive::Sub: return exceptWhere(isInf(result), readersOf(result, labels));
    case Primitive::Div: labels[1] = exceptWhere(equal(operand(0), 0.0), labels[1]); break;
    case Primitive::Mul:
        for (std::size_t position = 0; position < labels.size(); ++position)
            labels[position] = exceptWhere(equal(operand(1 - position), 0.0), labels[position]);
        break;
    case Primitive::Max:
    case Primitive::Min:
    case Primitive::ReduceMax:
    case Primitive::ReduceMin:
        for (std::size_t position = 0; position < labels.size(); ++position)
            labels[position] = exceptWhere(!equal(operand(position), result), labels[position]);
        break;
    default: break;
    }
    return readersOf(result, labels);
}

/// The labels follow the operands and the random key among the arguments. Gives the results that have a label.
std::vector<int> buildSpreading(NodeReplay& replay)
{
    const NodeTrace& traced = replay.traced();
    const int inputCount = countOf(traced.inputs);
    std::vector<Expr> labels(traced.end);
    for (int input = 0; input < inputCount; ++input) {
        if (const Expr given = replay.argument(inputCount + 1 + input); given.defined())
            labels[traced.inputs[input].id()] = given;
    }
    for (int id = traced.first; id < traced.end; ++id) {
        std::vector<Expr> ofOperands;
        for (const int operand : replay.trace()[id].dataOperands())
            ofOperands.push_back(labels[operand]);
        if (std::ranges::any_of(ofOperands, &Expr::defined))
            labels[id] = labelsOfInstruction({replay.trace(), id}, std::move(ofOperands));
    }
    std::vector<int> labelled;
    for (int result = 0; result < countOf(traced.outputs); ++result) {
        if (const Expr label = labels[traced.outputs[result].id()]; label.defined()) {
            replay.keep(label);
            labelled.push_back(result);
        }
    }
    return labelled;
}

class LabelWalk : public ForwardWalk {
public:
    explicit LabelWalk(Debuggee& debuggee)
        : labels(debuggee.program().missingSlot() + 1), m_spreader(debuggee), m_masks(debuggee.engine())
    {
    }

    /// By slot: a label, a list of them, or nothing.
    std::vector<Datum> labels;
    /// The slots whose labels outlast their last reader.
    std::set<Slot> wanted;

private:
    bool isLabelled(Slot slot) const { return slot != noSlot && !std::holds_alternative<std::monostate>(labels[slot]); }

    void forgetDying(const Program::NodeInfo& node)
    {
        for (const Slot slot : node.dying) {
            if (!wanted.contains(slot))
                labels[slot] = {};
        }
    }

    void ran(const Machine& machine, const Program::NodeInfo& node) override
    {
        for (const Slot result : node.outputs)
            labels[result] = {};
        if (std::ranges::none_of(node.inputs, [&](Slot slot) { return isLabelled(slot); }))
            return;
        if (node.kind == Program::NodeKind::List) {
            crossListOperator(machine, node);
            return;
        }
        std::vector<Tensor> operands(node.inputs.size());
        for (int input = 0; input < countOf(node.inputs); ++input) {
            if (isFirstMention(node, input) && isLabelled(node.inputs[input]))
                operands[input] = std::get<Tensor>(labels[node.inputs[input]]);
        }
        forgetDying(node); // The plan may then write into them.
        std::vector<Tensor> results = m_spreader.spread(machine, node, std::move(operands));
        for (std::size_t result = 0; result < results.size(); ++result) {
            if (results[result].defined())
                labels[node.outputs[result]] = std::move(results[result]);
        }
    }

    void crossListOperator(const Machine& machine, const Program::NodeInfo& node)
    {
        const Passage passage(machine, machine.depth());
        Trail result;
        for (int input = 0; input < countOf(node.inputs); ++input) {
            if (isLabelled(node.inputs[input]))
                m_masks.merge(result,
                              {m_masks.acrossListOperator(passage, node, input, labels[node.inputs[input]], true)});
        }
        forgetDying(node);
        labels[node.outputs.front()] = std::move(result.marks);
    }

    void handedOver(const Machine& machine, const Program::NodeInfo& frame, const std::vector<Slot>& from,
                    const std::vector<Slot>& to) override
    {
        const Program& program = machine.engine().program();
        std::vector<Datum> handed;
        for (std::size_t position = 0; position < to.size(); ++position)
            handed.push_back(labels[from[position]]);
        for (const Slot slot : from) {
            if (std::ranges::count(frame.blocks, program.slot(slot).block) > 0)
                labels[slot] = {};
        }
        for (std::size_t position = 0; position < to.size(); ++position)
            labels[to[position]] = std::move(handed[position]);
    }

    LabelSpreader m_spreader;
    Masks m_masks;
};

} // namespace

std::vector<Tensor> LabelSpreader::spread(const Machine& machine, const Program::NodeInfo& node,
                                          std::vector<Tensor> labels)
{
    std::vector<Tensor> tensors = replayTensors(machine, node, machine.position(),
                                                [&](Slot slot) { return std::get<Tensor>(machine.value(slot)); });
    std::ranges::move(labels, std::back_inserter(tensors));
    auto [outline, computed] =
        m_plans.run({.node = node, .tensors = std::move(tensors), .build = buildSpreading, .recompute = [&](int input) {
                         return m_passages.recomputeValue(node.inputs[input], machine.position());
                     }});
    const auto& labelled = std::any_cast<const std::vector<int>&>(outline);
    std::vector<Tensor> results(node.outputs.size());
    for (std::size_t kept = 0; kept < labelled.size(); ++kept)
        results[labelled[kept]] = std::move(computed[kept]);
    return results;
}

std::vector<Tensor> labelsOfResults(Debuggee& debuggee, Slot input, const Tensor& start,
                                    const std::vector<Slot>& results)
{
    LabelWalk walk(debuggee);
    walk.labels[input] = debuggee.engine().place(start);
    walk.wanted.insert(results.begin(), results.end());
    walk.walk(debuggee.run(), debuggee.program().block(0).size());
    std::vector<Tensor> labels;
    for (const Slot result : results) {
        const auto* label = std::get_if<Tensor>(&walk.labels[result]);
        labels.push_back(label ? debuggee.engine().device().download(*label) : Tensor());
    }
    return labels;
}

} // namespace backstep
