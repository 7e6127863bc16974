#include "core/diagnosis/survey/Roles.h"

#include "core/ops/Recorded.h"

namespace backstep {

Roles::Roles(Examination& examination)
    : m_program(examination.debuggee().program()), m_survey(examination.shared<Survey>())
{
    findLearners();
    std::vector<Slot> data;
    std::vector<Slot> parameters;
    for (const Slot slot : m_program.block(0).inputs)
        (m_program.slot(slot).value->isParameter() ? parameters : data).push_back(slot);
    for (Slot slot = 0; slot < m_program.machineSlotCount(); ++slot) {
        const Program::NodeInfo* node = producerOf(slot);
        if (!node || !node->definition)
            continue;
        if (node->definition->isRandom || node->node->op() == op::RecordedDraw)
            data.push_back(slot);
        if (node->definition->family == "quantization" && node->node->op() != "dequantize_linear")
            m_isQuantised = true;
    }
    const Dependence& dependence = m_survey.dependence();
    m_isFromData = dependence.downstreamOfAny(std::move(data), &Edge::readsElements);
    m_isFromParameter = dependence.downstreamOfAny(std::move(parameters), &Edge::readsElements);
    m_isLearned = dependence.downstreamOfAny(m_learners, [&](const Edge& edge) { return carriesGradient(edge); });
    m_isPartOfLoss = dependence.upstreamOf(m_program.loss(), [&](const Edge& edge) {
        return edge.readsElements() && !(edge.node && isLayer(*edge.node));
    });
}

void Roles::findLearners()
{
    std::vector<Slot> frozen;
    for (const Slot slot : m_program.withRespectTo()) {
        const Value& input = *m_program.slot(slot).value;
        if (input.isParameter() && !input.isFrozen())
            m_learners.push_back(slot);
        else if (input.isParameter() && input.stored()->tensor.rank() > 0)
            frozen.push_back(slot);
    }
    if (m_learners.empty())
        m_learners = std::move(frozen);
}

bool Roles::carriesGradient(const Edge& edge) const
{
    const auto mayBeFloat = [&](Slot slot) { return !m_survey[slot].layout || isFloat(m_survey[slot].layout->dtype); };
    return edge.passesGradient() && mayBeFloat(edge.from) && mayBeFloat(edge.to);
}

const Program::NodeInfo* Roles::producerOf(Slot slot) const
{
    const Program::SlotInfo& info = m_program.slot(slot);
    return m_program.isLiteral(slot) || info.definedAt == 0 ? nullptr
                                                            : &m_program.block(info.block).nodes[info.definedAt - 1];
}

bool Roles::isLayer(const Program::NodeInfo& node) const
{
    const auto isWeight = [&](Slot slot) { return slot != noSlot && isFromParameter(slot) && !isFromData(slot); };
    return node.definition && node.definition->kind == OperatorKind::Product &&
           std::ranges::any_of(node.inputs, isWeight);
}

std::vector<std::string> Roles::gradientsBehind(Slot slot) const
{
    const std::vector<bool> feeds =
        m_survey.dependence().upstreamOf(slot, [&](const Edge& edge) { return carriesGradient(edge); });
    std::vector<std::string> names;
    for (const Slot source : m_program.withRespectTo()) {
        if (feeds[source])
            names.push_back("grad " + m_program.slot(source).value->name());
    }
    return names;
}

bool onlyMovesElements(const Node& node)
{
    const Operator& definition = definitionOf(node);
    return definition.kind == OperatorKind::View || definition.kind == OperatorKind::Selection ||
           definition.family == "list" || isOneOf(node, {"set_slice", "index"});
}

bool isOneOf(const Node& node, std::initializer_list<std::string_view> operators)
{
    return std::ranges::find(operators, node.op()) != operators.end();
}

} // namespace backstep
