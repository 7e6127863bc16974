#pragma once

#include "core/train/TrainingCurves.h"
#include "ui/editing/Editor.h"

namespace backstep::ui {

/// Trains the editor's project on a thread of its own. Where it stops, the project gets the weights, the optimiser's
/// state and the batch of the next step, as one edit. So the debugger shows that step, and going on sees every change.
class TrainingRun : public QObject {
    Q_OBJECT

public:
    struct Data {
        /// Empty for none.
        QString file;
        /// Whether it may differ from what the project was trained on.
        bool mayBeNew = false;
        /// With no file, whether the examples that the model was exported with will do.
        bool allowsExamples = false;
    };

    explicit TrainingRun(Editor& editor, QObject* parent = nullptr);

    /// Goes on from the project's training state, if it has one, until `endStep` have been made.
    void start(const TrainingOptions& options, const Data& data, std::int64_t endStep);
    void pause();
    /// Takes effect at once.
    void setRate(double rate) { m_rate = rate; }

    bool isRunning() const { return m_isRunning; }
    std::int64_t stepsMade() const;
    /// Whether the next step is one that is not finite.
    bool isAtBadStep() const { return m_isAtBadStep; }
    const TrainingCurves& curves() const { return m_shown.curves; }
    /// The key paths that the curves are of.
    const std::vector<std::string>& trained() const { return m_shown.trained; }
    const QStringList& notices() const { return m_shown.notices; }

signals:
    void changed();

private:
    struct Progress {
        std::int64_t steps = 0;
        TrainingCurves curves;
        std::vector<std::string> trained;
        QStringList notices;
    };

    /// It runs on the training thread.
    void train(Trainer::Setup setup, std::int64_t endStep, Progress progress, const DeviceFactory& devices);
    void conclude(const Project& next, bool isBad);
    void followEditor();
    void goToFault();

    Editor& m_editor;
    Progress m_shown;
    /// What the run in progress began with.
    Project m_base;
    int m_projectNumber = 0;
    bool m_isRunning = false;
    bool m_isAtBadStep = false;
    bool m_awaitsDiagnosis = false;
    std::atomic<double> m_rate = 0;
    std::atomic<bool> m_isProgressInFlight = false;
    /// It is declared last so that its thread ends before what its job refers to.
    Engine m_thread;
};

} // namespace backstep::ui
