#pragma once

#include "ui/engine/Workspace.h"

#include <QWidget>

class QMenu;
class QToolButton;

namespace backstep::ui {

class NormPlot;

/// The norms of one loop's values (the forward pass) or of their gradients (the backward pass).
class PlotPanel : public QWidget {
    Q_OBJECT

public:
    PlotPanel(Workspace& workspace, Pass pass);

    /// For the title bar.
    QList<QWidget*> controls() const;

private:
    void refresh();
    void fillLoopMenu(QMenu& menu);
    void exportPlot();
    QString hint(bool hasLoop) const;

    Workspace& m_workspace;
    Pass m_pass;
    NormPlot* m_plot;
    QToolButton* m_loopChooser;
    QToolButton* m_export;
    /// Until the user chooses a loop, the plot shows the one around the position.
    std::optional<NodeId> m_chosenLoop;
    std::optional<NodeId> m_loop;
};

} // namespace backstep::ui
