#include "app/commands/Command.h"
#include "app/commands/Fix.h"
#include "app/commands/Workload.h"
#include "app/output/Progress.h"
#include "core/diagnosis/DataRows.h"
#include "core/diagnosis/leaks/Promises.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class DiagnoseCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.each(
            "--causal", "INPUT:AXIS", "Check that no position along this axis reads a later one",
            [this](const std::string& text) { m_promises.push_back(parsePromise(AxisPromise::Kind::Causal, text)); });
        options.each("--independent", "INPUT:AXIS", "Check that no position along this axis reads another one",
                     [this](const std::string& text) {
                         m_promises.push_back(parsePromise(AxisPromise::Kind::Independent, text));
                     });
        m_fix.declare(options);
    }

    int run(const Console& console) override
    {
        const Diagnosis diagnosis =
            m_fix.isAsked() ? m_fix.run(m_model, console, [&](const Workload& workload) { return examine(workload); })
                            : report(console);
        if (diagnosis.wasInterrupted)
            return exit_status::Interrupted;
        return diagnosis.findings.empty() ? exit_status::Success : exit_status::Finding;
    }

private:
    Diagnosis report(const Console& console) const
    {
        const Workload workload = Workload::loadUnchecked(m_model);
        Diagnosis diagnosis = examine(workload);
        if (console.isJson())
            Console::printJson(toJson(*workload.graph, diagnosis));
        else
            Console::print(toText(*workload.graph, diagnosis));
        return diagnosis;
    }

    Diagnosis examine(const Workload& workload) const
    {
        Session session(workload.graph, workload.inputs, workload.device, workload.options);
        session.setMadeUpInputs(workload.madeUpInputs);
        setDataRows(session, workload.dataRows);
        Progress progress("diagnosing");
        progress.follow(session);
        const DiagnosisOptions options{.promises = m_promises,
                                       .triesEveryEdit = m_fix.isAsked(),
                                       .outlivesInterruption = true,
                                       .stageHandler = [&](std::string_view stage) { progress.setStage(stage); }};
        Diagnosis diagnosis = diagnose(session, options);
        workload.noticeFallbacks();
        return diagnosis;
    }

    Fix m_fix;
    ModelOptions m_model{.rollsLoops = true};
    std::vector<AxisPromise> m_promises;
};

} // namespace

std::unique_ptr<Command> createDiagnoseCommand()
{
    return std::make_unique<DiagnoseCommand>();
}

} // namespace backstep
