#pragma once

#include "ui/editing/Editor.h"

#include <QMainWindow>

namespace backstep {
class GraphView;
}

namespace backstep::ui {

class Dock;

/// The canvas, with the panels docked around it.
class Workbench : public QMainWindow {
    Q_OBJECT

public:
    explicit Workbench(Editor& editor);

    GraphView& canvas() const { return *m_canvas; }
    const QList<Dock*>& docks() const { return m_docks; }
    /// "inspector", "console"... There must be one of that name.
    Dock& dock(const QString& name) const;

    void resetArrangement();
    void saveArrangement() const;

protected:
    void showEvent(QShowEvent* event) override;

private:
    void addPanels();
    void restoreArrangement();
    void presentPanelsForDocument();
    void presentFindings();
    void makeRoomInColumn(Dock& wanting);
    void applyRemedy(const Edit& remedy);
    void makeRoomForTraining(bool isVisible);

    Editor& m_editor;
    Workspace& m_workspace;
    GraphView* m_canvas;
    QList<Dock*> m_docks;
    bool m_isArranged = false;
};

} // namespace backstep::ui
