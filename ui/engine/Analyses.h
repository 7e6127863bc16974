#pragma once

#include "ui/engine/SessionWorker.h"

namespace backstep::ui {

/// Starts the analyses of a run, and holds their results. Each is empty until it is asked for, and again once the run
/// has changed.
class Analyses : public QObject {
    Q_OBJECT

public:
    explicit Analyses(SessionWorker& worker) : m_worker(worker) {}

    void diagnose();
    void checkGradients();
    void profile();

    const std::optional<Diagnosis>& diagnosis() const { return m_diagnosis; }
    const std::optional<GradientReport>& gradientReport() const { return m_gradientReport; }
    const std::vector<NodeProfile>& nodeProfiles() const { return m_profiles; }

    void setDiagnosis(std::optional<Diagnosis> diagnosis);
    /// Forgets every result, and emits no signal.
    void clear();

signals:
    void diagnosisChanged();
    void gradientReportChanged();
    void profileChanged();

private:
    using Kind = Engine::Kind;

    SessionWorker& m_worker;
    std::optional<Diagnosis> m_diagnosis;
    std::optional<GradientReport> m_gradientReport;
    std::vector<NodeProfile> m_profiles;
};

} // namespace backstep::ui
