#include "core/diagnosis/NodeStepper.h"

#include "core/runtime/PollScope.h"

namespace backstep {

NodeStepper::NodeStepper(const Project& project, std::shared_ptr<Device> device, Pass lastPass)
    : m_engine(std::make_shared<const Program>(project.graph, project.options), std::move(device), project.options,
               lastPass == Pass::Forward ? Engine::Mode::Forward : Engine::Mode::Gradient, Precision::Exact),
      m_run(m_engine, m_engine.bindInputs(project.inputs)),
      m_machine(m_run.start()),
      m_end(lastPass == Pass::Forward ? Position{Pass::Forward, {{0, 0, m_machine.block().size()}}} : Position::end())
{
    m_run.setPoll(PollScope::current());
}

Tensor NodeStepper::fetch(Slot slot, Pass pass) const
{
    const auto* tensor =
        std::get_if<Tensor>(&(pass == Pass::Forward ? m_machine.value(slot) : m_machine.gradient(slot)));
    return tensor && tensor->hasData() ? m_engine.device().download(*tensor) : Tensor();
}

bool computesElements(const Node& node)
{
    const Operator& definition = definitionOf(node);
    if (node.op() == "cast" || node.op() == "cast_like")
        return true;
    const bool movesElements = definition.family == "shape" || definition.family == "slicing" ||
                               definition.family == "indexing" || definition.family == "control";
    return definition.compute && node.op() != op::Constant && !movesElements;
}

} // namespace backstep
