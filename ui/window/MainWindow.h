#pragma once

#include "ui/files/ProjectFiles.h"

#include <QMainWindow>

class QStackedWidget;

namespace backstep::ui {

class FileMenu;
class RecoveryBar;
class SearchBox;
class StartPage;
class Workbench;

/// Backstep's window: the first screen until a model is open, then the workbench.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(DeviceFactory devices);
    ~MainWindow() override;

    Workspace& workspace() { return m_workspace; }
    Editor& editor() { return m_editor; }
    ProjectFiles& files() { return m_files; }
    Workbench& workbench() const { return *m_workbench; }

    /// An empty `source` opens none now. Models that the user opens afterwards get the device of `setup`, and
    /// `defaults`.
    void start(const QString& source, const Setup& setup, const RunOptions& defaults = {});
    /// Offers the unsaved work that a crash has left behind, if there is any.
    void offerRecovery();

protected:
    void closeEvent(QCloseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addFileAndEditMenus();
    void addViewMenu();
    void addPanelMenus(QMenu& view);
    void addRunMenuAndToolBar();
    void addHelpMenu();
    /// It deletes itself when it closes.
    MainWindow& openWindow();
    void exportPicture();
    void showWorkbench();
    void showTitle();
    void saveScreenshot(const QString& path);

    DeviceFactory m_devices;
    RunOptions m_defaults;
    Workspace m_workspace;
    Editor m_editor;
    ProjectFiles m_files;
    RecoveryBar* m_recovery;
    QStackedWidget* m_pages;
    StartPage* m_startPage;
    Workbench* m_workbench;
    QToolBar* m_toolBar;
    FileMenu* m_fileMenu = nullptr;
    SearchBox* m_search = nullptr;
    /// These are disabled until a model is open.
    QList<QAction*> m_modelActions;
    /// The user has saved the work or given it up.
    bool m_mayClose = false;
};

/// What an application needs before it shows a MainWindow: its names, style and font.
void setUpApplication();

} // namespace backstep::ui
