#include "core/diagnosis/survey/Probing.h"

#include "core/diagnosis/survey/Survey.h"
#include "core/primitives/Backpropagation.h"
#include "core/runtime/program/NodeTrace.h"

#include <cmath>

namespace backstep {
namespace {

/// Goes to where `slot` and its whole gradient are on show. False if the run never comes there.
bool bringIntoView(Debuggee& debuggee, Slot slot, DimsRef trips)
{
    const Program& program = debuggee.program();
    // The root block's values outlast the run, so they need no replay.
    const Position target =
        program.slot(slot).block == 0 ? Position::end() : positionOf(program, slot, trips, Pass::Backward);
    debuggee.seek(target);
    return debuggee.position() == target;
}

/// The node's backward step alone, for one operand. Undefined if it gives that none.
Tensor runBackwardStep(Debuggee& debuggee, const Program::NodeInfo& node, Slot operand,
                       const std::vector<Datum>& incoming)
{
    const Program& program = debuggee.program();
    prim::Trace trace(Plan::evaluator(debuggee.engine().device()));
    std::vector<Tensor> arguments;
    const auto argumentFor = [&](const Datum& datum) {
        const auto* tensor = std::get_if<Tensor>(&datum);
        return tensor ? trace.addArgument(arguments.emplace_back(*tensor)) : prim::Expr();
    };
    std::map<Slot, prim::Expr> known{{noSlot, {}}};
    std::vector<prim::Expr> inputs;
    for (const Slot slot : node.inputs) {
        if (!known.contains(slot))
            known[slot] = program.isLiteral(slot) ? prim::constant(trace, *program.slot(slot).value->literal())
                                                  : argumentFor(debuggee.value(slot));
        inputs.push_back(known[slot]);
    }
    std::vector<prim::Expr> seeds;
    std::ranges::transform(incoming, std::back_inserter(seeds), argumentFor);
    const prim::Expr key = node.definition->isRandom ? argumentFor(debuggee.machine().randomKey(node)) : prim::Expr();

    trace.beginNode(node.node->id());
    const NodeTrace traced(node, trace, std::move(inputs), key);
    prim::Backpropagation backpropagation(trace, traced.first, traced.first);
    backpropagation.want(known[operand], {});
    backpropagation.run(traced.outputs, seeds);
    const prim::Expr gradient = backpropagation.gradientOf(known[operand]);
    if (!gradient.defined())
        return {};
    std::vector<Tensor> results;
    Plan(trace, {gradient.id()}, debuggee.engine().device(), Precision::Exact).run(arguments, results);
    return results.front();
}

std::optional<Contribution> contributionOf(Debuggee& debuggee, const Program::NodeInfo& node, Slot operand, Dims trips)
{
    if (!bringIntoView(debuggee, node.outputs.front(), trips))
        return std::nullopt;
    std::vector<Datum> gradients;
    for (const Slot output : node.outputs)
        gradients.push_back(debuggee.gradient(output));
    Contribution contribution{.node = &node,
                              .operand = operand,
                              .trips = std::move(trips),
                              .gradient = runBackwardStep(debuggee, node, operand, gradients)};
    if (!contribution.gradient.defined())
        return std::nullopt;
    for (const std::optional<Summary>& summary : debuggee.summarize(gradients)) {
        if (summary && summary->norm > contribution.incoming.norm)
            contribution.incoming = *summary;
    }
    contribution.given = debuggee.summarize({contribution.gradient}).front().value_or(Summary());
    return contribution;
}

} // namespace

std::vector<Contribution> contributionsTo(Examination& examination, Slot slot, const std::optional<Dims>& trips)
{
    const Survey& survey = examination.shared<Survey>();
    const Program& program = examination.debuggee().program();
    std::vector<Contribution> contributions;
    std::set<const Program::NodeInfo*> users;
    for (const Dependence::Edge& edge : survey.dependence().edgesFrom(slot)) {
        const Survey::Measure& own = survey[edge.to].gradient;
        if (!edge.node || edge.node->kind != Program::NodeKind::Tensor || !edge.passesGradient() || !own.isNonZero() ||
            !users.insert(edge.node).second)
            continue;
        const bool isOnTrips = trips && countOf(*trips) == program.block(edge.block).loopDepth;
        if (std::optional<Contribution> contribution =
                contributionOf(examination.debuggee(), *edge.node, slot, isOnTrips ? *trips : own.trips))
            contributions.push_back(std::move(*contribution));
    }
    std::ranges::stable_sort(contributions, std::greater(), [](const Contribution& each) { return each.given.norm; });
    return contributions;
}

Element largestElementOf(Examination& examination, const Contribution& contribution)
{
    const Debuggee& debuggee = examination.debuggee();
    const std::vector<double> elements =
        debuggee.engine().device().download(contribution.gradient).magnitudesIfComplex().toDoubles();
    const auto largest = std::ranges::max_element(elements, {}, [](double element) { return std::abs(element); });
    return {.position = positionOf(debuggee.program(), contribution.operand, contribution.trips, Pass::Backward),
            .value = debuggee.program().slot(contribution.operand).value->id(),
            .pass = Pass::Backward,
            .index = unravel(largest - elements.begin(), contribution.gradient.sizes())};
}

Tensor tensorOn(Examination& examination, Slot slot, DimsRef trips)
{
    Debuggee& debuggee = examination.debuggee();
    if (debuggee.program().isLiteral(slot))
        return *debuggee.program().slot(slot).value->literal();
    if (!bringIntoView(debuggee, slot, trips))
        return {};
    const Datum datum = debuggee.value(slot);
    const auto* tensor = std::get_if<Tensor>(&datum);
    return tensor ? debuggee.engine().device().download(*tensor) : Tensor();
}

double distanceBetween(const Tensor& left, const Tensor& right)
{
    if (!left.defined() || !right.defined() || left.sizes() != right.sizes() ||
        isComplex(left.dtype()) != isComplex(right.dtype()))
        return std::numeric_limits<double>::quiet_NaN();
    const std::vector<double> from = left.asPairs().toDoubles();
    const std::vector<double> to = right.asPairs().toDoubles();
    double norm = 0;
    for (std::size_t index = 0; index < from.size(); ++index)
        norm = std::hypot(norm, to[index] - from[index]);
    return norm;
}

Position positionOf(const Program& program, Slot slot, DimsRef trips, Pass pass)
{
    const Node& node = *program.slot(slot).value->node();
    Dims own = trips.vec();
    own.resize(enclosingLoops(*node.block()).size());
    return positionAfter(node, own, pass);
}

std::string moduleOf(const Node& node)
{
    const std::string& path = node.provenance().modulePath;
    // ONNX keeps only the last part of a path such as "layers.3", but the weight's name has all of it.
    for (const Value* input : node.inputs()) {
        const std::string owner = input->isParameter() ? input->name().substr(0, input->name().rfind('.')) : "";
        if (!path.empty() && owner.ends_with("." + path))
            return owner;
    }
    return path;
}

std::string operatorInModule(const Node& node)
{
    const std::string module = moduleOf(node);
    return module.empty() ? node.op() : node.op() + " in " + module;
}

} // namespace backstep
