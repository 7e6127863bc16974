#include "core/diagnosis/detectors/FirstSteps.h"

#include "core/base/DeviceLost.h"
#include "core/base/Notices.h"
#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/survey/Roles.h"

namespace backstep {
namespace {

/// Each step frees one more of a chain of gates that start at zero.
constexpr int mostSteps = 6;
/// As in Adam's first step, every element moves by the rate. A parameter that starts at zero moves further, so that
/// what passes through it does not underflow in half precision.
constexpr double usualRate = 1e-3;
constexpr double rateFromZero = 1e-2;

class TrialTraining {
public:
    explicit TrialTraining(Examination& examination)
        : m_debuggee(examination.debuggee()),
          m_survey(examination.shared<Survey>()),
          m_learners(examination.shared<Roles>().learners()),
          m_project(examination.project()),
          m_device(examination.session().internals().device),
          m_step(*m_device, [](prim::Trace&, const std::vector<prim::Expr>& x) {
              return std::vector{narrowed(x[0] - cast(x[2], x[0].dtype()) * sign(x[1]))};
          })
    {
        m_project.options.withRespectTo.emplace();
        for (const Slot slot : m_learners)
            m_project.options.withRespectTo->push_back(nameOf(slot));
        if (elementCount(m_survey.sizesOf(m_debuggee.program().loss())) > 1)
            weighLoss();
    }

    std::set<Slot> run(std::set<Slot> stuck)
    {
        Engine engine(std::make_shared<Program>(m_project.graph, m_project.options), m_device, m_project.options,
                      Engine::Mode::Gradient, Precision::Exact);
        m_debuggee.seek(Position::end());
        bool hasMoved = step(m_debuggee.machine());
        for (int count = 0; count < mostSteps && (hasMoved || (count == 0 && m_weighsLoss)); ++count) {
            const Machine machine = runThrough(engine, m_project.inputs);
            const std::size_t freed = std::erase_if(stuck, [&](Slot slot) {
                return m_debuggee.summarize({machine.gradient(slot)}).front().value_or(Summary()).fullNorm() != 0;
            });
            hasMoved = freed > 0 && !stuck.empty() && step(machine);
        }
        return stuck;
    }

private:
    const std::string& nameOf(Slot slot) const { return m_debuggee.program().slot(slot).value->name(); }

    void weighLoss()
    {
        const std::shared_ptr<Graph> graph = m_project.graph->clone();
        Value* loss = graph->findValue(nameOf(m_debuggee.program().loss()));
        Value* weights = graph->root()->append("random_uniform_like", {loss})->output();
        m_project.options.loss = graph->root()->append("mul", {loss, weights})->output()->name();
        m_project.graph = graph;
        m_weighsLoss = true;
    }

    /// The inputs have the same slots in every program of the graph. False if no parameter has a gradient to follow.
    bool step(const Machine& machine)
    {
        bool hasMoved = false;
        for (const Slot slot : m_learners) {
            const auto* gradient = std::get_if<Tensor>(&machine.gradient(slot));
            if (!gradient || m_debuggee.summarize({*gradient}).front().value_or(Summary()).norm == 0)
                continue;
            auto given = std::ranges::find(m_project.inputs, nameOf(slot), &NamedTensor::name);
            if (given == m_project.inputs.end())
                given = m_project.inputs.insert(given,
                                                {nameOf(slot), std::get<Tensor>(m_debuggee.run().start().value(slot))});
            const double rate = m_survey[slot].value.isZero() ? rateFromZero : usualRate;
            given->tensor = m_step({given->tensor, *gradient, Tensor::scalar(static_cast<float>(rate))}).front();
            hasMoved = true;
        }
        return hasMoved;
    }

    Debuggee& m_debuggee;
    const Survey& m_survey;
    const std::vector<Slot>& m_learners;
    Project m_project;
    std::shared_ptr<Device> m_device;
    JitFunction m_step;
    bool m_weighsLoss = false;
};

} // namespace

std::optional<std::set<Slot>> stuckAfterFirstSteps(Examination& examination, std::set<Slot> stuck)
{
    try {
        // What the copy says of itself, such as that a recorded decision no longer holds, is not about the user's run.
        withNotices([](const std::string&) {}, [&] { stuck = TrialTraining(examination).run(std::move(stuck)); });
        return stuck;
    } catch (const Interrupted&) {
        throw;
    } catch (const DeviceLost&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace backstep
