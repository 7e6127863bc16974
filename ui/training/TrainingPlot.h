#pragma once

#include "core/train/TrainingCurves.h"

#include <QWidget>

class QCustomPlot;

namespace backstep::ui {

/// One plot over the steps of training.
class TrainingPlot : public QWidget {
    Q_OBJECT

public:
    enum class Subject : std::uint8_t { Loss, Gradients, Updates, Trips };

    explicit TrainingPlot(QWidget* parent = nullptr);

    void plot(Subject subject, const TrainingCurves& curves, const std::vector<std::string>& keyPaths);
    /// What the lines are called. A heat map has one.
    const QStringList& labels() const { return m_labels; }

private:
    void plotLoss(const TrainingCurves& curves);
    void plotByKeyPath(const TrainingCurves& curves, const std::vector<std::string>& keyPaths, bool ofUpdates);
    void plotTrips(const TrainingCurves& curves);
    void addLine(const QString& label, const TrainingCurves& curves, const QList<double>& heights);
    void setCaption(const QString& text);

    QCustomPlot* m_plot;
    QStringList m_labels;
};

} // namespace backstep::ui
