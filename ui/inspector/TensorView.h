#pragma once

#include "ui/engine/Workspace.h"
#include "ui/inspector/Reading.h"

#include <QWidget>

class QLabel;
class QSpinBox;
class QToolButton;

namespace backstep::ui {

class ElidedLabel;
class Facts;
class HeatMap;
class HistogramView;
class SliceChooser;
class SliceTable;

/// One value, or its gradient, at the current position.
class TensorView : public QWidget {
    Q_OBJECT

public:
    explicit TensorView(Workspace& workspace);

    /// Reads it anew, even if it is the one on show.
    void setValue(std::optional<ValueId> value);

private:
    QLayout* makeHeading();
    QLayout* makeSwitch();
    Pass pass() const;
    void read();
    void display(Reading reading);
    void showSlice();
    void showFacts();
    void exportArrays();

    Workspace& m_workspace;
    std::optional<ValueId> m_value;
    Reading m_reading;
    /// Counts the requests, so that the answer to an outdated one can be dropped.
    int m_requests = 0;
    std::optional<Pass> m_lastPass;

    ElidedLabel* m_name;
    QLabel* m_type;
    QToolButton* m_showValue;
    QToolButton* m_showGradient;
    QSpinBox* m_element;
    QToolButton* m_watch;
    QToolButton* m_export;
    QLabel* m_absence;
    QWidget* m_contents;
    SliceChooser* m_sliceChooser;
    SliceTable* m_table;
    HeatMap* m_heatMap;
    Facts* m_facts;
    HistogramView* m_histogram;
};

} // namespace backstep::ui
