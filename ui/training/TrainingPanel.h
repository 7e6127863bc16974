#pragma once

#include "ui/training/TrainingPlot.h"
#include "ui/training/TrainingRun.h"

class QBoxLayout;
class QLabel;
class QLineEdit;
class QMenu;
class QToolButton;

namespace backstep::ui {

/// Starts and pauses training, holds its settings, and plots it as it goes.
class TrainingPanel : public QWidget {
    Q_OBJECT

public:
    explicit TrainingPanel(Editor& editor);

    TrainingRun& run() { return m_run; }
    void toggle();

protected:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void addControls(QBoxLayout& row);
    void addViews(QBoxLayout& row);
    void fillSettingsMenu(QMenu& menu);
    void addDataChoices(QMenu& menu);
    void askNumber(QMenu& menu, const QString& title, double value, const std::function<void(double)>& take);
    void chooseData(const QString& path);
    void takeRate();
    void start(std::int64_t endStep);
    void followProject();
    void refresh();

    Editor& m_editor;
    TrainingRun m_run;
    TrainingOptions m_options;
    /// What `m_options` was last read from.
    std::shared_ptr<const TrainingState> m_state;
    TrainingRun::Data m_data;
    QStringList m_arrays;
    TrainingPlot::Subject m_subject = TrainingPlot::Subject::Gradients;

    QToolButton* m_toggle;
    QToolButton* m_oneStep;
    QToolButton* m_settings;
    QLineEdit* m_rate;
    QLineEdit* m_until;
    QLabel* m_status;
    TrainingPlot* m_loss;
    TrainingPlot* m_detail;
};

} // namespace backstep::ui
