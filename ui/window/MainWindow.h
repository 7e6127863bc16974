#pragma once

#include "ui/engine/Workspace.h"

#include <QMainWindow>

class QStackedWidget;

namespace backstep::ui {

class SearchBox;
class StartPage;
class Workbench;

/// Backstep's window: the first screen until a model is open, then the workbench.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(DeviceFactory devices);
    ~MainWindow() override;

    Workspace& workspace() const { return *m_workspace; }
    Workbench& workbench() const { return *m_workbench; }

    /// Models that the user opens afterwards keep the device, the limits and the seed of `setup`.
    /// An empty `source` opens none now.
    void start(const QString& source, const Setup& setup);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addFileMenu();
    void addViewMenu();
    void addRunMenuAndToolBar();
    void addHelpMenu();
    void open(const QString& source, const QStringList& inputFiles = {});
    void askForModel();
    void askForInputs();
    void exportGraph();
    void showDocument();
    void saveScreenshot(const QString& path);

    std::unique_ptr<Workspace> m_workspace;
    Setup m_setup;
    QStackedWidget* m_pages;
    StartPage* m_startPage;
    Workbench* m_workbench;
    QToolBar* m_toolBar;
    SearchBox* m_search = nullptr;
    /// Those that wait for a model.
    QList<QAction*> m_modelActions;
};

/// What an application needs before it shows a MainWindow: its names, style and font.
void setUpApplication();

} // namespace backstep::ui
