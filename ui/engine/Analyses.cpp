#include "ui/engine/Analyses.h"

#include "core/runtime/Executable.h"

namespace backstep::ui {

void Analyses::diagnose()
{
    m_worker.engine().cancel({Kind::Move, Kind::Continue, Kind::Analysis});
    m_worker.submitChange(Kind::Analysis, tr("Diagnosing"), [this] {
        m_worker.deliver([this, found = backstep::diagnose(m_worker.owner().session())] { setDiagnosis(found); });
    });
}

void Analyses::checkGradients()
{
    m_worker.pause();
    m_worker.runBeside(tr("Checking the gradient"), [this](const RunSpec& run) {
        const NamedTensors gradients =
            Executable(run.graph, run.device, run.options).differentiate(run.inputs).gradients;
        return [this, report = GradientReport{
                          backstep::checkGradients(*run.graph, run.inputs, gradients, run.host, run.options)}] {
            m_gradientReport = report;
            emit gradientReportChanged();
        };
    });
}

void Analyses::profile()
{
    m_worker.pause();
    m_worker.submit(Kind::Analysis, tr("Profiling"), [this] {
        m_worker.deliver([this, measured = m_worker.owner().session().profile()] {
            m_profiles = measured;
            emit profileChanged();
        });
    });
}

void Analyses::setDiagnosis(std::optional<Diagnosis> diagnosis)
{
    m_diagnosis = std::move(diagnosis);
    emit diagnosisChanged();
}

void Analyses::clear()
{
    m_diagnosis.reset();
    m_gradientReport.reset();
    m_profiles.clear();
}

} // namespace backstep::ui
